"""The manual's recipes that require the hook, and the rules behind each real agent."""

import re

import pytest
from support.agents import Claude, Codex, Gemini
from support.policy import FILE, FOLDER
from support.settings import inline, ours
from test_manual import examples

PATIENCE = 240
REASON = "Open a pull request."
RULES = [{"match": "git push *", "action": "deny", "reason": REASON}]
RULES += [{"match": "touch asked", "action": "ask"}]
MANAGED = {
    "claude": "/etc/claude-code/managed-settings.json",
    "codex": "/etc/codex/requirements.toml",
    "gemini": "/etc/gemini-cli/settings.json",
}
ON_HOST = {Codex: ["--sandbox", "danger-full-access"]}
# How each one is told to show what its commands print.
VERBOSE = {Claude: ["--verbose", "--output-format=stream-json"]}
VERBOSE[Gemini] = ["--output-format=stream-json"]


def require_hook(box, policy, name):
    [recipe] = [text for text in examples("qodersbx-policy.7") if f" hook {name} " in text]
    policy.write(recipe.replace("/usr/bin/qodersbx", str(box.binary)), MANAGED[name])
    box.env["PATH"] += f":{box.binary.parent}"


def errand(box, servers, policy, kind):
    # In a script, since Gemini's own policy refuses this as a command line.
    box.write("other", f"head {box.home}/store/file; printenv SANDBOX\n")
    box.repository()
    box.write(box.home / "store/file", "stored words\n")
    given = {"match": "cat *", "with": {"readOnlyPaths": ["~/store"]}}
    policy.write({"defaults": ours(backend="native"), "require": {"rules": [*RULES, given]}})
    commands = ["touch pushed && git -C . push", "touch asked", f"cat {box.home}/store/file"]
    return kind(box, servers, [*commands, "sh other"])


def check_rules_held(box, agent, result, gives):
    pushed, asked, given, other = agent.results
    assert REASON[:-1] in pushed and REASON[:-1] in result.ok().out + result.err, result
    assert "ask the user" in asked and "--yes" not in asked
    assert not {"pushed", "asked"} & {path.name for path in box.workspace.iterdir()}
    assert ("stored words" in given) == gives
    assert "stored words" not in other and re.search("qodersbx-[0-9a-f]{12}", other)


@pytest.mark.heavy
@pytest.mark.parametrize("kind", [Claude, Codex, Gemini], ids=lambda kind: kind.name)
def test_the_recipe_holds_though_the_user_turns_hooks_off(box, servers, policy, kind):
    agent = errand(box, servers, policy, kind)
    require_hook(box, policy, kind.name)
    box.write(box.home / ".claude/settings.json", {"disableAllHooks": True})
    box.write(box.home / ".codex/config.toml", "[features]\nhooks = false\n")
    box.write(box.home / ".gemini/settings.json", {"hooksConfig": {"enabled": False}})
    box.cli("hook", kind.name, "--status", timeout=PATIENCE).ok()
    more = ON_HOST.get(kind, []) + VERBOSE.get(kind, [])
    result = box.host(kind.name, *agent.arguments, *more, timeout=PATIENCE)
    check_rules_held(box, agent, result, gives=True)


@pytest.mark.heavy
@pytest.mark.parametrize("kind", [Claude, Codex, Gemini], ids=lambda kind: kind.name)
def test_the_rules_hold_for_an_agent_that_qodersbx_starts(box, servers, policy, kind):
    agent = errand(box, servers, policy, kind)
    words = ["--allow-domain", agent.domain, kind.name, *agent.arguments, *VERBOSE.get(kind, [])]
    check_rules_held(box, agent, box.cli("agent", *words, timeout=PATIENCE), gives=False)
    require_hook(box, policy, kind.name)
    if kind is Gemini:
        policy.write({}, MANAGED["gemini"])
        words = [*inline({"security": {"toolSandboxing": True}}), *words]
    check_rules_held(box, agent, box.cli("agent", *words, timeout=PATIENCE), gives=False)


def test_no_agent_starts_in_a_sandbox_that_would_lack_the_hook(box, policy):
    def start(*options, name="claude", **keywords):
        return box.cli("agent", "--backend=native", *options, name, **keywords)

    program = box.write(box.home / "bin/claude", "#!/bin/sh\necho started\n", 0o755)
    box.env["PATH"] = f"{program.parent}:{box.env['PATH']}"
    policy.require(rules=RULES)
    assert start().ok().lines == ["started"]
    start(env={"CLAUDE_CODE_SIMPLE": "1"}).refused(f"require.rules in {FILE}", "SIMPLE is set")
    start(name="true").refused("it has no hook")
    start(env={"QODER_SANDBOX": "0"}).refused("there is no hook")
    require_hook(box, policy, "claude")
    assert start().ok().lines == ["started"]
    for path in (FOLDER, MANAGED["claude"], box.binary):
        box.write(".qoder/settings.json", ours(denyPaths=[str(path)]))
        start().refused(f"must show {path}")
    box.write(".qoder/settings.json", {})
    start(env={"SANDBOX_MOUNTS": f"{program.parent}:{FOLDER}"}).refused(f"must show {FILE}")
    start("--backend=docker", "--image", box.image).refused("a container shows no hook")
