"""Warm sandboxes: what lasts from call to call, what gets a fresh one, and the keeper's faults."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support import engines, on
from support.probing import (
    container_exists,
    finish,
    processes_with,
    read_line,
    start_and_hold,
    unique,
)
from support.waiting import wait_until

WARM = ("exec",)
every_backend = on(users=["root"], verbs=WARM)
both_kinds_of_link = on("native", "docker", users=["ordinary"], verbs=WARM)
on_native = on("native", users=["ordinary"], verbs=WARM)


def name_of(box, **keywords):
    return box.sh('echo "$SANDBOX"', **keywords).ok().out.strip()


def keepers(box):
    return box.cli("ps", "--json").ok().json()


def sleeper(marker):
    """A command that waits, with the marker in its command line only once it runs."""
    return f'm={marker[:4]}; sh -c "sleep 600; :" "${{m}}{marker[4:]}"'


def runs_inside(box, marker):
    pattern = f"[{marker[0]}]{marker[1:]}"
    return box.sh('grep -qsa "$1" /proc/[0-9]*/cmdline', pattern).status == 0


@every_backend
def test_tmp_and_servers_last_while_environment_and_folder_do_not(box):
    box.repository()
    box.mkdir("sub")
    server = "while :; do echo log; echo log >&2; echo tick >>/tmp/ticks; sleep 0.05; done"
    first = box.sh(f'({server}) & echo "$SANDBOX $ONLY" >/tmp/first', env={"ONLY": "once"})
    assert first.status == 0
    second = box.sh('cat /tmp/first; echo "$SANDBOX $PWD ${ONLY-unset}"', cwd="sub").ok()
    [keeper] = keepers(box)
    assert second.lines == [f"{keeper['name']} once", f"{keeper['name']} {box.workspace}/sub unset"]
    assert (keeper["backend"], keeper["workspace"]) == (box.backend, str(box.workspace))
    # It goes on writing to the streams of a call that has ended.
    box.sh(": >/tmp/ticks").ok()
    wait_until(lambda: box.sh("test $(wc -l </tmp/ticks) -gt 3").status == 0, "the server")


@every_backend
def test_a_killed_client_takes_its_own_command_and_no_other(box):
    doomed, spared = unique(), unique()
    clients = [box.start("sh", "-c", f"{sleeper(marker)} & wait") for marker in (doomed, spared)]
    wait_until(lambda: runs_inside(box, doomed) and runs_inside(box, spared), "both commands")
    clients[0].kill()
    wait_until(lambda: not runs_inside(box, doomed), "the killed client's command to end")
    assert runs_inside(box, spared) and clients[1].poll() is None


@on_native
def test_a_changed_plan_gets_a_fresh_sandbox(box):
    box.repository()
    outside = box.write(box.home / "notes/a", "note\n").parent
    holder, old = start_and_hold(box)
    assert name_of(box) == old

    box.settings({"qodersbx": {"denyPaths": ["README"]}})
    assert "read me" not in box.run("cat", "README").out
    masked = name_of(box)
    box.settings({"qodersbx": {"vcs": "hidden"}})
    assert box.run("git", "log").status
    replaced = name_of(box)
    assert len({old, masked, replaced}) == 3

    assert box.run("cat", outside / "a", options=["--read-path", outside]).ok().out == "note\n"
    assert box.run("cat", outside / "a").status == 1
    box.run("true", options=["--pids", "99"]).ok()
    assert name_of(box) == replaced, "other flags leave this sandbox alone"

    assert finish(holder) == (0, ""), "a command in the old sandbox finishes"
    wait_until(lambda: not {old, masked} & {keeper["name"] for keeper in keepers(box)})


@on_native
def test_lost_trust_gets_a_fresh_sandbox(box):
    note = box.write(box.home / "notes/a", "note\n")
    box.write(".qoder/settings.json", {"qodersbx": {"readOnlyPaths": [str(note.parent)]}})
    box.cli("trust").ok()
    box.run("cat", note).ok()
    box.cli("trust", "--revoke").ok()
    assert box.run("cat", note).status == 1


@on("docker", "podman", users=["root"], verbs=WARM)
def test_a_changed_image_gets_a_fresh_sandbox(box):
    box.image = f"localhost/{unique()}:latest"
    box.engine("tag", engines.BUSYBOX_IMAGE, box.image).ok()
    try:
        assert box.run("git", "--version").status == 127
        box.engine("tag", engines.TOOLS_IMAGE, box.image).ok()
        box.run("git", "--version").ok()
    finally:
        box.engine(*(["untag", box.image] if box.backend == "podman" else ["rmi"]), box.image)


@on_native
def test_an_upgrade_gets_a_fresh_sandbox(box):
    old = name_of(box)
    box.binary = Path(shutil.copy(box.binary, box.root / "upgraded"))
    assert name_of(box) != old


@every_backend
def test_a_killed_keeper_leaves_nothing_and_the_next_call_works(box):
    marker = unique()
    client, name = start_and_hold(box, f"{sleeper(marker)} &")
    os.kill(keepers(box)[0]["pid"], signal.SIGKILL)
    wait_until(lambda: client.poll() is not None, "the client to end")
    status, said = finish(client)
    assert status == 125 and "keeper" in said
    wait_until(lambda: not container_exists(box, name) and not processes_with(marker))
    assert keepers(box) == []
    assert name_of(box) != name


@on("docker", "podman", users=["root"], verbs=WARM)
def test_the_next_call_works_after_the_engine_ends_the_container(box):
    name = name_of(box)
    box.engine("kill", name).ok()
    assert name_of(box) != name


@on_native
def test_stop_clean_and_the_idle_time_out(box):
    other = box.mkdir(box.home / "other")
    box.sh('echo kept >"$HOME/file"').ok()
    box.run("true", cwd=other).ok()
    box.cli("stop").ok()
    assert [keeper["workspace"] for keeper in keepers(box)] == [str(other)]
    assert str(other) in box.cli("ps").ok().out
    assert box.sh('cat "$HOME/file"').ok().out == "kept\n"
    box.cli("clean").ok()
    assert box.sh('cat "$HOME/file"').status == 1
    box.cli("stop", "--all").ok()
    assert keepers(box) == []
    caches = [box.write(box.state / name / "note").parent for name in ("surveys", "images-1")]
    box.cli("clean", "--all").ok()
    assert not any(cache.exists() for cache in caches)

    box.settings({"qodersbx": {"idleTimeout": "200ms"}})
    box.run("sleep", "0.6").ok()  # a running command is use
    wait_until(lambda: keepers(box) == [], "the idle keeper to end")
    assert [path.name for path in (box.runtime / "qodersbx").iterdir()] == ["locks"]


@on_native
def test_the_keeper_holds_nothing_of_the_first_caller(box):
    secret = unique()
    box.run("true", options=["-e", f"API_TOKEN={secret}"]).ok()  # returns once its pipes close
    pid = keepers(box)[0]["pid"]
    assert {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in range(3)} == {"/dev/null"}
    assert os.readlink(f"/proc/{pid}/cwd") == "/"
    assert not processes_with(secret)


@on_native
def test_only_the_owner_reaches_the_keeper(box):
    box.run("true").ok()
    [path] = (box.runtime / "qodersbx").glob("*.sock")
    assert path.parent.stat().st_mode & 0o777 == 0o700
    assert box.run("test", "-e", path, options=["--allow-path", box.runtime]).status == 1
    # The keeper waits for a welcome client to speak, and hangs up on any other.
    knock = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
        "s.settimeout(float(sys.argv[2])); s.recv(1)"
    )
    assert "timed out" in box.host("python3", "-c", knock, path, "0.5").err
    apart = ["unshare", "--map-current-user", "--pid", "--fork"]
    box.host(*apart, "python3", "-c", knock, path, "60").ok()


@both_kinds_of_link
def test_sixty_four_first_calls_make_one_sandbox(box):
    clients = [box.start("sh", "-c", f'echo "$SANDBOX {n}"; exit {n}') for n in range(64)]
    results = [finish(client) for client in clients]
    [keeper] = keepers(box)
    assert results == [(n, f"{keeper['name']} {n}\n") for n in range(64)]


def footprint(pid):
    """Its descriptors, and its own memory in kB."""
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return len(os.listdir(f"/proc/{pid}/fd")), int(status["RssAnon"].split()[0])


@pytest.mark.heavy
@both_kinds_of_link
def test_many_calls_leave_the_keeper_flat(box):
    def call(times):
        loop = f'for i in $(seq {times}); do echo $i | "$@" >/dev/null || exit; done'
        box.host("sh", "-c", loop, "sh", *box.argv("cat")).ok()

    call(20)
    pid = keepers(box)[0]["pid"]
    descriptors, memory = footprint(pid)
    call(400)
    wait_until(lambda: footprint(pid)[0] <= descriptors, "the descriptors to close")
    assert footprint(pid)[1] < memory + 1000


@pytest.mark.heavy
@both_kinds_of_link
def test_a_client_that_stops_reading_stalls_nobody(box):
    stalled = box.start("yes")
    assert read_line(stalled) == "y"
    stalled.send_signal(signal.SIGSTOP)
    assert len(box.run("head", "-c", "30000000", "/dev/zero").ok().raw) == 30_000_000
    assert footprint(keepers(box)[0]["pid"])[1] < 10_000
    stalled.send_signal(signal.SIGTERM)
    stalled.send_signal(signal.SIGCONT)
    assert stalled.wait(60) == 143


@every_backend
def test_a_command_that_kills_all_it_can_leaves_the_sandbox_working(box):
    bystander, name = start_and_hold(box)
    # The check keeps a failed sandbox from reaching the machine's processes.
    box.sh('test "$SANDBOX" && test ! -e "$1" && kill -KILL -1 1; :', box.binary)
    assert bystander.wait(60) == 137
    assert name_of(box) == name


@both_kinds_of_link
def test_a_job_that_stops_a_starting_command_does_not_stall_init(box):
    job = (
        "for i in $(seq 3000); do test ! -e go || { kill -STOP -1; : >going; }; sleep 0.005; done"
    )
    # The check keeps a failed sandbox from reaching the machine's processes.
    box.sh(f'test "$SANDBOX" && test ! -e "$1" && {{ ({job}) & }}', box.binary).ok()
    box.write("go")
    wait_until((box.workspace / "going").exists, "the job")
    # The search takes so long that the stop comes before the program starts.
    options = ["--timeout", "1s", "-e", "PATH=" + "/a:" * 40_000 + "/bin"]
    assert box.run("sleep", "60", options=options).status == 124


@on("native", users=["ordinary"], verbs=("run", "exec"))
def test_ctrl_z_suspends_the_call_and_fg_resumes_it(box):
    shell = box.new_terminal().start(box, ["bash", "--norc", "-i"], env={"PS1": "outer> "})
    shell.expect("outer> ")
    box.write("ask", 'echo started; read -r line; echo "got $line"')
    shell.send(" ".join(map(str, box.argv("sh", "ask"))) + "\n")
    shell.expect("started")
    shell.send("\x1a")
    shell.expect("Stopped.*\n.*outer> ")
    shell.send("fg\n")
    shell.expect("sh ask")
    shell.send("more\n")
    shell.expect("got more")


@every_backend
def test_a_file_that_comes_back_under_its_old_inode_is_hidden_again(box):
    """Removing the name removes the mask, and file systems reuse inode numbers at once."""
    secret = box.write(".env", "TOKEN=one\n")
    assert "TOKEN" not in box.run("cat", ".env").ok().out
    secret.unlink()
    box.write(".env", "TOKEN=two\n")
    assert "TOKEN" not in box.run("cat", ".env").ok().out
    os.link(secret, box.root / "kept")
    secret.unlink()
    (box.root / "kept").rename(secret)
    assert "TOKEN" not in box.run("cat", ".env").ok().out


@on_native
def test_a_private_home_that_was_removed_is_made_again(box):
    box.run("true").ok()
    shutil.rmtree(box.state / "workspaces")
    box.sh('echo new >"$HOME/file"').ok()


@on("bwrap", users=["ordinary"], verbs=WARM)
def test_a_keeper_that_is_still_starting_ends_with_its_caller(box):
    slow = box.write(box.home / "bin/bwrap", '#!/bin/sh\n: >"$0.ran"; exec /bin/sleep 600\n', 0o755)
    client = box.start("true", env={"PATH": f"{slow.parent}:{box.env['PATH']}"})
    wait_until(slow.with_suffix(".ran").exists, "the start to begin")
    client.terminate()
    client.communicate(timeout=30)  # the keeper has its standard error, and would wait a minute
