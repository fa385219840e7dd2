"""A connection that is cut off does not look whole, whichever way it is relayed."""

import fcntl
import queue
import socket
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from support import engines, on
from support.network import ALLOW_SITE, SITE, spare_port
from support.probing import finish, read_line
from support.waiting import PATIENCE, wait_until

SIZE = 700_000
FINISHES = ("reset", "end")
EXPECTED = [f"{SIZE} {how}" for how in FINISHES]
ENDLESS_HEAD = b"HTTP/1.0 200 OK\r\n\r\n"


@pytest.fixture(scope="session")
def built_transfer(binary):
    program = binary.with_name("transfer")
    source = Path(__file__).parents[1] / "support/transfer.c"
    subprocess.run(["cc", "-static", "-s", "-o", program, source], check=True)
    return program.read_bytes()


@pytest.fixture
def transfer(box, built_transfer):
    box.write("transfer", built_transfer, 0o755)


def send(connection, how, head=b""):
    connection.sendall(head + b"~" * SIZE)
    if how == "reset":
        wait_until(lambda: fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)) == bytes(4))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def receive(connection):
    count = 0
    try:
        while data := connection.recv(65536):
            count += data.count(b"~")
            if count == SIZE:
                connection.sendall(b"!")
    except ConnectionResetError:
        return f"{count} reset"
    return f"{count} end"


def answering(how):
    def answer(connection):
        connection.recv(999)
        send(connection, how, ENDLESS_HEAD)

    return answer


def ways_out(servers, handle, request):
    """For each way to a new server: the port inside, and what to send first."""
    far, near = (servers.tcp(at, handle=handle).port for at in (engines.OUTSIDE_ADDRESS, "::1"))
    socks = b"\5\1\0\5\1\0\3%c%s%s" % (len(SITE), SITE.encode(), far.to_bytes(2, "big"))
    return {
        "connect": (8877, f"CONNECT {SITE}:{far} HTTP/1.1\r\n\r\n".encode() + request),
        "socks": (8877, socks + request),
        "host-port": (near, request),
        "http": (8877, f"GET http://{SITE}:{far}/ HTTP/1.1\r\n\r\n".encode()),
    }


def run_all(box, transfers, options=ALLOW_SITE, **keywords):
    """Each is a port, what to send first, and the rest of ./transfer's arguments."""
    script = ""
    for index, (port, first, action) in enumerate(transfers):
        box.write(f"first{index}", first)
        script += f"./transfer connect {port} {action} <first{index}\n"
        options = options if port == 8877 else [*options, "--host-port", port]
    return box.sh(script, options=options, **keywords).ok()


@on(users=["root"])
def test_a_servers_reset_arrives_after_its_data(box, servers, transfer):
    ways = [ways_out(servers, answering(how), b"go") for how in FINISHES]
    names = list(ways[0])
    result = run_all(box, [(*each[name], "read") for name in names for each in ways])
    assert result.lines == EXPECTED * len(names), names


@on(users=["root"])
def test_a_clients_reset_arrives_after_its_data(box, servers, transfer):
    seen = {how: queue.Queue() for how in FINISHES}
    transfers = []
    for how in FINISHES:
        ways = ways_out(servers, lambda each, how=how: seen[how].put(receive(each)), b"")
        del ways["http"]
        transfers += [(*way, f"{how} {SIZE}") for way in ways.values()]
    run_all(box, transfers)
    for how in FINISHES:
        assert [seen[how].get(timeout=PATIENCE) for _ in ways] == [f"{SIZE} {how}"] * len(ways)


@on(users=["root"])
def test_a_port_pair_passes_resets_both_ways(box, isolated, transfer):
    port, other = spare_port(), spare_port()
    script = f"""
        ./transfer listen 8081 read </dev/null
        ./transfer listen 8082 reset {SIZE} </dev/null
    """
    launcher = box.start(
        "sh", "-c", script, options=["--publish", f"{port}:8081", "--publish", f"{other}:8082"]
    )
    assert read_line(launcher) == "listening"
    send(socket.create_connection(("127.0.0.1", port), PATIENCE), "reset")
    assert read_line(launcher) == f"{SIZE} reset"
    assert read_line(launcher) == "listening"
    with socket.create_connection(("127.0.0.1", other), PATIENCE) as connection:
        assert receive(connection) == f"{SIZE} reset"
    assert finish(launcher) == (0, "")


@on("native", "docker", users=["ordinary"])
def test_the_hosts_loopback_passes_resets_and_a_closed_port_is_one(box, servers, transfer):
    closed = spare_port()
    ports = [servers.tcp(handle=answering(how)).port for how in FINISHES]
    script = f"""
        for port; do echo go | ./transfer connect $port read; done
        ./transfer connect {closed} read </dev/null 2>&1
    """
    options = ["--network", "localhost", "--host-port", closed]
    *whole, refused = box.sh(script, *ports, options=options).lines
    assert whole == EXPECTED and "reset" in refused


def test_curl_fails_on_half_a_file(box, servers):
    for how, status in zip(FINISHES, (56, 0)):
        url = f"http://{SITE}:{servers.tcp(engines.OUTSIDE_ADDRESS, handle=answering(how)).port}/"
        result = box.run("curl", "-sS", url, options=ALLOW_SITE)
        assert (result.status, len(result.raw)) == (status, SIZE), result.err
