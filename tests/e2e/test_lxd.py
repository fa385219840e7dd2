"""The lxc backend in a container of LXD. With QODERSBX_TEST_LXD=1, all its other tests run there.

Root's ids are shifted by an idmapped mount, and the ordinary user's are the container's too.
"""

import contextlib
import json
import subprocess

import pytest
from support import engines, on
from support.probing import start_and_hold, unique
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("lxd")
for_both = on("native")  # for its users; the fixture turns the box to LXD


@pytest.fixture
def lxd(box, isolated):
    if not (engines.FOLDER / "lxd.ready").exists():
        pytest.skip("lxd did not start")
    box.use_lxd()


def lxc(box, *words):
    return box.host(engines.LXD_CLIENT, *words, env={"LXD_CONF": box.root / "client"}, input=b"")


@contextlib.contextmanager
def own_container(box, *options):
    """LXD has no lock that keeps two users' changes to one container apart."""
    box.container = f"c-{unique()}"
    lxc(box, "launch", "tools", box.container, *options).ok()
    try:
        yield
    finally:
        lxc(box, "delete", "--force", box.container)


def with_own_ids(box):
    return ["--config", f"raw.idmap=both {box.user.uid} {box.user.uid}"] if box.user.uid else []


def traces(box):
    view = lxc(box, "exec", box.container, "--", "sh", "-c", "cat /proc/self/mounts; ls -A /dev")
    devices = lxc(box, "config", "device", "list", box.container)
    return view.ok().out, devices.ok().out, list(box.state.glob("lxd/*"))


@for_both
def test_the_boundary_holds_and_the_container_keeps_no_trace(box):
    secret = box.write(box.home / "secret")
    shared = box.write(box.home / "shared/file", "shared\n")
    box.write(".env", "TOKEN=hidden\n")
    box.repository().joinpath(".env").rename(box.workspace / ".env.local")
    script = """id -u; cat "$2" .env.local; echo "${LEAK-unset}" >/dev/stdout; touch made ~/made
                for path in "$2" .git/x /bin/x; do ! touch "$path" 2>/dev/null || exit; done
                ! ls "$1" /dev/lxd 2>/dev/null | grep ."""
    with own_container(box, *with_own_ids(box), "--config", "environment.LEAK=1"):
        before = traces(box)
        result = box.sh(script, secret, shared, options=["--read-path", shared]).ok()
        assert result.lines[:2] == [str(box.user.uid), "shared"] and result.lines[3] == "unset"
        assert "TOKEN" not in result.out
        assert (box.workspace / "made").stat().st_uid == box.user.uid

        report = box.cli("doctor", "--verify", "--json", *box.backend_options).ok().json()
        proofs = report["backends"][0]["proofs"]
        assert len(proofs) > 5 and all(proof["held"] for proof in proofs)

        launcher, _ = start_and_hold(box, "true")
        assert traces(box) == before
        box.write(".env.new", "TOKEN=new\n").rename(box.workspace / ".env.local")
        assert launcher.wait(30) == 125 and b"was stopped" in launcher.stderr.read()


@pytest.mark.heavy
@for_both
def test_a_start_shows_the_containers_users_nothing_and_a_kill_leaves_nothing(box):
    box.write("file", "private\n")
    # A client that stops at the point where the sources are mounted.
    waiting = box.root / "waiting"
    script = f'[ "$1" != exec ] || {{ touch {waiting}; exec sleep 60; }}; exec {engines.LXD_CLIENT}'
    folder = box.write(box.root / "bin/lxc", f'#!/bin/sh\n{script} "$@"\n', 0o755).parent
    with own_container(box, *with_own_ids(box)):
        before = traces(box)
        launcher = box.start("true", env={"PATH": f"{folder}:{box.env['PATH']}"})
        wait_until(waiting.exists, "the start")

        def read_as(uid):
            look = "chmod 755 /dev/.qodersbx-*; cat /dev/.qodersbx-*/*/file"
            return lxc(box, "exec", "--user", uid, box.container, "--", "sh", "-c", look).out

        assert (read_as(0), read_as(engines.ORDINARY.uid)) == ("private\n", "")
        launcher.kill()
        wait_until(lambda: traces(box) == before, "the removal of the mounts")


@pytest.mark.heavy
@on("native", users=["root"])
def test_what_is_mounted_in_the_workspace_comes_along(box):
    inner = box.mkdir("disk")
    outer = box.write(box.root / "elsewhere/file", "mounted\n").parent
    subprocess.run(["mount", "--bind", outer, inner], check=True)
    try:
        assert box.sh("cat disk/file; touch disk/made").ok().out == "mounted\n"
    finally:
        subprocess.run(["umount", "--lazy", inner], check=True)
    assert (outer / "made").exists()


@pytest.mark.heavy
def test_a_container_with_none_of_the_users_ids_works_or_names_the_lines_that_make_it(box):
    with own_container(box):
        if (first := box.run("touch", "made")).status:
            first.refused("idmap", f"root:{box.user.uid}:1")
            lines = [line.removeprefix("qodersbx: ").strip() for line in first.err.splitlines()]
            steps = "\n".join(line for line in lines[1:] if "sudo" not in line)
            # Its init ignores the request to shut down.
            box.host("sh", "-ec", steps.replace("restart", "restart --force")).ok()
            box.run("touch", "made").ok()
    assert (box.workspace / "made").stat().st_uid == box.user.uid


def test_what_stands_in_the_way_is_named(box):
    box.run("true", options=["--pids", "50"]).refused("--pids")
    box.run("true", options=["--device", "/dev/net/tun"]).refused("--device", "LXD")
    box.run("true", env={"LXD_DIR": box.root}).refused("cannot ask LXD")
    box.container = engines.LXD_CONTAINER[:-1]
    box.run("true").refused(box.container, "does not exist", "lxc launch")


def test_incus_is_asked_through_its_own_client(box):
    listed = [{"name": "machine", "type": "virtual-machine"}]
    listed += [{"name": "asleep", "type": "container", "status": "Stopped"}]
    client = box.write(box.root / "bin/incus", f"#!/bin/sh\necho '{json.dumps(listed)}'\n", 0o755)
    box.env.update(PATH=str(client.parent), INCUS_DIR=str(box.root))
    box.container = "asleep"
    box.run("true").refused("Incus", "is stopped", "`incus start asleep`")
    box.run("true", options=["--memory", "1g"], env={"INCUS_DIR": None}).refused("not installed")
    box.container = "machine"
    box.run("true").refused("virtual machine")
