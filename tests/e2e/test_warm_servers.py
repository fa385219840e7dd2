"""A warm sandbox keeps its servers, and says so when it cannot."""

import os
import signal
import time
import urllib.request

from support import engines, on
from support.network import CLIENTS, is_listening, spare_port
from support.probing import finish, start_and_hold
from support.servers import GREETING
from support.waiting import wait_until

WARM = ("exec",)
on_native = on("native", users=["ordinary"], verbs=WARM)
CAN_MOUNT = ("native", "bwrap", "lxc")


def serve(box, port=8080, **keywords):
    """Starts a server in the background, and returns the sandbox's name."""
    box.write("page", "served")
    return box.sh(f"busybox httpd -p 127.0.0.1:{port} && echo $SANDBOX", **keywords).ok().out


def fetch(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}/page") as response:
            return response.read().decode()
    except OSError:
        return None


def name_of(box, **keywords):
    return box.sh("echo $SANDBOX", **keywords).ok()


def keepers(box):
    return box.cli("ps", "--json").ok().json()


def reach(box, port, *options):
    return box.sh(f"{CLIENTS} direct 127.0.0.1 {port}", options=options).ok()


@on(users=["ordinary"], verbs=WARM)
def test_ports_join_the_running_sandbox(box, servers):
    port, database = spare_port(), servers.tcp().port
    name = serve(box)
    joined = name_of(box, options=["--publish", f"{port}:8080"])
    assert (joined.out, joined.err) == (name, "")
    assert reach(box, database, "--host-port", database).lines == [GREETING]
    assert reach(box, database).lines == ["unreached"], "it was for that call alone"
    assert wait_until(lambda: fetch(port)) == "served" and len(keepers(box)) == 1


@on_native
def test_a_host_port_stays_while_it_may_be_needed_and_other_calls_are_told(box, servers):
    database = servers.tcp().port
    options = ["--host-port", f"{database}:80"]
    bystander, _ = start_and_hold(box)
    box.sh("sleep 600 & echo $! >job", options=options).ok()
    shared = reach(box, 80)
    assert shared.lines == [GREETING] and f"port {database} too" in shared.err
    assert f"port {database} too" in finish(bystander)[1]
    box.run("true", options=["--host-port", "80"]).refused("still leads", database)
    box.sh("kill $(cat job); while test -e /proc/$(cat job); do sleep 0.01; done").ok()
    assert reach(box, 80).lines == ["unreached"]


@on_native
def test_a_port_that_cannot_join_is_refused_and_the_server_goes_on(box, servers):
    first, taken = spare_port(), servers.tcp().port
    name = serve(box, options=["--publish", f"{first}:81"])
    serve(box, 9090)
    box.run("touch", "ran", options=["--publish", f"{taken}:8080"]).refused(taken, "in use")
    box.run("touch", "ran", options=["--host-port", f"{taken}:8080"]).refused("port 8080")
    box.run("touch", "ran", options=["--host-port", first]).refused("earlier call")
    denied = ["--publish", second := spare_port(), "--dangerous", "deny"]
    box.run("rm", "-rf", box.home, options=denied).refused()
    assert not (box.workspace / "ran").exists() and not is_listening(second)
    assert name_of(box, options=["--publish", f"{first}:9090"]).out == name
    assert fetch(first) == "served"


@on(*CAN_MOUNT, verbs=WARM)
def test_new_guards_are_mounted_in_the_running_sandbox(box):
    box.repository()
    box.write(".env", "TOKEN=made-up-1\n")
    name = serve(box)
    box.write("sub/.env.local", "TOKEN=made-up-2\n")
    box.write(".vscode/tasks.json", "{}")
    os.rename(box.write("saved", "TOKEN=made-up-3\n"), box.workspace / ".env")
    script = "echo $SANDBOX; cat .env sub/.env.local; echo x >.vscode/tasks.json"
    result = box.sh(script)
    assert result.out.startswith(name) and result.out.count("--unhide") == 2 and result.status
    assert "made-up" not in result.out and "replaced" not in result.err

    # The new ones are kept in place too, and may go again.
    os.rename(box.write("saved", "TOKEN=made-up-4\n"), box.workspace / "sub/.env.local")
    assert "--unhide" in box.run("cat", "sub/.env.local").ok().out
    (box.workspace / "sub/.env.local").unlink()
    assert name_of(box).out == name
    box.write("sub/.env.local", "TOKEN=made-up-5\n")
    assert box.sh("echo $SANDBOX; grep -c made-up sub/.env.local").out == f"{name}0\n"
    shown = box.run("cat", "sub/.env.local", options=["--unhide", "sub/.env.local"])
    assert "made-up-5" in shown.out


@on_native
def test_git_config_on_the_host_and_a_new_repository_leave_the_server_alone(box):
    box.repository()
    box.git("remote", "add", "origin", "https://me:made-up@example.org/a.git")
    name = serve(box)
    with open(box.workspace / ".git/config", "a") as config:
        config.write("[core]\n\tabbrev = 9\n")
    box.repository("vendor/library")
    script = "echo $SANDBOX; cat .git/config; touch vendor/library/.git/x"
    result = box.sh(script)
    assert result.out.startswith(name) and "abbrev" in result.out and "made-up" not in result.out
    assert "Read-only" in result.err


@on_native
def test_secrets_that_appear_while_calls_start_are_hidden_in_one_sandbox(box):
    name = serve(box)
    loop = """for i in $(seq 15); do
        echo made-up >.env.$0$i; FILE=.env.$0$i "$@" 2>/dev/null || exit
    done"""
    argv = box.argv("sh", "-c", "grep made-up $FILE; echo $SANDBOX", options=["-q"])
    loops = [box.spawn(["sh", "-c", loop, letter, *argv]) for letter in "abc"]
    assert [finish(each) for each in loops] == [(0, name * 15)] * 3


@on("docker", users=["root"], verbs=WARM)
def test_a_container_that_a_saved_secret_stops_says_that_its_jobs_ended(box):
    box.write(".env", "A=1")
    serve(box)
    os.rename(box.write("saved", "A=2"), box.workspace / ".env")
    wait_until(lambda: keepers(box) == [], "the keeper to end")
    said = name_of(box).err
    assert ".env" in said and "background jobs ended" in said


@on(*engines.IMAGE_BACKENDS, users=["root"], verbs=WARM)
def test_a_container_that_a_new_secret_replaces_says_what_ended(box):
    name = serve(box)
    box.write(".env.local", "TOKEN=made-up\n")
    result = box.sh("echo $SANDBOX; cat .env.local").ok()
    assert "made-up" not in result.out and not result.out.startswith(name)
    assert all(word in result.err for word in ("replaced", ".env.local", "ended busybox"))


@on_native
def test_a_sandbox_that_is_replaced_or_left_behind_says_what_ran_in_it(box):
    name_of(box)
    box.settings({"qodersbx": {"denyPaths": ["README"]}})
    box.write("README")
    assert name_of(box).err == "", "nothing ran in it"
    serve(box)
    assert "another one runs busybox" in name_of(box, options=["--vcs", "hidden"]).err
    holder, old = start_and_hold(box)
    box.settings({})
    said = name_of(box).err
    assert "settings" in said and "the old one runs busybox" in said
    said = finish(holder)[1]
    wait_until(lambda: old not in {keeper["name"] for keeper in keepers(box)})
    assert "ended busybox" in said + name_of(box).err


@on_native
def test_a_killed_keeper_is_told_of(box):
    serve(box)
    pid = keepers(box)[0]["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{pid}/fd/0"), "the keeper to end")
    assert "was killed" in name_of(box).err


@on("native", "docker", users=["ordinary"], verbs=WARM)
def test_it_does_not_time_out_while_it_serves(box, isolated):
    box.settings({"qodersbx": {"idleTimeout": "200ms"}})
    port = spare_port()
    name = serve(box, options=["--publish", f"{port}:8080"])
    time.sleep(0.7)
    assert fetch(port) == "served" and name_of(box).out == name
    box.run("busybox", "killall", "busybox")
    wait_until(lambda: keepers(box) == [], "the idle keeper to end")
    assert name_of(box).err == ""

    serve(box)  # which the host cannot reach
    wait_until(lambda: keepers(box) == [], "the idle keeper to end")
    said = name_of(box).err
    assert "busybox" in said and "idleTimeout" in said


@on_native
def test_a_server_on_the_hosts_own_loopback_keeps_it_up_too(box, isolated):
    box.settings({"qodersbx": {"idleTimeout": "200ms", "network": {"mode": "full"}}})
    box.sh("sleep 600 &").ok()
    wait_until(lambda: keepers(box) == [], "the idle keeper to end")
    serve(box, port := spare_port())
    time.sleep(0.7)
    assert fetch(port) == "served"


@on_native
def test_a_higher_hard_limit_gets_a_new_sandbox_unless_a_server_runs(box):
    def call(limit, script="true"):
        argv = box.argv("sh", "-c", f"{script}; ulimit -n")
        return box.host("prlimit", f"--nofile={limit}", *argv).ok()

    assert call(300).out == "300\n"
    assert call(400, "busybox httpd -p 8080").out == "400\n"
    result = call(500)
    assert result.out == "400\n" and "ulimit -Hn" in result.err
