"""With --vcs writable everyday git works, and the host's git runs nothing that came from inside."""

import pytest
from support import VERBS, engines, on
from support.probing import SECRET, finish, inside, start_and_hold
from support.waiting import wait_until

WRITABLE = ["--vcs", "writable"]
LINKING = ("native", "bwrap", "lxc")
URL = "https://outside.test/project.git"


@pytest.fixture
def repository(box):
    box.image = engines.TOOLS_IMAGE
    box.write(box.home / ".gitconfig", "[user]\nname = A\nemail = a@example.org\n")
    return box.repository()


def settings(box, cwd=""):
    return box.git("config", "--local", "--list", cwd=cwd).lines


def git(box, script, **keywords):
    return box.run("sh", "-e", input=script, options=WRITABLE, **keywords).ok()


@on(*LINKING, verbs=VERBS)
def test_remotes_and_branches_reach_the_host(box, repository):
    box.git("remote", "add", "private", f"https://me:{SECRET}@outside.test/p.git")
    config = box.workspace / ".git/config"
    config.write_text("# mine\n" + config.read_text())
    before = config.read_text()
    said = git(box, f"""
        git remote add origin {URL}
        git update-ref refs/remotes/origin/topic HEAD
        git switch -q topic
        git branch -m topic renamed
        ! git config --list | grep {SECRET}
    """).err
    assert said == f"qodersbx: git on the host has the new remote origin ({URL}) too\n"
    assert box.git("rev-parse", "--abbrev-ref", "renamed@{upstream}").lines == ["origin/topic"]
    assert "topic\"]" not in config.read_text() and config.read_text().startswith(before)
    assert git(box, "git switch -q main; git branch --unset-upstream renamed").err == ""
    assert "branch" not in config.read_text()
    box.git("config", "pull.ff", "only")
    assert git(box, "git config pull.ff").lines == ["only"]


HOSTILE = [
    ("alias.st", "!touch obeyed"),
    ("core.fsmonitor", "touch obeyed"),
    ("core.hooksPath", "hooks"),
    ("core.worktree", "/"),
    ("core.sshCommand", "touch obeyed"),
    ("include.path", "../more"),
    ("filter.lfs.process", "touch obeyed"),
    ("lfs.customtransfer.x.path", "./x"),
    ("url../planted.insteadOf", "https://"),
    ("submodule.a.update", "!touch obeyed"),
    ("submodule.a.url", "./planted"),
    ("remote.origin.url", "https://outside.test/other.git"),
    ("remote.origin.pushurl", URL),
    ("remote.origin.uploadpack", "touch obeyed"),
    ("remote.origin.fetch", "half"),
    ("remote.a.url", "ext::touch obeyed"),
    ("remote.b.url", "./planted"),
    ("remote.c.url", "$PWD/planted"),
    ("remote.d.url", "file://$PWD/planted"),
    ("remote.e.url", "ssh://-oProxyCommand/x"),
    ("remote.f.url", "helper://outside.test"),
    ("remote.g.url", f"https://me:{SECRET}@outside.test"),
    ("remote.--upload-pack.url", URL),
    ("remote.pushDefault", "planted"),
    ("branch.main.remote", "b"),
    ("branch.main.merge", "refs/heads/half"),
    ("branch.main.description", "[core] fsmonitor = x"),
]


@on(*LINKING)
def test_what_would_run_code_stays_inside(box, repository):
    box.git("remote", "add", "origin", URL)
    box.git("init", "-q", "--bare", "planted")
    before = (box.workspace / ".git/config").read_text()
    script = "".join(f'git config --file .git/config "{key}" "{value}"\n' for key, value in HOSTILE)
    said = git(box, script).err
    assert (box.workspace / ".git/config").read_text() == before
    assert f"{len(HOSTILE)} of git's settings changed only inside" in said and SECRET not in said
    assert "git config alias.st '!touch obeyed'" in said
    inside(
        box,
        options=WRITABLE,
        fails=["rm .git/config", "touch new && mv new .git/config"],
        prints={"git config --file .git/config core.hooksPath": "hooks"},
    )
    box.run("sh", "-e", input=script, options=["--allow-path", ".git"]).ok()
    assert "fsmonitor = touch obeyed" in (box.workspace / ".git/config").read_text()


def test_the_line_comes_once_and_its_command_works(box, repository):
    box.git("remote", "add", "old", URL)
    said = git(box, "git config core.hooksPath 'my hooks'; git remote remove old").err
    assert "remote.old.url=" + URL in settings(box) and git(box, "true").err == ""
    box.host("sh", "-ec", said.partition("run there: ")[2]).ok()
    assert "core.hookspath=my hooks" in settings(box) and "old" not in str(settings(box))
    assert git(box, "git config core.hooksPath").err == ""


def test_both_sides_see_changes_during_a_run(box, repository):
    wait = 'until [ "$(git config pull.ff)" ]; do sleep 0.05; done; git config pull.rebase true'
    launcher, _ = start_and_hold(
        box, f"git config a.b c; git config user.name Inside; ({wait}) &", options=WRITABLE
    )
    wait_until(lambda: "user.name=Inside" in settings(box), "the first setting")
    box.git("config", "pull.ff", "only")
    wait_until(lambda: "pull.rebase=true" in settings(box), "the second setting")
    status, said = finish(launcher)
    assert status == 0 and said.count("git config a.b c") == 1 and "pull.ff=only" in settings(box)


@pytest.mark.parametrize("trick", ["rm $c", "rm $c; mkfifo $c", "rm $c; mkdir -p $c/a",
                                   "ln -sf $1 $c", "chmod 0 $c ${c%/*}"])
def test_a_damaged_copy_harms_nothing_and_is_made_again(box, repository, trick):
    private = box.write(box.home / "private", f"[user]\nname = {SECRET}\n")
    before = settings(box)
    box.sh(f"c=$(readlink .git/config); {trick}", private, options=WRITABLE).ok()
    assert git(box, "git config --local --list").lines == settings(box) == before
    assert SECRET in private.read_text()


def test_a_rule_of_the_user_keeps_the_configuration_read_only(box, repository):
    box.sh("! git config user.name B", options=[*WRITABLE, "--read-path", ".git/config"]).ok()
    box.settings({"permissions": {"deny": ["Edit(./.git/config)"]}})
    git(box, "! git config user.name B")
    assert "user.name=B" not in settings(box)
