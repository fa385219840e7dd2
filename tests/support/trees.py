"""Seeded random trees and edits, and what a tree holds, for the tests of checkpoints."""

import os
import random
import re
import shlex
import shutil
import signal
import stat

NAMES = [
    *(b"a", b"b", b"a.c", b"a-b", b"a b", b"-rf", b".x", b"...", b"*", b"$HOME", b'q"\\', b"~"),
    *(b"new\nline", b"tab\t", b"\x1b[2J", b"\xff\xfe", "项目é".encode(), b"n" * 255),
]
FILE_MODES = [0o644, 0o644, 0o600, 0o755, 0o444, 0o664, 0o4755]
FOLDER_MODES = [0o755, 0o755, 0o700, 0o555, 0o2775]


def paths_under(root):
    found = []
    for folder, folders, files in os.walk(os.fsencode(root)):
        found += [os.path.join(folder, name) for name in folders + files]
    return sorted(found)


def snapshot(root):
    """Each path's type, mode and owner, and its bytes or its link's target."""
    state = {}
    for path in [os.fsencode(root), *paths_under(root)]:
        status = os.lstat(path)
        content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
        if stat.S_ISREG(status.st_mode):
            with open(path, "rb") as file:
                content = file.read()
        name = os.fsdecode(os.path.relpath(path, os.fsencode(root)))
        state[name] = (oct(status.st_mode), status.st_uid, content)
    return state


def is_folder(path):
    return stat.S_ISDIR(os.lstat(path).st_mode)


class Editor:
    """Changes a box's workspace at random. Links lead nowhere, or stay inside."""

    def __init__(self, box, seed, root=None):
        self.box, self.random = box, random.Random(seed)
        self.root = os.fsencode(root or box.workspace)

    def content(self):
        size = self.random.choice([0, 1, 20, 511, 512, 513, 5000, 5000, 262144, 300000])
        return self.random.randbytes(size)

    def create(self, path):
        kind = self.random.choice(["file"] * 6 + ["folder"] * 3 + ["link", "fifo", "hard link"])
        files = [each for each in paths_under(self.root) if stat.S_ISREG(os.lstat(each).st_mode)]
        if kind == "folder":
            os.mkdir(path)
        elif kind == "link":
            os.symlink(self.random.choice([b".", b"missing/" * 30, *NAMES]), path)
        elif kind == "fifo":
            os.mkfifo(path)
        elif kind == "hard link" and files:
            os.link(self.random.choice(files), path)
        else:
            with open(path, "wb") as file:
                file.write(self.content())
        self.box.own(path)
        self.change_mode(path)

    def free_path(self):
        folders = [self.root, *filter(is_folder, paths_under(self.root))]
        path = os.path.join(self.random.choice(folders), self.random.choice(NAMES))
        return self.free_path() if os.path.lexists(path) or len(path) > 1500 else path

    def change_mode(self, path):
        if not os.path.islink(path):
            os.chmod(path, self.random.choice(FOLDER_MODES if is_folder(path) else FILE_MODES))

    def remove(self, path):
        (shutil.rmtree if is_folder(path) else os.unlink)(path)

    def replace(self, path):
        self.remove(path)
        self.create(path)

    def move(self, path):
        if not (target := self.free_path()).startswith(path + b"/"):
            os.rename(path, target)

    def edit_in_disguise(self, path):
        """Keeps the size and the modification time."""
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            with open(path, "r+b") as file:
                file.write(self.random.randbytes(min(status.st_size, 9)))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def grow(self, count):
        for _ in range(count):
            self.create(self.free_path())

    def edit(self, count):
        edits = [self.remove, self.replace, self.move, self.change_mode, self.edit_in_disguise]
        for _ in range(count):
            self.grow(1)
            self.random.choice(edits)(self.random.choice(paths_under(self.root)))


def store_of(box):
    (store,) = box.state.glob("workspaces/*/checkpoints")
    return store


def take(box, *options):
    """Takes a checkpoint, and returns its id."""
    return box.cli("checkpoint", "--json", *options).ok().json()["id"]


def listed(box):
    return [each["id"] for each in box.cli("checkpoint", "--list", "--json").ok().json()]


def changes(box, *options):
    found = box.cli("diff", "--json", *options).ok().json()
    return {each["path"]: each["change"] for each in found}


def killed_at(box, call, count, *arguments, sent=signal.SIGKILL):
    """Sends a signal as the program enters that system call. False if it ended before that."""
    inject = f"inject={call}:signal={sent.name}:when={count}"
    result = box.host("strace", "-o", "/dev/null", "-e", call, "-e", inject, box.binary, *arguments)
    assert result.status in (0, -sent), str(result)
    return result.status != 0


def follow_hint(box, text, after):
    """Runs the command that a line of ours gives after these words."""
    (command,) = re.findall(f"{after}: qodersbx (.*)", text)
    return box.cli(*shlex.split(command))
