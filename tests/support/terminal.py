"""A program on a pseudo-terminal, driven as a person would."""

import fcntl
import os
import re
import select
import struct
import termios
import time

from .waiting import PATIENCE


class Terminal:
    def __init__(self, rows=24, columns=80):
        self.master, self.slave = os.openpty()
        self.process = None
        self._seen = b""
        self._matched = 0
        self.resize(rows, columns)

    def start(self, box, argv, **keywords):
        """Starts argv with this as its controlling terminal, and on each stream not given."""
        os.fchown(self.slave, box.user.uid, -1)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = box.spawn(argv, preexec_fn=self._take, **{**streams, **keywords})
        return self

    def _take(self):
        fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)

    @property
    def output(self):
        """All that was read so far."""
        return self._seen.decode(errors="replace")

    @property
    def screen(self):
        """The output, less the lines of progress that were erased again."""
        return re.sub(r"[^\n]*\r\x1b\[K", "", self.output)

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def send(self, text):
        os.write(self.master, text.encode())

    def _read(self, seconds):
        ready = select.select([self.master], [], [], seconds)[0]
        if ready:
            self._seen += os.read(self.master, 65536)
        return bool(ready)

    def expect(self, pattern, timeout=PATIENCE):
        """Waits for a regular expression in what came after the last match."""
        deadline = time.monotonic() + timeout
        while not (match := re.compile(pattern.encode()).search(self._seen, self._matched)):
            ended = self.process.poll() is not None
            more = self._read(0.1) or not ended
            assert more and time.monotonic() < deadline, f"no {pattern!r} in {self.output!r}"
        self._matched = match.end()
        return match.group().decode(errors="replace")

    def wait(self, timeout=PATIENCE):
        """Reads until the program ends, and returns its status."""
        deadline = time.monotonic() + timeout
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"still running after {self.output!r}"
            self._read(0.02)
        while self._read(0.02) and time.monotonic() < deadline:
            pass
        return self.process.returncode

    def close(self):
        os.close(self.master)
        os.close(self.slave)
