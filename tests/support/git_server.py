"""A git server: git's own http-backend, and the batch API of Git LFS."""

import base64
import hashlib
import http.server
import json
import os
import ssl
import subprocess

from . import engines

HOST = f"git.{engines.OUTSIDE_NAME}"


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def _reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _has_login(self):
        login = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1])
        return not self.server.token or login.decode().partition(":")[2] == self.server.token

    def _batch(self, request):
        for item in request["objects"]:
            address = f"{self.server.origin}/objects/{item['oid']}"
            item["actions"] = {request["operation"]: {"href": address}}
        answer = json.dumps({"objects": request["objects"]}).encode()
        self._reply(200, answer, [("Content-Type", "application/vnd.git-lfs+json")])

    def _backend(self, body):
        path, _, query = self.path.partition("?")
        env = {
            "PATH": engines.SYSTEM_PATH,
            "GIT_PROJECT_ROOT": str(self.server.folder.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"], input=body, env=env, cwd="/", capture_output=True,
            **self.server.user.switch(),
        ).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self._reply(int(headers.pop("Status", "200")[:3]), content, headers.items())

    def _answer(self):
        body, name = self._body(), os.path.basename(self.path)
        if not self._has_login():
            self._reply(401, headers=[("WWW-Authenticate", 'Basic realm="git"')])
        elif self.path.endswith("/info/lfs/objects/batch"):
            self._batch(json.loads(body))
        elif "/info/lfs/" in self.path:
            self._reply(404)
        elif not self.path.startswith("/objects/"):
            self._backend(body)
        elif self.command == "PUT":
            assert hashlib.sha256(body).hexdigest() == name
            self.server.large_files[name] = body
            self._reply(200)
        else:
            self._reply(200, self.server.large_files[name])

    do_GET = do_POST = do_PUT = _answer

    def log_message(self, *_):
        pass


class GitServer:
    """Serves the empty repository `folder` at `url`, on the suite's outside.

    With a token, every request needs it as its password.
    """

    def __init__(self, box, servers, token=None):
        self.user, self.token, self.large_files = box.user, token, {}
        self.folder = box.root / "served/project.git"
        box.git("init", "-q", "--bare", "-b", "main", self.folder)
        self._listen(box, servers)
        self.url = f"{self.origin}/project.git"

    def _listen(self, box, servers):
        port = servers.tcp(engines.OUTSIDE_ADDRESS, handle=self._serve).port
        self.origin = f"http://{HOST}:{port}"
        self.options = ["--allow-domain", f"{HOST}:{port}"]

    def _serve(self, connection):
        _Handler(connection, ("", 0), self)


class StandInForGitHub(GitServer):
    """The box's company proxy, which answers every tunnel itself, under the name github.com.

    The user's git settings must name `certificate`.
    """

    def _listen(self, box, servers):
        self.origin = "https://github.com"
        self.certificate, key = box.home / "company.crt", box.root / "company.key"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
        names = ["-subj", "/CN=github.com", "-addext", "subjectAltName=DNS:github.com"]
        box.host(*request, *names, "-keyout", key, "-out", self.certificate).ok()
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(self.certificate, key)
        box.env["HTTPS_PROXY"] = f"http://127.0.0.1:{servers.tcp(handle=self._tunnel).port}"

    def _tunnel(self, connection):
        with connection.makefile("rb", buffering=0) as request:
            while request.readline().strip():
                pass
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with self._context.wrap_socket(connection, server_side=True) as secured:
            self._serve(secured)
