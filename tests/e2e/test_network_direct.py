"""Clients that know of no proxy."""

import getpass
import os
import select
import socket

import pytest
from support import VERBS, engines, on
from support.network import CLIENTS, OTHER, SITE, Site, is_listening, spare_port
from support.waiting import wait_until


@pytest.fixture
def site(box, servers):
    return Site(box, servers)


@on(verbs=VERBS)
def test_a_name_is_reached_on_the_ports_that_are_named(box, servers, site):
    unnamed = servers.tcp(engines.OUTSIDE_ADDRESS)
    script = CLIENTS + "direct $1 $3 hello; direct $2 $3 hello; direct $1 $4"
    options = ["--allow-domain", f"{SITE}:{site.port}", "--allow-domain", SITE]
    result = box.sh(script, SITE, OTHER, site.port, unnamed.port, options=options).ok()
    assert result.lines == ["hello", "unreached", "unreached"], result
    assert len(site.requests) == 1 and not unnamed.received
    assert f"--allow-domain {OTHER} allows it" in result.err
    port = "HOST:PORT" if box.backend == "runsc" else f"{SITE}:{unnamed.port}"
    assert f"--allow-domain {port} allows it" in result.err


@on()
def test_a_name_with_no_port_is_reached_on_the_usual_ones(box, servers):
    """The company proxy stands in for the servers, since all tests share the outside's ports."""
    asked = []

    def tunnel(link):
        asked.append(link.recv(999).split()[1].decode())
        link.sendall(b"HTTP/1.1 200 OK\r\n\r\nserved\n")
        link.recv(999)

    proxy = {"HTTPS_PROXY": f"http://127.0.0.1:{servers.tcp(handle=tunnel).port}"}
    script = CLIENTS + "for port in 22 80 443; do direct $1 $port; done"
    result = box.sh(script, SITE, options=["--allow-domain", "*.outside.test"], env=proxy).ok()
    assert result.lines == ["served"] * 3 and asked == [f"{SITE}:{port}" for port in (22, 80, 443)]


@on()
@pytest.mark.parametrize("address", [engines.OUTSIDE_ADDRESS, engines.OUTSIDE_ADDRESS6])
def test_an_address_is_reached_or_a_line_says_why_not(box, servers, address):
    port = servers.tcp(address).port
    allowed = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    script = 'printf "GET / HTTP/1.0\r\n\r\n" | busybox nc "$1" "$2"'
    result = box.sh(script, address, port, options=["--allow-domain", allowed])
    if box.backend != "runsc":
        assert result.ok().lines[-1] == "served"
    elif ":" not in address:
        assert result.status and "under runsc" in result.err, result


def test_a_lookup_leaves_the_sandbox_only_with_an_allowed_connection(box, site):
    name = f"quiet{site.port}.{engines.OUTSIDE_NAME}"
    options = ["--allow-domain", f"*.{engines.OUTSIDE_NAME}:{site.port}"]
    found = box.run("getent", "ahosts", name, options=options).ok()
    assert {line.split()[0] for line in found.lines} == {"127.77.0.1"}
    box.sh(CLIENTS + "direct $1 $2 hello", f"x{name}", site.port, options=options).ok()
    wait_until(lambda: f"x{name}" in engines.names_looked_up())
    assert f" {name}" not in str(engines.names_looked_up()).replace("'", " ")


def test_a_failure_that_the_client_cannot_be_told_gets_a_line(box, isolated):
    result = box.run("nc", "-d", "absent.test", 443, options=["--allow-domain", "absent.test"])
    assert "cannot resolve absent.test" in result.err


def test_malformed_queries_are_dropped_and_others_go_on(box, site):
    script = """import socket, sys
link = socket.socket(type=socket.SOCK_DGRAM)
head = bytes([0, 1, 0, 0, 0, 1]) + bytes(6)
for query in (b"", head, head + b"\\xc0\\x0c\\0\\1\\0\\1", head + b"\\x3f" * 400, bytes(9000)):
    link.sendto(query, ("127.0.0.1", 53))
print(socket.gethostbyname(sys.argv[1]))"""
    result = box.run("python3", "-c", script, SITE, options=["--allow-domain", SITE]).ok()
    assert result.lines == ["127.77.0.1"]


def forward(servers, port):
    """A port on the outside that leads to one on the host's loopback."""

    def relay(near):
        with socket.create_connection(("127.0.0.1", port)) as far:
            while source := select.select([near, far], [], [], 60)[0]:
                if not (data := source[0].recv(65536)):
                    return
                (far if source[0] is near else near).sendall(data)

    return servers.tcp(engines.OUTSIDE_ADDRESS, handle=relay).port


@on("native", users=["root"])
def test_ssh_logs_in(box, servers):
    port = spare_port()
    for name in (box.root / "host_key", "key"):
        box.host("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name).ok()
    os.makedirs("/run/sshd", exist_ok=True)  # the suite's own /run
    settings = [f"Port={port}", "ListenAddress=127.0.0.1", "StrictModes=no", "PidFile=none"]
    settings += [f"AuthorizedKeysFile={box.workspace}/key.pub", "ForceCommand=echo logged in"]
    server = ["/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", box.root / "host_key"]
    sshd = box.spawn([*server, *(f"-o{setting}" for setting in settings)])
    wait_until(lambda: is_listening(port) or sshd.poll())
    assert not sshd.poll(), sshd.stderr.read()
    outer = forward(servers, port)
    client = ["ssh", "-oStrictHostKeyChecking=no", "-i", "key", "-p", outer]
    options = ["--allow-domain", f"{SITE}:{outer}", "--unhide", "key"]
    result = box.run(*client, f"{getpass.getuser()}@{SITE}", options=options).ok()
    assert result.lines == ["logged in"]
