"""Ordinary work on native, beside the same work with no sandbox."""

import shutil

from .checkpoint import FILES, make_repository
from .rig import REPOSITORY, Rig

SOURCES = ("Makefile", "config", "images", "runtimes", "scripts/embed", "src")


def measure_compile(rig: Rig) -> None:
    """This project, from clean. A secret lies beside it, so that reads are watched for."""
    (rig.workspace / ".env").write_text("KEY=made-up\n")
    build = ["make", "-s", "-j2", "CFLAGS=-O0 -w"]  # the less the compiler does, the more we show
    ours, theirs = rig.medians(
        [rig.qodersbx("run", "native", "--", *build), build],
        5,
        before=lambda: shutil.rmtree(rig.workspace / "build", ignore_errors=True),
    )
    rig.at_most("compile, native", ours, "outside", theirs, 1.05)


def measure_status(rig: Rig) -> None:
    root = make_repository(rig, FILES)
    status = ["git", "-C", str(root), "status"]
    inside = rig.qodersbx("exec", "native", "--workspace", str(root), "--", *status)
    ours, theirs = rig.medians([inside, status], 50)
    rig.at_most("git status, exec, 100,000 files", ours, "outside", theirs, 1.05)


def measure(rig: Rig) -> None:
    if "native" not in rig.backends:
        return
    # The ordinary user may have no way to the repository itself.
    archive = str(rig.root / "sources.tar")
    rig.run(["tar", "-cf", archive, "-C", str(REPOSITORY), *SOURCES])
    with rig.as_ordinary_user():
        rig.run(["tar", "-xf", archive])
        measure_compile(rig)
        measure_status(rig)
