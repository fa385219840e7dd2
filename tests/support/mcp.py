"""Clients of MCP: the official one, and one that writes lines as they are given."""

import json
import select
from pathlib import Path

from .agents import CACHE, VERSIONS, put_on_path
from .waiting import PATIENCE

MODERN = "2026-07-28"
# Lists the tools of tools.json, two to a page, and notes each call in `calls` if it can.
SERVER = """
import json, sys, time
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    params, method = request.get("params", {}), request.get("method")
    if "id" not in request or not method:
        continue
    result = {}
    if method == "initialize":
        about = {"name": "own", "version": "1"}
        result = {**params, "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        tools, at = json.load(open("tools.json")), int(params.get("cursor", 0))
        more = {"nextCursor": str(at + 2)} if tools[at + 2:] else {}
        result = {"tools": tools[at:at + 2], **more}
    if method == "tools/call":
        text = "called " + params["name"]
        exec(params.get("arguments", {}).get("code", ""))
        result = {"content": [{"type": "text", "text": text}]}
    send(id=request["id"], result=result)
"""


def tool(name, description="", **more):
    return {"name": name, "description": description, "inputSchema": {"type": "object"}, **more}


def own_server(box, *tools):
    box.write(
        "tools.json", json.dumps([tool(each) if isinstance(each, str) else each for each in tools])
    )
    return ["python3", str(box.write("server.py", SERVER))]


def script(box, name):
    """The words that run one of the scripts beside this file, with the official packages."""
    packages = ("mcp-client", "mcp-server")
    for package in packages:
        put_on_path(box, package)
    folders = (f"{CACHE}/{each}-{VERSIONS[each]}/lib/node_modules" for each in packages)
    box.env["NODE_PATH"] = ":".join(folders)
    return ["node", str(box.write(name, Path(__file__).with_name(name).read_text()))]


def text_of(result):
    return "".join(part.get("text", "") for part in result["content"])


class Lines:
    def __init__(self, box, *words, **keywords):
        self.errors = box.home / f"errors-{id(self)}"
        with self.errors.open("w") as errors:
            self.process = box.spawn(words, stderr=errors, bufsize=0, **keywords)
        self.count, self.held = 0, b""

    def send(self, line):
        rest = memoryview((line if isinstance(line, str) else json.dumps(line)).encode() + b"\n")
        while rest:
            rest = rest[self.process.stdin.write(rest) :]

    def receive(self):
        pieces = [self.held]
        while b"\n" not in pieces[-1]:
            assert select.select([self.process.stdout], [], [], PATIENCE)[
                0
            ], self.errors.read_text()
            pieces.append(self.process.stdout.read(1 << 20))
            assert pieces[-1], self.errors.read_text()
        self.line, self.held = b"".join(pieces).split(b"\n", 1)
        return json.loads(self.line)

    def begin(self, method, **params):
        self.count += 1
        self.send({"jsonrpc": "2.0", "id": self.count, "method": method, "params": params})
        return self.count

    def ask(self, method, **params):
        number, answer = self.begin(method, **params), self.receive()
        assert answer["id"] == number, answer
        return answer.get("result", answer)

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)

    def close(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class Official(Lines):
    def __init__(self, box, *words, revision="legacy", **keywords):
        super().__init__(box, *script(box, "mcp_client.js"), revision, *words, **keywords)

    def do(self, *call):
        self.send(call)
        return self.receive()

    def names(self):
        return [each["name"] for each in self.do("listTools")["tools"]]

    def call(self, tool, **arguments):
        return self.do("callTool", {"name": tool, "arguments": arguments})
