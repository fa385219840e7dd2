"""The fixtures, and the choice of backends and users."""

import collections
import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import engines  # noqa: E402
from support.box import BUILD, Box  # noqa: E402
from support.policy import private_etc  # noqa: E402
from support.servers import Servers  # noqa: E402


def pytest_addoption(parser):
    for name, choices in (("backends", engines.BACKENDS), ("users", engines.USERS)):
        parser.addoption(
            f"--{name}",
            type=lambda text: text.split(","),
            default=list(choices),
            help=f"a comma list out of {','.join(choices)}",
        )
    parser.addoption(
        "--sample",
        action="store_true",
        help="run each test on one host backend and one other, and none that is marked heavy",
    )
    parser.addoption(
        "--host-image",
        action="store_true",
        help="run only the tests on engines, with `--image host` in place of the test images",
    )
    parser.addoption("--tally", help="a file that gets a line: passed, failed, skipped")


def restore_signals():
    """A background job or nohup starts with some ignored, and the programs would inherit that."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:  # Python's own
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def pytest_configure(config):
    os.umask(0o022)
    restore_signals()
    for name, choices in (("backends", engines.BACKENDS), ("users", engines.USERS)):
        if unknown := set(config.getoption(name)) - set(choices):
            raise pytest.UsageError(f"--{name}: unknown {', '.join(unknown)}")


def name_of(combination):
    return "-".join(word for word in combination if word not in ("run", "named"))


def with_host_image(runs, test):
    """One of an engine's runs of a test takes `--image host`, or a new one if there is no other.

    Which one goes by the test's name, so that each user and verb gets a share.
    """
    at = zlib.crc32(test.encode()) % len(runs)
    kept = runs[:at] + runs[at + 1 :] or runs
    return [*kept, (*runs[at][:-1], "host")]


def pytest_generate_tests(metafunc):
    mark = metafunc.definition.get_closest_marker("on")
    if not mark or "box" not in metafunc.fixturenames:
        return
    first_verb, *other_verbs = mark.kwargs["verbs"]
    is_boundary = metafunc.definition.path.name.startswith("test_boundary_")
    combinations = []
    for backend in mark.kwargs["backends"]:
        users = [user for user in mark.kwargs["users"] if engines.applies(backend, user)]
        runs = [(backend, user, first_verb, "named") for user in users]
        runs += [(backend, user, verb, "named") for user in users[:1] for verb in other_verbs]
        if is_boundary and backend in engines.IMAGE_BACKENDS:
            runs = with_host_image(runs, metafunc.function.__name__)
        combinations += runs
    metafunc.parametrize("box", combinations, ids=name_of, indirect=True)


def combination_of(item):
    return item.callspec.params.get("box") if hasattr(item, "callspec") else None


def sample(items):
    """Picks by a hash of each test's name, so that the backends and users all get a share."""
    groups = collections.defaultdict(list)
    for item in items:
        if item.get_closest_marker("heavy"):
            continue
        if not combination_of(item):
            groups[item].append(item)
            continue
        others = item.name.replace(name_of(combination_of(item)), "", 1)
        on_host = combination_of(item)[0] in engines.HOST_BACKENDS
        groups[item.path, others, on_host].append(item)
    return [
        min(group, key=lambda item: hashlib.sha256(item.name.encode()).digest())
        for group in groups.values()
    ]


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        backend, user, *_ = combination_of(item) or (None, None)
        if config.getoption("host_image") and backend not in engines.IMAGE_BACKENDS:
            return False
        return not backend or (
            backend in config.getoption("backends") and user in config.getoption("users")
        )

    wanted = list(filter(is_wanted, items))
    if config.getoption("sample"):
        wanted = sample(wanted)
    config.hook.pytest_deselected(items=list(set(items) - set(wanted)))
    items[:] = wanted


def pytest_terminal_summary(terminalreporter, config):
    def count(*outcomes):
        return sum(len(terminalreporter.stats.get(outcome, ())) for outcome in outcomes)

    if (path := config.getoption("tally")) and not hasattr(config, "workerinput"):
        with open(path, "a") as tally:
            print(count("passed"), count("failed", "error"), count("skipped"), file=tally)


@pytest.fixture(scope="session")
def binary():
    """A copy of the built program, where every user can reach it."""
    with tempfile.TemporaryDirectory(prefix="bin", dir=engines.SCRATCH) as folder:
        os.chmod(folder, 0o755)
        copy = Path(shutil.copy(BUILD / "qodersbx", folder))
        copy.chmod(0o755)
        copy.with_name("git-remote-qodersbx").symlink_to(copy.name)
        yield copy


@pytest.fixture
def box(request, binary):
    backend, kind, verb, image = getattr(request, "param", ("native", "ordinary", "run", "named"))
    if reason := engines.why_unavailable(backend, engines.USERS[kind]):
        pytest.skip(reason)
    made = Box(binary, backend, engines.USERS[kind], verb)
    made.prefers_host = image == "host" or request.config.getoption("host_image")
    yield made
    made.close()


@pytest.fixture(scope="session")
def built_probe(binary):
    program = binary.with_name("probe")
    source = Path(__file__).with_name("support") / "probe.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-static", "-s", "-o", program, source], check=True)
    return program.read_bytes()


@pytest.fixture
def probe(box, built_probe):
    """Puts tests/support/probe.c in the workspace, as ./probe."""
    return box.write("probe", built_probe, 0o755)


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


@pytest.fixture
def policy(box, isolated):
    with private_etc(box.mkdir(box.root / "etc-changes")) as made:
        yield made
