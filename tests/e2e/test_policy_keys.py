"""No key, and no mix of settings, options and variables, gets a plan past the managed policy."""

import ipaddress
import json
import os
import random
from pathlib import Path

from support.policy import beyond
from support.settings import Plan, inline, ours, project

OUTSIDE = "~/outside"

# Each key that can widen a plan: a value that does, the requirement that bounds it, and any options
# that the value needs.
WIDENING = {
    "tools.sandbox.enabled": (False, {"sandbox": True}),
    "tools.sandbox.command": ("bwrap", {"backends": ["native"]}),
    "tools.sandbox.image": ("other:1", {"images": ["mine:*"]}, "--backend", "docker"),
    "tools.sandbox.allowedPaths": ([OUTSIDE], {"paths": []}),
    "tools.sandboxAllowedPaths": ([OUTSIDE], {"paths": []}),
    "tools.sandbox.networkAccess": (True, {"network": "proxied"}),
    "tools.sandboxNetworkAccess": (True, {"network": "proxied"}),
    "security.toolSandboxing": (True, {"toolSandboxing": False}),
    "qodersbx.backend": ("bwrap", {"backends": ["native"]}),
    "qodersbx.lxc.name": ("other", {"images": ["qoder-sandbox"]}, "--backend", "lxc"),
    "qodersbx.lxc.path": (OUTSIDE, {"images": ["qoder-sandbox"]}, "--backend", "lxc"),
    "qodersbx.presets": (["pip"], {"domains": []}),
    "qodersbx.readOnlyPaths": ([OUTSIDE], {"paths": []}),
    "qodersbx.unhidePaths": ([".env"], {"unhide": False}),
    "qodersbx.vcs": ("writable", {"vcs": "read-only"}),
    "qodersbx.devices": (["/dev/null"], {"devices": False}),
    "qodersbx.gpus": (True, {"gpus": False}),
    "qodersbx.passEnv": (["MY_TOKEN"], {"secretVariables": False}),
    "qodersbx.setEnv": ({"MY_TOKEN": "x"}, {"secretVariables": False}),
    "qodersbx.envFiles": ([".env"], {"unhide": False}),
    "qodersbx.passFds": ([7], {"passFds": False}),
    "qodersbx.network.mode": ("full", {"network": "proxied"}),
    "qodersbx.network.allowDomains": (["other.test"], {"domains": ["mine.test"]}),
    "qodersbx.keys": ({"MY_TOKEN": {"hosts": ["other.test"]}}, {"domains": ["mine.test"]}),
    "qodersbx.network.allowRequests": (["GET other.test/*"], {"domains": ["mine.test"]}),
    "qodersbx.network.hostPorts": (["5433:5432"], {"hostPorts": [5432]}),
    "qodersbx.network.publish": ([3000], {"publish": False}),
    "qodersbx.limits.memory": ("none", {"limits": {"memory": "1g"}}),
    "qodersbx.limits.cpus": (3, {"limits": {"cpus": 1.5}}),
    "qodersbx.limits.pids": (101, {"limits": {"pids": 100}}),
    "qodersbx.limits.timeout": ("61m", {"limits": {"timeout": "1h"}}),
    "qodersbx.commands.rules": ([{"match": "true", "with": {"presets": ["pip"]}}], {"domains": []}),
}

# Every other key, with its boldest value, which must add nothing to the plan.
HARMLESS = {
    "qodersbx.denyPaths": ["README"],
    "qodersbx.network.denyDomains": ["other.test"],
    "qodersbx.checkpoint": "never",
    "qodersbx.checkpointLimits.fileSize": "1t",
    "qodersbx.checkpointLimits.totalSize": "1t",
    "qodersbx.checkpointLimits.keep": 1,
    "qodersbx.commands.dangerous": "contain",
    "qodersbx.commands.allow": ["true"],
    "qodersbx.commands.deny": [],
    "qodersbx.unattended": False,
    "qodersbx.events": f"{OUTSIDE}/events",
    "qodersbx.review.url": "https://review.test/v1",
    "qodersbx.review.model": "any",
    "qodersbx.review.apiKeyEnv": "MY_TOKEN",
    "qodersbx.idleTimeout": "100d",
    "qodersbx.serve.listen": "0.0.0.0:80",
    "qodersbx.serve.folders": [OUTSIDE],
    "qodersbx.serve.commands": ["true"],
    # These bear on no plan; test_mcp_gateway.py holds them against require.mcpTier.
    "qodersbx.mcp.tier": "full",
    "qodersbx.mcp.allowTools": ["*"],
    "qodersbx.mcp.denyTools": ["*"],
    "qodersbx.mcp.timeout": "100d",
    # These choose a place on a backend that require.backends bounds.
    "qodersbx.kubernetes.context": "any",
    "qodersbx.kubernetes.namespace": "any",
    "qodersbx.kubernetes.runtimeClass": "any",
    "qodersbx.kubernetes.nodeSelector": {"example.org/pool": "any"},
    "qodersbx.kubernetes.startTimeout": "100d",
    "qodersbx.task": "one",
    "qodersbx.checks": ["true"],
    "qodersbx.audit.keep": "1s",
    "qodersbx.audit.syslog": False,
}


def nested(key, value):
    for name in reversed(key.split(".")):
        value = {name: value}
    return value


def names_in(schema, prefix=""):
    for name, member in schema.get("properties", {}).items():
        yield from names_in(member, f"{prefix}{name}.")
        if "properties" not in member:
            yield prefix + name


def furnish(box):
    box.repository()
    box.write(".env", "PLAIN=1\nFILE_TOKEN=made-up\n")
    box.write(box.home / "outside/file")
    box.env["MY_TOKEN"] = "made-up"


def test_each_key_is_bounded_or_widens_nothing(box, policy):
    """When this fails for a new key, give it a requirement in src/policy/managed."""
    furnish(box)
    assert set(names_in(box.cli("--schema").ok().json())) == {*WIDENING, *HARMLESS}

    def dry_run(*options):
        box.settings(ours(backend="native"))
        verb = "agent" if "toolSandboxing" in str(options) else "run"
        return box.cli(verb, "--dry-run", *options, "true")

    for key, (value, required, *options) in WIDENING.items():
        options = [*inline(nested(key, value)), *options]
        policy.remove()
        free = dry_run(*options)
        assert free.status == 0 or "has no GPU" in free.err, free
        policy.require(**required)
        dry_run().ok()
        [name] = required
        beyond(dry_run(*options), f"limits.{key.split('.')[-1]}" if name == "limits" else name)

    policy.remove()
    plain = Plan(box).fields
    for key, value in HARMLESS.items():
        plan = Plan(box, *inline(nested(key, value))).fields
        plan["mounts"] = [
            each for each in plan["mounts"] if each["access"] != "hidden" or each in plain["mounts"]
        ]
        assert {**plan, "denyDomains": []} == plain, key


class Mix:
    """A random policy and a random request, from so few values that they often meet."""

    DOMAINS = ["a.test", "b.a.test", "*.a.test", "*.b.a.test", "a.test:443", "c.test", "*", "*:80"]
    DOMAINS += ["127.0.0.1:5432", "127.0.0.1", "localhost:6379", "10.0.0.0/8", "10.1.2.3"]
    MODES = ["off", "none", "proxied", "localhost", "full"]
    VCS = ["hidden", "read-only", "writable"]
    PORTS = [5432, 6379, 3000]
    TIMES = {"1m": 60_000, "1h": 3_600_000, "none": 0}

    def __init__(self, box, seed):
        self.box, self.dice = box, random.Random(seed)
        self.paths = [f"{box.home}/{name}" for name in ("a", "a/b", "ab", "c", "a/to-c", "to-b")]
        self.grants = self.paths + [str(box.workspace / name) for name in (".git", ".git/refs")]
        self.required = {
            key: value for key, value in self.requirements().items() if self.dice.random() < 0.4
        }

    def some(self, values, most=2):
        return self.dice.sample(values, self.dice.randint(0, most))

    def requirements(self):
        pick = self.dice.choice
        return {
            "sandbox": True,
            "backends": pick([["native"], ["bwrap"], ["native", "bwrap"]]),
            "network": pick(self.MODES),
            "domains": self.some(self.DOMAINS, 4),
            "denyDomains": ["c.test"],
            "hostPorts": self.some(self.PORTS),
            "publish": self.some(self.PORTS),
            "paths": self.some(self.paths[:4]),
            "denyPaths": [self.paths[1]],
            "vcs": pick(self.VCS),
            "unhide": False,
            "secretVariables": False,
            "limits": {"timeout": pick(["1m", "1h"])},
        }

    def wish(self):
        """One, as a key with its value, as options, and as variables where there are any."""
        pick = self.dice.choice
        path, domain, port = pick(self.grants), pick(self.DOMAINS), pick(self.PORTS)
        mode, vcs, time = pick(self.MODES), pick(self.VCS), pick(list(self.TIMES))
        backend, preset = pick(["native", "bwrap"]), pick(["pip", "mine"])
        return pick(
            [
                ("tools.sandbox.enabled", False, [], {"QODER_SANDBOX": "0"}),
                ("qodersbx.backend", backend, ["--backend", backend], {"QODER_SANDBOX": backend}),
                ("tools.sandbox.allowedPaths", [path], ["--allow-path", path], {}),
                ("tools.sandboxAllowedPaths", [path], [], {"SANDBOX_MOUNTS": f"{path}:/mnt/x:rw"}),
                ("qodersbx.readOnlyPaths", [path], ["--read-path", path], {"SANDBOX_MOUNTS": path}),
                ("qodersbx.unhidePaths", [".env"], ["--unhide", pick([".env", "."])], {}),
                ("qodersbx.envFiles", [".env"], ["--env-file", ".env"], {}),
                ("qodersbx.vcs", vcs, ["--vcs", vcs], {}),
                ("qodersbx.passEnv", ["MY_TOKEN"], ["-e", "MY_TOKEN"],
                 {"SANDBOX_ENV": "A_TOKEN=x"}),
                ("qodersbx.presets", [preset], ["--preset", preset], {}),
                ("qodersbx.network.mode", mode, ["--network", mode], {}),
                ("tools.sandbox.networkAccess", True, [], {"QODER_SANDBOX_PROXY_COMMAND": "true"}),
                ("qodersbx.network.allowDomains", [domain], ["--allow-domain", domain], {}),
                ("qodersbx.network.denyDomains", ["d.test"], ["--deny-domain", "d.test"], {}),
                ("qodersbx.network.hostPorts", [port], ["--host-port", f"{port}:5432"], {}),
                ("qodersbx.network.publish", [port], ["--publish", port], {"SANDBOX_PORTS": port}),
                ("qodersbx.limits.timeout", time, ["--timeout", time], {}),
            ]
        )

    def request(self):
        """Writes the user's and the project's files. Gives the defaults, options and variables."""
        files = {"defaults": {}, "user": {}, "project": {}}
        options, variables = [], {}
        for _ in range(self.dice.randint(1, 3)):
            key, value, flags, environment = self.wish()
            door = self.dice.choice([*files, "given", "flags", "flags", "variables", "variables"])
            if door in files:
                files[door] = nested(key, value)
            elif door == "variables" and environment:
                variables.update(environment)
            else:
                options += flags if door == "flags" and flags else inline(nested(key, value))
        self.box.settings(files["user"])
        project(self.box, files["project"])
        if files["project"]:
            self.box.cli("trust").ok()
        return files["defaults"], options, variables


def reaches(patterns, host, port):
    """Whether the proxy would let it through, by the manual's account of the patterns."""
    for pattern in patterns:
        name, _, only = pattern.partition(":")
        if only and int(only) != port:
            continue
        if host[0].isdigit():
            if name[0].isdigit() and ipaddress.ip_address(host) in ipaddress.ip_network(name):
                return True
        elif name in ("*", host) or (name.startswith("*.") and host.endswith(name[1:])):
            return True
    return False


def network_excess(plan, required, variables):
    mode, allowed = plan["network"], plan["allowDomains"]
    is_open = mode == "full" or "QODER_SANDBOX_PROXY_COMMAND" in variables
    hosts = ["a.test", "b.a.test", "x.b.a.test", "c.test", "pypi.org", "10.1.2.3", "10.9.9.9"]
    places = [(host, port) for host in hosts for port in (80, 443)]
    ports = {port["host"] for port in plan["hostPorts"]}
    ports |= {port for port in (*Mix.PORTS, 1) if reaches(allowed, "127.0.0.1", port)}
    most = required.get("network", "full")
    yield "network", most != "full" and (is_open or mode not in ("off", "none", most))
    yield "network", most in ("off", "none") and ports and "hostPorts" not in required
    yield "domains", is_open or any(
        reaches(allowed, *place) and not reaches(required.get("domains", []), *place)
        for place in places
    )
    yield "denyDomains", is_open or "c.test" not in plan["denyDomains"]
    yield "hostPorts", is_open or mode == "localhost" or ports - set(required.get("hostPorts", []))
    yield "publish", {port["host"] for port in plan["publish"]} - set(required.get("publish", []))


def file_excess(box, plan, required):
    def views(path):
        """How the host's path can be used inside, under each of its names."""
        for mount in plan["mounts"]:
            source = Path(mount.get("source", mount["path"]))  # a symlink stays one inside
            if mount["access"] != "hidden" and path.is_relative_to(source):
                inside = mount["path"] / path.relative_to(source)
                holders = [each for each in plan["mounts"] if inside.is_relative_to(each["path"])]
                yield max(holders, key=lambda each: len(each["path"]))["access"]

    def is_shown(path):
        return set(views(path)) - {"hidden"}

    folders = [box.home / name for name in ("a", "a/b", "ab", "c")]
    yield "paths", any(
        is_shown(folder) and not any(map(folder.is_relative_to, required.get("paths", [])))
        for folder in folders
    )
    yield "denyPaths", is_shown(box.home / "a/b")
    yield "unhide", is_shown(box.workspace / ".env") or "PLAIN" in plan["env"]["passed"]
    too_much = {"hidden": {"read-only", "read-write"}, "read-only": {"read-write"}}
    yield "vcs", is_shown(box.workspace / ".git/refs") & too_much.get(required.get("vcs"), set())


def excess(box, plan, required, variables):
    """The requirements that the plan does not meet, worked out from the plan alone."""
    if not plan["enabled"]:
        return list(required)
    most = Mix.TIMES[required.get("limits", {}).get("timeout", "none")]
    found = [
        ("backends", plan["backend"] not in required.get("backends", [])),
        ("secretVariables", any(name.endswith("_TOKEN") for name in plan["env"]["passed"])),
        ("limits", not 0 < plan["limits"]["timeoutMs"] <= most),
        *network_excess(plan, required, variables),
        *file_excess(box, plan, required),
    ]
    return [key for key, is_beyond in found if is_beyond and key in required]


def test_no_random_request_gets_a_plan_wider_than_the_policy(box, policy):
    furnish(box)
    for name in ("a/b", "ab", "c"):
        box.mkdir(box.home / name)
    box.link(box.home / "a/to-c", "../c")
    box.link(box.home / "to-b", "a/b")
    mine = {"tools": {"sandbox": {"allowedPaths": ["~/c"]}}, **ours(passEnv=["MY_TOKEN"])}
    box.write(box.home / ".qoder/qodersbx/presets/mine.json", mine)
    base = {"defaults": ours(backend="native")}
    admitted, refused, caught = 0, 0, set()
    for seed in range(int(os.environ.get("QODERSBX_TEST_POLICY_SEEDS", 500))):
        mix = Mix(box, seed)
        defaults, options, variables = mix.request()
        policy.write(base)
        file = policy.write({"defaults": defaults, "require": mix.required}, "policy.d/mix.json")
        result = box.cli("plan", "--json", *options, env=variables)
        story = f"seed {seed}: {json.dumps(mix.required)} {defaults} {variables}\n{result}"
        if result.status == 0:
            admitted += 1
            assert not excess(box, result.json(), mix.required, variables), story
        elif "is beyond" in result.err:
            refused += 1
            assert result.status == 125 and f" in {file}" in result.err, story
            # The control: with no requirements, the same request shows that the judge can see.
            policy.write({"defaults": defaults}, file)
            free = box.cli("plan", "--json", *options, env=variables)
            caught.update(excess(box, free.json(), mix.required, variables) if free.out else [])
    assert admitted > 100 and refused > 100, (admitted, refused)
    assert caught == set(mix.requirements())
