"""The machine of scripts/far-machine, for a member of its cluster or a user of its Docker."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from . import engines
from .box import Box

FOLDER = Path(os.environ.get("QODERSBX_TEST_FAR", "/nonexistent"))
PLACES = ["kubernetes", "ssh", "tls"]
PATIENCE = 400


def at(*places):
    return pytest.mark.parametrize("far", places, indirect=True)


def on_node(script):
    words = [FOLDER / "bin/ssh", "root@127.0.0.1", script]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def admin(*words, given=None):
    words = [FOLDER / "bin/kubectl", "--kubeconfig", FOLDER / "admin.json", *words]
    text = given and json.dumps(given)
    return subprocess.run(words, input=text, check=True, capture_output=True, text=True).stdout


def close_pods_network(is_closed):
    """The node's plugin ignores a NetworkPolicy. These rules stand in for one that enforces it."""
    for chain in ("INPUT", "FORWARD"):
        rule = f"{chain} -i pods -j DROP"
        on_node(f"iptables -D {rule}; " + (f"iptables -I {rule}" if is_closed else "true"))


class FarBox(Box):
    def __init__(self, binary, place):
        super().__init__(binary, "kubernetes" if place == "kubernetes" else "docker", engines.ROOT)
        self.image = "localhost/far:1"
        self.env["PATH"] = f"{FOLDER}/bin:{self.env['PATH']}"
        self.env["KUBECONFIG"] = FOLDER / "member.json"
        self.env["DOCKER_HOST"] = (
            "tcp://127.0.0.1:2376" if place == "tls" else "ssh://root@127.0.0.1"
        )
        self.env["DOCKER_CERT_PATH"] = FOLDER / "docker"

    @property
    def backend_options(self):
        return ["--backend", self.backend, "--image", self.image]

    def host(self, *argv, timeout=PATIENCE, **keywords):
        return super().host(*argv, timeout=timeout, **keywords)

    def warm(self, script, *options):
        return self.cli("exec", *self.backend_options, *options, "-c", script)

    def sandboxes(self):
        """The names of those that the other machine has."""
        if self.backend == "kubernetes":
            return admin("get", "jobs,pods", "-l", "qodersbx", "-o", "name")
        return on_node("docker ps --all --filter label=qodersbx --format '{{.Names}}'")
