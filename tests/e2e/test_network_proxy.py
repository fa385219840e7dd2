"""Allowed domains: the proxy's rules, its protocols, and real clients."""

import hashlib
import io
import json
import os
import re
import shutil
import tarfile
import zipfile

import pytest
from support import VERBS, engines, on
from support.network import ALLOW_SITE, CLIENTS, OTHER, SITE, Site, is_listening, spare_port
from support.network import tinyproxy_command
from support.waiting import wait_until

ALLOW_ALL = ["--allow-domain", "*"]


@pytest.fixture
def site(box, servers):
    return Site(box, servers)


def speak(box, request, options=ALLOW_SITE, **keywords):
    """Sends bytes to the proxy, and returns the run, whose output is the answer."""
    return box.run("busybox", "nc", "127.0.0.1", "8877", input=request, options=options, **keywords)


def get(url, *fields):
    return "\r\n".join([f"GET {url} HTTP/1.1", *fields, "", ""])


def statuses(result):
    return [int(status) for status in re.findall(r"HTTP/1\.1 (\d+) ", result.out)]


def curl(box, *arguments, options=ALLOW_SITE, **keywords):
    return box.run("curl", "-sS", *arguments, options=options, **keywords)


@on(users=["root"], verbs=VERBS)
def test_only_an_allowed_domain_is_reached_and_only_through_the_proxy(box, site):
    script = CLIENTS + 'proxied "$1"; proxied "$2"; proxied "$2"; direct $3 $4'
    places = [site.url(), site.url(host=OTHER), engines.OUTSIDE_ADDRESS, site.port]
    options = [*ALLOW_SITE, "--allow-domain", engines.OUTSIDE_ADDRESS]
    for _ in range(2 if box.verb == "exec" else 1):
        result = box.sh(script, *places, options=options).ok()
        assert result.lines[0] == "hello" and result.lines[3:] == ["unreached"]
        assert result.out.count(f"refused a connection to {OTHER}") == 2
        assert result.err.count(f"--allow-domain {OTHER}:{site.port} allows it") == 1
        assert len(site.requests) == 1
        site.requests.clear()


def test_a_refusal_names_the_flag_is_logged_and_asks_no_name_server(box, site):
    allowed, refused = (f"{word}{site.port}.{engines.OUTSIDE_NAME}" for word in ("yes", "no"))
    urls = [site.url(host=refused), site.url(host=allowed)]
    result = curl(box, "-w", "%{http_code}\n", *urls, options=["--allow-domain", allowed]).ok()
    line = f"qodersbx: refused a connection to {refused}:{site.port}; "
    line += f"--allow-domain {refused}:{site.port} allows it"
    assert result.lines == [line, "403", "hello", "200"]
    assert result.err == line + "\n"
    assert curl(box, "--noproxy", "*", urls[0], options=ALLOW_SITE).status == 6
    wait_until(lambda: allowed in engines.names_looked_up())
    assert refused not in engines.names_looked_up()
    assert refused in box.cli("log", "--json").ok().out


def test_deny_wins_and_spelling_does_not_matter(box, site):
    options = ["--allow-domain", f"*.{engines.OUTSIDE_NAME}".upper(), "--deny-domain", OTHER]
    hosts = {"WWW.Outside.Test.": 200, OTHER.upper() + ".": 403, "badoutside.test": 403}
    for host, status in hosts.items():
        assert statuses(speak(box, get(site.url(host=host)), options)) == [status]
    by_address = speak(box, get(site.url()), [*options, "--deny-domain", engines.OUTSIDE_ADDRESS])
    assert statuses(by_address) == [403] and "is denied by --deny-domain" in by_address.err


def test_a_local_address_must_be_listed_itself(box, servers):
    port = servers.tcp("0.0.0.0").port
    hosts = {
        "localhost": "127.0.0.1",
        "[::ffff:127.0.0.1]": "127.0.0.1",
        "0.0.0.0": "0.0.0.0",
        engines.HOST_ADDRESS: engines.HOST_ADDRESS,
    }
    for host, address in hosts.items():
        request = get(f"http://{host}:{port}/")
        refused = speak(box, request, ALLOW_ALL)
        assert statuses(refused) == [403] and f"--allow-domain {address}:{port} " in refused.out
        assert statuses(speak(box, request, [*ALLOW_ALL, "--allow-domain", address])) == [200]
    for host in ("2130706433", "0x7f.1", "127.1"):
        assert statuses(speak(box, get(f"http://{host}:{port}/"), ALLOW_ALL)) == [400]


def test_ipv6_reaches_the_outside_but_not_the_host(box, servers):
    for address, status in ((engines.OUTSIDE_ADDRESS6, 200), (engines.HOST_ADDRESS6, 403)):
        request = get(f"http://[{address}]:{servers.tcp(address).port}/")
        assert statuses(speak(box, request, ALLOW_ALL)) == [status]


def test_each_request_on_a_connection_is_checked(box, site):
    allowed = get(site.url(), f"Host: {OTHER}", "Proxy-Authorization: Basic eA==")
    assert statuses(speak(box, allowed * 2 + get(site.url(host=OTHER)))) == [200, 200, 403]
    assert site.connections == 1 and len(site.requests) == 2
    line, fields = site.requests[0]
    assert line == "GET /hello HTTP/1.1" and fields.items() == [("Host", f"{SITE}:{site.port}")]


def test_bad_requests_get_errors_and_reach_no_server(box, site):
    post = f"POST {site.url()} HTTP/1.1\r\n"
    requests = {
        "\x16\x03\x01 not HTTP": 400,
        get("/hello"): 400,
        get(site.url(), "X: " + "x" * 70000): 431,
        get(site.url())[:-2]: 400,
        f"CONNECT {SITE} HTTP/1.1\r\n\r\n": 400,
        f"CONNECT {OTHER}:{site.port} HTTP/1.1\r\nHost: {SITE}\r\n\r\n": 403,
        get(f"http://{SITE}@{OTHER}:{site.port}/"): 403,
        post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n": 400,
    }
    for request, status in requests.items():
        assert statuses(speak(box, request)) == [status], request[:80]
    assert site.connections == 0


def test_a_server_that_fails_is_named(box, servers):
    silent = servers.tcp(engines.OUTSIDE_ADDRESS, handle=lambda connection: connection.recv(999))
    causes = {
        f"{SITE}:{silent.port}": "gave no answer",
        f"{SITE}:1": "Connection refused",
        "absent.test": "cannot resolve absent.test",
    }
    for host, cause in causes.items():
        result = speak(box, get(f"http://{host}/"), ALLOW_ALL)
        assert statuses(result) == [502] and cause in result.out


def test_large_bodies_arrive_whole_in_both_directions(box, site):
    data = os.urandom(5_000_000)
    box.write("data", data)
    box.write(site.folder / "data", data)
    script = """
        curl -sS --data-binary @data -H 'Expect: 100-continue' --expect100-timeout 99 "$1"; echo
        curl -sS --data-binary @data -H 'Transfer-Encoding: chunked' "$1"; echo
        curl -sS --proxytunnel --data-binary @data "$1"; echo
        curl -sS "$1" | sha256sum
        curl -sS --proxytunnel "$1" | sha256sum
    """
    result = box.sh(script, site.url("data"), options=ALLOW_SITE).ok()
    assert [line[:64] for line in result.lines] == [hashlib.sha256(data).hexdigest()] * 5


def test_an_upgraded_connection_carries_anything(box, servers):
    def echo(connection):
        if b"Upgrade: websocket" in connection.recv(999):
            connection.sendall(b"HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n")
            connection.sendall(connection.recv(999).upper())

    url = f"http://{SITE}:{servers.tcp(engines.OUTSIDE_ADDRESS, handle=echo).port}/"
    result = speak(box, get(url, "Connection: Upgrade", "Upgrade: websocket") + "frames")
    assert result.out.endswith("Upgrade: x\r\n\r\nFRAMES")


def test_socks(box, site):
    socks = ["--proxy", "socks5h://127.0.0.1:8877"]
    assert curl(box, *socks, site.url()).ok().out == "hello\n"
    for host in (OTHER, engines.OUTSIDE_ADDRESS):
        refused = curl(box, *socks, site.url(host=host))
        assert refused.status != 0 and f"--allow-domain {host}" in refused.err
    assert site.connections == 1


CROWD = """
import socket, sys
stalled = socket.create_connection(("127.0.0.1", 8877))
stalled.sendall(b"GET http://")
crowd = []
for _ in range(500):
    crowd.append(socket.create_connection(("127.0.0.1", 8877)))
    crowd[-1].sendall(f"CONNECT {sys.argv[1]} HTTP/1.1\\r\\n\\r\\n".encode())
    assert b" 200 " in crowd[-1].recv(999)
for each in crowd:
    each.sendall(b"ping")
print(sum(each.recv(9) == b"ping" for each in crowd))
"""


def test_500_connections_at_once_beside_a_stalled_one(box, servers):
    echo = servers.tcp(engines.OUTSIDE_ADDRESS, handle=lambda each: each.sendall(each.recv(9)))
    run = box.argv("python3", "-c", CROWD, f"{SITE}:{echo.port}", options=ALLOW_SITE)
    assert box.host("prlimit", "--nofile=1024:", *run).ok().out == "500\n"


def test_a_pattern_that_cannot_match_is_refused(box):
    box.run("true", options=["--allow-domain", "https://x.org/path"]).refused("write 'x.org'")


def test_curl_and_git_over_tls(box, servers):
    site = Site(box, servers, tls=True)
    origin = box.repository(site.folder / "origin")
    box.git("update-server-info", cwd=origin)
    script = """
        curl -sS --cacert site.crt "$1" && GIT_SSL_CAINFO=$PWD/site.crt git clone -q "$2" /tmp/c &&
        cat /tmp/c/README
    """
    result = box.sh(script, site.url(), site.url("origin/.git"), options=ALLOW_SITE).ok()
    assert result.lines == ["hello", "read me"]


@pytest.mark.heavy
def test_pip_install(box, servers):
    site = Site(box, servers, tls=True)
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greet.py", "print('from pip')")
        info = "greet-1.0.dist-info/"
        archive.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        archive.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(info + "RECORD", "")
    box.write(site.folder / "simple/greet/greet-1.0-py3-none-any.whl", wheel.getvalue())
    script = """
        python3 -m pip --isolated install -q --cert site.crt -i "$1" --target lib greet &&
        python3 lib/greet.py
    """
    assert box.sh(script, site.url("simple"), options=ALLOW_SITE).ok().out == "from pip\n"


@pytest.mark.heavy
def test_npm_install(box, servers):
    site = Site(box, servers, tls=True)
    package = {"name": "greet", "version": "1.0.0"}
    box.write(box.root / "package/package.json", package)
    box.write(box.root / "package/index.js", "console.log('from npm')")
    with tarfile.open(site.folder / "greet.tgz", "w:gz") as archive:
        archive.add(box.root / "package", "package")
    versions = {"1.0.0": {**package, "dist": {"tarball": site.url("greet.tgz")}}}
    box.write(site.folder / "greet", json.dumps({"name": "greet", "versions": versions}))
    script = """
        npm install --silent --no-audit --no-update-notifier --cafile site.crt --registry "$1" \
            greet && node -e 'require("greet")'
    """
    env = {"PATH": f"{box.env['PATH']}:{os.path.dirname(shutil.which('npm'))}"}
    assert box.sh(script, site.url(""), options=ALLOW_SITE, env=env).ok().out == "from npm\n"


@pytest.fixture
def company(box, isolated):
    """The address of a tinyproxy on the host's loopback, which wants a password."""
    port = spare_port()
    command = tinyproxy_command(box, port, "BasicAuth alice pass-w0rd", f'LogFile "{box.root}/log"')
    box.spawn(["sh", "-c", command])
    wait_until(lambda: is_listening(port))
    return f"127.0.0.1:{port}"


@on("native", "runsc", users=["ordinary"])
def test_a_company_proxy_is_used_and_its_password_stays_outside(box, site, company):
    env = {"HTTPS_PROXY": f"http://alice:pass%2Dw0rd@{company}"}
    script = CLIENTS + """
        proxied "$1"
        printf 'TRACE %s HTTP/1.1\\r\\n\\r\\n' "$1" | busybox nc 127.0.0.1 8877
        env; cat /proc/*/environ /proc/*/cmdline
    """
    result = box.sh(script, site.url(), options=ALLOW_SITE, env=env)
    assert result.lines[0] == "hello" and "w0rd" not in result.out + result.err
    assert statuses(result) == [400]
    [(_, fields)] = site.requests
    assert "tinyproxy" in fields["Via"]


def test_a_company_proxy_carries_tunnels_except_for_no_proxy(box, servers, company):
    site = Site(box, servers, tls=True)
    fetch = ["--cacert", site.certificate, site.url()]
    right = {"HTTPS_PROXY": f"http://alice:pass-w0rd@{company}/"}
    assert curl(box, *fetch, env=right).ok().out == "hello\n"
    assert f"CONNECT {SITE}:{site.port}" in (box.root / "log").read_text()
    assert statuses(speak(box, get("http://localhost:1/"), ALLOW_ALL, env=right)) == [403]

    wrong = {"HTTPS_PROXY": f"http://alice:mistaken@{company}"}
    failed = curl(box, *fetch, env=wrong)
    assert failed.status != 0 and "HTTPS_PROXY" in failed.err and "mistaken" not in failed.err
    bypass = {**wrong, "NO_PROXY": f"example.org, .{engines.OUTSIDE_NAME}"}
    assert curl(box, *fetch, env=bypass).ok().out == "hello\n"


def test_a_company_proxy_that_cannot_be_used_is_not_gone_round(box, site):
    gone = speak(box, get(site.url()), env={"https_proxy": f"127.0.0.1:{spare_port()}"})
    assert statuses(gone) == [502] and "https_proxy" in gone.err
    other_kind = speak(box, "", env={"HTTPS_PROXY": "socks5://alice:mistaken@127.0.0.1:1"})
    assert "mistaken" not in other_kind.refused("HTTPS_PROXY", "http://").err
    assert site.connections == 0
