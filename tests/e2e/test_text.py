"""Invisible characters on the way out, and broken JSON on the way in."""

import json
import re

import pytest

INVISIBLE = "\u202e\u200b\u2066\u200d\ufeff\u00ad\u2028\U000e0041\u009b\x7f"
SHOWN = r"\u202e\u200b\u2066\u200d\ufeff\u00ad\u2028\U000e0041\xc2\x9b\x7f"
ORDINARY = "naïve-日本語-שלום-می\u200cروم-👩\u200d💻"
NAME = f"a{INVISIBLE}b"


def has_none(text):
    return not set(text) & set(INVISIBLE)


def test_every_output_escapes_what_cannot_be_seen(box):
    folder = box.mkdir(box.home / NAME)
    box.write(folder / NAME / ".env")
    box.run("touch", f"{NAME}.txt", options=["--checkpoint", "always"], cwd=folder).ok()
    for status, *words in [(0, "log"), (0, "diff"), (0, "plan"), (0, "undo", "--dry-run"),
                           (1, "check", "--", "rm", NAME), (0, "--dry-run", "--", "ls", NAME)]:
        result = box.cli(*words, cwd=folder)
        assert result.status == status and SHOWN in result.out, result
        assert has_none(result.out + result.err)
    for status, name, *words in [(0, "log"), (0, "diff"), (0, "plan"),
                                 (1, "check", "--", "rm", NAME)]:
        result = box.cli(name, "--json", *words, cwd=folder)
        assert result.status == status and has_none(result.out), result
        assert json.dumps(NAME)[1:-1] in json.dumps(result.json())


def test_a_question_escapes_them(box):
    kept = box.write(box.home / "data" / NAME)
    terminal = box.terminal("rm", kept, options=["--allow-path", kept.parent])
    terminal.expect(re.escape(SHOWN))
    terminal.expect("y/N")


def test_other_text_stays_readable(box):
    result = box.cli("check", "--", "rm", ORDINARY)
    assert result.status == 1 and ORDINARY in result.out
    result = box.cli("check", "--json", "--", "rm", ORDINARY)
    assert result.status == 1 and "naïve-日本語-שלום" in result.out


@pytest.mark.parametrize("text, line, cause", [
    ('```json\n{"qodersbx": {}}\n```\n', 1, "Markdown code fence"),
    ('Here are the settings:\n\n```\n{}\n```\n', 3, "Markdown code fence"),
    ('{\n"a": NaN}', 2, "NaN is no number"),
    ('{"a": [1.5e3, -Infinity]}', 1, "-Infinity is no number"),
    ('{"a": .5}', 1, "such as 8 or 0.5"),
    ('{\n“a”: 1}', 2, "curly quotation mark"),
    ('{"a": "b”,\n"c": 1}', 1, "curly quotation mark"),
    ("{'a': 1}", 1, "double quotation marks"),
    ('{"a": "it\'s “NaN”",\nb: 1}', 2, "a word without double quotation marks"),
    ('{"a": True}', 1, "True is not JSON"),
    ('{\n# why\n}', 2, "starts with //"),
    ('{\n<<<<<<< HEAD\n}', 2, "merge conflict"),
    ('{"a": "C:\\Users"}', 1, "lone backslash"),
    ('{"a":\u200b 1}', 1, "U+200B"),
    ('{"a": 1 "b": 2,\n"c": NaN}', 1, "after key and value"),
])
def test_a_slip_in_the_settings_is_named(box, text, line, cause):
    box.settings(text)
    box.cli("plan").refused(f"line {line}: ", cause)


def test_numbers_may_have_exponents(box):
    def plan(limits):
        box.settings('{"qodersbx": {"limits": {%s}}}' % limits)
        return box.cli("plan", "--backend", "native").ok().out

    plain = plan('"cpus": 1.5, "memory": 1000000000, "pids": 200, "timeout": 0.25')
    assert plan('"cpus": 1.5E+00, "memory": 1e9, "pids": 0.2e3, "timeout": 25e-2') == plain
    assert "cpus 1.5" in plain


@pytest.mark.parametrize("escapes",
                         [r"\ud83d\u003b", r"\ud83d;", r"\ude00", r"\uD83D\uD83D", r"\ud83d"])
def test_half_a_surrogate_pair_is_refused(box, escapes):
    def ask(text):
        request = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": str(box.workspace),
                   "tool_input": {"command": "echo TEXT"}}
        return box.cli("hook", "claude", input=json.dumps(request).replace("TEXT", text))

    assert "😀" in ask(r"\ud83d\ude00 \\ud83d").ok().out
    result = ask(escapes)
    assert result.status == 2 and "surrogate" in result.err and "updatedInput" not in result.out
