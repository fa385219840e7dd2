"""On a terminal, a command behaves as it would outside, and leaves the terminal as it was."""

import signal
import subprocess

from support import VERBS, on

everywhere = on(verbs=VERBS)
CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"
PROMPT = "prompt> "


@everywhere
def test_a_resize_reaches_the_command(box, probe):
    terminal = box.terminal("./probe", "watch-size")
    terminal.expect("size 24 80")
    terminal.resize(50, 132)
    terminal.expect("size 50 132")
    assert terminal.wait() == 0


@everywhere
def test_ctrl_c_runs_a_trap_once_and_the_script_goes_on(box):
    script = "trap 'echo trapped' INT; sh -c 'echo ready; exec sleep 99'; echo on; read x; echo =$x"
    terminal = box.terminal("sh", "-c", script)
    terminal.expect("ready")
    terminal.send(CTRL_C)
    terminal.expect(r"on\r")
    terminal.send("typed\r")
    terminal.expect("=typed")
    assert terminal.wait() == 0 and terminal.output.count("trapped") == 1


def start_shell(box):
    terminal = box.terminal("sh", "-i", options=["-e", f"PS1={PROMPT}"])
    terminal.expect(PROMPT)
    terminal.send("sh -c 'echo $((6 * 7)); exec sleep 300'\r")
    terminal.expect("42")
    return terminal


@everywhere
def test_an_interactive_shell_survives_ctrl_c(box):
    terminal = start_shell(box)
    terminal.send(CTRL_C)
    terminal.expect(PROMPT)
    terminal.send("exit 9\r")
    assert terminal.wait() == 9


@on(but=["runsc"], verbs=VERBS)  # older versions of gVisor have neither
def test_job_control_and_ctrl_d_work(box):
    terminal = start_shell(box)
    terminal.send(CTRL_Z)
    terminal.expect("Stopped")
    terminal.expect(PROMPT)
    terminal.send("kill -TERM %1; fg; echo status $? > /dev/tty; exec cat\r")
    terminal.expect(f"status {128 + signal.SIGTERM}")
    terminal.send(CTRL_D)
    assert terminal.wait() == 0


@on(verbs=VERBS)
def test_no_command_means_a_shell(box):
    terminal = box.terminal()
    terminal.send('echo "in $SANDBOX"; exit 4\r')
    terminal.expect("in qodersbx-")
    assert terminal.wait() == 4


@on("native", "docker", verbs=VERBS)
def test_ctrl_d_typed_ahead_ends_the_input(box):
    terminal = box.new_terminal()
    terminal.send(f"one\rtwo{CTRL_D}{CTRL_D}")
    terminal.start(box, box.argv("sh", "-c", "cat >typed"))
    assert terminal.wait(20) == 0
    assert (box.workspace / "typed").read_text() == "one\ntwo"


@everywhere
def test_the_modes_come_back_after_a_crash_or_a_signal(box, probe):
    terminal = box.new_terminal()
    before = terminal.modes()
    assert terminal.start(box, box.argv("./probe", "crash-raw")).wait() == 128 + signal.SIGKILL
    assert terminal.modes() == before

    terminal = box.terminal("sh", "-c", "stty raw -echo; echo ready; exec sleep 300")
    terminal.expect("ready")
    assert terminal.modes() != before
    terminal.process.terminate()
    assert terminal.wait() == 128 + signal.SIGTERM and terminal.modes() == before

    control = box.new_terminal().start(box, [probe, "crash-raw"])
    assert control.wait() == -signal.SIGKILL and control.modes() != before


@everywhere
def test_only_a_stream_that_is_a_terminal_gets_one(box):
    script = "for fd in 0 1 2; do test -t $fd && s=${s}T || s=${s}-; done; echo $s; head -1"
    terminal = box.terminal("sh", "-c", f"echo ready >&2; {script}", stdout=subprocess.PIPE)
    terminal.expect("ready")
    terminal.send("line\r")
    assert terminal.wait() == 0 and terminal.process.stdout.read() == b"T-T\nline\n"

    terminal = box.terminal("sh", "-c", script, stdin=subprocess.DEVNULL)
    assert terminal.wait() == 0 and terminal.screen == "-TT\r\n"
