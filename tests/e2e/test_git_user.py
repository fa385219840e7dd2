"""The user's git settings come in without credentials, and real git-lfs works against a server."""

import hashlib

import pytest
from support import engines, on
from support.git_server import GitServer, StandInForGitHub
from support.probing import SECRET, inside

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
    assert "could not read Username" in refused.err
    pushed = box.run(*push, options=[*WRITABLE, "--preset", "github"]).ok()
    assert box.git("log", "--format=%s", cwd=server.folder).lines == ["First commit"]
    assert box.git("config", "branch.main.remote").lines == ["origin"]
    assert TOKEN not in pushed.err + (box.state / "audit.jsonl").read_text()
    ask = "printf 'protocol=https\\nhost=outside.test\\n' | git credential fill"
    assert TOKEN not in box.sh(ask, options=["--preset", "github"]).out
