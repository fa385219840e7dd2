"""Engines that are set up in other ways, and qodersbx inside a container."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess

import pytest
from support import engines, images, on
from support.box import REPOSITORY
from support.engine_api import GoBetween, ask, reply
from support.waiting import wait_until

on_docker = on("docker", users=["ordinary"])
DEFAULT_IMAGE = {"QODER_SANDBOX_IMAGE_DEFAULT": engines.BUSYBOX_IMAGE}


def planned_and_used(box, **env):
    """With no backend named: that of `plan`, that of a run, and the run's lines."""
    env = {**DEFAULT_IMAGE, **env}
    planned = box.cli("plan", "--json", env=env).ok().json()["backend"]
    lines = box.cli("run", "true", env=env).ok().err.splitlines()
    return planned, json.loads(box.cli("log", "--json").lines[-1])["backend"], lines


def with_runtime(box, script):
    """A containers.conf whose runc is this script."""
    runtime = box.write(box.root / "runc", f"#!/bin/sh\n{script}\n", 0o755)
    with open(box.env["CONTAINERS_CONF"]) as usual:
        config = f'{usual.read()}[engine.runtimes]\nrunc = ["{runtime}"]\n'
    return box.write(box.root / "containers.conf", config)


@on("podman")
def test_plan_agrees_with_a_run_on_whether_podman_starts(box):
    fails = f'case $* in *" create "*) echo {"no luck " * 20} >&2; exit 1;; esac; exec runc "$@"'
    broken = {"DOCKER_HOST": None, "CONTAINERS_CONF": with_runtime(box, fails)}
    box.host("podman", "images", env=broken).ok()
    planned, used, [line] = planned_and_used(box, **broken, **dict.fromkeys(DEFAULT_IMAGE))
    assert planned == used == "native"
    assert "podman" in line and "doctor" in line and len(line) <= 80
    assert planned_and_used(box, DOCKER_HOST=None) == ("podman", "podman", [])


@on("podman", users=["root"])
def test_podmans_docker_socket_is_known_under_any_name(box):
    path = box.root / "docker.sock"
    box.spawn(["podman", "system", "service", "--time", "30", f"unix://{path}"])
    wait_until(path.exists, "Podman's service")
    box.env["DOCKER_HOST"] = f"unix://{path}"
    box.cli("--backend", "docker", "true").refused("is Podman's socket", "--backend podman")
    assert planned_and_used(box) == ("podman", "podman", [])


@on("podman")
def test_podmans_runtime_is_never_told_a_limit_of_no_processes(box):
    """To runc 1.4 that is one process, and earlier versions pass over it."""
    record = box.write(box.root / "config.json", "", 0o666)
    box.root.chmod(0o755)
    copy = f'for word; do [ "$last" != --bundle ] || cat "$word/config.json" >{record}; last=$word'
    box.env["CONTAINERS_CONF"] = with_runtime(box, f'{copy}; done; exec runc "$@"')
    box.run("true").ok()
    resources = json.loads(record.read_text())["linux"].get("resources", {})
    limit = resources.get("pids", {}).get("limit")
    assert limit == 1 << 22 or (limit is None and box.user is not engines.ROOT)


@on("podman", users=["root"])
@pytest.mark.parametrize("controllers, is_given", [("cpu pids", True), ("cpu", False)])
def test_under_cgroup_v2_podman_is_asked_once_whether_it_counts_processes(
    box, controllers, is_given
):
    box.run("true").ok()  # reads the image, which the stand-in cannot
    log = box.root / "calls"
    script = f"""#!/bin/sh
        echo "$*" >>{log}
        case $* in *Cgroup*) echo 'v2 systemd [{controllers}]';; run*) exit 1;;
                   *) umount /sys/fs/cgroup; exec /usr/bin/podman "$@";; esac"""
    folder = box.write(box.root / "bin/podman", script, 0o755).parent
    under = ["unshare", "--mount", "sh", "-c", 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"']
    for _ in range(2):
        box.host(*under, "sh", *box.argv("true"), env={"PATH": f"{folder}:{box.env['PATH']}"})
    calls = log.read_text().splitlines()
    assert sum("Cgroup" in call for call in calls) == 1
    assert ["--pids-limit" in call for call in calls if call.startswith("run")] == [is_given] * 2


def answer_info(box, servers, **changes):
    info = reply(200, {**ask("/info"), **changes})
    with contextlib.suppress(FileNotFoundError):
        (box.root / "api.sock").unlink()
    GoBetween(box, servers, lambda path, body: info if path == "/info" else None)


@on_docker
def test_docker_desktop_is_refused_by_name_unless_it_shares_our_kernel(box, servers):
    desktop = {"OperatingSystem": "Docker Desktop", "Name": "docker-desktop"}
    answer_info(box, servers, **desktop, KernelVersion="6.10.14-linuxkit")
    box.run("true").refused("Docker Desktop", "--backend native")
    planned, used, [line] = planned_and_used(box)
    assert planned == used == "podman" and "Docker Desktop" in line
    answer_info(box, servers, **desktop)
    box.run("true").ok()


@on_docker
def test_a_process_id_of_another_namespace_is_not_taken_for_the_sandboxs(box, servers):
    """The daemon names a process in another container, which has hit its limit."""
    script = "(for n in 1 2 3 4 5 6; do sleep 60 & done); exec sleep 60"
    options = ["--detach", "--rm", "--network", "none", "--pids-limit", "6"]
    other = engines.docker("run", *options, box.image, "sh", "-c", script).strip()
    try:
        record = ask(f"/containers/{other}/json")

        def answer(path, body):
            is_asked = re.fullmatch("/containers/[^/]+/json", path)
            return reply(200, record) if is_asked else None

        GoBetween(box, servers, answer)
        wait_until(lambda: "--pids" in box.run("false", options=["--pids", "50"]).err, "the limit")
        record["Id"] = "f" * 64
        assert box.run("false", options=["--pids", "50"]).err == ""
    finally:
        engines.docker("rm", "--force", other)


CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


@pytest.mark.heavy
@on("runsc", users=["root"])
def test_gvisor_with_the_engines_filter_and_the_hosts_sockets(box):
    path = box.root / "agent.sock"
    box.image, box.env["SSH_AUTH_SOCK"] = "host", path
    command = ["/usr/bin/python3", "-c", CONNECT, path]
    options = ["--preset", "git-ssh", "--network", "none"]
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(path))
        agent.listen()
        closed = box.run(*command, options=options)
        assert closed.status and "--host-uds=open" in closed.err and "git-ssh" in closed.err
        flags = ["--network=none", "--oci-seccomp", "--host-uds=open"]
        runsc = {"path": shutil.which("runsc"), "runtimeArgs": flags}
        with images.own_engine(box, {"runsc": runsc}):
            assert "--host-uds" not in box.run(*command, options=options).ok().err
            box.cli("doctor", "--verify", *box.backend_options).ok()


@on("runsc", users=["ordinary"])
def test_plan_says_that_watchers_must_poll_under_gvisor(box):
    for backend, says in (("runsc", True), ("docker", False)):
        plan = ["plan", "--backend", backend, "--image", box.image]
        assert box.cli(*plan, "--json").ok().json()["watchersMustPoll"] == says
        assert ("must poll" in box.cli(*plan).ok().out) == says
        assert ("must poll" in box.cli(*plan, "--prompt").ok().out) == says


def options_of_the_manual():
    """The runArgs of its devcontainer.json."""
    page = (REPOSITORY / "man/qodersbx-backends.7").read_text().replace("\\-", "-")
    snippet = json.loads(re.search(r'^\{\n *"runArgs".*?^\}', page, re.M | re.S)[0])
    folder = str(REPOSITORY / "config/container")
    place = "${localWorkspaceFolder}/.devcontainer"
    return [word.replace(place, folder) for word in snippet["runArgs"]]


def in_container(box, options, script):
    """As an ordinary user, in a container that has this machine's programs."""
    words = ["--rm", "--network", "none", "--user", f"{box.user.uid}:{box.user.gid}"]
    for folder in filter(os.path.exists, ("/usr", "/bin", "/lib", "/lib64")):
        words += ["--volume", f"{folder}:{folder}:ro"]
    words += ["--volume", f"{box.binary}:/qodersbx:ro", "--volume", f"{box.home}:/home/dev"]
    words += ["--tmpfs", "/tmp", "--volume", "/dev/null:/usr/bin/podman:ro"]
    words += ["--env", "HOME=/home/dev", "--workdir", "/home/dev/project"]
    command = ["docker", "run", *words, *options, engines.EMPTY_IMAGE, "sh", "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@on_docker
def test_in_a_container_the_manuals_options_make_native_work(box):
    box.write(box.home / "secret", "private\n")
    box.write("main.c", "int main(void) { return 0; }\n")
    stock = in_container(box, [], "/qodersbx run touch ran")
    assert stock.returncode == 125 and "IN A CONTAINER" in stock.stderr, stock
    script = """/qodersbx run -c 'gcc main.c && ./a.out && ! cat ../secret' &&
                /qodersbx exec true && /qodersbx doctor --verify --backend native"""
    done = in_container(box, options_of_the_manual(), script)
    assert done.returncode == 0 and (box.workspace / "a.out").exists(), done
    assert not (box.workspace / "ran").exists()


@on_docker
@pytest.mark.parametrize("shares_name", [False, True])
def test_in_a_container_with_the_hosts_socket_the_cause_is_named(box, shares_name):
    options = ["--volume", f"{engines.FOLDER}/docker.sock:/var/run/docker.sock"]
    options += ["--hostname", socket.gethostname()] if shares_name else []
    named = in_container(box, options, f"/qodersbx --backend docker --image {box.image} true")
    assert named.returncode == 125 and "cannot see this machine's files" in named.stderr, named
    if not shares_name:
        script = "/qodersbx plan | grep '^backend *native' && /qodersbx run true"
        found = in_container(box, options + options_of_the_manual(), script)
        assert found.returncode == 0 and "cannot see" in found.stderr, found
