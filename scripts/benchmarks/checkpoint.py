"""Checkpoints of 100,000 files, against `tar -c` and `git status`."""

import os
import shutil
import time
from pathlib import Path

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
