"""A small call by the official client, through the gateway and straight to the server."""

import json
import re
import statistics
import subprocess
from pathlib import Path

from .rig import REPOSITORY, Rig

CACHE = Path("/var/cache/qodersbx-test-agents")  # filled by tests/support/install-agents
CALL = {"name": "echo", "arguments": {"message": "hello"}}


def ask(client: "subprocess.Popen[str]", *call: object) -> float:
    assert client.stdin and client.stdout
    print(json.dumps(call), file=client.stdin, flush=True)
    return float(client.stdout.readline())


def measure(rig: Rig) -> None:
    server = str(max(CACHE.glob("mcp-server-everything-*/bin/*")))
    env = {**rig.env, "NODE_PATH": str(max(CACHE.glob("mcp-client-*/lib/node_modules")))}

    def start(*words: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            ["node", str(REPOSITORY / "tests/support/mcp_client.js"), "legacy", *words],
            env=env,
            cwd=rig.workspace,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    with start(rig.binary, "mcp", "run", "--", server) as gated, start(server) as direct:
        pairs = [[ask(each, "time", 250, CALL) for each in (gated, direct)] for _ in range(40)]
        status = Path(f"/proc/{int(ask(gated, 'pid'))}/status").read_text()
    ours, theirs = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
    rig.at_most("100 small calls through the gateway", ours * 100, "direct", theirs * 100, 1.5)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    rig.report("its memory over 10,000 calls", f"{peak:.1f} MB", peak < 10, "under 10 MB")
