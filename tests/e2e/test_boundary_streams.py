"""Bytes, arguments, signals and statuses are as they would be outside."""

import random
import signal
import subprocess

import pytest

from support import VERBS, on
from support.probing import finish, read_line

everywhere = on(verbs=VERBS)


@everywhere
def test_bytes_pass_unchanged_on_all_three_streams(box):
    data = random.Random(1).randbytes(20_000_000)
    box.write("noise", data[:1_000_000])
    with open(box.root / "errors", "w+b") as errors:
        result = box.sh("cat; cat noise >&2", input=data, stderr=errors)
        errors.seek(0)
        same = (result.raw == data, errors.read() == data[:1_000_000])
    assert (result.status, same) == (0, (True, True))


@everywhere
def test_input_arrives_as_it_is_written(box):
    """These two bytes, in separate writes, detach Podman's client."""
    launcher = box.start("sh", "-c", "echo ready; head -c 1 >&2; echo got; cat >&2; echo end")
    assert read_line(launcher) == "ready"
    launcher.stdin.write(b"\x10")
    launcher.stdin.flush()
    assert read_line(launcher) == "got"
    assert finish(launcher, b"\x11") == (0, "end\n\x10\x11")


@everywhere
def test_a_closed_pipe_ends_the_command(box):
    result = box.host("bash", "-c", '"$@" | head -1; echo $PIPESTATUS', "-", *box.argv("yes"))
    assert (result.lines, result.err) == (["y", str(128 + signal.SIGPIPE)], "")


@everywhere
def test_arguments_arrive_byte_for_byte(box):
    words = ["[%s]", "a b", "", "x!y", "$HOME", "*", "--help", "a\nb", b"\xff\xfe", "x" * 100000]
    result = box.run("printf", *words).ok()
    assert (result.raw, result.err) == (box.host("printf", *words).ok().raw, "")


@everywhere
def test_merged_streams_keep_their_order(box):
    script = "for i in $(seq 300); do echo out $i; echo err $i >&2; done; exit 42"
    result = box.sh(script, stderr=subprocess.STDOUT)
    assert (result.status, result.out) == (42, box.host("sh", "-c", f"({script}) 2>&1").out)


@everywhere
def test_statuses(box):
    assert box.sh("kill -TERM $$").status == 128 + signal.SIGTERM
    missing = box.run("no-such-command")
    assert missing.status == 127 and "no-such-command" in missing.err
    plain = box.run(box.write("not-executable", "true\n"))
    assert plain.status == 126 and "not-executable" in plain.err
    # More than a pipe holds.
    long = box.run("/" + "x" * 100_000)
    assert long.status == 126 and "too long" in long.err


@everywhere
def test_signals_reach_the_command_and_its_traps_have_time(box):
    names = ["HUP", "INT", "QUIT", "USR1", "USR2"]
    script = "".join(f"trap 'echo {name}' {name}\n" for name in names)
    script += "trap 'sleep 0.2; echo cleaned; exit 7' TERM; echo ready\n"
    script += "exec 2>/dev/null; while [ $((i += 1)) -lt 2000 ]; do sleep 0.05; done"
    launcher = box.start("sh", "-c", script)
    assert read_line(launcher) == "ready"
    for name in names:
        launcher.send_signal(signal.Signals[f"SIG{name}"])
        assert read_line(launcher) == name
    launcher.terminate()
    assert finish(launcher) == (7, "cleaned\n")


@everywhere
def test_an_interrupt_is_raised_again(box):
    launcher = box.start("sh", "-c", "echo ready; exec sleep 300")
    assert read_line(launcher) == "ready"
    launcher.send_signal(signal.SIGINT)
    assert finish(launcher) == (-signal.SIGINT, "")


@everywhere
def test_the_command_starts_as_it_would_outside(box, probe):
    script = "umask; ./probe list-muted-signals; for fd in 0 1 2; do test -t $fd || echo no; done"
    result = box.sh(script, umask=0o027).ok()
    assert (result.out, result.err) == (box.host("sh", "-c", script, umask=0o027).out, "")


@on("native", "docker", users=["ordinary"], verbs=VERBS)
@pytest.mark.parametrize("redirection", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_no_harm(box, redirection):
    argv = box.argv("sh", "-c", "echo out; echo err >&2; echo done > file; exit 3")
    assert box.host("sh", "-c", f'"$@" {redirection}', "-", *argv).status == 3
    assert (box.workspace / "file").read_text() == "done\n"


@on()
def test_a_script_runs_in_bash_or_else_in_sh(box):
    has_bash = box.shows_host or box.backend == "lxc"
    result = box.run(options=["-c", 'echo "${BASH_VERSION:+bash}" | cat; exit 5'])
    assert (result.status, result.out) == (5, "bash\n" if has_bash else "\n")


@everywhere
def test_a_timeout_ends_a_command_that_ignores_signals(box):
    result = box.sh("trap '' TERM INT HUP; sleep 300", options=["--timeout", "1s"])
    assert result.status == 124 and "qodersbx: " in result.err, result


def test_no_call_can_wait_with_a_streams_lock_held(box):
    """Splicing from a socket would do that. From a file it still works."""
    script = (
        "import os, socket; a, b = socket.socketpair(); a.send(b'ab')\n"
        "for call in (lambda: os.splice(b.fileno(), 1, 1),\n"
        "             lambda: os.sendfile(1, b.fileno(), None, 1),\n"
        "             lambda: os.sendfile(1, os.open('file', 0), 0, 1)):\n"
        "    try: call()\n"
        "    except OSError: os.write(1, b'-')\n"
    )
    box.write("file", "c")
    assert box.host("python3", "-c", script).ok().out == "abc"
    assert box.run("python3", "-c", script).ok().out == "--c"
