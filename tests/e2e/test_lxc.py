"""What is special to entering a container that the user runs."""

import subprocess

from support import engines, on
from support.probing import listing, start_and_hold, unique

as_root = on("lxc", users=["root"])


def use_container(box, name, path):
    box.backend = "lxc"
    box.settings({"qodersbx": {"lxc": {"name": name, "path": str(path)}}})


def in_container(script):
    words = ["lxc-attach", "--name", engines.LXC_CONTAINER, "--", "sh", "-c", script]
    path = {"PATH": engines.SYSTEM_PATH}
    return subprocess.run(words, env=path, input=b"", capture_output=True, check=True).stdout


@as_root
def test_the_container_sees_nothing_and_is_as_it_was_after_a_kill(box):
    view = "cat /proc/self/mountinfo; ip address"
    before = in_container(view), listing(engines.FOLDER / "rootfs")
    launcher, _ = start_and_hold(box, "touch /tmp/scratch; touch /bin/planted 2>/dev/null")
    assert (in_container(view), listing(engines.FOLDER / "rootfs")) == before
    launcher.kill()
    launcher.wait()
    assert (in_container(view), listing(engines.FOLDER / "rootfs")) == before


@as_root
def test_a_missing_or_stopped_container_is_named_with_its_mend(box):
    name, path = unique(), box.mkdir(box.root / "containers")
    use_container(box, name, path)
    box.run("true").refused(name, "does not exist", "lxc-create")
    box.write(path / name / "config", f"lxc.rootfs.path = dir:{engines.FOLDER}/rootfs\n")
    box.run("true").refused(name, "is stopped", "lxc-start", path)


def test_an_ordinary_user_enters_a_container_of_their_own(box, isolated):
    use_container(box, engines.LXC_CONTAINER, engines.USER_LXC_PATH)
    secret = box.write(box.home / "secret")
    box.write(".env", "TOKEN=hidden\n")
    result = box.sh('touch made; id -u; cat .env; test ! -e "$1" && ! touch /bin/x', secret).ok()
    assert result.lines[0] == str(box.user.uid) and "TOKEN" not in result.out
    assert (box.workspace / "made").stat().st_uid == box.user.uid


def test_without_the_right_to_mount_the_config_lines_are_printed_and_then_suffice(box, isolated):
    name, path = unique(), box.mkdir(box.root / "containers")
    use_container(box, name, path)
    box.root.chmod(0o755)
    model = (engines.USER_LXC_PATH / engines.LXC_CONTAINER / "config").read_text()
    root = box.mkdir(box.root / "rootfs")
    subprocess.run(["cp", "-a", f"{engines.FOLDER}/rootfs/.", root], check=True)
    subprocess.run(["chmod", "-R", "a+rwX", root], check=True)
    model = model.replace(f"{engines.FOLDER}/rootfs", str(root))
    denied = ["strace", "-fqo", "/dev/null", "-e", "trace=open_tree", "-b", "execve"]

    def attempt(lines):
        box.write(path / name / "config", model + lines)
        box.host("lxc-start", "-P", path, "-n", name, stdout=None, stderr=None).ok()
        try:
            inject = ["-e", "inject=open_tree:error=EPERM"]
            return box.host(*denied, *inject, *box.argv("touch", "made"))
        finally:
            box.host("lxc-stop", "-P", path, "-n", name, "--kill")

    refusal = attempt("").refused(f"lxc.mount.entry = {box.workspace} ")
    lines = [line[line.index("lxc.") :] for line in refusal.err.splitlines() if "lxc.mount" in line]
    for folder in (box.state, box.state.parent):
        folder.chmod(0o711)  # the container's root must be able to pass through
    attempt("\n".join(lines) + "\n").ok()
    assert (box.workspace / "made").exists()
