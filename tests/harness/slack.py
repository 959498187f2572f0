"""The mock of Slack, and the people who write in it."""

import time

from .services import CREDENTIAL, Service

SUPPORT = "C0SUPPORT"
ENGINEER, MANAGER, OWN_USER = "U0ENGINEER", "U0MANAGER", "U0SEKIMORI"


def days_ago(days, serial=0):
    """A ts. `serial` keeps several apart and in order."""
    return f"{int(time.time() - days * 86400)}.{serial:06}"


class Slack(Service):
    """Its API is under `/api/`, and its clock is the real one. A fixture may have these keys:

        channels        [{"id", "name", "messages": [...]}], by default #support, which is SUPPORT;
                        flags are is_private, is_im, is_mpim, is_ext_shared, is_archived, is_member
        users           {"U0ENGINEER": "Engineer One"}, by default with MANAGER too
        token           "bot" or "user"; either is OWN_USER
        without_scopes  ["users:read"], which the token lacks

    A message is in Slack's own form, with its text escaped as Slack gives it. `ts` is now, and
    `user` is ENGINEER unless it has a `bot_id`. A reply has `thread_ts`.

    A change has lists under `post`, `edit` and `delete` (messages with their `channel`) and
    `channels` (new ones, or new flags), or `expire_cursors=True`. It gives {"ts": [...]}.
    """

    def __init__(self, fixture=None):
        super().__init__("slack", fixture)

    def add_to(self, inbox, name="slack", token=CREDENTIAL, **keys):
        secret = inbox.secret(f"{name.upper()}_CREDENTIAL", token)
        inbox.add_source(name, "slack", url=f"{self.url}/api", token=secret, **keys)
        return self

    def say(self, text, channel=SUPPORT, **more):
        """Somebody writes, perhaps with `thread_ts` or `user`. Returns the ts."""
        return self.change(post=[{"channel": channel, "text": text} | more])["ts"][0]

    def say_all(self, texts, channel=SUPPORT, **more):
        return self.change(post=[{"channel": channel, "text": it} | more for it in texts])["ts"]

    def edit(self, ts, text, channel=SUPPORT):
        edited = {"user": ENGINEER, "ts": days_ago(0)}
        self.change(edit=[{"channel": channel, "ts": ts, "text": text, "edited": edited}])

    def delete(self, ts, channel=SUPPORT):
        self.change(delete=[{"channel": channel, "ts": ts}])

    def refuse(self, method, error, **more):
        """Answers the method's next call with `ok: false`. `more` is as for `fail`."""
        self.fail(200, path=method, body={"ok": False, "error": error}, **more)

    def calls(self, method):
        return [it for it in self.requests() if it["path"] == f"/api/{method}"]

    def posts(self):
        """What the token has posted, each with these keys:

        channel, ts, thread_ts, is_broadcast  where it went
        text, shown                           as it was sent, and as a reader sees it
        notifies, links                       whom Slack would notify, and what it would link
        unfurls, is_formatted                 whether any unfurling, or mrkdwn, was left on
        """
        return [{"channel": it["table"], "ts": it["record"]} | it["after"] for it in self.effects()]
