"""Mail as its senders write it, and two mailboxes that answer alike: Dovecot and Gmail."""

import base64
import email
import email.policy
import imaplib
import uuid
from email.message import EmailMessage
from email.utils import make_msgid

from eval.common.dovecot import PASSWORD

from .services import CREDENTIAL, REFRESH_TOKEN, Service

OWN, CUSTOMER = "support@example.com", "buyer@customer.example"


def letter(subject="Enquiry", body="When does it ship?", sender=CUSTOMER, **headers):
    """In a header's name, `_` stands for `-`."""
    mail = EmailMessage(email.policy.SMTP)
    usual = {"From": sender, "To": OWN, "Subject": subject}
    for name, value in (usual | {"Message_ID": make_msgid(domain="x.example")} | headers).items():
        mail[name.replace("_", "-")] = value
    mail.set_content(body)
    return mail.as_bytes()


def parsed(raw):
    return email.message_from_bytes(raw, policy=email.policy.default)


class Imap:
    """A new user's mailbox."""

    def __init__(self, dovecot, smtp):
        self.dovecot, self.smtp, self.user = dovecot, smtp, uuid.uuid4().hex
        self.maildir = dovecot.maildir(self.user)

    def add_to(self, inbox, name="mail", password=PASSWORD, **keys):
        usual = {"address": OWN, "user": self.user, "password": inbox.secret("MAILBOX", password)}
        usual["imap"] = f"imap+plain://127.0.0.1:{self.dovecot.port}"
        usual["smtp"] = f"smtp+plain://127.0.0.1:{self.smtp.port}"
        inbox.add_source(name, "imap", **usual | keys)
        return self

    def client(self):
        client = imaplib.IMAP4("127.0.0.1", self.dovecot.port)
        client.login(self.user, PASSWORD)
        return client

    def deliver(self, *mails, at=None):
        self.dovecot.deliver(self.user, mails, at)

    def tamper(self, old, new):
        """Changes stored mail under its id."""
        for path in self.maildir.glob("*/*.mail*"):
            path.write_bytes(path.read_bytes().replace(old, new))

    def lose_track(self):
        """The server renumbers the folder, as after a restore from backup."""
        for path in self.maildir.glob("dovecot*"):
            if "uidvalidity" not in path.name:
                path.unlink()

    def lose_next_answer(self):
        self.smtp.hangs_up = True

    def sent(self):
        """Each (recipients, mail), by the server's own log."""
        return [(it.recipients, parsed(it.raw)) for it in self.smtp.deliveries]


class Gmail(Service):
    """A fixture, and a change, may have these keys. A change gives {"ids": [...]}.

        messages        [{"text" or "raw" (base64url), "id", "labels", "at" (milliseconds)}]; one
                        joins the thread that it refers to, and replaces a mail that has its id
        relabel         [{"id", "labels"}]
        delete          [id]
        expire_history  True makes all history ids so far too old

    An effect is a `send` or a `draft`, with its `recipients`, `thread` and `text`.
    """

    def __init__(self, fixture=None):
        super().__init__("gmail", fixture)

    def oauth(self, site):
        site.env |= {"GMAIL_SECRET": CREDENTIAL, "GMAIL_REFRESH": REFRESH_TOKEN}
        secrets = {
            "client_secret": {"env": "GMAIL_SECRET"},
            "refresh_token": {"env": "GMAIL_REFRESH"},
        }
        return {"token_url": f"{self.url}/oauth/token", "client_id": "app"} | secrets

    def add_to(self, inbox, name="mail", **keys):
        inbox.add_source(
            name, "gmail", address=OWN, url=self.url, oauth=self.oauth(inbox.site), **keys
        )
        return self

    def deliver(self, *mails, at=None, **more):
        more |= {"at": int(at * 1000)} if at else {}
        encoded = [{"raw": base64.urlsafe_b64encode(raw).decode()} | more for raw in mails]
        return self.change(messages=encoded)["ids"]

    def tamper(self, old, new):
        for mail in self.state()["messages"]:
            self.deliver(mail["text"].encode().replace(old, new), id=mail["id"])

    def lose_track(self):
        self.change(expire_history=True)

    def lose_next_answer(self):
        self.fail(503, path="/send", apply=True)

    def sent(self):
        sends = [it["after"] for it in self.effects() if it["kind"] == "send"]
        return [(it["recipients"], parsed(it["text"].encode())) for it in sends]
