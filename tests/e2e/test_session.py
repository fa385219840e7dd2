"""A command among other programs: pipelines, job control, hang-ups and signals at odd moments."""

import os
import signal
import subprocess
import termios
import time

from support import VERBS, on
from support.probing import finish, read_line
from support.waiting import PATIENCE, wait_until

both_kinds_of_link = on("native", "docker", users=["ordinary"], verbs=VERBS)
on_native = on("native", users=["ordinary"], verbs=VERBS)


@on_native
def test_a_quiet_command_sees_that_its_reader_has_gone(box):
    box.write("log", "ready\n")
    pipeline = '"$@" | grep -m1 ready'
    assert box.host("sh", "-c", pipeline, "-", *box.argv("tail", "-f", "log")).out == "ready\n"


@on_native
def test_fg_gives_the_keyboard_to_a_job_that_was_running(box):
    """Bash sends such a job no SIGCONT."""
    shell = box.new_terminal().start(box, ["bash", "--norc", "-i"], env={"PS1": "outer> "})
    shell.expect("outer> ")
    box.write("ask", 'echo started; read -r line; echo "got $line"')
    shell.send(" ".join(map(str, box.argv("sh", "ask"))) + " &\n")
    shell.expect("started")
    shell.send("fg\n")
    shell.expect("sh ask")
    shell.send("more\n")
    shell.expect("got more")


@both_kinds_of_link
def test_typing_into_a_pipeline_shows_once_and_a_password_never(box):
    script = "echo name: >&2; read -r a; echo password: >&2; sleep 0.2; stty -echo; read -r b"
    terminal = box.terminal("sh", "-c", f"{script}; echo $a $b", stdout=subprocess.PIPE)
    terminal.expect("name:")
    terminal.send("someone\r")
    terminal.expect("password:")
    assert terminal.output.count("someone") == 1
    wait_until(lambda: not terminal.modes()[3] & termios.ECHO, "the echo to go off")
    terminal.send("hidden\r")
    assert terminal.wait() == 0 and terminal.process.stdout.read() == b"someone hidden\n"
    assert "hidden" not in terminal.output


@both_kinds_of_link
def test_writing_fails_once_the_terminal_is_gone(box):
    master, slave = os.openpty()
    launcher = box.start("sh", "-c", "yes 2>&-; exit 7", stdin=subprocess.DEVNULL, stdout=slave)
    os.close(slave)
    assert os.read(master, 1) == b"y"
    os.close(master)
    assert finish(launcher)[0] == 7


@on("native", users=["ordinary"], verbs=["exec"])
def test_a_signal_that_comes_while_the_command_starts_is_not_lost(box):
    box.run("true").ok()
    for attempt in range(40):
        launcher = box.terminal("sleep", "600").process
        time.sleep(attempt / 4000)
        launcher.terminate()
        assert launcher.wait(PATIENCE) in (-signal.SIGTERM, 128 + signal.SIGTERM)


# More than the reader's pipe holds, and less than it and the command's hold together.
UNREAD = "head -c 100000 /dev/zero"


@on_native
def test_output_that_a_signal_cuts_short_is_no_success(box):
    launcher = box.start("sh", "-c", f"{UNREAD}; exec 2>&- >&-; : >done", stdin=subprocess.DEVNULL)
    wait_until((box.workspace / "done").exists, "the command to end")
    launcher.terminate()
    assert launcher.wait(PATIENCE) == 128 + signal.SIGTERM


@on_native
def test_a_command_that_outlives_a_signal_keeps_all_its_output(box):
    script = f"trap '{UNREAD}; : >done; exit 0' TERM; echo ready; while :; do sleep 0.05; done"
    launcher = box.start("sh", "-c", script)
    assert read_line(launcher) == "ready"
    launcher.terminate()
    wait_until((box.workspace / "done").exists, "the command to end")
    try:
        launcher.wait(1.5)  # longer than a failed command's reader is waited for
    except subprocess.TimeoutExpired:
        pass
    status, out = finish(launcher)
    assert (status, len(out)) == (0, 100000)


@on("docker", users=["ordinary"], verbs=["exec"])
def test_output_that_is_lost_with_the_sandbox_is_no_success(box):
    launcher = box.start("sh", "-c", "echo $$ >pid; exec head -c 400000 /dev/zero")
    wait_until(lambda: box.sh('test -s pid && ! kill -0 "$(cat pid)"').status == 0, "its end")
    box.cli("stop").ok()
    status, out = finish(launcher)
    assert status == 125 and "stopped" in out


@on_native
def test_a_password_for_another_program_in_the_pipeline_is_left_to_it(box):
    # The sleep gives qodersbx every chance to read the line first.
    ask = "read -r _; exec <&2; stty -echo; echo password:; sleep 0.5; read -r p; stty echo"
    pipeline = f'"$@" | {{ exec 3<&0; {ask}; echo "length ${{#p}}"; cat <&3; }}'
    argv = box.argv("sh", "-c", 'echo; read -r line; echo "got $line"')
    terminal = box.new_terminal().start(box, ["sh", "-c", pipeline, "-", *argv])
    terminal.expect("password:")
    terminal.send("hidden\r")
    terminal.expect("length 6")
    terminal.send("later\r")
    terminal.expect("got later")


@on_native
def test_typing_goes_on_after_ctrl_d_in_a_pipeline(box):
    script = "echo first >&2; cat; echo second >&2; head -1"
    terminal = box.terminal("sh", "-c", script, stdout=subprocess.PIPE)
    terminal.expect("first")
    terminal.send("one\r\x04")
    terminal.expect("second")
    terminal.send("two\r")
    assert terminal.wait() == 0 and terminal.process.stdout.read() == b"one\ntwo\n"


@on_native
def test_a_script_from_a_pipe_can_ask_on_the_terminal(box):
    terminal = box.terminal("sh", stdin=subprocess.PIPE)
    terminal.process.stdin.write(b'echo sure; read -r answer </dev/tty; echo "got $answer"\n')
    terminal.process.stdin.close()
    terminal.expect("sure")
    terminal.send("yes\r")
    terminal.expect("got yes")
