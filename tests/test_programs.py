"""The unit tests and fuzz targets, which are C programs."""

import subprocess

import pytest

from support.box import BUILD, REPOSITORY

FUZZ_TARGETS = sorted(path.name for path in REPOSITORY.glob("tests/fuzz/*_fuzz.c"))


def run(*argv):
    done = subprocess.run(
        argv,
        cwd=REPOSITORY,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", run(BUILD / "unit", "--list").split())
def test_unit(name):
    run(BUILD / "unit", name)


@pytest.mark.parametrize("name", [name.removesuffix("_fuzz.c") for name in FUZZ_TARGETS])
def test_fuzz(name):
    assert run(BUILD / "fuzz" / name).endswith(" inputs\n")
