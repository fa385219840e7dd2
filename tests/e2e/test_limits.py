"""Limits on the backends that have no engine to enforce them."""

import time
from pathlib import Path

from support import VERBS, on
from support.probing import start_and_hold
from support.waiting import wait_until

HOG = 'x=$(head -c 80000000 /dev/zero | tr "\\0" x); echo survived'
CROWD = "for i in $(seq 40); do sleep 20 & done; echo survived"
with_groups = on("native", "bwrap", "lxc", users=["root"], verbs=VERBS)


def groups_named(name):
    return list(Path("/sys/fs/cgroup").rglob(name))


@with_groups
def test_memory_ends_a_hog_and_says_so(box):
    assert box.sh(HOG, options=["--memory", "1g"]).ok().out == "survived\n"
    result = box.sh(HOG, options=["--memory", "32m"])
    assert result.status == 137 and "--memory is 32 MiB" in result.err, str(result)


@on("native", "bwrap", "lxc", verbs=VERBS)
def test_pids_stops_a_crowd_and_says_so(box):
    assert box.sh(CROWD, options=["--pids", "60"]).ok().out == "survived\n"
    result = box.sh(CROWD, options=["--pids", "10"])
    assert result.status != 0 and "--pids is 10" in result.err, str(result)
    box.sh("true | true", options=["--pids", "10"]).ok()


@on("native", "docker", verbs=["exec"])
def test_the_next_call_works_after_a_background_job_has_filled_the_sandbox(box):
    # It fills the sandbox behind the call's back, and is bounded should the limit not hold.
    box.write("fill", "trap ': >full' EXIT; for i in $(seq 400); do sleep 20 & done")
    options = ["--pids", "20"]
    box.sh("sh fill >/dev/null 2>&1 &", options=options)
    wait_until(lambda: (box.workspace / "full").exists(), "the sandbox to fill")
    result = box.sh("echo a | cat | cat", options=options).ok()
    assert result.out == "a\n" and "--pids" in result.err, "it says why the jobs were ended"


@on("native", users=["root"])
def test_cpus_slows_the_command(box):
    spin = "import time\nwhile time.process_time() < 0.3: pass"
    start = time.monotonic()
    box.run("python3", "-c", spin, options=["--cpus", "0.1"]).ok()
    assert time.monotonic() - start > 2


@on("native", "bwrap", "lxc", users=["root"])
def test_no_control_group_is_left_after_a_kill(box):
    launcher, name = start_and_hold(box, options=["--memory", "1g", "--cpus", "1", "--pids", "99"])
    groups = groups_named(name)
    assert groups
    launcher.kill()
    wait_until(lambda: not any(group.exists() for group in groups), "the groups to go")


@on("native", "bwrap", users=["ordinary"])
def test_a_limit_that_cannot_be_enforced_is_refused_by_name(box):
    for flag, value in (("--memory", "1g"), ("--cpus", "1")):
        box.run("touch", "ran", options=[flag, value]).refused(flag)
    no_engine = {"DOCKER_HOST": "unix:///none", "PATH": "/none"}
    box.cli("--cpus", "1", "/bin/touch", "ran", env=no_engine).refused("these limits", "--cpus")
    assert not (box.workspace / "ran").exists()


@on("native", "bwrap", "lxc", "docker", users=["root"], verbs=VERBS)
def test_a_sandbox_that_dies_whole_of_memory_says_so(box):
    """Files in /tmp count, and belong to no process, so the kernel may pick init."""
    options = ["--memory", "96m"]
    result = box.sh("exec head -c 300000000 /dev/zero >/tmp/big", options=options)
    assert result.status == 137 and "--memory is 96 MiB" in result.err, str(result)
    box.run("true", options=options).ok()


@on("native", users=["root"], verbs=["exec"])
def test_a_call_is_not_blamed_for_an_earlier_hog(box):
    options = ["--memory", "32m"]
    assert box.sh(f"({HOG}); :", options=options).ok().out == ""
    assert box.run("false", options=options).err == ""
