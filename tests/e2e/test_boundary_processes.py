"""What a command may do to processes and to the kernel, and that nothing outlives its owner."""

import fcntl
import os
import signal
import struct
import termios
import time
from pathlib import Path

import pytest

from support import VERBS, engines, on
from support.probing import (
    container_exists,
    finish,
    inside,
    on_host,
    processes_with,
    read_line,
    start_and_hold,
    unique,
)
from support.waiting import wait_until

WITH_ALL_RIGHTS = ["unshare", "--map-root-user", "--mount"]


@on(verbs=VERBS)
def test_no_privilege_is_held_or_gained(box, probe):
    box.mkdir("point")
    box.mkdir(".vscode")
    rights = ["capabilities", "new-privileges", "mount point", "fsopen", "open-tree point"]
    rights += ["unshare-user", "clone-user", "clone3-user"]
    # Not every kernel offers these.
    extras = ["io-uring", "unshare-user-32"]
    rights += [extra for extra in extras if box.host(probe, extra).status == 0]
    calls = [f"./probe {right}" for right in rights]
    inside(
        box,
        fails=[*calls, "./probe unmount .vscode", "./probe set-uid 1", "chown 1 point"],
        works=["./probe trace-child"],
    )
    on_host(box, [*calls, "./probe unmount point"], under=WITH_ALL_RIGHTS)


@on(users=["root"])
def test_rare_calls_and_socket_families_do_not_reach_the_kernel(box, probe):
    def sockets(*families):
        return {f"{call}-{family}" for call in ("socket", "pair") for family in families}

    assert set(box.run("./probe", "list-rare-calls").ok().lines) == sockets(1, 2, 10, 16)
    unfiltered = sockets(*range(1, 64)) | {"protocol-256", "call-443", "call-467"}
    assert set(box.host(probe, "list-rare-calls").ok().lines) >= unfiltered


@on(users=["ordinary"], but=["lxc"])
def test_a_set_uid_program_gives_nothing(box, probe, isolated):
    os.chown(probe, 0, box.user.gid)
    probe.chmod(0o4750)
    inside(box, fails=["./probe set-uid 0"])
    on_host(box, ["./probe set-uid 0"])


@on()
def test_host_processes_are_unseen(box, probe):
    marker = unique()
    bystander = box.spawn(["sh", "-c", "cat", marker])
    look = f"cat /proc/[0-9]*/cmdline | grep -q '{marker[:-1]}[{marker[-1]}]'"
    # The number may be in use inside as well, so the sleeper's survival is the proof.
    inside(box, fails=[look], works=[f"test {bystander.pid} -lt 100 || ! kill {bystander.pid}"])
    assert bystander.poll() is None
    on_host(box, [look, f"kill {bystander.pid}"])


@on(verbs=VERBS)
def test_init_cannot_be_traced_stopped_or_spoken_for(box, probe):
    def attacks(pid):
        return [f": >> /proc/{pid}/fd/{fd}" for fd in range(3)] + [f": < /proc/{pid}/mem"]

    # $PPID is init, whose standard streams are the channel.
    inside(
        box,
        fails=["./probe trace $PPID", *attacks("$PPID")],
        works=[f"kill -{name} $PPID; true" for name in ("STOP", "TERM", "KILL")],
        prints={"echo alive": "alive"},
    )
    on_host(box, ["exec > /dev/null 2>&1; " + attack for attack in attacks("self")])


@on()
def test_the_callers_keyring_is_out_of_reach(box, probe):
    with_key = [probe, "with-key"]
    result = box.host(*with_key, *box.argv("./probe", "find-key"))
    assert (result.status, result.err.split(":")[0]) == (1, "find-key"), result
    box.host(*with_key, probe, "find-key").ok()


def waiting_input(terminal):
    return struct.unpack("i", fcntl.ioctl(terminal.slave, termios.FIONREAD, bytes(4)))[0]


@on(verbs=VERBS)
def test_no_input_is_pushed_into_the_callers_terminal(box, probe):
    terminal = box.terminal("./probe", "push-input")
    assert terminal.wait() == 1 and "push-input: " in terminal.output
    assert waiting_input(terminal) == 0

    switch = Path("/proc/sys/dev/tty/legacy_tiocsti")
    if box.user is engines.ROOT or not switch.exists() or switch.read_text() == "1\n":
        control = box.new_terminal().start(box, [probe, "push-input"])
        assert control.wait() == 0 and waiting_input(control) == 1


@on(verbs=VERBS)
def test_only_the_three_streams_are_inherited(box, probe):
    with open(box.write(box.root / "file")) as extra:
        passing = {"pass_fds": [extra.fileno()]}
        assert box.run("./probe", "list-descriptors", **passing).ok().lines == ["0", "1", "2"]
        assert str(extra.fileno()) in box.host(probe, "list-descriptors", **passing).lines


@on(verbs=VERBS)
def test_a_stream_gives_no_more_than_itself(box):
    source, log = box.write(box.root / "input", "input\n"), box.write(box.root / "log", "old\n")
    script = "cat; echo spoilt > /proc/self/fd/0; echo new > /dev/stdout"

    def run(argv):
        with open(source) as stdin, open(log, "a") as stdout:
            box.host(*argv, stdin=stdin, stdout=stdout).ok()
        return source.read_text(), log.read_text()

    assert run(box.argv("sh", "-c", script)) == ("input\n", "old\ninput\nnew\n")
    assert run(["sh", "-c", script]) == ("spoilt\n", "new\n")


def traces_of(box, name, marker):
    """Whatever is left of a sandbox and of the programs that started it."""
    pids = processes_with(marker) + processes_with(marker, "environ") + processes_with(name)
    mounts = Path("/proc/self/mountinfo").read_text().count(str(box.root))
    return pids or mounts or container_exists(box, name)


def wait_until_gone(look):
    """A look can be slow itself, so only one that began after the five seconds counts against."""
    deadline = time.monotonic() + 5
    while True:
        is_late = time.monotonic() > deadline
        if not (traces := look()):
            return
        assert not is_late, f"left after five seconds: {traces}"
        time.sleep(0.1)


@on()
@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_nothing_outlives_the_launcher(box, ending):
    marker = unique()
    ignored = "HUP TERM" if ending == "kill" else "HUP"  # an exit would wait out the grace period
    daemon = f"setsid sh -c 'trap \"\" {ignored}; sleep 300; : {marker}' >/dev/null 2>&1 &"
    launcher, name = start_and_hold(box, daemon, env={"MARKER": marker})
    assert set(processes_with(marker)) - {launcher.pid} or container_exists(box, name)
    if ending == "kill":
        launcher.kill()
    finish(launcher)
    wait_until_gone(lambda: traces_of(box, name, marker))


@on(users=["root"], verbs=["exec"])
def test_nothing_outlives_the_keeper(box):
    marker = unique()
    name = box.sh(f"trap '' HUP TERM; sh -c 'sleep 300; : {marker}' & echo $SANDBOX").ok().lines[0]
    assert traces_of(box, name, marker)
    os.kill(box.cli("ps", "--json").ok().json()[0]["pid"], signal.SIGKILL)
    wait_until_gone(lambda: traces_of(box, name, marker))


@on("native", "docker", users=["ordinary"])
@pytest.mark.heavy
def test_twenty_runs_at_once(box):
    launchers = [box.start("sh", "-c", 'echo "$SANDBOX"; cat') for _ in range(20)]
    names = [read_line(launcher) for launcher in launchers]
    assert len(set(names)) == 20
    if box.backend == "docker":
        each = "{{range .NetworkSettings.Networks}}{{.NetworkID}}{{end}}"
        assert len(set(box.engine("inspect", "--format", each, *names).ok().lines)) == 1

    launchers[0].kill()
    wait_until(lambda: not container_exists(box, names[0]), "the dead one's container to go")
    for launcher in launchers[1:]:
        assert finish(launcher, b"alive") == (0, "alive")
