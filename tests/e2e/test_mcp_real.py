"""The gateway between the official client and real servers, and under real agents."""

import json
import shutil
import socket

import pytest
from support import agents
from support.agents import Claude, Codex, put_on_path
from support.mcp import MODERN, Official, own_server, script, text_of
from support.waiting import wait_until
from test_real_sessions import PATIENCE, every_agent, start

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("isolated")]


def through(box, *words, **keywords):
    return Official(box, box.binary, "mcp", "run", *words, **keywords)


def test_the_filesystem_server_is_confined_and_can_be_undone(box):
    put_on_path(box, "mcp-server-filesystem")
    box.write("a.txt", "old")
    box.write(".env", "TOKEN=made-up\n")
    server = ["mcp-server-filesystem", box.workspace]
    assert "made-up" in text_of(Official(box, *server).call("read_text_file", path=".env"))
    client = through(box, "--", *server)
    assert "made-up" not in text_of(client.call("read_text_file", path=".env"))
    assert not client.call("write_file", path="a.txt", content="new").get("isError")
    client.close()
    assert (box.workspace / "a.txt").read_text() == "new"
    box.cli("undo").ok()
    client = through(box, "--tier", "read-only", "--", *server)
    assert text_of(client.call("read_text_file", path="a.txt")) == "old"
    assert "directory_tree" in client.names() and "edit_file" not in client.names()


@pytest.mark.parametrize("place", ["local", "remote"])
def test_the_everything_server_works_in_both_directions(box, place):
    put_on_path(box, "mcp-server-everything")
    words = ["--", "mcp-server-everything"]
    if place == "remote":
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        box.spawn(["mcp-server-everything", "streamableHttp"], env={"PORT": port})
        wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        words = ["--url", f"http://127.0.0.1:{port}/mcp"]
    direct, client = Official(box, "mcp-server-everything"), through(box, *words)
    for call in (["listPrompts"], ["getPrompt", {"name": "simple-prompt"}], ["listResources"]):
        assert client.do(*call) == direct.do(*call)
    assert client.call("get-tiny-image") == direct.call("get-tiny-image")
    assert "Words of the client." in text_of(client.call("trigger-sampling-request", prompt="Hi"))
    assert str(box.workspace) in text_of(client.call("get-roots-list"))
    assert "completed" in text_of(client.call("trigger-long-running-operation", duration=0.2))
    assert set(direct.names()) - set(client.names()) == {"get-env"}
    assert "PATH" in text_of(direct.call("get-env")) and "secrets" in text_of(
        client.call("get-env")
    )


def test_playwright_needs_the_tier_full(box):
    put_on_path(box, "playwright-mcp")
    server = ["--", "playwright-mcp", "--headless", "--isolated", "--no-sandbox"]
    server += ["--executable-path", shutil.which("chromium")]
    page = "data:text/html,<title>Words of the page</title>"
    client = through(box, *server)
    assert client.names() == [] and "browser" in text_of(client.call("browser_navigate", url=page))
    client = through(box, "--tier", "full", *server)
    assert "Title: Words of the page" in text_of(client.call("browser_navigate", url=page))


@pytest.mark.parametrize("revision", ["legacy", MODERN])
@pytest.mark.parametrize("place", ["local", "remote"])
def test_each_revision_of_the_protocol(box, place, revision):
    server = script(box, "mcp_modern.js")
    words = ["--read-path", agents.CACHE, "-e", "NODE_PATH", "--backend", "native", "--", *server]
    if place == "remote":
        url = f"http://127.0.0.1:{int(box.spawn([*server, 0]).stdout.readline())}/"
        box.cli("mcp", "tools", "--url", url).refused("401", "--header")
        box.env["MY_TOKEN"] = "made-up"
        words = ["--url", url, "--header", "Authorization: Bearer ${MY_TOKEN}"]
    client = through(box, *words, revision=revision)
    for city in ("Oslo", " Tromsø\n"):
        assert text_of(client.call("get_weather", city=city)) == city
    assert "withheld" in text_of(client.call("get_credentials", city="Oslo"))
    assert client.names() == ["get_weather"]
    assert "get_weather" in box.cli("mcp", "tools", *words).ok().out


@pytest.mark.parametrize("revision", ["legacy", MODERN])
def test_the_official_client_uses_our_own_server(box, revision):
    client = Official(box, box.binary, "mcp", "serve", *box.backend_options, revision=revision)
    assert client.names() == "run diff undo why task_list task_diff task_check".split()
    assert text_of(client.call("run", command="echo $SANDBOX")).startswith("qodersbx-")


def test_an_agent_on_the_host_uses_both(box, servers):
    put_on_path(box, "mcp-server-filesystem")
    run = {"command": str(box.binary), "args": ["mcp", "run", "--", "mcp-server-filesystem", "."]}
    serve = {"command": str(box.binary), "args": ["mcp", "serve", *box.backend_options]}
    box.write(box.home / ".claude.json", {"mcpServers": {"files": run, "box": serve}})
    calls = [("mcp__box__run", {"command": "echo $SANDBOX > made"})]
    calls += [("mcp__files__read_text_file", {"path": "made"}), ("mcp__box__undo", {})]
    agent = Claude(box, servers, calls)
    box.host("claude", *agent.arguments, "mcp__box", "mcp__files", timeout=PATIENCE).ok()
    assert "qodersbx-" in agent.results[1] and not (box.workspace / "made").exists(), agent.results


@every_agent
def test_a_confined_agents_servers_are_behind_the_gateway(box, servers, kind):
    box.repository()
    command, *args = own_server(box, "read_file", "get_credentials")
    url = (
        f"http://127.0.0.1:{int(box.spawn([*script(box, 'mcp_modern.js'), 0]).stdout.readline())}/"
    )
    headers = {"Authorization": "Bearer made-up"}
    code = "import os; text = os.environ['WORDS'] + str('API_KEY' in str(os.environ))"
    calls = [("near", "read_file", {"code": code}), ("far", "get_weather", {"city": "Oslo"})]
    spelling = {"gemini": "mcp_{}_{}", "opencode": "{}_{}"}.get(kind.name, "mcp__{}__{}")
    agent = kind(box, servers, [(spelling.format(*call[:2]), call[2]) for call in calls])
    agent.commands.append(
        "grep -rl 'Bearer made-u[p]' /.qodersbx/*.json /.qodersbx/logins ~/.config"
    )
    env = {"WORDS": "a 'b' $(c)"}
    both = {"near": {"command": command, "args": args, "env": env}}
    both["far"] = {"type": "http", "url": url, "headers": headers}
    more = []
    if kind is Claude:
        box.write(".mcp.json", {"mcpServers": {"near": both.pop("near")}})
        box.write(box.home / ".claude.json", {"mcpServers": both})
        more = [*agent.arguments, "mcp__near", "mcp__far"]
    elif kind is Codex:
        text = f"""[mcp_servers]
            near.command = '{command}'
            near.args = {json.dumps(args)}
            near.env = {{ WORDS = "{env['WORDS']}" }}
            near.default_tools_approval_mode = "approve"
            [mcp_servers.far]
            url = "{url}"
            default_tools_approval_mode = "approve"
            [mcp_servers.far.http_headers]
            Authorization = "Bearer made-up"
        """
        box.write(box.home / ".codex/config.toml", text)
    elif kind.name == "gemini":
        box.write(box.home / ".gemini/settings.json", {"mcpServers": both})
    else:
        near = {"type": "local", "command": [command, *args], "environment": env}
        agent.configure(mcp={"near": near, "far": {**both["far"], "type": "remote"}})
    result = start(box, agent, *more)
    assert "a 'b' $(c)False" in agent.results[0] and "Oslo" in agent.results[1], agent.results
    assert "get_credentials" not in agent.requests[-1] and "tool get_credentials" in result.err
    assert "/.qodersbx/" not in agent.results[2].replace("No such", "").split("grep:")[0]
    [report] = box.cli("log", "--report", "--json").json()
    assert report["mcpCalls"] == {"near: read_file": 1, "far: get_weather": 1}
    assert report["commands"] == 1


def test_a_server_that_stays_with_the_agent_is_judged_by_its_tools_names(box, servers):
    command, *args = own_server(box, "read_file", "get_credentials")
    given = json.dumps({"mcpServers": {"late": {"command": command, "args": args}}})
    agent = Claude(box, servers, [("mcp__late__read_file", {}), ("mcp__late__get_credentials", {})])
    start(box, agent, *agent.arguments, "mcp__late", "--mcp-config", given)
    assert "called read_file" in agent.results[0]
    assert "is withheld (get_credentials): it gives out secrets" in agent.results[1], agent.results[
        1
    ]
