"""Which backend starts, when none does, and that a failure never runs the command."""

import json
import shutil

import pytest

from support import engines, on
from support.probing import SECRET, inside, listing

MARK = ["/bin/touch", "ran"]
# Each runs a command in a user namespace of its own that lacks something, as some hosts do.
DROP = 'exec setpriv --inh-caps -all --ambient-caps -all "$@"'
NO_USER_NAMESPACES = f"echo 0 > /proc/sys/user/max_user_namespaces && {DROP}"
NO_FRESH_PROC = f"./probe mount /proc/driver && {DROP}"


def restricted(box, restriction, *argv, **keywords):
    under = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
    return box.host(*under, "sh", "-c", restriction, "sh", *argv, **keywords)


def assert_refused(box, result, *words):
    result.refused(*words)
    assert result.out == "" and not (box.workspace / "ran").exists()


def path_without(box, *absent):
    """A PATH with the programs that these tests and the backends need, but for those named."""
    names = "sh unshare strace setpriv podman bwrap lxc-attach lxc-info".split()
    for name in set(names) - set(absent):
        box.link(box.root / "bin" / name, shutil.which(name, path=engines.SYSTEM_PATH))
    return box.root / "bin"


def backend_used(box, under=(), **env):
    """Runs a command with no backend named. Returns the one that the log has, and our lines."""
    result = box.host(*under, box.binary, "--sandbox", "-c", 'echo "$SANDBOX"', env=env).ok()
    assert result.out.startswith("qodersbx-")
    return json.loads(box.cli("log", "--json").ok().lines[-1])["backend"], result.err.splitlines()


@on("docker")
def test_detection_takes_the_first_that_is_there_in_silence(box):
    image = {"QODER_SANDBOX_IMAGE_DEFAULT": engines.BUSYBOX_IMAGE}
    assert backend_used(box, **image) == ("docker", [])
    assert backend_used(box, **image, DOCKER_HOST=None) == ("podman", [])
    assert backend_used(box, DOCKER_HOST=None, PATH=path_without(box, "podman")) == ("native", [])


@on("docker")
def test_detection_names_each_that_is_there_and_broken(box, servers):
    servers.unix(box.root / "mute.sock", handle=lambda connection: None)
    broken = box.write(box.root / "containers.conf", '[engine]\nruntime = "/nonexistent"\n')
    backend, lines = backend_used(
        box, DOCKER_HOST=f"unix://{box.root}/mute.sock", CONTAINERS_CONF=broken
    )
    assert backend == "native" and len(lines) == 2, lines
    assert "docker" in lines[0].lower() and "podman" in lines[1].lower()


def test_bubblewrap_steps_in_where_native_cannot_mount(box, isolated):
    old_kernel = ["strace", "-f", "-o/dev/null", "-einject=fsopen,open_tree:error=ENOSYS"]
    path = path_without(box, "podman")
    backend, lines = backend_used(box, under=old_kernel, DOCKER_HOST=None, PATH=path)
    assert backend == "bwrap" and len(lines) == 1 and "native" in lines[0], lines


def test_with_an_image_named_only_engines_are_tried(box, isolated):
    env = {"DOCKER_HOST": None, "PATH": path_without(box, "podman")}
    result = box.cli("--image", engines.BUSYBOX_IMAGE, "--", *MARK, env=env)
    assert_refused(box, result, "ocker", "odman")
    box.cli("--sandbox", "--", *MARK, env=env).ok()


def test_with_no_backend_nothing_falls_back_to_the_host(box, isolated):
    env = {"DOCKER_HOST": None, "PATH": path_without(box, "podman", "bwrap")}
    result = restricted(box, NO_USER_NAMESPACES, box.binary, "--sandbox", *MARK, env=env)
    assert_refused(box, result, "install")


@on(*engines.HOST_BACKENDS, users=["ordinary"])
@pytest.mark.parametrize(
    "restriction, cause",
    [(NO_USER_NAMESPACES, "namespace"), (NO_FRESH_PROC, "proc")],
    ids=["namespaces", "proc"],
)
def test_a_restricted_host_gets_a_refusal_that_names_the_cause(box, probe, restriction, cause):
    assert_refused(box, restricted(box, restriction, *box.argv(*MARK)), cause)


@pytest.mark.parametrize(
    "backend, missing", [("podman", "podman"), ("bwrap", "bwrap"), ("lxc", "lxc-attach")]
)
def test_a_named_backend_that_is_missing_does_not_fall_back(box, isolated, backend, missing):
    result = box.cli("--backend", backend, "--", *MARK, env={"PATH": path_without(box, missing)})
    assert_refused(box, result, backend)


@pytest.mark.parametrize(
    "name, word", [("dokcer", "docker"), ("sandbox-exec", "macOS"), ("windows-native", "Windows")]
)
def test_an_unknown_or_foreign_backend_is_refused(box, name, word):
    assert_refused(box, box.cli("--backend", name, "--", *MARK), name, word)
    assert_refused(box, box.cli("run", "--", *MARK, env={"QODER_SANDBOX": name}), name, word)


@pytest.mark.parametrize(
    "settings, word",
    [
        ('{"tools": {"sandbox": tr', "settings.json"),
        ('{"tools": {"sandbox": {"networkAccess": "never"}}}', "networkAccess"),
    ],
    ids=["cut-short", "wrong-type"],
)
def test_broken_settings_stop_the_run(box, settings, word):
    box.settings(settings)
    assert_refused(box, box.run(*MARK), word)


@on("docker", "runsc", users=["ordinary"])
def test_a_dead_or_forbidden_socket_is_named(box, servers):
    dead, forbidden = box.root / "dead.sock", box.root / "forbidden.sock"
    servers.unix(forbidden)
    forbidden.chmod(0o600)
    for path, word in ((dead, ""), (forbidden, "ermission")):
        assert_refused(box, box.run(*MARK, env={"DOCKER_HOST": f"unix://{path}"}), path, word)


@on(*engines.IMAGE_BACKENDS, users=["ordinary"])
def test_a_missing_image_is_named(box):
    box.image = "localhost:1/missing:1"
    assert_refused(box, box.run(*MARK), box.image)


@on(*engines.IMAGE_BACKENDS)
def test_an_image_needs_no_shell(box, probe):
    box.image = engines.EMPTY_IMAGE
    box.run("./probe", "socket-pair").ok()
    assert box.run("sh").status == 127


@on("bwrap", users=["ordinary"])
@pytest.mark.parametrize(
    "reply", [r"\377" * 64, r"\001\000", ""], ids=["hostile", "cut-short", "silent"]
)
def test_a_bad_frame_from_inside_ends_the_run(box, reply):
    """A stand-in for bubblewrap answers in the place of init."""
    script = f"#!/bin/sh\nprintf '{reply}'\n"
    stand_in = box.write(box.root / "bin/bwrap", script, 0o755)
    assert_refused(box, box.run(*MARK, env={"PATH": f"{stand_in.parent}:{box.env['PATH']}"}))


@on()
def test_a_dry_run_starts_and_changes_nothing(box):
    before = listing(box.home)
    result = box.run(*MARK, options=["--dry-run"]).ok()
    assert all(word in result.out + result.err for word in (box.backend, "touch ran"))
    assert listing(box.home) == before


@on(*engines.HOST_BACKENDS)
def test_nothing_is_nested(box):
    """The test images lack the libraries that qodersbx is linked to."""
    shutil.copy(box.binary, box.workspace)
    no_log = {"ASAN_OPTIONS": "", "UBSAN_OPTIONS": ""}  # their folder is not inside
    result = box.sh('echo "$SANDBOX"; ./qodersbx --sandbox printenv SANDBOX', env=no_log).ok()
    assert len(result.lines) == 2 and result.lines[0] == result.lines[1]
    assert len(result.err.splitlines()) == 1 and "SANDBOX" in result.err


@on("native", users=["root"])
def test_a_stray_sandbox_variable_does_not_turn_the_sandbox_off(box, isolated):
    """In a root folder without the marks that a test machine in a container has."""
    bare = ["bwrap", "--cap-add", "ALL"]
    for folder in "/usr /etc /bin /lib /lib64 /proc /sys /dev".split() + [engines.SCRATCH]:
        bare += ["--dev-bind-try", folder, folder]
    result = box.host(*bare, *box.argv("printenv", "SANDBOX"), env={"SANDBOX": "payments"}).ok()
    assert result.out.startswith("qodersbx-")


def test_the_sandbox_can_be_turned_off_but_not_in_silence(box):
    read = ["cat", box.write(box.root / "file", SECRET)]
    result = box.run(*read, env={"QODER_SANDBOX": "false"}).ok()
    assert result.out == SECRET and "QODER_SANDBOX" in result.err
    inside(box, fails=[f"cat {read[1]}"])
