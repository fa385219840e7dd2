"""What `true` costs on each backend, cold and warm, beside the tools that people use today."""

import shutil
import time
from pathlib import Path

from . import peers
from .rig import Command, Rig

WARM_SPEEDUP = {"docker": 15, "podman": 25, "runsc": 5}
Table = dict[str, list[float | None]]  # a name, and its times cold and warm


def make_repository(rig: Rig) -> None:
    for name in ("README.md", "Makefile", "src/main.c", "src/util/text.c", "tests/test.c"):
        (rig.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (rig.workspace / name).write_text(name)
    rig.run(["git", "init", "-q"])


def grow(folder: Path, depth: int) -> None:
    """Ten folders in each, and ten files in each of the last."""
    for number in range(10):
        if depth:
            (folder / f"d{number}").mkdir()
            grow(folder / f"d{number}", depth - 1)
        else:
            (folder / f"f{number}.c").touch()


def pause() -> None:
    """The kernel tears namespaces down in the background, at the next command's expense."""
    time.sleep(0.02)


def settle() -> None:
    """An engine goes on removing a container after its command has ended."""
    time.sleep(0.5)


def ours(rig: Rig, verb: str, backend: str) -> Command:
    return rig.qodersbx(verb, backend, "--", "true")


def measure_namespaces(rig: Rig, table: Table) -> None:
    peer = [*peers.bubblewrap(rig), "true"]
    for backend in (name for name in ("native", "bwrap") if name in rig.backends):
        commands = [ours(rig, "run", backend), ours(rig, "exec", backend), peer]
        cold, warm, theirs = rig.medians(commands, 200, before=pause)
        table[f"qodersbx, {backend}"] = [cold, warm]
        table.setdefault("bubblewrap", [theirs, None])
        if backend == "native":
            rig.at_most("run, native", cold, "bubblewrap", theirs, 0.9)
            rig.at_most("exec, native", warm, "run", cold, 1)
        else:
            report_overhead(rig, backend, cold, "bubblewrap", theirs)


def report_overhead(rig: Rig, backend: str, cold: float, peer: str, theirs: float) -> None:
    figures = f"{cold:.2f} ms, {peer} {theirs:.2f} ms, {cold - theirs:+.2f} ms"
    rig.report(f"run, {backend}", figures, cold - theirs <= 10, "at most +10 ms")


def measure_large_workspace(rig: Rig) -> None:
    """All its files are committed, and old enough for git to trust their times."""
    grow(rig.workspace, 4)
    time.sleep(1.1)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "gc.auto=0"]
    for step in (["add", "."], ["commit", "-qm", "All"]):
        rig.run([*git, *step])
    commands = [ours(rig, "run", "native"), ours(rig, "exec", "native"), ["git", "status"]]
    cold, warm, theirs = rig.medians(commands, 50, before=pause)
    rig.at_most("run, native, 100,000 files", cold, "git status", theirs, 0.25)
    rig.at_most("exec, native, 100,000 files", warm, "git status", theirs, 0.05)


def measure_other_sandboxes(rig: Rig, table: Table) -> None:
    """From the caller's PATH, where they are installed."""
    for name, words in (("srt", ["true"]), ("codex", ["sandbox", "--", "true"])):
        program, node = shutil.which(name), shutil.which("node")
        if not program or not node:
            continue
        search = rig.env["PATH"]
        rig.env["PATH"] = f"{search}:{Path(node).parent}"
        try:
            label = name if name == "srt" else "codex sandbox"
            table[label] = [rig.medians([[program, *words]], 15)[0], None]
        except RuntimeError as failure:
            print(f"     not measured: {failure}")
        rig.env["PATH"] = search


def measure_lxc(rig: Rig, table: Table) -> None:
    commands = [ours(rig, "run", "lxc"), ours(rig, "exec", "lxc"), [*peers.lxc_attach(), "true"]]
    cold, warm, theirs = rig.medians(commands, 100, before=pause)
    table["qodersbx, lxc"], table["lxc-attach"] = [cold, warm], [None, theirs]
    report_overhead(rig, "lxc", cold, "lxc-attach", theirs)


def measure_container(rig: Rig, backend: str, table: Table) -> None:
    engine = peers.engine_of(backend)
    with peers.network_of(rig, backend) as network:
        peer = [*peers.container_run(rig, backend, network), "true"]
        hosts = [rig.binary, "run", "--backend", backend, "--image", "host", "--", "true"]
        cold, their_cold, host_cold = rig.medians(
            [ours(rig, "run", backend), peer, hosts], 20, before=settle
        )
    rig.at_most(f"run, {backend}, --image host", host_cold, "a named image", cold, 1.2)
    with peers.container_exec(rig, backend) as peer:
        warm, their_warm = rig.medians(
            [ours(rig, "exec", backend), [*peer, "true"]], 100, before=pause
        )
    rig.run([rig.binary, "stop"])
    table[f"qodersbx, {backend}"] = [cold, warm]
    table[f"{engine} run, exec{', gVisor' if backend == 'runsc' else ''}"] = [
        their_cold,
        their_warm,
    ]
    rig.at_most(
        f"run, {backend}", cold, f"{engine} run", their_cold, 1 if backend == "docker" else 1.1
    )
    rig.speed_at_least(
        f"exec, {backend}", warm, f"{engine} exec", their_warm, WARM_SPEEDUP[backend]
    )


def measure(rig: Rig) -> None:
    table: Table = {}
    with rig.as_ordinary_user():
        make_repository(rig)
        if shutil.which("bwrap"):
            measure_namespaces(rig, table)
        if "native" in rig.backends:
            measure_large_workspace(rig)
    make_repository(rig)
    if "lxc" in rig.backends:
        measure_lxc(rig, table)
    for backend in (name for name in rig.backends if name in WARM_SPEEDUP):
        measure_container(rig, backend, table)
    measure_other_sandboxes(rig, table)
    print(f"\n{'true, median ms':28}{'cold':>8}{'warm':>8}")
    for name, times in table.items():
        print(f"{name:28}" + "".join(f"{'-' if ms is None else f'{ms:.1f}':>8}" for ms in times))
