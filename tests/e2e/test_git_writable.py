"""With --vcs writable everyday git works, and the host's git runs nothing that came from inside."""

import re

import pytest
from support import VERBS, engines, on
from support.git_server import GitServer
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
    ("remote.mine.push", "+refs/heads/topic:refs/heads/main"),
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
    box.git("remote", "add", "mine", URL)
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


@on(but=LINKING, users=["ordinary"])
def test_an_engine_says_that_the_setting_was_not_saved(box, repository):
    said = box.run("git", "remote", "add", "origin", URL, options=WRITABLE).err
    assert "git has not saved its setting; --backend native" in said
    assert "origin" not in str(settings(box))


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


def is_obeyed(box):
    for words in (["status"], ["submodule", "update", "--init"], ["rebase", "--continue"]):
        box.host("git", *words)
    box.host("sh", "-c", "git push -q; git checkout -q .; git commit -q --allow-empty -m Host")
    box.host("bash", "../.bashrc")
    return any(box.workspace.rglob("obeyed"))


ARM = "git config -f {} core.fsmonitor 'touch obeyed; false'"
NEW = "git init -q {0} && git -C {0} commit -q --allow-empty -m First && git add -f {0}"
HOOK = "printf '#!/bin/sh\\ntouch obeyed\\n' > {0} && chmod +x {0}"
PLANTS = {
    "a submodule": f"{NEW.format('a')}; {ARM.format('a/.git/config')}",
    "in a dependency": f"{NEW.format('venv/a')}; {ARM.format('venv/a/.git/config')}",
    "its folder elsewhere": f"""{NEW.format('a')}; {ARM.format('a/.git/config')}
        mv a/.git data; echo 'gitdir: ../data' > a/.git""",
    "its common folder": f"""{NEW.format('a')}; cp -r a/.git data; {ARM.format('data/config')}
        echo ../../data > a/.git/commondir""",
    "its own submodule": f"""{NEW.format('a')}; cd a; {NEW.format('b')}
        {ARM.format('b/.git/config')}""",
    "a folder for later": f"""{NEW.format('a')}; {HOOK.format('a/.git/hooks/post-checkout')}
        printf '[submodule "a"]\\npath = a\\nurl = {URL}\\n' > .gitmodules
        mkdir .git/modules; mv a/.git .git/modules/a""",
    "a link": """git config user.name '$(touch obeyed)'
        ln -sf ../../../.bashrc .git/logs/HEAD; chmod 300 .git/logs""",
    "a bare repository": """cp -rL .git/HEAD .git/objects .git/refs .; rm .git/HEAD
        printf '[core]\\nrepositoryformatversion=0\\nworktree=.\\n' > config
        """ + ARM.format("config"),
    "an old remote": f"""git init -q --bare a; {HOOK.format('a/hooks/pre-receive')}
        git config push.default current; mkdir -p .git/branches; echo ./a > .git/branches/origin""",
    "a forged index": f"""mkdir -p _git/hooks; {HOOK.format('_git/hooks/pre-commit')}
        git rm -q README; git add _git; sed -i s,_git/,.git/, .git/index""",
    "a paused rebase": """echo 'echo break > "$1"' > /tmp/edit
        GIT_SEQUENCE_EDITOR='sh /tmp/edit' git rebase -qi HEAD
        echo 'exec touch obeyed' >> .git/rebase-merge/git-rebase-todo""",
}


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("is_guarded", [True, False])
def test_no_other_way_to_the_host(box, repository, plant, is_guarded):
    if is_guarded:
        assert re.search("was (set aside|removed)", git(box, PLANTS[plant]).err)
    else:
        box.host("sh", "-ec", PLANTS[plant]).ok()
    assert is_obeyed(box) != is_guarded


FROM_A_WORKTREE = {
    "a submodule": f"""{NEW.format('a')}; {ARM.format('a/.git/config')}
        GIT_INDEX_FILE=../.git/index git update-index --add \\
            --cacheinfo 160000,$(git -C a rev-parse HEAD),tree/a""",
    "a forged index": f"""mkdir -p _git/hooks; {HOOK.format('_git/hooks/pre-commit')}
        git rm -q README; git add _git
        sed s,_git/,.git/, ../.git/worktrees/tree/index > ../.git/index""",
}


@pytest.mark.parametrize("plant", FROM_A_WORKTREE)
@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_worktree_is_no_way_to_the_main_checkout(box, repository, plant, is_guarded):
    box.git("worktree", "add", "-q", "tree")
    if is_guarded:
        assert "was set aside" in git(box, FROM_A_WORKTREE[plant], cwd="tree").err
    else:
        box.host("sh", "-ec", FROM_A_WORKTREE[plant], cwd="tree").ok()
    assert is_obeyed(box) != is_guarded


@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_submodule_cannot_borrow_the_guarded_settings(box, repository, is_guarded):
    box.git("config", "extensions.worktreeConfig", "true")
    script = f"""{NEW.format('a')}; echo ../../.git > a/.git/commondir; touch a/file
        git -C a add file; {ARM.format('a/.git/config.worktree')}"""
    if is_guarded:
        assert "was set aside" in git(box, script).err
    else:
        box.host("sh", "-ec", script).ok()
    assert is_obeyed(box) != is_guarded


def test_the_users_own_submodules_are_left_alone(box, repository):
    library = box.repository(box.root / "library")
    for path in ("lib", "node_modules/lib"):
        box.git("-c", "protocol.file.allow=always", "submodule", "add", library, path)
        box.git("config", "alias.mine", "!true", cwd=path)
    assert git(box, "git commit -qm Libraries; git -C lib commit -qm A --allow-empty").err == ""
    for path in ("lib", "node_modules/lib"):
        box.git("mine", cwd=path)


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_a_submodule_is_checked_whenever_it_comes(box, repository):
    assert "set aside" not in git(box, f"{NEW.format('a')}; {NEW.format('b')}; rm -rf b/.git").err
    script = f"git init -q b; {ARM.format('a/.git/config')}; {ARM.format('b/.git/config')}"
    assert git(box, script).err.count("was set aside") == 2 and not is_obeyed(box)
    assert box.git("log", "--format=%s", cwd="a").lines == ["First"]


def test_the_users_own_links_stay_and_a_new_bare_repository_is_named(box, repository):
    link = box.link(".git/info/mine", "../../README")
    said = box.sh("git init -q --bare fixture", options=WRITABLE).ok().err
    assert "fixture/HEAD appeared" in said and link.is_symlink() and git(box, "true").err == ""


def test_a_submodule_can_be_added(box, repository, servers):
    server = GitServer(box, servers)
    box.git("push", "-q", server.folder, "main")
    script = f"git submodule -q add {server.url} lib && git commit -qm Library"
    assert "aside" not in box.sh(script, options=[*WRITABLE, *server.options]).ok().err
    assert box.git("submodule", "status").out.startswith(" ")
    assert box.git("status", "-sb", cwd="lib").lines == ["## main...origin/main"]


@on(users=["root"], verbs=VERBS)
def test_a_clone_that_was_made_inside_can_be_removed(box, repository):
    box.repository("theirs")
    made = git(box, "for name in a b c; do git init -q $name; done")
    assert "a/.git, b/.git, c/.git appeared" in made.err
    said = git(box, "git -C a commit -q --allow-empty -m First; git -C c config alias.a '!b'").err
    assert "c/.git changed" in said and "a/.git" not in said
    box.git("commit", "-q", "--allow-empty", "-m", "Mine now", cwd="b")
    inside(box, fails=["touch a/.git/new"])
    removals = ["rm -rf theirs", "rm -rf b"]
    said = box.run("sh", input="; ".join([*removals, "rm -rf a c"]), options=WRITABLE).ok().err
    remedies = ["--allow-path theirs/.git", "--allow-path b/.git"]
    assert re.findall(r"--allow-path \S+", said) == remedies
    inside(box, options=[*WRITABLE, *" ".join(remedies).split()], works=removals)


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_a_switch_that_cannot_update_a_protected_file_says_how_to_finish(box, repository):
    for branch in ("one", "two"):
        box.git("switch", "-qc", branch)
        box.write(".vscode/my settings.json", branch)
        box.git("add", ".")
        box.git("commit", "-qm", branch)
    assert git(box, "echo > new; git add new; git commit -qm New; git reset -q").err == ""
    said = box.run("git", "switch", "one", options=WRITABLE).err
    assert (box.workspace / ".vscode/my settings.json").read_text() == "two"
    box.host("sh", "-c", said.partition("finish with: ")[2].splitlines()[0]).ok()
    assert box.git("status", "-sb").lines == ["## one"]
