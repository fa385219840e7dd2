"""What the first release stored opens whole. tests/support/make-state says how it was made."""

import base64
import json
import shutil

import pytest

from support.box import REPOSITORY
from support.trees import snapshot

# The state is that of a user with the id 1000, whose home folder is /mnt/home.
AS_THAT_USER = ["unshare", "--map-user=1000", "--map-group=1000", "--keep-caps", "--mount"]
AT_THAT_PLACE = """
    mount --bind "$1" /mnt && cd /mnt/home/project && shift
    exec setpriv --inh-caps -all --ambient-caps -all sh -ec "$@"
"""


@pytest.fixture
def shell(box):
    """Runs a script on the host, in the stored project, after an upgrade to this build."""
    packed = base64.b64decode((REPOSITORY / "tests/data/state-1.tar.gz.base64").read_text())
    box.host("tar", "-xpz", "--no-same-owner", input=packed, cwd=box.root).ok()
    shutil.copy(box.binary, box.mkdir(box.root / "bin"))
    env = {
        "HOME": "/mnt/home",
        "PATH": f"/mnt/bin:{box.env['PATH']}",
        "QODER_SANDBOX": "native",
        "XDG_RUNTIME_DIR": None,
    }

    def run(script, **keywords):
        return box.host(
            *AS_THAT_USER, "sh", "-ec", AT_THAT_PLACE, "sh", box.root, script, env=env, **keywords
        )

    return run


def test_trust_holds_until_the_settings_change(box, shell):
    script = "qodersbx run sh -c 'echo $PRICE; touch /mnt/home/shared/made'"
    result = shell(script).ok()
    assert (result.lines, result.err) == (["$HOME"], "")
    assert (box.home / "shared/made").exists()
    box.write(".qoder/sandbox.Dockerfile", "FROM other\n")
    result = shell(script)
    assert result.status == 1 and "changed since they were trusted" in result.err


def test_the_home_the_login_and_the_held_back_secret_are_there(box, shell):
    result = shell(
        """qodersbx --preset claude -c '
        cat ~/.cache/file "$CLAUDE_CONFIG_DIR/login"; readlink ~/shared; cat api/.env'"""
    ).ok()
    assert result.lines[:3] == ["cached", "logged-in", "/mnt/home/shared"]
    assert "Hidden by qodersbx" in result.lines[3]
    # The link is known as ours, so it goes with its grant.
    assert shell("qodersbx trust --revoke; qodersbx -c 'test -L ~/shared'").status == 1
    # Only that record hides the secret, which git tracks.
    assert shell("qodersbx clean >&2; qodersbx run cat api/.env").ok().out == "KEY=made-up\n"


def test_each_checkpoint_is_restored(box, shell):
    def files():
        found = snapshot(box.workspace).items()
        return {name: (mode, data) for name, (mode, _, data) in found if name not in now}

    now = snapshot(box.workspace)
    first = {f"src/{number}": ("0o100644", b"%d\n" % number) for number in range(20)} | {
        "src": ("0o40755", None),
        "src/a": ("0o100644", b"first\n"),
        "src/é b": ("0o100600", b"private\n"),
        "empty": ("0o40700", None),
        "link": ("0o120777", b"src/a"),
    }
    second = first | {"src/a": ("0o100755", b"second\n")}
    third = {name: second[name] for name in second.keys() - {"src/7", "link", "empty"}}
    listed = shell("qodersbx checkpoint --list --json").ok().json()
    assert [each["id"] for each in listed] == ["3", "2", "1"]
    assert "+++ /dev/null" in shell("qodersbx diff --patch").ok().out
    for options, expected in (("", third), ("--to 1", first), ("--to 2", second)):
        shell(f"qodersbx undo {options}").ok()
        assert files() == expected
    assert now.items() <= snapshot(box.workspace).items()
    # A new checkpoint builds on the old ones.
    shell("qodersbx run rm -r src; qodersbx undo").ok()
    assert files() == second


def test_the_log_is_read_and_continued(shell):
    lines = shell("qodersbx run echo new >&2; qodersbx log --json").ok().lines
    records = [json.loads(line) for line in lines]
    assert [(each.get("host") or each["command"][0], each["decision"]) for each in records] == [
        ("true", "sandboxed"),
        *[("bash", "sandboxed")] * 2,
        *[("rm", "sandboxed")] * 2,
        ("bash", "refused"),
        ("refused.invalid", "refused"),
        ("curl", "sandboxed"),
        ("echo", "sandboxed"),
    ]
    assert "rm -r src/7 link empty" in shell("qodersbx log").ok().out


@pytest.mark.parametrize(
    "agent, file, event, tool",
    [
        ("claude", "settings.json", "PreToolUse", "Bash"),
        ("qoder", "settings.json", "PreToolUse", "Bash"),
        ("codex", "hooks.json", "PreToolUse", "Bash"),
        ("gemini", "settings.json", "BeforeTool", "run_shell_command"),
    ],
)
def test_an_installed_hook_confines_and_can_be_removed(box, shell, agent, file, event, tool):
    path = box.home / f".{agent}" / file
    (group,) = json.loads(path.read_text())["hooks"][event]
    request = {
        "hook_event_name": event,
        "session_id": "one",
        "cwd": "/mnt/home/project",
        "tool_name": tool,
        "tool_input": {"command": "printenv SANDBOX"},
    }
    reply = shell(group["hooks"][0]["command"], input=json.dumps(request)).ok().json()
    output = reply["hookSpecificOutput"]
    command = (output.get("updatedInput") or output["tool_input"])["command"]
    assert shell("bash; qodersbx stop", input=command).ok().out.startswith("qodersbx-")
    shell(f"qodersbx hook {agent} --uninstall").ok()
    assert "qodersbx" not in path.read_text()


def test_the_shells_of_a_running_agent_keep_their_settings(shell):
    script = "~/.local/state/qodersbx/shells/*/bash -c 'echo $A ${SANDBOX%-*}'; qodersbx stop >&2"
    assert shell(script).ok().lines == ["1 qodersbx"]
