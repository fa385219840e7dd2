"""Checkpoints belong to a project's folder, and not to its path."""

import os
import shutil
import time

import pytest
from support.trees import listed, snapshot, take


def lose(box, name):
    box.write(name, name)
    box.run("rm", name).ok()


def move(box, name):
    box.workspace = box.workspace.rename(box.home / name)


def make_another(box, path):
    time.sleep(0.02)  # times of birth advance in steps, and the inode may be the same
    box.workspace = box.mkdir(path)
    box.write("other", "other")


@pytest.mark.parametrize("used", [False, True], ids=["idle", "used"])
def test_a_moved_project_and_another_at_its_path(box, used):
    box.settings({"qodersbx": {"checkpointLimits": {"keep": 1}}})
    old = box.workspace
    lose(box, "precious")
    move(box, "moved")
    make_another(box, old)
    box.cli("undo").refused("--to 1")
    assert os.listdir(old) == ["other"]
    for number in range(3 * used):
        box.write("other", str(number))
        take(box)

    box.workspace = box.home / "moved"
    assert f"this project was at {old}" in box.cli("undo").ok().err
    assert os.listdir(box.workspace) == ["precious"] and listed(box) == ["2", "1"]

    box.workspace = old
    assert box.cli("checkpoint", "--list", "--json").json()[-1]["otherProject"]
    box.cli("undo", "--to", "1").ok()
    assert os.listdir(old) == ["precious"]
    box.cli("undo").ok()
    assert os.listdir(old) == ["other"]


def test_a_project_that_is_deleted_and_made_again(box):
    lose(box, "precious")
    shutil.rmtree(box.workspace)
    make_another(box, box.workspace)
    box.cli("undo").refused("--to 1")
    box.cli("undo", "--to", "1", "precious").ok()
    assert sorted(os.listdir(box.workspace)) == ["other", "precious"]


def test_there_and_back_to_a_path_with_checkpoints(box):
    states = []
    for number, name in enumerate(["second", "project", "second"]):
        box.write(f"file-{number}", os.urandom(1000))
        states.append(snapshot(box.workspace))
        take(box)
        move(box, name)
    numbers = listed(box)
    for number, state in zip(reversed(numbers), states, strict=True):
        box.cli("undo", "--to", number).ok()
        assert snapshot(box.workspace) == state


def test_a_link_left_at_the_old_path(box):
    old = box.workspace
    lose(box, "precious")
    move(box, "moved")
    box.link(old, box.workspace)
    box.cli("undo").ok()
    assert os.listdir(box.workspace) == ["precious"]


def test_a_move_by_copying_is_told_how(box):
    old = box.workspace
    lose(box, "precious")
    box.host("sh", "-ec", "cp -a project copy; rm -r project", cwd=box.home).ok()
    box.workspace = box.home / "copy"
    box.cli("undo").refused("checkpoint --from")
    box.cli("checkpoint", "--from", "../typo").refused("no checkpoint was taken at")
    box.cli("checkpoint", "--from", ".").refused("is this workspace")
    box.cli("checkpoint", "--from", old).ok()
    box.cli("undo").ok()
    assert os.listdir(box.workspace) == ["precious"]


def test_what_was_cleaned_does_not_come_along(box):
    lose(box, "precious")
    move(box, "moved")
    box.cli("clean").ok()
    assert listed(box) == []
