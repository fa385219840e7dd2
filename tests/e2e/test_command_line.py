"""Dispatch, help, usage errors and completion."""

import re

import pytest

from support.box import REPOSITORY


def test_version_and_help(box):
    assert re.fullmatch(r"qodersbx \d+\.\d+\.\d+\n", box.cli("--version").ok().out)
    text = box.cli("-s", "--help").ok().out
    assert "--allow-path PATH" in text and "read-only, hidden" in text
    assert max(map(len, text.splitlines())) <= 80
    for name in box.cli("--complete", "").ok().lines[1:]:
        assert f"\n  {name} " in text
        assert box.cli(name, "--help").ok().out.startswith(f"Usage: qodersbx {name}")
    assert "--allow-path" in box.cli("plan", "--json", "-q", "--help").ok().out


def test_no_arguments_without_a_terminal_gives_the_usage(box):
    result = box.cli()
    assert result.status == 125 and result.err.startswith("Usage:") and not result.out


def test_no_arguments_on_a_terminal_gives_a_shell(box):
    terminal = box.new_terminal().start(box, [box.binary], env={"QODER_SANDBOX": "native"})
    terminal.send("echo in-$SANDBOX\n")
    terminal.expect("in-qodersbx-")


def test_options_first_means_run(box):
    result = box.cli("--backend", "native", "printf", "[%s]", "--help", "-s", "plan", "")
    assert result.ok().out == "[--help][-s][plan][]" and not result.err


def test_a_bare_word_is_never_run(box):
    box.cli("touch", "made").refused("qodersbx -- touch")
    box.cli("paln").refused("did you mean plan", "qodersbx -- paln")
    assert not (box.workspace / "made").exists()


def test_a_subcommand_after_options_shows_both_readings(box):
    result = box.cli("-e", "A=hush", "trust").refused("qodersbx trust OPTION", "-- trust")
    assert "hush" not in result.err


@pytest.mark.parametrize(
    "options, words",
    [
        (["--sandbox=docker"], ["--backend docker"]),
        (["--alow-path", "x"], ["did you mean --allow-path"]),
        (["-sx"], ["unknown option -x"]),
        (["--image"], ["--image needs a value"]),
        (["--image", "--privileged"], ["--image", "not an image"]),
        (
            ["--backend", "jail"],
            ["jail", "docker, podman, runsc, lxc, native, bwrap or kubernetes"],
        ),
        (["--backend", "sandbox-exec"], ["macOS"]),
        (["--backend", "windows-native"], ["Windows"]),
        (["--memory", "lots"], ["--memory", "512m"]),
        (["--pids", "0"], ["--pids", "above zero"]),
        (["--host-port", "65536"], ["--host-port", "65535"]),
        (["--publish", "80:1", "--publish", "80:2"], ["80", "twice"]),
        (["--allow-domain", "https://example.org/path"], ["--allow-domain", "example.org"]),
        (["--allow-path", ""], ["--allow-path", "empty"]),
        (["--allow-path", "$NOT_SET/x"], ["--allow-path", "NOT_SET"]),
        (["--preset", "../x"], ["--preset", "not a name"]),
        (["--preset", "nmp"], ["nmp", "npm, opencode"]),
        (["--settings", "missing.json"], ["--settings", "missing.json"]),
        (["--workspace", "missing"], ["--workspace", "missing"]),
    ],
    ids=lambda value: value[0],
)
def test_usage_errors(box, options, words):
    box.cli("plan", *options).refused(*words)


def test_a_failed_write_is_a_failure(box):
    with open("/dev/full", "wb") as full:
        box.cli("--help", stdout=full).refused("standard output")


@pytest.mark.parametrize(
    "words, expected",
    [
        (["tru"], ["trust"]),
        (["trust", "--r"], ["--revoke"]),
        (["-s", "--allow-"], ["--allow-path", "--allow-domain", "--allow-request", "--allow-tool"]),
        (["plan", "--vcs", "=", "h"], ["hidden"]),
        (["--preset", "git"], ["git-ssh", "github"]),
        (["--network", "full", "whoam"], ["whoami"]),
    ],
)
def test_bash_completion(box, words, expected):
    script = (REPOSITORY / "config/completions/qodersbx.bash").read_text()
    script += 'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _qodersbx; printf "%s\\n" "${COMPREPLY[@]}"'
    path = {"PATH": f"{box.binary.parent}:{box.env['PATH']}"}
    lines = box.host("bash", "-c", script, "qodersbx", *words, env=path).ok().lines
    assert list(dict.fromkeys(lines)) == expected
