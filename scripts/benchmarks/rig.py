"""A throwaway home and workspace, a stopwatch for whole processes, and the report."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BACKENDS = ("native", "bwrap", "lxc", "docker", "runsc", "podman")

# As scripts/engines sets them up.
ENGINES = os.environ.get("QODERSBX_TEST_ENGINES")
ORDINARY_UID = 43210
IMAGE = "localhost/qodersbx-test:busybox"
ENGINE_VARIABLES = ("DOCKER_HOST", "CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF")

Command = Sequence[str]


class Rig:
    """While it is open, the workspace is the current folder."""

    def __init__(self, backends: Sequence[str], quick: bool) -> None:
        self.backends = [name for name in backends if self._is_ready(name)]
        self.quick = quick
        self.missed = 0
        self.root = Path(tempfile.mkdtemp(dir="/var/lib/qodersbx-test" if ENGINES else None))
        self.root.chmod(0o755)
        self.binary = str(shutil.copy(REPOSITORY / "build/qodersbx", self.root))
        self.env = {name: os.environ[name] for name in ENGINE_VARIABLES if name in os.environ}
        self.env.update(PATH="/usr/sbin:/usr/bin:/sbin:/bin", LANG="C.UTF-8")
        self.home = self.workspace = self.root

    @staticmethod
    def _is_ready(backend: str) -> bool:
        if backend in ("native", "bwrap"):
            return backend == "native" or shutil.which("bwrap") is not None
        return ENGINES is not None and Path(ENGINES, f"{backend}.ready").exists()

    def __enter__(self) -> "Rig":
        self._move_in(os.geteuid())
        return self

    def __exit__(self, *_: object) -> None:
        self.run([self.binary, "stop", "--all"])
        os.chdir("/")
        subprocess.run(["rm", "-rf", "--one-file-system", self.root], check=False)

    def _move_in(self, uid: int) -> None:
        self.home = self.root / f"home-{uid}"
        self.workspace = self.home / "project"
        for folder in (self.home, self.workspace):
            folder.mkdir(exist_ok=True)
            os.chown(folder, uid, -1)
        self.env["HOME"] = str(self.home)
        os.chdir(self.workspace)

    @contextmanager
    def as_ordinary_user(self) -> Iterator[None]:
        """Within it, this process is no root, and has a home and a workspace of its own."""
        if os.geteuid() != 0:
            yield
            return
        self._move_in(ORDINARY_UID)
        os.setgroups([])
        os.setresgid(ORDINARY_UID, ORDINARY_UID, 0)
        os.setresuid(ORDINARY_UID, ORDINARY_UID, 0)
        try:
            yield
        finally:
            self.run([self.binary, "stop", "--all"])
            os.setresuid(0, 0, 0)
            os.setresgid(0, 0, 0)
            self._move_in(0)

    def qodersbx(self, verb: str, backend: str, *rest: str) -> list[str]:
        image = ["--image", IMAGE] if backend in ("docker", "runsc", "podman") else []
        return [self.binary, verb, "--backend", backend, *image, *rest]

    def run(self, command: Command) -> str:
        """Runs a command that must succeed, and returns its output."""
        done = subprocess.run(
            command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)}: status {done.returncode}: {done.stderr}")
        return done.stdout

    def time(self, command: Command, source: str = os.devnull) -> float:
        """The milliseconds from a process's start to its end."""
        program = shutil.which(command[0], path=self.env["PATH"]) or command[0]
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, source, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ]
        start = time.perf_counter()
        status = os.waitpid(
            os.posix_spawn(program, list(command), self.env, file_actions=streams), 0
        )[1]
        elapsed = time.perf_counter() - start
        if status:
            self.run(command)
            raise RuntimeError(f"{' '.join(command)}: wait status {status}")
        return elapsed * 1000

    def peak_megabytes(self, command: Command) -> float:
        record = self.home / "peak"
        self.time(["/usr/bin/time", "-f", "%M", "-o", str(record), *command])
        return int(record.read_text()) / 1000

    def medians(
        self,
        commands: Sequence[Command],
        runs: int,
        source: str = os.devnull,
        before: Callable[[], object] = lambda: None,
    ) -> list[float]:
        """Times the commands in turns, so that drift hits all. The first round does not count."""
        samples: list[list[float]] = [[] for _ in commands]
        for _ in range(1 + (max(3, runs // 5) if self.quick else runs)):
            for command, times in zip(commands, samples):
                before()
                times.append(self.time(command, source))
        return [statistics.median(times[1:]) for times in samples]

    def report(self, what: str, figures: str, holds: bool, target: str) -> None:
        self.missed += not holds
        print(f"{'ok  ' if holds else 'MISS'} {what}: {figures} (target: {target})", flush=True)

    def at_most(self, what: str, ours: float, peer: str, theirs: float, ratio: float) -> None:
        """Our time is at most `ratio` times the peer's."""
        figures = f"{ours:.2f} ms, {peer} {theirs:.2f} ms, {ours / theirs:.2f} x"
        self.report(what, figures, ours <= ratio * theirs, f"at most {ratio} x")

    def speed_at_least(
        self, what: str, ours: float, peer: str, theirs: float, ratio: float
    ) -> None:
        """From two times: our speed is at least `ratio` times the peer's."""
        figures = f"{ours:.2f} ms, {peer} {theirs:.2f} ms, {theirs / ours:.2f} x the speed"
        self.report(what, figures, theirs >= ratio * ours, f"at least {ratio} x")
