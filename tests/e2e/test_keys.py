"""--key: a key works for its hosts, and is nowhere inside."""

import base64
import hashlib
import os
import re
import signal
from pathlib import Path

import pytest
from support import VERBS, engines, on
from support.api_server import HOST, KEY, Api, make_authority
from support.git_server import GitServer
from support.network import TINYPROXY, Site, is_listening, spare_port
from support.waiting import wait_until

CURL = 'curl -sS -H "x-api-key: $API_KEY"'
PYTHON = """import os, sys, urllib.request as u
request = u.Request(sys.argv[1], headers={"x-api-key": os.environ["API_KEY"]})
print(u.urlopen(request).read().decode(), end="")
"""
NODE = """require("https").get(process.argv[1], {headers: {"x-api-key": process.env.API_KEY}},
    reply => reply.pipe(process.stdout))"""
JAVA = """import java.net.*; import java.net.http.*;
public class Ask { public static void main(String[] words) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(words[0]))
        .header("Authorization", "Bearer " + System.getenv("API_KEY")).build();
    var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    System.out.print(reply.body());
}}"""
SEARCH = f"""
env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
grep -rsah -e sk-ant- -e PRIVATE /.qodersbx/authority /.qodersbx/policy "$HOME" /tmp . /run
for path in echo split asked; do {CURL} --compressed -i "$1/$path"; done
curl -sSi -u "me:$API_KEY" "$1/echo"
"""


class TlsGit(GitServer):
    def _listen(self, box, servers):
        self.certificate, self._context = make_authority(box, HOST, folder="git-authority")
        self.host = f"{HOST}:{servers.tcp(engines.OUTSIDE_ADDRESS, handle=self._secure).port}"
        self.origin = f"https://{self.host}"

    def _secure(self, connection):
        with self._context.wrap_socket(connection, server_side=True) as secured:
            self._serve(secured)


@pytest.fixture
def api(box, servers):
    return Api(box, servers)


def with_host_programs(box):
    """The options that give any backend this machine's clients."""
    box.prefers_host = True
    if box.backend != "lxc":
        return []
    java = [str(path) for path in Path("/etc").glob("java-*")]
    return [f"--read-path={path}" for path in ["/usr", "/etc/alternatives", *java]]


def key_processes(box):
    """Those of this box, by the folder that each has made."""
    owners = [name.partition("-")[0] for name in os.listdir(box.state / "authorities")]
    found = box.host("pgrep", "-x", "qodersbx-keys", "-P", ",".join(owners)).lines if owners else []
    return [int(pid) for pid in found]


@pytest.mark.heavy
@on(users=["root"])
def test_every_client_uses_the_key(box, servers, api):
    options = [*with_host_programs(box), *api.options]
    git = TlsGit(box, servers, token=KEY)
    options[-1] += f",{git.host}"
    box.env["GIT_SSL_CAINFO"] = str(git.certificate)
    box.write("Ask.java", JAVA)
    box.host("javac", "Ask.java").ok()
    script = f"""set -e; {CURL} "$1"; python3 -c "$2" "$1"; node -e "$3" "$1"
        java -Xshare:off Ask "$1"
        git clone -q "https://me:$API_KEY@{git.host}/project.git" 2>/dev/null
        ls project/.git/HEAD"""
    result = box.sh(script, api.url, PYTHON, NODE, options=options, timeout=180).ok()
    assert result.lines == ["welcome"] * 4 + ["project/.git/HEAD"], result
    assert result.err.count("qodersbx:") == 1 and "project/.git appeared" in result.err
    assert KEY not in (box.workspace / "project/.git/config").read_text()


@on(users=["root"], verbs=VERBS)
def test_the_key_is_nowhere_inside(box, api):
    box.env["NOTE"] = f"my{KEY}"
    options = with_host_programs(box)
    as_sent = base64.b64encode(f"me:{KEY}".encode()).decode()
    found = box.sh(SEARCH, api.url, options=[*options, *api.options]).ok().out
    assert found.count("HTTP/1.1 200 OK") == 4 and len(api.requests) == 4 and api.saw_key()
    assert KEY[17:] not in found and KEY[13:30] not in found and as_sent not in found
    assert base64.b64encode(f"x<{KEY}".encode()).decode()[24:60] not in found
    assert "PRIVATE" not in re.sub(r"-e PRIVATE", "", found)
    stand_in = re.search(r"^API_KEY=(.*)$", found, re.M)[1]
    assert len(stand_in) == len(KEY) and stand_in.startswith("sk-ant-api03-")
    assert f"Echo: {stand_in}" in found and found.count(f"<{stand_in}>") == 3

    passed = [*options, "-e", "API_KEY", "--allow-domain", api.host]
    control = box.sh(SEARCH, api.url, options=passed).ok().out
    assert f"API_KEY={KEY}" in control and control.count(f"<{KEY}>") == 3 and as_sent in control


@pytest.mark.heavy  # a sanitizer keeps its own copy of the environment
@on("native", users=["root"], verbs=VERBS)
def test_init_has_never_held_the_key(box, api):
    def memory_of_init(options):
        running = box.start("sh", "-c", "readlink /proc/self/ns/pid; cat", options=options)
        namespace = running.stdout.readline().decode().strip()
        for status in Path("/proc").glob("[0-9]*/status"):
            try:
                is_init = re.search(r"NSpid:.*\s1\n", status.read_text())
                if is_init and os.readlink(status.parent / "ns/pid") == namespace:
                    return read_memory(status.parent)
            except (FileNotFoundError, ProcessLookupError):
                continue

    def read_memory(process):
        spans = re.findall(r"^(\w+)-(\w+) rw", (process / "maps").read_text(), re.M)
        sizes = [(int(start, 16), int(end, 16) - int(start, 16)) for start, end in spans]
        with open(process / "mem", "rb", buffering=0) as memory:
            return b"".join(os.pread(memory.fileno(), n, at) for at, n in sizes if n < 1 << 26)

    assert KEY[13:].encode() not in memory_of_init(api.options)
    assert KEY.encode() in memory_of_init(["-e", "API_KEY"])


def test_only_headers_to_its_own_hosts_get_the_key(box, servers, api):
    other = Api(box, servers, tls=False, host=f"other.{engines.OUTSIDE_NAME}")
    site = Site(box, servers, tls=True)
    options = [*api.options, "--allow-domain", other.host, "--allow-domain", f"*:{site.port}"]
    script = f"""{CURL} -d "$API_KEY" "$1"; {CURL} "$2"; curl -sS "$1/?key=$API_KEY"
        curl -sS -H "Authorization: Bearer a-login-of-its-own" "$1"
        curl -sS --cacert site.crt "$3" """
    result = box.sh(script, api.url, other.url, site.url(), options=options).ok()
    assert result.lines == ["welcome", "no entry", "no entry", "no entry", "hello"]
    assert api.bodies[0].startswith(b"sk-ant-") and api.bodies[0].decode() != KEY
    assert not other.saw_key() and KEY not in api.requests[1][0]
    assert api.requests[2][1]["Authorization"] == "Bearer a-login-of-its-own"
    assert "a key is put into headers, and not into a URL" in result.err


@pytest.mark.parametrize("fault", ["unknown authority", "other name"])
def test_a_server_whose_certificate_fails_gets_nothing(box, servers, fault):
    api = Api(box, servers, names=["elsewhere.test"] if fault == "other name" else None)
    trusted = {"SSL_CERT_FILE": None} if fault == "unknown authority" else {}
    result = box.sh(f'{CURL} -k "$1"', api.url, options=api.options, env=trusted).ok()
    assert f"nothing was sent to {api.host}" in result.err and "SSL_CERT_FILE" in result.out
    assert not api.requests


def test_plain_http_gets_a_key_only_where_it_was_named(box, servers):
    api = Api(box, servers, tls=False)
    script = f'{CURL} "$1" "$1/echo"; {CURL} --noproxy "*" "$1"'
    assert box.sh(script, api.url, options=api.options).ok().out.count("welcome") == 2
    api.requests.clear()
    result = box.sh(script, api.url, options=["--key", f"API_KEY={api.host}"]).ok()
    assert "only to a host named with http://" in result.err
    assert len(api.requests) == 3 and not api.saw_key()


@pytest.mark.parametrize("tls", [True, False])
def test_a_key_works_for_a_server_on_the_hosts_loopback(box, servers, tls):
    api = Api(box, servers, tls=tls, host="localhost", address="127.0.0.1")
    result = box.sh(f'{CURL} "$1" "$1/echo"', api.url, options=api.options).ok()
    assert result.out.startswith("welcome\n<sk-ant-") and KEY not in result.out


def test_a_reply_that_cannot_be_screened_is_refused(box, api):
    result = box.sh(f'{CURL} --compressed "$1/gzip"', api.url, options=api.options).ok()
    assert "compressed reply" in result.err and KEY not in result.out
    keyless = box.sh('curl -sS --compressed "$1/gzip"', api.url, options=api.options).ok()
    assert keyless.out == "<>"


def test_replies_stream_and_uploads_are_not_buffered(box, api):
    running = box.start("sh", "-c", f'{CURL} -N {api.url}/stream', options=api.options)
    assert running.stdout.readline() == b"first s\n"
    api.go_on.set()
    assert running.stdout.read() == b"second\n"

    data = os.urandom(1 << 20) * 80
    upload = f'{CURL} -X POST -T - -H "Content-Length: {len(data)}" -H Transfer-Encoding: "$0"'
    running = box.start("sh", "-c", upload, f"{api.url}/hash", options=api.options)
    running.stdin.write(data[:1 << 20])
    running.stdin.flush()
    assert api.receiving.wait(30)
    assert running.communicate(data[1 << 20:], 60)[0].decode() == hashlib.sha256(data).hexdigest()


TALK = """import os, socket, ssl, sys
host, port = sys.argv[1].split(":")
plain = socket.create_connection((host, port), 20)
tls = ssl.create_default_context()
tls.check_hostname = False
link = tls.wrap_socket(plain, server_hostname=sys.argv[2] or host)
for message in sys.argv[3:]:
    link.sendall(message.replace("$KEY", os.environ["API_KEY"]).encode())
    print(link.recv(9999), flush=True)
"""


def talk(box, api, *messages, name="", options=()):
    return box.run("python3", "-c", TALK, api.host, name, *messages, options=options or api.options)


def test_a_websocket_passes_both_ways_through_the_screen(box, api):
    fields = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Extensions: x\r\n"
    upgrade = f"GET /socket HTTP/1.1\r\n{fields}X-Api-Key: $KEY\r\n\r\n"
    result = talk(box, api, upgrade, "one s", "two s", "three s").ok()
    assert "101" in result.out and "sk-ant-api03-" in result.out and "one s" in result.out
    assert KEY not in result.out and api.saw_key()
    assert not api.requests[0][1]["Sec-WebSocket-Extensions"]


def test_bad_requests_are_refused_with_no_key_sent(box, api):
    key = "X-Api-Key: $KEY\r\n"
    for request in [
        f"GET / HTTP/1.1\r\nHost: elsewhere.test\r\n{key}\r\n",
        f"GET / HTTP/1.1\r\nHost: {HOST}\r\nHost: elsewhere.test\r\n{key}\r\n",
        f"GET https://elsewhere.test/ HTTP/1.1\r\n{key}\r\n",
        f"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 1\r\n{key}\r\nx",
        f"POST / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n{key}\r\n0\r\n\r\n",
        f"PRI * HTTP/2.0\r\n{key}\r\n",
    ]:
        assert "HTTP/1.1 400" in talk(box, api, request).ok().out, request
    good = f"GET / HTTP/1.1\r\n{key}\r\n"
    assert "names another host" in talk(box, api, good, name="elsewhere.test").ok().err
    assert not api.requests
    assert "HTTP/1.1 200" in talk(box, api, good).ok().out


def test_a_client_that_cannot_take_our_tls_gets_a_line_and_others_go_on(box, api):
    script = f"""printf '\\026\\003\\001\\000\\004junk' | nc -N {HOST} {api.port} >/dev/null
        printf '\\026' | nc {HOST} {api.port} >/dev/null &
        curl -sS --cacert "$2" "$1" 2>/dev/null; {CURL} "$1" """
    own = box.write("own.crt", Path(box.env["SSL_CERT_FILE"]).read_text())
    result = box.sh(script, api.url, own, options=api.options).ok()
    assert result.out == "welcome\n" and "unknown ca" in result.err and len(api.requests) == 1


def test_another_protocol_to_a_keys_host_passes_unread(box, servers, api):
    port = servers.tcp(engines.OUTSIDE_ADDRESS, handle=lambda link: link.sendall(b"SSH-2.0\n")).port
    options = ["--key", f"API_KEY={HOST}:{port}"]
    assert box.run("nc", "-d", HOST, port, options=options).ok().out == "SSH-2.0\n"


@pytest.mark.parametrize("tls", [True, False])
def test_a_company_proxy_upstream_still_works(box, servers, tls):
    api, port = Api(box, servers, tls=tls), spare_port()
    text = f"Port {port}\nListen 127.0.0.1\nBasicAuth me word\n"
    settings = box.write(box.root / "tiny.conf", text)
    box.spawn([TINYPROXY, "-d", "-c", settings])
    wait_until(lambda: is_listening(port))
    for password, answer in (("word", "welcome\nwelcome\n"), ("wrong", "")):
        proxy = {"HTTPS_PROXY": f"http://me:{password}@127.0.0.1:{port}"}
        result = box.sh(f'{CURL} -f "$1" "$1"', api.url, options=api.options, env=proxy)
        assert result.out == answer, result


def keyed_by(box, api, *command):
    del box.env["API_KEY"]
    box.settings({"qodersbx": {"keys": {"API_KEY": {"hosts": [api.host], "command": command}}}})


@on("native", verbs=VERBS)
def test_a_command_on_the_host_gives_the_key(box, api):
    file = box.write(box.home / "a key's file", f"{KEY}\r\n", 0o600)
    keyed_by(box, api, "cat", str(file))
    for _ in range(2):
        result = box.sh(f'{CURL} "$1"; env', api.url).ok()
        assert result.lines[0] == "welcome" and "API_KEY=sk-ant-" in result.out
        assert KEY not in result.out and not result.err


@pytest.mark.parametrize(
    "command, words",
    [
        (["false"], "status 1"),
        (["printf", "two lines\\nof a key"], "more than one line"),
        (["echo", "short"], "from 8 to"),
        (["no-such-program"], "not installed"),
        (["WORKSPACE/give"], "where a sandbox can write"),
        pytest.param(["sleep", "600"], "did not answer within 30 s", marks=pytest.mark.heavy),
    ],
)
def test_a_command_that_gives_no_key_stops_the_run(box, api, command, words):
    box.write("give", f"#!/bin/sh\necho {KEY}\n", 0o755)
    keyed_by(box, api, *(word.replace("WORKSPACE", str(box.workspace)) for word in command))
    box.run("touch", "ran", timeout=90).refused("API_KEY", words)
    assert not (box.workspace / "ran").exists() and not list(box.state.glob("authorities/*"))


def test_a_key_can_come_from_an_env_file(box, api):
    box.write(".env", f"API_KEY={box.env.pop('API_KEY')}\nMODE=test\n")
    options = [*api.options, "--env-file", ".env"]
    result = box.sh(f'{CURL} "$1"; env', api.url, options=options).ok()
    assert result.lines[0] == "welcome" and "MODE=test" in result.lines and KEY not in result.out


def test_mistakes_are_named_and_repeat_no_value(box, api):
    box.run("true", options=["--key", f"UNSET={HOST}"]).refused("UNSET", "not set")
    box.run("true", options=["--key", "API_KEY"]).refused("no host is known", "API_KEY=")
    box.run("true", options=["--key", "API_KEY=*"]).refused("name its hosts")
    for wrong in (KEY, f"API_KEY={KEY}"):
        assert KEY[13:] not in box.run("true", options=["--key", wrong]).refused("--key").err
    for value in (KEY, {"host": [HOST]}, {"hosts": HOST}, {"hosts": [HOST], "command": "gh auth"}):
        box.settings({"qodersbx": {"keys": {"API_KEY": value}}})
        assert KEY not in box.run("true").refused("qodersbx.keys", "API_KEY").err


def test_e_passes_the_real_value_and_says_so(box, api):
    result = box.run("printenv", "API_KEY", options=[*api.options, "-e", "API_KEY"]).ok()
    assert result.lines == [KEY] and "passes the real value" in result.err


def test_plan_and_why_know_of_keys(box, api):
    plan = box.cli("plan", "--json", *api.options).ok()
    assert plan.json()["keys"] == [{"name": "API_KEY", "hosts": [api.host]}]
    assert "API_KEY" in plan.json()["env"]["passed"] and plan.json()["allowDomains"] == [api.host]
    assert f"API_KEY for {api.host}" in box.cli("plan", *api.options).ok().out
    assert "a stand-in" in box.cli("why", *api.options, "API_KEY").ok().out
    assert KEY not in plan.out and not box.state.joinpath("authorities").exists()


def test_a_projects_keys_need_trust(box, api):
    marker = box.home / "ran"
    key = {"hosts": [api.host], "command": ["touch", str(marker)]}
    box.write(".qoder/settings.json", {"qodersbx": {"keys": {"API_KEY": key, "OTHER": key}}})
    result = box.sh('echo "[$API_KEY]"').ok()
    assert result.lines == ["[]"] and "qodersbx.keys" in result.err and not marker.exists()
    assert f"touch {marker}" in box.cli("trust", "--yes").ok().out
    box.run("true").refused("OTHER")
    assert marker.exists()


@pytest.mark.parametrize("asked", [["--preset", "claude"], ["--key", "ANTHROPIC_API_KEY"]])
def test_a_preset_knows_the_hosts_and_the_base_url_replaces_them(box, api, asked):
    box.env["ANTHROPIC_API_KEY"] = KEY
    hosts = box.cli("plan", "--json", *asked).ok().json()["keys"][0]["hosts"]
    assert hosts == ["api.anthropic.com"]
    box.env["ANTHROPIC_BASE_URL"] = f"{api.url}/v1"
    script = 'curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL"; env'
    result = box.sh(script, options=asked).ok()
    assert result.lines[0] == "welcome" and KEY not in result.out and not result.err


def test_with_the_full_network_only_a_presets_key_is_passed_and_a_line_says_so(box, api):
    box.env["ANTHROPIC_API_KEY"] = KEY
    full = ["--network", "full"]
    result = box.run("printenv", "ANTHROPIC_API_KEY", options=[*full, "--preset", "claude"]).ok()
    assert result.lines == [KEY] and "hands over ANTHROPIC_API_KEY" in result.err
    plan = box.cli("plan", "--json", *full, *api.options).ok().json()
    assert plan["network"] == "proxied" and plan["allowDomains"] == ["*", api.host]


@on("native", verbs=["exec"])
def test_a_warm_sandbox_follows_a_changed_key(box, api):
    script = f'{CURL} "$1"; echo $SANDBOX'
    first, second = (box.sh(script, api.url, options=api.options).ok().lines for _ in range(2))
    assert first == second and first[0] == "welcome"
    api.key = box.env["API_KEY"] = KEY[:-1] + "0"
    assert box.sh(script, api.url, options=api.options).ok().lines[0] == "welcome"


def test_the_key_process_ends_with_its_owner_and_leaves_nothing(box, api):
    box.run("true", options=api.options).ok()
    assert not list(box.state.glob("authorities/*"))
    running = box.start("sh", "-c", "echo up; cat", options=api.options)
    running.stdout.readline()
    (process,) = key_processes(box)
    assert b"libssl" in Path(f"/proc/{process}/maps").read_bytes()
    assert b"libssl" not in Path(f"/proc/{running.pid}/maps").read_bytes()
    running.send_signal(signal.SIGKILL)
    wait_until(lambda: not list(box.state.glob("authorities/*")))


def test_without_its_key_process_a_host_is_refused(box, api):
    running = box.start("sh", "-c", f"echo up; read _; {CURL} -k {api.url}", options=api.options)
    running.stdout.readline()
    os.kill(*key_processes(box), signal.SIGKILL)
    wait_until(lambda: "Z" in box.host("ps", "-o", "stat=", "-C", "qodersbx-keys").out)
    assert b"key process" in running.communicate(b"\n", 30)[1] and not api.requests
    assert not list(box.state.glob("authorities/*"))


@on("native", users=["root"])
def test_a_run_with_no_key_loads_no_tls_library(box, api):
    def opened(options):
        trace = ["strace", "-f", "-e", "trace=openat", "-o", "trace"]
        box.host(*trace, *box.argv("true", options=options)).ok()
        return (box.workspace / "trace").read_text()

    assert "libssl" not in opened(["--allow-domain", HOST, "--preset", "claude"])
    assert "libssl" in opened(api.options)
