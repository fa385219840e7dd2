"""A throwaway home, workspace and state, and the means to run qodersbx in them."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import engines
from .terminal import Terminal
from .waiting import PATIENCE

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / os.environ.get("QODERSBX_TEST_BUILD", "build")


@dataclass
class Result:
    argv: list
    status: int  # negative: ended by that signal
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode(errors="replace")

    @property
    def lines(self):
        return self.out.splitlines()

    def json(self):
        return json.loads(self.raw)

    def ok(self):
        """Asserts success, and returns the result."""
        assert self.status == 0, str(self)
        return self

    def refused(self, *words):
        """Asserts that qodersbx failed with a message of its own that holds each word."""
        assert self.status == 125 and self.err.startswith("qodersbx: "), str(self)
        assert all(str(word) in self.err for word in words), f"expected {words} from {self}"
        return self

    def __str__(self):
        streams = f"out: {self.out[-2000:]}\nerr: {self.err[-4000:]}"
        return f"{' '.join(map(str, self.argv))}\nstatus {self.status}\n{streams}"


class Box:
    """The `box` fixture. Under `root` are `home`, `workspace` and `runtime` (XDG_RUNTIME_DIR).

    Relative paths start at the workspace. The keywords of the methods that start a program are
    those of subprocess.Popen, except that `env` adds to `self.env`, where None removes a name.
    """

    def __init__(self, binary, backend="native", user=engines.ORDINARY, verb="run"):
        self.binary, self.backend, self.user, self.verb = binary, backend, user, verb
        self.image = engines.BUSYBOX_IMAGE
        self.prefers_host = False  # the image "host" stands in for those with ordinary tools
        self.root = Path(tempfile.mkdtemp(prefix="t", dir=engines.SCRATCH)).resolve()
        self.own(self.root)
        self.home = self.mkdir(self.root / "home")
        self.workspace = self.mkdir(self.home / "project")
        self.runtime = self.mkdir(self.root / "run")
        self.runtime.chmod(0o700)
        self.state = self.home / ".local/state/qodersbx"
        self._reports = Path(tempfile.mkdtemp(dir=binary.parent))
        self.own(self._reports)
        self._processes, self._terminals = [], []
        self.env = {
            "PATH": engines.SYSTEM_PATH,
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.runtime),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            **engines.environment(user, self.runtime),
        }
        self.container = None
        if backend == "lxc" and engines.LXC_IS_LXD:
            self.use_lxd()
        if "sanitize" in BUILD.name:
            # In files, so that a report from a background process fails the test too.
            for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
                self.env[name] = f"log_path={self._reports}/report:print_stacktrace=1"

    def use_lxd(self):
        self.backend, self.container = "lxc", engines.LXD_CONTAINER
        self.env["PATH"] += f":{engines.LXD_CLIENT.parent}"
        self.env["LXD_DIR"] = str(engines.FOLDER / "lxd")

    # Files, made as the user's own.

    def own(self, path):
        os.lchown(path, self.user.uid, self.user.gid)

    def _place(self, path):
        path = Path(path) if Path(path).is_absolute() else self.workspace / path
        if not path.parent.is_dir():
            self.mkdir(path.parent)
        return path

    def mkdir(self, path):
        path = self._place(path)
        path.mkdir(exist_ok=True)
        self.own(path)
        return path

    def write(self, path, content="", mode=0o644):
        """Text or bytes as they are, and a dict as JSON."""
        path = self._place(path)
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.own(path)
        path.chmod(mode)
        return path

    def link(self, path, target):
        path = self._place(path)
        path.symlink_to(target)
        self.own(path)
        return path

    def settings(self, content):
        """Writes the user's own settings."""
        return self.write(self.home / ".qoder/settings.json", content)

    # Programs on the host, as the user.

    def spawn(self, argv, env=None, cwd=None, **keywords):
        """Starts a program, with pipes on its streams. It is killed when the test ends."""
        cwd = self.workspace / (cwd or "")
        merged = {**self.env, "PWD": cwd, **(env or {})}
        if argv[0] == "strace" and "ASAN_OPTIONS" in merged:
            merged["ASAN_OPTIONS"] += ":detect_leaks=0"  # the leak check needs ptrace for itself
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in argv],
            env={name: str(value) for name, value in merged.items() if value is not None},
            cwd=cwd,
            start_new_session=True,
            **self.user.switch(),
            **{**streams, **keywords},
        )
        self._processes.append(process)
        return process

    def host(self, *argv, input=None, timeout=PATIENCE, **keywords):
        """Runs a program to its end."""
        process = self.spawn(argv, **keywords)
        out, err = process.communicate(input.encode() if isinstance(input, str) else input, timeout)
        err = (err or b"").decode(errors="replace")
        return Result(process.args, process.returncode, out or b"", err)

    def git(self, *arguments, **keywords):
        identity = ["-c", "user.name=Test User", "-c", "user.email=test@example.org"]
        return self.host("git", *identity, *arguments, **keywords).ok()

    def repository(self, path=""):
        """Makes a git repository whose one commit holds the folder's files and a README."""
        folder = self.write(self.workspace / path / "README", "read me\n").parent
        self.git("init", "-q", "-b", "main", cwd=folder)
        self.git("add", ".", cwd=folder)
        self.git("commit", "-qm", "First commit", cwd=folder)
        return folder

    # qodersbx.

    def cli(self, *arguments, **keywords):
        """qodersbx with exactly these arguments."""
        return self.host(self.binary, *arguments, **keywords)

    @property
    def image_in_use(self):
        has_tools = self.image in (engines.BUSYBOX_IMAGE, engines.TOOLS_IMAGE)
        return "host" if self.prefers_host and has_tools else self.image

    @property
    def shows_host(self):
        """Whether a command gets this machine's programs."""
        if self.backend in engines.IMAGE_BACKENDS:
            return self.image_in_use == "host"
        return self.backend in engines.HOST_BACKENDS

    @property
    def backend_options(self):
        image = ["--image", self.image_in_use] if self.backend in engines.IMAGE_BACKENDS else []
        container = ["--image", self.container] if self.container else []
        return ["--backend", self.backend, *image, *container]

    def argv(self, *command, options=()):
        """The command line that runs a command on this box's backend."""
        words = ["--", *command] if command else []
        return [self.binary, self.verb, *self.backend_options, *options, *words]

    def run(self, *command, options=(), **keywords):
        return self.host(*self.argv(*command, options=options), **keywords)

    def sh(self, script, *arguments, **keywords):
        """Runs a script in the sandbox, with the arguments as $1 and on."""
        return self.run("sh", "-c", script, "sh", *arguments, **keywords)

    def start(self, *command, options=(), **keywords):
        """As run(), but returns the Popen at once."""
        return self.spawn(self.argv(*command, options=options), **keywords)

    def terminal(self, *command, options=(), **keywords):
        """As start(), on a new Terminal, which it returns."""
        return self.new_terminal().start(self, self.argv(*command, options=options), **keywords)

    def new_terminal(self):
        self._terminals.append(Terminal())
        return self._terminals[-1]

    def engine(self, *arguments):
        """The docker or podman command that sees this box's containers.

        Other tests use the same engine, so look only at containers that this one has named.
        """
        return self.host("podman" if self.backend == "podman" else "docker", *arguments)

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for stream in (process.stdin, process.stdout, process.stderr):
                if stream:
                    getattr(stream, "raw", stream).close()
        for terminal in self._terminals:
            terminal.close()
        if any(path.is_socket() for path in self._warm_files()):
            self.cli("stop", "--all", cwd="/")
        reports = [path.read_text(errors="replace") for path in self._reports.iterdir()]
        shutil.rmtree(self._reports)
        if os.geteuid() != 0:
            subprocess.run(["chmod", "-R", "u+rwX", self.root], check=False)
        subprocess.run(["rm", "-rf", "--one-file-system", self.root], check=False)
        assert not reports, "\n".join(reports)

    def _warm_files(self):
        yield from (self.runtime / "qodersbx").rglob("*")
        yield from (self.state / "run").rglob("*")
