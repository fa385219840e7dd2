"""What a current project image adds to a run: the files that it copies are checked each time."""

import json
import time

from .rig import IMAGE, Rig

FILES = 1000
IGNORED = "node_modules dist .git .qoder **/*.log **/__pycache__ **/*.pyc coverage *.md !README.md"


def compare(rig: Rig, backend: str, verb: str, sources: str, runs: int) -> None:
    (rig.workspace / ".qoder/sandbox.Dockerfile").write_text(f"FROM {IMAGE}\nCOPY {sources} /p/\n")
    rig.run([rig.binary, "trust"])
    rig.run([rig.binary, "image", "build", "--backend", backend])
    tag = json.loads(rig.run([rig.binary, "plan", "--json", "--backend", backend]))["image"]
    start = [rig.binary, verb, "--backend", backend]
    own, named = rig.medians([[*start, "true"], [*start, "--image", tag, "true"]], runs)
    rig.run([rig.binary, "stop", "--all"])
    rig.report(
        f"{backend}, {verb}, a project image of {f'{FILES} files' if sources == '.' else sources}",
        f"{own:.2f} ms, named {named:.2f} ms, {own - named:+.2f} ms",
        own - named < 5,
        "under 5 ms more",
    )


def measure(rig: Rig) -> None:
    for number in range(FILES):
        path = rig.workspace / f"src/part-{number // 20}/file-{number}.c"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number}\n" * 1000)
    (rig.workspace / "package-lock.json").write_text(" " * 2_000_000)
    (rig.workspace / ".dockerignore").write_text(IGNORED.replace(" ", "\n"))
    (rig.workspace / ".qoder").mkdir()
    time.sleep(2)  # a file that changed just now is read again
    for backend in [name for name in rig.backends if name in ("docker", "runsc", "podman")]:
        compare(rig, backend, "run", "package*.json", 60)
        compare(rig, backend, "exec", "package*.json", 200)
        compare(rig, backend, "exec", ".", 200)
