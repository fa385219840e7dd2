"""--env-file: what is passed, what stays hidden, and files as people save them."""

import codecs
import json

import pytest
from support import on

SHOW = ["python3", "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
FILE = r"""# A comment, with a ' and an = in it

export USER_NAME = app   # the same
  COLOUR=#fff
EMPTY=
ALSO_EMPTY= # nothing
export=1
PASSWORD='p#$a"ss ${USER_NAME}\n'
GREETING="two\nlines \"é\" \${USER_NAME} C:\dir" # comment
KEY="-----BEGIN-----
abc==
-----END-----"
URL=pg://${USER_NAME}:$x@localhost/${DATABASE:-dev}?a=b
NOT_RUN=$(touch ran)
TWICE=1
TWICE=`it's "2"`"""
VALUES = {
    "USER_NAME": "app",
    "COLOUR": "#fff",
    "EMPTY": "",
    "ALSO_EMPTY": "",
    "export": "1",
    "PASSWORD": r'p#$a"ss ${USER_NAME}\n',
    "GREETING": 'two\nlines "é" ${USER_NAME} C:\\dir',
    "KEY": "-----BEGIN-----\nabc==\n-----END-----",
    "URL": "pg://app:$x@localhost/dev?a=b",
    "NOT_RUN": "$(touch ran)",
    "TWICE": 'it\'s "2"',
}


def passed(box, *options, **keywords):
    return box.run(*SHOW, options=options, **keywords).ok().json()


def test_each_way_of_saving_gives_the_same_values(box):
    windows = FILE.replace("\n", "\r\n") + "\r\n"
    for content in (
        FILE,
        FILE.replace("\n", "\r"),
        codecs.BOM_UTF8 + windows.encode(),
        windows.encode("utf-16"),
    ):
        box.write(".env", content)
        result = box.run(*SHOW, options=["--env-file", ".env"]).ok()
        assert VALUES.items() <= result.json().items() and result.err == ""


@on(users=["root"], verbs=["exec"])
def test_only_the_chosen_variables_come_in_and_the_file_stays_hidden(box):
    script = 'echo "$SANDBOX ${API_TOKEN-unset} ${OTHER-unset}"; grep -c first .env'
    box.write(".env", "API_TOKEN=first\nOTHER=second\n")
    name, *rest = box.sh(script, options=["--env-file", ".env:API_TOKEN"]).out.split()
    assert rest == ["first", "unset", "0"]
    assert box.sh(script).out.split() == [name, "unset", "unset", "0"]


def test_later_files_and_options_win(box):
    box.write(".env", "A=1\nB=1\nC=1\nD=1\nE=1\n")
    box.write(box.home / "more.env", "B=2\n")
    options = ["-e", "C=3", "-e", "D", "--env-file", ".env", "--env-file", "~/more.env"]
    got = passed(box, *options, env={"D": "4", "E": "5"})
    assert [got[name] for name in "ABCDE"] == ["1", "2", "3", "4", "1"]
    assert passed(box, *options, env={"QODER_SANDBOX": "false"})["B"] == "2"
    line = '"$1" run --backend native --env-file <(echo A=piped) printenv A'
    assert box.host("bash", "-c", line, "-", box.binary).ok().out == "piped\n"


def test_what_a_file_lacks_is_said_and_not_taken_from_the_host(box):
    box.write(".env", "A=${API_TOKEN}\n")
    result = box.run(*SHOW, options=["--env-file", ".env:A,B"], env={"API_TOKEN": "made-up"}).ok()
    assert result.json()["A"] == "${API_TOKEN}" and "made-up" not in result.out
    assert "does not set B" in result.err and "passed as written" in result.err


@pytest.mark.parametrize(
    "wrong, cause",
    [
        ("made-up-value", "NAME=VALUE"),
        ('B="made-up-value\nC=3', "not closed"),
        ('B="made-up-value\nC="3"', "closing quote"),
        ("B=made-up\0value", "not text"),
        ("B=" + "${A}" * 20_000, "128 KiB"),
    ],
    ids=["no-equals", "open-quote", "late-quote", "nul", "long"],
)
def test_a_file_that_cannot_be_read_is_named_with_its_line(box, wrong, cause):
    box.write(".env", f"A=made-up-value\r\n\r\n{wrong}\n")
    result = box.run("touch", "ran", options=["--env-file", ".env:A"])
    assert "made-up" not in result.refused(".env: line 3: ", cause).err
    assert not (box.workspace / "ran").exists()


def test_a_command_cannot_choose_the_file(box):
    other = box.write(box.home / "other/.env", "TOKEN=made-up\n")
    box.run("true", options=["--env-file", "dev.env"]).refused("dev.env", "No such file")
    box.run("true", options=["--env-file", f"{other}:"]).refused("after the colon")
    box.run("ln", "-s", other, "dev.env").ok()
    box.run("true", options=["--env-file", "dev.env"]).refused("link", other)
    assert passed(box, "--env-file", other)["TOKEN"] == "made-up"


def test_a_project_needs_trust_and_no_output_holds_a_value(box):
    value = "plain-looking-value"
    box.write(".env", f"SETTING={value}\n")
    box.write(".qoder/settings.json", {"qodersbx": {"envFiles": [".env:SETTING"]}})
    assert "SETTING" not in passed(box)
    said = box.cli("trust").ok().out
    assert passed(box)["SETTING"] == value
    box.run("true", value).ok()
    plan = box.cli("plan", "--json", *box.backend_options).ok().json()
    why = box.cli("why", *box.backend_options, "SETTING").ok().out
    assert "SETTING" in plan["env"]["passed"] and "--env-file" in why
    assert value not in said + json.dumps(plan) + why + box.cli("log", "--json").ok().out
    (box.workspace / ".env").unlink()
    box.cli("checkpoint").ok()  # only a run needs the file
