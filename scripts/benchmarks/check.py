"""The checker: a typical command in a batch, and how its time grows with a script's length."""

import json
import os

from .rig import REPOSITORY, Rig

LIMIT_US = 50
REPEATS = 100
MEBIBYTE = 2**20
SHAPES = {
    "a list": "ls -l src | grep a && x=1; ",
    "one word": "'a'$HOME",
    "deletions": "rm -rf /a/$RANDOM; ",
    "branches": "if a; then x=$x; else y=1; fi; ",
}


def batch_ms(rig: Rig, requests: str) -> float:
    """Less the time of an empty batch."""
    source = rig.root / "requests"
    source.write_text(requests)
    command = [rig.binary, "check", "--batch"]
    return rig.medians([command], 7, str(source))[0] - rig.medians([command], 7, os.devnull)[0]


def measure(rig: Rig) -> None:
    cases = (REPOSITORY / "tests/data/commands/kinds.jsonl").read_text()
    each = 1000 * batch_ms(rig, cases * REPEATS) / (REPEATS * cases.count("\n"))
    rig.report("check, one command", f"{each:.1f} µs", each < LIMIT_US, f"under {LIMIT_US} µs")
    for name, piece in SHAPES.items():
        eighth, whole = (
            batch_ms(rig, json.dumps({"command": piece * (size // len(piece))}))
            for size in (MEBIBYTE // 8, MEBIBYTE)
        )
        rig.at_most(f"check, 1 MiB of {name}", whole, "an eighth of it", eighth, 16)
