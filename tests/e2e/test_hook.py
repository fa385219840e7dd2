"""`qodersbx hook`: the answer, the command that it makes, and the agent's settings."""

import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from support import engines, on
from support.waiting import wait_until

# The event, the shell tool, the key of the rewritten input, and the settings file.
AGENTS = {
    "claude": ("PreToolUse", "Bash", "updatedInput", ".claude/settings.json"),
    "qoder": ("PreToolUse", "Bash", "updatedInput", ".qoder/settings.json"),
    "codex": ("PreToolUse", "Bash", "updatedInput", ".codex/hooks.json"),
    "gemini": ("BeforeTool", "run_shell_command", "tool_input", ".gemini/settings.json"),
}
every_agent = pytest.mark.parametrize("agent", AGENTS)


@pytest.fixture(autouse=True)
def native(box):
    box.settings({"qodersbx": {"backend": "native"}})


def request(box, command, agent="claude", **more):
    event, tool, _, _ = AGENTS[agent]
    fields = {"hook_event_name": event, "tool_name": tool, "cwd": str(box.workspace)}
    return json.dumps({**fields, "tool_input": {"command": command, "timeout": 5e3}, **more})


def rewritten(box, command, **keywords):
    answer = box.cli("hook", "claude", input=request(box, command), **keywords).ok().json()
    return answer["hookSpecificOutput"]["updatedInput"]["command"]


def blocked(result, word):
    return result.status == 2 and not result.out and word in result.err


@every_agent
def test_the_answer_follows_the_protocol(box, agent):
    event, _, key, _ = AGENTS[agent]
    answer = box.cli("hook", agent, input=request(box, "printenv SANDBOX", agent)).ok().json()
    command = answer["hookSpecificOutput"][key]["command"]
    expected = {"hookEventName": event, key: {"command": command, "timeout": 5e3}}
    if agent != "gemini":
        expected["permissionDecision"] = "allow"
    assert answer == {"hookSpecificOutput": expected}
    assert box.host("sh", "-c", command).ok().out.startswith("qodersbx-")


def test_other_tools_are_left_alone_unless_they_run_a_command(box):
    def answer(**fields):
        return box.cli("hook", "claude", input=request(box, "ls", **fields)).ok().json()

    assert answer(tool_name="Read") == answer(tool_name="Monitor", tool_input={"ws": {}}) == {}
    assert "exec --enforce" in json.dumps(answer(tool_name="Monitor"))


def test_any_text_arrives_whole(box):
    text = "it's '' \\' \"$HOME\" `id` $(id) !! é \\\\ ; # *\n\t\r end\\"
    command = rewritten(box, f"cat <<'END'\n{text}\nEND\nexit 7")
    for shell in ("sh", "bash"):
        result = box.host(shell, "-c", command)
        assert (result.status, result.out) == (7, text + "\n")
    assert box.host("sh", "-c", rewritten(box, "")).ok().out == ""


@pytest.mark.parametrize("agent", ["claude", "qoder", "gemini"])
def test_the_workspace_is_the_project_and_the_folder_is_kept(box, agent):
    inner = box.mkdir("it's inner/.git").parent
    outside = box.mkdir(box.home / "outside")
    env = {f"{agent.upper()}_PROJECT_DIR": box.workspace}
    script = f"pwd; touch {box.workspace}/made {outside}/made"
    asked = request(box, script, agent, cwd=str(inner))
    answer = box.cli("hook", agent, input=asked, env=env, cwd=inner).ok().json()
    command = answer["hookSpecificOutput"][AGENTS[agent][2]]["command"]
    assert box.host("sh", "-c", command, cwd=inner).lines == [str(inner)]
    assert (box.workspace / "made").exists() and not (outside / "made").exists()


def workspace_of(box, agent, folder, session):
    """For a call in a conversation whose agent is now in `folder`."""
    env = {f"{agent.upper()}_PROJECT_DIR": folder}
    asked = request(box, "true", agent, cwd=str(folder), session_id=session)
    answer = box.cli("hook", agent, input=asked, env=env, cwd=folder).ok().json()
    words = shlex.split(answer["hookSpecificOutput"][AGENTS[agent][2]]["command"])
    return Path(words[words.index("--workspace") + 1])


@every_agent
def test_a_conversation_keeps_its_workspace(box, agent):
    first, other, nested = map(box.repository, ("a $b", box.home / "other", "a $b/in"))
    for folder in (first, other, nested):
        assert workspace_of(box, agent, folder, "../one") == first
    box.cli("clean", "--all").ok()
    assert workspace_of(box, agent, other, "../one") == first
    assert workspace_of(box, agent, other, "two") == other
    moved = first.rename(box.home / "moved")
    assert workspace_of(box, agent, moved, "../one") == moved


def test_qoder_can_enter_a_worktree_of_its_project(box):
    box.repository()
    box.git("worktree", "add", "-q", ".qoder/worktrees/one")
    for folder in (box.workspace, box.workspace / ".qoder/worktrees/one", box.workspace):
        assert workspace_of(box, "qoder", folder, "one") == folder


@on()
def test_a_call_runs_in_its_own_folder_or_not_at_all(box):
    box.repository()
    other, shared = box.repository(box.home / "other"), box.mkdir(box.home / "shared")
    denied, kept = box.mkdir("private"), box.write("build/kept")
    sandbox = {"allowedPaths": [str(shared)]}
    if box.backend in engines.IMAGE_BACKENDS:
        sandbox["image"] = box.image
    own = {"backend": box.backend, "denyPaths": [str(denied)]}
    box.settings({"tools": {"sandbox": sandbox}, "qodersbx": own})

    def call(folder):
        asked = request(box, "pwd; rm -rf build; touch made", "codex", cwd=str(folder))
        answer = box.cli("hook", "codex", input=asked).ok().json()["hookSpecificOutput"]
        return box.host("sh", "-c", answer["updatedInput"]["command"], cwd=folder)

    for folder in (other, denied):
        call(folder).refused("was not run", folder)
        assert kept.exists() and not (folder / "made").exists()
    assert call(shared).ok().lines == [str(shared)] and (shared / "made").exists()
    call(box.workspace).ok()
    assert not kept.exists()


def test_the_shells_of_an_agent_run_in_their_own_folder_or_not_at_all(box):
    box.settings({"security": {"toolSandboxing": True}, "qodersbx": {"backend": "native"}})
    other, gone = box.repository(box.home / "other"), box.mkdir("gone")
    script = f"""#!/bin/sh
        bash -c pwd
        cd {other}; bash -c 'touch made'; echo $?
        cd {gone}; rmdir {gone}; bash -c 'touch made'; echo $?"""
    agent = box.write(box.root / "agent", script, 0o755)
    result = box.cli("agent", "--workspace", box.workspace, agent, cwd=box.home).ok()
    assert result.lines == [str(box.workspace), "125", "125"] and str(other) in result.err
    assert not (box.workspace / "made").exists() and not (other / "made").exists()


def test_nothing_turns_the_sandbox_off(box):
    target = box.home / "planted"
    box.settings({"tools": {"sandbox": False}, "qodersbx": {"backend": "native"}})
    touch = f"touch {target}"
    own = shutil.copy(box.binary, box.workspace / "qodersbx")
    commands = [
        touch,
        f"QODER_SANDBOX=0 {own} -- {touch}",
        f"{own} exec --enforce --workspace {box.home} -c '{touch}'",
        rewritten(box, "true") + f"; {touch}",
    ]
    for env in ({"QODER_SANDBOX": "0"}, {"SANDBOX": "stray", "container": "some"}):
        for command in commands:
            wrapped = rewritten(box, f"echo began; {command}", env=env)
            assert box.host("sh", "-c", wrapped, env=env).lines[0] == "began"
            assert not target.exists(), command
    box.host("sh", "-c", commands[1]).ok()
    assert target.exists()


def test_a_program_or_settings_in_the_workspace_cannot_be_changed(box):
    own = box.write("build/qodersbx", box.binary.read_bytes(), 0o755)
    settings = box.write("dotfiles/claude.json", "{}")
    box.link(box.home / ".claude/settings.json", settings)
    asked = request(box, f"rm {own} {settings}; mv build moved; touch made")
    answer = box.host(own, "hook", "claude", input=asked).ok().json()
    command = answer["hookSpecificOutput"]["updatedInput"]["command"]
    assert command.startswith(f"{box.state}/")
    box.host("sh", "-c", command).ok()
    assert own.exists() and settings.exists() and (box.workspace / "made").exists()

    assert "copy" in box.host(own, "hook", "claude", "--install").ok().err
    installed = json.loads(settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    own.unlink()
    box.cli("clean", "--all").ok()
    assert "updatedInput" in box.host("sh", "-c", installed, input=asked).ok().out
    shutil.rmtree(box.state / "programs")
    assert box.host("sh", "-c", installed, input=asked).status == 2


def test_every_failure_blocks(box):
    good = request(box, "ls")
    for text, word in [
        ("", "request"),
        (good[:-1], "request"),
        ("[]", "tool_name"),
        (request(box, ["ls"]), "not a string"),
        (request(box, "ls\0; id"), "NUL"),
        (request(box, "ls", hook_event_name="PostToolUse"), "PreToolUse"),
        (request(box, "ls", cwd=str(box.home)), "home folder"),
        (request(box, "ls", cwd=str(box.home / "gone")), "gone"),
    ]:
        assert blocked(box.cli("hook", "claude", input=text), word), text
    for arguments in ([], ["nobody"], ["claude", "codex"]):
        assert blocked(box.cli("hook", *arguments, input=good), "gemini")
    assert blocked(box.cli("hook", "claude", "--install", "--uninstall"), "only one")
    with open("/dev/full", "w") as full:
        assert blocked(box.cli("hook", "claude", input=good, stdout=full), "standard output")
    box.settings("{ broken")
    assert blocked(box.cli("hook", "claude", input=good), "settings.json")


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_crash_blocks(box, number):
    hook = box.spawn([box.binary, "hook", "claude"])

    def workers():
        with open(f"/proc/{hook.pid}/task/{hook.pid}/children") as children:
            return children.read().split()

    wait_until(workers)
    os.kill(int(workers()[0]), number)
    assert hook.wait(60) == 2 and b"signal" in hook.stderr.read()


def test_a_hook_that_is_stuck_blocks_before_any_agent_gives_up(box):
    """Gemini CLI, the least patient, waits for a minute, and until the streams are closed."""
    hook = box.spawn([box.binary, "hook", "gemini"])
    assert hook.wait(59) == 2
    assert b"took too long" in hook.stderr.read() and not hook.stdout.read()


@every_agent
def test_the_installed_hook_answers(box, agent):
    event, tool, key, name = AGENTS[agent]
    box.cli("hook", agent, "--install").ok()
    [group] = json.loads((box.home / name).read_text())["hooks"][event]
    assert tool in group["matcher"].split("|")
    answer = box.host("sh", "-c", group["hooks"][0]["command"], input=request(box, "ls", agent))
    assert key in answer.ok().json()["hookSpecificOutput"]


OTHER = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint \\"]}\\""}]}'


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "model": 1.50 // why\n}\n',
        '\ufeff{\r\n\t"a": [], /* } */\r\n}',
        '{"hooks": {"PostToolUse": []}, "z": "é"}',
        '{"hooks": {"PreToolUse": [' + OTHER + "]}}",
        '{"hooks": {"PreToolUse": [\n' + OTHER + ", // mine\n]}}",
    ],
)
def test_install_and_uninstall_keep_all_else_and_can_be_repeated(box, text):
    real = box.write(box.home / "dotfiles/claude.json", text, 0o640)
    link = box.link(box.home / "moved/settings.json", real)
    box.env["CLAUDE_CONFIG_DIR"] = link.parent
    assert "Added" in box.cli("hook", "claude", "--install").ok().out
    installed = real.read_bytes()
    assert installed.count(b"hook claude") == 3
    assert "already" in box.cli("hook", "claude", "--install").ok().out
    assert real.read_bytes() == installed
    for word in ("Removed", "no hook"):
        assert word in box.cli("hook", "--uninstall", "claude").ok().out
        assert real.read_bytes() == text.encode()
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640


def test_install_replaces_an_older_entry(box):
    ours, other = ({"command": command} for command in ("/old/qodersbx hook claude", "lint"))
    groups = [{"hooks": [ours, other]}, {"hooks": [ours]}, {"hooks": [other, ours]}]
    path = box.write(box.home / ".claude/settings.json", {"hooks": {"PreToolUse": groups}})
    box.cli("hook", "claude", "--install").ok()
    *kept, added = json.loads(path.read_text())["hooks"]["PreToolUse"]
    assert kept == [{"hooks": [other]}] * 2
    assert added["hooks"][0]["command"] == f"{box.binary} hook claude || exit 2"


@pytest.mark.parametrize("text", ["{ broken", "[]", '{"hooks": 1}', '{"hooks":{"PreToolUse":{}}}'])
def test_settings_that_cannot_be_read_are_left_alone(box, text):
    path = box.write(box.home / ".claude/settings.json", text)
    assert blocked(box.cli("hook", "claude", "--install"), str(path))
    assert path.read_text() == text
