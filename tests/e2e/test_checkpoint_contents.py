"""A checkpoint leaves out only what can be installed again, and keeps all else exactly."""

import json
import os
import tarfile
import time

import pytest
from support import fuse, on
from support.trees import changes, listed, snapshot, store_of, take

TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
MIB = 1024 * 1024


def host(box, script, **keywords):
    return box.host("sh", "-ec", script, **keywords).ok()


def limits(box, **values):
    box.settings({"qodersbx": {"checkpointLimits": values}})


def stored_names(box):
    names = set()
    for path in store_of(box).glob("*.tar"):
        with tarfile.open(path) as archive:
            names |= {each.name for each in archive if not each.isdir()}
    return names


def stored_bytes(box):
    return sum(path.stat().st_size for path in store_of(box).iterdir())


def write_later(box, names):
    """File times advance in steps, and these are to be later than what is there."""
    time.sleep(0.15)
    for name in names:
        box.write(name, f"# {name}")


def assert_come_back(box, command, names):
    box.sh(command).ok()
    assert not any((box.workspace / name).exists() for name in names)
    box.cli("undo").ok()
    assert [(box.workspace / name).read_text() for name in names] == [f"# {n}" for n in names]


def install_with_npm(box):
    for name in ("plain", "@scope/inner"):
        folder = name.replace("/", "-")
        manifest = {"name": name, "version": "1.0.0", "bin": {folder.strip("@"): "index.js"}}
        box.write(box.root / folder / "package/package.json", manifest)
        box.write(box.root / folder / "package/index.js", "#!/usr/bin/env node\n")
        box.write(box.root / folder / "package/lib/deep.js")
        host(box, f"tar -czf ../{folder}.tgz package", cwd=box.root / folder)
    box.write("package.json", "{}")
    box.host("npm", "install", "--offline", "--no-audit", *box.root.glob("*.tgz")).ok()


def test_a_virtual_environment_in_a_source_folder(box):
    own = ["api/main.py", "api/bin/run.sh", "api/lib/util.py", "api/.gitignore"]
    box.mkdir("api/uploads")
    host(box, "cd api; python3 -m venv .")
    (site,) = (str(p.relative_to(box.workspace)) for p in box.workspace.glob("api/lib/*/site-*"))
    own += [f"{site}/mine.py", "api/bin/activate"]
    write_later(box, [*own, f"{site}/pip/_internal/main.py"])
    take(box)
    assert stored_names(box) == set(own)
    assert_come_back(box, "rm -rf api", [*own, f"{site}/pip/_internal/main.py"])
    assert (box.workspace / "api/uploads").is_dir() and stored_bytes(box) < MIB / 10


def test_tracked_and_own_files_among_what_npm_installed(box):
    install_with_npm(box)
    take(box)
    assert stored_names(box) == {"package.json", "package-lock.json"}
    box.cli("undo", "node_modules").refused("it is a generated folder")
    tracked = "node_modules/@scope/inner/lib/deep.js"
    box.write(tracked, f"# {tracked}")
    (box.workspace / "node_modules/.package-lock.json").touch()
    box.git("init", "-q")
    box.git("add", tracked)
    own = ["node_modules/notes", "node_modules/mine/index.js", "node_modules/@scope/mine/a.js"]
    own += ["node_modules/plain/lib/deep.js", "node_modules/.bin/mine"]
    write_later(box, own)
    assert_come_back(box, "rm -rf node_modules", [tracked, *own])
    assert stored_names(box) == {"package.json", "package-lock.json", tracked, *own}


RECORDS = {
    "node_modules/.yarn-integrity": json.dumps({"topLevelPatterns": ["a@^1.0.0", "@s/b@2"]}),
    "node_modules/.yarn-state.yml": '"a@npm:1":\n  locations:\n    - "node_modules/@s/b"\n',
    "bun.lock": '{"packages": {"a": ["a@1.0.0", "", {}], "@s/b": ["@s/b@2.0.0", "", {}]}}',
}


@pytest.mark.parametrize("record", RECORDS)
def test_the_records_of_other_managers(box, record):
    for name in ("a/i.js", "@s/b/i.js", "mine/i.js"):
        box.write(f"node_modules/{name}")
    box.write("packages/p/node_modules/a/i.js")
    box.write("node_modules/.pnpm/c@1/node_modules/c/i.js")
    box.link("node_modules/c", ".pnpm/c@1/node_modules/c")
    box.write(record, RECORDS[record])
    take(box)
    assert stored_names(box) - {"bun.lock"} == {"node_modules/mine/i.js"}


def test_a_conda_environment_and_what_cargo_built(box):
    files = ["bin/tool", "lib/python3.12/json/a.py", "lib/python3.12/site-packages/p/a.py"]
    built = [".cargo-lock", ".fingerprint/x/y", "deps/app-1", "app.d", "incremental/z"]
    own = ["env/bin/mine", "env/lib/python3.12/site-packages/q.py", "target/debug/results.csv"]
    for name in [*(f"env/{n}" for n in files), *(f"target/debug/{n}" for n in built), *own]:
        box.write(name)
    box.write("env/conda-meta/p-1.json", json.dumps({"files": files, "name": "bin/mine"}, indent=2))
    os.link(box.workspace / "target/debug/deps/app-1", box.workspace / "target/debug/app")
    take(box)
    assert stored_names(box) == set(own)


@pytest.mark.parametrize(
    "folder, marker",
    [
        *(("data", name) for name in ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta/history")),
        *((name, "CACHEDIR.TAG") for name in ("node_modules", "__pycache__", ".mypy_cache", "out")),
    ],
)
def test_a_name_or_a_marker_is_not_enough(box, folder, marker):
    box.write(f"{folder}/{marker}", TAG + "home = /usr/bin\n")
    own = [f"{folder}/notes", f"{folder}/deep/er/work.c"]
    for name in own:
        box.write(name, f"# {name}")
    assert_come_back(box, f"rm -rf {folder}", own)


def test_tracked_files_of_a_nested_repository(box):
    box.write("inner/__pycache__/kept.pyc")
    box.repository("inner")
    box.write("inner/__pycache__/other.pyc")
    take(box)
    assert stored_names(box) == {"inner/README", "inner/__pycache__/kept.pyc"}


@on()
def test_a_large_file_is_saved_before_it_is_removed(box):
    limits(box, fileSize="100k")
    content = os.urandom(200000)
    path = box.write("data.db", content)
    box.run("rm", "data.db").ok()
    assert not path.exists()
    box.cli("undo").ok()
    assert path.read_bytes() == content


DESTRUCTIONS = [
    *("rm d/*.db", "rm -rf d", "echo > d/data.db", "mv small d/data.db", "cp small d/data.db"),
    *("find . -name '*.db' -delete", "cd d && truncate -s 0 data.db"),
]


@pytest.mark.parametrize("command", DESTRUCTIONS)
def test_a_large_file_is_saved_or_asked_about(box, command):
    content = os.urandom(200000)
    path = box.write("d/data.db", content)
    box.write("small", "small")
    box.write("bystander", content)
    limits(box, fileSize="100k", totalSize="150k")
    box.sh(command).refused("the checkpoint does not hold", path, "--yes")
    assert path.read_bytes() == content
    limits(box, fileSize="100k")
    box.sh(command).ok()
    assert not path.exists() or path.read_bytes() != content
    box.cli("undo").ok()
    assert path.read_bytes() == content and "bystander" not in stored_names(box)


def test_a_large_file_that_is_not_at_risk_stops_nothing(box):
    limits(box, fileSize="100k", totalSize="150k")
    box.write("d/data.db", os.urandom(200000))
    box.write("d/a.tmp")
    box.sh("rm -f d/*.tmp d/*.bak *.db; find . -name '*.log' -delete; mv d/data.db d/b").ok()


def test_undo_fails_for_what_was_left_out(box):
    limits(box, fileSize="100k", totalSize="150k")
    for name in ("gone", "emptied"):
        box.write(name, os.urandom(200000))
    box.sh("rm gone; : > emptied", options=["--yes"]).ok()
    box.cli("undo").refused("gone", "emptied")


def permissions(box):
    return host(box, "getfacl -n $(find . | sort); getfattr -h -d -e hex $(find . | sort)").out


@on("native")
def test_acls_and_extended_attributes_come_back(box):
    take(box)
    host(
        box,
        """mkdir shared closed; echo a > private; echo b > shared/older; mkfifo pipe
        chmod 600 private pipe; setfacl -m u:4242:rw private pipe; setfacl -m d:g:4243:rwx shared
        echo c > shared/newer; setfattr -n user.note -v 0x00ff private closed
        setfattr -n user.empty shared/older; chmod 444 shared/older; chmod 555 closed""",
    )
    before = permissions(box)
    assert "user:4242:rw-" in before and "user.note=0x00ff" in before
    box.sh("rm -rf private pipe shared closed").ok()
    box.cli("undo").ok()
    assert permissions(box) == before
    time.sleep(0.05)  # so that the times are trusted
    number = take(box)
    host(box, "setfacl -m u:4244:r private; setfacl -k shared; setfattr -n user.new shared/newer")
    assert changes(box).keys() == {"private", "shared", "shared/newer"}
    assert take(box) != number
    box.cli("undo", "--to", number).ok()
    assert permissions(box) == before


def test_the_first_checkpoint_has_acls_too(box):
    host(box, "echo a > private; chmod 600 private; setfacl -m u:4242:rw private")
    before = permissions(box)
    box.run("rm", "private").ok()
    box.cli("undo").ok()
    assert permissions(box) == before


def test_a_sparse_file_costs_only_its_data_and_stays_sparse(box):
    size = 64 * 1024 * MIB
    parts = {0: b"first", 5 * MIB + 7: os.urandom(600000), size // 2: b"last"}
    path = box.write("disk.img")
    with open(path, "r+b") as file:
        file.truncate(size)
        for at, data in parts.items():
            os.pwrite(file.fileno(), data, at)
    os.truncate(box.write("hollow"), size)
    assert box.cli("checkpoint").ok().err == "" and stored_bytes(box) < MIB
    path.touch()
    assert changes(box) == {}
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), b"in a hole", size - MIB)
    assert changes(box) == {"disk.img": "modified"}
    host(box, "rm hollow")
    box.cli("undo").ok()
    for status in (path.stat(), (box.workspace / "hollow").stat()):
        assert status.st_size == size and status.st_blocks * 512 < MIB
    with open(path, "rb") as file:
        for at, data in {**parts, size - MIB: b""}.items():
            assert os.pread(file.fileno(), len(data) + 9, at) == data + bytes(9)


def test_folders_past_the_deepest_level_are_named(box):
    descend = "import os\nfor _ in range(1100): os.makedirs('a', exist_ok=True); os.chdir('a')"
    box.host("python3", "-c", descend).ok()
    (left_out,) = box.cli("checkpoint", "--json").ok().json()["leftOut"]
    assert left_out == f"{box.workspace}{'/a' * 1025}"
    box.run("rm", "-r", "a").refused("does not hold")


@pytest.mark.parametrize("kind", fuse.BROKEN)
def test_a_dead_mount_is_named_and_passed_over(box, isolated, kind):
    work = box.write("src/work", "work")
    with fuse.mounted(box.mkdir("src/remote"), kind):
        said = box.run("rm", "src/work").ok().err
        assert "not in the checkpoint: src/remote is a mount" in said and not work.exists()
        box.cli("undo").ok()
    assert work.read_text() == "work"


@on("native", users=["ordinary"], verbs=["run", "exec"])
def test_the_way_back_outlasts_later_commands(box):
    box.run("true").ok()
    for name in ("precious", *map(str, range(31))):
        box.write(name, name)
    before = snapshot(box.workspace)
    for name in ("precious", *map(str, range(31))):
        box.run("rm", name).ok()
    box.cli("undo", "--to", listed(box)[31]).ok()
    assert snapshot(box.workspace) == before


def test_the_start_of_a_session_is_the_last_to_go_for_room(box):
    limits(box, totalSize="350k")
    box.verb = "exec"
    for _ in range(5):
        box.write("data", os.urandom(100000))
        said = box.run("rm", "data").ok().err
    assert listed(box) == ["5", "4", "1"] and "dropped 1 old checkpoint" in said


def test_a_dropped_checkpoint_is_named_if_it_held_a_deleted_file(box):
    limits(box, keep=2)
    precious = box.write("precious")
    take(box)
    precious.unlink()
    said = []
    for number in range(3):
        box.write("edited", str(number))
        said.append(box.cli("checkpoint").ok().err)
    assert said[0] == said[2] == "" and "checkpoint 1 of" in said[1] and "precious" in said[1]
