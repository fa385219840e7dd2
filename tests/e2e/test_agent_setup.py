"""What a confined agent gets of its user's set-up. Scripts stand in for the agents."""

import json
import tomllib

import pytest
from support import on
from test_agent import install

TOKEN = "ghp_" + "a1B2" * 9
RANDOM = "x7Kq2Lm9Zp4Rt8Vw3Yb6"


def inside(box, script, *options, name="claude", **keywords):
    box.write("script", script)
    if not (box.home / f".npm-global/bin/{name}").exists():
        install(box, name, "exec sh script")
    return box.cli("agent", *box.backend_options, *options, name, **keywords)


@on("native", "bwrap", "docker", "podman", "runsc", users=["ordinary"])
def test_the_setup_is_there_and_cannot_be_changed(box):
    box.prefers_host = True
    folder = box.home / ".claude"
    box.write(folder / "CLAUDE.md", "instructions\n")
    box.write(folder / "settings.json", {"model": "one"})
    box.write(folder / "commands/tidy.md", "command\n")
    box.write(folder / "commands/.env", f"TOKEN={TOKEN}\n")
    box.write(box.home / ".agents/skills/one/SKILL.md", "skill\n")
    box.link(folder / "skills/one", "../../.agents/skills/one")
    box.write(folder / ".credentials.json", TOKEN)
    box.write(folder / "projects/one/talk.jsonl", TOKEN)
    script = f"""
        cd $CLAUDE_CONFIG_DIR
        for file in CLAUDE.md settings.json commands/tidy.md skills/one/SKILL.md; do
            echo spoilt >> $file; rm -f $file; mv $file away
        done 2>/dev/null
        mv commands skills /tmp 2>/dev/null; mkdir skills/new 2>/dev/null
        cat CLAUDE.md commands/tidy.md skills/one/SKILL.md ~/.claude/commands/tidy.md
        grep -c model settings.json; ls skills
        grep -Rs ghp_ . ~/ {folder}; echo kept > own; cat own
    """
    expected = ["instructions", "command", "skill", "command", "1", "one", "kept"]
    assert inside(box, script).ok().lines == expected
    assert inside(box, script).ok().lines == expected
    control = inside(box, f"cat {folder}/commands/.env", "--read-path", folder / "commands/.env")
    assert TOKEN in control.out


def test_settings_lose_their_secrets_and_nothing_else(box):
    rules = {"deny": ["Bash(curl --token=abcdefghijk *)", "Read(*.key)"], "allow": ["Bash(ls)"]}
    kept = {"apiKeyHelper": "~/key.sh", "maxTokens": 5, "permissions": rules}
    variables = {"PLAIN": "words", "NAMED_TOKEN": "${OTHER}", "MAX_THINKING_TOKENS": "8000"}
    hosts = {"type": "command", "command": "/usr/bin/qodersbx hook claude || exit 2"}
    own = {"type": "command", "command": "notify --password $WORD"}
    settings = {**kept, "env": {**variables, "DB_PASSWORD": "hunter22", "ODD": RANDOM}}
    settings["hooks"] = {"PreToolUse": [{"hooks": [hosts, own]}]}
    box.write(box.home / ".claude/settings.json", settings)
    server = {"command": "serve", "args": ["--api-key", "hunter22", "--port", "80", TOKEN]}
    remote = {
        "url": "https://me:hunter22@a.test/mcp",
        "headers": {"Authorization": "Bearer hunter22"},
    }
    projects = {
        str(box.workspace): {"mcpServers": {"near": remote}},
        "/x": {"mcpServers": {"far": {}}},
    }
    state = {"mcpServers": {"own": server}, "projects": projects, "primaryApiKey": "hunter22"}
    box.write(box.home / ".claude.json", state)

    result = inside(box, "cat $CLAUDE_CONFIG_DIR/settings.json").ok()
    assert result.json() == {**kept, "env": variables, "hooks": {"PreToolUse": [{"hooks": [own]}]}}
    assert "env.DB_PASSWORD, env.ODD" in result.err
    servers = inside(box, "cat /.qodersbx/servers.json").ok()
    assert list(servers.json()["mcpServers"]) == ["own", "near"]
    assert servers.json()["mcpServers"]["own"]["args"][2:4] == ["--port", "80"]
    assert not any(secret in servers.out + servers.err for secret in ("hunter22", TOKEN))


def test_toml_settings_too(box):
    text = f"""
        model = "one" # was hunter22
        [model_providers.own]
        base_url = "https://gateway.test/v1"
        env_key = "OWN_API_KEY"
        experimental_bearer_token = "hunter22"
        [mcp_servers.own]
        args = ["--token", 'hunter22', "plain"]
        env = {{ A = "{TOKEN}", B = "b" }}
    """
    box.write(box.home / ".codex/config.toml", text)
    script = "cat $CODEX_HOME/config.toml; echo \"key = '$OWN_API_KEY'\""
    result = inside(box, script, name="codex", env={"OWN_API_KEY": RANDOM}).ok()
    settings = tomllib.loads(result.out)
    assert settings["model_providers"]["own"]["env_key"] == "OWN_API_KEY"
    server = settings["mcp_servers"]["own"]
    assert server["args"][2] == "plain" and server["env"]["B"] == "b"
    assert len(server["key"]) == len(RANDOM)
    assert not any(secret in result.out for secret in ("hunter22", TOKEN, RANDOM))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_as_people_save_them(box, encoding):
    text = '{\r\n  // mine\r\n  "permissions": {"deny": ["Bash(é)",],},\r\n}'
    box.write(box.home / ".claude/settings.json", text.encode(encoding))
    result = inside(box, "cat $CLAUDE_CONFIG_DIR/settings.json")
    assert result.ok().json() == {"permissions": {"deny": ["Bash(é)"]}}


BROKEN = [
    ("claude", "settings.json", '{"permissions": {"deny": [}', "line 1"),
    ("claude", "settings.json", json.dumps({"permissions": {"deny": "Bash"}}), "list of strings"),
    ("codex", "config.toml", "\nmodel = one", "line 2"),
    ("gemini", "settings.json", "[]", "expected an object"),
]


@pytest.mark.parametrize("name, file, text, cause", BROKEN)
def test_a_broken_file_keeps_the_agent_from_starting(box, name, file, text, cause):
    path = box.write(box.home / f".{name}" / file, text)
    inside(box, "touch ran", name=name).refused(path, cause)
    assert not (box.workspace / "ran").exists()


def test_what_cannot_come_in_is_named(box):
    program = box.write(box.home / "servers/own", "", 0o755)
    box.write(box.home / ".claude.json", {"mcpServers": {"old": {"url": "https://a.test/sse"}}})
    line = {"command": str(program)}
    settings = box.write(box.home / ".claude/settings.json", {"model": "one", "statusLine": line})
    box.write(box.home / ".claude/commands/private.md", "private words")
    script = "cat $CLAUDE_CONFIG_DIR/settings.json $CLAUDE_CONFIG_DIR/commands/*"
    assert "private words" in inside(box, script).out
    result = inside(box, script, "--deny-path", settings, "--deny-path", "~/.claude/*/private.md")
    assert "private words" not in result.out and "model" not in result.out
    assert f"starts without {settings}" in result.err
    assert f"--read-path {program.parent}" in result.err and "the gateway: old" in result.err


def test_a_link_left_in_the_login_leads_nowhere(box):
    outside = box.mkdir(box.home / "outside")
    inside(box, f"cd $CLAUDE_CONFIG_DIR; ln -s {outside} skills; ln -s {outside}/x CLAUDE.md").ok()
    box.write(box.home / ".claude/skills/one/SKILL.md", "skill\n")
    box.write(box.home / ".claude/CLAUDE.md", "words\n")
    result = inside(box, "cd $CLAUDE_CONFIG_DIR; cat CLAUDE.md skills/one/SKILL.md")
    assert result.ok().lines == ["words", "skill"] and not list(outside.iterdir())


@on("native", "docker", "runsc", users=["ordinary"])
def test_a_server_has_its_own_sandbox_and_none_of_the_agents_keys(box):
    answer = '{"jsonrpc":"2.0","id":1,"result":{"in":"%s %s %s"}}\\n'
    script = f"read line; printf '{answer}' $SANDBOX $WORD ${{ANTHROPIC_API_KEY-none}}; read line"
    server = {"command": "sh", "args": ["-c", script], "env": {"WORD": "${GIVEN:-unset}"}}
    box.write(box.home / ".claude.json", {"mcpServers": {"own": server}})
    ping = '{"jsonrpc":"2.0","id":1,"method":"ping"}'
    box.write("claude", f"#!/bin/sh\necho $SANDBOX; echo '{ping}' | /.qodersbx/mcp-0\n", 0o755)
    box.env.update(ANTHROPIC_API_KEY=RANDOM, GIVEN="given")
    agents, reply = box.cli("agent", *box.backend_options, "./claude").ok().lines
    servers, *rest = json.loads(reply)["result"]["in"].split()
    assert servers.startswith("qodersbx-") and servers != agents and rest == ["given", "none"]


def test_an_entry_with_a_gateway_of_its_own_keeps_its_options(box):
    granted = box.write(box.home / "granted", "words")
    script = """read line; echo '{"jsonrpc":"2.0","id":1,"result":"'$(cat "$0")'"}'; read line"""
    ping = """echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' | /.qodersbx/mcp-0"""

    def start(folder):
        given = box.write(folder / "given.json", {"qodersbx": {"readOnlyPaths": [str(granted)]}})
        words = ["mcp", "run", "--settings", str(given), "sh", "-c", script, str(granted)]
        server = {"command": str(box.binary), "args": words}
        box.write(box.home / ".claude.json", {"mcpServers": {"own": server}})
        return inside(box, ping)

    assert start(box.home).ok().json()["result"] == "words"
    start(box.workspace).refused("could change", "given.json")
