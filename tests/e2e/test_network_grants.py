"""--network ask, `allow` and `revoke`."""

import socket
import threading

import pytest
from support import VERBS, engines, on
from support.api_server import Api
from support.network import CLIENTS, OTHER, SITE, Site
from support.waiting import wait_until

ASK = ["--network", "ask"]


@pytest.fixture
def site(box, servers):
    return Site(box, servers)


class Shell:
    """A sandbox that keeps running, and answers each script with one line."""

    def __init__(self, box, options):
        loop = CLIENTS + 'echo up; while read -r line; do eval "$line" </dev/null; done'
        self.process = box.start("sh", "-c", loop, options=options)
        assert self.read() == "up"

    def send(self, script):
        self.process.stdin.write(f"{script}\n".encode())
        self.process.stdin.flush()

    def read(self):
        return self.process.stdout.readline().decode().strip()

    def ask(self, script):
        self.send(script)
        return self.read()

    def end(self):
        return self.process.communicate(timeout=30)[1].decode()


@on(users=["root"], verbs=VERBS)
def test_a_connection_waits_until_it_is_allowed(box, site):
    shell, host = Shell(box, ASK), f"{SITE}:{site.port}"
    shell.send(f"proxied {site.url()}")
    listing = [{"host": host, "state": "waiting"}]
    wait_until(lambda: box.cli("allow", "--json").ok().json() == listing)
    assert site.connections == 0
    assert "1 running sandbox" in box.cli("allow", host).ok().out
    assert shell.read() == "hello" and shell.ask(f"direct {SITE} {site.port} hello") == "hello"
    assert "Nothing waits" in box.cli("allow").ok().out
    box.cli("revoke", SITE).ok()
    assert "it was revoked" in shell.ask(f"proxied {site.url()}")
    assert shell.ask(f"direct {SITE} {site.port} hello") == "unreached" and len(site.requests) == 2
    assert f"`qodersbx allow {host}`" in shell.end()
    assert f"qodersbx allow {host}" in box.cli("log").ok().out


@pytest.mark.heavy
def test_an_unanswered_connection_is_refused_after_a_minute(box, site):
    result = box.run("curl", "-sS", site.url(), options=ASK, timeout=120).ok()
    assert "waits up to 60 s" in result.err and "refused a connection" in result.out


def test_nothing_waits_where_nobody_is_watching_or_the_host_is_denied(box, site):
    for more in (["--unattended"], ["--deny-domain", SITE]):
        result = box.run("curl", "-sS", site.url(), options=[*ASK, *more]).ok()
        assert "refused a connection" in result.out and "waits" not in result.err


def test_allow_lists_what_was_refused_and_reaches_only_this_workspace(box, site):
    shell = Shell(box, ["--allow-domain", "example.org", "--deny-domain", OTHER])
    assert "refused" in shell.ask(f"proxied {site.url()}")
    assert shell.ask("direct db.test 22") == "unreached"
    assert box.cli("allow").ok().lines == [f"refused  {SITE}:{site.port}", "refused  db.test"]
    box.cli("allow", SITE, cwd=box.mkdir(box.home / "other")).refused("no sandbox", "--save")
    box.cli("allow", OTHER).refused("denied by --deny-domain")
    for host in (SITE, OTHER):
        assert "refused" in shell.ask(f"proxied {site.url(host=host)}")
    box.cli("allow", SITE).ok()
    assert shell.ask(f"proxied {site.url()}") == "hello"


@pytest.mark.parametrize("client", ["nc -d", "nc -d -X connect -x 127.0.0.1:8877"])
def test_revoke_closes_the_open_connections(box, servers, client):
    opened, closed = threading.Event(), threading.Event()

    def hold(link):
        opened.set()
        try:
            link.recv(1)
        finally:
            closed.set()

    port = servers.tcp(engines.OUTSIDE_ADDRESS, handle=hold).port
    shell = Shell(box, ["--allow-domain", f"*:{port}"])
    shell.send(f"{client} {SITE} {port}; echo over")
    assert opened.wait(30)
    assert "closed 0 connections" in box.cli("revoke", OTHER).ok().out and not closed.is_set()
    assert "closed 1 connection." in box.cli("revoke", SITE).ok().out
    assert closed.wait(10) and shell.read() == "over"


def test_revoke_cuts_a_stream_that_has_a_key(box, servers):
    api = Api(box, servers)
    shell = Shell(box, api.options)
    assert shell.ask(f'curl -sN -H "x-api-key: $API_KEY" {api.url}/stream; echo $?') == "first s"
    box.cli("revoke", api.host).ok()
    assert shell.read() not in ("0", "second")
    api.go_on.set()


@on("native", "docker", users=["root"], verbs=["exec"])
@pytest.mark.parametrize("options", [ASK, ["--preset", "npm"]], ids=["ask", "preset"])
def test_a_saved_host_lasts_and_the_warm_sandbox_stays(box, site, options):
    script = CLIENTS + "echo $SANDBOX; proxied $1"
    name = box.sh("echo $SANDBOX", options=options).ok().lines[0]
    assert "saved" in box.cli("allow", "--save", SITE).ok().out
    assert box.sh(script, site.url(), options=options).ok().lines == [name, "hello"]
    box.verb = "run"
    assert box.sh(script, site.url()).ok().lines[1] == "hello"
    assert box.sh(script, site.url(), options=["--network", "off"]).ok().lines[1] == "unreached"
    assert "no longer saved" in box.cli("revoke", SITE).ok().out
    assert box.sh(script, site.url()).ok().lines[1] == "unreached"
    box.verb = "exec"
    after = box.sh(script, site.url(), options=options).ok().lines
    assert after[0] == name and "revoked" in after[1]
    assert not list(box.workspace.iterdir())


def test_nothing_inside_can_grant_itself_anything(box, site):
    program = box.write("qodersbx", box.binary.read_bytes(), 0o755)
    shell = Shell(box, ["--allow-domain", "example.org", "--allow-path", box.root])
    (listener,) = (box.runtime / "qodersbx").glob("*.grants")
    assert "run this outside" in shell.ask(f"{program} allow {SITE} 2>&1")
    outside = f"env -u QODERSBX_POLICY HOME={box.home} XDG_RUNTIME_DIR={box.runtime}"
    assert shell.ask(f"{outside} {program} allow --save {SITE} >/dev/null 2>&1; echo $?") == "125"
    assert shell.ask(f"test -e {listener}; echo $?") == "1"
    # Even with the socket in reach, a process of another PID namespace is not heard.
    stranger = box.host("unshare", "-Ucpf", box.binary, "allow", SITE)
    assert stranger.status == 125 and "refused" in shell.ask(f"proxied {site.url()}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.connect(str(listener))
        assert link.recv(1) == b""  # nor is another user
    box.cli("allow", SITE).ok()
    assert shell.ask(f"proxied {site.url()}") == "hello"


def test_the_managed_policy_bounds_allow(box, site, policy):
    policy.require(domains=[SITE])
    shell = Shell(box, ASK)
    box.cli("allow", OTHER).refused("require.domains")
    box.cli("allow", "--save", OTHER).refused("require.domains")
    box.cli("allow", SITE).ok()
    assert shell.ask(f"proxied {site.url()}") == "hello"


def test_mistakes_are_named(box):
    box.cli("allow", "--save", "https://example.org/x").refused("write 'example.org'")
    box.cli("allow", "localhost:5432").refused("--host-port")
    box.cli("revoke").refused("name the hosts")
    box.cli("allow", "--save", "example.org").ok()
    (saved,) = box.state.glob("workspaces/*/domains.json")
    box.write(saved, '{"version": 2}')
    box.run("true").refused(saved, "remove it")
