"""Pulling, building and importing images, on the real engines."""

import gzip
import os
import random
import re
import subprocess
import tarfile

import pytest
from support import engines, images, on
from support.box import REPOSITORY
from support.waiting import wait_until

RECIPE = ".qoder/sandbox.Dockerfile"


def run(box, script):
    """With no image named."""
    return box.cli("run", "--backend", box.backend, "-c", script, timeout=900)


def image(box, *words, **keywords):
    return box.cli("image", *words, "--backend", box.backend, **keywords)


def inventory(box):
    containers = ["ps", "--all", "--quiet", *(["--external"] if box.backend == "podman" else [])]
    return sorted(box.engine("images", "--all", "--quiet").ok().lines), box.engine(*containers).out


def trust(box, recipe):
    box.write(RECIPE, recipe)
    box.cli("trust").ok()


@on("docker", "podman", users=["ordinary"])
def test_a_missing_image_is_pulled_by_tag_or_digest(box):
    noise = random.Random().randbytes(1 << 20).hex()
    with images.registry(box) as address, images.imported(box, {"noise": noise}) as local:
        name = f"{address}/team/tools"
        for tag in ("latest", "other"):
            box.engine("tag", local, f"{name}:{tag}").ok()
            box.engine("push", f"{name}:{tag}").ok()
        box.engine("rmi", local, f"{name}:latest", f"{name}:other").ok()

        box.write(".qoder/settings.json", {"tools": {"sandbox": {"image": name}}})
        run(box, "true").refused(name, "qodersbx trust")

        box.image = name
        terminal = box.terminal("wc", "-c", "/noise")
        terminal.expect(rf"pulling the image {name}\r\n[\s\S]*\x1b\[K[\s\S]*{len(noise)} /noise")
        assert box.engine("image", "inspect", f"{name}:other").status != 0
        assert run(box, "true").ok().err == ""

        link = box.root / "registry/docker/registry/v2/repositories/team/tools/_manifests"
        box.image = f"{name}@{(link / 'tags/latest/current/link').read_text()}"
        wait_until(lambda: box.engine("rmi", name).status == 0, "the containers' removal")
        assert "pulling" in box.run("test", "-s", "/noise").ok().err
        box.engine("rmi", "--force", box.image)

        box.image = f"{name}:absent"
        box.run("true").refused("cannot pull", box.image)


@pytest.mark.heavy
@on("docker", "podman", users=["root"])
def test_the_default_image_and_a_projects_own(box):
    with images.own_engine(box):
        # No registry is in reach.
        image(box, "build").refused("cannot pull")

        default = image(box, "import", images.busybox_tar()).ok().out.strip()
        box.write(RECIPE, "FROM qodersbx\nRUN echo one >/made\n")
        run(box, "test -e /bin/busybox -a ! -e /made").ok()
        box.cli("trust").ok()
        assert "building" in run(box, "grep one /made").ok().err
        trust(box, "FROM qodersbx\nRUN echo two >/made\n")
        tag = image(box, "build").ok().out.strip()
        assert run(box, "grep two /made").ok().err == ""

        listed = {row["image"]: row for row in image(box, "list", "--json").ok().json()}
        kinds = sorted(row["kind"] for row in listed.values())
        assert kinds == ["imported", "project", "project"]
        assert [name for name, row in listed.items() if row["current"]] == [tag]
        assert default in listed and f"* {tag}" in image(box, "list").ok().out

        wait_until(lambda: not inventory(box)[1], "the containers' removal")
        before = inventory(box)
        trust(box, "FROM qodersbx\nRUN touch /half\nRUN echo $((6 * 7))nd fault >&2; exit 3\n")
        # Another backend would hide the fault, so none is tried.
        others = {"DOCKER_HOST": None} if box.backend == "podman" else {}
        box.cli("run", "--", "touch", "ran", env=others).refused("cannot build", "42nd fault")
        assert not (box.workspace / "ran").exists()
        assert inventory(box) == before

        box.write(".env", "TOKEN=secret\n")
        trust(box, "FROM qodersbx\nCOPY .env /\n")
        image(box, "build").refused("cannot build")

        step = f"sleep {random.randrange(900, 1000)}.{os.getpid()}"
        trust(box, f"FROM qodersbx\nRUN exec {step}\n")
        builder = box.spawn([box.binary, "image", "build", "--backend", box.backend])
        wait_until(lambda: box.host("pgrep", "-xf", step).out, "the build step")
        builder.kill()
        wait_until(lambda: inventory(box) == before, "the build's end")
        wait_until(lambda: not box.host("pgrep", "-xf", step).out, "the step's end")


@pytest.mark.heavy
@on("docker", "podman", users=["root"])
def test_the_default_image_is_built_for_a_recipe_that_starts_from_it(box):
    """On a stand-in for its base, whose apt-get installs nothing."""
    base = re.search(r"^FROM (\S+)", (REPOSITORY / "images/default/Dockerfile").read_text(), re.M)
    with images.own_engine(box):
        box.engine("import", images.busybox_tar(), box.image).ok()
        script = "COPY --chmod=755 <<'E' /bin/apt-get\n#!/bin/sh\necho $1 >>/asked\nE\n"
        trust(box, f"FROM {box.image}\n{script}")
        box.engine("tag", image(box, "build").ok().out.strip(), base[1]).ok()
        trust(box, "FROM qodersbx\nRUN apt-get own\n")
        done = run(box, "cat /asked").ok()
        assert done.lines == ["update", "install", "clean", "own"]
        assert re.search("building the default image(.|\n)*building the project image", done.err)


@on("docker", "podman", users=["ordinary"])
def test_any_tar_can_be_imported(box):
    box.image = images.new_name()
    name = "项目/" + "long" * 40
    plain = images.pack({".": None, name: "here\n"}, base=images.busybox_tar())
    for program in ("gzip", "xz", "bzip2", "cat"):
        packed = subprocess.run([program], input=images.pack({"a": "b"}), capture_output=True)
        image(box, "import", "-n", "-", input=packed.stdout).ok()
    archive = box.write("root.tgz", gzip.compress(plain, 1))
    try:
        assert image(box, "import", archive, "--image", box.image).ok().lines == [box.image]
        assert box.run("cat", f"/{name}").ok().out == "here\n"
    finally:
        box.engine("rmi", "--force", box.image)


@on("docker", users=["ordinary"])
def test_a_bad_archive_is_refused_and_leaves_nothing(box):
    good = images.pack({"bin/noise": random.Random(1).randbytes(100_000).hex()})
    huge = tarfile.TarInfo("huge")
    huge.size = 1 << 40
    name = images.new_name()
    for content, words in (
        (b"", "cannot import"),
        (b"no archive at all\n" * 100, "must be a tar"),
        (good[:50_000], "runcated"),
        (gzip.compress(good)[:50_000], "runcated"),
        (images.pack({"etc/../../x": ""}), "leads out"),
        (images.pack({"manifest.json": "[]"}), "docker load"),
        (gzip.compress(huge.tobuf(tarfile.GNU_FORMAT) + bytes(1 << 20)), "more than 8 GiB"),
    ):
        image(box, "import", box.write("bad", content), "--image", name).refused(words)
    image(box, "import", box.workspace).refused("folder")
    image(box, "import", "absent").refused("absent")
    assert box.engine("image", "inspect", name).status != 0
    assert not [path for path in box.state.rglob("*") if path.is_file()]


def test_the_image_command_refuses_what_it_cannot_do(box):
    for words in ([], ["frob"], ["import"], ["list", "extra"]):
        box.cli("image", *words).refused("usage")
    box.cli("image", "list", "--backend", "native").refused("no images")
    box.cli("image", "list", env={"DOCKER_HOST": None, "PATH": box.root}).refused("podman")


if os.environ.get("QODERSBX_TEST_DEBIAN_BASE"):

    @pytest.mark.heavy
    @on("docker", "podman", users=["root"])
    def test_the_default_recipe_builds(box):
        """Takes minutes. The variable names the tar that tests/support/make-base wrote."""
        recipe = (REPOSITORY / "images/default/Dockerfile").read_text()
        with images.own_engine(box):
            base = re.search(r"^FROM (\S+)", recipe, re.M)[1]
            changes = ["--change", f"ENV PATH={engines.SYSTEM_PATH}"]
            box.engine("import", *changes, os.environ["QODERSBX_TEST_DEBIAN_BASE"], base).ok()
            box.write("a.c", "int main(void) { return 0; }\n")
            script = "make a && ./a && git --version && curl -V && npm -v && python3 -m venv v"
            assert "building the default image" in run(box, script).ok().err
            assert run(box, 'test "$BASH_VERSION" && node -e 0').ok().err == ""
