"""An API on the suite's outside that wants a key, under a certificate authority of the test's."""

import base64
import gzip
import hashlib
import http.server
import ssl
import threading
import time

from . import engines

HOST = f"api.{engines.OUTSIDE_NAME}"
KEY = "sk-ant-api03-" + "Qm7" * 20 + "-x_Zt9"


def make_authority(box, *names, folder="authority"):
    """Returns the authority's certificate, and a server's context for those names."""
    place = box.mkdir(box.root / folder)
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    usage = ["-addext", "keyUsage=critical,keyCertSign"]
    files = ["-keyout", "ca.key", "-out", "ca.crt"]
    box.host(*new, "-subj", "/CN=test", *usage, *files, cwd=place).ok()
    listed = ",".join(f"IP:{name}" if name[0].isdigit() else f"DNS:{name}" for name in names)
    site = ["-subj", "/CN=site", "-addext", f"subjectAltName={listed}"]
    site += ["-addext", "basicConstraints=CA:FALSE", "-CA", "ca.crt", "-CAkey", "ca.key"]
    box.host(*new, *site, "-keyout", "site.key", "-out", "site.crt", cwd=place).ok()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(place / "site.crt", place / "site.key")
    return place / "ca.crt", context


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _reply(self, body, status=200, **fields):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **fields}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def _chunks(self, pieces, between):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            between()
        self.wfile.write(b"0\r\nEcho: %s\r\n\r\n" % self._login().encode())

    def _login(self):
        return self.headers["X-Api-Key"] or self.headers["Authorization"] or ""

    def _has_key(self):
        scheme, _, rest = self._login().rpartition(" ")
        given = base64.b64decode(rest).decode().partition(":")[2] if scheme == "Basic" else rest
        return given == self.server.key

    def _websocket(self):
        """Sends the login in a text frame, then repeats what it gets."""
        self._reply(b"", 101, Connection="Upgrade", Upgrade="websocket")
        login = self._login().encode()
        self.wfile.write(bytes([0x81, len(login)]) + login)
        while data := self.rfile.read1():
            self.wfile.write(data)
        self.close_connection = True

    def _answer(self):
        left, digest, start = int(self.headers["Content-Length"] or 0), hashlib.sha256(), b""
        self.server.requests.append((self.requestline, self.headers))
        while left and (piece := self.rfile.read1(min(left, 1 << 20))):
            left, start = left - len(piece), start or piece
            digest.update(piece)
            self.server.receiving.set()
        self.server.bodies.append(start)
        login, name = self._login(), self.path.split("?")[0]
        echo = f"<{login}>".encode()
        if name == "/echo":
            self._reply(echo + base64.b64encode(b"x" + echo), Echo=login)
        elif name == "/split":
            pieces = [echo[at:at + 7] for at in range(0, len(echo), 7)]
            self._chunks(pieces, lambda: time.sleep(0.01))
        elif name == "/stream":
            self._chunks([b"first s\n", b"second\n"], lambda: self.server.go_on.wait(60))
        elif name == "/gzip" or (name == "/asked" and "gzip" in self.headers["Accept-Encoding"]):
            self._reply(gzip.compress(echo), Content_Encoding="gzip")
        elif name == "/asked":
            self._reply(echo)
        elif name == "/hash":
            self._reply(digest.hexdigest().encode())
        elif name == "/socket":
            self._websocket()
        elif self._has_key():
            self._reply(b"welcome\n")
        else:
            self._reply(b"no entry\n", 401)

    do_GET = do_POST = do_DELETE = _answer

    def log_message(self, *_):
        pass


class Api:
    """Greets a request that has the key. The box trusts its authority, and has it in API_KEY."""

    def __init__(self, box, servers, tls=True, host=HOST, names=None, address=None):
        self.key, self.requests, self.bodies = KEY, [], []
        self.go_on, self.receiving = threading.Event(), threading.Event()
        self._context = None
        if tls:
            certificate, self._context = make_authority(box, *(names or [host]))
            box.env["SSL_CERT_FILE"] = str(certificate)
        self.port = servers.tcp(address or engines.OUTSIDE_ADDRESS, handle=self._serve).port
        self.host = f"{host}:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.options = ["--key", f"API_KEY={self.host if tls else self.url}"]
        box.env["API_KEY"] = KEY

    def _serve(self, connection):
        if self._context:
            connection = self._context.wrap_socket(connection, server_side=True)
        with connection:
            _Handler(connection, ("", 0), self)

    def saw_key(self):
        return any(self.key in str(fields) for _, fields in self.requests)
