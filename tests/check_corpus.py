"""Checks the binary against outside data, which is not kept here: check_corpus.py FOLDER

FOLDER/mail/**/*.eml must read as Python's `email` package reads them, but for DIFFERENCES.
FOLDER/secrets.jsonl has texts, each with the values to `hide` and the words to `keep`.
"""

import email
import email.policy
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

from harness import BINARY

# For a file: the fields in which the two readings differ, and why.
DIFFERENCES = {
    "raw_email_with_binary_encoded": ("attachments", "Python cuts an unquoted boundary at its ="),
    "raw_email5": ("body", "UTF-8 with no label, which Python reads as ASCII"),
    "raw_email6": ("body", "UTF-8 labelled as ASCII, which Python garbles"),
    "raw_email10": ("body", "An unknown charset: Python fails, and we leave it to a person"),
    "raw_email_incorrect_header": ("sender to subject body", "Python stops at a stray line"),
    "example13": ("sender subject", "Python takes a space before the colon for the headers' end"),
    "example14": ("subject", "We put a space for a tab"),
    "utf8_headers": ("sender to", "Python leaves UTF-8 in an address undecoded"),
    "raw_email_with_at_display_name": ("to", "Python takes a name with an @ for the address"),
    # We keep what is not a plain address as it is written, and never reply to it.
    "mix_caps_content_type": ("sender", "Python quotes a name with spaces"),
    "raw_email_multiple_from": ("sender to", "Of two addresses with no comma, Python takes one"),
    "example11": ("to", "Python tidies a source route and spaces in a domain"),
}


def redact(data, *options):
    return subprocess.check_output([BINARY, "redact", *options], input=data).decode()


class Words(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.pieces = []
        self.feed(html)

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.pieces.append(data)


def pythons_reading(raw):
    mail = email.message_from_bytes(raw, policy=email.policy.default)

    def addresses(name):
        headers = mail.get_all(name, [])
        return [it.addr_spec.lower() for header in headers for it in header.addresses]

    def text():
        body = mail.get_body(("plain", "html"))
        content = body.get_content() if body else ""
        is_html = body and body.get_content_subtype() == "html"
        return Words(content).pieces if is_html else [content]

    readers = {
        "sender": lambda: "".join(addresses("From")[:1]),
        "to": lambda: addresses("To"),
        "cc": lambda: addresses("Cc"),
        "subject": lambda: str(mail["Subject"] or "").strip(),
        "attachments": lambda: [it.get_filename() for it in mail.walk() if it.get_filename()],
        "body": text,
    }
    for field, read in readers.items():
        try:
            yield field, read()
        except Exception as error:
            yield field, error


def agrees(field, ours, theirs):
    if isinstance(theirs, Exception):
        return False
    if field == "attachments":
        return [name for name in ours if not name.startswith("(")] == theirs
    if field == "body":
        # Ours has every inline part and each link's address too, and is redacted.
        wanted = [redact(piece.encode()) for piece in theirs if piece.strip()]
        return all(squeezed(piece) in squeezed(ours) for piece in wanted)
    return ours == theirs


def squeezed(text):
    return re.sub(r"\s", "", text)


def mail_faults(paths):
    for path in paths:
        ours = json.loads(redact(path.read_bytes(), "--mail", "--json"))
        for field, theirs in pythons_reading(path.read_bytes()):
            is_explained = field in DIFFERENCES.get(path.stem, [""])[0].split()
            if agrees(field, ours[field], theirs) == is_explained:
                state = "no longer differs" if is_explained else "differs"
                yield f"{path.name}: {field} {state}: {ours[field]!r:.200} / {theirs!r:.200}"


def secret_faults(cases):
    for number, case in enumerate(cases, 1):
        left = redact(case["text"].encode())
        yield from (f"line {number} shows {it}" for it in case["hide"] if it in left)
        yield from (f"line {number} has lost {it}" for it in case["keep"] if it not in left)


def main(folder):
    paths = sorted(folder.glob("mail/**/*.eml"))
    cases = [
        json.loads(line) for line in (folder / "secrets.jsonl").read_text("utf-8").splitlines()
    ]
    faults = [*mail_faults(paths), *secret_faults(cases)]
    print(*faults, f"{len(paths)} mails, {len(cases)} texts, {len(faults)} faults", sep="\n")
    sys.exit(bool(faults) or not paths or not cases)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
