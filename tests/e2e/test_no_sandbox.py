"""When a command runs directly, inside another's container or on the host, and how it ends."""

import pytest

from support import engines, on
from support.probing import SECRET, read_line
from support.waiting import PATIENCE

NAMESPACES = ["--security-opt", "seccomp=unconfined", "--security-opt", "apparmor=unconfined"]
ABLE = [*NAMESPACES, "--security-opt", "systempaths=unconfined"]


def read_secret(box, rights, *options, name="prod", hostname="prod"):
    """Runs qodersbx in a real container, which has this machine's libraries and no engine."""
    box.write(".env", SECRET)
    shown = [f"-v{path}:{path}:ro" for path in ("/usr", "/bin", "/lib", "/lib64", box.binary)]
    env = {"SANDBOX": name, "HOME": box.home, "PATH": "/none", "ASAN_OPTIONS": "detect_leaks=0"}
    return box.engine(
        *("run", "--rm", "--network=none", f"--hostname={hostname}", *rights, *shown),
        *(f"--user={box.user.uid}:{box.user.gid}", f"-v{box.home}:{box.home}"),
        *(f"--env={variable}={value}" for variable, value in env.items()),
        *(f"--workdir={box.workspace}", engines.EMPTY_IMAGE),
        *(box.binary, *options, "--", "/bin/cat", ".env"),
    )


@on("docker")
@pytest.mark.parametrize("options", [[], ["--unattended"]], ids=["attended", "unattended"])
def test_in_a_container_a_stray_variable_still_gets_a_sandbox(box, options):
    assert "Hidden by qodersbx" in read_secret(box, ABLE, *options).ok().out


@on("docker", users=["ordinary"])
@pytest.mark.parametrize("rights", [[], NAMESPACES], ids=["stock", "no-proc"])
def test_where_none_can_start_only_an_attended_command_runs_directly(box, rights):
    result = read_secret(box, rights).ok()
    assert result.out == SECRET and "no sandbox can start" in result.err
    for options, name in ((["--unattended"], "prod"), (["--enforce"], "prod"), ([], "")):
        assert read_secret(box, rights, *options, name=name).refused().out == ""


@on("docker", users=["ordinary"])
def test_a_start_that_fails_for_another_cause_runs_nothing(box):
    assert read_secret(box, ABLE, "--backend", "podman").refused("podman").out == ""


@on("docker", users=["ordinary"])
@pytest.mark.parametrize("name", ["qoder-sandbox", "sandbox-1.0-0123456789ab"])
def test_qoder_clis_sandbox_is_known_by_its_host_name(box, name):
    result = read_secret(box, ABLE, name=name, hostname=name).ok()
    assert result.out == SECRET and "a sandbox already" in result.err
    assert "Hidden by qodersbx" in read_secret(box, ABLE, name=name).ok().out


def test_on_the_host_a_time_out_ends_all_that_the_command_started_and_no_more(box):
    """Each holds the output open, so its end shows that all are gone."""
    script = """
        sh -c 'trap "echo cleaned up; exit" TERM; sleep 100 & wait' &
        (setsid sh -c 'trap "" TERM; sleep 100' &)
        sleep 100
    """
    caller = 'sleep 100 >/dev/null 2>&1 & echo $!; exec "$@"'
    process = box.spawn(
        ["sh", "-c", caller, "sh", box.binary, "--timeout", "3s", "-c", script],
        env={"QODER_SANDBOX": "false"},
    )
    bystander = read_line(process)
    out, _ = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out) == (124, b"cleaned up\n")
    assert box.host("kill", bystander).status == 0
