"""A go-between for the real Docker daemon, for what that will not do on demand."""

import json
import re
import select
import socket

from . import engines


def reply(status, body="", length=None, headers=""):
    body = (body if isinstance(body, str) else json.dumps(body)).encode()
    size = len(body) if length is None else length
    head = f"HTTP/1.1 {status} Status\r\nConnection: close\r\nContent-Length: {size}\r\n"
    return f"{head}{headers}\r\n".encode() + body


def _daemon():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(f"{engines.FOLDER}/docker.sock")
    return connection


def ask(path):
    """The real daemon's JSON."""
    with _daemon() as connection, connection.makefile("rb") as stream:
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return json.loads(stream.read().partition(b"\r\n\r\n")[2])


class GoBetween:
    """`script(path, body)` returns the bytes of a reply, or None to let the real daemon answer.

    It sees paths without their version; `paths` holds them as they came.
    """

    def __init__(self, box, servers, script, path=None):
        self.paths = []
        self.connections = []
        self._script = script
        self.socket = path or box.root / "api.sock"
        servers.unix(self.socket, self._serve)
        box.env["DOCKER_HOST"] = f"unix://{self.socket}"

    def _serve(self, client):
        self.connections.append(client)
        received = b""
        while b"\r\n\r\n" not in received:
            if not (more := client.recv(65536)):
                return
            received += more
        head, _, body = received.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        while length and len(body) < int(length[1]) and (more := client.recv(65536)):
            body += more
        self.paths.append(head.split()[1].decode())
        head = re.sub(rb"/v[\d.]+/", b"/", head, count=1)
        if (answer := self._script(head.split()[1].decode(), body)) is not None:
            client.sendall(answer)
            return
        closing = b"" if b"Upgrade" in head else b"\r\nConnection: close"
        with _daemon() as daemon:
            daemon.sendall(head + closing + b"\r\n\r\n" + body)
            other = {client: daemon, daemon: client}
            while ready := select.select(other, [], [], 120)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                other[ready[0]].sendall(data)
