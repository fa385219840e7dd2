"""Tools that install git's hooks by themselves work inside, and the host's hooks stay untouched."""

import hashlib
import re

import pytest
from support import VERBS, engines, on
from support.git_server import GitServer
from support.probing import inside

WRITABLE = ["--vcs", "writable"]
USER = "[user]\nname = A\nemail = a@example.org\n"

# What husky 8 and 9 do in `npm install`.
HUSKY = """mkdir -p .husky/_ && echo '*' > .husky/_/.gitignore &&
    echo 'hooked() { echo "$0" >> ran; }' > .husky/_/husky.sh"""
CHANGES = ["echo > .husky/pre-commit", "touch .husky/pre-push", "mv .husky old"]


@pytest.fixture
def husky(box):
    box.image = engines.TOOLS_IMAGE
    box.write(box.home / ".gitconfig", USER)
    box.write(".husky/pre-commit", "#!/bin/sh\n. .husky/_/husky.sh && hooked\n", 0o755)
    box.repository()
    box.git("config", "core.hooksPath", ".husky")


@on(users=["root"])
def test_husky_installs_its_hooks_for_the_sandbox_alone(box, husky):
    assert inside(box, fails=CHANGES, works=[HUSKY], prints={"git status -s": ""}).err == ""
    box.sh("git commit -q --allow-empty -m Inside && grep -q pre-commit ran", options=WRITABLE).ok()
    assert not (box.workspace / ".husky/_").exists()


@on("native", "podman", users=["ordinary"], verbs=VERBS)
def test_what_husky_installed_on_the_host_is_copied_in(box, husky):
    inside(box, works=[HUSKY])
    script = box.write(".husky/_/husky.sh", "mine\n")
    inside(box, fails=CHANGES, works=["grep -q mine .husky/_/husky.sh", HUSKY])
    assert script.read_text() == "mine\n"
    inside(box, options=["--allow-path", ".husky"], works=[HUSKY])
    assert "hooked" in script.read_text()


LARGE = bytes(range(256)) * 1000
LARGE_ID = hashlib.sha256(LARGE).hexdigest()


@pytest.fixture
def lfs(box, servers):
    """A server, for a user who has run `git lfs install`, whatever the system's settings say."""
    box.image = "host"
    box.env["GIT_CONFIG_NOSYSTEM"] = "1"
    box.write(box.home / ".gitconfig", USER)
    box.git("lfs", "install", "--skip-repo", cwd=box.home)
    box.repository()
    box.write("large.bin", LARGE)
    return GitServer(box, servers)


def track_large_files(box, server):
    box.write(".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
    box.git("remote", "add", "origin", server.url)


def has_pointer(box, server):
    return f"oid sha256:{LARGE_ID}" in box.git("show", "main:large.bin", cwd=server.folder).out


def test_a_repository_with_git_lfs_from_install_to_push(box, lfs):
    """Each step works, or prints options that make it work."""
    options = []

    def step(command):
        for _ in range(3):
            result = box.run(*command.split(), options=options)
            if result.status == 0:
                return
            remedy = re.search(r"^qodersbx: .*?(--(vcs|allow-domain) [\w.:]+)", result.err, re.M)
            assert remedy, str(result)
            options.extend(remedy[1].split())
        result.ok()

    track_large_files(box, lfs)
    box.write("Makefile", f"sum: large.bin; sha256sum $< > $@\ntest: ; grep {LARGE_ID} sum\n")
    for command in ["git lfs install", "make", "make test", "git add .", "git commit -m Large",
                    "git push -u origin main"]:
        step(command)
    assert options[:3] == [*WRITABLE, "--allow-domain"] and len(options) == 4
    assert lfs.large_files == {LARGE_ID: LARGE} and has_pointer(box, lfs)
    assert box.git("status", "-sb").lines == ["## main...origin/main"]


@on(but=["lxc"], users=["ordinary"])
def test_git_lfs_pushes_and_fetches_with_a_hook_that_the_host_lacks(box, lfs):
    track_large_files(box, lfs)
    script = """git add . && git commit -m Large && git push origin main &&
        rm -rf large.bin .git/lfs/objects && git checkout large.bin"""
    box.run("sh", input=script, options=[*WRITABLE, *lfs.options]).ok()
    assert not (box.workspace / ".git/hooks/pre-push").exists()
    assert lfs.large_files == {LARGE_ID: LARGE} and has_pointer(box, lfs)
    assert (box.workspace / "large.bin").read_bytes() == LARGE


@on("native", users=["ordinary"], verbs=VERBS)
def test_git_lfs_taken_up_inside(box, lfs):
    script = f"""git lfs track '*.bin' && git add . && git commit -m Large &&
        git remote add origin {lfs.url} && git push -u origin main"""
    options = [*WRITABLE, *lfs.options]
    said = box.sh(script, options=options).ok().err
    assert has_pointer(box, lfs) and not lfs.large_files
    box.sh(re.search("`(git lfs .*)` sends them", said)[1], options=options).ok()
    assert lfs.large_files == {LARGE_ID: LARGE}
    said = box.sh("echo 'touch obeyed' > .git/hooks/pre-commit", options=options).ok().err
    assert "run only there" in said and not (box.workspace / ".git/hooks/pre-commit").exists()
