"""The memory and time that collecting takes, for mailboxes and channels of several sizes."""

import re
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from bench.workload import BenchError, Json
from eval.common.boundary import serve
from eval.common.desk import Desk
from eval.common.dovecot import PASSWORD, dovecot
from eval.common.mock import CREDENTIAL, mock
from eval.common.report import table
from eval.common.sources import OWN, gmail_source, imap_source, slack_source

COUNTS = (2500, 5000, 10_000)
TEXT = "Order 88213 has not arrived. ご確認をお願いします。 See https://shop.example/help\n" * 40


def filled(stack: ExitStack, service: str, count: int, binaries: Path) -> Json:
    """A source with so many messages of about 4 KB, each with a password to redact."""
    texts = [f"{TEXT}Password: key{number}" for number in range(count)]
    mails = [f"From: a@customer.example\nSubject: Enquiry\n\n{text}" for text in texts]
    if service == "imap":
        server = stack.enter_context(dovecot())
        server.deliver(OWN, (mail.encode() for mail in mails))
        return imap_source(server)
    hosted = stack.enter_context(mock(service, binaries))
    if service == "gmail":
        hosted.change(messages=[{"text": mail} for mail in mails])
        return gmail_source(hosted)
    hosted.change(post=[{"channel": "C0SUPPORT", "text": text} for text in texts])
    return slack_source(hosted)


def measure(service: str, count: int, binaries: Path) -> Json:
    print(f"collecting {count} from {service}", file=sys.stderr)
    with ExitStack() as stack:
        sources = {"source": filled(stack, service, count, binaries)}
        config: Json = {"inbox": {"role": "support", "days": [], "sources": sources}}
        config["approvers"] = {"person": {"roles": ["support"]}}
        files = {"credential": CREDENTIAL, "password": PASSWORD}
        boundary = stack.enter_context(serve(config, files, binaries))
        desk, start = Desk(boundary.console("person")), time.monotonic()
        problems, seconds = desk.collect(), time.monotonic() - start
        if problems or desk.overview()["open"] != count:
            raise BenchError(f"not all of {count} messages were collected: {problems}")
        [peak] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{boundary.pid}/status").read_text())
    return {"count": count, "seconds": round(seconds, 2), "peak_mb": round(int(peak) * 1024 / 1e6)}


def run(binaries: Path) -> Json:
    figures = {
        it: [measure(it, count, binaries) for count in COUNTS] for it in ("imap", "gmail", "slack")
    }
    rows = [
        [
            service,
            it["count"],
            it["peak_mb"],
            it["seconds"],
            f"{it['seconds'] / runs[0]['seconds']:.1f}",
        ]
        for service, runs in figures.items()
        for it in runs
    ]
    table(["Source", "Messages", "Peak MB", "Seconds", "Time ratio"], rows)
    return figures
