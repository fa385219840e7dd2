"""Checkpoints of 100,000 files, against `tar -c` and `git status`; and how they grow."""

import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

from .rig import Rig

FILES = 100_000
FILES_IN_A_FOLDER = 50
SIZES = (100, 500, 1000, 4000)
MEMORY_LIMIT_MB = 100


def make_repository(rig: Rig, count: int) -> Path:
    """All its files are committed, and old enough for git to trust their times."""
    root = rig.home / f"files-{count}"
    for number in range(count):
        folder = number // FILES_IN_A_FOLDER
        path = root / f"package-{folder // 50}/module-{folder % 50}/file-{number}.c"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"x" * SIZES[number % len(SIZES)])
    time.sleep(1.1)
    git = ["git", "-C", str(root), "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    for step in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Add files"]):
        rig.run([*git, *step])
    os.sync()
    return root


def forget(rig: Rig) -> None:
    (rig.root / "peer.tar").unlink(missing_ok=True)
    for store in rig.home.glob(".local/state/qodersbx/workspaces/*/checkpoints"):
        shutil.rmtree(store)


def compare_sizes(rig: Rig, what: str, commands: list[list[str]], **how: Any) -> None:
    """Ten times the input may cost up to twelve times as much."""
    small, large = rig.medians(commands, 5, **how)
    rig.at_most(what, large, "a tenth", small, 12)


def measure_growth(rig: Rig) -> None:
    def checkpoint(root: Path, *options: str) -> list[str]:
        return [rig.binary, "checkpoint", "--workspace", str(root), *options]

    wide = [rig.home / f"folders-{count}" for count in (FILES // 10, FILES)]
    for root, count in zip(wide, (FILES // 10, FILES)):
        for number in range(count):
            (root / str(number)).mkdir(parents=True)
    compare_sizes(rig, "folders", [checkpoint(root) for root in wide], before=lambda: forget(rig))

    deep = [rig.home / f"levels-{count}" for count in (2000, 20_000)]
    for root, count in zip(deep, (2000, 20_000)):
        root.mkdir()
        os.chdir(root)
        for _ in range(count):
            os.mkdir("a")
            os.chdir("a")
    os.chdir(rig.workspace)
    compare_sizes(rig, "levels", [checkpoint(root) for root in deep], before=lambda: forget(rig))

    settings = rig.home / ".qoder/settings.json"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(json.dumps({"qodersbx": {"checkpointLimits": {"keep": 2000}}}))
    many = [rig.home / f"checkpoints-{count}" for count in (100, 1000)]

    def add_files(roots: list[Path]) -> None:
        for root in roots:
            (root / str(time.time_ns())).write_text("new")

    for root, count in zip(many, (100, 1000)):
        root.mkdir()
        for _ in range(count):
            add_files([root])
            rig.run(checkpoint(root))
    taking = [checkpoint(root) for root in many]
    compare_sizes(rig, "one more checkpoint", taking, before=lambda: add_files(many))
    compare_sizes(rig, "listing checkpoints", [checkpoint(root, "--list") for root in many])
    settings.unlink()


def measure(rig: Rig) -> None:
    small, large = (make_repository(rig, count) for count in (FILES // 10, FILES))
    ours, tenth = ([rig.binary, "checkpoint", "--workspace", str(root)] for root in (large, small))
    tar = ["tar", "-cf", str(rig.root / "peer.tar"), "--exclude=.git", "-C", str(large), "."]

    first, peer, first_tenth = rig.medians([ours, tar, tenth], 5, before=lambda: forget(rig))
    rig.at_most("first checkpoint", first, "tar -c", peer, 1.5)
    rig.at_most("first checkpoint", first, "a tenth of the files", first_tenth, 12)

    again, peer, again_tenth = rig.medians([ours, ["git", "-C", str(large), "status"], tenth], 15)
    rig.at_most("nothing changed", again, "git status", peer, 1.5)
    rig.at_most("nothing changed", again, "a tenth of the files", again_tenth, 12)

    forget(rig)
    record = rig.root / "peak"
    for name in ("first checkpoint", "nothing changed"):
        rig.run(["/usr/bin/time", "-f", "%M", "-o", str(record), *ours])
        peak = int(record.read_text()) / 1000
        target = f"under {MEMORY_LIMIT_MB} MB"
        rig.report(f"memory, {name}", f"{peak:.1f} MB", peak < MEMORY_LIMIT_MB, target)

    measure_growth(rig)
