"""When a command or a sandbox ends, output arrives whole, and what still runs gets SIGTERM."""

import glob
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import VERBS, on
from support.probing import finish, processes_with, read_line, unique
from support.waiting import wait_until

everywhere = on(users=["root"], verbs=VERBS)
warm = on("native", "docker", users=["ordinary"], verbs=["exec"])
on_native = on("native", users=["ordinary"], verbs=VERBS)

# A job that needs a moment, and a program of its own, to clean up.
JOB = """
trap 'sleep 0.2 && echo cleaned | tee cleaned; exit' TERM
: >ready
while :; do sleep 300 & wait; done
"""
START_JOB = "setsid sh job & until test -e ready; do sleep 0.02; done"


def has_cleaned(box):
    return (box.workspace / "cleaned").exists()


@everywhere
def test_output_through_a_filter_arrives_whole(box):
    """This is what bash makes of `exec > >(tee log) 2>&1`, with a tee that is late."""
    late = "{ sleep 0.3; tee log; }"
    script = f"mkfifo /tmp/pipe; sh -c 'exec </tmp/pipe; {late}' & exec >/tmp/pipe 2>&1; seq 3000"
    wanted = "".join(f"{number + 1}\n" for number in range(3000))
    assert box.sh(script).ok().out == wanted
    assert (box.workspace / "log").read_text() == wanted


@on_native
def test_a_script_that_logs_with_tee_loses_nothing(box):
    for turn in range(15):
        script = f"exec > >(tee log{turn}) 2>&1; echo out; echo err >&2"
        assert box.run(options=["-c", script]).ok().lines == ["out", "err"]
        assert (box.workspace / f"log{turn}").read_text() == "out\nerr\n"


@on_native
def test_a_filter_may_pause_over_its_last_line(box):
    script = 'exec > >(while read -r line; do sleep 0.1; echo "$line"; done); seq 3'
    assert box.run(options=["-c", script]).ok().lines == ["1", "2", "3"]


@on_native
def test_a_filter_waits_for_a_slow_reader(box):
    script = "exec > >(tee log); head -c 170000 /dev/zero; : >done"
    launcher = box.start(options=["-c", script])
    wait_until((box.workspace / "done").exists, "the command to end")
    with pytest.raises(subprocess.TimeoutExpired):
        launcher.wait(2)
    status, out = finish(launcher)
    assert (status, len(out)) == (0, 170000)


@on(users=["root"])
def test_what_a_run_leaves_is_told_to_end(box):
    box.write("job", JOB)
    result = box.sh(f"{START_JOB}; exit 3")
    assert (result.status, result.out, has_cleaned(box)) == (3, "cleaned\n", True)


@on("native", "docker", users=["ordinary"])
def test_what_a_run_on_a_terminal_leaves_is_told_to_end(box):
    box.write("job", JOB)
    terminal = box.terminal("sh", "-c", f"{START_JOB}; exit 3")
    assert terminal.wait() == 3 and "cleaned" in terminal.output


def test_a_filter_outlasts_the_job_that_writes_to_it(box):
    box.write("job", JOB)
    assert box.run(options=["-c", f"exec > >(tee log); {START_JOB}"]).ok().out == "cleaned\n"
    assert (box.workspace / "log").read_text() == "cleaned\n"


def test_what_ignores_sigterm_is_killed_with_a_line(box):
    marker = unique()
    result = box.sh(f"trap '' TERM; sh -c 'sleep 300; : {marker}' &").ok()
    assert "qodersbx: killed sh" in result.err and not processes_with(marker)


def test_a_signal_cuts_the_grace_period_short(box):
    box.write("job", "trap 'echo told' TERM; : >ready; while :; do sleep 300 & wait; done")
    launcher = box.start("sh", "-c", START_JOB)
    assert read_line(launcher) == "told"
    launcher.send_signal(signal.SIGINT)
    assert finish(launcher) == (0, "")


@on_native
@pytest.mark.parametrize("ending", ["signal", "time-out"])
def test_the_job_of_a_command_that_is_cut_off_may_clean_up(box, ending):
    box.write("job", JOB)
    options = ["--timeout", "2s"] if ending == "time-out" else []
    launcher = box.start("sh", "-c", "sh job & wait", options=options)
    wait_until((box.workspace / "ready").exists, "the job")
    if ending == "signal":
        launcher.terminate()
    assert finish(launcher)[0] == (124 if options else 128 + signal.SIGTERM) and has_cleaned(box)


@on(users=["root"], verbs=["exec"])
def test_stop_lets_a_job_clean_up(box):
    box.write("job", JOB)
    box.sh(START_JOB).ok()
    assert not has_cleaned(box)
    box.cli("stop").ok()
    assert has_cleaned(box)


@warm
def test_stop_lets_a_running_command_clean_up(box):
    box.write("job", JOB)
    client = box.start("sh", "job")
    wait_until((box.workspace / "ready").exists, "the command")
    box.cli("stop").ok()
    status, said = finish(client)
    assert status == 125 and "stopped" in said and has_cleaned(box)


@warm
@pytest.mark.parametrize("ending", ["idle", "replaced"])
def test_a_job_may_clean_up_when_its_sandbox_expires(box, ending):
    box.write("job", JOB)
    if ending == "idle":
        box.settings({"qodersbx": {"idleTimeout": "1s"}})
    box.sh(START_JOB).ok()
    if ending == "replaced":
        box.settings({"qodersbx": {"readOnlyPaths": [str(box.mkdir(box.home / "notes"))]}})
        box.run("true").ok()
    wait_until(lambda: has_cleaned(box), "the trap", timeout=30)


@on_native
def test_postgresql_is_shut_down_cleanly(box):
    tools = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    box.host(tools / "initdb", "--no-sync", "-A", "trust", "data").ok()
    start = f"{tools}/pg_ctl -D data -l log -o '-k /tmp -c fsync=off' -w start"
    box.sh(f"{start} && {tools}/psql -h /tmp -c 'create table t as select 1' postgres").ok()
    box.cli("stop").ok()
    state = box.host(tools / "pg_controldata", "data").ok().out
    assert "Database cluster state: shut down " in " ".join(state.split())


@on(users=["root"], verbs=["exec"])
def test_a_warm_job_goes_on_writing_to_a_file(box):
    log = box.write(box.root / "log")
    job = "echo early; { until test -e go; do sleep 0.05; done; echo late; echo later >&2; } &"
    with open(log, "w") as file:
        box.sh(job, stdout=file, stderr=file).ok()
    box.write("go")
    wait_until(lambda: log.read_text() == "early\nlate\nlater\n", "its output", timeout=30)


SUBREAPER = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
master, terminal = os.openpty()
for turn in range(int(sys.argv[1])):
    subprocess.run(sys.argv[2:], check=True, stdin=terminal if turn % 2 else None)
orphans = 0
try:
    while os.wait():
        orphans += 1
except ChildProcessError:
    print(orphans)
"""


@on("native", "bwrap", "lxc")
def test_runs_leave_no_process_for_an_ancestor_to_reap(box):
    runs = 30 if box.backend == "native" else 4
    assert box.host(sys.executable, "-c", SUBREAPER, runs, *box.argv("true")).ok().out == "0\n"


@on("bwrap", users=["ordinary"], verbs=["exec"])
def test_commands_that_are_not_found_cost_init_no_memory(box):
    """On bwrap, init is the program that every backend but native runs, with no sanitizer."""

    def memory_after(count):
        loop = f'for i in $(seq {count}); do "$@" 2>/dev/null; test $? = 127 || exit; done'
        box.host("sh", "-c", loop, "-", *box.argv("no-such-command")).ok()
        return int(box.sh("grep RssAnon /proc/1/status").ok().out.split()[1])

    before = memory_after(5)
    assert memory_after(100) - before < 100


@on(users=["ordinary"], verbs=VERBS)
def test_the_host_can_run_what_was_written_as_soon_as_the_sandbox_has_ended(box):
    make = box.argv("sh", "-c", "echo '#!/bin/sh' > made && chmod +x made")
    box.host("sh", "-c", '"$@" && "$1" stop && ./made', "sh", *make).ok()
