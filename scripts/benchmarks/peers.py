"""The command lines of the programs that qodersbx is measured against."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .rig import IMAGE, Rig


def bubblewrap(rig: Rig) -> list[str]:
    """With the namespaces of a native sandbox, and the fewest mounts that run a program."""
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    for folder in ("/usr", "/etc", "/bin", "/lib", "/lib64"):
        if os.path.islink(folder):
            words += ["--symlink", os.readlink(folder), folder]
        elif os.path.exists(folder):
            words += ["--ro-bind", folder, folder]
    workspace = str(rig.workspace)
    return [
        *words,
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        "--tmpfs",
        "/tmp",
        "--bind",
        workspace,
        workspace,
    ]


def lxc_attach() -> list[str]:
    return ["lxc-attach", "--name", "qoder-sandbox", "--"]


def engine_of(backend: str) -> str:
    return "podman" if backend == "podman" else "docker"


def container_run(rig: Rig, backend: str, network: str, *options: str) -> list[str]:
    """With the workspace mounted, and the hardening that has an option."""
    return [
        *(engine_of(backend), "run", "--rm", "-i", "--network", network, "--log-driver", "none"),
        *("--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges"),
        *("--tmpfs", "/tmp", "--volume", f"{rig.workspace}:{rig.workspace}"),
        *(("--runtime", "runsc") if backend == "runsc" else ()),
        *options,
        IMAGE,
    ]


@contextmanager
def network_of(rig: Rig, backend: str) -> Iterator[str]:
    """What "off" is on that backend."""
    if backend != "docker":
        yield "none"
        return
    name = f"bench-{os.getpid()}"
    rig.run(["docker", "network", "create", "--internal", name])
    try:
        yield name
    finally:
        rig.run(["docker", "network", "rm", name])


@contextmanager
def container_exec(rig: Rig, backend: str) -> Iterator[list[str]]:
    """The engine's exec into a container that is already running."""
    name = rig.run([*container_run(rig, backend, "none", "--detach"), "sleep", "3600"]).strip()
    try:
        yield [engine_of(backend), "exec", name]
    finally:
        rig.run([engine_of(backend), "kill", name])
