"""Everyday tools work in the sandbox with no settings."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import engines, on
from support.box import REPOSITORY
from support.probing import flags

on_host_backends = on(*engines.HOST_BACKENDS)

PYTHON = """
import asyncio, multiprocessing, socket

async def echo(reader, writer):
    writer.write(await reader.readline())
    writer.close()

async def converse():
    server = await asyncio.start_server(echo, "localhost", family=socket.AF_INET)
    reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
    writer.write(b"echoed\\n")
    child = await asyncio.create_subprocess_exec("true")
    print((await reader.readline()).decode().strip(), await child.wait())

if __name__ == "__main__":
    asyncio.run(converse())
    with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
        print(manager.list(pool.map(abs, [-1, -2])))
    socket.gethostbyname(socket.gethostname())
"""

NODE = """
const { execSync, fork } = require("child_process");
const http = require("http");
if (process.send) {
  process.send("forked", () => process.disconnect());
} else {
  const server = http.createServer((_, reply) => reply.end("served")).listen(0, () =>
    http.get(`http://localhost:${server.address().port}`, { agent: false }, (reply) =>
      reply.on("data", (body) => {
        server.close();
        fork(__filename).on("message", (m) => console.log(`${body} ${m} ${execSync("echo ran")}`));
      })));
}
"""


@on_host_backends
def test_python_with_asyncio_and_multiprocessing(box):
    box.write("main.py", PYTHON)
    assert box.run("python3", "main.py").ok().lines == ["echoed 0", "[1, 2]"]


@pytest.mark.heavy
def test_a_python_virtual_environment(box):
    script = "python3 -m venv .venv && . .venv/bin/activate && pip --version"
    assert str(box.workspace / ".venv") in box.sh(script).ok().out


@on_host_backends
def test_npm_test_with_a_server_and_child_processes(box):
    box.write("package.json", {"name": "example", "scripts": {"test": "node test.js"}})
    box.write("test.js", NODE)
    path = f"{box.env['PATH']}:{Path(shutil.which('npm')).parent}"
    assert "served forked ran" in box.run("npm", "test", env={"PATH": path}).ok().lines


@on_host_backends
def test_strace_follows_its_own_children(box):
    assert "+++ exited with 0 +++" in box.run("strace", "-f", "-e", "trace=none", "true").ok().err


def test_gdb_stops_at_a_breakpoint(box):
    box.write("main.c", "int main(void) { return 0; }\n")
    script = "cc -g main.c && gdb -nx -batch -ex 'break main' -ex run ./a.out"
    assert "Breakpoint 1, main" in box.sh(script).ok().out


@pytest.mark.heavy
def test_this_project_builds_itself(box):
    sources = [REPOSITORY / name for name in "Makefile src runtimes config images scripts".split()]
    subprocess.run(["cp", "-Rp", *sources, box.workspace], check=True)
    # The upper layers come compiled. Init, the generated files and the program are made inside.
    upper = "runtimes src/policy src/network src/workspace src/run src/front/cli".split()
    for path in (f"build/obj/{name}" for name in upper):
        if (REPOSITORY / path).is_dir():
            shutil.copytree(REPOSITORY / path, box.workspace / path)
    subprocess.run(["chown", "-R", str(box.user.uid), box.workspace], check=True)
    box.run("make", "-s", "-j2", "CFLAGS=-O0", timeout=600).ok()
    assert box.host("build/qodersbx", "--version").ok().out == box.cli("--version").out
    box.host("build/qodersbx", "--backend", "native", "--", "true").ok()


def system_calls(box, options):
    """Counts those of one start, which unlike its time does not vary with the machine's load."""
    log = box.root / "calls"
    box.run("true", options=options).ok()
    box.host("strace", "-f", "-o", log, *box.argv("true", options=options)).ok()
    return len(log.read_text().splitlines())


@pytest.mark.heavy
def test_a_huge_dependency_folder_costs_nothing_at_start(box):
    box.repository()
    box.mkdir("node_modules")
    patterns = [f"**/*.secret{number}" for number in range(8)]
    patterns += [f"*/private{number}" for number in range(7)]
    options = flags("--deny-path", *patterns)
    small = system_calls(box, options)

    box.link("loop", ".")
    box.link("a/loop", "../a")
    for package in range(2500):
        first = box.write(f"node_modules/package{package}/lib/0.js")
        for number in range(1, 100):
            os.link(first, first.with_name(f"{number}.js"))
    assert system_calls(box, options) < 1.5 * small
