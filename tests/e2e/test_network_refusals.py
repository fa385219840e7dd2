"""Who hears of a refused host, what it is told to do, and what the log keeps."""

import collections
import json
import re
import shlex

from support import engines, on
from support.network import ALLOW_SITE, CLIENTS, OTHER
from support.probing import finish, read_line
from support.servers import GREETING

ASK_EACH = """
import socket, sys
for host in sys.stdin.read().split():
    with socket.create_connection(("127.0.0.1", 8877)) as proxy:
        proxy.sendall(f"CONNECT {host}:443 HTTP/1.1\\r\\n\\r\\n".encode())
        assert b" 403 " in proxy.recv(999)
"""


def refuse_each(box, hosts):
    return box.run("python3", "-c", ASK_EACH, input=" ".join(hosts), options=ALLOW_SITE).ok()


def refusals_logged(box):
    records = map(json.loads, box.cli("log", "--json").ok().lines)
    return [record for record in records if record["event"] == "refused-host"]


def counts_logged(box):
    counts = collections.Counter()
    for record in refusals_logged(box):
        counts[record["host"]] += record.get("count", 1)
    return counts


@on("native", users=["ordinary"], verbs=["exec"])
def test_every_refusal_is_logged_and_repeats_are_counted(box, isolated):
    many = [f"host{number}.test" for number in range(150)]
    first = refuse_each(box, many)
    assert len(first.err.splitlines()) == 5 and "--events" in first.err.splitlines()[-1]
    later = refuse_each(box, [many[0], *["late.test"] * 40])
    assert re.findall(r"connection to (\S+):", later.err) == [many[0], "late.test"]
    assert counts_logged(box) == {**dict.fromkeys(many, 1), many[0]: 2, "late.test": 40}
    assert sum(record["host"] == "late.test" for record in refusals_logged(box)) <= 3


def test_a_flood_of_names_is_counted_and_leaves_the_history(box, isolated):
    refuse_each(box, [f"host{number}.test" for number in range(2500)])
    records = refusals_logged(box)
    assert sum(counts_logged(box).values()) == 2500
    assert 1000 < len(records) < 1200 and records[-1]["host"] == "*"
    assert f"({records[-1]['count']} connections to further hosts)" in box.cli("log").ok().out


def test_the_hinted_grant_opens_that_port_and_no_other(box, servers):
    def fetch(url, options):
        return box.sh(CLIENTS + 'proxied "$1"', url, options=options).ok()

    places = {
        "127.0.0.1": ("127.0.0.1", ALLOW_SITE),
        "localhost": ("127.0.0.1", ALLOW_SITE),
        OTHER: (engines.OUTSIDE_ADDRESS, ALLOW_SITE),
        f"[{engines.OUTSIDE_ADDRESS6}]": (engines.OUTSIDE_ADDRESS6, ALLOW_SITE),
        engines.HOST_ADDRESS: (engines.HOST_ADDRESS, ["--allow-domain", "*"]),
    }
    for host, (address, given) in places.items():
        wanted, other = (f"http://{host}:{servers.tcp(address).port}/" for _ in range(2))
        hint = re.search(r"; (--.*) allows", fetch(wanted, given).err)[1]
        granted = [*given, *shlex.split(hint)]
        assert fetch(wanted, granted).lines == [GREETING], hint
        assert "refused a connection" in fetch(other, granted).err, hint


def test_why_hints_one_port(box):
    grants = {"example.org": "example.org:443", "http://[2001:db8::7]/": "'[2001:db8::7]:80'"}
    for subject, grant in grants.items():
        for options in ([], ALLOW_SITE):
            assert box.cli("why", subject, *options).lines[-1].endswith(f"--allow-domain {grant}")


def start_call(box, script):
    """It runs the script when it gets a line."""
    script = f"{CLIENTS}echo ready; read -r line; {script}; echo done; read -r line; true"
    call = box.start("sh", "-c", script, options=ALLOW_SITE)
    assert read_line(call) == "ready"
    return call


def proceed(call):
    call.stdin.write(b"\n")
    call.stdin.flush()
    assert read_line(call) == "done"


def hosts_named(call):
    status, said = finish(call)
    assert status == 0, said
    return re.findall(r"refused a connection to (\w+)\.test", said)


@on(verbs=["exec"])
def test_a_refusal_goes_to_the_call_that_met_it(box, isolated):
    def ask(name, under=""):
        request = f"CONNECT {name}.test:443 HTTP/1.1\\r\\n\\r\\n"
        return f"printf '{request}' | {under} busybox nc 127.0.0.1 8877 >/dev/null"

    daemon = f"cat /tmp/go; {ask('nobodys')}; : >/tmp/met"
    box.sh(f"mkfifo /tmp/go /tmp/met; ({daemon}) >/dev/null 2>&1 &", options=ALLOW_SITE).ok()
    first = start_call(box, f"{ask('first')}; {ask('shared')}; {ask('detached', 'busybox setsid')}")
    second = start_call(box, f"{ask('shared')}; {ask('second')}")
    idle = start_call(box, ": >/tmp/go; cat /tmp/met")
    for call in (first, second, idle):
        proceed(call)
    # Init has its own rights back after it has looked.
    assert box.sh("echo whole >/dev/stdout", options=ALLOW_SITE).ok().out == "whole\n"
    assert hosts_named(first) == ["first", "shared", "detached", "nobodys"]
    assert hosts_named(second) == ["shared", "second", "nobodys"]
    assert hosts_named(idle) == ["nobodys"]
