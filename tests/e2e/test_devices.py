"""--device with the machine's own devices, and --gpus with nodes that stand in for a GPU's."""

import contextlib
import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from support import engines, images, on
from support.engine_api import GoBetween, ask, reply
from support.probing import flags, inside, on_host, read_line, unique

TUN = "/dev/net/tun"


@pytest.fixture
def folder(isolated):
    """A folder for more nodes, in the part of /dev that belongs to the tests' namespace."""
    assert os.path.ismount("/dev/net")
    made = Path("/dev/net", unique())
    made.mkdir()
    yield made
    shutil.rmtree(made)


def node(path, mode=0o666, kind=stat.S_IFCHR, number=None):
    os.mknod(path, kind, number or os.stat(TUN).st_rdev)
    path.chmod(mode)
    return path


@on(but=["runsc"])
def test_a_device_works_and_no_other_comes_with_it(box, probe, folder):
    first, denied = node(folder / "first"), node(folder / "denied")
    link = folder / "by-path/pci-0000:00:02.0"
    link.parent.mkdir()
    link.symlink_to("../first")
    # As a desktop gives a device to whoever sits at it.
    seated = node(folder / "seated", 0o600)
    assert os.system(f"setfacl -m u:{box.user.uid}:rw {seated}") == 0
    calls = [f"./probe tunnel-device {path}" for path in (TUN, first, link, seated)]
    others = [f"./probe tunnel-device {denied}", "test -e /dev/fuse"]
    inside(
        box,
        options=flags("--device", TUN, folder, "/dev/null") + ["--deny-path", denied],
        works=calls + ["grep tun /sys/dev/char/10:200/uevent", "ls /sys/class/misc/tun/"],
        fails=others + [f"chmod 606 {seated}", "./probe writable /sys/class/misc/tun/uevent"],
    )
    inside(box, fails=calls)
    on_host(box, calls + others)


@on("runsc", users=["ordinary"])
def test_gvisor_refuses_by_name(box):
    box.run("true", options=["--device", TUN]).refused("runsc", "--device")


def test_a_group_that_a_rootless_engine_drops_is_named(box, folder):
    box.backend = "podman"
    device = node(folder / "video", 0o660)
    os.chown(device, 0, 44)

    def as_member(*options):
        argv = box.argv("test", "-r", device, options=["--device", device, *options])
        ids = [f"--reuid={box.user.uid}", f"--regid={box.user.gid}", "--groups=44"]
        user, box.user = box.user, engines.ROOT
        try:
            return box.host("setpriv", *ids, *argv)
        finally:
            box.user = user

    as_member().refused(device, "groups", "--backend native")
    as_member("--backend", "native").ok()


def test_what_is_no_usable_device_is_refused(box, folder):
    disk = node(folder / "disk", kind=stat.S_IFBLK, number=os.makedev(7, 0))
    (folder / "empty").mkdir()
    for path, cause in (
        ("/dev/absent", "No such file"),
        (disk, "it is a disk"),
        (folder, f"{disk}: it is a disk"),
        ("/dev", "cannot pass"),
        (node(folder / "private", 0o600), "you may not open it"),
        (folder / "empty", "holds no device"),
        (box.link("link", TUN), "must lie in /dev"),
        (box.write("file"), "must lie in /dev"),
        ("/dev/pts", "must lie in /dev"),
    ):
        box.run("touch", "ran", options=["--device", path]).refused("--device", cause)
    box.run("true", options=["--allow-path", TUN]).refused(f"--device {TUN}")
    assert not (box.workspace / "ran").exists()


def test_a_project_needs_trust_and_plan_and_why_know(box, probe, isolated):
    def why(path):
        return box.cli("why", *box.backend_options, path).out

    box.verb = "exec"
    box.write(".qoder/settings.json", {"qodersbx": {"devices": [TUN]}})
    refused = box.run("./probe", "tunnel-device", TUN)
    assert refused.status == 1 and "qodersbx.devices" in refused.err
    assert f"--device {TUN}" in why(TUN) and "--gpus" in why("/dev/nvidia0")
    box.cli("trust").ok()
    box.run("./probe", "tunnel-device", TUN).ok()
    assert "a device, granted by" in why(TUN)
    mounts = box.cli("plan", "--json", *box.backend_options).ok().json()["mounts"]
    assert [mount["access"] for mount in mounts if mount["path"] == TUN] == ["read-write"]
    box.write(".qoder/settings.json", {"qodersbx": {"gpus": True}})
    assert "left out qodersbx.gpus" in box.run("true").ok().err


GPU_NODES = "nvidia0 nvidiactl nvidia-uvm dri/renderD128".split()
OWN_DEV = f"""
    mount -t tmpfs -o mode=755 none "$1" && cd "$1" && mkdir pts shm dri
    cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/fd .
    for name in {" ".join(GPU_NODES)} dri/card0; do cp -a {TUN} $name; done
    mount --bind /dev/pts pts && mount --rbind . /dev && mount -t tmpfs none /run
    mount --make-rshared / && echo ready && exec cat
"""


def move_to_machine_with_gpu(box):
    """From here on the box's programs see a /dev whose GPU nodes are tunnel devices."""
    holder = box.spawn(["unshare", "-m", "sh", "-ec", OWN_DEV, "-", box.mkdir(box.root / "dev")])
    assert read_line(holder) == "ready"
    enter = ["nsenter", f"--target={holder.pid}", "--mount", f"--wdns={box.workspace}"]
    spawn = box.spawn
    box.spawn = lambda argv, **keywords: spawn([*enter, *argv], **keywords)
    return [f"./probe tunnel-device /dev/{name}" for name in GPU_NODES]


@on("native", "bwrap", users=["root"])
def test_gpus_come_with_what_drivers_read(box, probe, isolated):
    calls = move_to_machine_with_gpu(box)
    reads = ["ls /sys/devices/system/node/", "ls -L /sys/bus/pci/devices/", "ls /sys/dev/char/"]
    inside(box, options=["--gpus"], works=calls + reads, fails=["test -e /dev/dri/card0"])
    inside(box, fails=calls + reads)
    box.host("rm", "/dev/nvidia-uvm").ok()
    assert "nvidia-modprobe" in box.run("true", options=["--gpus"]).ok().err
    box.host("rm", "/dev/nvidia0", "/dev/dri/renderD128").ok()
    box.run("true", options=["--gpus"]).refused("--gpus", "no GPU")


LIBRARY = "/usr/lib/libcuda.so.1"
# What the toolkit's hook does, in short. Its input names the container's process and bundle.
HOOK = f"""#!/usr/bin/python3
import json, os, sys
state = json.load(sys.stdin)
config = json.load(open(state["bundle"] + "/config.json"))
assert "NVIDIA_VISIBLE_DEVICES=all" in config["process"]["env"]
script = 'mkdir -p "${{2%/*}}" && touch "$2" && mount -o bind,ro "$1" "$2"'
target = config["root"]["path"] + "{LIBRARY}"
os.execv("/usr/bin/nsenter", ["-", "-t", str(state["pid"]), "-m", "sh", "-c", script, "-",
                              os.environ["DRIVER"], target])
"""


@contextlib.contextmanager
def engine_with_toolkit(box, library):
    """Podman gets a CDI file as nvidia-ctk writes it, and Docker a hook of the toolkit's name."""
    options = ["ro", "nosuid", "nodev", "bind"]
    mounts = [
        {"hostPath": str(library), "containerPath": path, "options": options}
        for path in (LIBRARY, "/run/nvidia-persistenced/socket")
    ]
    nodes = [{"path": f"/dev/{name}"} for name in ("nvidia0", "dri/card0")]
    spec = {
        "cdiVersion": "0.5.0",
        "kind": "nvidia.com/gpu",
        "devices": [{"name": "all", "containerEdits": {"deviceNodes": nodes}}],
        "containerEdits": {"mounts": mounts},
    }
    box.host("sh", "-c", "mkdir /run/cdi && cat >/run/cdi/nvidia.json", input=json.dumps(spec)).ok()
    hook = box.write(box.root / "bin/nvidia-container-runtime-hook", HOOK, 0o755)
    box.env |= {"PATH": f"{hook.parent}:{box.env['PATH']}", "DRIVER": library}
    with images.own_engine(box):
        box.engine("import", images.busybox_tar(), box.image).ok()
        yield


@pytest.mark.heavy
@on("docker", "podman", users=["root"])
def test_an_engine_adds_nvidias_driver_by_its_own_means(box, probe):
    calls = move_to_machine_with_gpu(box)
    with engine_with_toolkit(box, box.write(box.root / "libcuda", "driver")):
        inside(box, options=["--gpus"], works=calls, prints={f"cat {LIBRARY}": "driver"})
        inside(box, fails=[*calls, f"cat {LIBRARY}"])
        box.host("rm", "/run/cdi/nvidia.json", box.root / "bin/nvidia-container-runtime-hook").ok()
        box.run("true", options=["--gpus"]).refused("NVIDIA Container Toolkit", "--image host")
        box.image = "host"
        inside(box, options=["--gpus"], works=calls)


@on("docker", "runsc", users=["root"])
def test_what_newer_engines_are_asked_for(box, servers):
    """Docker 28.2 lists its CDI devices, and gVisor of 2023 can forward NVIDIA's calls."""
    info, asked = ask("/info"), []

    def script(path, body):
        if path.startswith("/containers/create") and b"Mounts" in body:
            asked.append(json.loads(body)["HostConfig"])
            return reply(500, {"message": "noted"})
        return reply(200, info) if path == "/info" else None

    GoBetween(box, servers, script)
    move_to_machine_with_gpu(box)
    if box.backend == "runsc":
        box.run("true", options=["--gpus"]).refused("runsc", "--nvproxy")
        info["Runtimes"]["runsc"]["runtimeArgs"].append("--nvproxy")
        wanted = {"Driver": "nvidia", "Count": -1, "Capabilities": [["gpu"]]}
    else:
        info["DiscoveredDevices"] = [{"Source": "cdi", "ID": "nvidia.com/gpu=all"}]
        wanted = {"Driver": "cdi", "DeviceIDs": ["nvidia.com/gpu=all"]}
    box.run("true", options=["--gpus"]).refused("noted")
    assert [config["DeviceRequests"] for config in asked] == [[wanted]]
