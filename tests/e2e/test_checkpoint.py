"""checkpoint, diff and undo, as they are used."""

import os
import random
import re
import shutil
import socket

import pytest
from support import on
from support.trees import Editor, changes, listed, snapshot, store_of, take

TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


def shell(box, script):
    box.host("sh", "-ec", script).ok()


def limits(box, **values):
    box.settings({"qodersbx": {"checkpointLimits": values}})


def archived(box, number):
    return box.host("tar", "-tf", store_of(box) / f"{number}.tar").ok().lines


@on("native")
@pytest.mark.parametrize("seed", range(3))
def test_random_trees_come_back(box, seed):
    editor = Editor(box, seed)
    editor.grow(40)
    states = {}
    for _ in range(4):
        states[take(box)] = snapshot(box.workspace)
        editor.edit(8)
    for number in editor.random.sample(sorted(states), len(states)):
        before = snapshot(box.workspace)
        box.cli("undo", "--to", number).ok()
        assert snapshot(box.workspace) == states[number]
        assert changes(box, "--since", number) == {}
        box.cli("undo").ok()
        assert snapshot(box.workspace) == before
        editor.edit(3)


@on()
def test_a_command_that_deletes_the_sources_is_undone(box):
    box.write("src/a.c", "uncommitted")
    box.write("src/b.c", "work")
    before = snapshot(box.workspace)
    script = "rm -r src; echo x > junk; ls \"$1\" 2>/dev/null || true"
    result = box.sh(script, box.state, options=["--checkpoint", "always"]).ok()
    assert "2 files were deleted; `qodersbx undo`" in result.err and result.out == ""
    box.cli("undo").ok()
    assert snapshot(box.workspace) == before


def test_which_runs_take_a_checkpoint(box):
    box.run("true").ok()
    assert box.terminal("true", options=["--checkpoint", "never"]).wait() == 0
    assert listed(box) == []
    assert box.terminal("true").wait() == 0
    assert listed(box) == ["1"]
    box.write("new")
    box.cli("exec", *box.backend_options, "--", "true").ok()
    box.write("newer")
    box.cli("exec", *box.backend_options, "--", "true").ok()
    assert listed(box) == ["2", "1"]


def test_tar_extracts_the_first_checkpoint(box):
    Editor(box, 7).grow(50)
    take(box)
    copy = box.mkdir(box.root / "copy")
    box.host("tar", "--delay-directory-restore", "-xpf", store_of(box) / "1.tar", cwd=copy).ok()
    assert snapshot(copy) == snapshot(box.workspace)


def test_later_checkpoints_store_only_what_changed(box):
    for number in range(400):
        box.write(f"src/{number}.c", f"int f{number};")
    take(box)
    box.write("src/7.c", "int g7;")
    assert take(box) == "2"
    assert archived(box, 2) == ["src/7.c"]
    shell(box, "touch src/8.c")
    assert take(box) == "2"
    entries = box.cli("checkpoint", "--list", "--json").ok().json()
    assert [(each["id"], each["reason"]) for each in entries] == [("2", "manual"), ("1", "manual")]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", entries[0]["time"])


def test_what_undo_brought_back_is_not_stored_again(box):
    box.write("src/a", "a")
    take(box)
    shell(box, "rm -r src")
    box.cli("undo").ok()
    assert archived(box, take(box)) == ["src/"]
    shell(box, "rm -r src")
    box.cli("undo").ok()
    assert (box.workspace / "src/a").read_text() == "a"


def test_libarchive_is_loaded_only_to_write_an_archive(box):
    box.write("a", "a")
    assert "libarchive" in box.cli("checkpoint", env={"LD_DEBUG": "files"}).ok().err
    assert "libarchive" not in box.cli("checkpoint", env={"LD_DEBUG": "files"}).ok().err


def test_a_harmless_command_does_not_bury_the_way_back(box):
    box.write("src/a.c", "work")
    before = snapshot(box.workspace)
    take(box)
    shell(box, "rm -r src")
    take(box)
    shell(box, "mkdir __pycache__; touch __pycache__/a.pyc")
    take(box)
    assert changes(box) == {"src/a.c": "deleted"}
    assert box.cli("undo", "--dry-run").ok().lines == ["restore   src/a.c"]
    assert not (box.workspace / "src").exists()
    assert "1 restored, 0 removed" in box.cli("undo").ok().out
    assert before.items() <= snapshot(box.workspace).items()


def test_git_status_does_not_bury_the_way_back_but_staging_is_a_change(box):
    box.settings({"qodersbx": {"vcs": "writable"}})
    box.write("kept", "same")
    box.repository()
    box.git("add", "kept")
    box.write("src/a.c", "work")
    take(box)
    shell(box, "rm -r src; touch -d yesterday kept")
    take(box)
    index = (box.workspace / ".git/index").read_bytes()
    box.git("status")
    assert (box.workspace / ".git/index").read_bytes() != index
    assert changes(box)["src/a.c"] == "deleted"
    box.git("update-index", "--chmod=+x", "kept")
    assert changes(box) == {".git/index": "modified"}


def test_undo_of_some_paths(box):
    for name in ("src/a", "src/b", "src2/c", "doc/d"):
        box.write(name, name)
    box.mkdir(".qoder")
    take(box)
    shell(box, "rm -r src src2; echo x > doc/d; touch doc/new")
    box.cli("undo", "../src/a", cwd="doc").ok()
    left = {"src/b": "deleted", "src2/c": "deleted", "doc/d": "modified", "doc/new": "added"}
    assert changes(box, "--since", "1") == left
    alias = box.link(box.root / "alias", box.workspace)
    box.cli("undo", alias / "src/", "doc").ok()
    assert changes(box, "--since", "1") == {"src2/c": "deleted"}
    box.cli("undo", "doc", "src").ok()
    assert changes(box, "--since", "1") == left


def test_undo_from_inside_the_deleted_folder(box):
    box.mkdir(".qoder")
    box.write("src/a", "a")
    take(box)
    box.host("sh", "-ec", 'cd src; rm -r ../src; "$0" undo a', box.binary).ok()
    assert (box.workspace / "src/a").read_text() == "a"


def test_mistakes_are_named(box):
    box.cli("undo").refused("has no checkpoint")
    assert listed(box) == []
    box.write("node_modules/x/index.js")
    box.write("node_modules/.package-lock.json", {"packages": {"node_modules/x": {}}})
    take(box)
    box.cli("undo", "--to", "9").refused("no checkpoint '9'")
    box.cli("diff", "--since", "1x").refused("no checkpoint '1x'")
    box.cli("undo", "typo").refused("typo is neither")
    box.cli("undo", "../other").refused("not a path in the workspace")
    box.cli("undo", "").refused("not a path in the workspace")
    box.cli("undo", "node_modules/x").refused("node_modules is a generated folder")
    box.cli("diff", "--patch", "--json").refused("do not go together")
    assert "Nothing to undo" in box.cli("undo").ok().out
    assert listed(box) == ["1"]


def test_what_was_left_out_is_never_touched(box):
    box.repository()
    left_out = [".env", "app/__pycache__/m.pyc", "venv/bin/python", "target/doc/o", ".git/note"]
    left_out.append("private/p")
    for name in [*left_out, "ignored.db", "fake/CACHEDIR.TAG"]:
        box.write(name, "old")
    box.write("venv/pyvenv.cfg", "home = /usr/bin\n")
    box.write("target/CACHEDIR.TAG", TAG + "# A tag created by cargo.\n")
    box.write(".gitignore", "*.db\n")
    take(box, "--deny-path", "private")
    assert archived(box, 1) == [
        *("./", ".gitignore", "README", "app/", "fake/", "fake/CACHEDIR.TAG", "ignored.db")
    ]
    for name in [*left_out, "ignored.db"]:
        box.write(name, "new")
    shell(box, "rm venv/pyvenv.cfg target/CACHEDIR.TAG")
    box.cli("undo", "--unhide", ".env", "--vcs", "writable").ok()
    assert [(box.workspace / name).read_text() for name in left_out] == ["new"] * len(left_out)
    assert (box.workspace / "ignored.db").read_text() == "old"


def test_what_was_saved_comes_back_whatever_the_settings_are_now(box):
    box.repository()
    box.write(".env", "TOKEN=old-value\n")
    before = snapshot(box.workspace)
    take(box, "--vcs", "writable", "--unhide", ".env")
    shell(box, "rm -rf .git/objects/*; echo TOKEN=new-value > .env")
    take(box)
    patch = box.cli("diff", "--patch").ok().out
    assert ".env (hidden)" in patch and "-value" not in patch
    box.cli("undo").ok()
    assert snapshot(box.workspace) == before


def test_a_new_folder_that_holds_a_secret_stays(box):
    box.write("app/.env", "TOKEN=1")
    box.write("app/a", "a")
    take(box)
    shell(box, "mv app moved")
    assert "moved/.env is hidden" in box.cli("undo").ok().err
    assert set(snapshot(box.workspace)) == {".", "app", "app/a", "moved", "moved/.env"}


@pytest.mark.parametrize("marker", ["CACHEDIR.TAG", "pyvenv.cfg"])
def test_a_planted_marker_hides_nothing(box, marker):
    box.write("src/a", "a")
    box.write("src/b", "b")
    before = snapshot(box.workspace)
    take(box)
    box.write(f"src/{marker}", TAG)
    take(box)
    shell(box, "rm src/a")
    assert changes(box) == {"src/a": "deleted"}
    box.cli("undo", "--to", "1").ok()
    assert snapshot(box.workspace) == before


def test_links_times_and_sockets(box):
    shell(box, "mkdir d; echo 1 > a; ln a d/b; ln a d/c; echo 2 > x; ln x y; touch -d @1000 x")
    shell(box, "echo 3 > edited; touch -d @1000 edited; echo 4 > s")
    take(box)
    shell(box, "rm -r d x y s; echo 5 > edited")
    with socket.socket(socket.AF_UNIX) as one, socket.socket(socket.AF_UNIX) as other:
        one.bind(str(box.workspace / "s"))
        other.bind(str(box.workspace / "server"))
    box.cli("undo").ok()
    status = {name: (box.workspace / name).stat() for name in ("a", "x", "y", "edited")}
    assert status["a"].st_nlink == 3 and status["x"].st_ino == status["y"].st_ino
    assert status["x"].st_mtime == 1000 and status["edited"].st_mtime > 1000
    assert (box.workspace / "s").read_text() == "4\n" and (box.workspace / "server").is_socket()


def test_modes_that_shut_the_owner_out(box):
    box.write("src/deep/a", "a")
    box.write("b", "b")
    before = snapshot(box.workspace)
    take(box)
    shell(box, "echo x > b; mkdir new; echo n > new/n; chmod 0 new/n new b src/deep/a src/deep src")
    shell(box, "chmod 555 .")
    after = snapshot(box.workspace)
    assert "src cannot be read" in box.cli("checkpoint").ok().err
    assert snapshot(box.workspace) == after
    box.cli("undo").ok()
    assert snapshot(box.workspace) == before
    box.cli("undo").ok()
    assert snapshot(box.workspace) == after


def test_paths_longer_than_the_kernel_takes(box):
    descend = "import os\nfor _ in range(700): os.makedirs('a-folder', exist_ok=True); "
    descend += "os.chdir('a-folder')\n"
    box.host("python3", "-c", descend + "open('f', 'w').write('deep')").ok()
    take(box)
    shell(box, "rm -r a-folder")
    box.cli("undo").ok()
    assert box.host("python3", "-c", descend + "print(open('f').read())").ok().out == "deep\n"
    box.cli("undo").ok()
    assert os.listdir(box.workspace) == []


def test_what_does_not_fit_is_named(box):
    limits(box, fileSize="100k", totalSize="150k")
    for name, size in {"huge": 200, "large": 90, "medium": 80, "grows": 1}.items():
        box.write(name, os.urandom(size * 1024))
    said = box.cli("checkpoint").ok().err
    assert re.search("huge .*fileSize", said) and re.search("large .*totalSize", said)
    assert archived(box, 1) == ["./", "grows", "medium"]
    shell(box, "rm huge medium; head -c 1M /dev/zero | tee grows > new")
    box.cli("undo").refused("huge is gone", "grows is left", "new is left", "--to 1")
    sizes = {path.name: path.stat().st_size // 1024 for path in box.workspace.iterdir()}
    assert sizes == {"large": 90, "medium": 80, "grows": 1024, "new": 1024}


def test_pruning_keeps_what_later_checkpoints_need(box):
    limits(box, keep=2)
    box.write("stays", "stays")
    box.write("goes", os.urandom(100000))
    take(box)
    shell(box, "rm goes")
    for number in range(2, 6):
        box.write("edited", str(number))
        take(box)
        assert (store_of(box) / "1.tar").exists() == (number < 5)
    assert listed(box) == ["5", "4"]
    shell(box, "rm stays edited")
    box.cli("undo", "--to", "4").ok()
    assert [(box.workspace / name).read_text() for name in ("stays", "edited")] == ["stays", "4"]


@pytest.mark.heavy
def test_small_archives_do_not_pile_up(box):
    limits(box, keep=2)
    for number in range(105):
        box.write(str(number), os.urandom(2000))
        take(box)
    before = snapshot(box.workspace)
    assert len(list(store_of(box).glob("*.tar"))) < 20
    shell(box, "rm ./*")
    box.cli("undo").ok()
    assert snapshot(box.workspace) == before


def test_the_total_drops_old_checkpoints_but_not_the_way_back(box):
    limits(box, totalSize="100k")
    for _ in range(3):
        box.write("data", os.urandom(80000))
        said = box.cli("checkpoint").ok().err
    assert "dropped 1 old checkpoint" in said and listed(box) == ["3", "2"]
    assert sorted(path.name for path in store_of(box).glob("*.tar")) == ["2.tar", "3.tar"]


@pytest.mark.parametrize("tool", ["git apply", "patch -p1 --batch"])
def test_the_patch_applies(box, tool):
    chance = random.Random(1)

    def text(lines):
        return "\n".join(lines) + chance.choice(["", "\n", "\r\n"])

    names = ["a b", 'q"\\', "项目é", "\udcff", *(f"src/{n}" for n in range(30))]
    names.insert(0, "new\nline" if tool == "git apply" else "a\ttab")  # patch 2.8 refuses newlines
    texts = {name: chance.choices("abcdef-+", k=chance.randrange(60)) for name in names}
    for name, lines in texts.items():
        box.write(name, text(lines))
    shell(box, "touch empty; echo x | tee gone script to-link >/dev/null; ln -s a link")
    box.write("binary", b"\0old")
    take(box)
    copy = box.root / "copy"
    box.host("cp", "-a", box.workspace, copy).ok()
    for name, lines in texts.items():
        for _ in range(chance.randrange(5)):
            at = chance.randrange(len(lines) + 1)
            lines[at:at + chance.randrange(4)] = chance.choices("abxy", k=chance.randrange(4))
        box.write(name, text(lines))
    shell(box, "rm empty gone; touch also-empty; chmod +x script; ln -sfn b link; ln -sf c to-link")
    box.write("new/file", "new\n")
    box.write("binary", b"\0new")
    patch = box.cli("diff", "--patch", env={"PATH": "/nonexistent"}).ok()
    assert "# modified: binary (binary)" in patch.lines
    box.host(*tool.split(), input=patch.raw, cwd=copy).ok()
    shutil.copy(box.workspace / "binary", copy)
    assert snapshot(copy) == snapshot(box.workspace)


def test_a_terminal_gets_no_control_character_from_the_workspace(box):
    take(box)
    box.write("\x1b]0;name\x07", "\x1b]0;content\x07\n")
    for arguments, shown in ((["diff"], "name"), (["diff", "--patch"], "content")):
        terminal = box.new_terminal().start(box, [box.binary, *arguments])
        terminal.expect(re.escape(f"\\x1b]0;{shown}\\x07"))
