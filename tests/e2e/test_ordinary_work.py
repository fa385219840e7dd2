"""Whole projects go from install to push. Each step works, or says which options make it work."""

import json
import urllib.request
from pathlib import Path

import pytest

from support import agents, on
from support.git_server import GitServer
from support.network import spare_port
from support.packages import Registry
from support.waiting import wait_until
from test_manual import examples
from test_withheld import Told

pytestmark = pytest.mark.heavy
TOKEN = "made-up-token"


class Developer:
    """Knows no option, and adds to later commands those that qodersbx's lines name."""

    def __init__(self, box, servers):
        self.box, self.options, self.origin = box, [], GitServer(box, servers)
        if not box.shows_host:
            box.image = "host"
        box.write(box.home / ".gitconfig", "[user]\nname = Ann\nemail = ann@example.org\n")

    def does(self, script):
        for _ in range(5):
            told = Told(self.box, script, options=self.options)
            if not told.result.status and not told.events:
                return told.result
            assert told.options, f"no remedy for {told.result}"
            self.options += told.options
        pytest.fail(f"still {told.result}")

    def starts_repository(self):
        self.box.repository()
        self.box.git("remote", "add", "origin", self.origin.url)

    def pushes(self, file):
        committed = self.does("git add -A && git commit -qm 'More work'")
        self.does("git push -q origin main")
        log = self.box.git("log", "-1", "--name-only", "--format=%an", cwd=self.origin.folder)
        assert log.lines[0] == "Ann" and file in log.lines
        return committed


def add_husky(registry):
    folder = agents.CACHE / f"husky-{agents.VERSIONS['husky']}/lib/node_modules/husky"
    if not folder.is_dir():
        pytest.skip("husky is not installed; run tests/support/install-agents as root")
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = {str(path.relative_to(folder)): path.read_text() for path in paths}
    registry.add_npm(json.loads(files["package.json"]), files)


@on("native", "docker", users=["ordinary"])
def test_a_node_project_with_a_private_registry_husky_and_a_dev_server(box, servers):
    developer, registry, port = Developer(box, servers), Registry(servers, TOKEN), spare_port()
    registry.add_npm({"name": "@corp/word", "version": "1.0.0"}, {"index.js": "exports.w = 'hi'"})
    add_husky(registry)
    npmrc = f"registry={registry.url}\n//{registry.address}/:_authToken={TOKEN}\n"
    box.write(box.home / ".npmrc", npmrc + "audit=false\nupdate-notifier=false\nfetch-retries=0\n")
    scripts = {
        "prepare": "husky install",
        "build": "node -p \"require('@corp/word').w\" >page.txt",
        "test": "grep hi page.txt",
        "dev": "node server.js",
    }
    dependencies = {"@corp/word": "1", "husky": "8"}
    box.write("package.json", {"scripts": scripts, "dependencies": dependencies})
    serve = "(_, reply) => reply.end(require('fs').readFileSync('page.txt'))"
    box.write("server.js", f"require('http').createServer({serve}).listen({port})")
    hook = '#!/bin/sh\n. "$(dirname -- "$0")/_/husky.sh"\necho "the hook ran"\n'
    box.write(".husky/pre-commit", hook, 0o755)
    box.write(".gitignore", "node_modules\n")
    developer.starts_repository()

    developer.does("npm install")
    assert str(box.home / ".npmrc") in developer.options
    developer.does("npm run build && npm test")
    warm = [*box.backend_options, *developer.options]
    box.cli("exec", *warm, "-c", "npm run dev >/tmp/log 2>&1 &").ok()
    box.cli("exec", *warm, "--publish", port, "true").ok()

    def fetch():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}").read()
        except OSError:
            return None

    assert wait_until(fetch) == b"hi\n"
    box.cli("stop").ok()
    assert "the hook ran" in developer.pushes("page.txt").err


def test_ignore_scripts_holds_and_the_token_can_stay_in_a_variable(box, servers):
    developer, registry = Developer(box, servers), Registry(servers, TOKEN)
    manifest = {"name": "@corp/word", "version": "1.0.0", "scripts": {"postinstall": "touch ran"}}
    registry.add_npm(manifest, {})
    npmrc = f"@corp:registry={registry.url}\n//{registry.address}/:_authToken=${{NPM_TOKEN}}\n"
    box.write(box.home / ".npmrc", npmrc + "ignore-scripts=true\nupdate-notifier=false\n")
    box.env["NPM_TOKEN"], developer.options = TOKEN, list(registry.options)
    box.write("package.json", {"dependencies": {"@corp/word": "1"}})
    developer.does("npm install --no-audit")
    assert developer.options == [*registry.options, "-e", "NPM_TOKEN"]
    assert not (box.workspace / "node_modules/@corp/word/ran").exists()
    developer.does("npm rebuild --no-ignore-scripts && test -e node_modules/@corp/word/ran")


TEST_OF_THE_DATABASE = """
import os, psycopg2, word
cursor = psycopg2.connect(os.environ["DATABASE_URL"]).cursor()
cursor.execute("select upper(%s)", [word.W])
assert cursor.fetchone() == ("HI",)
"""


@on("native", "docker", users=["ordinary"])
def test_a_python_project_with_postgresql_on_the_host(box, servers):
    developer, registry, port = Developer(box, servers), Registry(servers), spare_port()
    registry.add_wheel("word", "W = 'hi'")
    index = f"index-url = {registry.url}/simple\ntrusted-host = {registry.address}\nretries = 0"
    box.write(box.home / ".config/pip/pip.conf", f"[global]\n{index}\nno-compile = yes\n")
    programs, data = max(Path("/usr/lib/postgresql").glob("*/bin")), box.root / "data"
    login = ["-U", "app", "-A", "scram-sha-256", "--pwfile", box.write(box.root / "pw", TOKEN)]
    box.host(programs / "initdb", "-N", "--wal-segsize=1", "--locale=C", *login, data).ok()
    box.spawn([programs / "postgres", "-D", data, "-p", port, "-k", box.runtime], stderr=None)
    wait_until(lambda: not box.host(programs / "pg_isready", "-h", box.runtime, "-p", port).status)
    box.env["DATABASE_URL"] = f"postgresql://app:{TOKEN}@localhost:{port}/postgres"
    box.write("requirements.txt", "word\n")
    box.write("app/test_database.py", TEST_OF_THE_DATABASE)
    box.write(".gitignore", ".venv\n__pycache__\n")
    developer.starts_repository()

    developer.does("python3 -m venv --without-pip --system-site-packages .venv")
    developer.does(".venv/bin/python -m pip install -r requirements.txt")
    developer.does("python3 -m zipapp app -m test_database:cursor -o app.pyz")
    developer.does(".venv/bin/python app/test_database.py")
    assert {"DATABASE_URL", "--host-port", str(port)} <= set(developer.options)
    developer.pushes("app.pyz")


def test_a_language_server_outlives_its_check_on_the_editor(box):
    agents.put_on_path(box, "pyright")
    [recipe] = [text for text in examples("qodersbx-recipes.7") if "pyright" in text]
    filtered = box.spawn(["sh", "-c", recipe.replace("qodersbx", str(box.binary))])
    plain = box.start("pyright-langserver", "--stdio")

    def ask(process, number, method, params):
        body = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        process.stdin.flush()
        for _ in range(100):
            length = int(process.stdout.readline().split()[1])
            reply = json.loads(process.stdout.read(length + 2))
            if reply.get("id") == number and "method" not in reply:
                return reply

    # The one without the filter starts last, so that it ends after the other's first check.
    for process in (filtered, plain):
        assert ask(process, 1, "initialize", {"processId": 4194300, "capabilities": {}})["result"]
    assert wait_until(lambda: plain.poll()) == 1
    assert "error" not in ask(filtered, 2, "shutdown", {})
