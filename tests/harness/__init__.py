"""A scratch deployment of the real binary, and plain clients that keep all that they hear."""

from .agents import HANDSHAKE, STATELESS, HttpAgent, StdioAgent, outcome, text, until
from .approvers import Approver, held
from .deployment import MARKER, PERMIT_ALL, Deployment, free_port, token
from .paths import BINARY, DEPS, ROOT, TESTS

__all__ = [
    "BINARY",
    "DEPS",
    "HANDSHAKE",
    "MARKER",
    "PERMIT_ALL",
    "ROOT",
    "STATELESS",
    "TESTS",
    "Approver",
    "Deployment",
    "HttpAgent",
    "StdioAgent",
    "free_port",
    "held",
    "outcome",
    "text",
    "token",
    "until",
]
