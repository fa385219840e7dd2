"""What a command gets from its caller: descriptors, ulimits, make's jobs, a CI step's files."""

import os
import re
import shlex
import socket
import threading

import pytest
from support import VERBS, on
from support.probing import flags


def in_bash(box, script, *command, options=(), **keywords):
    """Runs a script on the host, in which "$@" is the sandboxed command."""
    return box.host("bash", "-c", script, "-", *box.argv(*command, options=options), **keywords)


@on(users=["ordinary"], verbs=VERBS)
def test_passed_descriptors_give_their_streams_and_no_more(box):
    data = os.urandom(1_500_000)
    given, log = box.write(box.home / "given", data), box.write(box.home / "log", "before\n")
    box.write(box.home / "lines", "one\ntwo\n")
    script = """cat /dev/fd/63; cat <&5 >&3; echo after >/dev/fd/4; read -r line <&6; echo "$line"
        (echo spoilt >/proc/self/fd/5; cat <&7) 2>/dev/null; true"""
    redirections = "63< <(echo x) 5<~/given 3>~/copy 4>>~/log 7<~/lines"
    outer = f'cat ~/lines | {{ "$@" {redirections}; cat <&6; }} 6<&0 </dev/null'
    options = flags("--pass-fd", 63, 5, 3, 4, 6, 6, 2)
    result = in_bash(box, outer, "sh", "-c", script, options=options).ok()
    assert result.lines == ["x", "one", "two"], "what was not read stays, and 7 is not passed"
    assert (box.home / "copy").read_bytes() == data == given.read_bytes()
    assert log.read_text() == "before\nafter\n"


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_a_copy_of_standard_output_keeps_its_order(box):
    script = "for n in $(seq 200); do echo $n; echo $n >&3; done"
    result = in_bash(box, '"$@" 3>&1', "sh", "-c", script, options=["--pass-fd", 3]).ok()
    assert result.lines == [str(n // 2) for n in range(2, 402)]


@on("native", "docker", "runsc", users=["root"], verbs=VERBS)
def test_a_passed_socket_works_both_ways_and_stays_the_callers(box):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.settimeout(60)
        ours.sendall(b"ping\n")
        got = []
        reader = threading.Thread(target=lambda: got.append(ours.makefile("rb").read()))
        reader.start()
        fd = theirs.fileno()
        script = f'read -r line <&{fd}; echo "$line" >&{fd}; head -c 900000 /dev/zero >&{fd}'
        box.run("busybox", "sh", "-c", script, options=["--pass-fd", fd], pass_fds=[fd]).ok()
        theirs.sendall(b"more")
        theirs.close()
        reader.join()
    assert got == [b"ping\n" + bytes(900_000) + b"more"]


@on("native", "docker", users=["ordinary"])
def test_a_descriptor_is_passed_beside_a_terminal(box):
    script = "cat <&3; ls -1 /proc/$$/fd; echo end"
    argv = box.argv("sh", "-c", script, options=["--pass-fd", 3])
    shell = box.new_terminal().start(box, ["bash", "-c", '"$@" 3< <(echo given)', "-", *argv])
    shell.expect(r"given\s+\S*0\S*\s+\S*1\S*\s+\S*2\S*\s+\S*3\S*\s+end")


def test_the_line_for_a_descriptor_that_was_not_passed_gives_the_option(box):
    said = in_bash(box, '"$@" <(echo x)', "cat").err
    remedy = re.search(r"--pass-fd \S+", said)[0].split()
    assert in_bash(box, '"$@" <(echo x)', "cat", options=remedy).ok().out == "x\n"
    assert " ".join(remedy) in box.cli("why", *box.backend_options, "/dev/fd/63").out
    box.cli("why", *box.backend_options, *remedy, "/dev/fd/63").ok()
    assert box.cli("plan", "--json", *box.backend_options, *remedy).json()["passFds"] == [63]


@pytest.mark.parametrize(
    "redirection, count, cause",
    [
        ("", 1, "not open"),
        ("3<.", 1, "folder"),
        ("3<>file", 1, "both reading and writing"),
        (" ".join(f"{fd}<file" for fd in range(3, 12)), 9, "at most 8"),
    ],
    ids=["closed", "folder", "both", "many"],
)
def test_a_descriptor_that_cannot_be_passed_is_named(box, redirection, count, cause):
    box.write("file", "text")
    options = flags("--pass-fd", *range(3, 3 + count))
    in_bash(box, f'"$@" {redirection}', "touch", "ran", options=options).refused("--pass-fd", cause)
    assert not (box.workspace / "ran").exists()


@on(users=["ordinary"], verbs=["exec"])
def test_each_warm_call_has_its_own_ulimits(box):
    def limits(setting):
        script = "echo $SANDBOX $(ulimit -Sn) $(ulimit -Hn) $(ulimit -St)"
        return in_bash(box, f'{setting}; "$@"', "sh", "-c", script).ok().out.split()

    name, *first = limits("ulimit -Sn 300; ulimit -St 50")
    assert first[0::2] == ["300", "50"]
    assert limits("ulimit -n 700") == [name, "700", "700", "unlimited"]


def test_a_make_inside_runs_as_many_jobs_as_the_one_outside(box):
    """Each job waits for the other to begin."""
    wait = "test -e a.began -a -e b.began && exit; sleep 0.1"
    job = f"touch $@.began; for i in $$(seq 100); do {wait}; done; false"
    box.write("inner.mk", f"all: a b\na b:\n\t@{job}\n")
    inner = shlex.join(map(str, box.argv("make", "-f", "inner.mk")))
    box.write("Makefile", f"all:\n\t+@{inner}\n")
    assert box.host("make", "-s", "-j2").ok().err == ""


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_what_a_ci_step_reports_arrives_or_is_named(box):
    output = box.write(box.root / "runner/set_output_1")
    env = {"GITHUB_OUTPUT": output, "GITHUB_ENV": box.write(box.root / "runner/set_env_1")}
    script = 'test -f "$GITHUB_OUTPUT" && echo a=1 >>"$GITHUB_OUTPUT"'
    [line] = box.sh(script, env=env).ok().err.splitlines()
    assert output.read_text() == "" and box.run("true", env=env).ok().err == ""
    remedy = re.search(r"--allow-path \S+", line)[0].split()
    assert box.sh(script, env=env, options=remedy).ok().err == ""
    assert output.read_text() == "a=1\n"
