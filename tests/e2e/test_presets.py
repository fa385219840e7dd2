"""Presets, ours and the user's own."""

import pytest

from support import engines, on
from support.settings import Plan, ours, project
from support.waiting import wait_until


def own_preset(box, name, content):
    return box.write(box.home / f".qoder/qodersbx/presets/{name}.json", content)


@pytest.mark.parametrize("name", ["github", "git-ssh", "aws", "gpg", "docker"])
def test_handing_over_is_always_said(box, name):
    err = Plan(box, "--quiet", "--preset", name, "--preset", name).err
    assert err.startswith(f"qodersbx: preset {name} ") and err.count("\n") == 1


def test_the_others_are_silent(box):
    names = ["npm", "pip", "cargo", "go", "homebrew", "qoder", "codex", "gemini", "opencode"]
    plan = Plan(box, *(f"--preset={name}" for name in names))
    assert plan["network"] == "proxied" and not plan.err


def test_an_agent_gets_its_own_key_alone(box):
    box.env.update(ANTHROPIC_API_KEY="hush-hush", OPENAI_API_KEY="hush-hush")
    plan = Plan(box, "--preset", "claude")
    assert "ANTHROPIC_API_KEY" in plan["env"]["passed"] and not plan.err
    assert plan["keys"] == [{"name": "ANTHROPIC_API_KEY", "hosts": ["api.anthropic.com"]}]
    assert "OPENAI_API_KEY" in plan["env"]["removed"] and "hush" not in plan.out + plan.err


@on("native", "docker", users=["ordinary"])
def test_a_login_lasts_and_other_runs_do_not_see_it(box):
    real = box.write(box.home / ".claude/settings.json", "real")
    box.env["CLAUDE_CONFIG_DIR"] = str(real.parent)
    claude = ["--preset", "claude", "--network", "none"]
    script = 'cd "$CLAUDE_CONFIG_DIR" && echo mine >settings.json && pwd'
    folder = box.sh(script, options=claude).ok().out.strip()
    other = box.mkdir(box.home / "other")
    assert box.run("cat", f"{folder}/settings.json", options=claude, cwd=other).out == "mine\n"
    codex = ["--preset", "codex", "--network", "none"]
    assert box.run("test", "-e", folder, options=codex).status == 1
    assert real.read_text() == "real"


def test_real_agent_settings_stay_unwritable_under_a_grant_of_the_home_folder(box):
    names = [".claude/settings.json", ".claude.json", ".codex/config.toml", ".qoder/settings.json"]
    names += [".gemini/settings.json", ".config/opencode/opencode.json", "control"]
    files = [box.write(box.home / name, "{}") for name in names]
    box.sh('for f; do echo x | tee "$f"; done', *files, options=["-y", "--allow-path", box.home])
    assert [file.name for file in files if file.read_text() != "{}"] == ["control"]


def test_credentials_arrive_read_only(box):
    credentials = box.write(box.home / ".aws/credentials", "fake")
    script = 'cat ~/.aws/credentials && ! touch ~/.aws/credentials'
    assert box.sh(script).status != 0
    assert box.sh(script, options=["--preset", "aws"]).ok().out == credentials.read_text()


def test_the_docker_preset_finds_the_socket_in_docker_host(box, servers):
    path = box.runtime / "engine.sock"
    servers.unix(path)
    box.env["DOCKER_HOST"] = f"unix://{path}"
    assert Plan(box, "--backend", "native").access(path) is None
    plan = Plan(box, "--backend", "native", "--preset", "docker")
    assert plan.access(path) == "read-write" and "DOCKER_HOST" in plan["env"]["passed"]


def test_git_ssh_reaches_the_agent(box):
    box.env["SSH_AUTH_SOCK"] = agent = box.runtime / "agent.sock"
    box.spawn(["ssh-agent", "-D", "-a", agent])
    box.host("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "fake", "-f", box.root / "k").ok()
    wait_until(lambda: box.host("ssh-add", box.root / "k").status == 0)
    assert box.run("ssh-add", "-l").status != 0
    assert " fake " in box.run("ssh-add", "-l", options=["--preset", "git-ssh"]).ok().out


@pytest.mark.parametrize("network", ["proxied", "full"])
def test_git_ssh_speaks_to_a_server(box, servers, network):
    def greet(connection):
        connection.sendall(b"SSH-2.0-StandIn\r\n")
        connection.recv(100)

    server = servers.tcp(engines.OUTSIDE_ADDRESS, handle=greet)
    options = ["--preset", "git-ssh", "--network", network]
    script = f'ssh -v -p {server.port} {engines.OUTSIDE_NAME}'
    if network == "proxied":
        assert "StandIn" not in box.sh(script, options=options).err
        options += ["--allow-domain", f"{engines.OUTSIDE_NAME}:{server.port}"]
    assert "remote software version StandIn" in box.sh(script, options=options).err


@on(*engines.HOST_BACKENDS)
def test_ssh_accepts_the_files_that_the_system_includes(box, isolated):
    asked = ("ssh", "-G", "included.test")
    online = ["--network", "full"]
    assert "port 2345" in box.run(*asked, options=online).ok().lines
    denied = [*online, "--deny-path", "/opt/qodersbx-ssh/inner"]
    assert "2345" not in box.run("cat", "/opt/qodersbx-ssh/inner", options=denied).out
    if box.user is engines.ORDINARY:
        assert "Bad owner" in box.run(*asked).err  # offline, there are no copies


def test_gpg_signs_without_the_private_key(box):
    keys = box.mkdir(box.home / ".gnupg")
    keys.chmod(0o700)
    sign = ["gpg", "--batch", "--clearsign"]
    try:
        generate = ["--batch", "--passphrase", "", "--quick-gen-key", "a@example.org", "ed25519"]
        box.host("gpg", *generate).ok()
        signed = box.run(*sign, input="text", options=["--preset", "gpg"]).ok().out
        box.host("gpg", "--verify", input=signed).ok()
        box.sh('! ls "$1"/*.key', keys / "private-keys-v1.d", options=["--preset", "gpg"]).ok()
        assert box.run(*sign, input="text").status != 0
    finally:
        box.host("gpgconf", "--kill", "gpg-agent")


def test_the_users_own_preset(box):
    data = box.mkdir(box.home / "data")
    keys = ours(readOnlyPaths=["~/data", "~/missing", "$NOT_SET"], setEnv={"A": "1", "B": "1"})
    own_preset(box, "npm", keys)
    result = box.sh("echo $A$B", options=["--preset", "npm", "-e", "B=2"])
    assert result.ok().out == "12\n" and not result.err
    plan = Plan(box, "--preset", "npm")
    assert plan.access(data) == "read-only" and plan["network"] == "off"
    path = own_preset(box, "off", {"tools": {"sandbox": False}})
    box.cli("plan", "--preset", "off").refused(path, "tools.sandbox")
    own_preset(box, "later", {"preset": {"version": 2}})
    box.cli("plan", "--preset", "later").refused("preset.version")


def test_a_project_defines_no_preset_and_names_one_only_with_trust(box):
    box.write(".qoder/qodersbx/presets/planted.json", "{}")
    project(box, ours(presets=["npm"]))
    assert Plan(box)["network"] == "off"
    box.cli("trust").ok()
    assert Plan(box)["network"] == "proxied"
    box.cli("plan", "--preset", "planted").refused("no preset")
