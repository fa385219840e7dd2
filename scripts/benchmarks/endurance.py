"""Ten thousand warm calls in a row, and what the sandbox's own processes hold afterwards."""

import json
import os
import time
from pathlib import Path

from .rig import Rig

MEMORY_LIMIT_MB = 10


def footprint(pid: int) -> tuple[int, float]:
    """Its descriptors, and its share of memory in MB, less the files that the page cache holds."""
    time.sleep(0.2)  # the last call's streams close a moment after it
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    share = next(int(line.split()[1]) for line in lines if line.startswith("Pss_Anon:"))
    return len(os.listdir(f"/proc/{pid}/fd")), share / 1000


def find_child(rig: Rig, keeper: dict[str, str], title: str) -> int:
    return int(rig.run(["pgrep", "--parent", str(keeper["pid"]), "--full", title]))


def find_init(rig: Rig, backend: str, keeper: dict[str, str]) -> int:
    if backend == "docker":
        return int(rig.run(["docker", "inspect", "--format", "{{.State.Pid}}", keeper["name"]]))
    return find_child(rig, keeper, "qodersbx-init")


def measure_backend(rig: Rig, backend: str) -> None:
    command = rig.qodersbx("exec", backend, "--", "true")
    calls = 2000 if rig.quick else 10_000
    rig.medians([command], 50)
    time.sleep(5)  # the monitor opens its inotify descriptor late
    keeper = json.loads(rig.run([rig.binary, "ps", "--json"]))[0]
    pids = {"keeper": int(keeper["pid"]), "init": find_init(rig, backend, keeper)}
    pids["monitor"] = find_child(rig, keeper, "qodersbx-monitor")
    before = {name: footprint(pid) for name, pid in pids.items()}
    for _ in range(calls):
        rig.time(command)
    for name, pid in pids.items():
        (first_open, first_mb), (last_open, last_mb) = before[name], footprint(pid)
        figures = f"{first_open} then {last_open} descriptors, {first_mb:.1f} then {last_mb:.1f} MB"
        holds = last_open <= first_open and last_mb < min(first_mb + 1, MEMORY_LIMIT_MB)
        rig.report(f"{calls} calls, {backend}, {name}", figures, holds, "flat, under 10 MB")
    rig.run([rig.binary, "stop"])


def measure(rig: Rig) -> None:
    # Only root may look into init.
    for backend in ("native", "docker") if os.geteuid() == 0 else ():
        if backend in rig.backends:
            measure_backend(rig, backend)
