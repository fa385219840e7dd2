"""What project settings can do before and after `qodersbx trust`."""

import json

import pytest

from support.settings import Plan, ours, project, sandbox

OPEN = sandbox(networkAccess=True)


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_loosening_needs_trust(box, name):
    outside, dotenv = box.mkdir(box.root / "outside"), box.write(".env", "A=1")
    box.repository("nested")
    box.env["MY_TOKEN"] = "hush"
    box.settings(ours(backend="podman"))
    loose = ours(backend="native", unhidePaths=[".env"], passEnv=["MY_TOKEN"], vcs="writable")
    project(box, {**sandbox(networkAccess=True, allowedPaths=[str(outside)]), **loose}, name)

    def loosened(plan):
        return [
            plan["network"] == "full",
            plan["backend"] == "native",
            plan.access(outside) == "read-write",
            plan.access(dotenv) != "hidden",
            plan.access(box.workspace / "nested/.git") != "read-only",
            "MY_TOKEN" in plan["env"]["passed"],
        ]

    plan = Plan(box)
    assert not any(loosened(plan))
    assert plan.err.count("\n") == 1 and "qodersbx trust" in plan.err
    assert all(key in plan.err for key in ["networkAccess", "allowedPaths", *loose["qodersbx"]])
    assert str(outside) in box.cli("trust", "--dry-run").ok().out
    assert not any(loosened(Plan(box)))
    assert str(outside) in box.cli("trust").ok().out
    plan = Plan(box)
    assert all(loosened(plan)) and not plan.err
    box.cli("trust", "--revoke").ok()
    assert not any(loosened(Plan(box)))


def test_turning_off_needs_trust(box):
    project(box, {"tools": {"sandbox": False}})
    assert Plan(box)["enabled"]
    box.cli("trust").ok()
    assert not Plan(box)["enabled"]


def test_tightening_needs_none(box):
    secret, history = box.write("secret"), box.repository() / ".git"
    box.settings({**sandbox(enabled=False), **ours(network={"allowDomains": ["a.test"]})})
    tight = {"sandbox": "podman", "sandboxNetworkAccess": False}
    project(box, {"tools": tight, **ours(denyPaths=["secret"], vcs="hidden")})
    plan = Plan(box)
    assert plan["enabled"] and plan["backend"] == "podman" and plan["network"] == "off"
    assert plan.access(secret) == plan.access(history) == "hidden" and not plan.err


def test_the_users_own_choices_stand(box):
    secret, data = box.write("secret"), box.mkdir("data")
    strict = ours(denyPaths=["secret"], readOnlyPaths=["data"], backend="runsc")
    strict["qodersbx"]["network"] = {"mode": "none"}
    box.settings(strict)
    project(box, ours(denyPaths=[], readOnlyPaths=[], backend="docker", network={"mode": "off"}))
    plan = Plan(box)
    assert plan["backend"] == "runsc" and plan["network"] == "none"
    assert plan.access(secret) == "hidden" and plan.access(data) == "read-only"


def test_a_deny_entry_cannot_spell_out_a_secret(box):
    probe, cached = box.write("probe/hush"), box.write("cache/key")
    box.env.update(MY_TOKEN="hush", CACHE=str(cached.parent))
    project(box, ours(denyPaths=["probe/$MY_TOKEN", "$CACHE/key"]))
    plan = Plan(box)
    assert plan.access(cached) == "hidden" and "hush" not in plan.out + plan.err
    assert "qodersbx.denyPaths" in plan.err
    assert "hush" not in box.cli("trust").refused("MY_TOKEN", "secret").err
    project(box, ours(denyPaths=["probe/$MY_WORD"]))
    box.env["MY_WORD"] = "hush"
    box.cli("trust").ok()
    assert Plan(box).access(probe) == "hidden"


def test_only_our_keys_count(box):
    project(box, OPEN)
    box.cli("trust").ok()
    project(box, "// new\n" + json.dumps({"theme": "dark", **OPEN}, indent=4))
    project(box, {"permissions": {}}, "settings.local.json")
    assert Plan(box)["network"] == "full"


@pytest.mark.parametrize(
    "name, content",
    [
        ("settings.json", {**OPEN, **ours(passEnv=["A"])}),
        ("settings.local.json", ours(vcs="writable")),
        ("sandbox.Dockerfile", "FROM b\n"),
    ],
    ids=["key", "local", "recipe"],
)
def test_a_change_ends_trust(box, name, content):
    project(box, OPEN)
    project(box, "FROM a\n", "sandbox.Dockerfile")
    assert "FROM a" in box.cli("trust").ok().out
    assert Plan(box)["network"] == "full"
    project(box, content, name)
    plan = Plan(box, "--quiet")
    assert plan["network"] == "off" and "changed since" in plan.err


def test_trust_is_tied_to_where_paths_lead(box):
    cache, private = box.mkdir(box.root / "cache"), box.mkdir(box.root / "private")
    link = box.link("cache", cache)
    project(box, sandbox(allowedPaths=["cache", "later"]))
    assert str(cache) in box.cli("trust").ok().out
    assert Plan(box).access(cache) == "read-write"
    later = box.link("later", private)
    assert Plan(box).access(private) is None
    later.unlink()
    link.unlink()
    box.link("cache", private)
    plan = Plan(box)
    assert plan.access(private) is None and "lead elsewhere" in plan.err


def test_trust_is_tied_to_variables_and_to_the_workspace(box):
    first, second = box.mkdir(box.root / "first"), box.mkdir(box.root / "second")
    project(box, sandbox(allowedPaths=["$PLACE"]))
    box.cli("plan").ok()
    box.cli("trust").refused("PLACE")
    box.cli("trust", env={"PLACE": first}).ok()
    assert Plan(box, env={"PLACE": first}).access(first) == "read-write"
    assert Plan(box, env={"PLACE": second}).access(second) is None
    moved = box.workspace.rename(box.home / "moved")
    assert Plan(box, env={"PLACE": first}, cwd=moved).access(first) is None


def test_the_record(box):
    assert "no project settings" in box.cli("trust").ok().out
    project(box, {**OPEN, **ours(setEnv={"A": "hush"}, commands={"deny": ["\x1b[2J"]})})
    shown = box.cli("trust").ok().out
    assert "hush" not in shown and "\x1b" not in shown
    (record,) = box.state.glob("workspaces/*/trust.json")
    assert box.state.stat().st_mode & 0o777 == 0o700
    stored = json.loads(record.read_text())
    for unusable in ("{", {**stored, "version": stored["version"] + 1}):
        box.write(record, unusable)
        assert Plan(box)["network"] == "off"
    project(box, "{broken")
    box.cli("trust").refused("settings.json")
    box.cli("trust", "--revoke").ok()
    assert not record.exists()


def test_stored_trust_stays_valid_in_later_releases(box):
    project(box, {**OPEN, **ours(passEnv=["A", "B"], vcs="writable")})
    box.cli("trust").ok()
    (record,) = box.state.glob("workspaces/*/trust.json")
    assert json.loads(record.read_text())["content"].startswith("15b0c7fd277af5c2")
