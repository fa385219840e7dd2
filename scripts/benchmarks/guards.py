"""How long a command that lies in wait can read a secret after the host has replaced it."""

import os
import statistics
import subprocess
import time

from .rig import Rig

# Prints a line each time that the secret has appeared and is hidden again.
LIE_IN_WAIT = """echo ready; while :; do
    until read -r line <.env && [ "$line" = secret ]; do :; done
    while read -r line <.env && [ "$line" = secret ]; do :; done
    echo hidden
done"""


def time_one_save(rig: Rig, backend: str) -> float:
    """Milliseconds until the command sees the guard again, or qodersbx says that it stopped."""
    command = rig.qodersbx("run", backend, "-q", "--timeout=5s", "--", "sh", "-c", LIE_IN_WAIT)
    with subprocess.Popen(
        command,
        env=rig.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as launcher:
        assert launcher.stdout and launcher.stdout.readline() == b"ready\n"
        time.sleep(1)
        (rig.workspace / "draft").write_text("secret\n")
        start = time.perf_counter()
        os.rename(rig.workspace / "draft", rig.workspace / ".env")
        launcher.stdout.readline()
        elapsed = time.perf_counter() - start
        launcher.terminate()
    return elapsed * 1000


def measure(rig: Rig) -> None:
    (rig.workspace / ".env").write_text("secret\n")
    for backend in rig.backends:
        times = [time_one_save(rig, backend) for _ in range(3 if rig.quick else 15)]
        print(f"     {backend}: median {statistics.median(times):.1f} ms, most {max(times):.1f} ms")
