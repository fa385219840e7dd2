"""Guards hold for the whole run, whatever the host does to the files under them."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support import engines, on
from support.probing import SECRET, finish, read_line, unique
from support.waiting import PATIENCE, wait_until

RESTORING = ("native", "bwrap", "lxc")
STOPPING = engines.IMAGE_BACKENDS
READ = f"grep -qs {SECRET}"


class Shell:
    """A shell in a sandbox that goes on while the test acts as the host."""

    def __init__(self, box, **keywords):
        self.process = box.start("sh", **keywords)
        assert self.works("true")

    def works(self, line):
        self.process.stdin.write(f"({line}) >/dev/null 2>&1 </dev/null; echo $?\n".encode())
        self.process.stdin.flush()
        return read_line(self.process) == "0"

    def await_guard(self, probe):
        wait_until(lambda: not self.works(probe), f"`{probe}` to fail", timeout=20)

    def stopped(self):
        assert self.process.wait(PATIENCE) == 125
        return self.process.stderr.read().decode()


def by_rename(box, path, text=SECRET):
    box.write(f"{path}.new", text).rename(box.workspace / path)


def as_vim_does(box, path, text=SECRET):
    backup = (box.workspace / path).rename(box.workspace / "backup")
    box.write(path, text)
    backup.unlink()


def by_removal(box, path, text=SECRET):
    (box.workspace / path).unlink()
    box.write(path, text)


def by_a_second_link(box, path):
    os.link(box.workspace / path, box.workspace / "second")
    (box.workspace / path).unlink()
    (box.workspace / "second").rename(box.workspace / path)


def with_its_folder(box, path, text=SECRET):
    shutil.rmtree((box.workspace / path).parent)
    box.write(path, text)


def with_its_folder_moved_away(box, path, text=SECRET):
    (box.workspace / path).parent.rename(box.workspace / unique())
    box.write(path, text)


SAVES = [
    by_rename,
    as_vim_does,
    by_removal,
    by_a_second_link,
    with_its_folder,
    with_its_folder_moved_away,
]


def processes(box, title):
    """Those of this box's program that have the title."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            named = (folder / "cmdline").read_bytes().startswith(title.encode())
            if named and str(box.workspace) in map(os.readlink, (folder / "fd").iterdir()):
                found.append(int(folder.name))
        except OSError:
            pass
    return found


def await_inotify(box):
    """For its first moments the monitor only polls."""

    def has_watches():
        for pid in processes(box, "qodersbx-monitor"):
            try:
                if any("inotify" in p.read_text() for p in Path(f"/proc/{pid}/fdinfo").iterdir()):
                    return True
            except OSError:
                pass

    wait_until(has_watches, "the monitor to watch", timeout=20)


@on(*RESTORING, verbs=("run", "exec"))
def test_a_secret_that_the_host_saves_is_hidden_again(box):
    path = "service/config/.env"
    box.write(path, SECRET)
    shell = Shell(box)
    for _ in ("while it polls", "while it watches"):
        for save in SAVES:
            save(box, path)
            shell.await_guard(f"{READ} {path}")
            assert shell.works(f"grep -q unhide {path}"), save.__name__
            assert not shell.works(f"rm {path}"), save.__name__
        await_inotify(box)
    box.write("control", SECRET)
    assert shell.works(f"{READ} control && rm control")
    status, said = finish(shell.process)
    read, moved = said.splitlines()
    assert status == 0 and f"--unhide {path}" in read and "count as secrets" in moved
    assert (box.workspace / path).read_text() == SECRET


@on(*RESTORING)
def test_git_on_the_host_uncovers_no_password_and_opens_no_configuration(box):
    box.repository()
    box.git("remote", "add", "origin", f"https://user:{SECRET}@outside.test/project.git")
    box.git("branch", "--track", "topic", "main")
    shell = Shell(box, options=["--vcs", "writable"])
    for change in (["config", "user.hobby", "chess"], ["branch", "-D", "topic"]):
        box.git(*change)
        shell.await_guard(f"{READ} .git/config")
        shell.await_guard(": >> .git/config")
    current = f"grep -q chess .git/config && ! grep -q topic .git/config && ! {READ} .git/config"
    wait_until(lambda: shell.works(current), "the copy to be current", timeout=20)
    assert SECRET in (box.workspace / ".git/config").read_text()


@on(*RESTORING)
def test_files_and_folders_that_the_host_replaces_are_protected_again(box):
    box.repository()
    box.write(".mcp.json", "{}")
    box.write(".vscode/tasks.json", "{}")
    box.write("data/private/notes", SECRET)
    box.write("docs/a", "")
    options = ["--vcs", "writable", "--deny-path", "data/private", "--read-path", "docs"]
    shell = Shell(box, options=options)

    by_rename(box, ".mcp.json", "{}")
    shell.await_guard(": >> .mcp.json")
    for path in (".vscode/tasks.json", "docs/a"):
        with_its_folder(box, path, "{}")
        shell.await_guard(f": >> {path}")
        assert shell.works(f"grep -q . {path}")

    shutil.rmtree(box.workspace / "data")
    box.write("data/private/notes", SECRET)
    shell.await_guard(f"{READ} data/private/notes")
    assert not shell.works("mv data moved") and shell.works("touch data/plain")

    (box.workspace / ".git").rename(box.home / "old")
    box.git("init", "-q")
    shell.await_guard("touch .git/hooks/pre-commit")
    shell.await_guard(": >> .git/config")
    assert shell.works("touch .git/control")


@on(*RESTORING)
def test_a_guard_follows_its_folder(box):
    box.write("api/.env", SECRET)
    box.write("pinned/denied", "")
    shell = Shell(box, options=["--deny-path", "pinned/denied"])
    await_inotify(box)
    assert shell.works("mkdir new && mv api new/place")
    by_rename(box, "new/place/.env")
    shell.await_guard(f"{READ} new/place/.env")
    (box.workspace / "new").rename(box.workspace / "pinned/new")
    shell.await_guard(f"{READ} pinned/new/place/.env")
    assert shell.works("grep -q unhide pinned/new/place/.env")


@on()
def test_a_folder_that_the_host_moves_keeps_its_guards_or_stops_the_sandbox(box):
    box.write("api/.env", SECRET)
    box.repository("api/nested")
    shell = Shell(box)
    (box.workspace / "api").rename(box.workspace / "moved")
    if box.backend == "runsc":
        assert "was replaced or moved" in shell.stopped()
        return
    assert not shell.works(f"{READ} moved/.env")
    assert not shell.works("touch moved/nested/.git/new")
    assert shell.works("touch moved/nested/control")


@on(verbs=("run", "exec"))
def test_ordinary_work_on_both_sides_stops_nothing(box):
    box.repository()
    box.repository("library/nested")
    box.write("api/.env", SECRET)
    box.write("gone/.env", SECRET)
    box.write(".vscode/settings.json", "{}")
    shell = Shell(box)
    await_inotify(box)
    box.git("config", "user.hobby", "chess")
    box.git("commit", "-q", "--allow-empty", "-m", "On the host")
    by_rename(box, ".vscode/settings.json", "{}")
    by_rename(box, "README", "new")
    shutil.rmtree(box.workspace / "gone")
    with open(box.workspace / "api/.env", "a") as secret:
        secret.write("MORE=1\n")
    if box.backend == "runsc":
        assert not shell.works("mv api renamed") and shell.works("sleep 1; touch api/plain")
        return
    assert shell.works("for n in 1 2 3 4 5 6 7 8 9; do mv api b && mv b api || exit; done")
    assert shell.works("mv api renamed && mv library old && mkdir -p library/nested/.git")
    assert shell.works("sleep 1; touch library/nested/.git/HEAD")
    assert not shell.works(f"{READ} renamed/.env")
    assert finish(shell.process)[0] == 0


@on(*STOPPING, verbs=("run", "exec"))
@pytest.mark.parametrize("save", [by_rename, with_its_folder])
def test_a_backend_that_cannot_restore_a_guard_stops_the_sandbox(box, save):
    box.write("config/.env", SECRET)
    shell = Shell(box)
    save(box, "config/.env")
    said = shell.stopped()
    assert "/config" in said and "was replaced" in said and "--backend native" in said
    again = box.run("cat", "config/.env").ok()
    assert "--unhide" in again.out and "replaced" not in again.err


@on("native", "docker", users=["ordinary"])
def test_guards_hold_while_qodersbx_is_suspended(box):
    box.write(".env", SECRET)
    beat = "while :; do cp .env seen.new; mv seen.new seen; sleep 0.02; done"
    launcher = box.start("sh", "-c", beat, options=["--checkpoint", "never"])
    seen = box.workspace / "seen"
    wait_until(seen.exists, "the command to start")
    launcher.send_signal(signal.SIGSTOP)
    by_rename(box, ".env")
    if box.backend in STOPPING:
        assert launcher.wait(20) == 125
        return
    for _ in range(3):
        seen.unlink()
        wait_until(seen.exists, "the command to go on")
    wait_until(lambda: "--unhide" in seen.read_text(), "the guard", timeout=20)


@on("native", users=["ordinary"])
def test_a_guard_that_cannot_be_put_back_stops_the_sandbox(box):
    box.write(".envrc", "")
    shell = Shell(box)
    box.link("link", box.write("writable")).rename(box.workspace / ".envrc")
    assert ".envrc is another kind of file" in shell.stopped()


@on("native", users=["ordinary"])
def test_a_sandbox_does_not_go_on_without_its_monitor(box):
    box.write(".env", SECRET)
    shell = Shell(box)
    (monitor,) = processes(box, "qodersbx-monitor")
    os.kill(monitor, signal.SIGKILL)
    assert "keeps its guards" in shell.stopped()


@on(verbs=["exec"])
def test_a_warm_sandbox_goes_on_after_a_save_or_says_why_not(box):
    box.write(".env", SECRET)
    first = box.sh("echo $SANDBOX").ok().out
    by_rename(box, ".env")
    second = box.sh(f"echo $SANDBOX; ! {READ} .env").ok()
    if box.backend in RESTORING:
        assert second.out == first and "replaced" not in second.err
    else:
        assert second.out != first and ".env was replaced" in second.err
    assert box.run("true").ok().err == ""


@on("native", "docker", users=["ordinary"], verbs=("run", "exec"))
def test_what_a_killed_run_left_is_set_aside_and_named(box):
    box.repository()
    options = ["--vcs", "writable"]
    shell = Shell(box, options=options)
    assert shell.works("echo elsewhere > .git/config.worktree; touch .envrc")
    shell.process.kill()
    wait_until(lambda: not (box.workspace / ".git/config.worktree").exists(), timeout=20)
    said = []
    wait_until(
        lambda: said.append(box.run("true", options=options).ok().err) or ".envrc" in "".join(said),
        "the next command to name it",
        timeout=20,
    )
    assert "config.worktree" in "".join(said)


@on("native", "docker", users=["ordinary"], verbs=["exec"])
def test_what_a_background_job_leaves_between_calls_is_set_aside_and_named(box):
    box.repository()
    options = ["--vcs", "writable"]
    plant = "echo elsewhere > .git/config.worktree; touch .envrc"
    box.sh(f"(until [ -e go ]; do sleep 0.05; done; {plant}) &", options=options).ok()
    box.write("go")
    wait_until((box.workspace / ".envrc").exists, "the job")
    said = box.run("true", options=options).ok().err
    assert ".envrc appeared" in said and "config.worktree" in said
    assert not (box.workspace / ".git/config.worktree").exists()


@on("native", users=["ordinary"], verbs=["exec"])
def test_what_the_user_makes_between_calls_is_left_alone(box):
    box.repository()
    box.write(".mcp.json", "{}")
    options = ["--vcs", "writable"]
    box.run("true", options=options).ok()
    by_rename(box, ".mcp.json", "{}")
    assert box.run("true", options=options).ok().err == ""
    box.write(".git/config.worktree")
    assert box.run("true", options=options).ok().err == ""
    assert (box.workspace / ".git/config.worktree").exists()
