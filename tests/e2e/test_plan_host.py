"""What the plan shows of the host: grants, the private home, toolchains and variables."""

import os

from support import on

SHOW_ARGUMENT = '#!/bin/sh\ncat "{}"\n'


def test_a_link_that_a_command_can_change_grants_nothing(box):
    private = box.write(box.root / "private/bin/file", "SECRET", 0o755)
    for link, followed in ((box.root / "link", True), (box.workspace / "link", False)):
        box.link(link, private.parent)
        result = box.run("cat", private, options=["--read-path", link])
        assert (result.status == 0) == followed and ("not granted" in result.err) != followed
        result = box.run("cat", private, env={"PATH": f"{link}:{box.env['PATH']}"})
        assert (result.status == 0) == followed


@on("native", "docker")
def test_a_grant_of_the_home_folder_keeps_its_secrets_in_place(box):
    box.write(box.home / "notes", "plain\n")
    box.write(box.home / ".config/gh/hosts.yml", "SECRET\n")
    box.write(box.home / "dotfiles/ssh/id", "SECRET\n")
    box.write(box.home / ".aws/config", "region\n")
    box.link(box.home / ".ssh", "dotfiles/ssh")
    script = """cd "$1" && cat notes .aws/config && ! grep -rs SECRET . && ! mv .config c &&
        ! mv .local l && ! touch .qoder/settings.json && ls -A .local/state/qodersbx"""
    options = ["--yes", "--allow-path", box.home, "--read-path", box.home / ".aws/config"]
    assert box.sh(script, box.home, options=options).ok().lines == ["plain", "region"]
    box.run("true", options=["--read-path", box.state]).refused("own state")


def test_a_grant_of_the_root(box):
    box.write(box.home / "notes", "plain\n")
    box.write(box.home / ".netrc", "SECRET\n")
    script = 'cat "$1/notes" "$1/.netrc" && touch new "$(mktemp)" && ! touch "$1/new"'
    options = ["--read-path", "/", "--read-path", box.root]
    result = box.sh(script, box.home, options=options).ok()
    assert "plain" in result.out and "SECRET" not in result.out


@on("native", "docker", users=["root"])
def test_guards_hold_wherever_a_folder_is_shown(box):
    box.write(".env", "SECRET\n")
    box.write("plain", "plain\n")
    mounts = {"SANDBOX_MOUNTS": f"{box.workspace}:/second:rw"}
    assert box.sh("cat /second/plain; grep -r SECRET /second", env=mounts).lines == ["plain"]
    box.run("true", env={"SANDBOX_MOUNTS": f"{box.runtime}:{box.workspace}/new"}).refused("new")
    assert not (box.workspace / "new").exists()


def test_links_in_the_private_home_follow_the_grants(box):
    cache = box.write(box.home / ".cache/tool/file", "host\n").parent
    outside = box.mkdir(box.root / "outside")
    grant = ["--read-path", cache]
    box.sh('ln -s "$1" ~/.cache && rm ~/.gitconfig && ln -s "$1/x" ~/.gitconfig', outside).ok()
    assert box.sh("cat ~/.cache/tool/file", options=grant).ok().out == "host\n"
    assert not os.listdir(outside)
    box.sh("mkdir ~/.cache/tool && echo own > ~/.cache/tool/file && chmod 0 ~").ok()
    running = box.start("sh", "-c", "echo; read x; cat ~/.cache/tool/file", options=grant)
    running.stdout.readline()
    box.run("true").ok()
    assert running.communicate(b"\n")[0] == b"host\n"


def test_toolchains(box):
    home = box.home
    programs = {
        ".cargo/bin/cargo": "$RUSTUP_HOME/data",
        ".pyenv/shims/snake": "$PYENV_ROOT/data",
        "unpacked/node/bin/knot": home / "unpacked/node/lib/node_modules/data",
        ".local/share/pipx/venvs/tool/bin/tool": home / ".local/share/pipx/venvs/tool/data",
    }
    for program, data in programs.items():
        box.write(home / program, SHOW_ARGUMENT.format(data), 0o755)
    for folder in (".rustup", ".pyenv", "unpacked/node/lib/node_modules",
                   ".local/share/pipx/venvs/tool"):
        box.write(home / folder / "data", "works\n")
    box.link(home / ".local/bin/tool", home / ".local/share/pipx/venvs/tool/bin/tool")
    box.write(home / ".cargo/config.toml", '[build]\njobs = 2\n[registry]\ntoken = "SECRET"\n')
    box.write(home / "unpacked/node/etc/npmrc", "//r/:_authToken=SECRET\n")
    for path in (".cargo/credentials.toml", ".local/share/other/file", "scripts/notes", "notes"):
        box.write(home / path, "SECRET\n")
    folders = (".cargo/bin", ".pyenv/shims", "unpacked/node/bin", ".local/bin", "scripts/bin", "")
    box.mkdir(home / "scripts/bin")
    path = ":".join([*(str(home / folder) for folder in folders), box.env["PATH"]])
    script = """cargo && snake && knot && tool && grep jobs "$CARGO_HOME/config.toml" &&
        touch "$CARGO_HOME/cache" && ! touch "$PYENV_ROOT/x" && ! grep -r SECRET "$1" """
    result = box.sh(script, home, env={"PATH": path, "CARGO_HOME": home / ".cargo"}).ok()
    assert result.lines == ["works"] * 4 + ["jobs = 2"]


def test_variables_of_the_host(box, servers):
    agent = box.root / "agent.sock"
    servers.unix(agent)
    env = {"SSH_AUTH_SOCK": agent, "ANY_NAME": agent, "TMPDIR": box.runtime, "TOOLS": box.runtime,
           "XDG_CACHE_HOME": box.home / ".cache", "PREFIX": "/api/v1", "GIT_CONFIG_COUNT": "1",
           "GIT_CONFIG_KEY_0": "a.b", "GIT_CONFIG_VALUE_0": "c", "QODER_SANDBOX": "1"}

    def passed(*options):
        return set(box.cli("plan", "--json", *options, env=env).ok().json()["env"]["passed"])

    always = {"TMPDIR", "XDG_CACHE_HOME", "PREFIX"}
    assert passed("--backend", "native") & set(env) == always | {"TOOLS"}
    assert passed("--backend", "docker", "--image", "any") & {*env, "PATH"} == always
    assert passed("--backend", "native", "--allow-path", agent) > {"SSH_AUTH_SOCK", "ANY_NAME"}
    box.sh('mktemp -d && mkdir "$XDG_CACHE_HOME" && git config -l', env=env).ok()


def test_closing_a_folder_does_not_slip_a_credential_past_the_next_run(box):
    box.write(box.home / ".config/gh/hosts.yml", "SECRET\n")
    grant = ["--allow-path", box.home]
    box.sh('chmod 0 "$1/.config"', box.home, options=grant).ok()
    script = 'chmod 700 "$1/.config"; cat "$1/.config/gh/hosts.yml"'
    assert box.sh(script, box.home, options=grant).status == 1
    (box.home / ".config").chmod(0o700)
    grant += ["--read-path", box.home / ".config/gh"]
    assert box.sh(script, box.home, options=grant).out == "SECRET\n"


@on("native", "docker", users=["ordinary"])
def test_a_grant_by_way_of_a_link_in_another_grant(box):
    data = box.mkdir(box.root / "data")
    link = box.link(box.root / "shown/link", data)
    box.run("touch", link / "new", options=["--allow-path", link, "--read-path", link.parent]).ok()
    assert (data / "new").exists()


@on("native", users=["root"])
def test_root_does_not_see_what_only_root_may_read(box):
    script = """mount -t tmpfs opt /opt && mkdir /opt/app && mkdir -m 700 /opt/keys &&
        for name in $(seq 100) key ../keys/key; do echo SECRET > /opt/app/$name; done &&
        sleep 0.05 && "$@" && chmod 600 /opt/app/key && { "$@"; echo $?; }"""
    probe = box.argv("sh", "-c", "cat /opt/keys/key; cat /opt/app/key")
    assert box.host("unshare", "-m", "sh", "-c", script, "sh", *probe).lines == ["SECRET", "1"]
