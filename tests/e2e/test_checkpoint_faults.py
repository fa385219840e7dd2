"""Nothing is lost to a kill, a full disk, a damaged store, a race or a planted link."""

import base64
import itertools
import os
import subprocess
import time
from pathlib import Path

import pytest
from support import on
from support.trees import Editor, changes, killed_at, listed, snapshot, store_of, take


def two_states(box, seed):
    editor = Editor(box, seed)
    editor.grow(25)
    old = snapshot(box.workspace)
    take(box)
    editor.edit(10)
    return editor, old, snapshot(box.workspace)


@pytest.mark.heavy
@pytest.mark.parametrize("call", ["write", "renameat", "fdatasync", "fsync", "unlinkat"])
def test_a_killed_checkpoint_harms_no_other(box, call):
    box.settings({"qodersbx": {"checkpointLimits": {"keep": 3}}})
    editor, old, _ = two_states(box, 1)
    earlier = "1"
    for count in itertools.count(1):
        new = snapshot(box.workspace)
        if not killed_at(box, call, count, "checkpoint"):
            break
        later = take(box)
        for number, state in ((earlier, old), (later, new)):
            box.cli("undo", "--to", number).ok()
            assert snapshot(box.workspace) == state
        earlier, old = take(box), new
        editor.edit(6)
    assert count > 1 and not (store_of(box) / "draft").exists()


@pytest.mark.heavy
@pytest.mark.parametrize("call", ["write", "renameat2", "rename", "unlinkat", "mkdirat", "chmod"])
def test_a_killed_undo_is_finished_by_the_next(box, call):
    editor, _, _ = two_states(box, 2)
    box.write("folder/file", "file").parent.chmod(0o555)
    old = snapshot(box.workspace)
    take(box)
    editor.edit(6)
    for path in (box.workspace / "folder/file", box.workspace / "folder"):
        editor.remove(path)
    new = snapshot(box.workspace)
    kills = 0
    for count in (1, 2, 3, *editor.random.sample(range(4, 14), 3)):
        # Quiet: a kill during the closing message would come after the undo is complete.
        if killed_at(box, call, count, "undo", "--quiet"):
            kills += 1
            if count % 2:
                take(box)  # as a run in between would
            box.cli("undo").ok()
        assert snapshot(box.workspace) == old
        box.cli("undo").ok()
        assert snapshot(box.workspace) == new
    assert kills


@pytest.mark.heavy
def test_a_killed_undo_of_one_path_is_finished_too(box):
    box.write("src/a", "a")
    before = snapshot(box.workspace)
    take(box)
    box.host("rm", "-r", "src").ok()
    assert killed_at(box, "renameat2", 2, "undo", "src/a")
    box.cli("undo", "src/a").ok()
    assert snapshot(box.workspace) == before


@pytest.fixture
def small_disk(isolated):
    """Mounts a 1 MiB file system, which only the tests' own mount namespace sees."""
    mounted = []

    def mount(box, path):
        options = f"size=1m,mode=755,uid={box.user.uid},gid={box.user.gid}"
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", path], check=True)
        mounted.append(path)

    yield mount
    for path in mounted:
        subprocess.run(["umount", path], check=True)


def fill(folder, leaving):
    status = os.statvfs(folder)
    (folder / "filler").write_bytes(bytes(max(status.f_bavail * status.f_frsize - leaving, 0)))
    return folder / "filler"


def test_a_full_state_folder(box, small_disk):
    disk = box.mkdir(box.home / ".local")
    small_disk(box, disk)
    box.write("a", "old")
    old = snapshot(box.workspace)
    take(box)
    stored = snapshot(store_of(box))
    box.write("a", os.urandom(9000))
    for pages in range(5):  # room for a part of the archive, then for it, then for its base
        filler = fill(disk, pages * 4096)
        box.cli("checkpoint").refused("No space left", "free some space")
        assert snapshot(store_of(box)) == stored
        filler.unlink()
    box.write("a", os.urandom(300000))
    new = snapshot(box.workspace)
    filler = fill(disk, 0)
    box.cli("undo").refused("No space left", "nothing was changed")
    assert snapshot(store_of(box)) == stored and snapshot(box.workspace) == new
    filler.unlink()
    box.cli("undo").ok()
    assert snapshot(box.workspace) == old


def test_a_full_workspace_is_left_as_it_was(box, small_disk):
    small_disk(box, box.workspace)
    for name in "abc":
        box.write(name, os.urandom(200000))
    box.write(".env", "TOKEN=1")
    old = snapshot(box.workspace)
    take(box)
    box.host("sh", "-c", "rm a b; echo edited > c").ok()
    fill(box.workspace, 300000).rename(box.workspace / ".env")
    new = snapshot(box.workspace)
    box.cli("undo").refused("No space left", "nothing was changed", "again")
    assert snapshot(box.workspace) == new
    assert "unfinished" not in box.run("true").ok().err
    box.write(".env", "TOKEN=1")
    box.cli("undo").ok()
    assert snapshot(box.workspace) == old


def test_a_result_that_fits_only_in_place_of_the_present(box, small_disk):
    small_disk(box, box.workspace)
    box.write("one/filler", os.urandom(300000))
    old = snapshot(box.workspace)
    take(box)
    box.write("one/filler")
    fill(box.workspace / "one", 0)
    new = snapshot(box.workspace)
    box.cli("undo", "one/filler").ok()
    assert snapshot(box.workspace) == old
    box.cli("undo").ok()
    assert snapshot(box.workspace) == new


@pytest.mark.parametrize("damage", ["rm one/file", "echo junk > one/file"])
def test_one_file_comes_back_on_a_disk_that_the_state_shares(box, small_disk, damage):
    small_disk(box, box.home)
    file = box.write("one/file", "work")
    take(box)
    box.host("sh", "-c", damage).ok()
    damaged = snapshot(file.parent)
    filler = fill(box.workspace, 0)
    size = filler.stat().st_size
    box.cli("undo", "one/file").ok()
    assert file.read_text() == "work" and filler.stat().st_size == size
    box.cli("undo", "--to", "2").ok()
    assert snapshot(file.parent) == damaged and filler.stat().st_size == size


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize(
    "name, damage",
    [*itertools.product(["1.tar", "1.base"], [flip, cut, Path.unlink]), ("1.checkpoint", flip)],
)
def test_damage_is_found_before_any_change(box, name, damage):
    box.write("a", "a")
    box.write("z", os.urandom(600000))
    take(box)
    box.host("sh", "-c", "rm a z; echo new > new").ok()
    before = snapshot(box.workspace)
    damage(store_of(box) / name)
    box.cli("undo").refused(name)
    assert snapshot(box.workspace) == before
    take(box)
    (box.workspace / "new").unlink()
    box.cli("undo").ok()
    assert snapshot(box.workspace) == before


@pytest.mark.parametrize("damage", [flip, cut, Path.unlink])
def test_undo_does_not_save_the_present_on_a_damaged_copy(box, damage):
    take(box)
    box.write("new", os.urandom(100000))
    before = snapshot(box.workspace)
    time.sleep(0.05)  # so that the file's times are trusted, and its copy is not compared
    take(box)
    damage(store_of(box) / "2.tar")
    box.cli("undo").ok()
    assert os.listdir(box.workspace) == []
    box.cli("undo").ok()
    assert snapshot(box.workspace) == before


def test_many_at_once(box):
    _, old, new = two_states(box, 3)
    started = [box.spawn([box.binary, "checkpoint"]) for _ in range(6)]
    assert [process.wait() for process in started] == [0] * 6
    assert listed(box) == ["2", "1"]
    commands = [["undo", "--to", "1"], ["checkpoint"], ["diff"]] * 3
    started = [box.spawn([box.binary, *command]) for command in commands]
    assert [process.wait() for process in started] == [0] * 9
    assert snapshot(box.workspace) == old
    box.cli("undo", "--to", "2").ok()
    assert snapshot(box.workspace) == new


def outside_folder(box):
    outside = box.write(box.root / "outside/a", "the outside's own", mode=0o600).parent
    box.write(outside / "new", "the outside's own")
    outside.chmod(0o700)
    return outside


@on("native")
@pytest.mark.parametrize("paths", [[], ["src/a", "file", "hard"]], ids=["all", "some"])
def test_a_planted_link_leads_nowhere(box, paths):
    outside = outside_folder(box)
    for name in ("src/a", "file", "hard"):
        box.write(name, "saved")
    old, untouched = snapshot(box.workspace), snapshot(outside)
    take(box)
    plant = 'rm -r src file hard; ln -s "$0" src; ln -s "$0/a" file; ln "$0/a" hard'
    box.host("sh", "-ec", plant, outside).ok()
    assert (box.workspace / "src/a").read_text() == "the outside's own"
    box.cli("undo", *paths).ok()
    assert snapshot(box.workspace) == old and snapshot(outside) == untouched


SWAPPER = """
import contextlib, ctypes, itertools, os, sys
swap = ctypes.CDLL(None).renameat2
for turn in itertools.count():
    link = f"node_modules/{turn}"
    os.symlink(sys.argv[1], link)
    with contextlib.suppress(OSError):
        folder = os.open("src", os.O_DIRECTORY | os.O_NOFOLLOW)
        for name in ("a", "new"):
            os.close(os.open(name, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, dir_fd=folder))
        os.close(folder)
    for _ in range(500):
        swap(-100, b"src", -100, link.encode(), 2)  # AT_FDCWD, RENAME_EXCHANGE
    if not turn:
        print(flush=True)
"""


def test_a_folder_swapped_for_a_link_meanwhile(box):
    outside = outside_folder(box)
    untouched = snapshot(outside)
    box.write("src/a", "saved")
    box.mkdir("node_modules")
    take(box)
    swapper = box.spawn(["python3", "-c", SWAPPER, outside])
    swapper.stdout.readline()
    for _ in range(25):
        assert box.cli("undo", "--to", "1").status in (0, 125)
    assert swapper.poll() is None and len(listed(box)) > 1
    assert snapshot(outside) == untouched
    assert not any(b"outside's own" in path.read_bytes() for path in store_of(box).iterdir())


def test_a_store_of_format_1_still_opens(box):
    take(box)
    packed = base64.b64decode((Path(__file__).parent / "checkpoints-1.tar.gz.base64").read_text())
    box.host("tar", "-xz", input=packed, cwd=store_of(box)).ok()
    assert listed(box) == ["2", "1"]
    assert changes(box, "--since", "1") == dict.fromkeys(["empty", "link", "src/a"], "deleted") | {
        f"src/{number}": "deleted" for number in range(20)
    }
    box.cli("undo", "--to", "2").ok()
    state = {name: (mode, content) for name, (mode, _, content) in snapshot(box.workspace).items()}
    assert state["src/a"] == ("0o100755", b"second\n") and state["src/7"] == ("0o100644", b"7\n")
    assert state["link"] == ("0o120777", b"src/a") and state["empty"] == ("0o40700", None)


def test_a_later_format_is_left_alone(box):
    take(box)
    (store_of(box) / "1.checkpoint").write_bytes(b"qodersbx checkpoint 3\n")
    stored = snapshot(store_of(box))
    box.cli("checkpoint").refused("upgrade qodersbx")
    assert snapshot(store_of(box)) == stored
