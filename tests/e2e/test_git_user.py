"""The user's git settings come in without credentials, and real git-lfs works against a server."""

import pytest
from support import engines, on
from support.git_server import GitServer, StandInForGitHub
from support.probing import SECRET, inside
from support.waiting import wait_until

WRITABLE = ["--vcs", "writable"]
USER = "[user]\nname = A\nemail = a@example.org\n"
TOKEN = "ghp_" + "a1" * 18

SETTINGS = f"""\ufeff{USER}
[alias]
    last = "log -1 --format=\\"%s; by %an\\"" # a comment
[credential "https://outside.test"]
    helper = "!echo password={SECRET}"
[http]
    extraHeader = X-Login: {SECRET}
    cookieFile = ~/{SECRET}
    proxy = http://{SECRET}.test
[url "https://{SECRET}@outside.test/"]
    insteadOf = work:
[github]
    token = {SECRET}
    note = {TOKEN}
[sendemail]
    smtpPass = {SECRET}
[commit]
    template = ~/template
[core]
    hooksPath = ~/hooks
[includeIf "onbranch:main"]
    path = main.inc
[includeIf "onbranch:other"]
    path = other.inc
""".replace("\n", "\r\n")


@on(users=["root"])
def test_settings_come_in_with_their_files_and_no_credential(box):
    box.image = engines.TOOLS_IMAGE
    box.repository()
    box.write(box.home / ".gitconfig", SETTINGS)
    box.write(box.home / "main.inc", f"[a]\nb = main\npassword = {SECRET}\n")
    box.write(box.home / "other.inc", "[a]\nb = other\n")
    box.write(box.home / "template", "From the template\n")
    box.write(box.home / ".config/git/attributes", "*.txt eol=crlf\n")
    box.write(box.home / "hooks/commit-msg", '#!/bin/sh\nsed -i "1s/$/, hooked/" "$1"\n', 0o755)
    variables = {"GIT_CONFIG_COUNT": 2, "GIT_CONFIG_KEY_0": "A.c", "GIT_CONFIG_VALUE_0": "given",
                 "GIT_CONFIG_KEY_1": "http.extraHeader", "GIT_CONFIG_VALUE_1": SECRET}
    leak = f"git config --list | grep -e {SECRET} -e {TOKEN} || grep -r {SECRET} ~/"
    result = inside(
        box,
        options=WRITABLE,
        env=variables,
        fails=[leak, f"touch {box.home}/hooks/pre-push"],
        works=["GIT_EDITOR='sed -i s/From/Of/' git commit -q --allow-empty"],
        prints={
            "git last": "Of the template, hooked; by A",
            "git config a.b; git config a.c": "main\ngiven",
            "git check-attr eol a.txt": "a.txt: eol: crlf",
            "git ls-remote --get-url work:a": "https://outside.test/a",
        },
    )
    assert SECRET not in result.err
    box.host("sh", "-c", leak).ok()


def test_a_denied_file_gives_no_setting(box):
    box.write(box.home / ".gitconfig", "[include]\npath = more\n")
    more = box.write(box.home / "more", "[a]\nb = c\n")
    box.sh("git config a.b").ok()
    box.sh("! git config a.b", options=["--deny-path", more]).ok()


@pytest.mark.parametrize("source", ["GH_TOKEN", "GITHUB_TOKEN", "gh"])
def test_the_github_preset_lets_git_push(box, servers, source):
    server = StandInForGitHub(box, servers, TOKEN)
    box.write(box.home / ".gitconfig", f"{USER}[http]\nsslCAInfo = {server.certificate}\n")
    box.repository()
    box.git("remote", "add", "origin", server.url)
    if source == "gh":
        script = f'#!/bin/sh\n[ "$1 $2" = "auth token" ] && cat {box.home}/keyring\n'
        box.write(box.home / "keyring", TOKEN + "\n")
        box.env["PATH"] += f":{box.write(box.root / 'bin/gh', script, 0o755).parent}"
    else:
        box.env[source] = TOKEN
    push = ["git", "push", "-u", "origin", "main"]
    refused = box.run(*push, options=[*WRITABLE, "--allow-domain", "github.com"])
    assert refused.status == 128 and "; --preset github lends" in refused.err
    pushed = box.run(*push, options=[*WRITABLE, "--preset", "github"]).ok()
    assert box.git("log", "--format=%s", cwd=server.folder).lines == ["First commit"]
    assert box.git("config", "branch.main.remote").lines == ["origin"]
    assert TOKEN not in pushed.err + (box.state / "audit.jsonl").read_text()
    ask = "printf 'protocol=https\\nhost=outside.test\\n' | git credential fill"
    assert "password" not in box.sh(ask, options=["--preset", "github"]).out
    box.write(box.home / ".config/gh/hosts.yml", f"github.com:\n  oauth_token: {TOKEN}\n")
    search = "env; cat ~/.config/gh/*; " + ask.replace("outside.test", "github.com")
    found = box.sh(search, options=["--preset", "github"]).ok().out
    assert "password=" in found and TOKEN not in found


def test_the_recipe_for_another_server_lets_git_push(box, servers):
    box.repository()
    server = GitServer(box, servers, token=TOKEN)
    box.git("remote", "add", "origin", server.url)
    options = [*WRITABLE, *server.options]
    assert "qodersbx-recipes(7)" in box.run("git", "push", "origin", "main", options=options).err
    helper = "credential.helper=!f() { echo username=me; echo password=$GIT_TOKEN; }; f"
    box.run(
        "git", "-c", helper, "push", "origin", "main",
        options=[*WRITABLE, "--key", f"GIT_TOKEN={server.origin}"], env={"GIT_TOKEN": TOKEN},
    ).ok()
    assert box.git("log", "--format=%s", cwd=server.folder).lines == ["First commit"]


def test_commits_that_cannot_be_signed_are_made_and_named(box):
    box.repository()
    box.write(box.home / ".gitconfig", f"{USER}[commit]\ngpgSign = true\n")
    assert box.run("git", "status", options=WRITABLE).ok().err == ""
    said = box.run("git", "commit", "--allow-empty", "-m", "Inside", options=WRITABLE).ok().err
    assert "not signed" in said and "--preset gpg" in said


def test_commits_are_signed_through_the_ssh_agent(box):
    box.repository()
    key = box.mkdir(box.home / ".ssh") / "id_ed25519"
    box.host("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key).ok()
    box.env["SSH_AUTH_SOCK"] = socket = box.root / "agent"
    box.spawn(["ssh-agent", "-Da", socket])
    wait_until(socket.exists, "the agent")
    box.host("ssh-add", key).ok()
    signing = "signingKey = ~/.ssh/id_ed25519\n[gpg]\nformat = ssh\n[commit]\ngpgSign\n"
    box.write(box.home / ".gitconfig", USER + signing)
    commit = "git commit --allow-empty -m Inside && ! grep -r PRIVATE ~/"
    assert "--preset git-ssh" in box.sh(commit, options=WRITABLE).ok().err
    assert "not signed" not in box.sh(commit, options=[*WRITABLE, "--preset", "git-ssh"]).ok().err
    assert "SSH SIGNATURE" in box.git("cat-file", "-p", "HEAD").out
