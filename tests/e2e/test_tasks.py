"""Working in a task: the copy, its dependencies and its repository."""

import os

import pytest
from support import VERBS, on
from support.settings import inline, ours
from support.trees import snapshot

TEXT = "".join(f"line {number}\n" for number in range(30))


def project(box):
    box.write(".gitignore", "node_modules/\nbuild/\n*.log\n")
    box.write("src/a.txt", TEXT)
    box.write("src/b.txt", "b\n")
    box.repository()
    box.write("draft", "uncommitted\n")
    box.write("node_modules/left/index.js", "left\n")
    box.write(".env", "TOKEN=hidden-words\n")


def work(box, script, name="one", *options):
    return box.sh(script, options=["--task", name, *options])


def changes(box, name="one"):
    listed = box.cli("task", "diff", name, "--json").ok().json()
    return {entry["path"]: entry["change"] for entry in listed}


@on(verbs=VERBS)
def test_a_task_is_a_private_copy_at_the_same_path(box):
    project(box)
    before = snapshot(box.workspace)
    script = "pwd; cat draft node_modules/left/index.js; test -e .env || echo none"
    first = work(box, script).ok()
    assert first.lines == [str(box.workspace), "uncommitted", "left", "none"]
    assert "lacks what is hidden: .env" in first.err
    script = "rm draft; mv src lib; echo new > node_modules/left/index.js; touch ~/x .git/hooks/x"
    work(box, script).ok()
    assert snapshot(box.workspace) == before
    box.write("src/b.txt", "later\n")
    assert work(box, "cat lib/b.txt node_modules/left/index.js").ok().lines == ["b", "new"]
    other = work(box, "cat src/b.txt node_modules/left/index.js; test -e ~/x || ls", "two")
    assert other.ok().lines[:3] == ["later", "left", "README"]
    assert changes(box) == {
        "draft": "deleted",
        **{f"lib/{name}.txt": "added" for name in "ab"},
        **{f"src/{name}.txt": "deleted" for name in "ab"},
    }
    assert not box.host("grep", "-rs", "hidden-words", box.state).out
    for name in ("one", "two"):
        box.cli("task", "drop", name).ok()
    assert box.cli("task", "list", "--json").json() == []


@on("native", "bwrap")
def test_commands_share_a_tasks_dependencies_which_are_not_copied(box):
    project(box)
    script = "echo ready; read go; cat node_modules/left/new; echo back > node_modules/left/old"
    first = box.start("sh", "-c", script, options=["--task", "one"])
    assert first.stdout.readline() == b"ready\n"
    [listed] = box.cli("task", "list", "--json").json()
    assert listed["running"] and listed["changes"] == 0
    box.cli("task", "drop", "one").refused("still works")
    work(box, "echo shared > node_modules/left/new").ok()
    assert first.communicate(b"\n", 60)[0] == b"shared\n"
    assert work(box, "cat node_modules/left/old").lines == ["back"]
    assert not list(box.state.rglob("index.js"))


@on("docker", users=["ordinary"])
def test_a_task_moves_from_overlays_to_a_container(box):
    project(box)
    box.write("node_modules/gone/index.js")
    script = "rm -r node_modules/gone; echo new > node_modules/left/new"
    box.cli("run", "--backend", "native", "--task", "one", "-c", script).ok()
    assert work(box, "cd node_modules; ls; cat left/*").ok().lines == ["left", "left", "new"]


def test_git_is_wholly_writable_and_commits_can_be_fetched(box):
    project(box)
    box.git("remote", "add", "origin", "https://me:hidden-words@example.org/one")
    planted = box.home / "planted"
    script = f"""
        git config user.name Agent && git config user.email agent@example.org
        git switch -qc topic && git mv src lib && git add -A && git commit -qm Moved && git gc -q
        git config core.fsmonitor 'touch {planted}'
        git config uploadpack.packObjectsHook 'touch {planted}'
        git log --format=%s; git remote get-url origin
    """
    assert work(box, script).ok().lines == ["Moved", "First commit", "https://example.org/one"]
    box.env["PATH"] += f":{box.binary.parent}"
    box.git("fetch", "qodersbx::one", cwd="src")
    assert box.git("log", "-1", "--format=%s", "FETCH_HEAD").lines == ["Moved"]
    box.git("fetch", "qodersbx::one", "topic:topic")
    assert box.host("git", "push", "qodersbx::one", "main").status
    assert "no task" in box.host("git", "fetch", "qodersbx::two").err
    box.cli("task", "apply", "one").ok()
    box.git("fsck")
    assert not planted.exists() and box.git("branch", "--show-current").lines == ["main"]
    assert "commits" in box.cli("task", "drop", "one").ok().err


def test_linked_worktrees_and_submodules_have_a_history(box):
    library = box.repository(box.home / "library")
    main = box.repository(box.home / "main")
    allow = ["-c", "protocol.file.allow=always"]
    box.git(*allow, "submodule", "add", "-q", library, "library", cwd=main)
    box.git("commit", "-qm", "Library", cwd=main)
    box.git("worktree", "add", "-qb", "side", box.workspace, cwd=main)
    commit = "git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m Work"
    script = f"git status -s; git branch --show-current; {commit}; git log --format=%s"
    assert work(box, script).ok().lines == ["side", "Work", "Library", "First commit"]
    assert box.git("log", "-1", "--format=%s").lines == ["Library"]
    box.workspace = main
    assert work(box, f"cd library; {commit}; git log --format=%s").lines == ["Work", "First commit"]
    assert box.git("log", "--format=%s", cwd="library").lines == ["First commit"]


def test_a_task_has_checkpoints_of_its_own(box):
    project(box)
    work(box, "echo more >> draft").ok()
    assert "undo --task one" in box.cli("run", "--backend=native", "--task=one", "rm", "draft").err
    assert box.cli("checkpoint", "--list", "--json").json() == []
    box.cli("undo", "--task", "one").ok()
    assert changes(box) == {"draft": "modified"}


@pytest.mark.parametrize("name", ["", "..", "a/b", "-a", ".a", "a" * 65, "é"])
def test_a_name_steers_no_path(box, name):
    assert work(box, "true", name).status == 125
    assert box.cli("task", "drop", "--", name).status == 125


def test_no_task_runs_on_the_host(box):
    box.cli("run", "--task=one", "touch", "x", env={"QODER_SANDBOX": "0"}).refused("only a sandbox")
    box.cli("run", "--task=one", "--escalate", "-y", "touch", "x").refused("--escalate")
    tools = inline({"security": {"toolSandboxing": True}})
    box.cli("agent", "--task=one", *tools, "touch", "x").refused("confine it whole")
    assert not os.listdir(box.workspace)


def test_clean_prune_and_drop_name_unapplied_work(box):
    box.write("kept", "")
    work(box, "rm kept; touch made").ok()
    work(box, "true", "idle").ok()
    for words in (["clean"], ["clean", "--all"]):
        assert "made (added)" in box.cli(*words).ok().err
    assert [task["name"] for task in box.cli("task", "list", "--json").json()] == ["one"]
    box.workspace.rename(box.home / "elsewhere")
    assert (
        "kept the task one"
        in box.cli("prune", "--older-than=0s", *inline(ours(backend="native")), cwd=box.home).err
    )
    dropped = box.cli("task", "drop", "one", "--workspace", box.workspace, cwd=box.home).ok()
    assert "kept (deleted), made (added)" in dropped.err
