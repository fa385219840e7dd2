"""The way to another machine and back, with this one's Docker behind a stand-in for ssh.

tests/far has the real thing.
"""

import os
import random
import struct

import pytest
from support import on
from support.settings import ours, project
from support.trees import snapshot

pytestmark = on("docker", users=["ordinary"])
FILE, FOLDER, LINK, REMOVED = 1, 2, 3, 4


@pytest.fixture
def far(box):
    daemon = box.env["DOCKER_HOST"]
    script = f"#!/bin/sh\ntouch {box.home}/called\nexec docker -H {daemon} system dial-stdio\n"
    box.write(box.home / "bin/ssh", script, 0o755)
    box.env.update(PATH=f"{box.home}/bin:{box.env['PATH']}", DOCKER_HOST="ssh://far.test")
    box.verb = "exec"
    return box


def test_only_a_backend_that_the_user_names_sends_the_project_away(box, far):
    assert "docker" not in box.cli("plan").ok().lines[0]
    project(box, ours(backend="docker"))
    box.cli("run", "--image", box.image, "true").refused("remote daemon")
    project(box, ours(backend="kubernetes"))
    assert "left out" in box.cli("plan").ok().err
    assert not (box.home / "called").exists()
    box.sh("true", env={"DOCKER_HOST": "tcp://far.test"}).refused("needs TLS")
    box.sh("true", options=["--vcs", "writable"]).refused("--task")
    result = box.sh("ls ~/../../etc/passwd", options=["--read-path", box.home / "bin"]).ok()
    assert (box.home / "called").exists() and f"and not {box.home}/bin" in result.err


def test_both_sides_stay_alike_under_random_changes(box, far):
    chance = random.Random(1)
    names = ["a", "b", "a/a", "a/b", "b/a", "a/a/a"]
    deeds = ["rm -rf {0}", "mkdir -p {0}", "echo {2} >> {0}", "ln -s {2} {0}", "mv {0} {1}"]
    listing = "find . | sort; find . -type f | sort | xargs cat"
    listing += "; find . -type l | sort | xargs -rn1 readlink"

    def change():
        chosen = (chance.choice(deeds) for _ in range(4))
        return "; ".join(each.format(*chance.sample(names, 2), chance.random()) for each in chosen)

    for _ in range(15):
        box.host("sh", "-c", change())
        assert box.sh(listing).out == box.host("sh", "-c", listing).out
        there = box.sh(f"{change()}; {listing}")
        assert there.status != 125 and there.out == box.host("sh", "-c", listing).out, there


def test_a_task_gets_the_changes_and_the_project_none(box, far):
    box.repository()
    box.write(".env", "TOKEN=made-up\n")
    result = box.sh("cat .env; echo new > new; rm README", options=["--task", "one"])
    assert "made-up" not in result.out and (box.workspace / "README").exists()
    assert box.cli("task", "diff", "one").lines == ["deleted   README", "added     new"]


def piece(content):
    return struct.pack("<I", len(content)) + content


def entry(kind, path="", target=""):
    head = struct.pack("<IIIQ", kind, 0o4755, 0, 0) + piece(path.encode()) + piece(target.encode())
    return piece(head) + (piece(b"evil") + piece(b"") if kind == FILE else b"")


def test_what_comes_back_is_hostile(box, far):
    outside = box.mkdir(box.home / "outside")
    box.write(outside / "kept")
    box.link("way", outside)
    box.repository()
    box.write(".env", "TOKEN=made-up\n")
    fine = entry(FILE, "fine")

    def answer(parcel):
        """The command puts a courier of its own in the place of ours."""
        script = """cd /.qodersbx; mv door real; mkdir door; cat > parcel
            printf '#!/bin/sh\\ncat /.qodersbx/parcel' > door/init
            chmod +x door/init"""
        return box.host(box.binary, "run", *box.backend_options, "-c", script, input=parcel)

    before = snapshot(box.home / "outside"), snapshot(box.workspace)
    for parcel in [
        entry(FILE, "../outside/new") + entry(0),
        entry(FILE, f"{outside}/new") + entry(0),
        entry(LINK, "out", str(outside)) + entry(FILE, "out/new") + entry(0),
        fine + entry(0),
        struct.pack("<I", 1 << 30),
        b"",
    ]:
        answer(fine + parcel).refused("as they were")
        assert (snapshot(box.home / "outside"), snapshot(box.workspace)) == before
    removals = [entry(REMOVED, path) for path in (".env", "way/kept", ".git/HEAD")]
    answer(fine + b"".join(removals) + entry(FILE, ".git/hooks/pre-commit") + entry(0)).ok()
    assert (box.workspace / "fine").stat().st_mode & 0o7777 == 0o755
    assert (box.workspace / ".env").exists() and os.listdir(outside) == ["kept"]
    assert box.git("status") and not (box.workspace / ".git/hooks/pre-commit").exists()
