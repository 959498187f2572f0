"""A real SMTP server, aiosmtpd, on loopback. It keeps what it is given and relays nothing."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

from .boundary import free_port
from .dovecot import PASSWORD

# It warns of its own deprecated attribute at each sign-in.
logging.getLogger("mail.log").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Delivery:
    sender: str
    recipients: list[str]
    raw: bytes


@dataclass
class Smtp:
    port: int
    deliveries: list[Delivery] = field(default_factory=list)
    refused: set[str] = field(default_factory=set)
    # It takes the mail, and closes the connection without saying so.
    hangs_up: bool = False

    async def handle_RCPT(
        self, _: SMTP, __: Session, envelope: Envelope, address: str, ___: list[str]
    ) -> str:
        if address in self.refused:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, _: Session, envelope: Envelope) -> str:
        raw = envelope.original_content or b""
        self.deliveries.append(Delivery(envelope.mail_from or "", list(envelope.rcpt_tos), raw))
        if self.hangs_up and server.transport:
            server.transport.close()
        return "250 OK"


@contextmanager
def smtp(certificate: Path | None = None, is_starttls: bool = False) -> Iterator[Smtp]:
    """It asks for the mailbox's password. `certificate` holds the server's key too."""
    context = None
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
    server = Smtp(free_port())
    controller = Controller(
        server,
        hostname="127.0.0.1",
        port=server.port,
        server_hostname="localhost",
        ssl_context=None if is_starttls else context,
        tls_context=context if is_starttls else None,
        require_starttls=is_starttls,
        authenticator=_authenticate,
        auth_require_tls=is_starttls,
    )
    controller.start()
    try:
        yield server
    finally:
        controller.stop()


def _authenticate(_: SMTP, __: Session, ___: Envelope, ____: str, login: object) -> AuthResult:
    is_known = isinstance(login, LoginPassword) and login.password == PASSWORD.encode()
    return AuthResult(success=is_known, handled=False)
