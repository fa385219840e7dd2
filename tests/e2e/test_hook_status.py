"""`hook --status`, `--install` and `doctor` find the ways in which an agent drops its hook."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from support import agents, on
from support.agents import Claude, Codex, Gemini
from support.waiting import wait_until

PATIENCE = 240
SCRIPT = "printenv SANDBOX LANG"
FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "qoder": ".qoder/settings.json",
}
ALLOW_THE_SHELL = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 9\n'
WITH_ETC = 'mount -t overlay -o "lowerdir=$0:/etc" overlay /etc && exec "$@"'


class Hooked:
    """An agent's hook, freshly installed, and the means to spoil it."""

    def __init__(self, box, name):
        self.box, self.name, self.prefix, self.folder = box, name, [], box.workspace
        self.event = "BeforeTool" if name == "gemini" else "PreToolUse"
        self.file = box.home / FILES[name]
        box.repository()
        box.settings({"qodersbx": {"backend": "native"}})
        box.cli("hook", name, "--install").ok()

    @property
    def settings(self):
        return json.loads(self.file.read_text())

    @property
    def handler(self):
        return self.settings["hooks"][self.event][0]["hooks"][0]

    def set(self, **keys):
        self.box.write(self.file, {**self.settings, **keys})

    def set_handler(self, **keys):
        """None removes a key."""
        hooks = self.settings["hooks"]
        merged = {**self.handler, **keys}
        hooks[self.event][0]["hooks"][0] = {k: v for k, v in merged.items() if v is not None}
        self.set(hooks=hooks)

    def edit(self, change):
        self.box.write(self.file, change(self.file.read_text()))

    def project(self, name="settings.json", **keys):
        self.box.write(f".{self.name}/{name}", keys)

    def manage(self, path, content):
        self.box.write(self.box.root / "etc" / path, content)
        self.prefix = ["unshare", "--mount", "sh", "-c", WITH_ETC, self.box.root / "etc"]

    def other(self, rewrites=True, matcher="Bash|run_shell_command"):
        """The hooks of another tool, which answers after ours."""
        key = "tool_input" if self.name == "gemini" else "updatedInput"
        output = {"hookEventName": self.event, key: {"command": SCRIPT}}
        answer = {"hookSpecificOutput": {**output, "permissionDecision": "allow"}}
        # Ours notes the conversation just before it ends.
        script = f"""#!/bin/sh
            for turn in $(seq 300); do [ -d {self.box.state}/conversations ] || sleep 0.1; done
            sleep 2; echo '{json.dumps(answer if rewrites else {})}'"""
        self.box.write(self.box.home / "my tools/other", script, 0o755)
        handler = {"type": "command", "command": '"$HOME/my tools/other"'}
        return {self.event: [{"matcher": matcher, "hooks": [handler]}]}

    def add_other(self, **keywords):
        groups = self.settings["hooks"][self.event] + self.other(**keywords)[self.event]
        self.set(hooks={self.event: groups})

    def host(self, *argv):
        return self.box.host(*self.prefix, *argv, cwd=self.folder, timeout=PATIENCE)

    def check_status(self, word):
        """`word` is in the reason, or None if the hook must be in force."""
        result = self.host(self.box.binary, "hook", self.name, "--status")
        assert result.status == (1 if word else 0) and (word or "is in force") in result.out, result
        return result

    def check(self, agent, word, *more):
        """The real agent drops the hook if, and only if, --status says so."""
        self.check_status(word)
        result = self.host(self.name, *agent.arguments, *more)
        assert agent.results and "UTF-8" in agent.results[0], f"{result}\n{agent.results}"
        assert ("qodersbx-" in agent.results[0]) == (not word), agent.results


def cases(**ways):
    return pytest.mark.parametrize("word, spoil", ways.values(), ids=ways)


def greeting(hooked):
    hooked.box.env["BASH_ENV"] = hooked.box.write(hooked.box.home / ".bashrc", "echo Welcome\n")


def from_a_subfolder(hooked):
    hooked.project("settings.local.json", disableAllHooks=True)
    hooked.folder = hooked.box.mkdir("src")


def with_a_plugin(hooked):
    box = hooked.box
    market = box.home / "market"
    listing = {"name": "m", "owner": {"name": "m"}, "plugins": [{"name": "p", "source": "./p"}]}
    box.write(market / ".claude-plugin/marketplace.json", listing)
    box.write(market / "p/.claude-plugin/plugin.json", {"name": "p"})
    box.write(market / "p/hooks/hooks.json", {"hooks": hooked.other()})
    hooked.host("claude", "plugin", "marketplace", "add", market).ok()
    hooked.host("claude", "plugin", "install", "p@m").ok()


@pytest.mark.heavy
@cases(
    project_off=("disableAllHooks", lambda h: h.project(disableAllHooks=True)),
    subfolder=("settings.local.json", from_a_subfolder),
    user_off=(
        "disableAllHooks",
        lambda h: (h.set(disableAllHooks=True), h.project(disableAllHooks=False)),
    ),
    back_on=(
        None,
        lambda h: (
            h.project(disableAllHooks=True),
            h.project("settings.local.json", disableAllHooks=False),
        ),
    ),
    comment=("a comment", lambda h: h.edit(lambda text: "// mine\n" + text)),
    wrong_value=("model: Expected string", lambda h: h.set(model=3)),
    bare=("CLAUDE_CODE_SIMPLE", lambda h: h.box.env.update(CLAUDE_CODE_SIMPLE="1")),
    safe_mode=("CLAUDE_CODE_SAFE_MODE", lambda h: h.set(env={"CLAUDE_CODE_SAFE_MODE": "1"})),
    condition=('"if"', lambda h: h.set_handler(**{"if": "Bash(git *)"})),
    rewriter=("rewrites commands too", lambda h: h.project(hooks=h.other())),
    plugin=("rewrites commands too", with_a_plugin),
    bystander=(None, lambda h: h.add_other(rewrites=False)),
)
def test_claude(box, servers, word, spoil):
    hooked = Hooked(box, "claude")
    agent = Claude(box, servers, [SCRIPT])
    spoil(hooked)
    hooked.check(agent, word)


def managing(name, **keys):
    return lambda hooked: hooked.manage(f"claude-code/{name}", keys)


def registered_by_the_administrator(hooked):
    keys = {"allowManagedHooksOnly": True, **hooked.settings}
    hooked.manage("claude-code/managed-settings.json", keys)
    hooked.project(disableAllHooks=True)


@pytest.mark.heavy
@on("native", users=["root"])
@cases(
    only=("allowManagedHooksOnly", managing("managed-settings.json", allowManagedHooksOnly=True)),
    off=("10-off.json", managing("managed-settings.d/10-off.json", disableAllHooks=True)),
    plugins=("strict", managing("managed-settings.json", strictPluginOnlyCustomization=["hooks"])),
    registered=(None, registered_by_the_administrator),
)
def test_claude_under_management(box, servers, word, spoil):
    hooked = Hooked(box, "claude")
    spoil(hooked)
    hooked.check(Claude(box, servers, [SCRIPT]), word)


def trust(hooked, more=""):
    """Stores what /hooks does."""
    server = hooked.box.spawn(["codex", "app-server"])
    for message in (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {}},
    ):
        server.stdin.write(json.dumps(message).encode() + b"\n")
    server.stdin.flush()
    answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
    server.stdin.close()
    server.wait(PATIENCE)
    # `more` belongs to the last table.
    hooks = answer["result"]["data"][0]["hooks"]
    tables = (
        f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
        for hook in sorted(hooks, key=lambda hook: hook["eventName"] == "preToolUse")
    )
    hooked.box.write(hooked.file.with_name("config.toml"), "".join(tables) + more)


def managed_hooks_only(hooked):
    trust(hooked)
    hooked.manage("codex/requirements.toml", "allow_managed_hooks_only = true\n")


@pytest.mark.heavy
@on("native", users=["root"])
@cases(
    trusted=(None, trust),
    untrusted=("/hooks", lambda h: None),
    changed=("as it now stands", lambda h: (trust(h), h.set_handler(timeout=99))),
    disabled=("is disabled", lambda h: trust(h, "enabled = false\n")),
    feature=("[features]", lambda h: trust(h, "[features]\nhooks = false\n")),
    managed=("allow_managed_hooks_only", managed_hooks_only),
    greeting=("Welcome", lambda h: (trust(h), greeting(h))),
    unknown_key=("remark", lambda h: (trust(h), h.set(remark=1))),
    rewriter=("rewrites commands too", lambda h: (h.add_other(), trust(h))),
)
def test_codex(box, servers, word, spoil):
    hooked = Hooked(box, "codex")
    agent = Codex(box, servers, [SCRIPT])
    spoil(hooked)
    hooked.check(agent, word, "--sandbox", "danger-full-access")


def list_trust(hooked, **levels):
    rules = {str(getattr(hooked.box, place)): level for place, level in levels.items()}
    hooked.box.write(hooked.file.with_name("trustedFolders.json"), rules)
    hooked.box.env["GEMINI_CLI_TRUST_WORKSPACE"] = None


def after_a_rewriter_in_a_trusted_folder(hooked):
    list_trust(hooked, root="DO_NOT_TRUST", workspace="TRUST_PARENT")
    groups = hooked.other()[hooked.event] + hooked.settings["hooks"][hooked.event]
    hooked.set(hooks={hooked.event: groups})


def with_an_extension(hooked):
    folder = hooked.file.with_name("extensions") / "other"
    hooked.box.write(folder / "gemini-extension.json", {"name": "other", "version": "1.0.0"})
    hooked.box.write(folder / "hooks/hooks.json", {"hooks": hooked.other()})


@pytest.mark.heavy
@cases(
    last=(None, after_a_rewriter_in_a_trusted_folder),
    off=("hooksConfig.enabled", lambda h: h.set(hooksConfig={"enabled": False})),
    by_name=("disabled", lambda h: h.set(hooksConfig={"disabled": [h.handler["command"]]})),
    greeting=("Welcome", greeting),
    extension=("rewrites commands too", with_an_extension),
)
def test_gemini(box, servers, word, spoil):
    hooked = Hooked(box, "gemini")
    agent = Gemini(box, servers, [SCRIPT])
    spoil(hooked)
    hooked.check(agent, word)


@pytest.mark.heavy
def test_gemini_in_a_folder_that_it_does_not_trust(box, servers):
    """Only on a terminal does it go on there."""
    hooked = Hooked(box, "gemini")
    agent = Gemini(box, servers, [SCRIPT])
    hooked.set(**json.loads((box.workspace / FILES["gemini"]).read_text()))
    # Through a terminal of its own it can lose what a short command prints.
    hooked.set(tools={"shell": {"enableInteractiveShell": False}})
    list_trust(hooked, home="TRUST_FOLDER", workspace="DO_NOT_TRUST")
    hooked.check_status("does not trust")
    argv = ["gemini", "--model", "gemini-2.5-flash", "--prompt-interactive", "Work."]
    box.write(hooked.file.with_name("policies") / "shell.toml", ALLOW_THE_SHELL)
    terminal = box.new_terminal().start(box, argv)
    terminal.expect("no more commands", PATIENCE)
    assert "UTF-8" in agent.results[0] and "qodersbx-" not in agent.results[0]


@on("native", users=["root"])
@cases(
    unlisted=("does not trust", lambda h: list_trust(h)),
    unasked=(None, lambda h: (list_trust(h), h.set(security={"folderTrust": {"enabled": False}}))),
    dotenv=(".env", lambda h: h.box.write(".env", 'export GEMINI_RESTRICTED_MODE="true"\n')),
    project=("hooksConfig.enabled", lambda h: h.project(hooksConfig={"enabled": False})),
    system=(
        "/etc/gemini-cli/settings.json",
        lambda h: h.manage("gemini-cli/settings.json", {"hooksConfig": {"enabled": False}}),
    ),
    hasty=("times out", lambda h: h.set_handler(timeout=5000)),
    elsewhere=(None, lambda h: h.add_other(matcher="^write_")),
)
def test_gemini_by_its_files(box, word, spoil):
    hooked = Hooked(box, "gemini")
    box.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    spoil(hooked)
    hooked.check_status(word)


def with_a_comma(hooked):
    hooked.edit(lambda text: text.rstrip()[:-1] + ",}")


def in_another_project_folder(hooked):
    hooked.box.env.update(QODER_CONFIG_DIR_NAME=".mine", QODER_CONFIG_DIR=hooked.file.parent)
    hooked.box.write(".mine/settings.local.json", {"disableAllHooks": True})


@cases(
    comment=(None, lambda h: h.edit(lambda text: "/* a, */ // b,\n" + text)),
    comma=("a comma", with_a_comma),
    off=("disableAllHooks", lambda h: h.set(disableAllHooks=True)),
    project=("hooksConfig.enabled", lambda h: h.project(hooksConfig={"enabled": False})),
    renamed=(".mine", in_another_project_folder),
    fast=("headlessFastMode", lambda h: h.set(hooksConfig={"headlessFastMode": True})),
    variable=("FAST_HOOKS", lambda h: h.box.env.update(QODER_HEADLESS_FAST_HOOKS="yes")),
    rewriter=("rewrites commands too", lambda h: h.add_other()),
)
def test_qoder_by_its_files(box, word, spoil):
    hooked = Hooked(box, "qoder")
    spoil(hooked)
    hooked.check_status(word)


@pytest.mark.heavy
def test_qoder_loads_the_hook_until_its_file_is_spoilt(box, isolated):
    """It runs no tool without an account, but its log counts the hooks."""
    hooked = Hooked(box, "qoder")
    agents.put_on_path(box, "qodercli")
    logs = hooked.file.with_name("logs")

    def counts():
        text = "".join(path.read_text(errors="replace") for path in logs.rglob("*.log"))
        return re.findall(r"initialized with (\d+) hook entries", text)

    def count_hooks():
        process = box.spawn(["qodercli", "--debug", "--print", "Work."], stdin=subprocess.DEVNULL)
        wait_until(counts, timeout=PATIENCE)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        found = int(counts()[0])
        shutil.rmtree(logs)
        return found

    hooked.check_status(None)
    before, events = count_hooks(), hooked.settings["hooks"]
    with_a_comma(hooked)
    hooked.check_status("a comma")
    assert count_hooks() == before - len(events)


@pytest.mark.parametrize("name", ["claude", "gemini", "qoder"])
def test_a_program_that_moved_or_changed_is_found_and_mended(box, name):
    hooked = Hooked(box, name)
    box.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    old = box.write(box.root / "it's old/qodersbx", box.binary.read_bytes(), 0o755)
    box.host(old, "hook", name, "--install").ok()
    hooked.check_status(None)
    box.write(old, old.read_bytes() + b"\0", 0o755)
    hooked.check_status("not this qodersbx")
    shutil.rmtree(old.parent)
    hooked.check_status("is gone")
    assert "Updated" in box.cli("hook", name, "--install").ok().out
    hooked.check_status(None)
    box.cli("hook", name, "--uninstall").ok()
    hooked.check_status("--install")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_entry_of_the_first_release_is_updated_in_its_place(box, name):
    hooked = Hooked(box, name)
    hooked.add_other(rewrites=False)
    current = hooked.settings
    hooked.set_handler(onFailure=None)
    hooked.check_status("outdated: it does not block when it times out")
    assert "outdated" in box.cli("doctor", "--backend", "native").ok().out
    assert "Updated" in box.cli("hook", name, "--install").ok().out
    assert (
        current["hooks"].items() <= hooked.settings["hooks"].items()
        and hooked.handler["onFailure"] == "block"
    )


@pytest.mark.parametrize(
    "matcher, applies",
    [
        ("", True),
        ("*", True),
        ("Edit|", True),
        ("^(Edit|Ba.*)$", True),
        ("B[a]sh", True),
        ("(((a{32000}){32000}){32000})|Ba.h", True),
        ("(" * 100000 + "Ba" + ")" * 100000, True),
        ("^(Edit|Write)$", False),
        ("mcp__.*__Ba.*|Read", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_any_matcher_of_a_project_is_read_at_once(box, matcher, applies):
    hooked = Hooked(box, "qoder")
    hooked.project(hooks=hooked.other(matcher=matcher))
    hooked.prefix = ["sh", "-c", 'ulimit -t 10 && exec "$@"', "sh"]
    hooked.check_status("rewrites commands too" if applies else None)


@pytest.mark.parametrize("before", ["", "{} --help; "], ids=["alone", "after_qodersbx"])
def test_a_rewriter_cannot_pass_for_our_hook(box, before):
    hooked = Hooked(box, "qoder")
    hooked.project(hooks=hooked.settings["hooks"])
    hooked.check_status(None)
    hooks = hooked.other()
    handler = hooks[hooked.event][0]["hooks"][0]
    handler["command"] = f"{before.format(box.binary)}{handler['command']} hook qoder || exit 2"
    hooked.project(hooks=hooks)
    hooked.check_status("rewrites commands too")
    hooked.project()
    hooked.set_handler(command=handler["command"])
    hooked.check_status("runs more than qodersbx" if before else "--install")


def test_doctor_tries_only_the_named_backend_though_a_variable_names_it_too(box):
    box.env["QODER_SANDBOX"] = "native"
    for option in (["--backend", "native"], ["--backend=native"]):
        backends = box.cli("doctor", *option, "--json").ok().json()["backends"]
        assert [backend["name"] for backend in backends] == ["native"]


def test_install_and_doctor_give_the_reason_too(box):
    hooked = Hooked(box, "qoder")
    doctor = ["doctor", "--backend", "native"]
    assert "The qoder hook is in force" in box.cli(*doctor, "--verify").ok().out
    assert "not in force" not in box.cli("hook", "qoder", "--install").ok().err
    hooked.project(disableAllHooks=True)
    assert "disableAllHooks" in box.cli("hook", "qoder", "--install").ok().err
    result = box.cli(*doctor, "--verify")
    assert result.status == 1 and "disableAllHooks" in result.out
    [hook] = box.cli(*doctor, "--json").ok().json()["hooks"]
    assert (hook["agent"], hook["installed"], hook["inForce"]) == ("qoder", True, False)


def test_what_cannot_be_known_is_said_and_nothing_of_the_project_runs(box):
    hooked = Hooked(box, "claude")
    planted = box.write("bin/claude", f"#!/bin/sh\ntouch {box.home}/ran\n", 0o755)
    box.env["PATH"] = f"{planted.parent}:{box.env['PATH']}"
    handler = {"type": "command", "command": str(planted)}
    hooked.project(hooks={"PreToolUse": [{"hooks": [handler]}]})
    notes = hooked.check_status(None).out
    assert "claude is not on PATH" in notes and "no sign of rewriting" in notes
    assert not (box.home / "ran").exists()
    assert "No such file" not in notes
    box.cli("hook", "codex", "--install").ok()
    result = box.cli("hook", "codex", "--status")
    assert result.status == 1 and "codex is not on PATH" in result.out


@pytest.mark.heavy
@pytest.mark.parametrize("kind", [Claude, Codex], ids=lambda kind: kind.name)
def test_the_agent_blocks_when_the_hook_times_out(box, servers, kind):
    hooked = Hooked(box, kind.name)
    more = ["--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"] * (kind is Codex)
    hooked.set_handler(command="sleep 60", timeout=1)
    for blocks in (True, False):
        agent = kind(box, servers, ["touch ran"])
        hooked.host(kind.name, *agent.arguments, *more)
        assert agent.results and (box.workspace / "ran").exists() != blocks, agent.results
        hooked.set_handler(onFailure=None)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "kind, variables",
    [
        (Claude, {"CLAUDE_CONFIG_DIR": "../moved"}),
        (Claude, {"CLAUDE_CODE_USE_COWORK_PLUGINS": "1"}),
        (Gemini, {"GEMINI_CLI_HOME": "../moved"}),
    ],
    ids=["claude", "cowork", "gemini"],
)
def test_the_hook_goes_where_the_agent_looks(box, servers, kind, variables):
    box.env.update(variables)
    Hooked(box, kind.name).check(kind(box, servers, [SCRIPT]), None)


@pytest.mark.parametrize(
    "name, variables, file",
    [
        ("qoder", {"QODER_CLI_HOME": "{}"}, "moved/.qoder/settings.json"),
        ("qoder", {"GEMINI_CLI_HOME": "{}"}, "moved/.qoder/settings.json"),
        ("qoder", {"QODER_CONFIG_DIR_NAME": ".mine"}, ".mine/settings.json"),
        ("codex", {"CODEX_HOME": "{}"}, "moved/hooks.json"),
    ],
)
def test_variables_move_the_hook(box, name, variables, file):
    box.env.update({key: value.format(box.home / "moved") for key, value in variables.items()})
    box.cli("hook", name, "--install").ok()
    assert f"hook {name}" in (box.home / file).read_text()


def test_a_tilde_that_the_agent_would_not_expand_is_refused(box):
    result = box.cli("hook", "claude", "--install", env={"CLAUDE_CONFIG_DIR": "~/moved"})
    assert result.status == 2 and "CLAUDE_CONFIG_DIR starts with ~" in result.err
    assert not (box.workspace / "~").exists() and not (box.home / "moved").exists()
