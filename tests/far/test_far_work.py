"""The workspace's way there and back, many tasks at once, and what can go wrong."""

import os
import random
import signal
import time

import pytest
from support.far import PATIENCE, admin, at, on_node
from support.settings import inline, ours
from support.waiting import wait_until

LINES = "".join(f"{number}\n" for number in range(20))


def pause_in(far, script, verb="run"):
    """Runs the script, and then waits for a line."""
    words = [far.binary, verb, *far.backend_options, "-c", f"{script}; echo $SANDBOX; read line"]
    process = far.spawn(words)
    process.name = process.stdout.readline().decode().strip()
    assert process.name, process.stderr.read()
    return process


def resume(process):
    return process.communicate(b"\n", PATIENCE)[1].decode()


def is_gone(far, name):
    time.sleep(2)
    return name not in far.sandboxes()


def test_changes_come_back_merged_and_can_be_undone(far):
    large = random.Random(1).randbytes(5 << 20)
    for name, content in {
        "both": LINES,
        "gone/a": "",
        "large": large,
        ".gitignore": "out\n",
    }.items():
        far.write(name, content)
    far.write("node_modules/dep/index.js", "dep\n")
    script = """sed -i s/^1$/there/ both; rm -r gone; cp large 'odd
        name'; mkdir out venv; cat node_modules/dep/* > out/built; chmod +x out/built
        ln -s /etc link; touch node_modules/new venv/pyvenv.cfg"""
    process = pause_in(far, script)
    far.write("both", LINES.replace("18\n", "here\n"))
    said = resume(process)
    assert process.returncode == 0 and "stay on the other machine" in said, said
    assert (far.workspace / "both").read_text() == LINES.replace("\n1\n", "\nthere\n").replace(
        "18", "here"
    )
    assert (far.workspace / "odd\n        name").read_bytes() == large
    assert (far.workspace / "out/built").stat().st_mode & 0o100
    assert os.readlink(far.workspace / "link") == "/etc"
    assert not any((far.workspace / each).exists() for each in ("gone", "venv", "node_modules/new"))
    far.cli("undo").ok()
    assert (far.workspace / "gone/a").exists() and "there" not in (
        far.workspace / "both"
    ).read_text()
    wait_until(lambda: is_gone(far, process.name), timeout=60)
    assert not list(far.state.glob("workspaces/*/tasks/*"))


@at("kubernetes", "tls")
def test_exec_stays_warm_and_follows_both_sides(far):
    far.write("a", "1\n")
    name = far.warm("echo $SANDBOX; echo kept > /tmp/x; echo 2 >> a").ok().out.strip()
    far.write("folder/b", (far.workspace / "a").read_text() + "3\n")
    (far.workspace / "a").unlink()
    far.write(".env", "TOKEN=made-up")
    assert far.warm("cat /tmp/x folder/b; ls -A").ok().lines == ["kept", "1", "2", "3", "folder"]
    assert far.warm("rm -r folder; echo now > folder; exit 3").status == 3
    process = pause_in(far, "echo there > folder; touch other", "exec")
    far.write("folder", "here\n")
    said = resume(process)
    assert process.returncode == 125 and "conflict in folder" in said, said
    [task] = far.cli("task", "list", "--json").json()
    assert task["name"] in said and "+there" in far.cli("task", "diff", task["name"], "--patch").out
    assert far.warm("cat folder; ls").ok().lines == ["here", "folder"]
    far.cli("task", "apply", task["name"], "other").ok()
    assert name in far.cli("ps").out and name in far.sandboxes()
    far.cli("stop").ok()
    wait_until(lambda: is_gone(far, name), timeout=60)


@at("kubernetes", "tls")
def test_ten_tasks_run_at_once_and_all_are_applied(far):
    far.write("shared", "".join(f"{n}\n-\n-\n-\n" for n in range(10)))
    far.repository()
    commit = "git -c user.name=a -c user.email=a@example.org commit -qam work"
    script = f"sed -i s/^$1$/done/ shared; {commit}; touch new-$1"
    running = [
        far.start("sh", "-c", script, "sh", n, options=["--task", f"t{n}"]) for n in range(10)
    ]
    for process in running:
        said = process.communicate(timeout=2 * PATIENCE)[1]
        assert process.returncode == 0, said
    assert "done" not in (far.workspace / "shared").read_text()
    for number in range(10):
        far.cli("task", "apply", f"t{number}").ok()
    assert (far.workspace / "shared").read_text().count("done") == 10
    assert len(list(far.workspace.glob("new-*"))) == 10
    far.env["PATH"] += f":{far.binary.parent}"
    far.git("fetch", "qodersbx::t3")
    assert "work" in far.git("log", "-1", "FETCH_HEAD").out


@at("kubernetes")
def test_an_agent_has_its_setup_and_its_hook(far):
    far.write(far.home / ".claude/skills/one/SKILL.md", "Words of the skill.\n")
    far.settings(ours(commands={"rules": [{"match": "git push", "action": "deny"}]}))
    call = '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"git push"}}'
    script = f"cat $CLAUDE_CONFIG_DIR/skills/*/*; echo '{call}' | /.qodersbx/hook || touch refused"
    far.write("claude", f"#!/bin/sh\n{script}\n", 0o755)
    result = far.cli("agent", *far.backend_options, "./claude").ok()
    assert "Words of the skill." in result.out and "changed 1 file: refused" in result.err


@at("kubernetes")
def test_the_clusters_reason_is_told(far):
    def start(**place):
        return far.sh("true", options=inline(ours(kubernetes={"startTimeout": "10s", **place})))

    start(namespace="default").refused("forbidden")
    start(context="none").refused("context was not found")
    start(nodeSelector={"example.org/gpu": "yes"}).refused("Unschedulable", "selector")
    start(runtimeClass="none").refused('RuntimeClass "none" not found')
    far.image = "localhost/missing:1"
    start(startTimeout="2m").refused("Pull", "localhost/missing:1")


@at("kubernetes")
def test_an_eviction_leaves_the_files_as_they_were(far):
    process = pause_in(far, "touch made")
    pod = admin("get", "pods", f"-ljob-name={process.name}", "-ojsonpath={.items[0].metadata.name}")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    admin("create", "--raw", f"/api/v1/namespaces/team/pods/{pod}/eviction", "-f-", given=eviction)
    assert process.wait(120) == 125 and b"vict" in process.stderr.read()
    assert not os.listdir(far.workspace)


@at("ssh")
def test_a_connection_cut_in_mid_transfer(far):
    far.write("first", "old")
    process = pause_in(far, "echo new > first; for n in 1 2 3; do truncate -s 1G large$n; done")
    process.stdin.write(b"\n")
    process.stdin.flush()
    wait_until(lambda: list(far.state.glob("workspaces/*/tasks/.*/stage/files/large*")), timeout=60)
    on_node("kill $(grep -lsa 'system.dial-stdi[o]' /proc/[0-9]*/cmdline | cut -d/ -f3)")
    assert process.wait(120) == 125 and b"as they were" in process.stderr.read()
    assert os.listdir(far.workspace) == ["first"] and (far.workspace / "first").read_text() == "old"
    far.sh("true", env={"DOCKER_HOST": "ssh://nobody@127.0.0.1"}).refused("Permission denied")


@at("kubernetes", "tls")
@pytest.mark.heavy
def test_a_sandbox_that_hears_nothing_ends_and_goes(far):
    process = pause_in(far, "true")
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_gone(far, process.name), timeout=240)


@at("kubernetes")
def test_a_long_transfer_shows_progress_and_a_terminal_works(far):
    far.write("large", random.Random(1).randbytes(20 << 20))
    terminal = far.terminal("sh", "-c", "tty; cp large copy")
    for shown in (r"sending files, [\d.]+ MB \[#", "/dev/pts", "fetching the changes, "):
        terminal.expect(shown, timeout=PATIENCE)
