"""Sessions, and the log's filters, report, age and syslog."""

import json
import os
import socket
import subprocess
import time

import pytest
from support.fuse import own_namespace
from support.settings import inline, ours

DAY = 86400


def execute(box, script, *options):
    return box.cli("exec", "--backend", "native", *options, "-c", script)


def record(age, **more):
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))
    fields = {"version": 1, "event": "run", "time": moment, "workspace": "/one", "class": "safe"}
    fields.update(command=["ls"], backend="native", decision="sandboxed", status=0)
    return json.dumps({**fields, **more}) + "\n"


def commands(box, *options):
    lines = box.cli("log", "--json", *options).ok().lines
    return [json.loads(line)["command"][-1] for line in lines]


def test_a_session_shows_all_its_commands_changes(box):
    for name in ("appended", "removed", "edited"):
        box.write(name, "one\n")
    for script in ("echo two >> appended", "touch made", "rm removed", "sed -i s/one/two/ edited"):
        execute(box, script).ok()
    plain = box.cli("diff").ok()
    assert "appended" not in plain.out and "--session" in plain.err
    assert len(box.cli("diff", "--session", "--json").json()) == 4
    assert "appended" in box.cli("diff", "--session", "--stat").ok().out
    box.cli("undo", "--session", "removed").ok()
    assert len(box.cli("diff", "--session", "--json").json()) == 3
    assert box.cli("diff", "--session", "--exit-code").status == 1
    box.cli("undo", "--session").ok()
    assert box.cli("diff", "--session", "--exit-code").status == 0
    box.cli("diff", "--session=none").refused("none")


def test_named_sessions_share_a_sandbox_and_keep_their_own_start(box):
    execute(box, "touch first", "--session", "one", "--agent", "mine").ok()
    execute(box, "touch second", "--session", "two").ok()
    assert "first" not in box.cli("diff", "--session").ok().out
    assert "first" in box.cli("diff", "--session=one").ok().out
    assert set(commands(box, "--agent", "mine")) == {"touch first"}
    assert set(commands(box, "--session", "two")) == {"touch second"}


def test_a_cd_lasts_only_within_the_workspace(box):
    def where(script, session="one"):
        return execute(box, script, "--session", session, "--keep-folder").out.strip()

    sub = str(box.mkdir("a b"))
    where("cd 'a b'")
    assert (where("pwd"), where("pwd", "two")) == (sub, str(box.workspace))
    assert execute(box, "cd .. && exit 3", "--session", "one", "--keep-folder").status == 3
    assert where("pwd; cd /usr") == sub and where("pwd") == str(box.workspace)


def test_a_checkpoint_takes_a_text(box):
    box.cli("checkpoint").ok()
    box.cli("checkpoint", "-m", "before the move").ok()
    assert "before the move" in box.cli("checkpoint", "--list").out


def test_filters_of_time_and_place(box):
    ages = {"old": 3 * DAY, "recent": 5400, "new": 0}
    lines = [record(age, command=[name]) for name, age in ages.items()]
    lines.append(record(0, command=["here"], workspace=str(box.workspace)))
    box.write(box.state / "audit.jsonl", "".join(lines), 0o600)
    assert commands(box, "--since", "yesterday") == ["recent", "new", "here"]
    assert commands(box, "--since", "2h", "--until", "1h") == ["recent"]
    day = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 2 * DAY))
    assert commands(box, "--until", day) == ["old"] and commands(box, "--here") == ["here"]
    box.cli("log", "--since", "2026-13-45").refused("--since")


def test_old_torn_and_foreign_lines(box):
    box.write(box.state / "audit.1.jsonl", record(0, decision="refused", reason="why"), 0o600)
    text = record(0)[:50] + "\n[1]\n" + record(0, version=99) + record(0, command=["\x1b[2J"])
    box.write(box.state / "audit.jsonl", text, 0o600)
    result = box.cli("log", "--report", "--json").ok()
    [report] = result.json()
    assert (report["session"], report["commands"], report["refused"]) == (None, 2, 1)
    assert "left out 3" in result.err and "\x1b" not in box.cli("log").ok().out


def test_follow_goes_on_past_a_rotation_which_drops_only_old_files(box):
    old, kept = (box.write(box.state / f"audit.{number}.jsonl", "", 0o600) for number in (2, 1))
    os.utime(old, (time.time() - 91 * DAY,) * 2)
    os.utime(kept, (time.time() - 89 * DAY,) * 2)
    box.write(box.state / "audit.jsonl", record(0) * 25000, 0o600)
    follower = box.spawn([box.binary, "log", "--follow", "--last", "1", "--json"])
    follower.stdout.readline()
    for word in ("first", "second"):
        box.run("echo", word).ok()
        assert json.loads(follower.stdout.readline())["command"] == ["echo", word]
    assert kept.exists() and not old.exists() and len(commands(box)) == 25002


def test_records_go_to_syslog(box, isolated):
    if os.geteuid():
        pytest.skip("needs a /dev of its own")
    with own_namespace(), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as collector:
        script = "mount -t tmpfs -o mode=755 dev /dev && mknod -m 666 /dev/null c 1 3"
        subprocess.run(["sh", "-c", script], check=True)
        words = ["run", *inline(ours(audit={"syslog": True})), "echo", "--password=hunter22"]
        box.env["QODER_SANDBOX"] = "0"
        assert "missing from syslog" in box.cli(*words).ok().err
        collector.bind("/dev/log")
        os.chmod("/dev/log", 0o666)
        box.cli("run", "true").ok()
        box.cli(*words).ok()
        heading, text = collector.recv(65536).decode().split("]: ", 1)
    assert "qodersbx[" in heading and "hunter22" not in text
    assert json.loads(text)["command"][0] == "echo"
