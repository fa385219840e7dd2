"""A sandbox on Kubernetes beside kubectl: scripts/far-machine run scripts/bench far"""

import os
import shutil
import statistics
from pathlib import Path

from .rig import Rig
from .tasks import fill

IMAGE = "localhost/far:1"


def count_what_is_sent(rig: Rig, kubectl: str) -> Path:
    """Puts a kubectl first on PATH that keeps a copy of what goes to a pod."""
    log, wrapper = rig.root / "sent", rig.root / "bin/kubectl"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\n[ "$1" = exec ] || exec {kubectl} "$@"\ntee -a {log} | {kubectl} "$@"\n'
    )
    wrapper.chmod(0o755)
    rig.env["PATH"] = f"{wrapper.parent}:{rig.env['PATH']}"
    return log


def measure(rig: Rig) -> None:
    if "QODERSBX_TEST_FAR" not in os.environ:
        print("not run: it needs scripts/far-machine")
        return
    folder = os.environ["QODERSBX_TEST_FAR"]
    kubectl = f"{folder}/bin/kubectl"
    rig.env["KUBECONFIG"] = f"{folder}/member.json"
    log = count_what_is_sent(rig, kubectl)
    warm = [rig.binary, "exec", "--backend", "kubernetes", "--image", IMAGE, "--network", "full"]
    fill(rig.workspace / "small", 100)
    print(f"     a sandbox starts in {rig.time([*warm, 'true']) / 1000:.1f} s")
    job = rig.run([*warm, "-c", "echo $SANDBOX"]).strip()
    pod = rig.run([kubectl, "get", "pods", f"-ljob-name={job}", "-oname"]).strip().split("/")[1]
    peer = [kubectl, "exec", "-csandbox", pod, "--", "true"]
    pairs = [(rig.time([*warm, "true"]), rig.time(peer)) for _ in range(3 if rig.quick else 15)]
    ours, theirs = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
    rig.at_most("a warm command", ours, "kubectl exec", theirs, 0.1)

    shutil.rmtree(rig.workspace / "small")
    rig.run([*warm, "true"])
    fill(rig.workspace / "large", 10_000)
    ours = rig.time([*warm, "true"])
    theirs = rig.time([kubectl, "cp", "-csandbox", "large", f"{pod}:/var/tmp/copy"])
    rig.at_most("10,000 files, and a command", ours, "kubectl cp", theirs, 1.2)
    rig.run([*warm, "true"])
    before = log.stat().st_size
    next(rig.workspace.glob("large/*/*/*")).write_text("changed\n")
    taken = rig.time([*warm, "true"])
    sent = (log.stat().st_size - before) / 1000
    rig.report(
        "one of them changed", f"{sent:.1f} kB in {taken:.0f} ms", sent < 100, "under 100 kB"
    )
