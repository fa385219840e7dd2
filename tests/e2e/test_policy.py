"""The managed policy: its files, its doors, and what the subcommands say of it."""

import hashlib
import json
import os
import re
import subprocess

import pytest
from support import engines, on
from support.box import REPOSITORY
from support.network import Site
from support.policy import FILE, FOLDER, beyond
from support.settings import Plan, inline, ours, project
from support.waiting import wait_until

NO_PUSH = {"match": "git push *", "action": "deny", "reason": "Open a pull request."}


@pytest.fixture(autouse=True)
def on_native(box):
    box.settings(ours(backend="native"))


def plan(box, *options, **keywords):
    return box.cli("plan", *options, **keywords)


@on(users=["root"], verbs=("run", "exec"))
def test_a_sandbox_has_the_denials_and_no_more_than_is_required(box, policy):
    data = box.write(box.home / "data/open", "open\n").parent
    box.write(data / "private/key", "private\n")
    script = f"cat {data}/open {data}/private/key; touch ran"
    assert box.sh(script, options=["--read-path", data]).lines == ["open", "private"]
    (box.workspace / "ran").unlink()
    policy.require(paths=["~/data"], denyPaths=["~/data/private"], backends=[box.backend])
    beyond(box.sh(script, options=["--read-path", box.home]), "paths")
    assert not (box.workspace / "ran").exists()
    assert box.sh(script, options=["--read-path", data]).lines == ["open"]
    records = [json.loads(line) for line in (box.state / "audit.jsonl").read_text().splitlines()]
    [refusal] = [record for record in records if record["decision"] == "refused"]
    assert f"require.paths in {FILE}" in refusal["reason"] and script in refusal["command"]


def test_defaults_lie_below_the_users_settings_and_every_file_holds(box, policy):
    box.repository()
    policy.write({"defaults": ours(vcs="writable", limits={"timeout": "1m"}), "require": {}})
    policy.write({"defaults": ours(limits={"timeout": "2m"})}, "policy.d/10-team.json")
    first = policy.write({"require": {"domains": ["a.test", "b.test"]}}, "policy.d/20-a.json")
    second = policy.write({"require": {"domains": ["b.test", "c.test"]}}, "policy.d/30-b.json")
    policy.write("not JSON", "policy.d/30-b.json.dpkg-old")
    made = Plan(box, "--allow-domain", "b.test")
    assert made["limits"]["timeoutMs"] == 120_000 and len(made["policy"]) == 4
    assert made.access(box.workspace / ".git") == "read-write"
    beyond(plan(box, "--allow-domain", "a.test"), "domains", second)
    beyond(plan(box, "--allow-domain", "c.test"), "domains", first)
    box.settings(ours(backend="native", vcs="read-only"))
    assert Plan(box).access(box.workspace / ".git") == "read-only"


def test_a_ceiling_replaces_only_what_nobody_asked_for(box, policy):
    box.repository()
    box.settings({})
    limits = {"timeout": "200ms"}
    policy.require(vcs="hidden", limits=limits, backends=["runsc", "bwrap"], images=[])
    made = Plan(box)
    assert (made["backend"], made.access(box.workspace / ".git")) == ("bwrap", "hidden")
    assert box.cli("run", "sleep", "60").status == 124
    assert Plan(box, "--timeout", "100ms")["limits"]["timeoutMs"] == 100
    beyond(plan(box, "--vcs", "read-only"), "vcs")
    policy.require(backends=["runsc"], images=["host"])
    assert (Plan(box)["backend"], Plan(box)["image"]) == ("runsc", "host")


def test_no_way_leads_out_of_a_required_sandbox(box, policy):
    ways = [
        ([], {"QODER_SANDBOX": "0"}),
        (inline({"tools": {"sandbox": False}}), {}),
        (["--escalate", "--yes"], {}),
    ]

    def results(*more):
        return [box.cli("run", *more, *flags, "touch", "../out", env=env) for flags, env in ways]

    for required in ({"sandbox": True}, {"network": "off"}):
        policy.require(**required)
        for result in results() + results("--dry-run"):
            beyond(result, "sandbox")
        assert not (box.home / "out").exists()
    policy.require(sandbox=True, escalate=True)
    assert [result.status for result in results()] == [125, 125, 0]
    policy.require(sandbox=False, network="off", escalate=False)
    assert [result.status for result in results()] == [0, 0, 125]
    assert (box.home / "out").exists()


def test_paths_count_by_their_real_targets(box, policy):
    for name in ("data/sub", "data-old", "private", "store"):
        box.mkdir(box.home / name)
    box.link(box.home / "data/out", "../private")
    box.link(box.home / "in", "data/sub")
    box.link(box.home / "mine", "private")
    (box.home / "roots").symlink_to("store")
    policy.require(paths=["~/data", "~/mine", "~/roots"])
    for name in ("data", "in", "data/sub/..", "store", "project/sub"):
        plan(box, "--read-path", box.home / name).ok()
    for name in ("data/out", "data-old", "data/..", "mine", "private", "missing"):
        beyond(plan(box, "--read-path", box.home / name), "paths")
    beyond(plan(box, "--allow-path", ".vscode"), "paths")
    beyond(plan(box, "--workspace", box.home), "paths")
    beyond(plan(box, env={"SANDBOX_MOUNTS": f"{box.home}/private:{box.home}/data"}), "paths")
    beyond(plan(box, "--env-file", box.write(box.home / "private/.env", "A=1")), "paths")
    policy.require(workspaces=["~/project"])
    plan(box).ok()
    beyond(plan(box, "--workspace", box.home / "data"), "workspaces")


def test_home_does_not_move_the_bounds(box, policy):
    others = box.root / "others"
    (others / "data").mkdir(parents=True)
    policy.require(paths=["~/data"], denyPaths=["~/keys"])
    moved = {"HOME": others, "XDG_STATE_HOME": box.home / "state"}
    beyond(plan(box, "--backend=native", "--read-path", others / "data", env=moved), "paths")
    denied = box.cli("policy", "--json").ok().json()[0]["require"]["denyPaths"]
    assert denied == [f"{box.home}/keys", f"{engines.FOLDER}/user/keys"]


def test_no_grant_gets_round_a_guard_that_is_required(box, policy):
    box.repository()
    inner = box.mkdir("inner")
    box.write(".env", "TOKEN=made-up\n")
    policy.require(vcs="read-only", unhide=False)
    for options in (
        ["--allow-path", ".git"],
        ["--allow-path", ".git/refs"],
        ["--workspace", ".git"],
        ["--workspace", inner, "--allow-path", box.workspace],
    ):
        beyond(plan(box, *options), "vcs")
    ways = ["--read-path", ".env", "--allow-path", ".env", "--allow-path", box.home]
    mounted = {"SANDBOX_MOUNTS": f"{box.workspace}/.env:/mnt/env,{box.workspace}:/mnt/all:rw"}
    script = "cat .env /mnt/env /mnt/all/.env; touch .git/new /mnt/all/.git/new"
    assert "made-up" not in box.sh(script, options=ways, env=mounted).out
    assert not (box.workspace / ".git/new").exists()
    policy.require(unhide=[".env"])
    assert "made-up" in box.run("cat", ".env", options=["--unhide", ".env"]).ok().out


def test_a_request_for_what_is_denied_is_refused_and_a_wider_one_trimmed(box, policy):
    for path in (".env", "a/b/keys/x.env", box.home / "keys/x.env", box.home / "store/file"):
        box.write(path, "A=1\n")
    box.link(box.home / "linked", "store")
    paths = [".env", "**/keys/*.env", "~/keys/*.env", "~/linked"]
    policy.require(denyPaths=paths, denyDomains=["*.a.test", "repo.yarnpkg.com", "localhost:80"])
    for options in (
        ["--env-file", ".env"],
        ["--env-file", ".env", "--deny-path", ".env"],
        ["--env-file", "a/b/keys/x.env", "--deny-path", "a"],
        ["--env-file", box.home / "keys/x.env"],
        ["--read-path", box.home / "store/file"],
        ["--unhide", ".env"],
    ):
        beyond(plan(box, *options), "denyPaths")
    for options in (["--allow-domain", "b.a.test:1"], ["--allow-domain", "localhost:80"]):
        beyond(plan(box, *options), "denyDomains")
    plan(box, "--read-path", box.home / "keys", "--allow-domain", "*", "--preset", "npm").ok()
    assert "proxied, not full" in plan(box, "--network", "full").ok().err


def test_no_cache_and_no_folder_on_path_comes_in_past_the_paths(box, policy):
    files = [".npm/_cacache/entry", "private/file", "tools/bin/tool"]
    files = [str(box.write(box.home / name, "", 0o755)) for name in files]
    box.env["PATH"] += f":{box.home}/private:{box.home}/tools/bin"
    for paths, shown in ((["~/.npm", "~/private"], files), ([], files[2:])):
        policy.require(paths=paths)
        assert box.run("ls", *files, options=["--preset", "npm"]).lines == shown


def test_a_presets_key_counts_as_a_secret_only_where_it_comes_in(box, policy):
    gh = box.write(box.home / "bin/gh", "#!/bin/sh\necho made-up-token\n", 0o755)
    policy.require(secretVariables=False)
    presets = [f"--preset={path.stem}" for path in (REPOSITORY / "config/presets").glob("*.json")]
    plan(box, *presets).ok()
    box.env["PATH"] = f"{gh.parent}:{box.env['PATH']}"
    kept, handed = ["--preset", "github"], ["--preset", "github", "--network", "full"]
    for box.verb in ("run", "exec"):
        assert "made-up" not in box.run("printenv", "GH_TOKEN", options=kept).ok().out
        beyond(box.run("printenv", "GH_TOKEN", options=handed), "secretVariables")
    policy.require(secretVariables=["GH_TOKEN"])
    assert box.run("printenv", "GH_TOKEN", options=handed).lines == ["made-up-token"]


def test_init_leaves_out_what_it_forbids(box, policy):
    for name in ("package-lock.json", "uv.lock"):
        box.write(name, "{}")
    box.write(".devcontainer/Dockerfile", "FROM debian:12\n")
    container = {"build": {"dockerfile": "Dockerfile"}, "containerEnv": {"A": "1"}}
    box.write(".devcontainer/devcontainer.json", container)
    assert re.search("presets +uv.*sandbox.Dockerfile", box.cli("init").ok().out, re.S)
    policy.require(domains=["*.npmjs.org", "*.yarnpkg.com"])
    told = box.cli("init", "--yes").ok().err
    assert f"require.domains in {FILE} forbids uv" in told and "require.recipes" in told
    assert "*.npmjs.org" in Plan(box)["allowDomains"]
    assert not (box.workspace / ".qoder/sandbox.Dockerfile").exists()


@on("native", "docker", users=["root"], verbs=("exec",))
def test_a_warm_sandbox_ends_when_the_requirements_change(box, policy):
    def start_job():
        return box.sh("sleep 600 >/dev/null 2>&1 & echo $SANDBOX").ok().out.strip()

    def is_warm(name):
        return name in box.cli("ps").ok().out

    first = start_job()
    policy.require(rules=[NO_PUSH])
    box.sh("sleep 1.2").ok()
    assert is_warm(first)
    policy.require(secretVariables=False)
    wait_until(lambda: not is_warm(first))
    told = box.run("true").ok().err
    assert "the managed policy has changed" in told and "sleep" in told
    second = start_job()
    policy.require(secretVariables=False, passFds=False)
    third = start_job()  # at once, and with the same plan
    assert third != second and not is_warm(second)
    policy.write("{")
    wait_until(lambda: not any(path.is_socket() for path in box.runtime.rglob("*")))


def test_the_users_toolchains_can_be_kept_out(box, policy):
    tools = [box.write(box.home / name / "bin/tool", "", 0o755).parent for name in ("a", "b")]
    box.write(box.home / ".gitconfig", "[user]\nname = Someone\n")
    box.env["PATH"] += "".join(f":{folder}" for folder in tools)
    script = f"ls {tools[0]}/tool {tools[1]}/tool; git config user.name"
    policy.require(paths=["~/a"])
    assert len(box.sh(script).lines) == 3
    policy.require(paths=["~/a"], toolchains=False)
    assert box.sh(script).lines == [f"{tools[0]}/tool"]


@pytest.mark.parametrize(
    "listed, within, outside",
    [
        ("*.a.test", "b.a.test *.b.a.test *.A.test:1", "a.test ba.test *.test * 192.0.2.7"),
        ("a.test:443", "a.test:443", "a.test a.test:80 *.a.test:443"),
        ("10.0.0.0/8", "10.1.0.0/16 10.0.0.1:22", "10.0.0.0/7 11.0.0.1 *"),
        ("*", "* a.test *.a.test 192.0.2.7", "10.0.0.1 0.0.0.0/0 127.0.0.1:80"),
    ],
)
def test_a_domain_must_lie_within_a_listed_one(box, policy, listed, within, outside):
    policy.require(domains=[listed])
    for domain in within.split():
        plan(box, "--allow-domain", domain).ok()
    for domain in outside.split():
        beyond(plan(box, "--allow-domain", domain), "domains")


def test_no_other_way_leads_to_the_hosts_ports(box, policy):
    policy.require(hostPorts=[5432])
    plan(box, "--host-port", "5432:1234", "--allow-domain", "127.0.0.1:5432").ok()
    for domain in ("127.0.0.2:80", "localhost:80", "0.0.0.0/0", "[::1]:22", "::ffff:127.0.0.1"):
        beyond(plan(box, "--allow-domain", domain), "hostPorts")
    for mode in ("localhost", "full"):
        beyond(plan(box, "--network", mode), "hostPorts")


def test_a_denied_domain_stays_refused_and_no_forbidden_remedy_is_proposed(box, policy, servers):
    site = Site(box, servers)
    fetch = ["curl", "-sf", site.url()]
    full = ["--network", "full", "--allow-domain", engines.OUTSIDE_ADDRESS]
    box.run(*fetch, options=full[:2]).ok()
    policy.require(denyDomains=[f"*.{engines.OUTSIDE_NAME}", engines.OUTSIDE_NAME])
    result = box.run(*fetch, options=full[:2])
    assert result.status and f"denied by {FILE}" in result.err, result
    policy.require(domains=["a.test"])
    events = box.home / "events"
    result = box.run(*fetch, options=["--allow-domain", "a.test", "--events", events])
    assert f"require.domains in {FILE} forbids" in result.err and "allows it" not in result.err
    told = [json.loads(line) for line in events.read_text().splitlines()]
    assert [event.get("remedy") for event in told if event["event"] == "withheld"] == [None]


def test_images_and_the_bases_of_recipes(box, policy):
    box.settings(ours(backend="docker"))
    policy.require(images=["*.example.org/team/*", "debian:12"])
    for image in ("a.example.org/team/x/y:1", "debian:12"):
        plan(box, "--image", image).ok()
    for image in ("evil.test/a.example.org/team/x", "debian:13", "host"):
        beyond(plan(box, "--image", image), "images")
    beyond(plan(box, env={"QODER_SANDBOX_IMAGE_DEFAULT": "debian:13"}), "images")
    importing = ["image", "import", "--image=debian:12", "x"]
    for arguments in (["run", "true"], ["image", "build"], importing):
        beyond(box.cli(*arguments), "images")

    def with_recipe(text):
        box.write(".qoder/sandbox.Dockerfile", text)
        box.cli("trust").ok()
        return plan(box)

    for text in ("FROM qodersbx", "FROM debian:12\nCOPY --from=alpine /a /a", "ARG A=x\nFROM $A"):
        beyond(with_recipe(text), "images")
    for text in ("FROM alpine\nFROM debian:12", "FROM debian:12\nRUN --mount=from=x,dst=/x true"):
        beyond(with_recipe(text), "images")
    with_recipe("FROM debian:12 AS one\nFROM one\n").ok()
    for required in ({"recipes": False}, {"network": "proxied"}, {"domains": []}):
        policy.require(**required)
        beyond(plan(box), "recipes")
    beyond(box.cli("image", "build"), "recipes")
    policy.require(domains=[], recipes=True)
    plan(box).ok()
    box.cli("trust", "--revoke").ok()
    policy.require(images=["qodersbx"])
    digest = hashlib.sha256((REPOSITORY / "images/default/Dockerfile").read_bytes()).hexdigest()
    box.write(box.state / f"images-1/docker-lacks-qodersbx-default:{digest[:24]}")
    beyond(box.cli("run", "true"), "images").refused("in place of the default image")


def test_the_container_of_lxd_must_be_listed(box, policy):
    box.use_lxd()
    policy.require(images=["other"])
    beyond(box.run("true"), "images").refused(engines.LXD_CONTAINER)


def test_plan_why_doctor_and_policy_show_what_it_decides(box, policy):
    assert "no managed policy" in box.cli("policy").ok().out
    assert box.cli("policy", "--json").ok().json() == []
    box.write(".env", "A=1\n")
    required = {"network": "proxied", "domains": ["a.test"], "denyDomains": ["c.test"]}
    required |= {"paths": ["/srv"], "unhide": False, "secretVariables": ["MY_TOKEN"]}
    required |= {"hostPorts": [5432], "limits": {"timeout": "1h"}}
    policy.write({"defaults": ours(setEnv={"A": "made-up"}), "require": required})
    [shown] = box.cli("policy", "--json").ok().json()
    assert shown["require"] == {"sandbox": True, **required} and Plan(box)["policy"] == [shown]
    for arguments in (["policy"], ["plan"], ["doctor", "--backend", "native"]):
        out = box.cli(*arguments).ok().out
        assert str(FILE) in out and re.search("require.network +proxied", out)
        assert "made-up" not in out
    forbidden = {"b.test": "domains", "/var/log": "paths", ".env": "unhide"}
    forbidden |= {"OTHER_TOKEN": "secretVariables", "localhost:80": "hostPorts"}
    for subject, key in forbidden.items():
        result = box.cli("why", subject)
        assert result.status == 1 and f"policy: require.{key} in {FILE} forbids" in result.out
    for subject in ("a.test", "/srv", "MY_TOKEN", "localhost:5432"):
        assert "change: " in box.cli("why", subject).out
    assert f"c.test ({FILE})" in box.cli("why", "c.test").out

    box.settings(ours(backend="native", network={"mode": "full"}))
    beyond(box.cli("why", "a.test"), "network")
    doctor = box.cli("doctor", "--backend", "native", "--json")
    assert doctor.status == 1 and "require.network" in doctor.json()["refusal"]
    box.cli("checkpoint").ok()  # what gets work back is no run


BROKEN = {
    '{"require": {\n"network": }': "line 2",
    "": "expected an object",
    "[]": "expected an object",
    '{"requires": {}}': "requires: unknown key",
    '{"require": {"netwrk": "off"}}': "nearest known one is network",
    '{"require": {"limits": {"disk": 1}}}': "require.limits.disk: unknown key",
    '{"require": {"vcs": "hidden", "vcs": "writable"}}': "repeated",
    '{"require": {"vcs": "hidden"}, "require": {}}': "repeated",
    '{"require": {"network": "some"}}': "require.network",
    '{"require": {"domains": "a.test"}}': "expected a list",
    '{"require": {"domains": ["https://a.test/"]}}': "write 'a.test'",
    '{"require": {"hostPorts": [70000]}}': "not a port",
    '{"require": {"unhide": "no"}}': "true, false or a list",
    '{"require": {"paths": ["$HOME"]}}': "no variable",
    '{"require": {"limits": {"memory": "none"}}}': "not a size",
    '{"require": {"rules": [{"match": "ls"}]}}': 'needs an "action"',
    '{"require": {"mcpTier": "most"}}': "read-only, project or full",
    '{"require": {"audit": {"keep": "long"}}}': "audit.keep",
    '{"defaults": {"qodersbx": {"vcs": 1}}}': "qodersbx.vcs",
    " " * 2**20 + "{}": "1 MiB",
}


def test_a_broken_policy_stops_every_run_and_fails_its_check(box, policy):
    for text, cause in BROKEN.items():
        draft = box.write("draft.json", text)
        box.cli("policy", "draft.json").refused(draft, cause)
        policy.write(text)
        box.run("touch", "ran").refused(FILE, cause)
    for arguments in (["exec", "touch", "ran"], ["agent", "true"], ["plan"], ["policy"]):
        box.cli(*arguments, env={"QODER_SANDBOX": "0"}).refused(FILE)
    request = json.dumps({"tool_name": "Bash", "tool_input": {"command": "touch ran"}})
    hook = box.cli("hook", "claude", input=request)
    assert hook.status == 2 and str(FILE) in hook.err and not hook.out
    assert not (box.workspace / "ran").exists()


def test_the_check_finds_what_would_fail_only_for_users(box):
    def check(**content):
        box.write("draft.json", content)
        return box.cli("policy", "draft.json")

    def rules(**given):
        return {"rules": [{"match": "npm install *", "with": given}]}

    off = {"network": "off"}
    check(defaults=ours(presets=["pip"]), require=off).refused("do not meet", "require.network")
    check(require=off | rules(presets=["npm"])).refused("npm install", "require.network")
    check(require=rules(presets=["npmm"])).refused("npm install", "npmm")
    check(defaults=off).refused("unknown key", "qodersbx.network")
    check(defaults=ours(netwrk={})).refused("unknown key", "qodersbx.network")
    check(require={"paths": ["~/a"], "workspaces": ["/srv"]} | rules(allowedPaths=["~/a"])).ok()


def test_only_root_may_be_able_to_change_it(box, policy):
    more = policy.write({}, "policy.d/more.json")
    policy.write({})
    stored = policy.write({"require": {"network": "off"}}, "/etc/store/real.json")
    (FOLDER / "policy.d/linked.json").symlink_to("../../store/real.json")
    for path in (FOLDER, FILE, more.parent, more, stored, stored.parent):
        mode = path.stat().st_mode
        for bit in (0o020, 0o002):
            path.chmod(mode | bit)
            box.run("true").refused(path, "can be written by others")
        path.chmod(mode)
        box.own(path)
        box.run("true").refused(path, "must be root's")
        os.chown(path, 0, 0)
    beyond(plan(box, "--network", "full"), "network", FOLDER / "policy.d/linked.json")
    more.chmod(0o600)
    box.run("true").refused(more, "Permission denied")
    more.unlink()
    stored.unlink()
    box.run("true").refused(stored, "No such file")
    os.mkfifo(stored, 0o644)
    box.run("true").refused("not a regular file")


def test_a_file_as_people_save_it_means_the_same(box, policy):
    text = '// Us.\r\n{"$schema": "x", "require": {/* all */ "network": "Off", "vcs": null,},}\r\n'
    for encoding in ("utf-8-sig", "utf-16"):
        policy.write(text.encode(encoding))
        beyond(plan(box, "--network", "full"), "network")


def test_the_manuals_example_is_valid_by_the_check_and_the_schema(box):
    from test_manual import examples

    example = box.write("team.json", examples("qodersbx-policy.7")[0])
    assert "The file is valid" in box.cli("policy", "team.json").ok().out
    schema = json.loads((REPOSITORY / "config/policy.schema.json").read_text())
    assert schema == box.cli("policy", "--schema").ok().json()
    bad = [text for text in BROKEN if re.search("requires|netwrk|disk|some|70000|mcpTier", text)]
    for text in [example.read_text(), *bad]:
        argv = ["/usr/bin/python3", "-m", "jsonschema", REPOSITORY / "config/policy.schema.json"]
        done = subprocess.run(argv, input=text, text=True, capture_output=True)
        assert done.returncode == (text in bad), done.stderr


def test_a_project_cannot_widen_it_even_when_trusted(box, policy):
    policy.require(network="off", rules=[NO_PUSH])
    project(box, ours(presets=["npm"], commands={"rules": [{**NO_PUSH, "action": "allow"}]}))
    box.run("true").ok()
    box.cli("trust").ok()
    beyond(box.run("true"), "network").refused("preset npm")
    box.run("git", "push", options=["--network", "off"]).refused(FILE, NO_PUSH["reason"])
