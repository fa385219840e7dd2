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
