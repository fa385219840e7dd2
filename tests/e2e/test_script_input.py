"""A script finds its standard input where the sandboxed command left off."""

import os
import random
import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from support import VERBS, on
from support.probing import finish, read_line

everywhere = on(users=["root"], verbs=VERBS)
both_kinds_of_link = on("native", "docker", users=["ordinary"], verbs=VERBS)
KINDS = ("file", "pipe", "socket")


@contextmanager
def input_of(box, kind, data):
    if kind == "file":
        with open(box.write(box.root / "input", data), "rb") as file:
            yield file
        return
    theirs, ours = os.pipe() if kind == "pipe" else (end.detach() for end in socket.socketpair())

    def write():
        with suppress(ConnectionError), open(ours, "wb") as end:
            end.write(data)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield theirs
    finally:
        os.close(theirs)


def in_script(box, script, kind, data):
    """The script runs a command in the sandbox as "$@" COMMAND."""
    with input_of(box, kind, data) as stdin:
        return box.host("bash", "-ec", script, "-", *box.argv(), "--", stdin=stdin).ok()


@everywhere
def test_a_command_takes_only_what_it_reads(box):
    script = """read -r first; "$@" sh -c 'read -r x; echo "inside $x"'; cat"""
    for kind in KINDS:
        assert in_script(box, script, kind, b"1\n2\n3\n4\n").lines == ["inside 2", "3", "4"], kind


@both_kinds_of_link
@pytest.mark.parametrize("kind", KINDS)
def test_a_loop_runs_for_every_line(box, kind):
    script = 'while read -r name; do "$@" echo "$name"; done'
    assert in_script(box, script, kind, b"a\nb\nc\n").lines == ["a", "b", "c"]


@both_kinds_of_link
def test_a_script_that_is_piped_to_bash_runs_to_its_end(box):
    script = '"$@" echo one\necho two\nexit 3\n'
    result = box.host("bash", "-es", "--", *box.argv(), "--", input=script)
    assert (result.status, result.lines) == (3, ["one", "two"])


@everywhere
def test_a_command_can_seek_back_in_a_file(box):
    script = """"$@" sh -c 'test -f /dev/stdin && head -n1 >&2'; cat"""
    data = b"header\n" + b"row\n" * 5000
    result = in_script(box, script, "file", data)
    assert result.err == "header\n"
    if box.backend in ("native", "bwrap"):  # busybox's head does not seek back
        assert result.raw == data.removeprefix(b"header\n")


@both_kinds_of_link
@pytest.mark.parametrize("kind", KINDS)
def test_a_large_input_is_shared_out_exactly(box, kind):
    chance = random.Random(kind)
    data = chance.randbytes(6_000_000)
    sizes = [chance.randrange(1, 70_000), chance.randrange(1_000_000, 3_000_000)]
    script = "".join(
        f'"$@" dd bs={size} count=1 iflag=fullblock 2>/dev/null; printf cut\n' for size in sizes
    )
    one, two = sizes[0], sum(sizes)
    wanted = b"cut".join([data[:one], data[one:two], data[two:]])
    same = in_script(box, script + "cat", kind, data).raw == wanted
    assert same


@both_kinds_of_link
def test_a_writer_of_many_small_messages_is_not_held_up(box):
    """They fill a socket long before they would fill the command's pipe."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        launcher = box.start("sh", "-c", "echo ready; wc -c", stdin=theirs)
        assert read_line(launcher) == "ready"
        for _ in range(3000):
            ours.send(b"x")
    assert finish(launcher) == (0, "3000\n")


@on("native", users=["ordinary"])
def test_a_file_of_the_kernel_is_left_unread_too(box):
    script = """{ "$@" sh -c 'read -r x; echo "$x"'; cat; } </proc/filesystems"""
    result = in_script(box, script, "pipe", b"")
    assert result.out.split() == box.host("cat", "/proc/filesystems").out.split()
