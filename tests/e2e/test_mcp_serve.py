"""`mcp serve`: a sandboxed shell for any client."""

import os

from support import on
from support.mcp import Lines, text_of
from support.settings import inline, ours
from support.waiting import wait_until


def serve(box, *options):
    return Lines(box, box.binary, "mcp", "serve", *box.backend_options, *options)


@on("native", "docker", users=["ordinary"])
def test_run_gives_the_output_the_status_and_what_was_withheld(box):
    box.write(".env", "TOKEN=made-up\n")
    client = serve(box)
    hello = client.ask("initialize", protocolVersion="2024-11-05")
    assert hello["protocolVersion"] == "2024-11-05" and str(box.workspace) in hello["instructions"]
    result = client.call("run", command="cat .env; echo oops >&2; cat; (sleep 60 &); exit 3")
    facts = result["structuredContent"]
    assert result["isError"] and facts["status"] == 3 and "oops" in facts["output"], facts
    assert "made-up" not in str(result) and "[exit status 3]" in text_of(result)
    assert facts["withheld"] == [{"kind": "file", "target": ".env", "remedy": "--unhide .env"}]
    assert "hidden" in text_of(client.call("why", target=".env"))
    long = text_of(client.call("run", command="seq 1000000"))
    assert long.startswith("1\n") and long.endswith("1000000\n") and "were cut" in long
    assert len(long) < 40000 and client.close() == 0


def test_the_caller_cannot_widen_the_plan(box):
    secret = box.write(box.home / "secret", "made-up")
    read = f"cat {secret}"
    assert "made-up" in text_of(serve(box, "--read-path", secret).call("run", command=read))
    box.settings({"tools": {"sandbox": False}})
    client = serve(box)
    assert "made-up" not in text_of(client.call("run", command=read))
    assert "no argument" in client.call("run", command=read, escalate="true")["error"]["message"]
    assert client.call("run", command=["--escalate", read])["error"]["code"] == -32602
    assert client.call("task_check", name="--check=true")["isError"]
    assert client.call("task_apply", name="one")["error"]["code"] == -32602
    assert client.ask("resources/list")["error"]["code"] == -32601


def test_undo_takes_back_only_its_own_commands(box):
    for name in ("theirs", "both", "gone", "ours"):
        box.write(name, "old\n")
    client, other = serve(box), serve(box)
    client.call("run", command="echo one > ours; echo one > both; mkdir new; touch new/a")
    box.write("theirs", "the user's\n")
    client.call("run", command="echo two > ours")
    client.call("run", command="true")
    other.call("run", command="touch others")
    for name in ("both", "new/mine"):
        box.write(name, "the user's\n")
    (box.workspace / "gone").unlink()
    assert "+two" in text_of(client.call("diff", path="ours"))
    assert not client.call("undo")["isError"] and (box.workspace / "ours").read_text() == "one\n"
    assert "both" in text_of(client.call("undo")) and client.call("undo")["isError"]
    files = {path.name: path.read_text() for path in box.workspace.rglob("*") if path.is_file()}
    assert files == dict.fromkeys(("theirs", "both", "mine"), "the user's\n") | {
        "ours": "old\n",
        "others": "",
    }


def test_a_cancelled_call_ends_its_command(box):
    os.mkfifo(box.workspace / "alive")
    box.own(box.workspace / "alive")
    client = serve(box)
    script = "trap '' TERM; exec 3>alive; sleep 600"
    number = client.begin("tools/call", name="run", arguments={"command": script})
    with open(box.workspace / "alive") as alive:
        assert text_of(client.call("run", command="echo beside")) == "beside\n"
        cancel = {"method": "notifications/cancelled", "params": {"requestId": number}}
        client.send({"jsonrpc": "2.0", **cancel})
        os.set_blocking(alive.fileno(), False)
        wait_until(lambda: alive.buffer.read() == b"")
    assert client.ask("ping") == {}


def test_tasks(box):
    client = serve(box, "--task", "one", *inline(ours(checks=["grep good new"])))
    client.call("run", command="echo bad > new")
    assert not (box.workspace / "new").exists() and '"one"' in text_of(client.call("task_list"))
    assert "+bad" in text_of(client.call("task_diff", name="one"))
    assert client.call("task_check", name="one")["isError"]
    client.call("run", command="echo good > new")
    assert "can be applied" in text_of(client.call("task_check", name="one"))
    client.call("undo")
    assert "+bad" in text_of(client.call("task_diff", name="one"))
