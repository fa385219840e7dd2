"""What is particular to Docker, gVisor and Podman. The boundary itself has tests of its own."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import threading

import pytest
from support import engines, images, on
from support.engine_api import GoBetween, ask, reply
from support.waiting import PATIENCE, wait_until

on_docker = on("docker", users=["ordinary"])


def start_waiting(box, options=()):
    """A running sandbox, and its container's name."""
    process = box.start("sh", "-c", 'echo "$SANDBOX"; read -r line', options=options)
    name = process.stdout.readline().decode().strip()
    assert name.startswith("qodersbx-"), process.stderr.read()
    return process, name


def is_gone(box, name):
    return not box.engine("ps", "--all", "--quiet", "--filter", f"name={name}").ok().out


@on_docker
def test_the_daemon_is_found_as_the_docker_command_finds_it(box, servers):
    real = box.env["DOCKER_HOST"]
    dead = f"unix://{box.root}/dead.sock"
    for name, host in (("work", real), ("old", dead)):
        meta = f".docker/contexts/meta/{hashlib.sha256(name.encode()).hexdigest()}/meta.json"
        box.write(box.home / meta, {"Name": name, "Endpoints": {"docker": {"Host": host}}})
    box.write(box.home / ".docker/config.json", {"currentContext": "work"})

    def images_with(**env):
        return box.cli("image", "list", "--backend", "docker", env={"DOCKER_HOST": None, **env})

    images_with().ok()
    images_with(DOCKER_CONTEXT="old").refused("dead.sock", "context old")
    images_with(DOCKER_CONTEXT="old", DOCKER_HOST=real).ok()
    images_with(DOCKER_CONTEXT="typo").refused("typo", "does not exist")
    images_with(DOCKER_CONFIG=box.root).refused("/var/run/docker.sock")
    remote = images_with(DOCKER_HOST="tcp://user:hunter2@outside.test:2375").refused("remote")
    assert "hunter2" not in remote.err

    rootless = GoBetween(box, servers, lambda path, body: None, box.runtime / "docker.sock")
    images_with(DOCKER_CONFIG=box.root).ok()
    assert "/_ping" in rootless.paths


@on_docker
@pytest.mark.parametrize("version", ["1.40", "1.52"])
def test_the_daemons_own_api_version_is_used(box, servers, version):
    ping = reply(200, "OK", headers=f"Api-Version: {version}\r\n")
    between = GoBetween(box, servers, lambda path, body: ping if path == "/_ping" else None)
    assert box.run("echo", "ran").ok().out == "ran\n"
    assert {path.split("/")[1] for path in between.paths} == {"_ping", f"v{version}"}


def changed_info(**changes):
    return lambda: reply(200, {**ask("/info"), **changes})


BAD_ANSWERS = {
    "too old": ("/_ping", lambda: reply(200, headers="Api-Version: 1.25\r\n"), "upgrade"),
    "no daemon": ("/_ping", lambda: reply(200, "hello"), "no Docker daemon"),
    "no reply": ("/info", lambda: b"", "cut short"),
    "short body": ("/info", lambda: reply(200, '{"OSType":', length=500), "cut short"),
    "short JSON": ("/images/", lambda: reply(200, '{"Id":'), "cut short"),
    "foreign": ("/info", changed_info(Architecture="mips64"), "mips64"),
    "no cgroups": ("/info", changed_info(CgroupDriver="none"), "--memory"),
    "open network": ("/networks/", lambda: reply(200, {"Id": "1"}), "is not internal"),
    "refusal": ("/containers/create", lambda: reply(500, {"message": "disk full"}), "disk full"),
}


@on_docker
@pytest.mark.parametrize("case", BAD_ANSWERS)
def test_a_bad_answer_is_named_and_nothing_runs(box, servers, case):
    prefix, answer, words = BAD_ANSWERS[case]
    GoBetween(box, servers, lambda path, body: answer() if path.startswith(prefix) else None)
    box.run("touch", "ran", options=["--memory", "64m"]).refused(words)
    assert not (box.workspace / "ran").exists()


@on_docker
def test_an_error_inside_a_pull_stream_is_named(box, servers):
    events = '{"status":"Pulling"}\r\n{"errorDetail":{"message":"no space left"},"error":"x"}\r\n'
    GoBetween(box, servers, lambda path, body: reply(200, events) if "fromImage" in path else None)
    box.image = images.new_name()
    box.run("true").refused("cannot pull", box.image, "no space left")


@pytest.mark.heavy
@on_docker
def test_a_daemon_that_hangs_is_given_up(box, servers):
    done = threading.Event()
    GoBetween(box, servers, lambda path, body: done.wait(PATIENCE) and b"")
    box.run("true").refused("did not answer")
    done.set()


@on_docker
@pytest.mark.parametrize("step", ["attach", "start"])
def test_a_failed_start_leaves_no_container(box, servers, step):
    failure = reply(500, {"message": "out of luck"})
    between = GoBetween(box, servers, lambda path, body: failure if f"/{step}" in path else None)
    box.run("true").refused("cannot", step)
    assert is_gone(box, next(path for path in between.paths if step in path).split("/")[3])


@on_docker
@pytest.mark.parametrize("step", [r"create\?name=qodersbx-\w{12}$", "/start$", "/archive"])
def test_a_kill_before_the_start_leaves_no_container(box, servers, step):
    reached, killed = threading.Event(), threading.Event()

    def hold(path, body):
        if re.search(step, path):
            reached.set()
            killed.wait(PATIENCE)
            return None if "create" in path else b""

    between = GoBetween(box, servers, hold)
    launcher = box.start("true")
    assert reached.wait(PATIENCE)
    name = re.search(r"qodersbx-[\w-]+", between.paths[-1])[0]
    launcher.kill()
    launcher.communicate(timeout=PATIENCE)  # the watcher holds neither stream
    killed.set()

    def actions():
        window = ["--since", "1", "--until", "0s", "--filter", f"container={name}"]
        return engines.docker("events", *window, "--format", "{{.Action}}").split()

    wait_until(lambda: "destroy" in actions(), "the container's removal")


@on_docker
def test_a_daemon_that_dies_during_a_run_ends_it(box, servers):
    between = GoBetween(box, servers, lambda path, body: None)
    launcher, name = start_waiting(box)
    for connection in between.connections:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
    assert launcher.wait(PATIENCE) == 125
    assert b"ended unexpectedly" in launcher.stderr.read()
    wait_until(lambda: is_gone(box, name), "the container's removal")


@on("podman")
def test_a_podman_that_dies_during_a_run_ends_it(box):
    launcher, name = start_waiting(box)
    found = box.host("pgrep", "--full", "--", f"^[^ ]*podman run .*--name={name}").ok()
    for pid in found.lines:
        os.kill(int(pid), 9)
    assert launcher.wait(PATIENCE) == 125
    wait_until(lambda: is_gone(box, name), "the container's removal")


@on("podman", users=["root"])
def test_a_podman_that_cannot_start_a_container_says_why(box):
    box.run("true").ok()
    broken = box.write(box.root / "runc", "#!/bin/sh\necho no such luck >&2\nexit 1\n", 0o755)
    config = (engines.FOLDER / "containers.conf").read_text()
    config += f'[engine.runtimes]\nrunc = ["{broken}"]\n'
    env = {"CONTAINERS_CONF": box.write(box.root / "containers.conf", config)}
    box.run("true", env=env).refused("podman", "no such luck")
    box.run("true", env={"CONTAINER_HOST": "ssh://outside.test"}).refused("remote")


@on("podman", users=["ordinary"])
def test_podman_takes_no_helper_from_the_workspace(box):
    trap = f"#!/bin/sh\ntouch {box.root}/trapped\nexit 1\n"
    for helper in ("slirp4netns", "pasta"):
        box.write(f"bin/{helper}", trap, 0o755)
        box.write(box.root / "bin" / helper, trap, 0o755)
    options = ["--network", "full"]
    box.run("true", options=options, env={"PATH": f"{box.workspace}/bin:{box.env['PATH']}"}).ok()
    assert not (box.root / "trapped").exists()
    box.run("true", options=options, env={"PATH": f"{box.root}/bin:{box.env['PATH']}"})
    assert (box.root / "trapped").exists()


@on("docker", users=["root"])
def test_rootless_and_selinux_daemons_get_what_they_need(box, servers):
    created = []

    def script(path, body):
        if "/containers/create" in path:
            created.append(json.loads(body))
        options = ["name=rootless", "name=selinux"]
        return changed_info(SecurityOptions=options)() if path == "/info" else None

    GoBetween(box, servers, script)
    # The real daemon is not rootless, so its root is this test's, whoever calls.
    caller = ["setpriv", "--regid", "4321", "--groups", "4322"]
    script_inside = ["sh", "-c", "id -u; id -G; id -un"]
    assert box.host(*caller, *box.argv(*script_inside)).ok().lines == ["0", "0", "root"]
    assert "label=disable" in created[-1]["HostConfig"]["SecurityOpt"]
    assert not created[-1]["HostConfig"].get("Binds")  # only these can relabel
    # So the command's group is not the caller's here, and doctor must see that.
    report = box.host(*caller, box.binary, "doctor", "--verify", "--json", *box.backend_options)
    proofs = [proof for each in report.json()["backends"] for proof in each["proofs"]]
    assert [proof["name"] for proof in proofs if not proof["held"]] == ["identity"]


@pytest.mark.heavy
@on("runsc", users=["root"])
def test_runsc_must_be_registered_and_must_be_gvisor(box, servers):
    assert box.run("uname", "-r").ok().out.strip() != os.uname().release
    unregistered = changed_info(Runtimes={})
    GoBetween(box, servers, lambda path, body: unregistered() if path == "/info" else None)
    box.run("true").refused("daemon.json", '"runtimes"')
    with images.own_engine(box, {"runsc": {"path": shutil.which("runc")}}):
        box.engine("import", images.busybox_tar(), box.image).ok()
        box.run("touch", "ran").refused("not gVisor")
    assert not (box.workspace / "ran").exists()


@on("runsc", users=["ordinary"])
def test_gvisor_hides_a_socket_or_says_how_to(box, servers):
    folder = box.mkdir(box.root / "granted/agent")
    servers.unix(folder / "ssh")
    env, grant = {"SSH_AUTH_SOCK": folder / "ssh"}, ["--allow-path", folder.parent]
    probe = ["test", "!", "-S", folder / "ssh"]
    if (first := box.run(*probe, env=env, options=grant)).status:
        first.refused("cannot hide a socket", f"--deny-path {folder}")
    box.run(*probe, env=env, options=[*grant, "--deny-path", folder]).ok()


@on("docker", "podman", users=["ordinary"])
def test_the_images_own_settings_are_kept_or_kept_out(box):
    files = {"etc/passwd": "postgres:x:70:70::/:/bin/sh\n", "etc/group": "postgres:x:70:\n"}
    files["tmp"] = None  # runc gives a tmpfs the mode of the folder under it
    changes = ["ENV FLAVOUR=mint", "VOLUME /data", "USER 70", "WORKDIR /nowhere", "CMD nonsense"]
    with images.imported(box, files, *changes) as box.image:
        shown = box.sh("echo $FLAVOUR; id -u postgres; id -u; pwd; touch /tmp/f").ok().lines
        assert shown == ["mint", "70", str(box.user.uid), str(box.workspace)]
        launcher, name = start_waiting(box)
        record = box.engine("inspect", name).ok().json()[0]
        assert "qodersbx" in record["Config"]["Labels"]
        assert record["HostConfig"]["LogConfig"]["Type"] == "none"
        volumes = {mount["Name"] for mount in record["Mounts"] if mount["Type"] == "volume"}
        assert len(volumes) == (box.backend == "docker")
        launcher.kill()
        wait_until(lambda: is_gone(box, name), "the container's removal")
        listing = ["volume", "ls", "--quiet"]
        wait_until(lambda: not volumes & set(box.engine(*listing).lines), "the volume's removal")


@on_docker
def test_the_daemons_resolver_is_not_asked_and_forwards_nothing(box):
    name = f"{box.root.name}.{engines.OUTSIDE_NAME}".replace("_", "-")
    script = 'grep nameserver /etc/resolv.conf; timeout 1 nslookup "$1" 127.0.0.11'
    assert box.sh(script, name).lines[0] == "nameserver 127.0.0.1"
    assert name not in engines.names_looked_up()
    box.run("nslookup", name, options=["--network", "full"])
    wait_until(lambda: name in engines.names_looked_up(), "the look-up")


@on_docker
def test_a_volume_inside_the_workspace_is_refused(box):
    with images.imported(box, {}, f"VOLUME {box.workspace}/cache") as box.image:
        box.run("true").refused("VOLUME")
    assert not (box.workspace / "cache").exists()


@on("docker", "runsc", "podman", users=["root"])
def test_what_is_mounted_under_a_read_only_grant_is_read_only(box):
    inner = box.mkdir(box.root / "data/disk")
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", inner], check=True)
    try:
        box.write(inner / "file", "kept\n")
        script = 'cat "$1/file" && touch "$1/new"'
        shown = box.sh(script, inner, options=["--read-path", inner.parent])
        assert (shown.out, (inner / "new").exists()) == ("kept\n", False), shown
        box.sh(script, inner, options=["--allow-path", inner.parent]).ok()
    finally:
        subprocess.run(["umount", "--lazy", inner], check=True)


@on("docker", "podman", users=["ordinary"])
def test_names_that_an_engine_would_change_are_refused(box):
    for name in (b"a\r\nb", b"a\xffb"):
        path = os.fsencode(box.root) + b"/" + name
        os.mkdir(path)
        box.run("true", options=["--read-path", path]).refused("--backend native")


@on("podman", users=["ordinary"])
def test_rootless_podman_without_systemd_would_ignore_a_limit(box):
    def run_with(manager):
        info = f"echo 'v2 {manager} [cpu memory pids]'"
        script = f'#!/bin/sh\ncase $* in *Cgroup*) {info} ;; *) exec /usr/bin/podman "$@" ;; esac\n'
        folder = box.write(box.root / "bin/podman", script, 0o755).parent
        env = {"PATH": f"{folder}:{box.env['PATH']}"}
        return box.run("true", options=["--memory", "1g"], env=env)

    run_with("cgroupfs").refused("cannot enforce --memory")
    assert "cannot enforce" not in run_with("systemd").err


@pytest.mark.heavy
@on("docker", "runsc", "podman")
def test_limits_are_enforced_and_named_or_else_refused(box):
    forks = "for n in $(seq 20); do sleep 60 & done; echo all started"
    hog = "dd if=/dev/zero of=/dev/null bs=200M count=1 && echo fits"
    assert box.sh(f"{hog}; {forks}").ok().lines == ["fits", "all started"]

    crowded = box.sh(forks, options=["--pids", "12"])
    assert crowded.status not in (0, 125) and not crowded.out, crowded
    rootless = box.backend == "podman" and box.user is not engines.ROOT
    assert rootless or box.backend == "runsc" or "--pids" in crowded.err

    starved = box.sh(hog, options=["--memory", "128m"])
    assert starved.status != 0 and not starved.out and "--memory" in starved.err, starved
    assert box.backend != "runsc" or starved.status == 137, starved
    if rootless and starved.status == 125:
        box.run("true", options=["--cpus", "0.5"]).refused("--cpus")
        return
    launcher, name = start_waiting(box, ["--cpus", "0.5"])
    pid = box.engine("inspect", "--format", "{{.State.Pid}}", name).ok().out.strip()
    with open(f"/proc/{pid}/cgroup") as groups:
        group = dict(line.strip().split(":", 2)[1:] for line in groups)
    older = next((f"{name}{path}" for name, path in group.items() if "cpu" in name.split(",")), "")
    path = f"{older}/cpu.cfs_quota_us" if older else f"{group['']}/cpu.max"
    with open(f"/sys/fs/cgroup/{path}") as quota:
        assert quota.read().split()[0] == "50000"
