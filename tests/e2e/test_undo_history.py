"""Undo loses no history: no object, and no way to one."""

import os
import random
import re
import shutil
import time

import pytest
from support import on
from support.trees import Editor, follow_hint, killed_at, snapshot, take

WRITABLE = ["--vcs", "writable"]


def commit(box, name, cwd=""):
    """Commits a new file, and returns the commit's id."""
    box.write(box.workspace / cwd / name, name)
    box.git("add", name, cwd=cwd)
    box.git("commit", "-qm", name, cwd=cwd)
    return tip(box, cwd=cwd)


def tip(box, name="HEAD", cwd=""):
    return box.git("rev-parse", name, cwd=cwd).out.strip()


def assert_sound(box, *commits, cwd=""):
    """Git finds nothing wrong, and keeps these commits when it drops all that nothing leads to."""
    checked = box.git("fsck", "--no-dangling", "--no-progress", cwd=cwd)
    assert checked.out + checked.err == ""
    box.git("gc", "-q", "--prune=now", cwd=cwd)
    for each in commits:
        box.git("rev-list", "--objects", each, cwd=cwd)


@on(users=["ordinary", "root"])
def test_a_commit_on_the_host_outlives_undo(box):
    box.repository()
    first = tip(box)
    box.sh("echo junk > junk", options=[*WRITABLE, "--checkpoint", "always"]).ok()
    mine = commit(box, "mine")
    assert "branch main would move" in box.cli("undo", "--dry-run").ok().err
    undone = box.cli("undo").ok()
    assert f"branch main moved from {mine[:12]} back to {first[:12]}" in undone.err
    assert tip(box) == first and tip(box, "main@{1}") == mine
    assert box.git("status", "--porcelain").out == ""
    assert "Nothing to undo" in box.cli("undo", "--to", "1").ok().out
    assert_sound(box, mine)
    follow_hint(box, undone.out, "To take this back").ok()
    assert tip(box) == mine
    assert_sound(box)


@pytest.mark.parametrize("packs", ["never", "before", "after", "before and after"])
def test_branches_tags_and_stashes_stay(box, packs):
    def stash(text):
        box.write("README", text)
        box.git("stash", "-qm", text)

    box.repository()
    first = tip(box)
    box.git("branch", "deleted")
    stash("dropped")
    if "before" in packs:
        box.git("gc", "-q")
    take(box, *WRITABLE)
    box.git("branch", "-D", "deleted")
    stash("newer")
    box.git("stash", "drop", "stash@{1}")
    on_main = commit(box, "on-main")
    box.git("switch", "-qc", "topic/new")
    amended = commit(box, "amended")
    box.git("commit", "--amend", "-qm", "Better")
    box.git("tag", "-am", "Release", "v1")
    topic = tip(box)
    large = box.write(".git/lfs/objects/ab/cd/abcd", "large")
    if "after" in packs:
        box.git("gc", "-q", "--prune=now")
    said = box.cli("undo").ok().err
    assert all(words in said for words in ("main moved", "HEAD moved", "deleted is back"))
    assert "topic/new stays" in said and large.exists()
    names = ["HEAD", "deleted", "topic/new", "v1^{}"]
    assert [tip(box, name) for name in names] == [first, first, topic, topic]
    assert re.findall(r"\w+$", box.git("stash", "list").out, re.M) == ["newer", "dropped"]
    assert tip(box, "stash") == tip(box, "stash@{0}")
    assert "Nothing to undo" in box.cli("undo", "--to", "1").ok().out
    assert_sound(box, on_main, amended)


def test_a_repository_with_no_logs_gets_one(box):
    box.repository("source")
    box.git("clone", "-q", "--bare", "source", "bare")
    take(box, *WRITABLE)
    pushed = commit(box, "pushed", "source")
    box.git("push", "-q", "../bare", "main", cwd="source")
    said = box.cli("undo").ok().err
    assert "main in bare moved" in said and "main in source/.git moved" in said
    assert_sound(box, pushed, cwd="bare")
    assert_sound(box, pushed, cwd="source")


def test_logs_behind_a_symlink_are_not_written(box):
    box.repository()
    first = tip(box)
    outside = box.home / "logs"
    (box.workspace / ".git/logs").rename(outside)
    box.link(box.workspace / ".git/logs", outside)
    take(box, *WRITABLE)
    mine = commit(box, "mine")
    logs = snapshot(outside)
    assert mine[:12] in box.cli("undo").ok().err
    assert tip(box) == first and snapshot(outside) == logs
    box.git("rev-list", "--objects", mine)


def test_nothing_is_left_naming_an_object_that_a_command_deleted(box):
    box.repository()
    box.git("gc", "-q")
    first = tip(box)
    take(box, *WRITABLE)
    box.git("branch", "whole")
    box.git("switch", "-qc", "broken")
    commit(box, "lost")
    box.host("sh", "-c", "rm -rf .git/objects/*").ok()
    box.cli("undo").ok()
    assert tip(box, "whole") == first and "broken" not in box.git("branch").out
    assert_sound(box, first)


def test_a_pack_that_was_too_large_to_save_is_repacked(box):
    box.settings({"qodersbx": {"vcs": "writable", "checkpointLimits": {"fileSize": "20k"}}})
    for name in "abc":
        box.write(name, os.urandom(10000))
    box.repository()
    box.git("repack", "-adq", "--write-midx")
    take(box)
    mine = commit(box, "mine")
    box.git("repack", "-adq")
    box.cli("undo").refused(".pack is gone", "main moved")
    assert "garbage: 0" in box.git("count-objects", "-v").lines
    assert_sound(box, mine)


@pytest.mark.parametrize("place", ["inside", "outside", "outside, and new"])
def test_linked_worktrees(box, place):
    box.repository()
    first = tip(box)
    box.git("branch", "topic")
    linked = (box.workspace if place == "inside" else box.home) / "linked"
    if "new" in place:
        take(box, *WRITABLE)
    box.git("worktree", "add", "-q", linked, "topic")
    if "new" not in place:
        take(box, *WRITABLE)
    mine = commit(box, "mine", linked)
    said = box.cli("undo").ok().err
    assert ("branch topic moved" in said) == (place == "inside")
    assert tip(box, cwd=linked) == (first if place == "inside" else mine)
    assert box.git("status", "--porcelain", cwd=linked).out == ""
    assert_sound(box, mine)


def test_a_linked_worktree_as_the_workspace(box):
    box.repository()
    linked = box.home / "linked"
    box.git("worktree", "add", "-q", linked)
    box.sh("rm README", options=[*WRITABLE, "--checkpoint", "always"], cwd=linked).ok()
    time.sleep(0.02)  # file times may lag by a clock tick
    mine = commit(box, "mine", linked)
    assert "HEAD (linked) has moved" in box.cli("undo", cwd=linked).ok().err
    assert (linked / "README").exists() and tip(box, cwd=linked) == mine
    assert_sound(box, mine)


@pytest.mark.parametrize("options", [[], WRITABLE], ids=["read-only", "writable"])
def test_repositories_made_after_the_checkpoint_stay(box, options):
    box.write("older")
    take(box, *options)
    file = box.write("file", "old")
    take(box, *options)
    box.repository("vendor/new")
    box.git("clone", "-q", "--bare", "vendor/new", "bare")
    made = snapshot(box.workspace)
    said = box.cli("undo", *options).ok().err
    assert "vendor/new is left" in said and "bare is left" in said and len(said.splitlines()) == 2
    assert snapshot(box.workspace) == made
    box.git("init", "-q")
    mine = commit(box, "file")
    box.cli("undo", *options).ok()
    assert file.read_text() == "old"
    assert_sound(box, mine)


def test_other_systems_lose_nothing_from_their_stores(box):
    log = box.write(".hg/store/00changelog.i", "first")
    data = box.write(".hg/store/data/a.i", "a")
    take(box, *WRITABLE)
    data.unlink()
    box.cli("undo").ok()
    assert data.exists()
    box.write(log, "first, second")
    added = box.write(".hg/store/data/b.i", "b")
    box.cli("undo", "--to", "1").refused(".hg/store is left")
    assert log.read_text() == "first, second" and added.exists()


class Project:
    """Random files around two repositories, one within the other, and a virtual environment."""

    REPOSITORIES = ("app", "app/deep/library")

    def __init__(self, box, seed):
        self.box, self.random = box, random.Random(seed)
        self.commits = {folder: [] for folder in self.REPOSITORIES}
        self.editors = []
        for folder in self.REPOSITORIES:
            box.repository(folder)
        box.host("python3", "-m", "venv", "--without-pip", "api").ok()
        for number, folder in enumerate((*self.REPOSITORIES, "api")):
            self.editors.append(Editor(box, seed * 3 + number, box.mkdir(f"{folder}/src")))
            self.editors[-1].grow(6)

    def work(self):
        for editor in self.editors:
            editor.edit(3)
        for folder in self.REPOSITORIES:
            for step in self.random.sample(["commit", "branch", "reset", "gc", "stash"], 3):
                self.git_step(folder, step, f"n{self.random.getrandbits(32)}")

    def git_step(self, folder, step, name):
        if step == "branch":
            self.box.git("switch", "-qc", name, cwd=folder)
        if step == "gc":
            self.box.git("gc", "-q", "--prune=now", cwd=folder)
        elif step == "stash":
            self.box.write(f"{folder}/README", name)
            self.box.git("stash", "-q", cwd=folder)
            self.commits[folder].append(tip(self.box, "stash", folder))
        else:
            self.commits[folder].append(commit(self.box, name, folder))
        if step == "reset":
            self.box.git("reset", "-q", "--hard", "HEAD~", cwd=folder)

    def state(self):
        files = snapshot(self.box.workspace).items()
        state = {name: each for name, each in files if not re.search(r"\.git/|^api/(?!src)", name)}
        for folder in self.REPOSITORIES:
            heads = ["rev-parse", "HEAD", "main", "--symbolic-full-name", "HEAD"]
            state[f"{folder}/.git/HEAD"] = self.box.git(*heads, cwd=folder).out
        return set(state.items())

    def undo(self, number):
        for _ in range(self.random.randrange(3)):
            call = self.random.choice(["renameat2", "renameat2", "unlinkat", "chmod", "write"])
            killed_at(self.box, call, self.random.randrange(1, 40), "undo", "--to", number)
        self.box.cli("undo", "--to", number).ok()


@pytest.mark.heavy
@pytest.mark.parametrize("seed", range(int(os.environ.get("QODERSBX_TEST_SEEDS", 2))))
def test_random_projects_survive_damage_and_kills(box, seed):
    box.settings({"qodersbx": {"vcs": "writable"}})
    project = Project(box, seed)
    states = {}
    for _ in range(3):
        call = project.random.choice(["write", "renameat", "fdatasync"])
        killed_at(box, call, project.random.randrange(1, 4), "checkpoint")
        states[take(box)] = project.state()
        project.work()
    last = take(box)
    states[last] = project.state()
    victims = ["api", "app", "app/deep", "app/.git", "app/deep/library/.git/objects"]
    shutil.rmtree(box.workspace / project.random.choice(victims))
    for number in [last, *project.random.sample(sorted(states), 2)]:
        project.undo(number)
        assert sorted(name for name, _ in project.state() ^ states[number]) == []
        assert not list(box.workspace.rglob(".qodersbx-*"))
    for folder, commits in project.commits.items():
        assert_sound(box, *commits, cwd=folder)
