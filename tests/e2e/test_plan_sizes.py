"""Plans of great size: many guards, patterns, folders and variables."""

import os
import resource

import pytest
from support import on

LIMITS = {"native": 20000, "bwrap": 2900, "docker": 5000, "podman": 5000, "lxc": 5000, "runsc": 230}


def make_secrets(box, count, folder="many"):
    first = box.write(f"{folder}/.env.0", "SECRET\n")
    for number in range(1, count):
        os.link(first, first.with_name(f".env.{number}"))


def processor_seconds(run):
    """Of the launcher alone and outside the kernel, so that a busy machine changes nothing."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    result = run()
    return result, resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


@pytest.mark.heavy
def test_five_thousand_secrets_are_hidden(box):
    make_secrets(box, 5000)
    count = "cat many/.env.* | sort | uniq -c"
    assert box.host("sh", "-c", count).out.split() == ["5000", "SECRET"]
    assert box.sh(count).ok().out.split()[:3] == ["5000", "#", "Hidden"]


@pytest.mark.heavy
@on(users=["root"])
def test_past_the_limit_the_refusal_names_it_and_a_remedy_that_works(box):
    limit = LIMITS[box.backend]
    make_secrets(box, limit)
    box.run("true").refused(f"at most {limit} mounts", box.workspace / "many", "--deny-path")
    assert box.run("ls", "-A", "many", options=["--deny-path", "many"]).ok().out == ""


@on("runsc", users=["root"])
def test_the_limit_itself_can_be_reached(box):
    box.write("many/.env")
    planned = box.cli("plan", "--json", *box.backend_options).ok().json()["mounts"]
    make_secrets(box, LIMITS[box.backend] - len(planned))
    assert "SECRET" not in box.sh("cat many/.env.*").ok().out
    box.write(".env")
    box.run("true").refused("at most")


def test_hidden_folders_do_not_use_up_descriptors(box):
    for number in range(300):
        box.write(f"d{number}/file", "SECRET")
    argv = box.argv("sh", "-c", "ls -A d7; ! touch d7/new d299/new", options=["--deny-path", "d*"])
    result = box.host("prlimit", "--nofile=128:", *argv).ok()
    assert result.out == "" and result.err.count("Read-only") == 2


@pytest.mark.heavy
def test_fifty_thousand_variables(box):
    env = {f"V{number}": "x" for number in range(25000)}
    env |= {f"V{number}_TOKEN": "x" for number in range(25000)}
    result, seconds = processor_seconds(lambda: box.run("env", env=env).ok())
    names = {line.split("=")[0] for line in result.lines}
    assert names & set(env) == {name for name in env if "TOKEN" not in name}
    assert seconds < 2


@pytest.mark.heavy
def test_two_thousand_patterns_cost_one_walk(box):
    make_secrets(box, 1, "wide")
    first = box.write("wide/file")
    for number in range(20000):
        os.link(first, first.with_name(f"file{number}"))
    names = ["wide/x7", "a/b/c/d/e/f.kind999"]
    for name in names:
        box.write(name, "SECRET")
    patterns = [f"**/x{number}" for number in range(1000)]
    patterns += [f"**/*.kind{number}" for number in range(1000)]
    box.settings({"qodersbx": {"denyPaths": patterns}})
    result, seconds = processor_seconds(lambda: box.run("cat", *names).ok())
    assert result.out.count("# Hidden") == 2 and "SECRET" not in result.out
    assert seconds < 0.5


def test_a_tree_too_deep_to_search_is_hidden_with_a_line(box):
    script = "import os\nfor _ in range(3000): os.mkdir('d' * 20); os.chdir('d' * 20)"
    box.host("python3", "-c", script).ok()
    result = box.run("true", options=["--deny-path", "**/x"]).ok()
    assert "too deep to be searched for denied paths" in result.err
