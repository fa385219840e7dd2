"""Undo harms no live process's files, no permissions, no later work and no other project."""

import itertools
import os
import signal
import time
from pathlib import Path

import pytest
from support import on
from support.trees import changes, follow_hint, killed_at, listed, snapshot, store_of, take
from support.waiting import wait_until

ALWAYS = ["--checkpoint", "always"]


def shell(box, script):
    return box.host("sh", "-ec", script).ok()


def warm(box, script):
    return box.cli("exec", *box.backend_options, "--", "sh", "-ec", script).ok()


def write_by_hand(box, name, text):
    time.sleep(0.02)  # file times may lag by a clock tick
    path = box.write(name, text)
    time.sleep(0.02)
    return path


# Live processes.


@on("native", "bwrap", users=["ordinary"])
def test_a_running_postgresql_is_not_restored_under(box):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    start = f"{programs}/pg_ctl -D data -w -l /tmp/log -o '-k /tmp -h \"\" -F' start >/dev/null"
    query = f"{programs}/psql -h /tmp -At postgres -c"
    create = f"{programs}/initdb -N --wal-segsize=1 --locale=C data >/dev/null"
    warm(box, f"{create}; {start}; {query} 'create table t as select 1 n'; echo 1 > notes")
    number = take(box)
    warm(box, f"{query} 'insert into t values (2)' -c checkpoint; echo 2 > notes")
    box.cli("undo").refused("(postgres)", "data/", "qodersbx stop", "nothing was changed")
    box.cli("undo", "data/global/pg_control").refused("qodersbx stop")
    box.cli("undo", "notes").ok()
    assert warm(box, f"cat notes; {query} 'select sum(n) from t'").lines == ["1", "3"]
    box.cli("stop").ok()
    box.cli("undo", "--to", number).ok()
    warm(box, "rm -f data/postmaster.pid")  # in a new sandbox, its number may be anyone's
    assert warm(box, f"{start}; {query} 'select sum(n) from t'").lines == ["1"]


@on()
def test_a_file_that_a_sandbox_holds_open_is_not_restored(box):
    box.write("server.log", "old\n")
    source = box.write("source", "work")
    server = "(echo new; touch /tmp/up; exec sleep 600) >>server.log 2>&1 </dev/null &"
    warm(box, server + " until test -e /tmp/up; do sleep 0.1; done; rm source")
    before = snapshot(box.workspace)
    box.cli("undo").refused("open for writing", "server.log", "qodersbx stop")
    assert snapshot(box.workspace) == before
    box.cli("undo", "source").ok()
    assert source.read_text() == "work"
    warm(box, "echo junk > source")
    if box.backend == "runsc":
        box.cli("undo", "--to", "1", "source").refused("gVisor keeps open", "qodersbx stop")
    else:
        box.cli("undo", "--to", "1", "source").ok()
    box.cli("stop").ok()
    wait_until(lambda: box.cli("undo", "--to", "1").status == 0)
    assert (box.workspace / "server.log").read_text() == "old\n"


@on()
def test_an_idle_database_is_known_by_its_lock_file(box):
    table = box.write("data/table", "old")
    server = "(cd data; echo 1 > postmaster.pid; exec sleep 600) >/dev/null 2>&1 </dev/null &"
    warm(box, server + " until test -s data/postmaster.pid; do sleep 0.1; done")
    box.write("data/table", "new")
    box.cli("undo", "data/table").refused("database in data/", "qodersbx stop")
    box.cli("stop").ok()
    wait_until(lambda: box.cli("undo", "data/table").status == 0)
    assert table.read_text() == "old"


HOLDER = """
import ctypes, os, sys
fd = os.open("file", os.O_RDONLY if sys.argv[1] == "read" else os.O_RDWR)
if sys.argv[1] == "map":
    ctypes.CDLL(None).mmap(None, ctypes.c_size_t(3), 3, 1, fd, ctypes.c_long(0))
    os.close(fd)
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("way", ["read", "write", "map", "write another user's"])
def test_a_file_that_the_host_holds_open(box, way):
    file = box.write("file", "old", 0o666)
    take(box)
    box.write("file", "new", 0o666)
    if "another" in way and os.geteuid() == 0:
        os.chown(file, 0, 0)
    holder = box.spawn(["python3", "-c", HOLDER, way])
    holder.stdout.readline()
    if way != "read":
        box.cli("undo").refused("has file open for writing", "" if way == "map" else holder.pid)
        assert "would refuse" in box.cli("undo", "--dry-run").ok().err
        assert file.read_text() == "new"
        holder.communicate()
    box.cli("undo").ok()
    assert file.read_text() == "old"


def test_undo_leaves_its_own_output(box):
    file = box.write("file", "work")
    take(box)
    file.unlink()
    box.host("sh", "-c", '"$0" undo > undo.log', box.binary).ok()
    assert file.exists() and "1 restored" in (box.workspace / "undo.log").read_text()


@on("native", users=["ordinary"], verbs=("run", "exec"))
def test_undo_says_that_a_command_is_still_running(box):
    box.write("file", "work")
    agent = box.start("sh", "-c", "rm file; echo; cat", options=ALWAYS)
    agent.stdout.readline()
    said = box.cli("undo").ok().err
    assert "still running" in said and str(agent.pid) in said
    agent.communicate()
    assert "still running" not in box.cli("undo").ok().err


# Permissions.


def test_acls_attributes_and_holes_come_back(box):
    shell(box, "mkdir shared stays; echo 1 > shared/plain; echo 2 > secret; chmod 600 secret")
    shell(box, "setfacl -m u:1234:rw secret; setfacl -m u:1234:rx -d -m u:1234:rwx shared stays")
    shell(box, "setfattr -n user.note -v kept secret shared; chmod 555 shared")
    shell(box, "truncate -s 50M sparse; echo end >> sparse")
    describe = "getfacl -n secret shared shared/plain stays; getfattr -d secret shared"
    before = shell(box, describe).out
    take(box)
    shell(box, "chmod 755 shared; rm -r secret shared sparse; setfacl -b stays")
    shell(box, "setfacl -d -m u:999:rwx .")
    box.cli("undo").ok()
    assert shell(box, describe).out == before and changes(box, "--since", "1") == {}
    status = (box.workspace / "sparse").stat()
    assert status.st_size == 50 * 2**20 + 4 and status.st_blocks < 1000


def test_what_belongs_to_others_is_named_and_the_rest_comes_back(box, isolated):
    foreign = box.write("for-a-group", "secret", 0o640)
    os.chown(foreign, box.user.uid, 999)
    own = box.write("theirs/mine/file")
    os.chown(box.workspace / "theirs", 0, 0)
    take(box)
    foreign.unlink()
    own.unlink()
    os.chown(box.write("made/by-root/file").parent, 0, 0)
    box.cli("undo").refused("for-a-group lacks its group", "made/by-root is left")
    assert own.exists()
    assert foreign.stat().st_mode == 0o100600 and (box.workspace / "made/by-root/file").exists()


def test_a_file_that_turns_out_unreadable_is_not_removed(box, isolated):
    own = box.write("own")
    take(box)
    own.unlink()
    theirs = box.write("theirs", "work", 0o600)
    os.chown(theirs, 0, 0)
    assert "theirs is left as it is" in box.cli("undo").ok().err
    assert own.exists() and theirs.read_text() == "work"


# Other projects, and what was never saved.


def test_another_project_at_the_same_path(box):
    box.write("first", "first")
    take(box)
    box.workspace.rename(box.home / "moved")
    box.write("second", "second")
    before = snapshot(box.workspace)
    refusal = box.cli("undo").refused("another folder")
    assert snapshot(box.workspace) == before
    take(box)
    assert "Nothing to undo" in box.cli("undo").ok().out
    follow_hint(box, refusal.err, "all the same").ok()
    assert os.listdir(box.workspace) == ["first"]


@pytest.mark.parametrize("damage, change", [("rm", "deleted"), ("truncate -s 1", "modified")])
def test_what_cannot_come_back_is_a_failure(box, damage, change):
    box.settings({"qodersbx": {"checkpointLimits": {"fileSize": "10k"}}})
    small = box.write("small", "older")
    take(box)
    box.write("small", "work")
    box.write("data.db", os.urandom(20000))
    take(box)
    shell(box, f"{damage} data.db")
    assert changes(box) == {"data.db": change}
    assert "data.db (not in the checkpoint)" in box.cli("diff", "--patch").ok().out
    box.cli("undo").refused("data.db", "fileSize", "not back")
    assert small.read_text() == "work"
    small.unlink()
    box.cli("undo").refused("data.db")
    assert small.read_text() == "work"


# The user's later work.


def run_then_edit(box):
    for name in ("deleted", "edited", "my notes"):
        box.write(name, "old")
    box.sh("rm deleted; echo junk > edited", options=ALWAYS).ok()
    return write_by_hand(box, "my notes", "mine")


def test_later_work_is_named_and_comes_back_by_the_hint(box):
    notes = run_then_edit(box)
    box.sh("echo junk > new").ok()
    assert "my notes" in box.cli("undo", "--dry-run").ok().err
    said = box.cli("undo", "--quiet").ok().err
    assert "my notes" in said and "edited" not in said and "new" not in said
    follow_hint(box, said, "to get it back").ok()
    assert notes.read_text() == "mine" and (box.workspace / "edited").read_text() == "old"


@pytest.mark.parametrize("answer, left", [("", "mine"), ("y", "old")])
def test_on_a_terminal_later_work_stays_unless_the_user_agrees(box, answer, left):
    notes = run_then_edit(box)
    terminal = box.new_terminal().start(box, [box.binary, "undo"])
    terminal.expect(r"my notes[^?]*\? \[y/N\]")
    terminal.send(answer + "\n")
    assert terminal.wait() == 0
    assert notes.read_text() == left and (box.workspace / "deleted").exists()


def test_a_checkpoint_by_hand_undoes_edits_by_hand(box):
    file = box.write("file", "old")
    take(box)
    write_by_hand(box, "file", "new")
    terminal = box.new_terminal().start(box, [box.binary, "undo"])
    assert terminal.wait() == 0 and file.read_text() == "old"
    assert "no command was running" not in terminal.output


def test_an_edit_during_the_undo_stops_it(box):
    for name in "abc":
        box.write(name, "old")
    take(box)
    for name in "abc":
        box.write(name, "new")
    stop = ["-e", "renameat2", "-e", "inject=renameat2:signal=STOP:when=2"]
    undo = box.spawn(["strace", "-o", box.root / "trace", *stop, box.binary, "undo"])
    trace = box.root / "trace"
    wait_until(lambda: trace.exists() and "stopped by" in trace.read_text())
    box.write("c", "saved by an editor")
    os.killpg(undo.pid, signal.SIGCONT)
    assert b"just changed c; nothing was changed" in undo.communicate()[1]
    texts = {path.name: path.read_text() for path in box.workspace.iterdir()}
    assert texts == {"a": "new", "b": "new", "c": "saved by an editor"}


# Interruptions.


def damaged(box):
    for name in ("gone/a", "gone/b", "edited", "becomes-folder"):
        box.write(name, "old")
    old = snapshot(box.workspace)
    take(box)
    shell(box, "rm -r gone becomes-folder; mkdir becomes-folder; echo new | tee edited added")
    return old, snapshot(box.workspace)


def test_work_after_a_killed_undo_comes_back_by_the_hint(box):
    old, _ = damaged(box)
    assert killed_at(box, "unlinkat", 4, "undo")
    for _ in range(3):
        box.write("notes.txt", os.urandom(9))
        assert "undo is unfinished" in box.run("true", options=[*ALWAYS, "--quiet"]).ok().err
    notes = write_by_hand(box, "notes.txt", "mine")
    undone = box.cli("undo").ok()
    assert "notes.txt" in undone.err and "edited" not in undone.err
    assert snapshot(box.workspace) == old and "unfinished" not in box.run("true").ok().err
    follow_hint(box, undone.out, "To take this back").ok()
    assert notes.read_text() == "mine"


def test_a_killed_undo_is_taken_back_around_later_work(box):
    old, new = damaged(box)
    for count in itertools.count(1):
        if not killed_at(box, "renameat2", count, "undo", "--to", "1"):
            break
        notes = box.write("notes.txt", "mine")
        said = box.cli("undo").ok().out
        assert snapshot(box.workspace) == old
        follow_hint(box, said, "To take this back").ok()
        assert notes.read_text() == "mine"
        notes.unlink()
        assert snapshot(box.workspace) == new
    assert count > 5


def test_a_file_named_like_a_draft_makes_undo_pass_over_no_checkpoint(box):
    file = box.write("file", "older")
    take(box)
    box.write(".qodersbx-undo-1-1")
    box.write("file", "work")
    take(box)
    file.unlink()
    box.cli("undo").ok()
    assert file.read_text() == "work"


def test_a_checkpoint_of_a_half_undone_workspace_is_passed_over(box):
    old, new = damaged(box)
    assert killed_at(box, "renameat2", 3, "undo")
    half = take(box)
    box.cli("undo").ok()
    assert snapshot(box.workspace) == old
    for number in listed(box):
        if int(number) > int(half):
            (store_of(box) / f"{number}.checkpoint").unlink()
    box.cli("undo").ok()
    assert snapshot(box.workspace) == new


def test_another_project_is_not_told_of_an_unfinished_undo(box):
    damaged(box)
    assert killed_at(box, "renameat2", 3, "undo")
    box.workspace.rename(box.home / "moved")
    box.write("second")
    assert "unfinished" not in box.run("true").ok().err


@pytest.mark.parametrize("call", ["mkdirat", "renameat2"])
def test_an_interrupt_leaves_the_workspace_whole(box, call):
    old, new = damaged(box)
    assert killed_at(box, call, 1, "undo", sent=signal.SIGINT)
    assert snapshot(box.workspace) == (new if call == "mkdirat" else old)
