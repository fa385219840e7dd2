"""A new task beside `git worktree add`, and `task diff` beside `git status`, at two sizes."""

import itertools
import random
import statistics
from pathlib import Path

from .rig import Rig

TRACKED, INSTALLED, MOST_MB = 5000, 30000, 100


def fill(folder: Path, count: int) -> None:
    chance = random.Random(count)
    for number in range(count):
        path = folder / f"{number // 500}/{number // 20}/{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(chance.randbytes(chance.randrange(50, 2000)).hex())


def measure_size(rig: Rig, factor: int) -> list[float]:
    """The times of a start, a worktree, a diff and a status, and the most memory."""
    rig.run(["rm", "-rf", ".git", "src", "node_modules"])
    fill(rig.workspace / "src", TRACKED * factor)
    fill(rig.workspace / "node_modules", INSTALLED * factor)
    (rig.workspace / ".gitignore").write_text("node_modules\n")
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.org", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"], ["repack", "-qad"]):
        rig.run([*git, *words])
    names = (f"t{factor}-{number}" for number in itertools.count())
    starts, worktrees = [], []
    for name in itertools.islice(names, 7 if factor == 1 else 3):
        rig.run(["sync"])
        starts.append(rig.time(rig.qodersbx("run", "native", "--task", name, "true")))
        rig.run(["sync"])
        worktrees.append(rig.time([*git, "worktree", "add", "-q", str(rig.home / name)]))
    name = next(names)
    peak = rig.peak_megabytes(rig.qodersbx("run", "native", "--task", name, "true"))
    rig.run(rig.qodersbx("run", "native", "--task", name, "-c", "echo more | tee -a src/0/0/*"))
    diff = [rig.binary, "task", "diff", name]
    times = rig.medians([diff, ["git", "status"]], 30)
    peak = max(peak, rig.peak_megabytes(diff))
    return [statistics.median(starts), statistics.median(worktrees), *times, peak]


def measure(rig: Rig) -> None:
    with rig.as_ordinary_user():
        start, worktree, diff, status, _ = measure_size(rig, 1)
        rig.at_most("a new task", start, "git worktree add", worktree, 1.5)
        rig.at_most("task diff", diff, "git status", status, 2)
        if rig.quick:
            return
        large_start, _, large_diff, _, peak = measure_size(rig, 10)
        rig.at_most("a new task, ten times the files", large_start, "a tenth", start, 13)
        rig.at_most("task diff, ten times the files", large_diff, "a tenth", diff, 13)
        rig.report("its memory", f"{peak:.0f} MB", peak < MOST_MB, f"under {MOST_MB} MB")
