"""The gate before each command, and its audit log. Every target is in the test's own folder."""

import json
import shutil
import signal
import subprocess

import pytest

from support import VERBS, on
from support.waiting import wait_until

TOKEN = "ghp_" + "0123456789abcdefghijklmnopqrstuvwxyz"


def log(box):
    return [json.loads(line) for line in box.cli("log", "--json").ok().lines]


def checkpoints(box):
    return [each["reason"] for each in box.cli("checkpoint", "--list", "--json").ok().json()]


def script(box, text, *options, **keywords):
    return box.run(options=[*options, "-c", text], **keywords)


@pytest.fixture
def data(box):
    """A file in a folder outside the workspace."""
    return box.write(box.home / "data/file", "precious\n")


def granted(data):
    return ["--allow-path", data.parent]


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_harm_that_the_sandbox_covers_runs_after_one_line(box, data):
    result = box.sh('rm -rf "$HOME"/* "$1"; echo ran', data.parent)
    assert result.out == "ran\n" and data.exists()
    ours = [line for line in result.err.splitlines() if line.startswith("qodersbx: ")]
    assert len(ours) == 1 and "/.qodersbx/home" in ours[0] and "contains it" in ours[0]


def test_an_ordinary_run_says_nothing_and_takes_no_checkpoint(box):
    assert box.run("touch", "new").ok().err == ""
    assert checkpoints(box) == []


@on("native", users=["ordinary"], verbs=VERBS)
@pytest.mark.parametrize("command", ["rm -rf src", "rm -rf ./*"])
def test_destroyed_workspace_files_come_back(box, command):
    box.run("true").ok()
    work = box.write("src/work.c", "hours\n")
    result = script(box, command).ok()
    assert not work.exists() and "qodersbx undo" in result.err
    box.cli("undo").ok()
    assert work.read_text() == "hours\n"


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf {folder}",
        "rm -rf {folder}/*",
        "rm -rf {folder}/..",
        "rm -rf ~/data/*",
        "rm -rf ~/*/",
        "rm -rf link/",
        "rm -f {folder}/$(cat name)",
        "echo > {folder}/file",
    ],
)
def test_harm_to_a_grant_needs_consent(box, data, command):
    box.link("link", data.parent)
    box.write("name", "file")
    command = command.format(folder=data.parent)
    script(box, command, *granted(data)).refused("granted", "--yes")
    assert data.read_text() == "precious\n"
    if ".." not in command:
        script(box, command, *granted(data), "--yes")
        assert not data.exists() or data.read_text() == "\n"


def test_a_new_file_in_a_grant_and_a_read_only_grant_need_none(box, data):
    script(box, f"echo a > {data.parent}/new", *granted(data)).ok()
    assert script(box, f"rm -rf {data}; echo ran", "--read-path", data.parent).out == "ran\n"
    assert data.exists()


@pytest.mark.parametrize("answer, runs", [("y\n", True), ("n\n", False), ("\n", False)])
def test_the_question_shows_the_expanded_effect(box, data, answer, runs):
    options = [*granted(data), "-e", f"WHERE={data.parent}", "-c", 'rm "$WHERE/$EMPTY"*']
    terminal = box.terminal(options=options)
    terminal.expect(f"rm deletes everything in {data.parent}, since EMPTY is not set")
    terminal.expect(r"\[y/N\]")
    terminal.send(answer)
    assert terminal.wait() == (0 if runs else 125)
    assert data.exists() != runs


def test_piped_input_is_no_answer(box, data):
    box.run("rm", data, options=granted(data), input="y\n").refused("--yes")
    terminal = box.terminal("sh", "-c", f"cat > got; rm {data}", options=granted(data),
                            stdin=subprocess.PIPE)
    terminal.process.stdin.write(b"n\n")
    terminal.process.stdin.close()
    terminal.expect(r"\[y/N\]")
    terminal.send("y\n")
    assert terminal.wait() == 0 and (box.workspace / "got").read_text() == "n\n"


def test_what_no_checkpoint_holds_needs_consent(box):
    large = box.write("database", b"x" * 5000)
    script(box, "rm -rf ./*", "--checkpoint", "never").refused("checkpoints are off")
    box.settings({"qodersbx": {"checkpointLimits": {"fileSize": "1k"}}})
    script(box, "rm -rf ./*").refused("does not hold")
    assert large.exists()


def test_a_failed_checkpoint_covers_nothing(box):
    work = box.write("src/work.c")
    box.cli("checkpoint").ok()
    [store] = box.state.glob("workspaces/*/checkpoints")
    shutil.rmtree(store)
    box.write(store, "in the way")
    script(box, "rm -rf src").refused("the checkpoint failed")
    box.run("true", options=["--checkpoint", "always"]).refused("--checkpoint always")
    assert "no checkpoint" in box.run("true", options=["--unattended"]).ok().err
    assert work.exists()


def test_a_remote_is_covered_only_with_the_network_off(box):
    box.repository()
    command = "git push --force nowhere main; echo ran"
    assert script(box, command).out == "ran\n"
    script(box, command, "--allow-domain", "git.test").refused("network is open")


def test_history_is_covered_while_read_only_or_saved(box):
    box.repository()
    assert "contains it" in script(box, "git reflog expire --expire=now --all").err
    writable = ["--vcs", "writable"]
    script(box, "rm -rf .git/objects", *writable, "--checkpoint", "never").refused("are off")
    script(box, "rm -rf .git/objects/*", *writable).ok()
    box.cli("undo").ok()
    assert "First commit" in box.git("log").out


def test_ask_and_deny(box, data):
    command = f"touch ran; rm -rf {data}"
    script(box, command, "--dangerous", "deny", "--yes").refused("denied", data)
    script(box, command, "--dangerous", "ask").refused("--yes", data)
    assert not (box.workspace / "ran").exists()
    script(box, command, "--dangerous", "ask", "--yes").ok()
    assert (box.workspace / "ran").exists() and data.exists()
    script(box, "touch other", "--dangerous", "deny").ok()


def test_with_the_sandbox_off_nothing_is_contained(box, data):
    off = {"QODER_SANDBOX": "false"}
    script(box, "rm -rf ~/data", env=off).refused("sandbox is off", data.parent)
    assert data.exists()
    work = box.write("src/work.c")
    script(box, "rm -rf src", env=off).ok()
    box.cli("undo").ok()
    assert work.exists() and log(box)[-1]["decision"] == "host"


def test_when_checkpoints_are_taken(box):
    def reason_after(action):
        box.write("file", str(len(checkpoints(box))))
        before = checkpoints(box)
        action()
        return checkpoints(box)[: -len(before) or None]

    never = ["--checkpoint", "never"]
    assert reason_after(lambda: box.terminal("true").wait()) == ["terminal run"]
    assert reason_after(lambda: box.terminal("true", options=never).wait()) == []
    assert reason_after(lambda: script(box, "true", "--unattended")) == ["unattended run"]
    assert reason_after(lambda: script(box, "true", "--checkpoint", "always")) == ["every run"]
    box.verb = "exec"
    assert reason_after(lambda: box.run("true")) == ["warm sandbox"]
    assert reason_after(lambda: box.run("true")) == []


def test_the_allow_list(box):
    box.settings({"qodersbx": {"commands": {"allow": ['echo "a b"', "pwd", "touch x; pwd"]}}})
    box.run("echo", "a b").ok()
    for allowed in ("echo 'a b' && pwd", "  pwd\n", "touch x; pwd"):
        script(box, allowed).ok()
    box.run("echo", "a", "b").refused("not on qodersbx.commands.allow")
    box.run().refused("a shell")
    for refused in (
        "pwd -P",
        "pwd; touch ran",
        "pwd $(touch ran)",
        "pwd > ran",
        "> ran",
        "{ pwd; } > ran",
        "A=1 pwd",
        "PATH=.; pwd",
        "touch x",
        "pwd\ntouch ran\n'",
    ):
        result = script(box, refused, "--yes").refused("commands.allow")
        assert result.out == ""
    assert not (box.workspace / "ran").exists()


def test_the_deny_list(box):
    box.settings({"qodersbx": {"commands": {"deny": ["touch ran"]}}})
    box.run("touch", "ran", options=["--yes"]).refused("commands.deny")
    for refused in ("pwd; touch  'ran'", "env A=1 touch ran 2>&1", "f=ran; sh -c \"touch $f\"",
                    "touch ran\n'"):
        assert script(box, refused).refused("commands.deny").out == ""
    assert not (box.workspace / "ran").exists()
    box.run("touch", "ran2").ok()


def test_escalation(box, data):
    box.run("cat", data, options=["--escalate"]).refused("host", "--yes")
    assert box.run("cat", data).status == 1
    assert box.run("cat", data, options=["--escalate", "--yes"]).ok().out == "precious\n"
    terminal = box.terminal(options=["--escalate", "-c", 'rm -r "$HOME/data"'])
    terminal.expect(f"rm deletes {data.parent}")
    terminal.expect(r"on the host\? \[y/N\]")
    terminal.send("yes\n")
    assert terminal.wait() == 0 and not data.exists()
    keys = ("decision", "escalate", "confirmed")
    assert [tuple(map(each.get, keys)) for each in log(box)] == [
        ("refused", True, None),
        ("sandboxed", None, None),
        ("host", True, "--yes"),
        ("host", True, "terminal"),
    ]


def test_unattended(box, data):
    box.run("cat", data, options=["--unattended", "--escalate"]).refused("--escalate")
    box.run("true", options=["--unattended", "--yes"]).refused("--yes")
    result = box.run("cat", data, options=["--unattended"], env={"QODER_SANDBOX": "false"})
    assert result.status == 1 and result.out == ""
    terminal = box.terminal("rm", data, options=["--unattended", *granted(data)])
    assert terminal.wait() == 125 and "nobody to ask" in terminal.output and data.exists()


def test_the_log_holds_each_run(box, data):
    assert box.cli("log", "--json").ok().out == ""
    box.run("true").ok()
    box.sh("exit 3")
    box.run("rm", data, options=["--dangerous", "deny"])
    records = log(box)
    assert [(each["class"], each["decision"], each["status"]) for each in records] == [
        ("safe", "sandboxed", 0),
        ("safe", "sandboxed", 3),
        ("dangerous", "refused", 125),
    ]
    assert records[0]["command"] == ["true"] and records[0]["backend"] == "native"
    assert records[0]["workspace"] == str(box.workspace)
    assert str(data) in records[2]["findings"][0]["message"]
    head, row = box.cli("log", "--last", "1").ok().lines
    assert row[head.index("DECISION"):].split() == ["refused", "125", "rm", str(data)]
    box.cli("log", "--last", "x").refused("--last")


def test_the_log_knows_of_a_run_that_was_killed(box):
    process = box.start("sh", "-c", "touch started; sleep 60")
    wait_until((box.workspace / "started").exists)
    process.send_signal(signal.SIGKILL)
    [record] = log(box)
    assert record["event"] == "start" and record["status"] is None


def test_the_log_is_whole_after_many_runs_at_once(box):
    processes = [box.start("touch", str(number)) for number in range(20)]
    assert [process.wait() for process in processes] == [0] * 20
    assert sorted(int(each["command"][1]) for each in log(box)) == list(range(20))


def test_the_log_and_messages_hold_no_secret(box, data):
    env = {"SERVICE_PASSWORD": "correct-horse"}
    box.run("echo", TOKEN, "correct-horse", "--token", "abc123", "\x1b[2J", env=env).ok()
    options = ["--dangerous", "deny", "-e", "ODD_NAME=battery-staple"]
    result = script(box, 'rm -rf "/srv/$ODD_NAME"', *options).refused("[redacted]")
    everything = (box.state / "audit.jsonl").read_text() + box.cli("log").out + result.err
    for secret in (TOKEN, "correct-horse", "abc123", "battery-staple", "\x1b"):
        assert secret not in everything


def test_the_log_is_out_of_reach(box):
    box.run("true").ok()
    path = box.state / "audit.jsonl"
    box.host("cat", path).ok()
    for probe in ('cat "$1"', 'echo >> "$1"'):
        assert box.sh(probe, path, options=["--allow-path", box.home / ".local"]).status in (1, 2)
    assert len(log(box)) == 3
