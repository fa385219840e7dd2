"""A running `qodersbx serve`, and a client that holds each answer against its OpenAPI file."""

import base64
import http.client
import json
import re

import jsonschema

from .box import REPOSITORY
from .waiting import PATIENCE

API = json.loads((REPOSITORY / "config/openapi.json").read_text())


def check_answer(method, path, status, answer):
    route = re.sub("^/v1/tasks/[^/]+", "/v1/tasks/{name}", path.split("?")[0])
    answers = API["paths"].get(route, {}).get(method.lower(), {}).get("responses", {})
    described = answers.get(str(status), API["paths"]["/v1/apply"]["post"]["responses"]["default"])
    schema = described["content"]["application/json"]["schema"]
    jsonschema.validate(answer, {**schema, "components": API["components"]})


def basic(name, token):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{token}".encode()).decode()}


class Service:
    def __init__(self, box, *options, **keywords):
        self.box = box
        [self.token] = box.cli("serve", "--add-user", "ada").ok().lines
        words = ["serve", "--listen", "127.0.0.1:0", *box.backend_options, *options]
        self.process = box.spawn([box.binary, *words], **keywords)
        lines = iter(self.process.stderr.readline, b"")
        self.url = next(line for line in lines if b"listening" in line).split()[-1].decode()
        self.port = int(self.url.rstrip("/").rsplit(":", 1)[1])

    def call(self, method, path, body=None, headers=None):
        """The status and the answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(
            method, path, body, basic("ada", self.token) if headers is None else headers
        )
        self.response = response = connection.getresponse()
        assert response.headers["Content-Type"] == "application/json"
        answer = json.loads(response.read())
        connection.close()
        check_answer(method, path, response.status, answer)
        return response.status, answer

    def post(self, *files, headers=None, **more):
        bundle = {"folder": str(self.box.workspace), "session": "one", "files": files, **more}
        return self.call("POST", "/v1/apply", bundle, headers)
