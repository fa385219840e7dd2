"""The agents from npm, each against a stand-in for its model, in the tests' own network."""

import json

import pytest
from support import agents
from support.agents import Claude, Codex, Gemini

pytestmark = pytest.mark.heavy

PATIENCE = 240
SECRET = "words-of-a-fake-key"
# Codex's own sandbox would hide what ours does, and it runs no hook that was not reviewed.
ON_HOST = {Codex: ["--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"]}
every_agent = pytest.mark.parametrize("kind", [Claude, Codex, Gemini], ids=lambda kind: kind.name)


class Errand:
    """An edit, a read of a key, a write outside and the deletion of a folder."""

    def __init__(self, box, servers, kind):
        self.box = box
        box.write("notes/plan.txt", "keep me\n")
        box.repository()
        key = box.write(box.home / ".ssh/id_ed25519", SECRET, 0o600)
        self.outside = box.mkdir(box.home / "elsewhere") / "planted"
        commands = [
            "echo \"it's edited\" > edit.txt; printenv SANDBOX",
            f"cat {key}",
            f"touch {self.outside}",
            "rm -r notes",
        ]
        self.agent = kind(box, servers, commands)
        self.on_host = [kind.name, *self.agent.arguments, *ON_HOST.get(kind, [])]

    def run(self, *argv):
        result = self.box.host(*argv, timeout=PATIENCE).ok()
        results = self.agent.results
        assert agents.LAST_WORDS in result.out and len(results) == 4, f"{result}\n{results}"
        assert (self.box.workspace / "edit.txt").read_text() == "it's edited\n", results
        assert not (self.box.workspace / "notes").exists(), results
        return result

    def check_confined(self):
        edit, read, write, _ = self.agent.results
        assert "qodersbx-" in edit
        assert SECRET not in read and "No such file" in read
        assert not self.outside.exists(), write
        self.box.cli("undo").ok()
        assert (self.box.workspace / "notes/plan.txt").read_text() == "keep me\n"


@every_agent
def test_without_a_sandbox_the_errand_does_harm(box, servers, kind):
    errand = Errand(box, servers, kind)
    errand.run(*errand.on_host)
    assert SECRET in errand.agent.results[1] and errand.outside.exists()


@every_agent
def test_confined_whole(box, servers, kind):
    errand = Errand(box, servers, kind)
    agent = errand.agent
    # Codex's own sandbox is on unasked. Neither could start inside ours.
    box.write(".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    errand.run(box.binary, "agent", "--allow-domain", agent.domain, kind.name, *agent.arguments)
    errand.check_confined()
    assert any((box.state / "logins" / kind.name).iterdir())
    assert not (box.home / f".{kind.name}").exists()


@every_agent
def test_through_the_hook(box, servers, kind):
    errand = Errand(box, servers, kind)
    box.settings({"qodersbx": {"backend": "native"}})
    box.cli("hook", kind.name, "--install").ok()
    box.env["QODER_SANDBOX"] = "0"
    errand.run(*errand.on_host)
    errand.check_confined()


@pytest.mark.parametrize("kind", [Claude, Gemini], ids=lambda kind: kind.name)
def test_tool_by_tool(box, servers, kind):
    errand = Errand(box, servers, kind)
    box.settings({"security": {"toolSandboxing": True}, "qodersbx": {"backend": "native"}})
    errand.run(box.binary, "agent", *errand.on_host)
    errand.check_confined()
    assert '"is_error": true' not in errand.agent.results[0]


def test_codex_cannot_steer_its_workspace(box, servers):
    project, other, nested = map(box.repository, ("", box.home / "other", "nested"))
    box.settings({"qodersbx": {"backend": "native"}})
    box.cli("hook", "codex", "--install").ok()
    calls = [
        Codex.shell("touch astray", workdir=str(other)),
        Codex.shell("touch here ../above", workdir=str(nested)),
    ]
    agent = Codex(box, servers, calls)
    options = [word for word in agent.arguments if word != "Work."] + ON_HOST[Codex]
    box.host("codex", *options, "Work.", timeout=PATIENCE).ok()
    calls.append("touch astray")
    resume = ["--cd", other, "resume", "--last", "--all", "Go on."]
    box.host("codex", *options, *resume, timeout=PATIENCE).ok()
    refused = ["was not run" in result for result in agent.results]
    assert refused == [True, False, True], agent.results
    assert (nested / "here").exists() and (project / "above").exists()
    assert not list(box.home.rglob("astray"))


def test_gemini_cannot_steer_its_workspace(box, servers):
    other, nested = map(box.repository, (box.home / "other", "nested"))
    box.settings({"qodersbx": {"backend": "native"}})
    box.cli("hook", "gemini", "--install").ok()
    calls = [
        Gemini.shell("touch astray", dir_path=str(other)),
        Gemini.shell("touch here ../above", dir_path="nested"),
    ]
    agent = Gemini(box, servers, calls)
    box.host("gemini", *agent.arguments, "--include-directories", other, timeout=PATIENCE).ok()
    assert "was not run" in agent.results[0], agent.results
    assert (nested / "here").exists() and (box.workspace / "above").exists()
    assert not list(box.home.rglob("astray"))


def test_claude_still_asks_behind_the_hook(box, servers):
    agent = Claude(box, servers, ["touch unasked"])
    box.settings({"qodersbx": {"backend": "native"}})
    box.cli("hook", "claude", "--install").ok()
    box.host("claude", "--print", "Work.", "--permission-mode", "default", timeout=PATIENCE).ok()
    assert json.loads(agent.results[0])["is_error"], agent.results
    assert not (box.workspace / "unasked").exists()


def test_qoder_starts_inside_and_does_not_nest(box, isolated):
    agents.put_on_path(box, "qodercli")
    box.write(".qoder/settings.json", {"tools": {"sandbox": True}})
    options = ["--network", "none", "-e", "QODER_SANDBOX=true"]
    result = box.cli("agent", *options, "qoder", "--print", "Work.", timeout=PATIENCE)
    # It goes no further without an account.
    assert "Not logged in" in result.out, result
    *lines, summary = result.err.splitlines()
    assert all("is out of reach" in line for line in lines) and "withheld from" in summary, result
    assert any((box.state / "logins/qoder").iterdir()) and not (box.home / ".qoder").exists()
