"""FUSE mounts that work, are disconnected, or never answer. As a program, their server."""

import contextlib
import ctypes
import errno
import os
import struct
import subprocess
import sys

CLONE_FS, CLONE_NEWNS, MS_REC, MS_SLAVE, MNT_DETACH = 0x200, 0x20000, 0x4000, 0x80000, 2
LOOKUP, FORGET, GETATTR, INIT, OPENDIR, READDIR = 1, 2, 3, 26, 27, 28
INTERRUPT, BATCH_FORGET = 36, 42
BROKEN = ("disconnected", "silent")

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name, *arguments):
    if getattr(_libc, name)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


@contextlib.contextmanager
def own_namespace():
    folder = os.getcwd()
    with open("/proc/thread-self/ns/mnt") as first:
        _call("unshare", CLONE_NEWNS)
        try:
            _call("mount", None, b"/", None, ctypes.c_ulong(MS_REC | MS_SLAVE), None)
            yield
        finally:
            _call("unshare", CLONE_FS)  # setns refuses while a server's thread shares the root
            _call("setns", first.fileno(), CLONE_NEWNS)
            os.chdir(folder)


@contextlib.contextmanager
def mounted(folder, kind):
    """An empty "working", "disconnected" or "silent" file system on the folder. Needs root.

    Only this thread and the programs that it starts see it, so no engine's daemon does. The test
    itself must not touch a silent one: that takes each request, so that not even SIGKILL ends the
    wait, until the block is left.
    """
    owner, target = os.stat(folder), os.fsencode(folder)
    with own_namespace():
        with open("/dev/fuse", "r+b", buffering=0) as device:
            options = f"fd={device.fileno()},rootmode=40000,allow_other,"
            options += f"user_id={owner.st_uid},group_id={owner.st_gid}"
            _call("mount", b"test", target, b"fuse.test", ctypes.c_ulong(0), options.encode())
            argv = [sys.executable, "-IS", __file__, kind, str(owner.st_uid), str(owner.st_gid)]
            server = subprocess.Popen(argv, stdin=device, cwd="/")
        try:
            if kind == "disconnected":
                server.wait()
            yield folder
        finally:
            server.kill()
            server.wait()
            _libc.umount2(target, MNT_DETACH)


def _serve(kind, uid, gid):
    folder = struct.pack("=6Q10I", 1, 0, 0, 0, 0, 0, 0, 0, 0, 0o40755, 2, uid, gid, 0, 4096, 0)
    replies = {
        INIT: struct.pack("=4I", 7, 31, 0, 0).ljust(64, b"\0"),
        GETATTR: bytes(16) + folder,
        OPENDIR: bytes(16),
        READDIR: b"",
    }
    while True:
        _, operation, unique = struct.unpack_from("=IIQ", os.read(0, 1 << 20))
        if operation in (FORGET, INTERRUPT, BATCH_FORGET) or (kind in BROKEN and operation != INIT):
            continue
        body = replies.get(operation, b"")
        error = 0 if operation in replies else errno.ENOENT if operation == LOOKUP else errno.ENOSYS
        os.write(0, struct.pack("=IiQ", 16 + len(body), -error, unique) + body)
        if kind == "disconnected":
            return


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
