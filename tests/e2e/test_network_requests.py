"""--allow-request: a host takes only the requests that its rules name."""

import re

import pytest
from support import engines
from support.api_server import HOST, Api

SEND = """import socket, ssl, sys
link = socket.create_connection(sys.argv[1].split(":"), 20)
if sys.argv[2] == "True":
    link = ssl.create_default_context().wrap_socket(link, server_hostname=sys.argv[1].split(":")[0])
link.sendall(sys.argv[3].encode())
while data := link.recv(9999):
    print(data.decode())
"""


def send(box, api, rules, *lines, fields=""):
    """Sends the requests on one connection, and returns their statuses and the run."""
    text = "".join(f"{line} HTTP/1.1\r\nHost: {api.host}\r\n{fields}\r\n" for line in lines)
    options = [f"--allow-request={rule.replace('HOST', api.host)}" for rule in rules]
    text = text[:-2] + "Connection: close\r\n\r\n"
    command = ["python3", "-c", SEND, api.host, "https" in api.url, text]
    result = box.run(*command, options=options).ok()
    return [int(status) for status in re.findall(r"HTTP/1\.1 (\d+) ", result.out)], result


@pytest.mark.parametrize("tls", [True, False])
def test_every_request_of_a_connection_is_held_against_the_rules(box, servers, tls):
    api = Api(box, servers, tls=tls)
    rules = ["get HOST/repos/me/*", "* HOST/echo"]
    lines = ["GET /repos/me/a?x=/../y", "DELETE /echo", "GET /repos/%6de/@s%2fb"]
    lines.append("DELETE /repos/me/a")
    statuses, result = send(box, api, rules, *lines, "GET /echo")
    assert statuses == [401, 200, 401, 403]
    assert [line for line, _ in api.requests] == [f"{line} HTTP/1.1" for line in lines[:3]]
    remedy = f"DELETE {api.host}/repos/me/a"
    assert f"--allow-request '{remedy}'" in result.err
    assert send(box, api, [remedy], lines[3])[0] == [401]


def test_an_ambiguous_path_is_refused(box, servers):
    api = Api(box, servers)
    tails = ["../x", "%2e%2E/x", ".%2e%2fx", "%252e%252e/x", "/x", "..;/x", "a\\b", "a%5Cb", "%00"]
    for tail in [*tails, "a#b", "%zz", "%c0%ae%c0%ae/x", ".."]:
        assert send(box, api, ["GET HOST/me/*"], f"GET /me/{tail}")[0] == [400], tail
    for path in ("/me%2Fx", "/mex", "/ME/x"):
        assert send(box, api, ["GET HOST/me/*"], f"GET {path}")[0] == [403], path
    override = "X-HTTP-Method-Override: DELETE\r\n"
    assert send(box, api, ["GET HOST/me/*"], "GET /me/a", fields=override)[0] == [403]
    assert not api.requests
    upgrade = "Connection: Upgrade\r\nUpgrade: h2c\r\n"
    assert send(box, api, ["GET HOST/me/*"], "GET /me/..a", fields=upgrade)[0] == [401]
    assert not api.requests[0][1]["Upgrade"]


def test_rules_hold_through_the_proxy_and_beside_a_wider_grant(box, servers):
    api = Api(box, servers, tls=False)
    raw = servers.tcp(engines.OUTSIDE_ADDRESS)
    options = ["--allow-request", f"GET {HOST}/echo", "--allow-domain", "*"]
    script = f"""for via in "" -p "--socks5-hostname 127.0.0.1:8877"; do
            curl -s $via -o /dev/null -o /dev/null -w '%{{http_code}} ' "$1/echo" "$1/other"; done
        printf 'SSH-2.0\\r\\n\\r\\n' |
            nc -X connect -x 127.0.0.1:8877 {HOST} {raw.port} >/dev/null"""
    assert box.sh(script, api.url, options=options).out == "200 403 " * 3
    assert len(api.requests) == 3 and not any(raw.received)


def test_a_rule_that_can_never_match_is_refused(box):
    paths = ["GET example.org/a?b=c", "GET example.org/a/../b", "GET /x"]
    for rule in ("example.org/x", "GET", *paths):
        box.run("true", options=["--allow-request", rule]).refused("--allow-request")


def test_a_presets_rule_opens_one_bucket_and_narrows_nothing(box):
    def rules(*options):
        return box.cli("plan", "--json", "--preset", "go", *options).ok().json()["allowRequests"]

    assert rules() == ["GET storage.googleapis.com/proxy-golang-org-prod/*"]
    assert rules("--allow-domain", "*.googleapis.com") == rules("--network", "full") == []
    why = box.cli("why", "--preset", "go", "storage.googleapis.com").ok()
    assert "only these requests" in why.out
