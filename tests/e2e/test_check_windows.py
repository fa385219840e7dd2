"""The checker on PowerShell and CMD. No command here is ever run."""

import json

import pytest


def check(box, shell, *commands):
    lines = [json.dumps({"shell": shell, "command": command}) for command in commands]
    result = box.cli("check", "--batch", input="\n".join(lines) + "\n").ok()
    assert len(result.lines) == len(commands)
    return [json.loads(line) for line in result.lines]


@pytest.mark.parametrize(
    "shell, command",
    [
        ("powershell", 'Remove-Item -Recurse "$env:OUTPUT\\root"'),
        ("cmd", 'rd /s /q "%OUTPUT%\\root"'),
    ],
)
def test_an_unset_variable_is_explained(box, shell, command):
    finding = check(box, shell, command)[0]["findings"][0]
    assert finding["targets"] == ["/root"]
    assert finding["message"].endswith("deletes /root, since OUTPUT is not set")


def test_commands_of_nested_shells_are_listed(box):
    verdict = check(box, "cmd", 'whoami & pwsh -c "Get-Date; cmd /c rd /s /q D:\\Work"')[0]
    assert verdict["commands"] == ["whoami", "pwsh", "Get-Date", "cmd", "rd"]
    assert verdict["findings"][0]["targets"] == ["D:\\Work"]


def test_bash_sees_into_both(box):
    commands = ("pwsh -Command 'Remove-Item -Recurse ~'", "cmd.exe /c 'rd /s /q C:\\Data'")
    assert [verdict["class"] for verdict in check(box, "bash", *commands)] == ["dangerous"] * 2


@pytest.mark.parametrize(
    "shell, opening, closing",
    [
        ("powershell", "(", ")"),
        ("powershell", '"$(', ')"'),
        ("powershell", "@{a=", "}"),
        ("powershell", "& {", "}"),
        ("powershell", "$a=", ""),
        ("powershell", "!", ""),
        ("powershell", "[int]", ""),
        ("cmd", "(", ")"),
        ("cmd", "if a==a ", ""),
    ],
)
def test_deep_nesting_is_unknown(box, shell, opening, closing):
    inside = "1" if shell == "powershell" else "dir"
    shallow, deep = check(box, shell, *(opening * n + inside + closing * n for n in (20, 50000)))
    assert shallow["class"] == "safe"
    assert deep["class"] == "unknown" and "200 levels" in deep["findings"][0]["message"]
