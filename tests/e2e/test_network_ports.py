"""--host-port, --network localhost and --publish."""

import os
import socket
import urllib.request

from support import VERBS, engines, on
from support.network import ALLOW_SITE, CLIENTS, is_listening, spare_port
from support.probing import finish, flags, start_and_hold
from support.servers import GREETING
from support.waiting import wait_until

LOCALHOST = ["--network", "localhost"]


def ask(process, line=""):
    process.stdin.write(f"{line}\n".encode())
    process.stdin.flush()
    return process.stdout.readline().decode().strip()


def start_shell(box, options, **keywords):
    shell = box.start("sh", options=options, **keywords)
    assert ask(shell, CLIENTS + "echo ready") == "ready", shell.stderr.read()
    return shell


def fetch_on_host(port, host="127.0.0.1"):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://{host}:{port}/page") as response:
            return response.read()
    except OSError:
        return None


@on(verbs=VERBS)
def test_chosen_ports_lead_in_and_out(box, servers):
    chosen, other, port = servers.tcp(), servers.tcp(), spare_port()
    page = os.urandom(2_000_000)
    box.write("page", page)
    inside = 8080 if box.backend in ("runsc", "bwrap") else 80
    shell = start_shell(box, ["--host-port", chosen.port, "--publish", f"{port}:{inside}"])
    assert ask(shell, f"direct 127.0.0.1 {chosen.port}") == GREETING
    assert ask(shell, f"direct 127.0.0.1 {other.port}") == "unreached"
    assert fetch_on_host(port) is None
    assert ask(shell, f"busybox httpd -p 127.0.0.1:{inside}; echo $?") == "0"
    # On the suite's gVisor, httpd drops a connection whose request is not there at its first read.
    assert wait_until(lambda: fetch_on_host(port)) == page
    assert wait_until(lambda: fetch_on_host(port, "[::1]")) == page
    assert not is_listening(port, engines.HOST_ADDRESS)


@on("native", "docker", "runsc", users=["root"])
def test_what_a_command_sent_just_before_its_end_arrives(box, servers):
    sizes = []
    sink = servers.tcp(handle=lambda each: sizes.append(len(each.makefile("rb").read())))
    box.write("data", bytes(3_000_000))
    script = 'busybox nc 127.0.0.1 "$1" -e busybox cat data'
    box.sh(script, sink.port, options=["--host-port", sink.port]).ok()
    assert wait_until(lambda: sizes) == [3_000_000]


def test_a_host_port_may_be_on_ipv6_and_go_with_the_proxy(box, servers):
    port = servers.tcp("::1").port
    options = ["--host-port", port, *ALLOW_SITE]
    result = box.run("curl", "-sS", f"http://localhost:{port}/", options=options)
    assert result.ok().out == GREETING


@on(users=["root"])
def test_a_host_port_may_have_another_number_inside_or_be_named_as_a_domain(box, servers):
    moved, named, denied = (servers.tcp().port for _ in range(3))
    inside = spare_port()
    options = ["--host-port", f"{moved}:{inside}", "--deny-domain", f"localhost:{denied}"]
    options += flags("--allow-domain", f"localhost:{named}", f"localhost:{denied}")
    script = CLIENTS + "for each; do direct 127.0.0.1 $each; done"
    result = box.sh(script, inside, named, moved, denied, options=options).ok()
    assert result.lines == [GREETING] * 2 + ["unreached"] * 2


def test_localhost_as_the_only_domain_leaves_the_network_off(box):
    options = [*box.backend_options, "--allow-domain", "localhost:5432"]
    options += ["--host-port", "16379:6379"]
    assert box.cli("plan", "--json", *options).ok().json()["network"] == "off"
    assert "5432 from the host, 6379 from the host's 16379" in box.cli("plan", *options).ok().out
    box.cli("why", *options, "localhost:6379").ok()
    box.cli("plan", *options, "--host-port", "15432:5432").refused("15432", "5432 inside")


def test_sandbox_ports_publishes_until_the_run_ends(box, isolated):
    port = spare_port()
    box.write("page", "inside")
    shell = start_shell(box, [], env={"SANDBOX_PORTS": port})
    ask(shell, f"busybox httpd -p '[::1]:{port}'; echo")
    assert wait_until(lambda: fetch_on_host(port)) == b"inside"
    box.run("true", options=["--publish", port]).refused(port, "another sandbox")
    shell.communicate()
    assert not is_listening(port)


@on("native", "docker", users=["ordinary"], verbs=["exec"])
def test_a_warm_sandbox_hands_its_port_to_the_next(box, isolated):
    port, names = spare_port(), set()
    box.write("page", "inside")
    for minutes in (11, 12):
        box.settings({"qodersbx": {"idleTimeout": f"{minutes}m"}})
        script = f"busybox httpd -p {port} && echo $SANDBOX"
        names.add(box.sh(script, options=["--publish", port]).ok().out)
        assert fetch_on_host(port) == b"inside"
    assert len(names) == 2


@on("native", users=["ordinary"], verbs=["exec"])
def test_a_command_left_in_an_old_sandbox_does_not_keep_the_port(box, isolated):
    options = ["--publish", spare_port()]
    holder, old = start_and_hold(box, options=options)
    box.settings({"qodersbx": {"idleTimeout": "11m"}})
    assert box.sh("echo $SANDBOX", options=options).ok().out.strip() != old
    assert finish(holder) == (0, "")


@on("native", "docker", users=["ordinary"])
def test_ports_work_with_the_full_network_too(box, servers):
    chosen, port, inside = servers.tcp(), spare_port(), spare_port()
    box.write("page", "inside")
    ports = ["--host-port", chosen.port, "--publish", f"{port}:{inside}", "--publish", inside]
    shell = start_shell(box, ["--network", "full", *ports])
    assert ask(shell, f"busybox httpd -p {inside}; direct 127.0.0.1 {chosen.port}") == GREETING
    assert fetch_on_host(port) == fetch_on_host(inside) == b"inside"


def test_ports_that_cannot_work_are_named(box, servers):
    port = servers.tcp().port
    box.run("touch", "ran", options=["--publish", f"{port}:80"]).refused(port, "in use")
    box.run("touch", "ran", options=["--publish", "81", "--host-port", "81"]).refused("81")
    box.run("touch", "ran", options=["--host-port", "8877", *ALLOW_SITE]).refused("8877")
    assert not (box.workspace / "ran").exists()


@on(users=["root"])
def test_localhost_reaches_the_loopback_and_no_more(box, servers):
    near = [servers.tcp(address).port for address in ("127.0.0.1", "0.0.0.0", "::1")]
    far = servers.tcp(engines.OUTSIDE_ADDRESS).port
    places = [f"127.0.0.1 {port}" for port in near]
    places += [f"{engines.HOST_ADDRESS} {near[1]}", f"{engines.OUTSIDE_ADDRESS} {far}"]
    result = box.sh(CLIENTS + "for each; do direct $each; done", *places, options=LOCALHOST).ok()
    assert result.lines == [GREETING] * 3 + ["unreached"] * 2


@on("bwrap", users=["ordinary"], verbs=VERBS)
def test_a_host_port_that_cannot_be_shown_stops_the_run(box, isolated):
    """Bubblewrap keeps the low ports closed."""
    box.run("touch", "ran", options=["--host-port", "80"]).refused("port 80")
    assert not (box.workspace / "ran").exists()


@on("native", users=["ordinary"], verbs=VERBS)
def test_localhost_follows_services_as_they_come_and_go(box, servers):
    box.write("index.html", "own")
    shell = start_shell(box, LOCALHOST)
    port = spare_port()
    serve = f"busybox httpd -p 127.0.0.1:{port} 2>/dev/null; echo $?"
    with socket.create_server(("127.0.0.1", port)):
        wait_until(lambda: ask(shell, f"grep -c ' 0100007F:{port:04X} ' /proc/net/tcp") != "0")
    wait_until(lambda: ask(shell, serve) == "0")
    with socket.create_server(("127.0.0.1", port)):
        later = servers.tcp()
        wait_until(lambda: ask(shell, f"direct 127.0.0.1 {later.port}") == GREETING)
        assert ask(shell, f"direct 127.0.0.1 {port}") == "own"


def test_localhost_passes_over_the_ports_of_other_sandboxes(box, isolated):
    port = spare_port()
    box.write("index.html", "published")
    ask(start_shell(box, ["--publish", port]), f"busybox httpd -p {port}; echo")
    script = f"{CLIENTS} direct 127.0.0.1 {port}"
    assert box.sh(script, options=LOCALHOST).ok().lines == ["unreached"]
    named = [*LOCALHOST, "--host-port", port]
    assert box.sh(script, options=named).ok().lines == ["published"]
