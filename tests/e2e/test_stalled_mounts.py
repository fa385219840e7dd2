"""FUSE mounts that are disconnected or never answer, where the plan looks."""

import pytest
from support import fuse, on

BOUND = 30  # seconds: only that it ends at all

pytestmark = pytest.mark.usefixtures("isolated")


@on("native", users=["ordinary"])
@pytest.mark.parametrize("kind", fuse.BROKEN)
def test_one_on_path_is_passed_over_and_named(box, kind):
    folder = box.mkdir(box.root / "remote")
    link = box.link(box.root / "tools", folder / "bin")
    env = {"PATH": f"{box.env['PATH']}:{folder}/bin:{link}", "DATA": folder / "data"}
    with fuse.mounted(folder, kind):
        result = box.run("echo", "ran", env=env, timeout=BOUND).ok()
    assert result.out == "ran\n"
    assert result.err.count(f"the mount at {folder} ") == 1, result


def test_one_that_works_is_shown_and_one_that_is_not_met_is_not_named(box):
    working, silent = box.mkdir(box.root / "working"), box.mkdir(box.root / "silent")
    with fuse.mounted(working, "working"), fuse.mounted(silent, "silent"):
        result = box.run("ls", working, env={"PATH": f"{box.env['PATH']}:{working}"}).ok()
    assert result.err == ""


@on("native", "bwrap", "lxc", users=["root"])
@pytest.mark.parametrize("kind", fuse.BROKEN)
def test_one_in_the_workspace_stops_neither_a_pattern_nor_a_search_of_path(box, kind):
    folder = box.mkdir("remote")
    box.write("sub/key", "SECRET")
    env = {"PATH": f"{folder}/bin:{box.env['PATH']}"}
    options = ["--deny-path", "**/key"]
    with fuse.mounted(folder, kind):
        result = box.run("cat", "sub/key", options=options, env=env, timeout=BOUND)
    assert result.ok().out.startswith("# Hidden") and f"the mount at {folder} " in result.err
    assert ("nothing in it is guarded" in result.err) == (box.backend == "bwrap")


@on("native", "bwrap", users=["ordinary"])
def test_a_denied_path_in_one_is_hidden_or_the_run_is_refused(box):
    with fuse.mounted(box.mkdir("remote"), "silent"):
        result = box.run("ls", "-A", "remote", options=["--deny-path", "remote/key"], timeout=BOUND)
    if box.backend == "native":
        assert result.ok().out == ""
    else:
        result.refused("cannot hide", box.workspace / "remote", "does not answer")


def test_a_grant_in_one_is_left_out(box):
    folder = box.mkdir(box.root / "remote")
    options = ["--allow-path", folder / "data", "--read-path", folder]
    with fuse.mounted(folder, "silent"):
        result = box.run("test", "!", "-e", folder, options=options, timeout=BOUND).ok()
    assert result.err.count("is not granted") == 2 and "does not answer" in result.err
