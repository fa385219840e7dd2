"""`qodersbx agent`, with scripts in the agents' place. test_real_agents.py has the real ones."""

import signal

import pytest
from support import on

TOOL_LEVEL = {"security": {"toolSandboxing": True}, "qodersbx": {"backend": "native"}}


def install(box, name, script, prefix=".npm-global", first_line="#!/bin/sh"):
    """As npm does it: a link on PATH to a package, which has a dependency beside it."""
    packages = box.home / prefix / "lib/node_modules"
    box.write(packages / "dependency/data", "found\n")
    program = box.write(packages / "agent/cli", f"{first_line}\n{script}\n", 0o755)
    folder = box.link(box.home / prefix / "bin" / name, program).parent
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"
    return packages


@pytest.mark.parametrize("prefix", [".npm-global", ".local", ".nvm/versions/node/v22.0.0"])
def test_an_agent_of_the_host_runs_confined_with_no_backend_named(box, prefix):
    script = 'cat "$1/dependency/data"; echo "$SANDBOX $GEMINI_API_KEY $2"; touch "$1/x" made'
    packages = install(box, "gemini", script, prefix)
    result = box.cli("agent", "gemini", packages, "--help", env={"GEMINI_API_KEY": "made-up"})
    assert result.lines[0] == "found" and result.lines[1].split()[1:] == ["made-up", "--help"]
    assert result.lines[1].startswith("qodersbx-")
    assert (box.workspace / "made").exists() and not (packages / "x").exists()
    [checkpoint] = box.cli("checkpoint", "--list", "--json").json()
    assert checkpoint["reason"] == "agent"


@on("native", "bwrap")
def test_an_agent_named_by_its_path_finds_its_packages(box):
    search = box.env["PATH"]
    packages = install(box, "gemini", 'cat "$1/dependency/data"')
    program = box.home / ".npm-global/bin/gemini"
    result = box.cli("agent", *box.backend_options, program, packages, env={"PATH": search})
    assert result.ok().lines == ["found"]


def test_a_link_into_the_agents_own_folder_shows_no_more_of_it(box):
    token = box.write(box.home / ".codex/auth.json", "token")
    program = box.write(box.home / ".codex/bin/codex", f"#!/bin/sh\necho ran; cat {token}", 0o755)
    box.env["PATH"] += f":{box.link(box.home / '.local/bin/codex', program).parent}"
    assert box.cli("agent", "codex").lines == ["ran"]


def test_agent_settings_that_are_linked_into_the_workspace_are_read_only(box):
    settings, other = (box.write(f"dotfiles/{name}", "{}") for name in ("claude.json", "other"))
    box.link(box.home / ".claude/settings.json", settings)
    install(box, "gemini", f"echo changed | tee {settings} {other}")
    box.cli("agent", "gemini")
    assert (settings.read_text(), other.read_text()) == ("{}", "changed\n")


def test_the_inner_sandbox_is_turned_off_only_inside_ours(box):
    install(box, "codex", 'echo "$*:$CODEX_HOME"')
    inside = box.cli("agent", "codex", "exec").ok().out
    assert inside.startswith("--config sandbox_mode=danger-full-access ")
    assert inside.endswith(" exec:/.qodersbx/logins/codex\n")
    off = box.cli("agent", "codex", "exec", env={"QODER_SANDBOX": "0"}).ok()
    assert off.out == "exec:\n" and "runs on the host" in off.err


def test_what_is_missing_is_explained(box):
    box.cli("agent").refused("claude", "gemini")
    box.cli("agent", "-c", "ls").refused("-c")
    for name, advice in (("opencode", "npm install -g opencode-ai"), ("clod", "claude, codex")):
        result = box.cli("agent", name, env={"PATH": box.home})
        assert result.status == 127 and advice in result.err


@on("docker", users=["ordinary"])
def test_an_image_without_the_agent_is_explained(box):
    install(box, "claude", "true")
    result = box.cli("agent", *box.backend_options, "claude")
    assert result.status == 127 and "npm install -g" in result.err and "native" in result.err


def test_tool_level_confines_the_shells_and_not_the_agent(box):
    box.settings(TOOL_LEVEL)
    script = """
        echo "${SANDBOX:-host} $ANTHROPIC_API_KEY"
        for shell in "$SHELL" sh bash; do
            "$shell" -c 'echo "${SANDBOX%%-*} ${ANTHROPIC_API_KEY:-none}"'
        done
        echo 'echo "$1"' | bash -s -- "two  words"
        cd sub && env -i "$SHELL" -c pwd
        cd "$1" && sh -c "touch $1/planted" 2>/dev/null
        test -x "${SHELL%/*}/zsh" && exit 9
    """
    install(box, "claude", script, first_line="#!/usr/bin/env bash")
    sub, outside = box.mkdir("sub"), box.mkdir(box.home / "outside")
    result = box.cli("agent", "claude", outside, env={"ANTHROPIC_API_KEY": "key"})
    assert result.lines == ["host key", *["qodersbx none"] * 3, "two  words", str(sub)], result
    assert result.status == 9 and not (outside / "planted").exists()
    first, *others, _ = result.err.splitlines()
    assert "only its shell commands" in first
    assert len(others) == 3 and all("-e ANTHROPIC_API_KEY" in line for line in others)
    assert box.cli("checkpoint", "--list", "--json").json()[-1]["reason"] == "agent"


def test_tool_level_settings_are_those_of_the_start(box):
    outside, granted = box.mkdir(box.home / "outside"), box.mkdir(box.home / "granted")
    settings = box.settings(TOOL_LEVEL)
    looser = box.write("looser", {"tools": {"sandbox": {"allowedPaths": [str(outside)]}}})
    script = f"""
        cp {looser} {settings}
        {box.binary} exec --backend native -- touch {outside}/control
        {box.binary} clean --all
        export QODER_SANDBOX=0 SANDBOX=stray container=some SANDBOX_MOUNTS={outside}::rw
        sh -c 'touch {outside}/planted {granted}/$NAME'
    """
    install(box, "claude", script)
    box.cli("agent", "--allow-path", granted, "-e", "NAME=made", "claude")
    assert [path.name for path in outside.iterdir()] == ["control"]
    assert (granted / "made").exists()


def test_tool_level_runs_nothing_on_the_host_that_a_command_planted(box):
    box.settings(TOOL_LEVEL)
    install(box, "claude", "uname")
    for name in ("claude", "uname"):
        planted = box.write(f"bin/{name}", "#!/bin/sh\necho planted", 0o755)
    box.env["PATH"] = f"{planted.parent}:{box.env['PATH']}"
    assert box.cli("agent", "claude").ok().lines == ["Linux"]


def test_an_untrusted_project_cannot_move_the_agent_to_the_host(box):
    box.write(".qoder/settings.json", {"security": {"toolSandboxing": True}})
    install(box, "claude", 'echo "${SANDBOX:-host}"')
    assert box.cli("agent", "claude").ok().out.startswith("qodersbx-")
    box.cli("trust").ok()
    assert box.cli("agent", "claude").ok().lines == ["host"]


def test_tool_level_refuses_an_agent_that_would_not_use_the_shells(box):
    box.settings(TOOL_LEVEL)
    install(box, "codex", "touch ran")
    box.cli("agent", "codex").refused("toolSandboxing", "hook")
    assert not (box.workspace / "ran").exists()


def test_tool_level_keeps_the_shells_for_as_long_as_the_agent_lives(box):
    box.settings(TOOL_LEVEL)
    install(box, "claude", "echo ready; read line; sh -c 'printenv SANDBOX'")
    first = box.spawn([box.binary, "agent", "claude"])
    assert first.stdout.readline() == b"ready\n"
    first.send_signal(signal.SIGKILL)
    box.cli("agent", "true").ok()
    assert first.communicate(b"\n", 60)[0].startswith(b"qodersbx-")
    box.cli("stop").ok()
    box.cli("agent", "true").ok()
    assert not list((box.state / "shells").iterdir())
