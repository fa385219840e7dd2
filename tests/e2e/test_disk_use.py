"""du, prune, image remove, and the sizes of checkpoints."""

import os
import shutil
import subprocess
import time

import pytest
from support import images, on
from support.engine_api import GoBetween, reply
from support.probing import start_and_hold
from support.waiting import wait_until

MEBIBYTE = 1 << 20


@pytest.fixture
def no_engine(box):
    """The shared engines hold other tests' images, which prune must not get to see."""
    env = {"DOCKER_HOST": "none", "CONTAINER_HOST": "none"}
    return lambda *words: box.cli(*words, cwd=box.home, env=env)


def use(box, name, script="true", **keywords):
    project = box.mkdir(box.home / name)
    box.sh(script, cwd=project, **keywords).ok()
    return project


def stored(cli):
    return {each["workspace"]: each for each in cli("du", "--json").ok().json()["workspaces"]}


def statuses(cli):
    return {path and os.path.basename(path): each["status"] for path, each in stored(cli).items()}


def test_du_shows_each_workspace_and_prune_frees_those_that_are_gone(box, no_engine):
    kept = box.write(box.home / "precious/file", os.urandom(4 * MEBIBYTE)).parent
    script = f"""cd; head -c {2 * MEBIBYTE} /dev/urandom >cache; ln cache again
                 ln -s {kept} link; mkdir -p closed/deep; chmod 0 closed"""
    gone = use(box, "gone\x1b[2J", script)
    box.write(gone / "data", os.urandom(MEBIBYTE))
    box.cli("checkpoint", cwd=gone).ok()
    stays = use(box, "stays", "echo cached >~/file")
    shutil.rmtree(gone)

    entry = stored(no_engine)[str(gone)]
    assert (entry["home"] // MEBIBYTE, entry["checkpoints"] // MEBIBYTE) == (2, 1)
    assert (entry["size"] // MEBIBYTE, entry["status"]) == (3, "gone")
    shown = no_engine("du").ok()
    assert "(gone)" in shown.lines[1] and " 2 MiB" in shown.lines[1] and "\x1b" not in shown.out
    assert "left out what docker holds" in shown.err

    assert "Would remove" in no_engine("prune", "--dry-run").ok().out
    assert no_engine("prune", "--older-than", "1h").ok().out == ""
    no_engine("prune", "--older-than", "soon").refused("--older-than", "soon")
    assert str(gone) in stored(no_engine)
    [removed] = no_engine("prune", "--json").ok().json()
    assert (removed["name"], removed["size"]) == (str(gone), entry["size"])
    assert list(stored(no_engine)) == [str(stays)] and not os.path.exists(entry["folder"])
    assert (kept / "file").exists() and not list((box.state / "folders").iterdir())
    assert box.sh("cat ~/file", cwd=stays).ok().out == "cached\n"


def test_prune_keeps_what_is_in_use_or_only_renamed(box, no_engine):
    cold, warm, renamed = (use(box, name) for name in ("cold", "warm", "renamed"))
    launcher = box.start("sh", "-c", "echo up; read -r line", cwd=cold)
    assert launcher.stdout.readline() == b"up\n"
    box.cli("exec", "--backend", "native", "true", cwd=warm).ok()
    box.write(renamed / "file", "saved\n")
    box.cli("checkpoint", cwd=renamed).ok()
    renamed.rename(box.home / "new name")
    for project in (cold, warm):
        project.rmdir()

    assert statuses(no_engine) == {"cold": "in use", "warm": "in use", "renamed": "moved"}
    assert no_engine("prune").ok().out == ""
    launcher.communicate(b"\n")
    no_engine("stop", "--all").ok()
    assert box.cli("checkpoint", "--list", "--json", cwd=box.home / "new name").ok().json()
    assert len(no_engine("prune").ok().lines) == 3
    assert statuses(no_engine) == {"new name": "present"}


@on("native", users=["root"])
def test_a_project_on_a_disk_that_is_not_mounted_is_not_gone(box, no_engine, isolated):
    disk = box.mkdir(box.home / "disk")
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk], check=True)
    try:
        project = use(box, "disk/project")
        project.rmdir()
        assert statuses(no_engine) == {"project": "gone"}
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    assert "not mounted" in no_engine("prune").ok().err
    assert statuses(no_engine) == {"project": "unreachable"}
    assert "Removed" in no_engine("clean", "--workspace", project).ok().out
    assert stored(no_engine) == {}
    no_engine("clean", "--workspace", project).refused("No such file")


def test_what_an_older_version_stored_is_named_by_the_log_or_else_kept(box, no_engine):
    use(box, "forgotten").rmdir()
    for log in box.state.glob("audit*.jsonl"):
        log.unlink()
    use(box, "logged").rmdir()
    for record in box.state.glob("workspaces/*/whereabouts"):
        record.unlink()
    assert statuses(no_engine) == {"logged": "gone", None: "unknown"}
    no_engine("prune").ok()
    assert statuses(no_engine) == {None: "unknown"}


def test_the_sizes_of_checkpoints_add_up(box):
    box.settings({"qodersbx": {"checkpointLimits": {"keep": 2}}})
    for name, size in (("a", 2), ("b", 1), ("c", 1)):
        box.write(name, os.urandom(size * MEBIBYTE))
        box.cli("checkpoint").ok()
    sizes = [each["size"] for each in box.cli("checkpoint", "--list", "--json").ok().json()]
    files = box.state.glob("workspaces/*/checkpoints/[0-9]*")
    assert sizes[0] // MEBIBYTE == 1 and sum(sizes) == sum(file.stat().st_size for file in files)
    header, newest, *_ = box.cli("checkpoint", "--list").ok().lines
    assert "SIZE" in header and "1 MiB" in newest


def names(box):
    return set(box.engine("images", "--format", "{{.Repository}}").ok().lines)


def kinds(box):
    return {name.rpartition("/")[2].removeprefix("qodersbx-") for name in names(box)}


@pytest.mark.heavy
@on("docker", "podman", users=["root"])
def test_prune_frees_an_engine_of_what_is_ours_and_unused(box):
    def cli(*words, **keywords):
        return box.cli(*words, "--backend", box.backend, **keywords)

    def prune(*options):
        env = {"CONTAINER_HOST": "none"} if box.backend == "docker" else {"DOCKER_HOST": "none"}
        return {each["kind"] for each in cli("prune", "--json", *options, env=env).ok().json()}

    def is_idle():
        return not box.engine("ps", "--all", "--quiet").ok().out

    with images.own_engine(box):
        default = cli("image", "import", images.busybox_tar()).ok().out.strip()
        project = box.write(box.home / "p/.qoder/sandbox.Dockerfile", "FROM qodersbx\nENV A=1\n")
        project = project.parent.parent
        box.cli("trust", cwd=project).ok()
        box.cli("run", "--backend", box.backend, "true", cwd=project).ok()
        # These inherit our label, or are the same image.
        context = box.write(box.root / "context/Dockerfile", f"FROM {default}\nENV B=1\n").parent
        box.engine("build", "--tag", "derived", context).ok()
        box.engine("tag", default, "alias").ok()
        box.engine("import", images.busybox_tar(), "foreign").ok()
        box.image = default
        launcher, _ = start_and_hold(box, "true")
        shutil.rmtree(project)

        found = cli("du", "--json").ok().json()["engines"]
        [engine] = [each for each in found if each["engine"] == box.backend]
        listed = {each["image"].rpartition("/")[2].split(":")[0]: each for each in engine["images"]}
        assert {name for name in listed if listed[name]["yours"]} == {"derived", "alias"}
        assert listed["qodersbx-default"]["inUse"] and listed["qodersbx-project"]["size"] > MEBIBYTE
        cli("image", "remove", default).refused("a container uses")
        cli("image", "remove", "foreign").refused("did not make")
        cli("image", "remove", "missing").refused("has no image")

        wait_until(lambda: len(box.engine("ps", "--all", "--quiet").lines) == 1, "one container")
        assert prune("--dry-run") == {"image", "workspace"} and "project" in kinds(box)
        assert prune() == {"image", "workspace"}
        assert prune("--older-than", "0") == set()
        assert kinds(box) == {"default", "derived", "alias", "foreign"}

        launcher.kill()
        assert prune() == set()
        wait_until(is_idle, "the container's removal")
        assert prune("--older-than", "0") == {"image", "network" if engine["network"] else "image"}
        assert kinds(box) == {"derived", "alias", "foreign"}
        assert bool(engine["network"]) == (box.backend == "docker")

        cli("image", "import", "--image", "named", images.busybox_tar()).ok()
        cli("image", "remove", "--dry-run", "named").ok()
        assert "named" in kinds(box)
        cli("image", "remove", "named").ok()
        assert "named" not in kinds(box)


@on("docker", users=["ordinary"])
def test_prune_goes_by_last_use_and_takes_only_containers_of_ours_that_ended(box, servers):
    now, day = int(time.time()), 24 * 60 * 60

    base = box.cli("image", "build", "--dry-run", "--backend", "docker").ok().out.split()[2]

    def image(digit, days, *names):
        labels = {"qodersbx.image": "imported" if base in names else "project"}
        return {"Id": digit * 64, "RepoTags": names, "Created": now - days * day, "Labels": labels}

    def container(name, state, days, label="qodersbx"):
        created = now - days * day
        return {"Names": [f"/{name}"], "State": state, "Created": created, "Labels": {label: "1"}}

    listings = {
        "/images/json": [
            image("1", 8, "qodersbx-project:old"),
            image("2", 6, "qodersbx-project:young"),
            image("3", 8, "qodersbx-project:used"),
            image("4", 8),
            image("5", 8),
            image("6", 8, base),
        ],
        "/containers/json": [
            container("qodersbx-left", "exited", 1),
            container("qodersbx-starting", "created", 0),
            container("qodersbx-running", "running", 1),
            container("qodersbx-theirs", "exited", 1, "other"),
        ],
    }
    box.cli("checkpoint").ok()
    [folder] = box.state.glob("workspaces/*")
    box.write(folder / "images" / ("3" * 64), "qodersbx-project:used")
    os.utime(box.write(folder / "images" / ("4" * 64), "qodersbx-project:replaced"), (0, 0))

    def script(path, body):
        listing = listings.get(path.partition("?")[0])
        return None if path == "/_ping" else reply(200, listing) if listing else reply(404)

    GoBetween(box, servers, script)
    removed = box.cli("prune", "--json", env={"CONTAINER_HOST": "none"}).ok().json()
    assert [each["name"] for each in removed] == ["qodersbx-left", "qodersbx-project:old", "4" * 12]
    del listings["/images/json"][:5], listings["/containers/json"][1:3]
    assert base in box.cli("prune", env={"CONTAINER_HOST": "none"}).ok().out
