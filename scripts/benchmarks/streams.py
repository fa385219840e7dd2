"""1 GB through `cat`, from a pipe to a pipe."""

import shlex

from . import peers
from .rig import Command, Rig

SIZE = 1_000_000_000
MEMORY_LIMIT_MB = 20


def piped(rig: Rig, command: Command) -> Command:
    line = f"cat {rig.root}/input | {shlex.join(command)} | wc -c"
    return ["sh", "-c", f'test "$({line})" = {SIZE}']


def peak_memory_mb(rig: Rig, command: Command) -> float:
    """Of the launcher, as GNU time reports it."""
    record = rig.root / "peak"
    rig.run(piped(rig, ["/usr/bin/time", "-f", "%M", "-o", str(record), *command]))
    return int(record.read_text()) / 1000


def compare(rig: Rig, backend: str, name: str, peer: Command, ratio: float) -> None:
    command = rig.qodersbx("run", backend, "--", "cat")
    ours, theirs = rig.medians([piped(rig, command), piped(rig, peer)], 5)
    rig.speed_at_least(f"1 GB, {backend}", ours, name, theirs, ratio)
    peak = peak_memory_mb(rig, command)
    rig.report(
        f"memory, {backend}",
        f"{peak:.1f} MB",
        peak < MEMORY_LIMIT_MB,
        f"under {MEMORY_LIMIT_MB} MB",
    )


def measure(rig: Rig) -> None:
    with open(rig.root / "input", "wb") as file:
        for _ in range(1000):
            file.write(b"x" * (SIZE // 1000))
    if "native" in rig.backends:
        compare(rig, "native", "bare cat", ["cat"], 0.6)
    if "docker" in rig.backends:
        with peers.network_of(rig, "docker") as network:
            compare(
                rig,
                "docker",
                "docker run -i",
                [*peers.container_run(rig, "docker", network), "cat"],
                0.9,
            )
