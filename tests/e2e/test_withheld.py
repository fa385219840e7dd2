"""A command hears what was withheld from it, and each remedy works as it is printed."""

import json
import shlex

import pytest

from support import VERBS, engines, on
from support.network import ALLOW_SITE, CLIENTS, SITE
from support.probing import finish, read_line
from support.servers import GREETING
from support.waiting import wait_until


class Told:
    """Runs a script, and holds its `withheld` events and our lines."""

    def __init__(self, box, script, *arguments, options=(), **keywords):
        file = box.write(box.root / "events")
        options = ["--events", file, *options]
        self.result = box.sh(script, *arguments, options=options, **keywords)
        events = map(json.loads, file.read_text().splitlines())
        self.events = [event for event in events if event["event"] == "withheld"]
        self.remedies = {event["target"]: event["remedy"] for event in self.events}
        self.lines = [line for line in self.result.err.splitlines() if line.startswith("qodersbx:")]
        texts = [f"qodersbx: {event['text']}" for event in self.events]
        shown = [line for line in self.lines if line in texts]
        assert shown == ([] if "-q" in options else texts[:5])

    @property
    def options(self):
        """All the remedies, each of which its line must hold."""
        assert all(event["remedy"] in event["text"] for event in self.events), self.events
        return [word for remedy in self.remedies.values() for word in shlex.split(remedy)]


@on(verbs=VERBS)
def test_each_kind_gets_a_line_though_the_command_succeeds(box, servers):
    box.repository()
    box.write(".env", "A=SECRET\n")
    box.write("unread/.env", "B=SECRET\n")
    outside = box.write(box.root / "else where/data", "data\n")
    port = servers.tcp().port
    script = CLIENTS + f"""
        for turn in 1 2; do
            cat .env 2>/dev/null | tail -n 1
            touch .git/new && echo written
            cat "$1"
            busybox nc {SITE} 80 </dev/null 2>/dev/null
            direct 127.0.0.1 1; direct 127.0.0.1 {port}
        done"""
    told = Told(box, script, outside)
    assert told.result.ok().lines[-1] == "unreached" and "SECRET" not in told.result.out
    assert {(event["kind"], event["target"], event["remedy"]) for event in told.events} == {
        ("file", ".env", "--unhide .env"),
        ("file", ".git", "--vcs writable"),
        ("file", str(outside), f"--read-path '{outside}'"),
        ("host", SITE, f"--allow-domain {SITE}"),
        ("port", str(port), f"--host-port {port}"),
    }
    assert len(told.events) == 5
    site = servers.tcp(engines.OUTSIDE_ADDRESS).port
    script = CLIENTS + f"""cat .env "$1"; touch .git/new && echo written
        direct 127.0.0.1 {port}; proxied http://{SITE}:{site}/"""
    again = Told(box, script, outside, options=told.options)
    assert again.result.ok().lines == ["A=SECRET", "data", "written", GREETING, GREETING]
    assert not again.lines


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_on_a_terminal_the_line_comes_while_the_command_runs(box):
    box.write(".env", "A=1\n")
    script = "read a; cat .env >/dev/null; read b; cat /srv/none; read c; false"
    terminal = box.terminal("sh", "-c", script)
    for expected in ("--unhide .env", "--read-path /srv/none"):
        terminal.send("\n")
        terminal.expect(expected)
    terminal.send("\n")
    assert terminal.wait() == 1 and terminal.screen.count("qodersbx: ") == 2


def test_a_command_that_met_nothing_prints_nothing(box, servers):
    box.write("main.c", "#include <stdio.h>\nint main(void) { return 0; }\n")
    box.write("Makefile", "-include none.mk\nmain: main.c\n")
    box.write("old.log", "cat: /srv/none: No such file or directory\n")
    box.repository()
    box.write(".env", "A=1\n")
    script = """
        git status; git diff; git log; git stash list; ls -laR; find . -name '*.c'; du; make
        cat old.log
        python3 -c 'import socket, ssl; socket.getfqdn(); socket.getaddrinfo("localhost", 1)'
        test -e /srv/none; command -v cargo; echo x >/tmp/a; rm /tmp/none
        cat none; cat /usr/none; no-such-program; mkdir sub; cd sub; cat ../none
        echo 'GET /api/users: 404 Not Found' >&2; busybox nc 127.0.0.1 1; true"""
    assert not Told(box, script, env={"MY_TOKEN": "x"}).lines
    failed = box.terminal("false")
    assert failed.wait() == 1 and failed.screen == ""


FAILURES = {
    "python": ("python3 -c 'import sys; open(sys.argv[1])' \"$1/data\"", "--read-path {}/data"),
    "dash": ('cat <"$1/data"', "--read-path {}/data"),
    "joined streams": ('cat "$1/data" 2>&1 | grep -x data || cat "$1/data" 2>&1', None),
    "standard output": ('exec 2>/dev/stdout; cat "$1/data"', "--read-path {}/data"),
    "folder": ('cd "$1"', "--read-path {}"),
    "relative": ("cat ../../out/data", "--read-path {}/data"),
    "link": ("cat link/data", "--read-path {}/data"),
    "new file": ('echo x >"$1/new"', "--allow-path {}"),
    "Python's new file": ("python3 -c \"open('{}/new', 'w')\"", "--allow-path {}"),
    "touch": ('touch "$1/new"', "--allow-path {}"),
    "copy": ('cp README "$1/new"', "--allow-path {}"),
    "removal": ('rm "$1/data"', "--allow-path {}"),
    "linked program": ("tool", "--read-path {}"),
    "interpreter": ("./script", "--read-path {}"),
    "home": ("cat ~/notes", "--read-path {home}/notes"),
    "git": ("cd sub && git commit -q --allow-empty -m x", "--vcs writable"),
    "silent git": ("git stash -q", "--vcs writable"),
    "in place": ("sed -i s/a/b/ .vscode/a.json", "--allow-path .vscode"),
    "from elsewhere": ("cd sub && touch ../.git/new", "--vcs writable"),
    "hook": ("echo x >.git/hooks/pre-push", "--allow-path .git/hooks"),
    "editor's settings": ("echo x >.vscode/tasks.json", "--allow-path .vscode"),
    "secret's copy": ("cp .env copy && grep -q SECRET copy", "--unhide .env"),
    "secret's change": ("echo B=1 >>.env", "--unhide .env"),
    "secret's removal": ("rm .env", "--unhide .env"),
    "odd name": ("grep -q SECRET './-a $b/.env'", "--unhide './-a $b/.env'"),
    "variable": ('test "$MY_TOKEN"', "-e MY_TOKEN"),
    "variable in a program": ("python3 needs.py", "-e MY_TOKEN"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_the_remedy_makes_the_command_work(box, case):
    script, remedy = FAILURES[case]
    outside = box.write(box.root / "out/data", "data\n").parent
    box.write(outside / "lib/part", "true\n")
    tool = box.write(outside / "bin/tool", f"#!/bin/sh\n. {outside}/lib/part\n", 0o755)
    box.link("programs/tool", tool)
    box.link("link", outside)
    box.write("script", f"#!{tool}\n", 0o755)
    box.write("needs.py", "import os\nos.environ['MY_TOKEN']\n")
    box.write(box.home / "notes")
    box.write(box.home / ".gitconfig", "[user]\nname = A\nemail = a@example.org\n")
    box.mkdir("sub")
    box.write(".vscode/a.json", "a")
    box.repository()
    for folder in (".", "-a $b"):
        box.write(f"{folder}/.env", "A=SECRET\n")
    env = {"PATH": f"{box.workspace}/programs:{engines.SYSTEM_PATH}", "MY_TOKEN": "x"}
    script = script.format(outside)
    told = Told(box, script, outside, env=env)
    assert told.result.status != 0 and len(told.events) == 1, told.result
    if remedy:
        assert told.events[0]["remedy"] == remedy.format(outside, home=box.home)
    again = Told(box, script, outside, options=[*told.options, "--yes"], env=env)
    assert again.result.ok() and not again.events


def test_a_write_that_reads_like_a_read_takes_a_second_line(box):
    box.write("save.py", f"open('{box.mkdir(box.root / 'out')}/new', 'w')")
    options = []
    for expected in ("--read-path", "--allow-path"):
        told = Told(box, "python3 save.py", options=options)
        assert told.options[0] == expected
        options += told.options
    box.sh("python3 save.py", options=options).ok()


def test_messages_in_the_users_language_are_read(box):
    told = Told(box, "cat /srv/none", env={"LANGUAGE": "de", "LANG": "C.UTF-8"})
    assert list(told.remedies) == ["/srv/none"]


def test_what_no_option_lifts_is_named_without_one(box):
    box.write("notes.txt", "x")
    denied = ["--deny-path=notes.txt", "--deny-path=/srv/**/*.pem", "--deny-domain=no.test"]
    told = Told(box, "cat notes.txt /srv/a/b.pem; busybox nc no.test 80", options=denied)
    assert told.remedies == {"notes.txt": None, "/srv/a/b.pem": None, "no.test": None}
    assert all("denied by" in line for line in told.lines)


def test_a_variable_that_is_not_set_is_named(box):
    told = Told(box, "true", options=["-e", "UNSET", "-e", "LANG", "--preset", "github"])
    assert list(told.remedies) == ["UNSET"] and "not set" in told.lines[-1]


def test_a_program_that_goes_past_the_proxy_is_told_of_the_port(box, servers):
    port = servers.tcp(engines.OUTSIDE_ADDRESS).port
    script = CLIENTS + f"direct {SITE} {port}"
    told = Told(box, script, options=ALLOW_SITE)
    assert told.remedies == {f"{SITE}:{port}": f"--allow-domain {SITE}:{port}"}
    assert box.sh(script, options=told.options).ok().lines == [GREETING]


@on("docker", "runsc", "podman", "lxc", users=["root"])
def test_a_program_that_the_image_lacks_is_named_wherever_it_is_missed(box):
    box.write("build", "#!/usr/bin/python3\nprint('built')\n", 0o755)
    script = "true && make --version; sh -c 'env cc --version'; ./build; true"
    told = Told(box, script)
    remedy = "--backend native" if box.backend == "lxc" else "--image host"
    assert told.remedies == dict.fromkeys(["make", "cc", "/usr/bin/python3"], remedy)
    assert remedy in box.run("make").err
    again = Told(box, script, options=told.options)
    assert again.result.lines[-1] == "built" and not again.result.err


@on("native", "docker", users=["ordinary"])
def test_a_line_does_not_tell_whether_a_path_exists_outside(box):
    outside, paths = box.root / "out", ["file", "folder/file", "link", "link/file", "a.pem"]
    box.link("inner", outside / "link")
    script = 'for path; do cat "$path"; echo x >"$path"; "$path"; done; cat ~/notes inner'
    script += f"; rm -r {outside}/f*"
    options = ["--deny-path", f"{outside}/*.pem"]

    def events():
        told = Told(box, script, *(outside / path for path in paths), options=options)
        return [event["text"] for event in told.events], told.lines

    before = events()
    for path in ("file", "folder/file", "a.pem"):
        box.write(outside / path, "#!/srv/revealed\n", 0o755)
    box.link(outside / "link", outside / "folder")
    box.write(box.home / "notes")
    assert len(before[0]) > len(paths) and events() == before


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_a_flood_gets_five_short_and_harmless_lines(box, isolated):
    script = r"""
        printf 'cat: /srv/\033[2J\302\233\001\342\200\256: No such file or directory\n' >&2
        printf 'cat: /srv/%01500d: No such file or directory\n' 0 >&2
        for i in $(seq 40); do busybox nc host$i.test 80; done 2>/dev/null
        seq 5000 | sed 's|.*|cat: /srv/&: No such file or directory|' >&2"""
    told = Told(box, script)
    assert len(told.lines) == 5 and len(told.events) == 100
    assert all(line.isascii() and line.isprintable() and len(line) < 250 for line in told.lines)
    quiet = Told(box, "cat /srv/none", options=["-q"])
    assert not quiet.lines and list(quiet.remedies) == ["/srv/none"]


def test_an_error_is_seen_after_much_output(box):
    script = 'head -c 20000000 /dev/zero >&2; echo >&2; echo ready; read line; cat /srv/none'
    with open(box.write(box.root / "log"), "w") as log:
        call = box.start("sh", "-c", script, stderr=log)
        assert read_line(call) == "ready"
        call.communicate(b"\n")
    assert b"--read-path /srv/none" in (box.root / "log").read_bytes()[20000000:]


@on("native", "docker", users=["ordinary"], verbs=["exec"])
def test_only_the_call_that_met_it_hears(box, isolated):
    box.write(".env", "A=1\n")
    idle = box.start("sh", "-c", "echo ready; read line; true")
    assert read_line(idle) == "ready"
    assert len(Told(box, "busybox nc far.test 80; cat /srv/none").events) == 2
    box.verb = "run"  # another sandbox of the same workspace
    assert list(Told(box, "cat .env").remedies) == [".env"]
    assert finish(idle) == (0, "")
    box.verb = "exec"
    for script, count in (("cat .env", 1), ("true", 0), ("cat .env", 1)):
        assert len(Told(box, script).events) == count


def test_a_hidden_file_is_still_watched_after_the_host_saves_it(box):
    box.write(".env", "A=1\n")
    script = "echo ready; read line; until grep -q Hidden .env; do :; done"
    call = box.start("sh", "-c", script)
    assert read_line(call) == "ready"
    box.write("draft", "A=2\n").rename(box.workspace / ".env")
    status, said = finish(call)
    assert status == 0 and "--unhide .env" in said


def test_past_a_hundred_hidden_files_a_read_is_still_told(box):
    for number in range(110):
        box.write(f"{number:03}/.env", "A=1\n")
    told = Told(box, "cat 099/.env 105/.env")
    assert told.remedies == {"099/.env": "--unhide 099/.env", "a hidden file": None}


def test_a_line_waits_for_the_end_of_the_commands_own(box):
    box.write(".env", "A=1\n")
    script = "printf abc >&2; sleep 0.3; cat .env >/dev/null; sleep 0.3; echo def >&2"
    assert box.sh(script).ok().err.startswith("abcdef\nqodersbx: .env is hidden")
    unended = box.sh("printf abc >&2; sleep 0.3; cat .env >/dev/null").ok()
    assert unended.err.startswith("abc\nqodersbx: .env is hidden")


def test_a_command_that_only_reads_may_quote_any_error(box):
    box.write("old.log", "make: /srv/none: No such file or directory\n")
    assert not Told(box, "cat old.log 2>&1").lines
    assert list(Told(box, "cat old.log /srv/other 2>&1").remedies) == ["/srv/other"]


@pytest.mark.parametrize(
    "script, is_read",
    [
        ('echo "${MY_TOKEN:-none}"', True),
        ("printenv MY_TOKEN", True),
        ("echo '$MY_TOKEN'", False),
        ("MY_TOKEN=a; echo $MY_TOKEN", False),
    ],
)
def test_a_variable_is_named_only_if_it_is_read(box, script, is_read):
    assert list(Told(box, script, env={"MY_TOKEN": "x"}).remedies) == ["MY_TOKEN"] * is_read


def test_a_missing_manifest_stands_for_its_package(box):
    manifest = box.write(box.root / "library/Cargo.toml")
    assert Told(box, 'cat "$1"', manifest).options == ["--read-path", str(manifest.parent)]


@on("native", "docker", users=["ordinary"], verbs=["exec"])
def test_what_a_job_met_between_two_calls_is_told_once(box, isolated):
    job = """for turn in 1 2; do
        for wait in $(seq 600); do [ -e go$turn ] && break; sleep 0.1; done
        busybox nc far.test 80; touch done$turn; done"""
    box.sh(f"({job}) </dev/null >/dev/null 2>&1 &").ok()
    for turn, expected in ((1, ["far.test"]), (2, [])):
        box.write(f"go{turn}")
        wait_until((box.workspace / f"done{turn}").exists)
        told = Told(box, "true")
        assert list(told.remedies) == expected
        assert all("since the last command" in line for line in told.lines)
