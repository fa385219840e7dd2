"""A one-file bundle beside the same work by `run --task` and `task apply`, and 32 at once."""

import itertools
import json
import statistics
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from .rig import Rig
from .tasks import fill

CHECK = "test -s src/0/0/0.js"


def measure(rig: Rig) -> None:
    fill(rig.workspace / "src", 1000)
    token = rig.run([rig.binary, "serve", "--add-user", "bench"]).strip()
    settings = json.dumps({"qodersbx": {"serve": {"commands": [CHECK]}}})
    words = rig.qodersbx("serve", "native", "--listen", "127.0.0.1:0", "--settings", settings)
    numbers = itertools.count()

    def post(paths: list[str]) -> float:
        files = [{"path": path, "content": str(next(numbers))} for path in paths]
        bundle = {"folder": str(rig.workspace), "session": "a", "files": files, "commands": [CHECK]}
        headers = {"Authorization": f"Bearer {token}"}
        start = time.perf_counter()
        urllib.request.urlopen(urllib.request.Request(url, json.dumps(bundle).encode(), headers))
        return (time.perf_counter() - start) * 1000

    def by_task() -> float:
        name = str(next(numbers))
        apply = [rig.binary, "task", "apply", name, "--backend", "native", "--check", CHECK]
        run = rig.qodersbx("run", "native", "--task", name, "-c", f"echo {name} >> one")
        return rig.time(run) + rig.time(apply)

    with subprocess.Popen(words, env=rig.env, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        url = server.stderr.readline().split()[-1] + "v1/apply"
        try:
            pairs = [(post(["one"]), by_task()) for _ in range(5 if rig.quick else 21)]
            with ThreadPoolExecutor(32) as pool:
                list(pool.map(post, ([f"at-once/{n}/a", f"at-once/{n}/b"] for n in range(32))))
        finally:
            server.terminate()
    ours, theirs = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
    rig.at_most("a one-file bundle", ours, "run --task and task apply", theirs, 1.2)
    whole = len(list(rig.workspace.glob("at-once/*/*")))
    rig.report("32 bundles at once", f"{whole} files", whole == 64, "all 64")
