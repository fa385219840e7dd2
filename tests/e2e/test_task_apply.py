"""Checking and applying a task."""

import os
import random
import subprocess
import time

import pytest
from support import on
from support.fuse import own_namespace
from support.settings import inline, ours
from support.trees import snapshot
from test_tasks import TEXT, changes, project, work


def apply(box, *more, name="one", verb="apply"):
    return box.cli("task", verb, name, *box.backend_options, *more)


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_apply_merges_and_undo_takes_it_back(box):
    project(box)
    work(box, "sed -i 's/line 2$/task/' src/a.txt; chmod +x draft; rm README; ln -s draft to").ok()
    box.write("src/a.txt", TEXT.replace("line 20", "user"))
    before = files(box.workspace)
    assert "+task" in box.cli("task", "diff", "one", "--patch").ok().lines
    assert "README" in box.cli("task", "diff", "one", "--stat").ok().out
    assert apply(box, verb="check").ok() and files(box.workspace) == before
    assert "deleted   README" in apply(box).ok().lines
    merged = TEXT.replace("line 20", "user").replace("line 2\n", "task\n")
    assert (box.workspace / "src/a.txt").read_text() == merged and not changes(box)
    assert os.access(box.workspace / "draft", os.X_OK) and (box.workspace / "to").is_symlink()
    box.cli("undo").ok()
    assert files(box.workspace) == before and len(changes(box)) == 4
    apply(box).ok()
    work(box, "sed -i s/task/again/ src/a.txt").ok()
    apply(box).ok()
    assert (box.workspace / "src/a.txt").read_text() == merged.replace("task", "again")
    assert "not applied" not in box.cli("task", "drop", "one").ok().err


CONFLICTS = [
    ("sed -i s/line/task/ src/a.txt", "sed -i s/line/user/ src/a.txt", "same lines"),
    ("echo task >> src/b.txt", "rm src/b.txt", "project has deleted"),
    ("rm -r src", "echo user >> src/b.txt", "task has deleted"),
    ("echo task > new", "echo user > new", "both have added"),
    ("printf 'a\\0' > draft", "echo user >> draft", "not text"),
    ("touch src/new", "mv src ../src; ln -s ../src src", "no folder"),
    ("rm -r src; touch src", "touch src/new", "not empty"),
]


@pytest.mark.parametrize("task, user, cause", CONFLICTS)
def test_a_conflict_changes_nothing(box, task, user, cause):
    project(box)
    work(box, f"{task}; touch other").ok()
    box.host("sh", "-c", user).ok()
    before = snapshot(box.workspace)
    result = apply(box)
    assert result.status == 1 and cause in result.err and snapshot(box.workspace) == before
    apply(box, "other").ok()
    assert (box.workspace / "other").exists() and "other" not in changes(box)


@on()
def test_checks_see_the_merged_result_and_the_tasks_dependencies(box):
    project(box)
    work(box, "echo task > made; echo right > node_modules/left/added").ok()
    box.write("users", "user\n")
    before = snapshot(box.workspace)
    check = "cat made users node_modules/left/*; echo $SANDBOX; echo spoilt > made"
    failed = apply(box, "--check", check, "--check", "exit 3")
    assert failed.status == 1 and "`exit 3` failed" in failed.err, failed
    assert failed.lines[:4] == ["task", "user", "right", "left"]
    assert snapshot(box.workspace) == before
    result = apply(box, "--json", *inline(ours(checks=[check]))).ok().json()
    assert result["applied"] and "qodersbx-" in result["checks"][0]["output"]
    assert [entry["path"] for entry in result["withheld"]] == ["node_modules"]
    assert (box.workspace / "made").read_text() == "task\n"


def test_the_policys_checks_always_run(box, policy):
    work(box, "touch made").ok()
    policy.require(checks=["false"])
    assert apply(box).status == 1 and not os.listdir(box.workspace)


def test_what_is_protected_hidden_or_ignored_is_named_and_not_applied(box):
    project(box)
    box.write("src/.env", "TOKEN=kept\n")
    box.git("config", "core.hooksPath", "hooks")
    denied = inline(ours(denyPaths=["**/*.private"]))
    script = """
        mkdir -p .vscode deep/.claude hooks build nested
        touch .vscode/tasks.json deep/.claude/x hooks/pre-commit build/a.o a.log a.private plain
        echo A=b | tee .env .env.local; git add -f .env.local; git init -q nested; mkfifo pipe
        rm -r src
    """
    work(box, script).ok()
    result = apply(box, *denied).ok()
    named = ".vscode deep/.claude hooks build a.log a.private .env .env.local nested/.git pipe"
    for path in named.split():
        assert f"not applied: {path} (" in result.err, path
        assert path == ".env" or not (box.workspace / path).exists()
    assert (box.workspace / "plain").exists() and os.listdir(box.workspace / "src") == [".env"]
    assert "hidden-words" in (box.workspace / ".env").read_text()
    apply(box, "a.log", ".vscode").ok()
    assert (box.workspace / "a.log").exists() and not (box.workspace / ".vscode").exists()


def test_links_odd_names_and_huge_files_lead_nowhere(box):
    project(box)
    outside = box.write(box.home / "outside/a.txt", "outside-words\n").parent
    script = f"""
        rm -r src .git .gitignore; ln -s {outside} src; ln -s {outside} .git; mkfifo .gitignore
        touch "$(printf 'a\\nb\\033[2J\\377')" ./-rf; truncate -s 200G huge; chmod 4755 draft
        mkdir -p closed/in; chmod 0 closed
    """
    work(box, script).ok()
    assert "outside-words" not in box.cli("task", "diff", "one", "--patch").ok().out
    result = apply(box).ok()
    assert "\x1b" not in result.out and "not applied: closed" in result.err
    assert (box.workspace / "huge").stat().st_blocks == 0 and (box.workspace / "-rf").exists()
    assert (box.workspace / "draft").stat().st_mode & 0o7777 == 0o755
    box.cli("task", "drop", "one").ok()
    assert os.listdir(outside) == ["a.txt"] and box.git("status")


def test_applies_take_turns(box):
    project(box)
    names = [f"task{number}" for number in range(6)]
    for number, name in enumerate(names):
        work(box, f"sed -i 's/^line {number * 5}$/{name}/' src/a.txt", name).ok()
    started = [box.spawn([box.binary, "task", "apply", name]) for name in names]
    assert [process.wait(60) for process in started] == [0] * 6
    assert all(name in (box.workspace / "src/a.txt").read_text() for name in names)


def test_an_edit_during_the_checks_is_merged_and_checked_again(box):
    project(box)
    work(box, "sed -i 's/line 2$/task/' src/a.txt").ok()
    check = "echo ready; grep -q user src/a.txt || sleep 2"
    process = box.spawn([box.binary, "task", "apply", "one", "--backend=native", "--check", check])
    assert process.stdout.readline() == b"ready\n"
    box.write("src/a.txt", TEXT.replace("line 20", "user"))
    assert process.stdout.readline() == b"ready\n" and process.wait(60) == 0
    assert {"task", "user"} <= set((box.workspace / "src/a.txt").read_text().split())


def random_edits(chance, side):
    """A script, and the marks that it writes."""
    script, marks = [], []
    for step in range(6):
        path = f"d{chance.randrange(4)}/f{chance.randrange(12)}"
        mark = f"{side}-{step}"
        kind = chance.choice(["edit"] * 4 + ["add", "move", "delete"])
        line = chance.randrange(30)
        script.append(
            {
                "edit": f"sed -i 's/^line {line}$/{mark}/' {path}",
                "add": f"mkdir -p {path}-new; echo {mark} > {path}-new/{side}",
                "move": f"mv {path} {path}-{side}",
                "delete": f"rm {path}",
            }[kind]
        )
        marks.append(mark)
    return "; ".join([*script, "cat */* */*/* 2>/dev/null; true"]), marks


@pytest.mark.parametrize("seed", range(12))
def test_no_edit_vanishes(box, seed):
    chance = random.Random(seed)
    for number in range(48):
        box.write(f"d{number % 4}/f{number // 4}", TEXT)
    scripts = [random_edits(chance, side) for side in ("task", "user")]
    outputs = [work(box, scripts[0][0]).out, box.host("sh", "-c", scripts[1][0]).out]
    made = {mark for (_, marks), out in zip(scripts, outputs) for mark in marks if mark in out}
    before = snapshot(box.workspace)
    result = apply(box)
    if result.status:
        assert "conflict in" in result.err and snapshot(box.workspace) == before
    else:
        assert made <= set(b"".join(files(box.workspace).values()).decode().split())


def big_change(box):
    for number in range(400):
        box.write(f"d{number % 10}/f{number}", f"old {number}\n")
    script = "sed -i s/old/new/ d[0-6]/*; rm -r d7; mv d8 d8-moved; cp -r d9 d9-copy"
    work(box, script).ok()
    [copy] = box.state.glob("workspaces/*/tasks/one/files")
    return files(box.workspace), files(copy)


def test_a_kill_leaves_the_old_tree_or_the_new(box):
    old, new = big_change(box)
    chance, interrupted = random.Random(1), 0
    for _ in range(12):
        process = box.spawn([box.binary, "task", "apply", "one"])
        while process.poll() is None and not list(box.state.glob("*/*/checkpoints/journal*")):
            pass
        time.sleep(chance.random() ** 2 * 0.1)
        process.kill()
        process.wait()
        words = chance.choice([["task", "list"], ["run", "--backend=native", "true"], ["diff"]])
        interrupted += "was killed" in box.cli(*words).ok().err
        assert files(box.workspace) in (old, new)
        if files(box.workspace) == new:
            box.cli("undo", "--to", "1").ok()
    apply(box).ok()
    assert interrupted and files(box.workspace) == new


def test_a_full_disk_leaves_the_old_tree(box):
    if os.geteuid():
        pytest.skip("needs a small disk of its own")
    with own_namespace():
        options = f"size=4m,uid={box.user.uid},mode=755"
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "small", box.workspace], check=True)
        _, new = big_change(box)
        box.host("sh", "-c", "head -c 2000k /dev/zero > filler")
        before = files(box.workspace)
        apply(box).refused("No space", "nothing was changed")
        assert files(box.workspace) == before
        (box.workspace / "filler").unlink()
        apply(box).ok()
        assert files(box.workspace) == new
