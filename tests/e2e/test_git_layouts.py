"""The ways in which git lays out a checkout, as the plan, the review and git inside meet them."""

import base64
import random
from pathlib import Path

import pytest
from support import on
from test_review import api, flagged  # noqa: F401

LAYOUTS = Path(__file__).resolve().parents[1] / "data/git-layouts.tar.gz.base64"
COMMIT = "git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m Inside"
WRITABLE = ["--vcs", "writable"]
MADE_HERE = ["split", "sparse", "sparse-index", "submodule", "sparse-submodule", "separate"]
# By tests/support/make-git-layouts, with a later git than the tests may find.
STORED = ["reftable-sha1", "reftable-sha256", "reftable-worktree", "relative-worktree"]


def make_checkout(box, kind):
    """On the branch "topic" and unchanged, with a tracked .env and an untracked .env.local."""
    top = box.home / kind
    if kind in STORED:
        box.host("tar", "-xz", input=base64.b64decode(LAYOUTS.read_text()), cwd=box.home).ok()
    else:
        for name in (".env", "kept/a", "left-out/b"):
            box.write(top / name, "TRACKED\n")
        box.repository(top)
        if "submodule" in kind:
            box.repository()
            box.git("-c", "protocol.file.allow=always", "submodule", "add", top, "lib")
            top = box.workspace / "lib"
        box.git("switch", "-qc", "topic", cwd=top)
    if kind == "split":
        box.git("update-index", "--split-index", cwd=top)
    if kind.startswith("sparse"):
        index = "--sparse-index" if kind == "sparse-index" else "--no-sparse-index"
        box.git("sparse-checkout", "set", "--cone", index, "kept", cwd=top)
    if kind == "separate":
        box.git("init", "-q", "--separate-git-dir", box.root / "data", cwd=top)
    box.write(top / ".env.local", "SECRET\n")
    return top


@pytest.mark.parametrize("kind", MADE_HERE + STORED)
def test_the_plan_and_the_review_read_it(box, api, kind):  # noqa: F811
    top = make_checkout(box, kind)
    out = flagged(box, before="cat .env .env.local; ", cwd=top).ok().out
    assert "TRACKED" in out and "SECRET" not in out
    repository = api.facts()["repository"]
    assert repository["git"] and repository["branch"] == "topic"
    assert repository["tracked_files"] == (1 if kind in STORED else 3 if "sparse" in kind else 4)
    assert repository["changes"] == ({".env": "modified"} if kind in STORED else {})
    (top / ".env").unlink()
    flagged(box, cwd=top).ok()
    assert api.facts()["repository"]["changes"] == {".env": "deleted"}


@pytest.mark.parametrize("kind", MADE_HERE)
def test_git_works_inside(box, kind):
    top = make_checkout(box, kind)
    result = box.sh("git status --short", cwd=top).ok()
    assert result.lines == ["?? .env.local"] and "qodersbx" not in result.err
    box.sh(f"echo more >> kept/a && git add kept && {COMMIT}", cwd=top, options=WRITABLE).ok()
    assert box.git("show", "--name-only", "--format=%s", cwd=top).lines == ["Inside", "", "kept/a"]


@on(users=["ordinary", "root"])
def test_a_separate_git_folder_stays_known_once_every_file_has_changed(box):
    top = make_checkout(box, "separate")
    script = 'cat "$1/HEAD" && ! touch "$1/x" && touch README'
    box.sh(script, box.root / "data", cwd=top).ok()
    box.write(top / ".env", "changed\n")
    box.sh(script, box.root / "data", cwd=top).ok()


def test_a_planted_git_file_does_not_lead_to_a_separate_git_folder(box):
    top, data = make_checkout(box, "separate"), box.root / "data"
    # Neither copies that keep their times, nor a folder of the real checkout, make it the owner.
    plant = 'cp -a ../README . && mkdir x && mv ../kept/* x && echo "gitdir: $1" > .git'
    box.write(top / "part/kept/a")
    box.host("sh", "-c", plant, "sh", data, cwd=top / "part").ok()
    box.host("mv", top / "left-out", top / "part").ok()
    result = box.sh('! test -e "$1"', data, cwd=top / "part").ok()
    assert "does not point back" in result.err and "git config core.worktree" in result.err
    box.git("config", "core.worktree", top / "part", cwd=top / "part")
    box.sh('test -e "$1"', data, cwd=top / "part").ok()


def test_a_git_folder_in_the_workspace_is_guarded_under_any_name(box):
    box.git("init", "-q", "--separate-git-dir", "data")
    box.sh("! touch data/hooks/pre-commit", options=WRITABLE).ok()
    box.sh("touch data/hooks/pre-commit", options=["--allow-path", "data/hooks"]).ok()


def test_a_part_of_a_linked_worktree_knows_what_is_tracked(box):
    box.write("app/.env", "TRACKED\n")
    box.git("worktree", "add", "-q", box.root / "other", cwd=box.repository())
    app = box.root / "other/app"
    assert box.run("cat", ".env", options=["--workspace", app], cwd=app).ok().out == "TRACKED\n"


@pytest.mark.parametrize("version, hashes, split", [
    ("2", "sha1", "false"), ("4", "sha1", "false"), ("2", "sha1", "true"), ("4", "sha256", "true")])
def test_the_plan_agrees_with_git_on_what_is_tracked(box, version, hashes, split):
    dice = random.Random(version + hashes)
    box.git("init", "-q", f"--object-format={hashes}")
    for key, value in (("index.version", version), ("core.splitIndex", split),
                       ("splitIndex.maxPercentChange", "100")):
        box.git("config", key, value)
    secrets = [f"{dice.choice(['', 'a/', 'a-b/', 'z/'])}.env.{number}" for number in range(300)]
    for name in secrets:
        box.write(name, "x")
    # Enough for several reads, and for runs of equal words in a split index's bitmaps.
    blob = box.git("hash-object", "-w", secrets[0]).out.strip()
    others = [f"m/{'long' * dice.randrange(9)}{number}" for number in range(2000)]
    entries = "".join(f"100644 {blob}\t{name}\n" for name in others)
    box.git("update-index", "--index-info", input=entries)
    box.git("add", *dice.sample(secrets, 200))
    box.git("update-index", "--split-index" if split == "true" else "--no-split-index")
    box.git("update-index", "--force-remove", *sorted(others)[100:400], *dice.sample(secrets, 60))
    for name in (changed := dice.sample(secrets, 80)):
        box.write(name, "changed")
    box.git("add", *changed)
    untracked = set(box.git("ls-files", "--others").lines)
    if intended := sorted(untracked)[:5]:
        box.git("add", "--intent-to-add", *intended)
    hidden = box.sh('grep -l "Hidden by" "$@"', *secrets).ok().lines
    assert set(hidden) == untracked and 50 < len(untracked) < 200
    # The answers are kept by now, and must not outlive the index that gave them.
    assert box.sh('grep -l "Hidden by" "$@"', *secrets).ok().lines == hidden
    dropped = min(set(secrets) - untracked)
    box.git("rm", "-qf", "--cached", dropped)
    assert "Hidden by" in box.run("cat", dropped).ok().out
