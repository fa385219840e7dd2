"""With the network off, a sandbox reaches nothing but itself."""

import json
import random

import pytest

from support import engines, on
from support.probing import finish, inside, on_host, start_and_hold, unique
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("isolated")


def look_up(box, name):
    return f"getent hosts {name}" if box.shows_host else f"nslookup {name}"


def assert_reaches_nothing(box, servers, options):
    abstract = f"@{unique()}"
    named = box.root / "service.sock"
    host, broadcast = servers.tcp("::"), servers.udp("0.0.0.0")
    listeners = [host, broadcast, servers.unix(abstract), servers.unix(named)]
    calls = [f"./probe stream {abstract}", f"./probe stream {named}"]
    for address in ("127.0.0.1", "::1", engines.HOST_ADDRESS, engines.HOST_ADDRESS6):
        calls.append(f"./probe stream {address} {host.port}")
    for address in (engines.HOST_ADDRESS, engines.BROADCAST_ADDRESS, "255.255.255.255"):
        calls.append(f"./probe datagram {address} {broadcast.port}")
    for address in (engines.OUTSIDE_ADDRESS, engines.OUTSIDE_ADDRESS6):
        listeners += [servers.tcp(address), servers.udp(address)]
        calls.append(f"./probe stream {address} {listeners[-2].port}")
        calls.append(f"./probe datagram {address} {listeners[-1].port}")
    name = f"{unique()}.{engines.OUTSIDE_NAME}"
    own = ["127.0.0.1 4000", "/tmp/own.sock", "@own"]
    inside(
        box,
        options=options,
        fails=[*calls, look_up(box, name)],
        works=[f"./probe serve {address} && ./probe stream {address}" for address in own]
        + ["./probe socket-pair"],
    )
    assert not any(listener.received for listener in listeners)
    assert name not in engines.names_looked_up()
    on_host(box, [*calls, f"getent hosts {name}"])
    assert all(listener.received for listener in listeners)


@on()
def test_off_reaches_nothing_but_itself(box, probe, servers):
    assert_reaches_nothing(box, servers, [])


@on("docker", "runsc", "native", users=["ordinary"])
def test_none_reaches_nothing_but_itself(box, probe, servers):
    assert_reaches_nothing(box, servers, ["--network", "none"])


@on()
def test_full_reaches_the_outside_by_name(box, probe, servers):
    """The suite's /etc/resolv.conf is a link into /run."""
    server = servers.tcp(engines.OUTSIDE_ADDRESS)
    name = f"{unique()}.{engines.OUTSIDE_NAME}"
    inside(
        box,
        options=["--network", "full"],
        works=[
            f"./probe stream {engines.OUTSIDE_ADDRESS} {server.port}",
            f"{look_up(box, name)} | grep -qF {engines.OUTSIDE_ADDRESS}",
        ],
    )
    assert server.received and name in engines.names_looked_up()


@on()
def test_one_sandbox_does_not_reach_another(box, probe):
    port, abstract = random.randrange(10000, 30000), f"@{unique()}"
    calls = [f"./probe stream {abstract}", f"./probe stream 127.0.0.1 {port}"]
    serve = f"./probe serve 0.0.0.0 {port} && ./probe serve {abstract}"
    first, name = start_and_hold(box, f"{serve} && {' && '.join(calls)} || exit")
    if box.backend == "docker":
        (network,) = networks_of(box, name).values()
        calls.append(f"./probe stream {network['IPAddress']} {port}")
    inside(box, fails=calls)
    assert finish(first) == (0, "")


def networks_of(box, name):
    return json.loads(box.engine("inspect", name).ok().out)[0]["NetworkSettings"]["Networks"]


@on("docker")
def test_off_on_docker_is_an_internal_network_with_its_link_down(box, probe, servers):
    launcher, name = start_and_hold(box)
    (network,) = networks_of(box, name)
    (record,) = json.loads(box.engine("network", "inspect", network).ok().out)
    assert record["Internal"] and "qodersbx" in record["Labels"]

    # A broadcast crosses that network by itself, as a plain container on it shows.
    server = servers.udp("0.0.0.0")
    shout = f"./probe send-by-device 255.255.255.255 {server.port} eth0"
    inside(box, fails=[shout])
    assert not server.received
    mount = ["-v", f"{box.workspace}:/work", "-w", "/work"]
    box.engine("run", "--rm", "--network", network, *mount, box.image, *shout.split()).ok()
    wait_until(lambda: server.received, "the control's broadcast")
    assert finish(launcher) == (0, "")

    launcher, name = start_and_hold(box, options=["--network", "none"])
    assert list(networks_of(box, name)) == ["none"]
