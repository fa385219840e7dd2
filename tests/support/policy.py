"""A managed policy, in an /etc that only one test and the programs that it starts can see."""

import contextlib
import json
import subprocess
from pathlib import Path

from .fuse import own_namespace

FOLDER = Path("/etc/qodersbx")
FILE = FOLDER / "policy.json"


class Policy:
    """The `policy` fixture. What it writes belongs to root."""

    def write(self, content, path=FILE):
        """Text or bytes as they are, and a dict as JSON. A relative path starts in the folder."""
        path = FOLDER / path
        assert path.is_relative_to("/etc")
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        draft = path.with_name(".draft")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        return draft.rename(path)

    def require(self, **keys):
        return self.write({"require": keys})

    def remove(self):
        subprocess.run(["rm", "-rf", FOLDER], check=True)


@contextlib.contextmanager
def private_etc(scratch):
    script = """mount -t tmpfs -o mode=755 changes "$1" && cd "$1" && mkdir upper work &&
        mount -t overlay -o "lowerdir=/etc,upperdir=$1/upper,workdir=$1/work" overlay /etc"""
    with own_namespace():
        subprocess.run(["sh", "-c", script, "sh", scratch], check=True)
        yield Policy()


def beyond(result, key, file=FILE):
    """Asserts a refusal that names the file and the key."""
    return result.refused(f"require.{key} in {file}")
