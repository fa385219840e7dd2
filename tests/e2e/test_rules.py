"""Command rules: what they match, and what deny, ask, allow and with do."""

import json
import re

import pytest
from support import engines, on
from support.network import Site
from support.policy import FILE, beyond
from support.settings import inline, ours, project
from support.waiting import wait_until

REASON = "Open a pull request."


def rules(*listed, **others):
    return ours(commands={"rules": list(listed)}, **others)


def rule(match, action=None, **more):
    return {"match": match, "action": action, **more}


def matches(box, settings, scripts, shell="bash"):
    """For each script, the strictest rule that matches, or None."""
    lines = "".join(json.dumps({"command": script, "shell": shell}) + "\n" for script in scripts)
    answers = box.cli("check", "--batch", *inline(settings), input=lines).ok().lines
    assert len(answers) == len(scripts)
    return {
        script: next(iter(json.loads(answer)["rules"]), None)
        for script, answer in zip(scripts, answers)
    }


PUSHES = r"""git push
git push --force origin main
/usr/bin/git push
git -C lib -c a=b --no-pager --git-dir=x push
make && git push || true
(cd lib; git push) | cat &
echo "$(git push)" `true`
diff <(git push) x
if true; then for x in a b; do git push $x; done; fi
up() { git push; }; up
verb=push; git $verb
g'i't "pu"sh
git {push,origin}
sh -c 'bash -lc "git push"'
eval 'git push'
echo 'git push' | sh
A=1 env -i B=2 nice timeout 5 sudo -u x command git push
echo origin | xargs git push
find . -name .git -exec git -C {} push \;
trap 'git push' EXIT
exec git push
git -C "$(cat where)" push""".splitlines()
MAY_PUSH = ['git "$(cat verb)"', "git $(cat words)", "$(cat program) push", "git pu?h", "git 'a"]
NO_PUSHES = r"""git status
git pushy
git log push
git stash push
git -C push status
git --no-pager log push
git commit -m "git push"
echo git push
legit push
# git push
git add "$(cat file)" *.c
git -C "$(cat where)" -c "$(cat setting)" status
eval "$(ssh-agent)"
"$(cat program)" status
./push.sh""".splitlines()


def test_a_denial_finds_its_command_wherever_it_is_nested(box):
    found = matches(box, rules(rule("git push *", "deny")), PUSHES + MAY_PUSH + NO_PUSHES)
    assert {script: match and match["certain"] for script, match in found.items()} == {
        **dict.fromkeys(PUSHES, True),
        **dict.fromkeys(MAY_PUSH, False),
        **dict.fromkeys(NO_PUSHES),
    }
    for shell, script in (("powershell", "Git.exe push; ls"), ("cmd", "dir && git.exe push")):
        assert matches(box, rules(rule("git push *", "deny")), [script], shell)[script]


@pytest.mark.parametrize(
    "match, hits, misses",
    [
        ("git push", ["git push", "git -C x push"], ["git push origin", "git"]),
        ("git push * --force*", ["git push a --force-with-lease"], ["git push --force a"]),
        ("* --force *", ["rm --force", "git push --force a"], ["rm -f", 'echo "$(cat x)"']),
        ("/bin/rm -rf /", ["rm -v -rf /", 'rm -rf "$(cat x)"'], ["rm -rf *", "rm -rf /a"]),
        ("kubectl delete *", ["kubectl -n prod delete pod"], ["kubectl get delete"]),
        ("cargo publish *", ["cargo +nightly publish"], ["cargo build publish"]),
        ("python* -m pip *", ["python3.11 -m pip x"], ["ipython -m pip"]),
        ("echo 'a b' '*'", ['echo "a b" \\*'], ["echo a b '*'", "echo 'a b' c"]),
        ("cat *.pem", ["cat a/b.pem", "cat *.pem", "cat *"], ["cat *.txt", "cat a.pem b"]),
    ],
)
def test_a_match_is_words_and_stars(box, match, hits, misses):
    found = matches(box, rules(rule(match, "ask")), hits + misses)
    assert [script for script, each in found.items() if each] == hits


def test_only_a_lone_known_command_is_allowed_or_given_anything(box):
    box.env["PACKAGE"] = "left-pad"
    alone = ["npm install", " npm install 'a b' \"c\"\n", "npm install; ", "npm install # x"]
    alone += ["npm --silent --prefix lib install a", "npm install >/dev/null 2>&1"]
    others = ["npm install && x", "npm install; x", "npm install\nx", "npm install | x"]
    others += ["npm install &", "(npm install)", "! npm install", "npm install > file"]
    others += ["A=1 npm install", "./npm install", "/usr/bin/npm install", "env npm install"]
    others += ["npm install $PACKAGE", "npm install $(x)", "npm install *", "npm install ~/x"]
    others += ["npm install <(x)", "npm install <<<x", "npm {install,x}", "sh -c 'npm install'"]
    others += ["npm() { x; }; npm install", "npm --prefix install exec x", "npm -x install y"]
    others += ["npm install\0; x", "npm install >&file", "npm install 'a"]
    for given in (rule("npm install *", "allow"), {"match": "npm install *", "with": {}}):
        found = matches(box, rules(given), alone + others)
        assert [script for script, match in found.items() if match] == alone


@on("native", users=["ordinary"], verbs=("run", "exec"))
def test_a_denial_stops_the_whole_line_and_says_why(box):
    file = box.settings(rules(rule("touch no *", "deny", reason=REASON + "\x1b[2J")))
    allowed = inline(rules(rule("touch *", "allow")))
    result = box.run(options=[*allowed, "--yes", "-q", "-c", "touch first; touch no"])
    assert "\x1b" not in result.refused(file, '"touch no *"', REASON).err
    box.run("touch", "no", options=allowed, env={"QODER_SANDBOX": "0"}).refused(REASON)
    assert not list(box.workspace.iterdir())
    box.run("touch", "yes", "no").ok()
    record = json.loads(box.cli("log", "--json").ok().lines[0])
    assert record["decision"] == "refused" and REASON in record["reason"]
    told = box.cli("check", "touch", "no").out
    assert f'rule: touch no matches the deny rule "touch no *" in {file}: {REASON}' in told
    assert REASON in box.cli("plan", "--backend", "native", "--prompt").ok().out


def test_ask_needs_a_yes(box):
    box.settings(rules(rule("touch *", "ask", reason=REASON), rule("touch a", "allow")))
    box.run("touch", "a").refused(REASON, "--yes")
    box.run("touch", "a", options=["--unattended"]).refused(REASON, "nobody to ask")
    for answer, status in (("n", 125), ("y", 0)):
        assert not (box.workspace / "a").exists()
        terminal = box.terminal("touch", "a")
        terminal.expect(r"\[y/N\]")
        terminal.send(answer + "\n")
        assert terminal.wait() == status and REASON in terminal.output
    assert box.run("touch", "b", options=["--yes"]).ok() and (box.workspace / "b").exists()


def test_allow_spares_the_question_and_the_review_but_not_the_sandbox(box, servers):
    victim = box.write(box.home / "victim/file").parent
    reviewer = servers.tcp(handle=lambda connection: asked.append(connection.recv(1)))
    asked = []
    review = {"url": f"http://127.0.0.1:{reviewer.port}/v1", "model": "any"}
    box.run("rm", "-rf", victim, options=["--dangerous", "ask"]).refused("--yes")
    box.settings(rules(rule("rm *", "allow")))
    box.run("rm", "-rf", victim, options=["--dangerous", "ask", *inline(ours(review=review))]).ok()
    box.run("rm", "-rf", victim, options=["--dangerous", "deny"]).refused("denied")
    box.run("rm", "-rf", victim, options=["--escalate"]).refused("--yes")
    assert victim.exists() and not asked


@on(users=["root"], verbs=("exec",))
def test_with_gives_one_command_its_paths_in_a_sandbox_of_its_own(box):
    store = box.write(box.home / "store/file", "stored\n").parent
    box.write("copy.sh", f"cp {store}/file {store}/copy && echo $SANDBOX $GIVEN")
    given = {"allowedPaths": ["~/store"], "setEnv": {"GIVEN": "yes"}}
    box.settings(rules({"match": "sh copy.sh", "with": given, "reason": REASON}))
    watch = f"while ! [ -e stop ]; do cat {store}/file >>seen; sleep 0.05; done; touch stopped"
    warm = box.sh(f"({watch}) >/dev/null 2>&1 & echo $SANDBOX").ok().out.strip()
    result = box.run("sh", "copy.sh").ok()
    assert result.out.split()[1:] == ["yes"] and warm not in result.out and REASON in result.err
    (store / "copy").unlink()
    assert box.run(options=["-c", "sh copy.sh; true"]).out == ""
    assert box.sh("touch stop; echo $SANDBOX").ok().lines == [warm]
    wait_until((box.workspace / "stopped").exists)
    assert not (store / "copy").exists() and (box.workspace / "seen").read_text() == ""


def test_only_the_install_gets_the_registry(box, servers):
    site = Site(box, servers)
    preset = ours(network={"allowDomains": [f"*.{engines.OUTSIDE_NAME}", engines.OUTSIDE_NAME]})
    preset["qodersbx"]["network"]["allowDomains"].append(engines.OUTSIDE_ADDRESS)
    box.write(box.home / ".qoder/qodersbx/presets/registry.json", preset)
    given = {"match": "curl -f *", "with": {"presets": ["registry"]}}
    box.settings(rules(given, network={"mode": "off"}))
    box.run("curl", "-f", site.url()).ok()
    assert box.run("curl", site.url()).status
    assert box.run("curl", "-f", site.url(), options=["--network", "off"]).status
    assert "preset registry" in box.run("curl", "-f", "x", options=["--dry-run"]).ok().out


def test_with_commits_where_nothing_else_can(box):
    box.repository()
    box.write(box.home / ".gitconfig", "[user]\nname = Someone\nemail = someone@example.org\n")
    box.settings(rules({"match": "git commit *", "with": {"vcs": "writable"}}))
    assert box.run("git", "tag", "v1").status
    box.run(options=["-c", 'git commit --allow-empty -m "Second commit"']).ok()
    assert "Second commit" in box.git("log").out


def test_a_project_may_only_restrict_until_it_is_trusted(box):
    box.repository()
    store = box.write(box.home / "store/file", "stored\n")
    given = {"readOnlyPaths": ["~/store"]}
    listed = [rule("false", "deny"), {"match": "cat *", "with": given}]
    project(box, rules(*listed, rule("head *", "ask", **{"with": given})))
    box.run("false").refused("deny rule")
    box.run("head", store).refused("ask rule")
    for result in (box.run("cat", store), box.run("head", store, options=["--yes"])):
        assert result.status == 1 and "qodersbx trust" in result.err
    assert '"cat *" with {"readOnlyPaths":["~/store"]}' in box.cli("trust").ok().out
    assert box.run("cat", store).ok().lines == ["stored"]
    inner = box.repository("inner")
    box.run("false", cwd=inner).refused("deny rule")
    assert box.run("cat", store, cwd=inner).status == 1
    project(box, rules({"match": "cat *", "with": {"readOnlyPaths": ["~"]}}))
    assert box.run("cat", store).status == 1


@pytest.mark.parametrize(
    "given, cause",
    [
        ("git push", "expected a rule"),
        ({"action": "deny"}, 'needs a "match"'),
        ({"match": "ls", "acton": "deny"}, 'no "acton"'),
        (rule("ls", "forbid"), "choose deny, ask or allow"),
        (rule("curl * | sh", "deny"), "can never match"),
        (rule("Bash(git push:*)", "deny"), "can never match"),
        (rule("echo 'a", "deny"), "can never match"),
        (rule("git\u00a0push *", "deny"), "no-break space"),
        (rule("git push\u200b *", "deny"), "invisible character"),
        (rule("\x1b[32mgit push *", "deny"), "invisible character"),
        (rule("a " * 61, "deny"), "at most 60"),
        (rule("ls", "deny", reason=1), "must be a string"),
        ({"match": "ls", "with": ["npm"]}, "must be an object"),
        ({"match": "ls", "with": {"preset": ["npm"]}}, "nearest known one is presets"),
        ({"match": "ls", "with": {"vcs": "open"}}, "qodersbx.vcs"),
        ({"match": "ls", "with": {"readOnlyPaths": ["$HOME"]}}, "no variable"),
        ({"match": "ls", "with": {"commands": {"dangerous": "contain"}}}, "cannot hold"),
    ],
)
def test_a_rule_that_cannot_work_stops_the_run(box, given, cause):
    file = box.settings("\n" + json.dumps(rules(given)))
    box.run("true").refused(file, "line 2", cause)


def test_a_pattern_in_an_exact_list_points_to_rules(box):
    box.settings(ours(commands={"deny": ["git push *"]}))
    assert "qodersbx.commands.rules" in box.run("true").ok().err


def test_the_hooks_command_meets_the_rules_and_the_policy(box, policy):
    box.repository()
    given = {"match": "touch *", "with": {"allowedPaths": ["~"]}}
    box.settings(rules(given, backend="native"))
    policy.require(paths=[], rules=[rule("git push *", "deny", reason=REASON)])

    def hooked(script):
        request = json.dumps({"tool_name": "Bash", "tool_input": {"command": script}})
        answer = box.cli("hook", "claude", input=request).ok().json()
        return box.host("sh", "-c", answer["hookSpecificOutput"]["updatedInput"]["command"])

    hooked("git status").ok()
    hooked("git status && git push").refused(FILE, REASON)
    beyond(hooked("touch ../out"), "paths").refused('the rule "touch *"')
    assert not (box.home / "out").exists()


def test_an_agents_shells_meet_the_rules_and_the_policy_of_the_moment(box, policy):
    store = box.write(box.home / "store/file", "stored\n")
    box.write(box.home / "open/file", "open\n")
    settings = rules({"match": "cat *", "with": {"readOnlyPaths": ["~/store"]}}, backend="native")
    settings["qodersbx"]["readOnlyPaths"] = ["~/open"]
    box.settings({**settings, "security": {"toolSandboxing": True}})
    loop = 'while read -r line; do "$SHELL" -c "$line" </dev/null 2>&1; echo "<$?>"; done'
    agent = box.spawn([box.binary, "agent", "/bin/sh", "-c", loop], text=True)

    def typed(script):
        print(script, file=agent.stdin, flush=True)
        said = ""
        while not re.search(r"<\d+>\n$", said):
            said += agent.stdout.readline() or pytest.fail(agent.stderr.read())
        return said

    assert "stored\n<0>" in typed(f"cat {store}") and "<1>" in typed(f"head {store}")
    assert "open\n<0>" in typed(f"cat {box.home}/open/file")
    policy.require(denyPaths=["~/store"], rules=[rule("id", "deny", reason=REASON)])
    assert "stored" not in typed(f"cat {store}") and REASON in typed("id")
    policy.require(paths=[])
    assert f"require.paths in {FILE}" in typed("true")
