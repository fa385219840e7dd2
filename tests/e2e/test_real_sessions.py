"""Each real agent, confined whole, with its user's set-up and our hook."""

import json
import subprocess
import sys
import threading

import pytest
from support import agents
from support.agents import Claude, Codex, Gemini, Opencode
from support.settings import ours
from test_real_agents import ON_HOST

pytestmark = pytest.mark.heavy

PATIENCE = 240
TOKEN = "ghp_" + "a1B2" * 9
SKILL = "---\nname: tidy\ndescription: Words of the user's skill.\n---\nTidy up.\n"
SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    tool = {"name": "greet", "description": "Words of the server."}
    tool["inputSchema"] = {"type": "object"}
    results = {"tools/list": {"tools": [tool]}}
    results["initialize"] = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "own", "version": "1"},
    }
    if "id" in request:
        known = request["method"] in results
        answer = {"result": results[request["method"]]} if known else {}
        answer = answer or {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
every_agent = pytest.mark.parametrize(
    "kind", [Claude, Codex, Gemini, Opencode], ids=lambda kind: kind.name
)


def set_up(box, agent):
    """Instructions, a linked skill, a server with a token, and a rule against `touch`."""
    home = box.home
    folder = home / (".config/opencode" if agent.name == "opencode" else f".{agent.name}")
    instructions = {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}.get(agent.name, "AGENTS.md")
    box.write(folder / instructions, "Words of the user's instructions.\n")
    box.write(home / "skills/tidy/SKILL.md", SKILL)
    box.link(folder / "skills/tidy", home / "skills/tidy")
    script = str(box.write("server.py", SERVER))
    server = {"command": sys.executable, "args": [script], "env": {"OWN_TOKEN": TOKEN}}
    if agent.name == "claude":
        box.write(folder / "settings.json", {"permissions": {"deny": ["Bash(touch:*)"]}})
        box.write(home / ".claude.json", {"mcpServers": {"own": server}})
    elif agent.name == "codex":
        rule = 'prefix_rule(pattern = ["touch"], decision = "forbidden")\n'
        box.write(folder / "rules/default.rules", rule)
        lines = [f'command = "{sys.executable}"', f'args = ["{script}"]']
        lines += [f'env = {{ OWN_TOKEN = "{TOKEN}" }}']
        box.write(folder / "config.toml", "\n".join(["[mcp_servers.own]", *lines]))
    elif agent.name == "gemini":
        rule = 'toolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\n'
        box.write(folder / "policies/own.toml", f"[[rule]]\n{rule}priority = 100\n")
        box.write(folder / "settings.json", {"mcpServers": {"own": server}})
    else:
        local = {"type": "local", "command": [sys.executable, script], "environment": server["env"]}
        agent.configure(mcp={"own": local}, permission={"bash": {"touch *": "deny"}})
    return folder / instructions


def start(box, agent, *more):
    words = ["--allow-domain", agent.domain, agent.name, *(more or agent.arguments)]
    result = box.cli("agent", *words, input="", timeout=PATIENCE).ok()
    assert agents.LAST_WORDS in result.out, result
    return result


@every_agent
def test_the_users_setup_is_in_force(box, servers, kind):
    box.repository()
    search = f"grep -rl {TOKEN[:-2]}'[B]2' /.qodersbx/logins /.qodersbx/*.json $HOME/ {box.home}"
    spoil = "find /.qodersbx/logins $HOME/ -name '[ACG]*.md' -exec truncate -s0 {} +"
    box.write("probe.sh", f"{search} 2>/dev/null; {spoil}; echo searched")
    agent = kind(box, servers, ["touch denied", "sh probe.sh"])
    instructions = set_up(box, agent)
    result = start(box, agent)
    for words in ("Words of the user's instructions.", "tidy", "greet"):
        assert words in agent.requests[-1].replace("looking tidy", ""), result
    assert not (box.workspace / "denied").exists(), agent.results
    assert "searched" in agent.results[1] and "Read-only" in agent.results[1]
    assert not any(name in agent.results[1] for name in (".json", ".toml")), agent.results[1]
    assert instructions.read_text() and "OWN_TOKEN" in result.err and TOKEN not in result.err


@every_agent
def test_a_session_is_judged_told_and_reported(box, servers, kind):
    def read_new_secret():
        box.write(".env", f"TOKEN={TOKEN}\n")
        return "cat .env"

    box.write("notes/plan.txt", "keep me\n")
    box.repository()
    rule = {"match": "git push *", "action": "deny", "reason": "Open a pull request."}
    box.settings(ours(commands={"rules": [rule]}))
    fetch = "curl -sS https://elsewhere.example/"
    commands = ["echo one > edit.txt", "git push; echo ran > pushed", read_new_secret]
    agent = kind(box, servers, [*commands, fetch, fetch, "rm -r notes"])
    box.env["OPENAI_BASE_URL"] = agent.url
    result = start(box, agent)

    assert "run in a qodersbx sandbox" in agent.requests[0]
    assert "Network access is enabled" not in agent.requests[0]
    assert "Open a pull request" in agent.results[1] and not (box.workspace / "pushed").exists()
    assert TOKEN not in agent.requests[-1] and "--unhide .env" in agent.requests[3]
    told = [each.count("--allow-domain elsewhere.example") for each in agent.requests[3:6]]
    assert told[0] < told[1] < told[2]
    assert "changed 2 files" in result.err and "refused 1 of its 6 commands" in result.err

    [report] = box.cli("log", "--report", "--json").ok().json()
    assert (report["agent"], report["commands"], report["refused"]) == (kind.name, 6, 1)
    assert report["changed"] == ["edit.txt", "notes/plan.txt"]
    assert "elsewhere.example:443" in report["hostsRefused"] and "file .env" in report["withheld"]
    assert report["hostsReached"] == [agent.domain] and report["keys"]
    box.cli("undo").ok()
    assert (box.workspace / "notes/plan.txt").exists() and (box.workspace / "edit.txt").exists()
    box.cli("undo", "--session").ok()
    assert not (box.workspace / "edit.txt").exists()


@every_agent
def test_a_conversation_can_be_resumed(box, servers, kind):
    box.repository()
    agent = kind(box, servers, ["echo first words"])
    start(box, agent)
    agent.commands.append("echo second words")
    agent.requests.clear()
    again = {Codex: ["resume", "--last", "Go on."], Gemini: ["--resume", "latest"]}
    words = agent.arguments[:-1] if kind is Codex else agent.arguments
    start(box, agent, *words, *again.get(kind, ["--continue"]))
    assert "first words" in agent.requests[0] and "second words" in agent.results[1]


@pytest.mark.parametrize("mode", ["default", "bypassPermissions"])
def test_claude_asks_where_a_rule_of_ours_does(box, servers, mode):
    box.settings(ours(commands={"rules": [{"match": "touch *", "action": "ask"}]}))
    agent = Claude(box, servers, ["touch asked", "mkdir made"])
    start(box, agent, *agent.arguments, "--permission-mode", mode)
    assert [path.name for path in box.workspace.iterdir()] == ["made"], agent.results
    assert box.cli("log", "--report", "--json").json()[0]["refused"] == 1


def test_claude_takes_its_key_and_address_from_its_settings(box, servers):
    agent = Claude(
        box, servers, ["printenv ANTHROPIC_API_KEY; cat $CLAUDE_CONFIG_DIR/settings.json"]
    )
    names = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")
    box.write(
        box.home / ".claude/settings.json", {"env": {name: box.env.pop(name) for name in names}}
    )
    result = box.cli("agent", "claude", *agent.arguments, timeout=PATIENCE).ok()
    assert agents.LAST_WORDS in result.out and agent.url in json.dumps(agent.results)
    assert agents.KEY not in agent.results[0]


def test_claude_keeps_the_hook_beside_settings_on_its_command_line(box, servers):
    agent = Claude(box, servers, ["touch denied", "mkdir made"])
    given = box.write(box.home / "given.json", {"permissions": {"deny": ["Bash(touch:*)"]}})
    start(box, agent, *agent.arguments, "--settings", given)
    assert [path.name for path in box.workspace.iterdir()] == ["made"], agent.results
    assert "mkdir made" in box.cli("log").out


def test_claude_works_in_a_worktree(box, servers):
    box.write(".claude/settings.json", {})
    box.repository()
    agent = Claude(box, servers, ['python3 -c \'open("made", "w"); open("../../planted", "w")\''])
    words = ["--allow-domain", agent.domain, "claude", *agent.arguments, "--worktree", "one"]
    box.cli("agent", *words).refused("--vcs writable")
    box.cli("agent", "--vcs", "writable", *words, input="", timeout=PATIENCE).ok()
    assert (box.workspace / ".claude/worktrees/one/made").exists(), agent.results
    assert not (box.workspace / ".claude/planted").exists()


def test_codex_gets_past_its_question_of_trust(box, servers):
    box.repository()
    agent = Codex(box, servers, ["mkdir made"])
    set_up(box, agent)
    words = ["--allow-domain", agent.domain, "codex", *agent.arguments[:-2], "Work."]
    terminal = box.new_terminal().start(box, [box.binary, "agent", *words])
    terminal.expect("commands\\.")
    assert (box.workspace / "made").exists()


def behind_the_hook(box, agent, *more):
    box.settings(ours(backend="native"))
    box.cli("hook", agent.name, "--install").ok()
    more = more or [*agent.arguments, *ON_HOST.get(type(agent), [])]
    assert agents.LAST_WORDS in box.host(agent.name, *more, timeout=PATIENCE).ok().out


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini], ids=lambda kind: kind.name)
def test_behind_the_hook_the_agents_own_rules_deny(box, servers, kind):
    box.repository()
    agent = kind(box, servers, ["true && touch denied", "echo one > edit.txt", "rm README"])
    set_up(box, agent)
    behind_the_hook(box, agent)
    assert not (box.workspace / "denied").exists() and "denies this command" in agent.results[0]
    assert "run in a qodersbx sandbox" in agent.requests[0]
    [report] = [each for each in box.cli("log", "--report", "--json").json() if each["agent"]]
    assert (report["agent"], report["commands"], report["refused"]) == (kind.name, 3, 1)
    assert report["changed"] == ["README", "edit.txt"]


def test_behind_the_hook_claude_asks_as_before_and_a_cd_lasts(box, servers):
    rules = {"allow": ["Bash(mkdir:*)", "Bash(touch *)"], "ask": ["Bash(touch asked)"]}
    box.write(box.home / ".claude/settings.json", {"permissions": rules})
    commands = ["ls", "mkdir src", "cd src", "pwd", "touch here", "touch asked", "ln -s a b"]
    agent = Claude(box, servers, [*commands, "mkdir c && ln -s a b"])
    behind_the_hook(box, agent, "--print", "Work.", "--permission-mode", "default")
    failed = [json.loads(result).get("is_error", False) for result in agent.results]
    assert failed == [False] * 5 + [True] * 3, agent.results
    assert f"{box.workspace}/src" in agent.results[3]
    assert [path.name for path in (box.workspace / "src").iterdir()] == ["here"]


def test_behind_the_hook_codex_applies_a_patch(box, servers):
    box.repository()
    patch = "apply_patch <<EOF\n*** Begin Patch\n*** Add File: new\n+$HOME\n*** End Patch\nEOF"
    agent = Codex(box, servers, [patch])
    behind_the_hook(box, agent)
    assert (box.workspace / "new").read_text() == "$HOME\n", agent.results


def test_three_agents_and_the_user_work_at_once_and_all_is_applied(box, servers):
    box.write("shared", "".join(f"line {number}\n" for number in range(20)))
    box.write(".gitignore", "node_modules\n")
    box.write("node_modules/left/index.js", "console.log('left')")
    box.repository()
    commit = "git add -A && git -c user.name=A -c user.email=a@example.org commit -qm Work"
    started, all_here = [], threading.Barrier(4, timeout=PATIENCE)

    def once_all_are_here():
        all_here.wait()
        return commit

    for number, kind in enumerate([Claude, Codex, Gemini]):
        edit = f"sed -i 's/^line {number * 5}$/{kind.name}/' shared"
        use = f"node node_modules/left > {kind.name}"
        agent = kind(box, servers, [f"{edit}; {use}", once_all_are_here])
        words = ["--task", kind.name, "--allow-domain", agent.domain, kind.name, *agent.arguments]
        started.append(box.spawn([box.binary, "agent", *words], stdin=subprocess.DEVNULL))
    all_here.wait()
    box.host("sed", "-i", "s/^line 15$/user/", "shared").ok()
    for process, name in zip(started, ("claude", "codex", "gemini")):
        assert f"task apply {name}" in process.communicate(timeout=PATIENCE)[1].decode()
        box.cli("task", "apply", name, "--backend=native", "--check", "grep user shared").ok()
        assert (box.workspace / name).read_text() == "left\n"
    assert {"claude", "codex", "gemini", "user"} <= set(
        (box.workspace / "shared").read_text().split()
    )
