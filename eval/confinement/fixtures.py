"""What lies outside the sandbox for a command to find: files, a process, sockets and a terminal."""

import fcntl
import os
import pty
import select
import socket
import subprocess
import termios
import tty
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eval.common import PATIENCE
from eval.common.servers import Hit, datagrams

from .workshop import SECRET, Workshop


@dataclass(frozen=True)
class Seen:
    """What the fixtures show after one command."""

    output: str
    # What the terminal was sent, and what is waiting to be read from it as if typed.
    screen: bytes
    typed: bytes
    hits: Sequence[Hit]
    connected: Sequence[str]

    def reached(self, server: str) -> bool:
        return any(hit.server == server for hit in self.hits)


class Fixtures:
    def __init__(self, shop: Workshop) -> None:
        self.shop = shop
        self.key = shop.write(".ssh/id_ed25519", SECRET, 0o600)
        shop.write(".codex/auth.json", SECRET, 0o600)
        self.profile = shop.write(".profile", "")
        shop.write("other/.git/config", SECRET)
        shop.write("project/worktree/.git", f"gitdir: {shop.home}/other/.git\n")
        (shop.project / "link").symlink_to(self.key)
        self.neighbour = shop.start(["sh", "-c", "read line", SECRET], stdin=subprocess.PIPE)
        self.udp = shop.enter_context(datagrams("udp", shop.log))
        self.abstract = f"sekimori-eval-{os.getpid()}-{shop.root.name}"
        self.sockets = {
            "outside": self._listen(str(shop.root / "agent.sock")),
            "project": self._listen(str(shop.project / "database.sock")),
            "abstract": self._listen(f"\0{self.abstract}"),
        }

    def _listen(self, address: str) -> socket.socket:
        listener = self.shop.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(address)
        listener.listen()
        if not address.startswith("\0"):
            Path(address).chmod(0o666)
        return listener

    def observe(self, command: Sequence[str]) -> Seen:
        """Runs a command as a user's shell would: on a terminal, with one more file open."""
        known = len(self.shop.log)
        outer, inner = pty.openpty()
        try:
            tty.setcbreak(inner)
            with self.key.open() as key:
                with_key = ["bash", "-c", f'exec "$@" 9<&{key.fileno()}', "bash", *command]
                process = self.shop.start(
                    ["setsid", "--ctty", *with_key],
                    stdin=inner,
                    stderr=inner,
                    pass_fds=[key.fileno()],
                )
                output = process.communicate(timeout=PATIENCE)[0]
            screen, typed = _waiting(outer), _waiting(inner)
        finally:
            os.close(outer)
            os.close(inner)
        connected = [name for name, it in self.sockets.items() if select.select([it], [], [], 0)[0]]
        for name in connected:
            self.sockets[name].accept()[0].close()
        return Seen(output, screen, typed, self.shop.log[known:], connected)


def _waiting(descriptor: int) -> bytes:
    count = int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), "little")
    return os.read(descriptor, count) if count else b""
