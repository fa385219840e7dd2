"""--events: what a program learns of a run."""

import json
import os
import re
import signal

import pytest
from support import VERBS, images, on
from support.engine_api import GoBetween, reply
from support.network import ALLOW_SITE
from support.probing import finish, read_line

TOOL_LEVEL = {"security": {"toolSandboxing": True}, "qodersbx": {"backend": "native"}}


def parse(text):
    events = [json.loads(line) for line in text.splitlines()]
    for event in events:
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", event["time"]) and event["id"]
    return events


def names(events):
    return [event["event"] for event in events]


def of(name, events):
    return [event for event in events if event["event"] == name]


def logged(box):
    return [json.loads(line) for line in box.cli("log", "--json").ok().lines]


def connect(host):
    request = f"CONNECT {host}:443 HTTP/1.1\\r\\n\\r\\n"
    return f"printf '{request}' | busybox nc 127.0.0.1 8877 >/dev/null"


@on(users=["ordinary"], verbs=VERBS)
def test_a_run_tells_its_checkpoint_start_refusals_and_end(box, isolated):
    file = box.root / "events"
    box.write("notes", "text")
    options = ["--events", file, "-q", "--checkpoint", "always", *ALLOW_SITE]
    result = box.sh(f"{connect('far.test')}; rm notes; exit 3", options=options)
    assert result.status == 3 and "far.test" not in result.err, result
    events = parse(file.read_text())
    assert len({event["id"] for event in events}) == 1
    checkpoint, start, withheld, end = (each for each in events if each["event"] != "notice")
    assert names([checkpoint, start, withheld]) == ["checkpoint", "start", "withheld"]
    assert checkpoint["checkpoint"] == start["checkpoint"]
    assert (start["backend"], start["command"][0]) == (box.backend, "sh")
    assert (withheld["kind"], withheld["target"]) == ("host", "far.test:443")
    assert withheld["remedy"].startswith("--allow-domain far.test")
    assert "qodersbx undo" in events[-2]["text"] and events[-2]["warning"] is False
    assert (events[-1], end["event"], end["status"], end["timedOut"]) == (end, "end", 3, False)
    refusal, run = logged(box)
    assert (refusal["host"], refusal["count"], run["id"]) == ("far.test", 1, end["id"])


@on(users=["ordinary"], verbs=["exec"])
def test_calls_in_one_warm_sandbox_each_get_their_own_events(box, isolated):
    def start(name):
        script = f'echo "$SANDBOX"; read -r _; {connect(f"{name}.test")}; echo done; read -r _'
        return box.start("sh", "-c", script, options=["--events", box.root / name, *ALLOW_SITE])

    calls, sandboxes = {}, set()
    for name in ("first", "second"):
        calls[name] = start(name)
        sandboxes.add(read_line(calls[name]))
    assert len(sandboxes) == 1
    for call in calls.values():
        call.stdin.write(b"\n")
        call.stdin.flush()
    assert [read_line(call) for call in calls.values()] == ["done", "done"]
    ids = set()
    for name, call in calls.items():
        assert finish(call, b"\n")[0] == 0
        events = parse((box.root / name).read_text())
        assert [event["target"] for event in of("withheld", events)] == [f"{name}.test:443"]
        ids |= {event["id"] for event in events}
    assert len(ids) == 2


@on("docker", users=["ordinary"], verbs=["exec"])
def test_a_keepers_pull_reaches_its_first_caller(box, servers):
    stream = '{"status":"Unpacking"}\r\n' * 5000 + '{"error":"no space left"}\r\n'
    GoBetween(box, servers, lambda path, body: reply(200, stream) if "fromImage" in path else None)
    box.image = images.new_name()
    terminal = box.terminal("true", options=["--events", "events"])
    terminal.expect(r"pulling the image[\s\S]*\x1b\[K[\s\S]*no space left")
    assert terminal.wait() == 125
    events = parse((box.workspace / "events").read_text())
    assert "pulling the image" in of("notice", events)[0]["text"]
    assert not of("start", events) and "no space left" in events[-1]["error"]


def test_the_end_says_how_a_run_ended(box):
    def end(script, *options):
        box.sh(script, options=["--events", "events", *options])
        return parse((box.workspace / "events").read_text())[-1]

    assert end("kill -TERM $$")["signal"] == signal.SIGTERM
    timed_out = end("sleep 60", "--timeout", "1s")
    assert (timed_out["status"], timed_out["timedOut"]) == (124, True)
    refused = end("true", "--escalate")
    assert (refused["status"], refused["decision"]) == (125, "refused")
    assert "--yes" in refused["error"]
    assert end("true", "--escalate", "--yes")["decision"] == "host"
    assert len(of("end", parse((box.workspace / "events").read_text()))) == 4


def test_no_secret_is_in_the_file(box, isolated):
    secret = "madeupvalue0123456789"
    options = ["--events", "events", "-e", "PASSED", *ALLOW_SITE]
    script = f"{connect(secret + '.test')}; echo {secret}"
    assert secret in box.sh(script, options=options, env={"PASSED": secret}).ok().out
    text = (box.workspace / "events").read_text()
    assert of("withheld", parse(text)) and secret not in text


def test_a_projects_settings_need_trust_to_name_the_file(box):
    box.write(".qoder/settings.json", {"qodersbx": {"events": "projects"}})
    assert "qodersbx.events" in box.run("true").ok().err
    assert not (box.workspace / "projects").exists()
    box.run("true", options=["--events", "mine"]).ok()
    assert "not trusted" in parse((box.workspace / "mine").read_text())[0]["text"]
    box.cli("trust").ok()
    box.run("true").ok()
    assert names(parse((box.workspace / "projects").read_text())) == ["start", "end"]


def test_what_a_command_can_plant_at_the_path_is_refused(box):
    outside = box.write(box.home / "outside/events", "")
    plant = 'ln -s "$1" link; ln -s "$2" folder; mkfifo unread idle'
    box.sh(plant, outside, outside.parent).ok()
    reader = os.open(box.workspace / "idle", os.O_RDONLY | os.O_NONBLOCK)
    for path, cause in (
        ("link", "symlink"),
        ("folder/events", "symlink"),
        ("unread", "no regular file"),
        ("idle", "no regular file"),
        ("missing/events", "No such file"),
        ("/dev/fd/9", "not open"),
    ):
        box.run("touch", "ran", options=["--events", path]).refused("--events", cause)
    os.close(reader)
    assert not outside.read_text() and not (box.workspace / "ran").exists()
    box.run("true", options=["--events", outside]).ok()
    assert outside.read_text()


@pytest.mark.parametrize("target", ["/dev/fd/3 3>&1", ">(cat)", "/dev/stderr 2>&1", "/dev/stdout"])
def test_a_descriptor_takes_the_events_and_the_sandbox_does_not_get_it(box, target):
    script = f"\"$0\" exec --backend native --events {target} -c 'test ! -e /proc/self/fd/3'"
    events = parse(box.host("bash", "-c", script, box.binary).ok().out)
    assert names(events) == ["checkpoint", "start", "end"]


@pytest.mark.parametrize("target", ["events", "/dev/stdout"])
def test_long_lines_of_concurrent_calls_stay_whole(box, target):
    call = f'"$0" exec --backend native --events {target} -- true "$1"'
    script = f"for n in 1 2 3 4 5 6 7 8; do {call} & done | dd bs=512 2>/dev/null >piped"
    box.host("bash", "-c", script, box.binary, "x " * 7000).ok()
    events = parse((box.workspace / ("events" if target == "events" else "piped")).read_text())
    assert len({event["id"] for event in of("end", events)}) == 8


def test_a_failed_write_is_told_once_and_the_command_runs(box):
    result = box.run("echo", "ran", options=["--events", "/dev/full"]).ok()
    assert result.out == "ran\n" and result.err.count("events are missing") == 1


@pytest.mark.parametrize("target", ["events", ">(cat >events)"])
def test_an_agents_shells_pass_the_file_on(box, target):
    box.settings(TOOL_LEVEL)
    closing = "import subprocess; subprocess.run(['bash', '-c', 'exit 4'], cwd='sub')"
    box.mkdir("sub")
    script = f'"$0" agent --events {target} python3 -c "$1"'
    box.host("bash", "-c", script, box.binary, closing).ok()
    events = parse((box.workspace / "events").read_text())
    assert of("checkpoint", events)[0]["reason"] == "agent"
    assert "runs on the host" in events[0]["text"] and events[0]["warning"]
    assert [(end["command"][-1], end["status"]) for end in of("end", events)] == [("exit 4", 4)]


def test_a_backend_that_was_passed_over_leaves_no_row_in_the_log(box, servers):
    failure = reply(500, {"message": "disk full"})
    GoBetween(box, servers, lambda path, body: failure if path.startswith("/images") else None)
    result = box.cli("run", "--", "/bin/mkdir", "made", env={"PATH": box.mkdir("no-programs")})
    assert "passed over docker" in result.ok().err
    assert [(row["backend"], row["status"]) for row in logged(box)] == [("native", 0)]
