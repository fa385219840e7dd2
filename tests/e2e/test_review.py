"""Review by a model, against a local server that speaks the chat-completions protocol."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "key-for-the-review"
SAFE = json.dumps({"verdict": "safe", "reason": "only a cache"})
UNSAFE = json.dumps({"verdict": "unsafe", "reason": "it is the only copy"})
SILENCE = object()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        api = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api.requests.append(body)
        reply = api.replies.pop(0) if len(api.replies) > 1 else api.replies[0]
        if self.path != "/v1/chat/completions" or body["model"] != "reviewer":
            reply = 404
        if self.headers["Authorization"] != f"Bearer {KEY}":
            reply = 401
        if api.unsupported & set(body):
            reply = 400
        api.times.append(time.monotonic())
        if reply is SILENCE:
            self.rfile.read(1)  # until the client gives up
        elif isinstance(reply, int):
            self.answer(reply, {"error": {"message": f"no, {self.headers['Authorization']}"}})
        else:
            message = {"role": "assistant", "content": reply}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self.answer(200, {"id": "1", "object": "chat.completion", "choices": [choice]})

    def answer(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def api(box, isolated):
    """Gives `replies` in turn, and the last one from then on."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], [SAFE]
        server.times, server.unsupported, server.retry_after = [], set(), None
        server.facts = lambda: json.loads(server.requests[-1]["messages"][-1]["content"])
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        review = {"url": url, "model": "reviewer", "apiKeyEnv": "REVIEWER"}
        box.settings({"qodersbx": {"review": review}})
        box.env["REVIEWER"] = KEY
        yield server
        server.shutdown()


def flagged(box, *options, before="", **keywords):
    """Runs a dangerous command that the sandbox covers."""
    text = f'{before}touch ran; rm -rf "$HOME/$CACHE"* 2>/dev/null'
    return box.run(options=[*options, "-c", text], **keywords)


def ran(box):
    return (box.workspace / "ran").exists()


def test_only_flagged_commands_are_reviewed(box, api):
    box.run("touch", "file").ok()
    assert api.requests == []


@pytest.mark.parametrize("index_version, hashes", [("2", "sha1"), ("4", "sha1"), ("2", "sha256")])
def test_the_model_sees_the_command_and_the_repository(box, api, index_version, hashes):
    box.env["GIT_DEFAULT_HASH"] = hashes
    for name in ("src/changed.c", "src/gone.c", "src/same.c"):
        box.write(name, "old\n")
    box.repository()
    box.git("update-index", "--index-version", index_version)
    box.git("config", "core.fsmonitor", f"touch {box.root}/git-ran")
    box.write("src/changed.c", "newer\n")
    (box.workspace / "src/gone.c").unlink()
    flagged(box).ok()
    facts = api.facts()
    assert ran(box) and api.requests[0]["temperature"] == 0
    assert facts["stage"] == "entrance" and "$HOME/$CACHE" in facts["command"]
    assert "/.qodersbx/home" in facts["dangers"][0] and "touch ran" in facts["expansion"]
    assert facts["repository"]["branch"] == "main"
    assert facts["repository"]["changes"] == {"src/changed.c": "modified", "src/gone.c": "deleted"}
    assert not (box.root / "git-ran").exists()
    assert json.loads(box.cli("log", "--json").out)["review"]["reason"] == "only a cache"


def test_no_secret_is_sent(box, api):
    before = f'echo "$DB_PASSWORD" {KEY} pg://me:url-secret@host; API_TOKEN=inline-secret true; '
    flagged(box, "-e", "DB_PASSWORD", before=before, env={"DB_PASSWORD": "passed-secret"}).ok()
    sent = json.dumps(api.requests)
    assert "[redacted]" in sent and "-secret" not in sent and KEY not in sent


@pytest.mark.parametrize("reply", [UNSAFE, '{"verdict": "unsure"}', '{"verdict": "not safe"}'])
def test_anything_but_safe_asks(box, api, reply):
    api.replies = [reply]
    flagged(box).refused("the review says", "--yes")
    assert not ran(box)
    flagged(box, "--yes").ok()


def test_safe_does_not_lift_a_denial(box, api):
    flagged(box, "--dangerous", "deny").refused("denied")


def test_escalation(box, api):
    outside = box.write(box.home / "outside", "seen\n")
    assert box.run("cat", outside, options=["--escalate"]).ok().out == "seen\n"
    assert api.facts()["stage"] == "escalation"
    assert "only harm outside the workspace" in api.requests[0]["messages"][0]["content"]
    box.run("rm", outside, options=["--escalate"]).refused("--yes")
    api.replies = [UNSAFE]
    box.run("cat", outside, options=["--escalate"]).refused("the only copy")
    assert outside.exists()


def test_passing_failures_are_retried(box, api):
    api.replies = [503, 429, "Sure! It is safe.", f"```json\n{SAFE}\n```"]
    flagged(box).ok()
    assert len(api.requests) == 4


@pytest.mark.parametrize("key", ["temperature", "response_format"])
def test_an_option_that_the_model_refuses_is_left_out(box, api, key):
    api.unsupported = {key}
    flagged(box).ok()
    assert ran(box) and key in api.requests[0] and key not in api.requests[-1]


@pytest.mark.parametrize("status, seconds", [(429, 2), (503, 1)])
def test_a_busy_server_is_waited_for(box, api, status, seconds):
    api.replies, api.retry_after = [status, SAFE], str(seconds)
    assert f"waiting {seconds} s" in flagged(box).ok().err
    assert ran(box) and api.times[1] - api.times[0] >= seconds


@pytest.mark.parametrize("until", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_wait_is_refused_at_once(box, api, until):
    api.replies, api.retry_after = [429, SAFE], until
    flagged(box).refused("429", "asks for a wait")
    assert not ran(box) and len(api.requests) == 1


@pytest.mark.heavy
def test_a_silent_server_is_given_up_on(box, api):
    api.replies = [SILENCE, SAFE]
    flagged(box).ok()
    assert len(api.requests) == 2


@pytest.mark.parametrize("reply, tries", [(500, 4), ('{"safe": true}', 4), (403, 1), (400, 3)])
def test_an_unreadable_review_blocks(box, api, reply, tries):
    api.replies = [reply]
    result = flagged(box, "--yes").refused("review", "failed")
    assert not ran(box) and len(api.requests) == tries and KEY not in result.err


def test_an_unreachable_review_blocks_escalation(box, api):
    command = {"options": ["--escalate", "--yes"]}
    box.run("touch", "ran", env={"REVIEWER": None}, **command).refused("REVIEWER")
    api.shutdown()
    api.server_close()
    box.run("touch", "ran", **command).refused("review", "failed")
    assert not ran(box)
