"""What a managed policy adds to a warm call: with 1,000 rules, and where there is none."""

import ctypes
import json
import os
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from .rig import Rig

FOLDER, SPARE = Path("/etc/qodersbx"), Path("/etc/qodersbx-spare")
CLONE_NEWNS = 0x20000
RULES = 1000
MOST_MS, MOST_SHARE = 1.0, 0.005
PRIVATE_ETC = """mount --make-rslave / && mount -t tmpfs -o mode=755 changes "$0" && cd "$0" &&
    mkdir upper work && mount -t overlay -o "lowerdir=/etc,upperdir=upper,workdir=work" etc /etc"""


@contextmanager
def private_etc(rig: Rig) -> Iterator[None]:
    libc = ctypes.CDLL(None, use_errno=True)
    (rig.root / "etc").mkdir()
    with open("/proc/self/ns/mnt") as first:
        if libc.unshare(CLONE_NEWNS) < 0:
            raise OSError(ctypes.get_errno(), "unshare")
        try:
            rig.run(["sh", "-c", PRIVATE_ETC, str(rig.root / "etc")])
            rig.run(["rm", "-rf", str(FOLDER)])
            yield
        finally:
            rig.run([rig.binary, "stop", "--all"])
            libc.setns(first.fileno(), CLONE_NEWNS)
            os.chdir(rig.workspace)


def rule(number: int) -> dict[str, object]:
    """A tenth are about the command's own program, and a hundredth have settings."""
    match = f"{'true' if number % 10 == 0 else f'tool{number}'} verb{number} *"
    if number % 100 == 1:
        return {"match": match, "with": {"presets": ["npm"]}}
    return {"match": match, "action": "ask" if number % 2 else "deny", "reason": f"Rule {number}."}


def measure(rig: Rig) -> None:
    if os.geteuid() != 0:
        print("     needs root, for an /etc of its own")
        return
    call = rig.qodersbx("exec", "native", "--", "true", "now")
    with private_etc(rig):
        FOLDER.mkdir()
        rules = [rule(number) for number in range(RULES)]
        (FOLDER / "policy.json").write_text(json.dumps({"require": {"rules": rules}}, indent=2))
        moves = cycle([(FOLDER, SPARE), (SPARE, FOLDER)])
        without, ruled = rig.medians([call, call], 400, before=lambda: os.rename(*next(moves)))
        figures = f"{ruled:.2f} ms, with none {without:.2f} ms, {ruled - without:.2f} ms more"
        holds = ruled - without < MOST_MS
        rig.report(f"exec, {RULES} rules", figures, holds, f"under {MOST_MS} ms more")

        # That is too little to show beside a call's own noise, so its system calls are timed.
        FOLDER.rename(SPARE)
        trace = rig.root / "trace"
        rig.run(["strace", "-o", str(trace), *call])
        count = trace.read_text().count(f'"{FOLDER}')
        each = min(timeit.repeat(lambda: os.access(str(FOLDER), os.F_OK), number=1000))
        name = f"exec, no policy: {count} look-up"
        rig.at_most(name, count * each, "the call", without, MOST_SHARE)
