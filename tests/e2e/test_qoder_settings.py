"""Qoder CLI's folders, the keys of its own that restrict, and values as it reads them."""

import json
import re

import pytest

from support import agents, on
from support.probing import SECRET, inside
from support.settings import Plan, inline, ours, project, sandbox


def denying(*rules):
    return {"permissions": {"deny": list(rules)}}


def blocking(*names):
    return {"security": {"environmentVariableRedaction": {"blocked": list(names)}}}


@pytest.mark.parametrize(
    "variables, folder",
    [
        ({"QODER_CLI_HOME": "/q"}, "q/.qoder"),
        ({"GEMINI_CLI_HOME": "/g"}, "g/.qoder"),
        ({"QODER_CONFIG_DIR_NAME": "team é"}, "home/team é"),
        ({"QODER_CLI_HOME": "/q", "GEMINI_CLI_HOME": "/g", "QODER_CONFIG_DIR_NAME": "n"}, "q/n"),
        ({"QODER_CLI_HOME": "", "GEMINI_CLI_HOME": "/g"}, "home/.qoder"),
        ({"QODER_CONFIG_DIR": "/c", "QODER_CLI_HOME": "/q", "QODER_CONFIG_DIR_NAME": "n"}, "c"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_users_folder_holds_settings_and_presets_and_is_hidden(box, variables, folder):
    for name, value in variables.items():
        box.env[name] = f"{box.root}{value}" if value.startswith("/") else value
    folder, denied = box.root / folder, box.write("denied")
    box.settings(ours(backend="podman"))
    box.write(folder / "settings.json", ours(backend="bwrap", presets=["mine"]))
    box.write(folder / "qodersbx/presets/mine.json", ours(denyPaths=["denied"]))
    plan = Plan(box, "--allow-path", folder.parent)
    assert plan["backend"] == "bwrap" and plan.access(denied) == plan.access(folder) == "hidden"


@pytest.mark.heavy
def test_the_real_qoder_cli_reads_the_same_files_and_gets_the_hook(box, isolated):
    def settings_read_by(*command):
        log = box.root / "calls"
        box.host("strace", "-f", "--seccomp-bpf", "-eopenat,openat2", "-o", log, *command).ok()
        found = re.findall(rf'"({box.root}/[^"]*/settings[.a-z]*json)"', log.read_text())
        return set(found) & {str(path) for path in files}

    agents.put_on_path(box, "qodercli")
    box.env.update(GEMINI_CLI_HOME=str(box.root / "moved"), QODER_CONFIG_DIR_NAME="team")
    files = [
        box.write(parent / folder / name, {})
        for parent in (box.home, box.root / "moved", box.workspace)
        for folder in (".qoder", "team")
        for name in ("settings.json", "settings.local.json")
    ]
    theirs = settings_read_by("qodercli", "mcp", "list")
    assert len(theirs) == 3 and settings_read_by(box.binary, "plan") == theirs
    box.cli("hook", "qoder", "--install").ok()
    (hooked,) = [path for path in files if "hook qoder" in path.read_text()]
    assert hooked == box.root / "moved/team/settings.json" and str(hooked) in theirs


def test_a_renamed_project_folder_marks_the_workspace_and_is_trusted(box):
    granted, deep = box.mkdir(box.root / "granted"), box.mkdir("a/b")
    box.write("team/settings.local.json", sandbox(allowedPaths=[str(granted)]))
    recipe = box.write("team/sandbox.Dockerfile", "FROM scratch\n")
    project(box, ours(vcs="hidden"))
    box.mkdir("a/.qoder")
    box.env["QODER_CONFIG_DIR_NAME"] = "team"
    plan = Plan(box, cwd=deep)
    assert plan["workspace"] == str(box.workspace) and plan.access(granted) is None
    assert str(recipe.parent) in plan.err
    shown = box.cli("trust", cwd=deep).ok().out
    assert str(recipe) in shown and "vcs" not in shown
    assert Plan(box, cwd=deep).access(granted) == "read-write"
    recipe.write_text("FROM other\n")
    assert Plan(box, cwd=deep).access(granted) is None


@on(users=["ordinary", "root"])
def test_a_renamed_project_folder_is_read_only(box):
    folders = [box.mkdir(name) for name in ("team", "sub/team", ".qoder")]
    writes = [f"touch {folder}/settings.local.json" for folder in folders]
    inside(box, works=writes[:2])
    inside(box, fails=writes, env={"QODER_CONFIG_DIR_NAME": "team"})


@pytest.mark.parametrize("name", ["a/b", "..", " a", "a.", ".GIT", "a*", "e\u0301"])
def test_a_name_that_qoder_cli_would_refuse_or_change_is_refused(box, name):
    box.cli("plan", env={"QODER_CONFIG_DIR_NAME": name}).refused("QODER_CONFIG_DIR_NAME")


def test_a_home_variable_does_not_let_a_command_write_the_users_settings(box):
    box.cli("plan", env={"QODER_CLI_HOME": "~/q"}).refused("QODER_CLI_HOME", "in full")
    box.env["GEMINI_CLI_HOME"] = str(box.workspace / "agent")
    planted = box.write(box.root / "shared/settings.json", sandbox(enabled=False)).parent
    box.sh('mkdir agent && ln -s "$1" agent/.qoder', planted).ok()
    box.cli("plan").refused("GEMINI_CLI_HOME", "QODER_CONFIG_DIR")
    assert not Plan(box, env={"QODER_CONFIG_DIR": planted})["enabled"]


@on(verbs=("run", "exec"))
def test_what_qoders_own_keys_forbid_holds_without_trust(box):
    box.write("s.txt", SECRET)
    box.write("docs/a", "kept")
    box.env.update(TEAM=SECRET, Region=SECRET, OTHER="passed")
    probes = [f"grep {SECRET} s.txt", '[ "$TEAM" ]', '[ "$Region" ]', "touch docs/b"]
    inside(box, works=probes)
    box.settings(blocking("REGION"))
    project(box, {**denying("Read(./s.txt)", "Edit(/docs/**)"), **blocking("TEAM")})
    prints = {"cat docs/a": "kept", "echo $OTHER": "passed"}
    result = inside(box, fails=[*probes, "mv docs moved"], prints=prints)
    assert "trust" not in result.err
    inside(box, works=[probes[1], probes[3]], options=["-e", "TEAM", "--allow-path", "docs"])


TREE = ["s", "a/s", "a/b/s", "a/x.pem", "routes/$id", "f(1)", "../s"]


@pytest.mark.parametrize(
    "pattern, in_project, in_users",
    [
        ("./s", ["s"], None),
        ("/s", ["s"], ["../s"]),
        ("~/s", ["../s"], None),
        ("/{home}/s", ["../s"], None),
        ("/$HOME/s", ["../s"], None),
        ("s", ["s", "a/s", "a/b/s"], None),
        ("*.pem", ["a/x.pem"], None),
        ("a/*/s", ["a/b/s"], None),
        ("./a/**", ["a"], None),
        ("b/", ["a/b"], None),
        ("./routes/$id", ["routes/$id"], None),
        ("./${{UNSET:-a}}/s", ["a/s"], None),
        ("./f\\(1\\)", ["f(1)"], None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_rules_pattern_means_what_it_does_to_qoder_cli(box, pattern, in_project, in_users):
    def hidden():
        mounts = Plan(box, "--backend", "native", "--read-path", box.home / "s")["mounts"]
        return {mount["path"] for mount in mounts if mount["access"] == "hidden"} - before

    def paths(names):
        return {str((box.workspace / name).resolve()) for name in names}

    for name in TREE:
        box.write(name)
    before = set()
    before = hidden()
    rules = denying("Bash(rm:*)", "Read", "Read(*)", 7, f"Read({pattern.format(home=box.home)})")
    file = project(box, rules)
    assert hidden() == paths(in_project)
    file.unlink()
    box.settings(rules)
    assert hidden() == paths(in_users or in_project)


def test_rules_add_up_from_every_file_and_leave_trust_alone(box):
    files = [box.write(f"inner/{number}") for number in range(5)]
    box.settings(denying("Read(./0)"))
    project(box, denying("Read(/inner/1)"))
    box.write("inner/.qoder/settings.json", {**denying("Read(./2)"), **sandbox(networkAccess=True)})
    box.cli("trust", cwd="inner").ok()
    box.write("inner/.qoder/settings.local.json", denying("Write(3)"))
    plan = Plan(box, *inline({"permissions": {"deny": "Read(4)"}}), cwd="inner")
    assert [plan.access(file) for file in files] == [*["hidden"] * 3, "read-only", "hidden"]
    assert plan["network"] == "full" and not plan.err


def test_a_rule_against_all_edits_makes_the_workspace_read_only(box):
    inside(box, works=["touch new"])
    secret = box.write(".env")
    for pattern in ("/**", "**", "~/**", "//**"):
        project(box, denying(f"Edit({pattern})"))
        inside(box, fails=["touch new", "touch other"], works=["touch /tmp/new"])
        assert Plan(box).access(secret) == "hidden"


def test_an_entry_that_would_forbid_nothing_is_named(box):
    rules, names = ["read(./s)", "Edit (./s)", "Read(./s"], ["AWS_*", "TEAM.", "ＴＥＡＭ"]
    box.settings({**denying("ReadMcp(x)", *rules), **blocking("a.b-c", *names)})
    lines = Plan(box, "--quiet").err.splitlines()
    assert len(lines) == 6 and all(word in line for word, line in zip(names + rules, lines))


def test_a_projects_rule_cannot_spell_out_a_secret(box):
    box.write("probe/hush")
    project(box, denying("Read(./probe/$WORD)"))
    plan = Plan(box, env={"WORD": "hush"})
    assert "hush" not in plan.out + plan.err and "$WORD" in plan.err


@pytest.mark.parametrize(
    "value, enabled, backend",
    [
        (None, True, "podman"),
        ("true", True, "podman"),
        ("False", False, None),
        ("0", False, None),
        ("${ENGINE}", True, "runsc"),
        ("${UNSET:-false}", False, None),
        ("${UNSET:-}", True, "podman"),
        ({"enabled": "TRUE", "command": "$ENGINE", "image": None}, True, "runsc"),
        ({"enabled": None, "allowedPaths": [None, "${UNSET:-}"]}, True, "podman"),
    ],
    ids=lambda value: json.dumps(value),
)
def test_each_form_of_the_sandbox_key(box, value, enabled, backend):
    box.settings({**sandbox(command="podman"), "qodersbx": None})
    plan = Plan(box, *inline({"tools": {"sandbox": value}}), env={"ENGINE": "runsc"})
    assert plan["enabled"] == enabled and (not enabled or plan["backend"] == backend)


def test_variables_expand_in_values_but_not_in_a_shells_text(box, isolated):
    first, second = box.mkdir(box.home / "first"), box.mkdir(box.home / "second")
    box.settings(
        {
            **sandbox(image="${IMG}:1", allowedPaths=["${X:-~/first}"], networkAccess="$OPEN"),
            **ours(setEnv={"A": "$IMG", "B": None}, commands={"deny": ["echo $IMG"]}),
        }
    )
    box.env.update(IMG="debian", OPEN="true", X="")
    plan = Plan(box, "--backend", "docker")
    assert (plan["image"], plan["network"]) == ("debian:1", "full")
    assert plan.access(first) == "read-write"
    plan = Plan(box, env={"X": second})
    assert (plan.access(first), plan.access(second)) == (None, "read-write")
    assert box.run("printenv", "A").ok().lines == ["$IMG"]
    box.cli("--backend", "native", "-c", "echo $IMG").refused("commands.deny")
    box.cli("plan", env={"IMG": None}).refused("tools.sandbox.image", "IMG is unset")
    assert SECRET not in box.cli("plan", env={"OPEN": SECRET}).refused('"$OPEN"').err


def test_a_projects_variables_wait_for_trust_which_covers_their_values(box):
    def image(**env):
        plan = Plan(box, "--backend", "docker", env=env)
        assert SECRET not in plan.out + plan.err
        return plan["image"], plan.err

    default, _ = image()
    project(box, sandbox(image="${IMG:-local}"))
    assert image() == ("local", "")
    used, line = image(IMG=SECRET)
    assert used == default and "tools.sandbox.image" in line and "trust" in line
    assert "debian" in box.cli("trust", env={"IMG": "debian"}).ok().out
    assert image(IMG="debian") == ("debian", "")
    for other in (SECRET, f"{SECRET} and no name"):
        used, line = image(IMG=other)
        assert used == default and "changed since" in line
    project(box, sandbox(image="registry.invalid/$MY_TOKEN"))
    assert image(MY_TOKEN=SECRET)[0] == default
    result = box.cli("trust", env={"MY_TOKEN": SECRET}).refused("MY_TOKEN", "secret")
    assert SECRET not in result.out + result.err


def test_a_mount_may_have_a_mode_and_no_target(box):
    data, cache = box.mkdir(box.root / "data"), box.mkdir(box.root / "cache")
    plan = Plan(box, env={"SANDBOX_MOUNTS": f"{data}:ro,{cache}:rw"})
    assert (plan.access(data), plan.access(cache)) == ("read-only", "read-write")
    box.cli("plan", env={"SANDBOX_MOUNTS": f"{data}:relative"}).refused("absolute TO")
