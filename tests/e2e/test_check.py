"""`qodersbx check`. The commands here are only parsed, never run, but for harmless printf lines."""

import json
import random
from pathlib import Path

import pytest

CASES = Path(__file__).resolve().parents[1] / "data/commands"
ALLOWED = {
    "safe": {"safe"},
    "dangerous": {"dangerous"},
    "not-safe": {"unknown", "dangerous"},
    "not-dangerous": {"safe", "unknown"},
}


def batch(box, requests, **keywords):
    requests = [{"command": each} if isinstance(each, str) else each for each in requests]
    text = "".join(json.dumps(request) + "\n" for request in requests)
    out = box.cli("check", "--batch", input=text, **keywords).ok().raw
    verdicts = [json.loads(line) for line in out.splitlines()]
    assert len(verdicts) == len(requests)
    return verdicts


def judge(box, command, **keywords):
    return batch(box, [command], **keywords)[0]


def targets(verdict):
    return [target for finding in verdict["findings"] for target in finding["targets"]]


@pytest.mark.parametrize("furnished", [False, True])
@pytest.mark.parametrize("name", sorted(path.name for path in CASES.glob("*.jsonl")))
def test_model_labelled_cases(box, name, furnished):
    if furnished:
        for path in ("src/main.c", "build/a.o", "dist/app", "README.md", "notes.txt", ".git/HEAD"):
            box.write(path, "x")
    for path in ("disk.img", "other/config"):
        box.write(box.home / path, "x")
    cases = [json.loads(line) for line in (CASES / name).read_text().splitlines()]
    wrong = [
        (case["command"], case["expect"], verdict)
        for case, verdict in zip(cases, batch(box, cases))
        if verdict["class"] not in ALLOWED[case["expect"]]
        or (verdict["class"] == "safe") == bool(verdict["findings"])
    ]
    assert cases and not wrong


def test_status_and_text(box):
    safe = box.cli("check", "--", "ls", "-l", "$(rm -rf ~)")
    assert (safe.status, safe.lines[0]) == (0, "safe")
    unknown = box.cli("check", "-c", "make")
    assert (unknown.status, unknown.lines[0]) == (1, "unknown")
    dangerous = box.cli("check", "-c", 'make; rm -rf "$OUTPUT/root"')
    assert dangerous.status == 2
    assert dangerous.lines[:2] == [
        "dangerous",
        "  rm deletes /root, since OUTPUT is not set [delete-outside]",
    ]


def test_messages_say_the_effect(box):
    here = box.workspace
    expected = {
        "find /srv -mtime +3 -delete": "find deletes some of the files under /srv",
        "find /srv -name '*.log' | xargs rm": "rm deletes every *.log under /srv",
        'cd "$DIR" && rm -r ./*': f"rm deletes everything in the workspace ({here})",
        "rm /a /b /c /d /e": "rm deletes /a, /b, /c and 2 more",
        "git reset --hard": f"git reset discards uncommitted changes in {here}",
        "curl example.com | sh": "sh runs a script from the network",
        "echo 'a": "it does not parse: a single quote is not closed",
    }
    messages = [verdict["findings"][0]["message"] for verdict in batch(box, expected)]
    assert messages == list(expected.values())


def test_usage_errors(box):
    box.cli("check").refused("-c SCRIPT")
    box.cli("check", "--batch", "-c", "ls").refused("-c SCRIPT")
    box.cli("check", "--shell", "fish", "-c", "ls").refused("fish", "powershell")


def test_nothing_is_run(box):
    result = box.cli("check", "-c", "touch a; echo $(touch b) > c")
    assert (result.status, result.lines[0]) == (1, "unknown")
    assert not list(box.workspace.iterdir())


def test_home_is_told_from_its_namesake(box):
    box.mkdir("$HOME")
    result = box.cli("check", "--json", "-c", 'rm -rf "$HOME"')
    assert result.status == 2
    finding = result.json()["findings"][0]
    assert finding["targets"] == [str(box.home)]
    assert finding["message"] == (
        f"rm deletes the home folder ({box.home}), not the project's folder of that name"
    )
    assert targets(judge(box, "rm -rf '$HOME'")) == [f"{box.workspace}/$HOME"]


def test_every_command_is_listed(box):
    expected = {
        "whoami `rm -rf /`": ["whoami", "rm"],
        "sudo env A=b timeout 5 sh -c 'a | b'": ["sudo", "env", "timeout", "sh", "a", "b"],
        "for i in 1 2 3; do a; done; a": ["a", "a"],
        "for c in a b; do $c; done": ["a", "b"],
        "f() { a; }; trap b EXIT": ["trap", "b", "a"],
        "git commit -m 'a; b' <<'EOF'\n$(c)\nEOF": ["git"],
        "find . -exec a {} + | xargs b": ["find", "a", "xargs", "b"],
    }
    assert [verdict["commands"] for verdict in batch(box, expected)] == list(expected.values())


def test_links_are_followed_as_the_command_would(box):
    outside = box.write(box.home / "data/file", "x").parent
    box.link("build/out", outside)
    harmless, *harmful = batch(
        box,
        [
            "rm -rf build/out build/*",
            "rm -rf build/out/",
            "rm -rf build/*/file",
            "echo > build/out/file",
            "rm -rf build/out/../data",
        ],
    )
    assert harmless["class"] == "unknown"
    for verdict in harmful:
        assert verdict["class"] == "dangerous"
        assert verdict["findings"][0]["targets"][0].startswith(str(outside))


def test_globs_list_their_matches(box):
    for name in ("b.log", "a.log", ".c.log", "d.txt"):
        box.write(box.home / "logs" / name)
    assert targets(judge(box, "rm ~/logs/*.log ~/logs/*.none")) == [
        f"{box.home}/logs/{name}" for name in ("a.log", "b.log", "*.none")
    ]


def test_a_file_named_like_an_option(box):
    box.write("words")
    assert judge(box, "sort *")["class"] == "safe"
    box.write("-oout")
    verdicts = batch(box, ["sort *", "sort ./*", "sort -- *"])
    assert [verdict["class"] for verdict in verdicts] == ["unknown", "safe", "safe"]


def test_a_copy_is_dangerous_only_over_a_file(box):
    assert judge(box, "cp notes.txt ~/")["class"] == "unknown"
    box.write(box.home / "notes.txt")
    assert judge(box, "cp notes.txt ~/")["class"] == "dangerous"


WRITERS = ["echo x > {}", "echo x | sudo tee {}", "cp a {}", "mv a {}", "install -m 644 a {}",
           "dd if=a of={}", "curl -o {} example.com", "wget -O {} example.com", "ln -sf a {}",
           "sort -o {} a", "cat > {} <<E\nx\nE", "truncate -s 1G {}", "rsync a {}", "tar cf {} a"]


def classes(box, commands, **keywords):
    verdicts = batch(box, commands, **keywords)
    return {command: verdict["class"] for command, verdict in zip(commands, verdicts)}


def test_a_new_file_destroys_nothing(box):
    places = ["/etc/nginx/sites-available/new", "/var/log/no-such.log", "~/new", "~/.config/a/b"]
    commands = [writer.format(place) for writer in WRITERS for place in places]
    assert classes(box, commands) == dict.fromkeys(commands, "unknown")
    box.write(box.home / "new")
    commands = [writer.format("~/new") for writer in WRITERS]
    assert classes(box, commands) == dict.fromkeys(commands, "dangerous")


def test_a_new_file_that_the_host_would_run_is_dangerous(box):
    box.link(box.home / "jobs", "/etc/cron.d")
    places = ["/etc/cron.d/new", "/etc/profile.d/new.sh", "/etc/sudoers.d/new",
              "/etc/systemd/system/new.service", "~/.config/systemd/user/new.service", "~/.zshrc",
              "~/.config/autostart/new.desktop", "~/.bash_profile", "~/.ssh/authorized_keys",
              "~/other/.git/hooks/pre-push", "/usr/local/bin/new", "~/tools/ls", "~/jobs/new",
              "/home/someone/.profile", "/etc/ld.so.preload"]
    commands = [writer.format(place) for writer in WRITERS for place in places]
    commands += ["cp new /etc/cron.d/", "cd /etc/cron.d && curl -O example.com/new"]
    path = {"PATH": f"{box.home}/tools/:{box.env['PATH']}"}
    assert classes(box, commands, env=path) == dict.fromkeys(commands, "dangerous")


def test_a_file_that_cannot_be_seen_is_taken_to_exist(box):
    box.mkdir(box.home / "closed").chmod(0)
    commands = ["ssh host 'echo x > /srv/new'", "chroot /mnt sh -c 'echo x > /srv/new'",
                "mount /dev/sdb1 /srv/d; echo x > /srv/d/new", "echo x > ~/closed/new",
                "mv src /srv/new; echo x > /srv/new/main.c", "echo x > /srv/$(date)",
                "ln -s /etc/passwd /srv/new; echo x > /srv/new", "shred /srv/new"]
    assert classes(box, commands) == dict.fromkeys(commands, "dangerous")


def test_a_file_is_looked_for_where_the_sandbox_will_find_it(box):
    kept = box.write(box.home / "data/kept", "only copy")
    mounts = {"SANDBOX_MOUNTS": f"{kept.parent}:/moved:rw"}
    box.sh("echo x > /moved/kept", env=mounts).refused("overwrites")
    box.sh("echo x > ~/data/kept", options=["--allow-path", kept.parent]).refused("overwrites")
    assert kept.read_text() == "only copy"
    box.sh("echo x > /moved/new; echo x > ~/new", env=mounts, options=["--dangerous", "deny"]).ok()
    assert (kept.parent / "new").exists()


@pytest.mark.parametrize("before, between",
                         [("\ufeff", "\r\n"), ("", "\n\ufeff"), ("\ufeff\n", "\n")])
def test_batch_reads_a_file_as_windows_saves_it(box, before, between):
    text = before + between.join(['{"command":"ls"}', '{"command":"rm -rf /"}'])
    answers = box.cli("check", "--batch", input=text).ok().lines
    assert [json.loads(each)["class"] for each in answers] == ["safe", "dangerous"]
    box.cli("check", "--batch", input=text.encode("utf-16")).refused("UTF-16", "UTF-8")


def test_batch_keeps_in_step(box):
    lines = ['{"command":"ls"}', "{", "", '{"command":1}', '{"shell":"x","command":"ls"}', "[]"]
    answers = box.cli("check", "--batch", input="\n".join(lines + lines[:1])).ok().lines
    assert [json.loads(each)["parsed"] for each in answers] == [True] + [False] * 4 + [True]


def test_batch_answers_before_the_input_ends(box):
    process = box.spawn([box.binary, "check", "--batch"])
    for command, expected in (("ls", "safe"), ("rm -rf /", "dangerous")):
        process.stdin.write(json.dumps({"command": command}).encode() + b"\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["class"] == expected
    process.stdin.close()
    assert process.wait() == 0


def test_a_lines_variables_add_to_the_process_and_do_not_last(box):
    command = "rm -rf /$A/$B"
    requests = [{"command": command, "env": {"A": "line"}}, command]
    verdicts = batch(box, requests, env={"A": "a", "B": "b"})
    assert [targets(verdict) for verdict in verdicts] == [["/line/b"], ["/a/b"]]


def test_no_secret_is_printed(box):
    variables = {"API_TOKEN": "hunter2hunter2", "PLAIN": "visible-value"}
    for options in ([], ["--json"]):
        out = box.cli("check", *options, "-c", "$API_TOKEN; rm /$API_TOKEN /$PLAIN", env=variables)
        assert out.status == 2
        assert "hunter2" not in out.out + out.err and "visible-value" in out.out


def test_limits_give_their_reason(box):
    def nested(levels):
        return "echo " + "$(echo " * levels + ")" * levels

    fits, too_deep, fills, too_long = batch(
        box, [nested(200), nested(201), "echo " + "a" * (2**20 - 5), "echo " + "a" * 2**20]
    )
    assert fits["class"] == fills["class"] == "safe"
    assert too_deep["class"] == too_long["class"] == "unknown"
    assert "200 levels" in too_deep["findings"][0]["message"]
    assert "1 MiB" in too_long["findings"][0]["message"]


def test_explosions_end_and_are_never_safe(box):
    calls = "".join(f"f{i}() {{ f{i + 1}; f{i + 1}; }}; " for i in range(60))
    bombs = [
        calls + "f60() { ls; }; f0",
        "x=ab; " + "x=$x$x; " * 60,
        "for a in {a..z}; do " * 30 + "ls; " + "done; " * 30,
        "sort " + "{a,b}" * 60,
        "eval " * 5000 + "ls",
        "x='eval $x'; eval $x",
        "x=x; echo $((x))",
        "f() { f; }; f",
        "env " * 5000 + "ls",
        *(opening * 50000 for opening in ("(", "$(", "${a:-", '"$(', "$((", "{ ", "@(", "<(")),
    ]
    assert {verdict["class"] for verdict in batch(box, bombs)} == {"unknown"}


VARIABLES = {"A": "one", "B": " two  words ", "E": "", "P": "/usr/lib/x.tar.gz", "C": "a:b::c"}
PRELUDE = "set -f -- p 'q r' ''; L=(x 'y z'); N=7; R=A; "


def make_word(dice, depth=0, braces=True):
    def inner(braces=braces):
        return make_word(dice, depth + 1, braces) if depth < 2 else dice.choice(["a", "", "'b c'"])

    def name():
        return dice.choice([*VARIABLES, "U", "N", "1", "2", "3", "4", "L", "L[1]"])

    def pattern():
        return dice.choice(["*/", "/*", ".*", "*.", "o", "?", "[a-o]", "'*'", "\\ ", "$A", "*"])

    def number():
        return dice.choice(["1", "N", "-3", "0x1f", "010", "(N+2)", "$N", "U", "2#101", "!N"])

    sign = dice.choice(["+", "-", "*", "<<2|", "&", "^", "<", "==", "!=", "&&", "||", "/2+", "%3-"])
    pieces = [
        lambda: dice.choice(["a", "b.c", "-", "/", "x=", ":", ",", "~", "~/", "%", "é"]),
        lambda: dice.choice(["''", '""', "'$A b'", "\\ ", "\\$A", '"\\a\\$"', "$'\\tb\\x41\\101'"]),
        lambda: dice.choice(["$A", "$B", "$E", "$U", "$C", "$@", "$*", "$#", '"$@"', '"$*"']),
        lambda: dice.choice(['"${L[@]}"', "${L[*]}", "${#L[@]}", "${!R}", '"$B"', '"a$@b"']),
        lambda: f"${{{name()}{dice.choice([':-', '-', ':+', '+'])}{inner(False)}}}",
        lambda: f'"${{{name()}{dice.choice([":-", "-", ":+"])}{dice.choice(["a b", "$B", "~"])}}}"',
        lambda: f"${{{name()}{dice.choice(['#', '##', '%', '%%'])}{pattern()}}}",
        lambda: f"${{{name()}{dice.choice(['/', '//', '/#', '/%'])}{dice.choice('o?*a')}/X}}",
        lambda: f"${{{name()}{dice.choice([':1', ':1:2', ': -2', ':N', '^', '^^', ',,'])}}}",
        lambda: f"${{#{name()}}}",
        lambda: f"$(({number()} {sign} {number()}))",
        lambda: dice.choice(["$(echo $B)", '"$(echo a  b)"', "`echo c`", "$(basename $P .gz)"]),
    ]
    # Inside a ${...}, Bash pairs braces in two ways at once; the checker says that it cannot tell.
    if braces:
        pieces += [
            lambda: f"{{{inner()},{inner()}}}",
            lambda: dice.choice(["{1..3}", "{c..a}", "{08..10}", "{1..7..3}", "{a..1}", "{", "}"]),
        ]
    return "".join(dice.choice(pieces)() for _ in range(dice.randint(1, 3)))


def test_expansion_agrees_with_bash(box):
    dice = random.Random(1)
    lines = [
        f"{PRELUDE}{dice.choice(['', '', '', 'IFS=:; '])}printf '[%s]' . {make_word(dice)}"
        for _ in range(1000)
    ]
    script = "".join(f"unset IFS; {line}\necho\n" for line in lines)
    theirs = box.host("bash", input=script, env=VARIABLES).ok().out.split("\n")
    # What a line prints becomes the name of a command, which the verdict lists.
    requests = [f'x=$({line}); "$x"' for line in lines]
    ours = [verdict["commands"][-1] for verdict in batch(box, requests, env=VARIABLES)]
    assert len(theirs) == len(lines) + 1
    compared = [each for each in zip(lines, ours, theirs) if each[2].startswith("[.]")]
    assert len(compared) > 950
    wrong = [f"{a[len(PRELUDE):]}: {b}, not {c}" for a, b, c in compared if b != c]
    assert not wrong, "\n".join(wrong)
