"""Many probes in one start of a sandbox, and what a sandbox looks like from the host."""

import os
import select
import uuid
from pathlib import Path

from . import engines
from .waiting import PATIENCE

SECRET = "made-up-secret"
_BROKEN_PROBE = (99, 127)  # a usage error of ./probe, and a command that is not found


def unique(prefix="marker"):
    return f"{prefix}{uuid.uuid4().hex[:12]}"


def _expect(run, works, fails, prints):
    commands = [*fails, *works, *prints]
    mark = unique()
    script = "".join(f"({line}\n) 2>&1 </dev/null; echo {mark} $?\n" for line in commands)
    result = run(script).ok()
    wrong = []
    rest = result.out
    for index, command in enumerate(commands):
        output, rest = rest.split(mark, 1)
        status, rest = rest.split("\n", 1)
        if index < len(fails):
            right, wanted = int(status) not in (0, *_BROKEN_PROBE), "fail"
        elif command in prints:
            right, wanted = output.strip() == str(prints[command]), f"print {prints[command]!r}"
        else:
            right, wanted = int(status) == 0, "work"
        if not right:
            wrong.append(f"`{command}` should {wanted}; status{status}, output {output!r}")
    assert not wrong, "\n".join([*wrong, result.err])
    return result


def inside(box, fails=(), works=(), prints=None, **keywords):
    """Runs shell commands in one sandbox, in the order of the arguments, and checks each.

    They arrive as input, which the checker does not read, so the sandbox alone must stop them.
    """
    return _expect(lambda text: box.run("sh", input=text, **keywords), works, fails, prints or {})


def on_host(box, works=(), prints=None, under=(), **keywords):
    """The control: the same commands with no sandbox, perhaps under another program."""
    return _expect(
        lambda script: box.host(*under, "sh", "-c", script, **keywords), works, (), prints or {}
    )


def read_line(process):
    """The next line of a started program's output. Reads no further."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], PATIENCE)[0], f"nothing after {line!r}"
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, f"the output ended after {line!r}: {process.communicate(timeout=PATIENCE)}"
        line += byte
    return line.decode().strip()


def start_and_hold(box, script="true", **keywords):
    """Starts a sandbox that runs a script and waits for the end of its input.

    Returns the launcher and the sandbox's name.
    """
    launcher = box.start("sh", "-c", f'{script}\necho "$SANDBOX"; cat >/dev/null', **keywords)
    return launcher, read_line(launcher)


def finish(process, input=None):
    """Ends a started program's input, and returns its status and what else it printed."""
    out, err = process.communicate(input, timeout=PATIENCE)
    return process.returncode, ((out or b"") + (err or b"")).decode(errors="replace")


def processes_with(text, part="cmdline"):
    """The host's processes whose cmdline, or other part under /proc, holds the text."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if str(text).encode() in Path("/proc", pid, part).read_bytes():
                found.append(int(pid))
        except OSError:
            pass  # it has ended, or is another user's
    return found


def container_exists(box, name):
    if box.backend not in engines.IMAGE_BACKENDS:
        return False
    return name in box.engine("ps", "--all", "--format", "{{.Names}}").ok().lines


def listing(folder):
    """Every path under a folder."""
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def flags(option, *values):
    """A list option, once for each value."""
    return [word for value in values for word in (option, value)]
