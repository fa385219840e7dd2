"""The proxy, against a server on the loopback. Clients time themselves, so start-up is left out."""

import shlex
import statistics
import subprocess
from pathlib import Path

from .rig import Command, Rig

SIZE = 1_000_000_000
CONNECTIONS = 1000
CROWD, CROWD_SIZE = 500, 1_000_000
MEMORY_LIMIT_MB = 64
WAYS = {"tunnel": "CONNECT", "plain": "plain HTTP"}


def medians(rig: Rig, commands: list[Command]) -> list[float]:
    rounds = [[float(rig.run(each)) for each in commands] for _ in range(3 if rig.quick else 9)]
    return [statistics.median(times) for times in zip(*rounds)]


def inside(rig: Rig, backend: str, command: Command) -> list[str]:
    return rig.qodersbx("run", backend, "--allow-domain", "127.0.0.1", "--", *command)


def client(verb: str, way: str, port: int, size: int, count: int) -> list[str]:
    return ["./traffic", verb, way, str(port), str(size), str(count)]


def download(rig: Rig, backend: str, port: int, name: str, peer: Command, ratio: float) -> None:
    ours = [inside(rig, backend, client("fetch", way, port, SIZE, 1)) for way in WAYS]
    theirs, *times = medians(rig, [peer, *ours])
    for way, time in zip(WAYS.values(), times):
        rig.speed_at_least(f"1 GB by {way}, {backend}", time, name, theirs, ratio)


def connection_cost(rig: Rig, port: int) -> None:
    ours = [inside(rig, "native", client("fetch", way, port, 1, CONNECTIONS)) for way in WAYS]
    direct, *times = medians(rig, [client("fetch", "direct", port, 1, CONNECTIONS), *ours])
    for way, time in zip(WAYS.values(), times):
        more = (time - direct) / CONNECTIONS
        figures = f"{more:.3f} ms more than direct, {direct / CONNECTIONS:.3f} ms"
        rig.report(f"a connection by {way}, native", figures, more < 1, "under 1 ms more")


def crowd(rig: Rig, backend: str, port: int) -> None:
    record = rig.root / "peak"
    command = inside(rig, backend, client("crowd", "tunnel", port, CROWD_SIZE, CROWD))
    time = float(rig.run(["/usr/bin/time", "-f", "%M", "-o", str(record), *command]))
    peak = int(record.read_text()) / 1000
    rig.report(
        f"{CROWD} downloads of 1 MB at once, {backend}",
        f"all succeeded in {time:.0f} ms, with {peak:.1f} MB in the launcher",
        peak < MEMORY_LIMIT_MB,
        f"under {MEMORY_LIMIT_MB} MB",
    )


def measure_against(rig: Rig, port: int, data: Path) -> None:
    if "native" in rig.backends:
        download(rig, "native", port, "direct", client("fetch", "direct", port, SIZE, 1), 0.5)
        connection_cost(rig, port)
        crowd(rig, "native", port)
    if "docker" in rig.backends:
        drain = shlex.join(inside(rig, "docker", ["./traffic", "drain"]))
        download(rig, "docker", port, "the channel", ["sh", "-c", f"{drain} <{data}"], 0.8)
        crowd(rig, "docker", port)


def measure(rig: Rig) -> None:
    rig.run(["cc", "-O2", "-static", "-o", "traffic", str(Path(__file__).with_name("traffic.c"))])
    data = rig.root / "input"
    with open(data, "wb") as file:
        for _ in range(1000):
            file.write(b"x" * (SIZE // 1000))
    with subprocess.Popen(["./traffic", "serve", data], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            measure_against(rig, int(server.stdout.readline()), data)
        finally:
            server.kill()
