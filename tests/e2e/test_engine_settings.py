"""Nothing but the plan shapes a sandbox: not an engine's own settings, nor an image's."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import engines, images, on
from support.probing import SECRET, inside, unique
from support.waiting import wait_until

NAMESPACES = ("net", "pid", "ipc", "uts", "cgroup")
SHOW_NAMESPACES = f"for name in {' '.join(NAMESPACES)}; do readlink /proc/self/ns/$name; done"


def configure_podman(box, containers="", engine=""):
    """Adds lines to these two tables of a containers.conf of the box's own."""
    text = Path(box.env["CONTAINERS_CONF"]).read_text()
    text = text.replace("[containers]\n", f"[containers]\n{containers}\n")
    text = text.replace("[engine]\n", f"[engine]\n{engine}\n")
    box.env["CONTAINERS_CONF"] = box.write(box.root / "containers.conf", text)


def on_the_engine(box, script, *options):
    """The control: the same image, started without qodersbx."""
    return box.engine("run", "--rm", *options, box.image, "sh", "-c", script).ok()


@on("podman")
@pytest.mark.parametrize("place", ["/extra", "workspace"])
def test_podmans_volumes_are_refused_by_name(box, place):
    folder = box.write(box.root / "private/key", SECRET).parent
    place = box.mkdir("sub") if place == "workspace" else place
    configure_podman(box, f'volumes = ["{folder}:{place}"]')
    assert on_the_engine(box, f"cat {place}/key", "--network=none").out == SECRET
    assert not box.sh(f"cat {place}/key").refused(f"mounted {place}", "containers.conf").out


@on("podman")
def test_podmans_devices_are_refused_by_name(box):
    configure_podman(box, 'devices = ["/dev/zero:/dev/extra"]')
    on_the_engine(box, "test -c /dev/extra", "--network=none")
    box.run("true").refused("/dev/extra", "containers.conf")


@on("podman")
def test_podmans_namespaces_and_other_defaults_do_not_apply(box):
    shared = "\n".join(f'{name}ns = "host"' for name in NAMESPACES)
    others = """
        env = ["FROM_ENGINE=1"]
        default_capabilities = ["SYS_ADMIN"]
        tz = "Asia/Tokyo"
        no_hosts = true
        privileged = true
    """
    configure_podman(box, shared + others)
    hosts = {os.readlink(f"/proc/self/ns/{name}") for name in NAMESPACES}
    # Rootless, the host's IPC namespace needs a /dev/mqueue, which not every machine has.
    assert len(hosts - {*on_the_engine(box, SHOW_NAMESPACES, "--ipc=private").lines}) == 1
    script = f"""{SHOW_NAMESPACES}
        test -z "$FROM_ENGINE" && grep -q localhost /etc/hosts &&
        grep -q 'CapBnd:.0*$' /proc/self/status
    """
    seen = box.sh(script, options=["--network", "full"]).ok().lines
    assert len(seen) == len(hosts) and not hosts & {*seen}


@on("podman", users=["root"])
def test_podmans_hooks_and_mounts_conf_do_not_apply(box):
    folder = box.write(box.root / "private/key", SECRET).parent
    hook = {"path": "/usr/bin/touch", "args": ["touch", str(box.root / "hooked")]}
    hook = {"version": "1.0.0", "hook": hook, "when": {"always": True}, "stages": ["prestart"]}
    configure_podman(box, engine=f'hooks_dir = ["{box.write(box.root / "h/a.json", hook).parent}"]')
    etc = shutil.copytree("/etc/containers", box.root / "etc")
    box.write(etc / "mounts.conf", f"{folder}:/run/secrets\n")
    script = f'mount --bind {etc} /etc/containers && exec "$@"'
    with_mounts_conf = ["unshare", "--mount", "--propagation=slave", "sh", "-c", script, "sh"]
    box.run("true").ok()
    box.host(*with_mounts_conf, *box.argv("test", "!", "-e", "/run/secrets/key")).ok()
    assert not (box.root / "hooked").exists()
    control = ["podman", "run", "--rm", "--network=none", box.image, "cat", "/run/secrets/key"]
    assert box.host(*with_mounts_conf, *control).ok().out == SECRET
    assert (box.root / "hooked").exists()


@on("podman", users=["root"])
def test_podman_is_made_to_use_a_control_group_for_a_limit(box):
    configure_podman(box, 'cgroups = "disabled"')
    script = "cd /sys/fs/cgroup; cd pids 2>/dev/null; cat pids.max"
    assert box.sh(script, options=["--pids", "40"]).ok().lines == ["41"]


@on("podman", users=["root"])
def test_a_grant_may_hold_the_engines_own_storage(box):
    with images.own_engine(box):
        box.engine("import", images.busybox_tar(), box.image).ok()
        shown = box.run("cat", "/proc/mounts", options=["--allow-path", box.root / "p"]).ok()
    assert any(line.split()[1].startswith(f"{box.root}/p/data/") for line in shown.lines)


@on("docker", "runsc", "podman", users=["root"])
def test_a_link_in_the_image_may_move_a_mount(box):
    top, name = box.workspace.parts[1], images.new_name()
    root = box.root / "image"
    subprocess.run(["cp", "-a", engines.FOLDER / "rootfs", root], check=True)
    (root / top).rename(root / "moved")
    (root / top).symlink_to("moved")
    box.host("tar", "-C", root, "-cf", box.root / "image.tar", ".").ok()
    box.engine("import", box.root / "image.tar", name).ok()
    try:
        box.image = name
        box.run("touch", "made").ok()
    finally:
        box.engine("rmi", "--force", name)
    assert (box.workspace / "made").exists()


@on("docker", "runsc", "podman", users=["root"])
def test_an_images_volume_is_as_read_only_as_the_rest_of_it(box):
    above_workspace = f"VOLUME /{box.workspace.parts[1]}"
    with images.imported(box, {"data/seed": "kept"}, "VOLUME /data", above_workspace) as box.image:
        on_the_engine(box, "touch /data/new", "--read-only", "--network=none")
        fails = ["touch /data/new", f"touch /{box.workspace.parts[1]}/new"]
        works = ["touch made /tmp/made", "grep kept /data/seed", "echo $SANDBOX >name"]
        inside(box, fails=fails, works=works)
        name = (box.workspace / "name").read_text().strip()
        wait_until(lambda: name not in box.engine("volume", "ls").ok().out, "the volumes' removal")


@pytest.mark.heavy
@on("docker", users=["root"])
def test_a_daemon_that_remaps_users_lets_root_raise_no_limit(box, probe):
    script = """
        cd /sys/fs/cgroup; cd pids 2>/dev/null
        (echo max >pids.max) 2>/dev/null; cat pids.max
    """
    box.root.chmod(0o711)  # the remapped root must reach the daemon's folders
    with images.own_engine(box, settings={"userns-remap": "qodersbx-test"}):
        box.engine("import", images.busybox_tar(), box.image).ok()
        control = ["--userns=host", "--cap-drop=all", "--network=none", "--pids-limit=41"]
        assert on_the_engine(box, script, *control).lines == ["max"]
        options = ["--pids", "40", "--network", "none"]
        assert box.sh(script, options=options).ok().lines == ["41"]
        places = [box.write("control"), "/sys/fs/cgroup", "/proc/sys"]
        writable = "-maxdepth 2 -type f -exec ./probe writable {} ; -print".split()
        assert box.run("find", *places, *writable, options=options).lines == [str(places[0])]


@on("lxc", users=["root"])
def test_what_an_lxc_containers_config_mounts_stays_out(box):
    name, path = unique(), box.mkdir(box.root / "containers")
    box.settings({"qodersbx": {"lxc": {"name": name, "path": str(path)}}})
    folder = box.write(box.root / "private/key", SECRET).parent
    root = box.root / "rootfs"
    subprocess.run(["cp", "-a", engines.FOLDER / "rootfs", root], check=True)
    places = ["/shared", "/home/me/shared", str(box.workspace.parents[2])]
    lines = [f"lxc.rootfs.path = dir:{root}", "lxc.init.cmd = /bin/sleep 600"]
    lines += ["lxc.mount.auto = proc", "lxc.net.0.type = empty"]
    lines += ["lxc.apparmor.profile = unconfined"]
    for place in [*places, "/usr/tools"]:
        lines.append(f"lxc.mount.entry = {folder} {place[1:]} none bind,create=dir 0 0")
    box.write(path / name / "config", "\n".join([*lines, ""]))
    naming = ["-P", path, "-n", name]
    box.host("lxc-start", *naming, stdout=None, stderr=None).ok()
    try:
        reads = [f"cat {place}/key" for place in places]
        control = box.host("lxc-attach", *naming, "--", "sh", "-c", " && ".join(reads)).ok()
        assert control.out == SECRET * len(places)
        inside(box, fails=reads, works=["cat /usr/tools/key", "touch made"])
    finally:
        box.host("lxc-stop", *naming, "--kill")
