"""What git's configuration names on the host cannot be made or changed inside."""

import pytest
from support import VERBS, on

HOOK = "#!/bin/sh\ntouch obeyed\n"


def plant(box, script, **keywords):
    """Runs a script that has `hook PATH`, which writes a hook with the folders on its way."""
    hook = 'hook() { mkdir -p "$(dirname "$1")" && printf %s "$HOOK" > "$1" && chmod +x "$1"; }; '
    return box.sh(f"HOOK='{HOOK}'; {hook}{script}", **keywords)


def is_obeyed(box):
    box.host("git", "status")
    box.git("commit", "-q", "--allow-empty", "-m", "On the host")
    return (box.workspace / "obeyed").exists()


@on(verbs=VERBS)
def test_a_missing_target_is_set_aside(box):
    box.repository()
    box.git("config", "core.hooksPath", ".githooks")
    box.git("config", "include.path", "../x")
    result = plant(box, "hook .githooks/pre-commit && printf '[a]\\nb = c\\n' > x").ok()
    assert result.err.count("was set aside") == 2 and "rename it back" in result.err
    assert not is_obeyed(box) and box.host("git", "config", "a.b").status == 1
    box.cli("stop").ok()  # gVisor keeps the hook open for writing, and then it cannot be run
    next(box.workspace.glob(".githooks.set-aside-*")).rename(box.workspace / ".githooks")
    assert is_obeyed(box)
    plant(box, "! hook .githooks/pre-push").ok()
    plant(box, "hook .githooks/pre-push", options=["--allow-path", ".githooks"]).ok()


def hooks_at(path):
    return f"[core]\nhooksPath = {path}"


def include(path):
    return f"[include]\npath = {path}"


OWN = ".git/config"
INCLUDED = "printf '[core]\\nhooksPath = h\\n' > conf/x && hook h/pre-commit"
CASES = {
    "missing parents": ({OWN: hooks_at("a/b/c")}, "hook a/b/c/pre-commit"),
    "a link on the way": ({OWN: hooks_at("a/b")}, "hook t/b/pre-commit; ln -s t a"),
    "a file in the way": ({OWN: hooks_at("README/b")}, "rm README; hook README/b/pre-commit"),
    "a way back up": ({OWN: hooks_at("a/../b")}, "mkdir a; hook b/pre-commit"),
    "a locked folder": ({OWN: hooks_at("a/b/c")}, "hook a/b/c/pre-commit; chmod 0 a/b a"),
    "the top": ({OWN: hooks_at("conf/..")}, "hook pre-commit"),
    "fsmonitor": ({OWN: "[core]\nfsmonitor = tools/watch"}, "hook tools/watch"),
    "includeIf": ({OWN: '[includeIf "onbranch:main"]\npath = ../conf/x'}, INCLUDED),
    "nested": ({OWN: include("../conf/one"), "conf/one": include("x")}, INCLUDED),
    "through the home": ({OWN: include("~/more"), "../more": hooks_at("h")}, "hook h/pre-commit"),
    "global": ({"../.gitconfig": hooks_at(".githooks")}, "hook .githooks/pre-commit"),
    "global include": ({"../.config/git/config": include("~/project/conf/x")}, INCLUDED),
}


def configure(box, files):
    box.repository()
    box.mkdir("conf")
    for name, text in files.items():
        path = (box.workspace / name).resolve()
        box.write(path, (path.read_text() if path.exists() else "") + text + "\n")


@pytest.mark.parametrize("case", CASES)
def test_every_way_to_a_missing_target(box, case):
    files, script = CASES[case]
    configure(box, files)
    assert "was set aside" in plant(box, script).ok().err
    box.host("chmod", "-R", "u+rwX", ".").ok()
    assert not is_obeyed(box)
    (aside,) = box.workspace.rglob("*.set-aside-*")
    aside.rename(aside.with_suffix(""))
    assert is_obeyed(box)


@pytest.mark.parametrize("mode", ["hidden", "writable"])
def test_in_every_mode(box, mode):
    configure(box, {OWN: hooks_at("h") + "\n" + include("../conf/x"), "conf/x": ""})
    result = plant(box, "hook h/pre-commit && ! echo > conf/x", options=["--vcs", mode]).ok()
    assert "h would redirect" in result.err and not is_obeyed(box)


@pytest.mark.parametrize("script", ["hook real/pre-commit", "rm h; hook h/pre-commit",
                                    "hook t/pre-commit; ln -sfn t h"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_target_behind_a_link(box, script, exists):
    configure(box, {OWN: hooks_at("h")})
    box.link("h", "real")
    if exists:
        box.mkdir("real")
    err = plant(box, script).err
    assert ("was set aside" in err or "Read-only" in err) and not is_obeyed(box)


def test_scripts_that_git_runs_are_read_only(box):
    configure(box, {OWN: '[filter "f"]\nclean = sh tools/clean.sh src',
                    "tools/clean.sh": "", "tools/check": "", "src/a": ""})
    box.link(".git/hooks/pre-commit", "../../tools/check")
    box.sh("! echo > tools/check && ! echo > tools/clean.sh && touch tools/other src/a").ok()
    box.sh("echo > tools/check", options=["--allow-path", "tools/check"]).ok()


def test_a_part_of_a_larger_checkout(box):
    configure(box, {OWN: hooks_at("conf/h")})
    result = plant(box, "hook h/pre-commit", options=["--workspace", "."], cwd="conf").ok()
    assert "was set aside" in result.err and not is_obeyed(box)


def test_hooks_that_a_package_installs(box):
    configure(box, {OWN: hooks_at(".husky/_"), ".husky/pre-commit": ""})
    plant(box, "hook .husky/_/pre-commit").ok()  # in a private copy
    assert not is_obeyed(box)
    assert plant(box, "hook .husky/_/pre-commit", options=["--allow-path", ".husky"]).ok().err == ""
    assert is_obeyed(box)


def test_a_read_only_folder_cannot_be_moved_out_of_the_way(box):
    configure(box, {OWN: hooks_at("app/.husky/_"), "app/.husky/pre-commit": ""})
    plant(box, "! mv app old && hook app/.husky/_/pre-commit").ok()
    assert not is_obeyed(box)


def test_what_only_the_host_can_have_made_stays(box):
    configure(box, {OWN: hooks_at(".husky/_"), ".husky/pre-commit": ""})
    process = box.start("sh", "-c", "echo started; read line")
    assert process.stdout.readline() == b"started\n"
    box.write(".husky/_/pre-commit", HOOK, 0o755)
    assert b"set aside" not in process.communicate(b"\n")[1] and is_obeyed(box)


@on("native", verbs=("exec",), users=["ordinary"])
def test_what_the_host_makes_between_commands_stays(box):
    configure(box, {OWN: hooks_at("h")})
    box.run("true").ok()
    box.write("h/pre-commit", HOOK, 0o755)
    plant(box, "! hook h/pre-push").ok()
    box.cli("stop").ok()
    assert is_obeyed(box)


@on("native", users=["ordinary"])
def test_a_program_is_protected_whatever_the_folders_above_are_named(box):
    project = box.mkdir(box.home / "venv/shop")
    box.host("git", "init", "-q", project).ok()
    box.host("git", "-C", project, "config", "core.fsmonitor", "tools/watch").ok()
    box.write(project / "tools/watch", "kept")
    box.sh("echo > tools/other && ! echo > tools/watch", cwd=project).ok()
    assert (project / "tools/watch").read_text() == "kept"
