"""The hook of a confined agent, called by a script as an agent would call it."""

import json

import pytest
from support import on
from support.settings import inline, ours
from test_agent import install

AGENT = """
import json, subprocess, sys
for line in sys.stdin:
    call = json.loads(line)
    done = subprocess.run(call["run"], input=call["input"], capture_output=True, text=True)
    print(json.dumps([done.returncode, done.stdout + done.stderr]), flush=True)
"""


class Confined:
    def __init__(self, box, *options):
        box.prefers_host = True
        install(box, "claude", AGENT, first_line="#!/usr/bin/python3")
        self.folder = str(box.workspace)
        self.process = box.spawn([box.binary, "agent", *box.backend_options, *options, "claude"])

    def run(self, *words, text=""):
        self.process.stdin.write(json.dumps({"run": words, "input": text}).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def hook(self, event, command, tool="Bash", **more):
        request = {"hook_event_name": event, "tool_name": tool, "cwd": self.folder, **more}
        text = json.dumps({**request, "tool_input": {"command": command}})
        return self.run("/.qodersbx/hook", text=text)

    def shell(self, command):
        """What the model would see."""
        status, refusal = self.hook("PreToolUse", command)
        if status:
            return refusal
        output = self.run("sh", "-c", command)[1]
        return output + self.hook("PostToolUse", command, tool_response={"stdout": output})[1]

    def end(self):
        return self.process.communicate(b"", 60)[1].decode()


@on("native", "bwrap", "docker", "podman", "runsc")
def test_commands_are_judged_saved_and_logged(box):
    box.write("notes", "words\n")
    box.write(".env", "TOKEN=one\n")
    agent = Confined(box, *inline(ours(commands={"deny": ["touch denied"]})))
    assert "run in a qodersbx sandbox" in agent.hook("SessionStart", "")[1]
    assert "refused" in agent.shell("touch denied")
    agent.shell("echo later >> notes")
    assert "--unhide .env" in agent.shell("cat .env")
    assert "--unhide .env" in agent.shell("cat .env")
    assert "unhide" not in agent.shell("rm notes")
    assert agent.hook("PreToolUse", "", tool="Edit") == [0, "{}\n"]
    assert "refused 1 of its 5 commands" in agent.end()
    [report] = box.cli("log", "--report", "--json").json()
    assert report["tools"] == {"Edit": 1} and report["changed"] == ["notes"]
    box.cli("undo").ok()
    assert (box.workspace / "notes").read_text() == "words\nlater\n"


@on("native", "bwrap", "docker", users=["ordinary"])
def test_a_secret_saved_meanwhile_is_not_read(box):
    agent = Confined(box)
    agent.shell("true")
    box.write("deep/.env.local", "TOKEN=words\n")
    assert "words" in agent.run("cat", "deep/.env.local")[1]
    seen = agent.shell("cat deep/.env.local")
    assert "TOKEN" not in seen and ("restarts" if box.backend == "docker" else "--unhide") in seen
    (box.workspace / "deep/.env.local").unlink()
    assert agent.shell("echo fine").startswith("fine")


def test_the_hook_tells_nothing_of_the_host(box):
    box.write(box.home / "private/there", "")
    agent = Confined(box, "--dangerous", "deny")
    agent.folder = str(box.home)
    present, absent = (agent.shell(f"rm -rf {name}/*") for name in ("private", "missing"))
    assert present.replace("private", "missing") == absent and "refused" in absent


def test_bad_requests_are_refused_and_the_next_is_served(box):
    agent = Confined(box)
    nested = "[" * 10000
    for text in (
        "",
        "{",
        nested,
        '{"hook_event_name":"PreToolUse","tool_name":"Bash",' + '"tool_input":{"command":1}}',
    ):
        assert agent.run("/.qodersbx/hook", text=text)[0] == 2
    assert agent.run("sh", "-c", "head -c 70000000 /dev/zero | /.qodersbx/hook")[0] == 2
    assert agent.shell("echo fine").startswith("fine")
    agent.run("rm", "/.qodersbx/run/hook")
    assert "cannot reach the host" in agent.shell("true")


@pytest.mark.parametrize(
    "name, words, cause", [("claude", ["--bare"], "--bare"), ("x", [], "no hook")]
)
def test_a_line_says_when_there_is_no_hook(box, name, words, cause):
    install(box, name, "true")
    result = box.cli("agent", "-q", *inline(ours(commands={"deny": ["ls"]})), name, *words).ok()
    assert cause in result.err and "do not hold" in result.err


def test_a_line_says_when_it_was_never_called(box):
    install(box, "claude", "touch $FILE")
    assert "never called" in box.cli("agent", "-e", "FILE=made", "claude").ok().err
    assert not box.cli("agent", "-e", "FILE=/tmp/x", "claude").ok().err


def test_agents_are_listed_and_stopped_apart_from_warm_sandboxes(box):
    agent = Confined(box)
    agent.shell("true")
    box.cli("exec", "--backend", "native", "true").ok()
    [listed] = box.cli("ps", "--agents", "--json").json()
    assert listed["agent"] == "claude" and len(box.cli("ps", "--json").json()) == 1
    box.cli("stop").ok()
    assert agent.shell("echo fine").startswith("fine")
    box.cli("stop", "--agents").ok()
    assert agent.process.wait(60) and box.cli("ps", "--agents", "--json").json() == []
