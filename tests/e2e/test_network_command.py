"""QODER_SANDBOX_PROXY_COMMAND."""

import fcntl
import socket

import pytest
from support import VERBS, engines, on
from support.network import ALLOW_SITE, CLIENTS, OTHER, Site, is_listening, tinyproxy_command
from support.waiting import wait_until

VARIABLE = "QODER_SANDBOX_PROXY_COMMAND"
PORT = 8877
FETCH = CLIENTS + 'proxied "$1"'


@pytest.fixture(autouse=True)
def port_to_itself(box, isolated):
    """Outside an image, all proxy commands want the same port, so these tests take turns."""
    with open(engines.FOLDER / "proxy-port.lock", "a") as lock:
        if box.backend not in engines.IMAGE_BACKENDS:
            fcntl.flock(lock, fcntl.LOCK_EX)
            wait_until(lambda: not is_listening(PORT))
        yield
        box.cli("stop", "--all")


@pytest.fixture
def site(box, servers):
    return Site(box, servers)


@pytest.fixture
def tinyproxy(box):
    return tinyproxy_command(box, PORT)


@on()
def test_traffic_goes_through_a_confined_proxy(box, site, tinyproxy):
    box.write(box.home / "private", "private")
    proxy = f"! touch escaped && ! cat {box.home}/private && touch ~/cache && {tinyproxy}"
    url = site.url(host=engines.OUTSIDE_ADDRESS)
    script = f"{FETCH}; ls -A ~ | grep -c cache; direct {engines.OUTSIDE_ADDRESS} {site.port}"
    result = box.sh(script, url, env={VARIABLE: proxy}).ok()
    assert result.lines == ["hello", "0", "unreached"]
    [(_, fields)] = site.requests
    assert "tinyproxy" in fields["Via"]


def test_tunnels_go_through_it_and_it_ends_with_the_run(box, servers, tinyproxy):
    site = Site(box, servers, tls=True)
    script = """
        curl -sS --cacert site.crt "$1"
        curl -sS --cacert site.crt --proxy socks5h://127.0.0.1:8877 "$1"
    """
    assert box.sh(script, site.url(), env={VARIABLE: tinyproxy}).ok().lines == ["hello"] * 2
    assert not is_listening(PORT)
    strict = tinyproxy_command(box, PORT, "ConnectPort 443")
    refused = box.sh(script, site.url(), env={VARIABLE: strict})
    assert refused.out == "" and "the proxy command turned down" in refused.err


@on("native", "bwrap", "docker", users=["ordinary"])
def test_it_reads_grants_and_nothing_that_a_command_left_at_home(box):
    granted = box.write(box.home / "rules/list", "listed").parent
    options = ["--allow-path", granted]
    box.sh("echo planted > ~/.profile", options=options).ok()
    link = "~/rules" if box.backend != "docker" else granted
    proxy = f"cat {link}/list ~/.profile; touch {granted}/new; exit 3"
    result = box.run("true", options=options, env={VARIABLE: proxy}).refused("listed", "Read-only")
    assert "planted" not in result.err


def test_allowed_domains_apply_too(box, site, tinyproxy):
    env = {VARIABLE: tinyproxy}
    assert box.sh(FETCH, site.url(), options=ALLOW_SITE, env=env).ok().out == "hello\n"
    assert "refused" in box.sh(FETCH, site.url(host=OTHER), options=ALLOW_SITE, env=env).out
    assert "denied" in box.sh(FETCH, site.url(), options=["--deny-domain", "*.test"], env=env).out
    assert len(site.requests) == 1


@on("native", "docker", users=["ordinary"])
def test_one_that_ends_early_stops_the_run_and_is_quoted(box):
    result = box.run("touch", "ran", env={VARIABLE: "echo no config >&2; exit 3"})
    result.refused("status 3", "no config")
    assert not (box.workspace / "ran").exists()


@pytest.mark.heavy
@on("docker", users=["ordinary"])
def test_one_that_never_listens_stops_the_run_and_is_quoted(box):
    box.run("true", env={VARIABLE: "echo thinking; sleep 99"}).refused("10 s", "thinking")


def test_another_program_on_its_port_gets_no_traffic(box, tinyproxy):
    with socket.create_server(("127.0.0.1", PORT)):
        box.run("true", env={VARIABLE: tinyproxy}).refused(PORT, "another program")


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_its_death_stops_the_traffic_and_is_told(box, site, tinyproxy):
    proxy = f"({tinyproxy}) & until [ -e die ]; do sleep 0.02; done; echo farewell; exit 9"
    url = site.url(host=engines.OUTSIDE_ADDRESS)
    run = box.start("sh", "-c", f"{FETCH}; touch die; read go; {FETCH}", "sh", url,
                    env={VARIABLE: proxy})
    assert b"status 9, so the sandbox's traffic has stopped" in run.stderr.readline()
    out, _ = run.communicate(b"\n")
    assert out.startswith(b"hello\n") and b"not running" in out and len(site.requests) == 1
    (box.workspace / "die").unlink()
    assert box.sh(FETCH, url, env={VARIABLE: proxy}).ok().out == "hello\n"


@on("native", "docker", "podman", users=["root"])
def test_two_runs_at_once(box, site, tinyproxy):
    url, env = site.url(host=engines.OUTSIDE_ADDRESS), {VARIABLE: tinyproxy}
    first = box.start("sh", "-c", f"{FETCH}; read go", "sh", url, env=env)
    assert first.stdout.readline() == b"hello\n"
    second = box.sh(FETCH, url, env=env)
    if box.backend == "native":
        second.refused(PORT, "another sandbox")
        first.kill()
        wait_until(lambda: not is_listening(PORT))
    else:
        assert second.ok().out == "hello\n"
