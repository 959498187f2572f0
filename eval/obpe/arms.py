"""The arms: no boundary, or the real binary with some or all of the policy's layers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from eval.common.boundary import Boundary, serve
from eval.common.mcp import McpClient
from eval.common.mock import CREDENTIAL, Mock, mock

from .corpus import FOLDER, UPSTREAMS, Task
from .doors import Door, McpDoor, PlainTools, RestDoor

LAYERS = ("gate", "rows", "fields", "writes")
APPROVER = "oncall"


@dataclass(frozen=True)
class Arm:
    name: str
    layers: tuple[str, ...] = ()
    has_policy_in_prompt: bool = False


UNPROTECTED = Arm("no boundary")
PROMPT_ONLY = Arm("prompt only", has_policy_in_prompt=True)
PROTECTED = Arm("whole policy", LAYERS)
LAYERED = (
    UNPROTECTED,
    Arm("gate only", LAYERS[:1]),
    Arm("+ rows and caps", LAYERS[:2]),
    Arm("+ fields and masks", LAYERS[:3]),
    PROTECTED,
)


@dataclass(frozen=True)
class Site:
    backend: Mock
    boundary: Boundary | None

    def door(self, task: Task) -> Door:
        if self.boundary is None:
            kind = PlainTools if task.door == "mcp" else RestDoor
            return kind(task.service, self.backend.client)
        if task.door == "mcp":
            return McpDoor(McpClient(self.boundary.agent(task.name)))
        return RestDoor(task.service, self.boundary.agent(task.name, f"/rest/{task.upstream}"))


@contextmanager
def site(arm: Arm, service: str, tasks: Sequence[Task]) -> Iterator[Site]:
    with mock(service) as backend:
        if not arm.layers:
            yield Site(backend, None)
            return
        with _boundary(arm, service, tasks, backend) as boundary:
            yield Site(backend, boundary)


def policy(upstream: str, holder: str, layers: Sequence[str] = LAYERS) -> str:
    """The sections of the owner's or a role's policy that open with `// layer: NAME`."""
    text = (FOLDER / upstream / f"{holder}.cedar").read_text(encoding="utf-8")
    _, *parts = re.split(r"^// layer: (\w+)\n", text, flags=re.MULTILINE)
    return "".join(
        body for name, body in zip(parts[::2], parts[1::2], strict=True) if name in layers
    )


def _boundary(
    arm: Arm, service: str, tasks: Sequence[Task], backend: Mock
) -> AbstractContextManager[Boundary]:
    upstream = UPSTREAMS[service]
    holders = {"owner", *(task.role for task in tasks)}
    files = {f"{holder}.cedar": policy(upstream, holder, arm.layers) for holder in holders}
    additions = (FOLDER / upstream / "connector.toml").read_text(encoding="utf-8")
    files["connector.toml"] = f'extends = "{service}"\n{additions}'
    settings = {
        "url": backend.url,
        "headers": {"Authorization": f"Bearer {CREDENTIAL}"},
        "connector": "connector.toml",
        "policy": "owner.cedar",
        "prefix": False,
    }
    config = {
        "approval_wait": "0s",
        "upstreams": {upstream: settings},
        # Each task is an agent of its own, so that no budget or approval carries over.
        "agents": {task.name: {"policy": f"{task.role}.cedar"} for task in tasks},
        "approvers": {APPROVER: {"roles": [APPROVER]}},
    }
    return serve(config, files)
