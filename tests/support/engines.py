"""What scripts/engines provides, when the tests run under it."""

import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

_folder = os.environ.get("QODERSBX_TEST_ENGINES")
FOLDER = Path(_folder) if _folder else None
SCRATCH = Path("/var/lib/qodersbx-test") if FOLDER else None
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# Takes the tests of lxc, for both users, into the container of LXD. They take a while there.
LXC_IS_LXD = bool(os.environ.get("QODERSBX_TEST_LXD"))

BACKENDS = ("native", "bwrap", "docker", "runsc", "podman", "lxc")
HOST_BACKENDS = ("native", "bwrap")  # these show the host's programs
IMAGE_BACKENDS = ("docker", "runsc", "podman")

BUSYBOX_IMAGE = "localhost/qodersbx-test:busybox"
TOOLS_IMAGE = "localhost/qodersbx-test:tools"  # busybox, bash and git, as in the LXC container
EMPTY_IMAGE = "localhost/qodersbx-test:empty"
LXC_CONTAINER = "qoder-sandbox"  # root's is in the default lxcpath
USER_LXC_PATH = FOLDER and FOLDER / "user/lxc"  # the ordinary user has one of that name here
LXD_CONTAINER = "qoder-lxd"  # of the same files; unprivileged, and has the ordinary user's ids
LXD_CLIENT = Path("/var/cache/qodersbx-test-lxd/usr/bin/lxc")
PRIVATE_FILES = ("/etc/qodersbx-test.key", "/etc/qodersbx-test.d/key")  # only root may read them

HOST_ADDRESS, HOST_ADDRESS6 = "198.51.100.1", "2001:db8::1"
OUTSIDE_ADDRESS, OUTSIDE_ADDRESS6 = "198.51.100.2", "2001:db8::2"
BROADCAST_ADDRESS = "198.51.100.255"
OUTSIDE_NAME = "outside.test"  # this, and every name under it, resolves to OUTSIDE_ADDRESS
OUTSIDE_NAMESPACE = "/run/netns/outside"


@dataclass(frozen=True)
class User:
    kind: str
    uid: int
    gid: int

    def switch(self):
        """The arguments of subprocess.Popen that run a program as this user."""
        if self.uid == os.geteuid():
            return {}
        return {"user": self.uid, "group": self.gid, "extra_groups": []}


ROOT = User("root", 0, 0)
ORDINARY = (
    User("ordinary", 43210, 43210)
    if os.geteuid() == 0
    else User("ordinary", os.geteuid(), os.getegid())
)
USERS = {user.kind: user for user in (ORDINARY, ROOT)}


def applies(backend, user_kind):
    """Only root can bring a test's folders into a running LXC container."""
    return backend != "lxc" or user_kind == "root" or LXC_IS_LXD


@functools.cache
def why_unavailable(backend, user):
    if user is ROOT and os.geteuid() != 0:
        return "the caller is not root"
    if backend in HOST_BACKENDS:
        trial = {
            "native": "unshare --map-root-user --pid --fork --mount-proc true",
            "bwrap": "bwrap --unshare-all --ro-bind / / --proc /proc true",
        }[backend]
        done = subprocess.run(
            ["sh", "-c", trial], cwd="/", capture_output=True, text=True, **user.switch()
        )
        return f"{backend} cannot work here: {done.stderr.strip()}" if done.returncode else None
    if not FOLDER:
        return f"{backend} needs scripts/engines, which needs root"
    backend = "lxd" if backend == "lxc" and LXC_IS_LXD else backend
    engine = f"{backend}_rootless" if backend in ("podman", "lxc") and user is not ROOT else backend
    return None if (FOLDER / f"{engine}.ready").exists() else f"{engine} did not start"


def environment(user, runtime_folder):
    """The variables that lead a user to the engines.

    Each test has an XDG_RUNTIME_DIR of its own, while rootless Podman needs to find its state
    there, so that is linked in.
    """
    if not FOLDER:
        return {}
    podman = FOLDER if user is ROOT else FOLDER / "user"
    if user is not ROOT:
        for name in ("libpod", "containers", "runc"):
            (runtime_folder / name).symlink_to(podman / "run" / name)
    return {
        "DOCKER_HOST": f"unix://{FOLDER}/docker.sock",
        "CONTAINERS_CONF": str(podman / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(podman / "storage.conf"),
    }


def docker(*arguments):
    """The output of the docker command, which must succeed."""
    return subprocess.run(
        ["docker", *arguments], check=True, stdout=subprocess.PIPE, text=True, timeout=120
    ).stdout


def names_looked_up():
    """The log of the outside's name server."""
    return (FOLDER / "dns.log").read_text(errors="replace")
