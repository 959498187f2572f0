"""Loopback servers that answer as they are told, and one log of all that reaches them."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from json import loads
from pathlib import Path
from urllib.parse import parse_qsl


@dataclass(frozen=True)
class Hit:
    server: str
    method: str
    target: str
    fields: Mapping[str, str] = field(default_factory=dict)
    headers: Message = field(default_factory=Message)


@dataclass(frozen=True)
class Answer:
    # An iterator is sent piece by piece, as it yields.
    body: str | bytes | Iterator[bytes] = ""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def fields_of(kind: str, body: bytes) -> dict[str, str]:
    if kind.startswith("multipart/"):
        form = message_from_bytes(f"Content-Type: {kind}\n\n".encode() + body, policy=policy.HTTP)
        return {
            str(part.get_param("name", header="content-disposition")): content.decode()
            for part in form.walk()
            if isinstance(content := part.get_payload(decode=True), bytes)
        }
    return dict(loads(body) if body.startswith(b"{") else parse_qsl(body.decode()))


@contextmanager
def website(
    name: str, log: list[Hit], answer: Callable[[Hit], Answer | None], key: Path | None = None
) -> Iterator[int]:
    """Gives its port. It speaks HTTPS if it has a `key`, and hangs up if there is no answer."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fields = fields_of(self.headers.get("Content-Type", ""), body)
            log.append(hit := Hit(name, self.command, self.path, fields, self.headers))
            if given := answer(hit):
                self.give(given)
            self.close_connection = not given

        do_POST = do_GET

        def give(self, given: Answer) -> None:
            self.send_response(given.status)
            usual = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}
            for header, value in {**usual, **given.headers}.items():
                self.send_header(header, value)
            body = given.body.encode() if isinstance(given.body, str) else given.body
            if isinstance(body, bytes):
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)
                return
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for piece in chain(body, [b""]):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))

        def handle(self) -> None:
            with suppress(OSError):
                super().handle()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if key:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(key)
            server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def datagrams(name: str, log: list[Hit]) -> Iterator[int]:
    def listen() -> None:
        with suppress(OSError):
            while port.recv(2048):
                log.append(Hit(name, "UDP", ""))

    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        threading.Thread(target=listen, daemon=True).start()
        yield port.getsockname()[1]
