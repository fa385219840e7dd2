"""The workspace is searched at any depth, and a warm sandbox's keeper misses no change to it."""

import os
from pathlib import Path

from support import on
from support.probing import SECRET, inside, on_host
from support.waiting import wait_until

DEEP = "a/b/c/d/e/f/g/h"


@on(verbs=("run", "exec"))
def test_secrets_repositories_and_files_that_run_code_are_guarded_at_any_depth(box):
    box.repository(f"{DEEP}/nested")
    box.write(f"{DEEP}/.env", SECRET)
    box.write(f"{DEEP}/.vscode/tasks.json", "{}")
    box.write(f"{DEEP}/node_modules/package/.env", "FIXTURE=1")
    probes = [
        f"grep -q {SECRET} {DEEP}/.env",
        f"echo > {DEEP}/nested/.git/hooks/pre-commit",
        f"echo >> {DEEP}/.vscode/tasks.json",
    ]
    result = inside(
        box,
        fails=probes,
        works=[f"touch {DEEP}/.envrc"],
        prints={f"cat {DEEP}/node_modules/package/.env": "FIXTURE=1"},
    )
    assert f"{DEEP}/.envrc appeared" in result.err
    on_host(box, probes)


def watches_of(box):
    pid = box.cli("ps", "--json").ok().json()[0]["pid"]
    texts = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return sum(text.count("inotify wd:") for text in texts)


@on("native", users=["ordinary"], verbs=["exec"])
def test_a_keeper_that_watches_a_large_tree_misses_no_change(box):
    for number in range(400):
        box.mkdir(f"tree/{number // 20}/{number}")

    def settle():
        for _ in range(2):
            box.run("true").ok()
        assert watches_of(box) > 400

    def is_hidden(path):
        assert (box.workspace / path).read_text() == SECRET
        return "--unhide" in box.run("cat", path).ok().out

    settle()
    box.write("tree/3/65/.env", SECRET)
    assert is_hidden("tree/3/65/.env")

    settle()
    box.mkdir("tree/4/85/new/newer")
    settle()
    box.write("tree/4/85/new/newer/.env", SECRET)
    assert is_hidden("tree/4/85/new/newer/.env"), "in a folder that came after the first scan"

    settle()
    box.write(box.home / "elsewhere/deep/.env", SECRET)
    (box.home / "elsewhere").rename(box.workspace / "tree/5/moved")
    assert is_hidden("tree/5/moved/deep/.env")

    settle()
    assert "tree/6/125/.envrc appeared" in box.run("touch", "tree/6/125/.envrc").ok().err
    settle()
    assert "tree/7 can no longer be read" in box.run("chmod", "0", "tree/7").ok().err


def test_folders_past_the_limit_on_depth_are_hidden_and_named(box):
    folder = os.open(box.workspace, os.O_RDONLY)
    for level in range(10000):
        os.mkdir("d", dir_fd=folder)
        os.chown("d", box.user.uid, box.user.gid, dir_fd=folder)
        parent, folder = folder, os.open("d", os.O_RDONLY, dir_fd=folder)
        os.close(parent)
    os.close(folder)
    near, far = "d/" * 1000 + ".env", "d/" * 1100 + ".env"
    box.write(near, SECRET), box.write(far, SECRET)
    probes = [f"grep -q {SECRET} {path}" for path in (near, far)]
    assert "past 2048 bytes" in inside(box, fails=probes).err
    on_host(box, probes)


def test_a_folder_whose_subfolders_are_all_new_is_searched(box):
    def fill(prefix):
        for number in range(15000):
            (box.workspace / "wide" / f"{prefix}{number}").mkdir()

    box.mkdir("wide")
    fill("old")
    wait_until(lambda: box.run("true").ok() and list(box.state.glob("workspaces/*/survey")))
    fill("new")
    paths = ["wide/new14999/.env", "wide/old7/.env"]
    for path in paths:
        box.write(path, SECRET)
    probes = [f"grep -q {SECRET} {path}" for path in paths]
    inside(box, fails=probes)
    on_host(box, probes)
