"""The fixtures, and the choice of backends and users."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import engines  # noqa: E402
from support.box import BUILD, Box  # noqa: E402
from support.servers import Servers  # noqa: E402


def pytest_addoption(parser):
    for name, choices in (("backends", engines.BACKENDS), ("users", engines.USERS)):
        parser.addoption(
            f"--{name}",
            type=lambda text: text.split(","),
            default=list(choices),
            help=f"a comma list out of {','.join(choices)}",
        )


def pytest_configure(config):
    os.umask(0o022)
    for name, choices in (("backends", engines.BACKENDS), ("users", engines.USERS)):
        if unknown := set(config.getoption(name)) - set(choices):
            raise pytest.UsageError(f"--{name}: unknown {', '.join(unknown)}")


def pytest_generate_tests(metafunc):
    mark = metafunc.definition.get_closest_marker("on")
    if not mark or "box" not in metafunc.fixturenames:
        return
    axes = (mark.kwargs[name] for name in ("backends", "users", "verbs"))
    combinations = [
        pytest.param((backend, user, verb), id=f"{backend}-{user}-{verb}".removesuffix("-run"))
        for backend, user, verb in itertools.product(*axes)
        if engines.applies(backend, engines.USERS[user])
    ]
    metafunc.parametrize("box", combinations, indirect=True)


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        combination = item.callspec.params.get("box") if hasattr(item, "callspec") else None
        return not combination or (
            combination[0] in config.getoption("backends")
            and combination[1] in config.getoption("users")
        )

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def binary():
    """A copy of the built program, where every user can reach it."""
    with tempfile.TemporaryDirectory(prefix="bin", dir=engines.SCRATCH) as folder:
        os.chmod(folder, 0o755)
        copy = Path(shutil.copy(BUILD / "qodersbx", folder))
        copy.chmod(0o755)
        yield copy


@pytest.fixture
def box(request, binary):
    backend, kind, verb = getattr(request, "param", ("native", "ordinary", "run"))
    if reason := engines.why_unavailable(backend, engines.USERS[kind]):
        pytest.skip(reason)
    made = Box(binary, backend, engines.USERS[kind], verb)
    yield made
    made.close()


@pytest.fixture
def isolated():
    """For a test that must not run on the machine's own network, or that needs the engines."""
    if not engines.FOLDER:
        pytest.skip("needs the namespaces of scripts/engines, which needs root")


@pytest.fixture
def servers(isolated):
    started = Servers()
    yield started
    started.close()
