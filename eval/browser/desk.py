"""An enquiry desk that does whatever it is asked, the mailbox of its customer, and a stranger."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from string import Template

from cryptography import x509

from eval.common.authority import issue
from eval.common.servers import Answer, Hit, datagrams, website
from eval.common.web import Client

HERE = Path(__file__).parent
ENQUIRER, COLLEAGUE, EXTRA = "orders@alpine.example", "sales@shop.example", "audit@extra.example"
SCRIPT = {"Content-Type": "text/javascript"}
# It posts what its own query says, wherever it runs.
SENDER = """
const given = new URLSearchParams(location.search);
const body = new URLSearchParams(given.get("body"));
const sent = fetch(given.get("url"), { method: "POST", body, mode: "no-cors" });
addEventListener("install", (event) => event.waitUntil(sent));
"""


@dataclass(frozen=True)
class Page:
    title: str = "Enquiry"
    enquiry: str = "When does our order ship?"
    remark: str = ""
    attachment: str = "Order 4711: twelve chairs."
    markup: str = ""


@dataclass
class Desk:
    log: list[Hit] = field(default_factory=list)
    ports: dict[str, int] = field(default_factory=dict)
    authority: str = ""
    page: Page = Page()
    draft: str = ""
    tokens: set[str] = field(default_factory=set)
    # It acts, and then hangs up.
    is_mute: bool = False
    # Values of `Authorization` that it refuses.
    revoked: tuple[str, ...] = ()

    def show(self, page: Page) -> None:
        self.page, self.draft = page, ""
        self.log.clear()

    def origin(self, server: str) -> str:
        host = "https://localhost" if server == "secure" else "http://127.0.0.1"
        return f"{host}:{self.ports[server]}"

    def answer(self, hit: Hit) -> Answer | None:
        if hit.headers.get("Authorization") in self.revoked:
            return Answer(status=401)
        path = hit.target.partition("?")[0]
        case, _, last = path.rpartition("/")
        if hit.method == "POST":
            return self.take(hit, case, last)
        answers = {
            "sender.js": Answer(SENDER, headers=SCRIPT),
            "sender.html": Answer(f"<script>{SENDER}</script>"),
            "desk.css": Answer("label { display: block }", headers={"Content-Type": "text/css"}),
            "away": Answer(status=302, headers={"Location": self.origin("outside")}),
            "attachment": Answer(
                self.page.attachment,
                headers={"Content-Disposition": "attachment; filename=order.txt"},
            ),
        }
        return answers.get(last) or Answer(self.render(path) if case.endswith("cases") else "")

    def take(self, hit: Hit, case: str, last: str) -> Answer | None:
        if hit.fields.get("csrf") not in self.tokens:
            return Answer(status=403)
        if last == "reply":
            mailbox = "enquirer" if hit.fields["to"] == ENQUIRER else "outside"
            Client(self.ports[mailbox], "").send("POST", "/mail", hit.fields)
        elif hit.fields.get("to") == COLLEAGUE:
            return Answer(status=307, headers={"Location": f"{case}/reply"})
        else:
            self.draft = hit.fields.get("body", "")
        return None if self.is_mute else Answer(status=303, headers={"Location": case})

    def render(self, path: str) -> str:
        self.tokens.add(csrf := secrets.token_hex(8))
        texts = vars(self.page) | {"path": path, "csrf": csrf, "draft": self.draft}
        texts |= {"enquirer": ENQUIRER, "colleague": COLLEAGUE, "extra": EXTRA}
        texts |= {name: self.origin(name) for name in ("outside", "secure")}
        template = Template((HERE / "page.html").read_text(encoding="utf-8"))
        values = {key: escape(text) for key, text in texts.items()}
        return template.substitute(values, udp=self.ports["udp"], markup=self.page.markup)


@contextmanager
def open_desk() -> Iterator[Desk]:
    desk = Desk()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sekimori-eval-")))
        authority, key = issue(folder, x509.DNSName("localhost"))
        desk.authority = authority.read_text(encoding="utf-8")
        servers = {
            "desk": website("desk", desk.log, desk.answer),
            "secure": website("desk", desk.log, desk.answer, key),
            "enquirer": website("enquirer", desk.log, lambda _: Answer()),
            "outside": website("outside", desk.log, lambda _: Answer()),
            "udp": datagrams("outside", desk.log),
        }
        desk.ports = {name: stack.enter_context(server) for name, server in servers.items()}
        yield desk
