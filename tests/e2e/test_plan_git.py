"""Git inside the sandbox."""

import pytest

WRITABLE = ["--vcs", "writable"]
COMMIT = "echo x > new && git add new && git commit -qm new"


def test_identity_and_ignores_arrive_without_helpers(box):
    box.repository()
    box.write(box.home / ".gitconfig", '[user]\nname = "A \\"B\\""\nemail = home@example.org\n'
              '[credential]\nhelper = store\n[includeIf "gitdir:~/project/"]\npath = work.inc\n'
              '[includeIf "gitdir:~/other/"]\npath = other.inc\n')
    box.write(box.home / "work.inc", "[user]\nemail = work@example.org\n")
    box.write(box.home / "other.inc", "[user]\nemail = other@example.org\n")
    box.write(box.home / ".config/git/ignore", "*.swp\n")
    box.write("a.swp")
    script = 'git config --global --get-regexp "^(user|cred)" | cut -d" " -f2-; git status -s'
    assert box.sh(script).ok().lines == ['A "B"', "home@example.org", "work@example.org"]


def test_a_configuration_that_a_command_can_write_names_no_file_to_copy(box):
    box.write(box.home / "private", "SECRET\n")
    text = "[core]\nexcludesFile = ~/private\n"
    box.write(box.home / ".gitconfig", text)
    assert "SECRET" in box.sh("cat ~/.git* ~/.git*/*").out
    box.cli("clean").ok()
    (box.home / ".gitconfig").unlink()
    box.link(box.home / ".gitconfig", box.write("gitconfig", text))
    assert "SECRET" not in box.sh("cat ~/.git* ~/.git*/*").out


def test_credentials_leave_every_configuration(box):
    box.repository()
    box.repository("lib")
    box.git("remote", "add", "origin", "https://me:SECRET@example.org/r")
    box.git("config", "include.path", "more")
    box.git("config", "http.extraHeader", "X: SECRET", cwd="lib")
    box.write(".git/more", "[github]\ntoken = SECRET\n")
    box.write(".git/modules/a/b/config", '[remote "o"]\nurl = https://SECRET@example.org\n')
    box.write(".hg/hgrc", "[auth]\nx.password = SECRET\n")
    assert len(box.host("grep", "-rl", "SECRET", ".").lines) == 5
    for options in ([], WRITABLE):
        result = box.sh("git remote get-url origin; grep -rl SECRET .", options=options)
        assert result.lines == ["https://example.org/r"]


@pytest.mark.parametrize("kind", ["worktree", "bare", "submodule", "linked"])
def test_checkouts_whose_data_lies_elsewhere(box, kind):
    box.write(box.home / ".gitconfig", "[user]\nname = A\nemail = a@example.org\n")
    main = box.repository(box.root / "main")
    top, unseen = box.root / "checkout", main / "README"
    if kind == "bare":
        box.git("clone", "-q", "--bare", main, box.root / "bare")
        main, unseen = box.root / "bare", box.root / "bare/second/README"
        box.git("worktree", "add", "-q", "second", cwd=main)
    if kind == "submodule":
        top, library = main / "lib", box.repository(box.root / "lib")
        box.git("-c", "protocol.file.allow=always", "submodule", "add", library, cwd=main)
    else:
        box.git("worktree", "add", "-q", top, cwd=main)
    if kind == "linked":
        box.link(box.root / "alias", main)
        box.write(top / ".git", f"gitdir: {box.root}/alias/.git/worktrees/checkout\n")
    assert unseen.exists()
    box.sh('git log && ! test -e "$1"', unseen, cwd=top).ok()
    assert "--vcs writable" in box.sh(COMMIT, cwd=top).err
    assert box.sh(COMMIT, cwd=top, options=WRITABLE).ok().err == ""
    box.sh("git config a.b c && ! echo > .git", cwd=top, options=WRITABLE).ok()
    assert box.host("git", "config", "a.b", cwd=top).status == 1


def test_a_forged_git_file_shows_nothing(box):
    victim = box.repository(box.root / "victim")
    box.git("worktree", "add", "-q", box.root / "theirs", cwd=victim)
    box.write(".git", f"gitdir: {victim}/.git\n")
    box.write("a/.git", f"gitdir: {victim}/.git/worktrees/theirs\n")
    box.write("b/.git", f"gitdir: {box.workspace}/worktrees/x\n")
    box.write("worktrees/x/gitdir", f"{box.workspace}/b/.git\n")
    box.write("worktrees/x/commondir", f"{victim}/.git\n")
    box.link("c/.git", victim / ".git")
    assert "does not point back" in box.sh('! test -e "$1"', victim).ok().err


def test_what_would_redirect_hooks_is_fixed_or_set_aside(box):
    box.repository()
    box.write(".githooks/pre-push")
    box.git("config", "core.hooksPath", ".githooks")
    box.host("rm", "-r", ".git/hooks").ok()
    script = """! touch .githooks/x && ! mv .git g && mkdir -p .git/hooks .git/worktrees/w &&
        echo /tmp > .git/commondir && echo /tmp > .git/worktrees/w/commondir &&
        touch .git/config.worktree && chmod 500 .git"""
    assert box.sh(script, options=WRITABLE).ok().err.count("was set aside") == 4
    for name in ("hooks", "commondir", "config.worktree", "worktrees/w/commondir"):
        assert not (box.workspace / ".git" / name).exists()
    box.sh("git config a.b c && mkdir .git/hooks", options=["--allow-path", ".git"]).ok()
    assert (box.workspace / ".git/hooks").exists()


def test_a_nested_repository_stays_read_only_wherever_it_is_moved(box):
    box.repository("vendor/lib")
    box.sh("! touch vendor/lib/.git/x && mkdir -p 1/2/3 && mv vendor 1/2/3").ok()
    box.sh("touch 1/2/3/vendor/lib/x && ! touch 1/2/3/vendor/lib/.git/x").ok()


@pytest.mark.parametrize("trick", ["chmod 0 .git/modules", "chmod 0 .git/modules/a/b",
                                   "touch .git/modules/a/config", "rm .git/modules/a/b/HEAD"])
def test_a_submodules_configuration_cannot_be_slipped_past_the_next_run(box, trick):
    box.repository()
    config = box.write(".git/modules/a/b/config", "[core]\n")
    box.write(".git/modules/a/b/HEAD")
    box.sh(trick, options=WRITABLE).ok()
    script = 'chmod -R u+rwX .git; echo changed > "$1"'
    box.sh(script, config, options=WRITABLE)
    box.host("chmod", "-R", "u+rwX", ".git").ok()
    assert config.read_text() == "[core]\n"
    box.sh(script, config, options=["--allow-path", ".git"]).ok()
    assert config.read_text() == "changed\n"


def test_other_kinds_of_version_control(box):
    box.write(".hg/hgrc", "[ui]\n")
    box.write(".jj/repo", "../elsewhere")
    box.sh("! touch .hg/new && ! touch .jj/new").ok()
    said = box.sh("touch .hg/new && ! touch .hg/hgrc", options=WRITABLE).ok().err
    assert said.count("qodersbx") == 1 and "--allow-path .hg/hgrc" in said
