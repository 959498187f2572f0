"""A FastMCP proxy and ContextForge in front of the same upstream. Neither shapes a result."""

import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from bench.load import Load
from bench.report import Figure
from bench.servers import ROOT, Rig, Server, running
from bench.workload import CASES, BenchError, Json
from eval.common.boundary import free_port
from eval.common.web import Client

# They are slow enough that more would time out.
CONNECTIONS = 8
PROXY = """import sys
from fastmcp.server import create_proxy
create_proxy(sys.argv[1]).run("http", port=int(sys.argv[2]), stateless_http=True,
    json_response=True, log_level="error", show_banner=False)"""

# The server, its token, and what it puts before a tool's name.
Other = tuple[Server, str, str]


def install(requirement: str) -> Path:
    if sys.version_info[:2] not in ((3, 12), (3, 13)):
        raise BenchError("ContextForge needs Python 3.12 or 3.13 as python3")
    folder = ROOT / "target/bench-deps" / requirement
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


@contextmanager
def fastmcp(rig: Rig) -> Iterator[Other]:
    folder, port = rig.prepare()
    command = [str(install("fastmcp==4.2.10")), "-c", PROXY, rig.upstream.url, str(port)]
    with running("FastMCP", command, port, folder, {"FASTMCP_CHECK_FOR_UPDATES": "off"}) as server:
        yield server, "", ""


@contextmanager
def contextforge(rig: Rig) -> Iterator[Other]:
    python, folder, port = (
        str(install("mcp-contextforge-gateway==1.1.0")),
        rig.prepare()[0],
        free_port(),
    )
    names = [
        "JWT_SECRET_KEY",
        "AUTH_ENCRYPTION_SECRET",
        "PLATFORM_ADMIN_PASSWORD",
        "DEFAULT_USER_PASSWORD",
        "BASIC_AUTH_PASSWORD",
    ]
    env = {name: f"Aa1!{secrets.token_urlsafe(40)}" for name in names}
    env |= {
        "DATABASE_URL": f"sqlite:///{folder}/forge.db",
        "SSRF_ALLOW_LOCALHOST": "true",
        "RATE_LIMITING_ENABLED": "false",
    }
    minting = [
        python,
        "-m",
        "mcpgateway.utils.create_jwt_token",
        "-u",
        "admin@example.com",
        "--admin",
        "--exp=60",
    ]
    token = subprocess.check_output(minting, env=env, text=True, stderr=subprocess.DEVNULL).split()[
        -1
    ]
    command = [python, "-m", "uvicorn", "mcpgateway.main:app", f"--port={port}", "--no-access-log"]
    with running("ContextForge", command, port, folder, env) as server:
        gateway = {"name": "desk", "url": rig.upstream.url, "transport": "STREAMABLEHTTP"}
        Client(port, token).ask("POST", "/gateways", gateway)
        yield server, token, "desk-"


def run(rig: Rig) -> tuple[list[Figure], Json]:
    figures, idle = [], {}
    others: list[Callable[[Rig], AbstractContextManager[Other]]] = [fastmcp, contextforge]
    for start in others:
        with rig.nginx() as nginx, start(rig) as (server, token, prefix):
            floor, other = Load(nginx, "", CONNECTIONS), Load(server, token, CONNECTIONS)
            idle[server.name] = server.megabytes()
            for case in CASES[:2]:
                theirs = replace(case, tool=prefix + case.tool, revision="2025-11-25")
                floor.warm(case)
                other.verify(theirs)
                ratios = [
                    other.measure(theirs, rig.seconds).cpu_us
                    / floor.measure(case, rig.seconds).cpu_us
                    for _ in range(rig.repeats)
                ]
                figures.append(Figure(f"{server.name}, CPU against nginx, {case.title}", ratios))
    return figures, {"idle megabytes": idle}
