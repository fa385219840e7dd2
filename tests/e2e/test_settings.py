"""The layers of settings, their spellings and faults, and the workspace."""

import json
import os

import pytest

from support import on
from support.settings import Plan, inline, ours, project, sandbox


@pytest.mark.parametrize(
    "setting, options, variable, enabled, backend",
    [
        (None, [], None, True, None),
        (False, [], None, False, None),
        (False, [], "  ", False, None),
        (False, ["-s"], None, True, None),
        (False, ["--backend", "runsc"], None, True, "runsc"),
        (False, ["--unattended"], "0", True, None),
        ("podman", [], " TRUE ", True, "podman"),
        ("podman", ["--backend", "runsc"], "1", True, "runsc"),
        ("podman", ["--backend", "runsc"], "Native", True, "native"),
        ("podman", ["-s"], "false", False, None),
        ("sandbox-exec", inline(ours(backend="native")), None, True, "native"),
        ({"enabled": False, "command": "runsc"}, ["-s"], None, True, "runsc"),
        ({"command": "runsc"}, inline({"tools": {"sandbox": True}}), None, True, "runsc"),
    ],
)
def test_is_it_on_and_which_backend(box, setting, options, variable, enabled, backend):
    if setting is not None:
        box.settings({"tools": {"sandbox": setting}})
    plan = Plan(box, *options, env={"QODER_SANDBOX": variable})
    assert plan["enabled"] is enabled
    assert not backend or plan["backend"] == backend


def test_the_environment_says_when_it_overrides_a_flag(box):
    err = Plan(box, "-q", "--backend", "runsc", env={"QODER_SANDBOX": "native"}).err
    assert err == "qodersbx: QODER_SANDBOX=native overrides --backend\n"
    assert not Plan(box, "--backend", "native", env={"QODER_SANDBOX": "native"}).err
    box.cli("plan", env={"QODER_SANDBOX": "yes"}).refused("QODER_SANDBOX", "false", "podman")


def test_the_order_of_images(box):
    def image(*options, **variables):
        env = {"QODER_SANDBOX_IMAGE_DEFAULT": "default:1", **variables}
        return Plan(box, "--backend", "podman", *options, env=env)["image"]

    digest = "variable@sha256:" + "a" * 64
    assert image(QODER_SANDBOX_IMAGE="") == "default:1"
    box.settings(sandbox(image="file:1"))
    assert image() == "file:1"
    assert image("--image", "flag:1") == "flag:1"
    assert image("--image", "flag:1", QODER_SANDBOX_IMAGE=digest) == digest


def test_lists_replace_but_deny_lists_and_flags_add(box):
    low, high, flat, flag = (box.mkdir(box.root / name) for name in ("low", "high", "flat", "flag"))
    secrets = [box.write(name) for name in ("a", "b")]
    box.settings({**sandbox(allowedPaths=[str(low)]), **ours(denyPaths=["a"])})
    assert Plan(box).access(low) == "read-write"
    both = {"sandbox": {"allowedPaths": [str(high)]}, "sandboxAllowedPaths": [str(flat)]}
    plan = Plan(box, *inline({"tools": both, **ours(denyPaths=["b"])}), "--allow-path", flag)
    assert [plan.access(path) for path in (low, high, flat, flag)] == [None] + ["read-write"] * 3
    assert [plan.access(path) for path in secrets] == ["hidden"] * 2


def test_spellings_of_the_network(box):
    box.settings({"tools": {"sandboxNetworkAccess": True}})
    assert Plan(box)["network"] == "full"
    box.settings({"tools": {"sandboxNetworkAccess": True, "sandbox": {"networkAccess": False}}})
    assert Plan(box)["network"] == "off"
    assert Plan(box, *inline({"tools": {"sandboxNetworkAccess": True}}))["network"] == "full"
    box.settings({**sandbox(networkAccess=False), **ours(network={"allowDomains": ["a.test"]})})
    assert Plan(box)["network"] == "proxied"


def test_where_relative_paths_start(box):
    box.mkdir(".git")
    in_file, in_flag, dollar = box.write("a"), box.write("sub/b"), box.mkdir(box.root / "$HOME")
    box.settings(ours(denyPaths=["a"]))
    plan = Plan(box, "--deny-path", "b", "--read-path", dollar, cwd="sub")
    assert plan.access(in_file) == plan.access(in_flag) == "hidden"
    assert plan.access(dollar) == "read-only"


def test_a_planted_file_cannot_stand_in_for_a_typed_path(box):
    secret = box.write(box.home / "data/secret")
    options = ["--read-path", "~/data", "--deny-path", "~/data/secret"]
    assert Plan(box, *options).access(secret) == "hidden"
    box.write("~/data/secret")
    box.cli("plan", *options).refused("~/data", "very name")
    planted = box.mkdir("$HOME")
    box.cli("plan", "--workspace", "$HOME").refused("very name")
    assert Plan(box, "--workspace", "./$HOME")["workspace"] == str(planted)


def test_a_glob_works_in_a_workspace_whose_name_looks_like_one(box):
    key = box.write(box.home / "a[1]\\*/x.key")
    box.settings(ours(denyPaths=["*.key"]))
    assert Plan(box, cwd=key.parent).access(key) == "hidden"


def test_the_config_folder_moves_and_settings_may_be_piped(box):
    box.settings(ours(backend="podman"))
    moved = box.write(box.root / "config/settings.json", ours(backend="native")).parent
    assert Plan(box, env={"QODER_CONFIG_DIR": moved})["backend"] == "native"
    script = '"$0" plan --json --settings <(echo "$1")'
    result = box.host("bash", "-c", script, box.binary, json.dumps(ours(backend="runsc")))
    assert result.ok().json()["backend"] == "runsc"


def test_gemini_variables(box):
    data, cache = box.mkdir(box.root / "data"), box.mkdir(box.root / "cache")
    mounts = f"{data}, {cache}::rw,{data}:/mnt/data"
    plan = Plan(box, env={"SANDBOX_MOUNTS": mounts, "SANDBOX_ENV": "A=1", "SANDBOX_FLAGS": "-x"})
    assert plan.access(data) == plan.access("/mnt/data") == "read-only"
    assert plan.access(cache) == "read-write"
    assert "A" in plan["env"]["passed"] and "SANDBOX_FLAGS is ignored" in plan.err
    box.cli("plan", env={"SANDBOX_MOUNTS": f"{data}:/a:rx"}).refused("SANDBOX_MOUNTS", "ro|rw")
    assert "hush" not in box.cli("plan", env={"SANDBOX_ENV": "A=b,hush"}).refused().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_people_save_them(box, encoding):
    hidden = box.write("项目é")
    text = """// mine
        {"theme": 1, "theme": 2, "tools": {"core": [], /* é */ "sandbox": "RUNSC",},
         "qodersbx": {"denyPaths": ["项目é",]}}"""
    box.settings(text.replace("\n", "\r\n").encode(encoding))
    plan = Plan(box)
    assert plan["backend"] == "runsc" and plan.access(hidden) == "hidden" and not plan.err


@pytest.mark.parametrize(
    "text, words",
    [
        ('{"tools": {\n"sandbox": tr', ["line 2"]),
        ("[]", ["line 1", "expected an object"]),
        ('{"tools": {"sandbox": {\n\n"networkAccess": "never"}}}', ["line 3", ".networkAccess"]),
        ('{"tools": {"sandbox": true,\n"sandbox": false}}', ["line 2: tools.sandbox", "repeated"]),
        ('{"qodersbx": {},\n"qodersbx": {}}', ["line 2: qodersbx", "repeated"]),
        ('{"qodersbx": {"setEnv": {"A": "", "A": ""}}}', ["qodersbx.setEnv.A", "repeated"]),
        ('{"qodersbx": {"denyPaths": "a"}}', ["qodersbx.denyPaths", "expected a list"]),
        ('{"qodersbx": {"denyPaths": ["a\\u0000b"]}}', ["qodersbx.denyPaths", "NUL"]),
        ('{"qodersbx": {"denyPaths": ["$NOT_SET/a"]}}', ["line 1: qodersbx.denyPaths", "NOT_SET"]),
        ('{"x": ' + "[" * 64 + "]" * 64 + "}", ["64 levels"]),
        (json.dumps(ours(denyPaths=["a"] * 2001)), ["2000 paths"]),
        (" " * 2**20 + "{}", ["1 MiB"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_broken_file_stops_the_run(box, text, words):
    box.cli("plan").ok()
    box.cli("plan", "--settings", box.write("given.json", text)).refused("given.json", *words)
    path = project(box, text)
    box.cli("plan").refused(path, *words)


def test_unknown_keys_name_the_nearest(box):
    box.settings({"qodersbx.vcs": "hidden", **ours(denyPath=[], allowDomains=[]), "model": "x"})
    lines = Plan(box, "-q").err.splitlines()
    assert len(lines) == 3 and "nested objects" in lines[0]
    assert lines[1].endswith("qodersbx.denyPaths")
    assert lines[2].endswith("qodersbx.network.allowDomains")
    box.settings(ours(**{f"k{number}": 0 for number in range(50000)}))
    assert len(Plan(box).err.splitlines()) < 10


def test_a_project_file_may_be_a_trap(box):
    path = box.mkdir(".qoder") / "settings.json"
    os.mkfifo(path)
    box.cli("plan").refused(path, "not a regular file")
    path.unlink()
    box.link(path, box.write(box.root / "elsewhere.json", "{}"))
    box.cli("plan").refused(path, "leads out of the workspace")
    path.unlink()
    target, hidden = box.write("shared.json", ours(denyPaths=["a"])), box.write("a")
    box.link(path, "../shared.json")
    plan = Plan(box)
    assert plan.access(hidden) == "hidden" and plan.access(target) == "read-only"


def test_settings_in_the_workspace_are_read_only(box):
    dotfile, given = box.write("qoder.json", "{}"), box.write("given.json", "{}")
    preset = box.write("mine.json", "{}")
    assert Plan(box).access(dotfile) is None
    box.link(box.home / ".qoder/settings.json", dotfile)
    box.link(box.home / ".qoder/qodersbx/presets/mine.json", preset)
    plan = Plan(box, "--settings", "given.json", "--preset", "mine")
    assert plan.access(dotfile) == plan.access(given) == plan.access(preset) == "read-only"


@on("native")
def test_the_workspace_is_the_nearest_marked_folder(box):
    def workspace(*options, cwd):
        return Plan(box, *options, cwd=cwd)["workspace"]

    deep = box.mkdir("a/b/c")
    box.settings({})
    assert workspace(cwd=deep) == str(deep)
    box.mkdir(".git")
    assert workspace(cwd=deep) == str(box.workspace)
    assert workspace("--workspace", "..", cwd=deep) == str(deep.parent)
    box.mkdir("a/.qoder")
    assert workspace(cwd=box.link(box.root / "link", deep)) == str(box.workspace / "a")
    deep.parent.chmod(0o1777)
    assert workspace(cwd=deep) == str(deep)
    if os.geteuid() == 0:
        deep.parent.chmod(0o755)
        os.chown(deep.parent, 54321, 54321)
        assert workspace(cwd=deep) == str(deep)


def test_the_home_folder_must_be_named(box):
    box.settings(ours(backend="runsc"))
    for folder in (box.home, box.root, "/"):
        box.cli("plan", cwd=folder).refused(folder, "--workspace")
    plan = Plan(box, "--workspace", box.home, cwd=box.home)
    assert plan["workspace"] == str(box.home) and "trust" not in plan.err


def test_an_enclosing_workspace_only_denies(box):
    secret = box.write("inner/secret")
    project(box, {**sandbox(networkAccess=True), **ours(denyPaths=["inner/secret"])})
    box.cli("trust").ok()
    box.write("inner/.qoder/settings.json", ours(denyPaths=[]))
    box.cli("trust", cwd="inner").ok()
    plan = Plan(box, cwd="inner")
    assert plan["workspace"] == str(secret.parent) and plan["network"] == "off"
    assert plan.access(secret) == "hidden"
