"""Puts `upstream_sdk.py` behind a deployment, and reads its journal."""

import json
import multiprocessing
import runpy
import socket
import sys
from pathlib import Path

from harness import free_port, until

SERVER = Path(__file__).with_name("upstream_sdk.py")
# Importing the SDK is most of a server's cost, so those on HTTP fork from a process that has it.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["mcp.server.mcpserver", "uvicorn"])


def serve(arguments, listener):
    sys.argv = [*arguments, "--socket", str(listener.detach())]
    runpy.run_path(str(SERVER), run_name="__main__")


class Backend:
    """`way` is stdio, or for HTTP the form of the replies: events or json."""

    def __init__(self, site, way, era, name="backend", options=(), connector="opaque", **keys):
        self.journal, self.port = site.write(f"{name}.jsonl", ""), free_port()
        self.command = [sys.executable, str(SERVER), str(self.journal), era, *map(str, options)]
        self.command += ["--json"] * (way == "json")
        self.process = None
        site.cleanup.callback(self.stop)
        if way == "stdio":
            site.add_upstream(name, connector, command=self.command, **keys)
        else:
            self.start()
            scheme = "https" if "--certificate" in options else "http"
            site.add_upstream(name, connector, url=f"{scheme}://127.0.0.1:{self.port}/mcp", **keys)

    def start(self):
        started = len(self.events("started"))
        with socket.create_server(("127.0.0.1", self.port)) as listener:
            self.process = FORKS.Process(target=serve, args=[self.command[1:], listener])
            self.process.start()
        until(lambda: len(self.events("started")) > started)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()

    def events(self, kind):
        whole_lines = self.journal.read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, whole_lines) if entry["event"] == kind]
