"""The real agents, and a stand-in for their models' APIs that asks for shell commands."""

import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from . import engines

CACHE = Path("/var/cache/qodersbx-test-agents")  # filled by install-agents
_ROWS = map(str.split, Path(__file__).with_name("agents.txt").read_text().splitlines())
VERSIONS = {program: version for program, _, version in _ROWS}
KEY = "made-up-key"
LAST_WORDS = "The stand-in has no more commands."


def put_on_path(box, program):
    folder = CACHE / f"{program}-{VERSIONS[program]}" / "bin"
    if not folder.parent.is_dir():
        pytest.skip(f"{program} is not installed; run tests/support/install-agents as root")
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"


def _events(*events):
    lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return "".join(lines)


class Agent:
    """Asks for `commands` one by one. `results` holds what the agent said each one gave.

    A command is a script for the agent's shell tool, or a tool's name and its input, or a
    function that returns one of these when its turn has come.
    """

    def __init__(self, box, servers, commands):
        self.box, self.commands, self.results = box, commands, []
        self.requests = []  # those that offer tools, each as its text
        agent = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = agent.answer(request).encode()
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = servers.tcp(
            engines.OUTSIDE_ADDRESS, handle=lambda connection: Handler(connection, ("", 0), None)
        )
        self.domain = f"{engines.OUTSIDE_ADDRESS}:{server.port}"
        self.url = f"http://{self.domain}"
        put_on_path(box, self.name)
        self.configure()

    def answer(self, request):
        """A request without tools is a side matter, such as a title for the session."""
        if not request.get("tools"):
            return self.reply(None, 0)
        self.requests.append(json.dumps(request))
        self.results = [json.dumps(result) for result in self.results_in(request)]
        step = len(self.results)
        call = self.commands[step] if step < len(self.commands) else None
        if callable(call):
            call = call()
        return self.reply(self.shell(call) if isinstance(call, str) else call, step)


class Claude(Agent):
    name = "claude"
    arguments = ["--print", "Work.", "--allowedTools", "Bash"]

    @staticmethod
    def shell(script):
        return "Bash", {"command": script}

    def configure(self):
        self.box.env.update(
            ANTHROPIC_API_KEY=KEY,
            ANTHROPIC_BASE_URL=self.url,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            CLAUDE_CODE_MAX_RETRIES="1",
        )

    def results_in(self, request):
        contents = (message["content"] for message in request["messages"])
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return [block for block in blocks if block["type"] == "tool_result"]

    def reply(self, call, step):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
        if call:
            block = {"type": "tool_use", "id": f"toolu_{step}", "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{step}", "type": "message", "role": "assistant", "model": "stand-in"}
        ending = {"stop_reason": "tool_use" if call else "end_turn"}
        return _events(
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        )


class Codex(Agent):
    name = "codex"

    @staticmethod
    def shell(script, **more):
        return "exec_command", {"cmd": script, "yield_time_ms": 30000, **more}

    def configure(self):
        self.box.env["OPENAI_API_KEY"] = KEY
        provider = f'name="Stand-in", base_url="{self.url}/v1", env_key="OPENAI_API_KEY"'
        self.arguments = [
            *("-c", f"model_providers.standin={{{provider}, stream_max_retries=0}}"),
            *("-c", "model_provider=standin", "-c", "model=stand-in"),
            *("-c", "analytics.enabled=false", "-c", "features.plugins=false"),
            *("exec", "Work."),
        ]

    def results_in(self, request):
        return [item for item in request["input"] if item.get("type") == "function_call_output"]

    def reply(self, call, step):
        content = [{"type": "output_text", "text": LAST_WORDS}]
        item = {"type": "message", "role": "assistant", "id": "last", "content": content}
        if call:
            item = {"type": "function_call", "call_id": f"call_{step}", "name": call[0]}
            if call[0].startswith("mcp__"):
                item["namespace"], item["name"] = call[0].rsplit("__", 1)
            item["arguments"] = json.dumps(call[1])
        return _events(
            {"type": "response.created", "response": {"id": f"resp_{step}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{step}"}},
        )


class Gemini(Agent):
    name = "gemini"
    arguments = ["--model", "gemini-2.5-flash", "--yolo", "--prompt", "Work."]

    @staticmethod
    def shell(script, **more):
        return "run_shell_command", {"command": script, **more}

    def configure(self):
        self.box.env.update(
            GEMINI_API_KEY=KEY,
            GOOGLE_GEMINI_BASE_URL=self.url,
            GEMINI_CLI_TRUST_WORKSPACE="true",
            GEMINI_CLI_NO_RELAUNCH="true",
        )
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.box.write(".gemini/settings.json", settings)

    def results_in(self, request):
        parts = (part for content in request["contents"] for part in content["parts"])
        return [part for part in parts if "functionResponse" in part]

    def reply(self, call, step):
        part = {"text": LAST_WORDS}
        if call:
            part = {"functionCall": {"name": call[0], "args": call[1]}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return f"data: {json.dumps({'candidates': [candidate]})}\n\n"


class Opencode(Agent):
    name = "opencode"
    arguments = ["run", "Work."]

    @staticmethod
    def shell(script):
        return "bash", {"command": script, "description": "Work"}

    def configure(self, **more):
        self.box.env.update(STANDIN_API_KEY=KEY, OPENCODE_DISABLE_MODELS_FETCH="1")
        options = {"baseURL": f"{self.url}/v1", "apiKey": "{env:STANDIN_API_KEY}"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"one": {}}}
        settings = {"provider": {"standin": provider}, "model": "standin/one", "autoupdate": False}
        self.box.write(self.box.home / ".config/opencode/opencode.json", {**settings, **more})

    def results_in(self, request):
        return [message for message in request["messages"] if message["role"] == "tool"]

    def reply(self, call, step):
        delta = {"role": "assistant", "content": LAST_WORDS}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            asked = {"index": 0, "id": f"call_{step}", "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [asked]}
        choices = [
            {"delta": delta},
            {"delta": {}, "finish_reason": "tool_calls" if call else "stop"},
        ]
        chunks = (json.dumps({"id": "one", "choices": [{"index": 0, **each}]}) for each in choices)
        return "".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]"))
