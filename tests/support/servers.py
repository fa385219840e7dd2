"""Small servers on the suite's host and on its outside. Each records what reaches it."""

import ctypes
import os
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from . import engines

GREETING = "served"
_CLONE_NEWNET = 0x40000000


def outside(function, *arguments):
    """Calls a function in the outside's network namespace. A socket that it makes stays there."""

    def enter_and_call():
        with open(engines.OUTSIDE_NAMESPACE) as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "setns")
        return function(*arguments)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_call).result()


class Server:
    """Answers a connection or a datagram with GREETING, inside an HTTP reply.

    `received` holds the first bytes of each. `handle(connection)` replaces that for streams.
    """

    def __init__(self, listener, handle=None):
        self.received = []
        self.address = listener.getsockname()
        self.port = None if listener.family == socket.AF_UNIX else self.address[1]
        self._listener = listener
        self._handle = handle or self._greet
        self._stop, self._stopper = os.pipe()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        if listener.type == socket.SOCK_STREAM:
            listener.listen(128)
        self._thread.start()

    def _serve(self):
        while self._stop not in select.select([self._listener, self._stop], [], [])[0]:
            if self._listener.type == socket.SOCK_STREAM:
                connection = self._listener.accept()[0]
                threading.Thread(target=self._converse, args=[connection], daemon=True).start()
            else:
                data, sender = self._listener.recvfrom(65536)
                self.received.append(data)
                self._listener.sendto(GREETING.encode(), sender)

    def _converse(self, connection):
        with connection:
            connection.settimeout(60)
            try:
                self._handle(connection)
            except OSError:
                pass  # the client has gone, which its test will notice if it matters

    def _greet(self, connection):
        self.received.append(connection.recv(65536))
        head = f"HTTP/1.0 200 OK\r\nContent-Length: {len(GREETING)}\r\n\r\n"
        connection.sendall((head + GREETING).encode())

    def close(self):
        os.close(self._stopper)
        self._thread.join()
        os.close(self._stop)
        self._listener.close()


class Servers:
    """The `servers` fixture. Ports are the kernel's choice unless one is given."""

    def __init__(self):
        self._started = []

    def _start(self, listener, address, handle):
        listener.bind(address)
        self._started.append(Server(listener, handle))
        return self._started[-1]

    def _internet(self, kind, address, port, handle=None):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        if address in (engines.OUTSIDE_ADDRESS, engines.OUTSIDE_ADDRESS6):
            listener = outside(socket.socket, family, kind)
        else:
            listener = socket.socket(family, kind)
        return self._start(listener, (address, port), handle)

    def tcp(self, address="127.0.0.1", port=0, handle=None):
        """On the outside if the address is the outside's, else on the host."""
        return self._internet(socket.SOCK_STREAM, address, port, handle)

    def udp(self, address="127.0.0.1", port=0):
        return self._internet(socket.SOCK_DGRAM, address, port)

    def unix(self, path, handle=None):
        """Open to every user. A path that starts with @ is abstract."""
        name = str(path)
        if name.startswith("@"):
            return self._start(socket.socket(socket.AF_UNIX), "\0" + name[1:], handle)
        server = self._start(socket.socket(socket.AF_UNIX), name, handle)
        os.chmod(name, 0o666)
        return server

    def close(self):
        for server in self._started:
            server.close()
