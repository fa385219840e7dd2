"""A web site on the suite's outside, and tinyproxy."""

import hashlib
import http.server
import re
import socket
import ssl
import subprocess
from pathlib import Path

from . import engines

SITE = f"www.{engines.OUTSIDE_NAME}"
OTHER = f"other.{engines.OUTSIDE_NAME}"
ALLOW_SITE = ["--allow-domain", SITE]
TINYPROXY = "/usr/bin/tinyproxy"

# Shell functions for any image. Each prints one line: a body, or "unreached". Not wget, since a
# blocking read() fails on the sockets of the suite's gVisor.
CLIENTS = r"""
ask() {
    answer=$(printf 'GET %s HTTP/1.0\r\n\r\n' "$3" | busybox nc "$1" "$2" 2>/dev/null | tail -n 1)
    echo "${answer:-unreached}"
}
direct() { ask "$1" "$2" "/$3"; }
proxied() { place=${http_proxy#http://}; ask "${place%:*}" "${place#*:}" "$1"; }
"""


class _Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files. A POST is answered, in chunks, with the hash of its body."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def parse_request(self):
        parsed = super().parse_request()
        if parsed:
            self.server.requests.append((self.requestline, self.headers))
        return parsed

    def _chunks(self):
        while size := int(self.rfile.readline().split(b";")[0] or b"0", 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def do_POST(self):
        if self.headers["Transfer-Encoding"]:
            body = b"".join(self._chunks())
        else:
            body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        digest = hashlib.sha256(body).hexdigest().encode()
        self.wfile.write(b"20\r\n%s\r\n20\r\n%s\r\n0\r\n\r\n" % (digest[:32], digest[32:]))

    def log_message(self, *_):
        pass


class Site:
    """Serves `folder`, which starts with the file `hello`. With `tls`, see `certificate`."""

    def __init__(self, box, servers, address=engines.OUTSIDE_ADDRESS, tls=False):
        self.folder = box.write(box.root / "site/hello", "hello\n").parent
        self.requests, self.connections = [], 0
        self._context = self._make_context(box) if tls else None
        self.port = servers.tcp(address, handle=self._serve).port
        self._scheme = "https" if tls else "http"

    def url(self, path="hello", host=SITE):
        return f"{self._scheme}://{host}:{self.port}/{path}"

    def _make_context(self, box):
        self.certificate, key = box.workspace / "site.crt", box.root / "site.key"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
        names = ["-subj", f"/CN={SITE}", "-addext", f"subjectAltName=DNS:{SITE}"]
        box.host(*request, *names, "-keyout", key, "-out", self.certificate).ok()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        return context

    def _serve(self, connection):
        self.connections += 1
        if self._context:
            connection = self._context.wrap_socket(connection, server_side=True)
        with connection:
            _Handler(connection, ("", 0), self, directory=self.folder)


def is_listening(port, address="127.0.0.1"):
    try:
        socket.create_connection((address, port)).close()
    except ConnectionRefusedError:
        return False
    return True


_port_holders = []


def spare_port():
    """A port that the kernel gives to nobody else, but on which SO_REUSEADDR lets one listen."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _port_holders.append(holder)
    return holder.getsockname()[1]


def tinyproxy_command(box, port, *lines):
    """Copies tinyproxy and its libraries to the workspace, so that it runs in any image."""
    linked = subprocess.run(["ldd", TINYPROXY], check=True, capture_output=True, text=True).stdout
    files = [Path(path) for path in [TINYPROXY, *re.findall(r"(/\S+) \(", linked)]]
    for path in files:
        box.write(f"tiny/{path.name}", path.read_bytes(), 0o755)
    box.write("tiny/conf", "\n".join([f"Port {port}", "Listen 127.0.0.1", *lines, ""]))
    loader = next(path.name for path in files if path.name.startswith("ld"))
    return f"exec tiny/{loader} --library-path tiny tiny/tinyproxy -d -c tiny/conf"
