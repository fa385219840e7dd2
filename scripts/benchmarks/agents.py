"""What the hook adds to a confined agent's command, and a report over a long log."""

import json
import shutil

from .rig import Rig

MOST_MS, RECORDS, MOST_MB = 5.0, 1_000_000, 100
# Calls each hook before and after a command, in turns, as an agent would.
AGENT = """#!/usr/bin/python3
import json, os, statistics, subprocess, time
def timed(program, number):
    call = {"tool_name": "Bash", "tool_use_id": str(number), "cwd": os.getcwd()}
    call["tool_input"] = {"command": "make test 2>&1 | tail -5"}
    start = time.perf_counter()
    for event in ("PreToolUse", "PostToolUse"):
        text = json.dumps({**call, "hook_event_name": event})
        subprocess.run(["sh", "-c", program], input=text.encode(), capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000
pairs = [(timed("/.qodersbx/hook", n), timed("/bin/true", n)) for n in range(300)]
print(*map(statistics.median, zip(*pairs)))
"""


def measure_hook(rig: Rig) -> None:
    rig.run(["git", "init", "-q"])
    for number in range(1000):
        path = rig.workspace / f"src/{number % 100}/{number}.c"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (rig.workspace / ".env").write_text("TOKEN=one\n")
    program = rig.workspace / "claude"
    program.write_text(AGENT)
    program.chmod(0o755)
    ours, idle = map(float, rig.run(rig.qodersbx("agent", "native", str(program))).split())
    figures = f"{ours:.2f} ms, a hook that does nothing {idle:.2f} ms, {ours - idle:.2f} ms more"
    rig.report("the hook", figures, ours - idle < MOST_MS, f"under {MOST_MS} ms more")


def measure_report(rig: Rig) -> None:
    log = rig.home / ".local/state/qodersbx/audit.jsonl"
    sample = json.loads(log.read_text().splitlines()[2])
    with log.open("w") as out:
        for number in range(RECORDS // (5 if rig.quick else 1)):
            print(json.dumps({**sample, "session": f"{number // 100:012x}"}), file=out)
    report = [rig.binary, "log", "--report"]
    ours, theirs = rig.medians([report, ["jq", "-c", ".", str(log)]], 1)
    rig.at_most("log --report", ours, "jq -c .", theirs, 1.0)
    peak = rig.peak_megabytes(report)
    rig.report("its memory", f"{peak:.0f} MB", peak < MOST_MB, f"under {MOST_MB} MB")


def measure(rig: Rig) -> None:
    measure_hook(rig)
    if shutil.which("jq"):
        measure_report(rig)
