"""Archives, a registry, and engines with no images, for the tests of images."""

import contextlib
import io
import json
import os
import re
import signal
import socket
import subprocess
import tarfile
import uuid

from . import engines
from .waiting import PATIENCE, wait_until

LOGIN = ("me", "open: sesame?>~ä")
LOGIN_BCRYPT = "$2b$04$zG9yc5pkzgUfs.DFPKLDaO87ZSbATrybxdgzPZ9PCpyU71ogRmrd."


def busybox_tar():
    return engines.FOLDER / "images/busybox.tar"


def new_name():
    return f"localhost/qodersbx-test-{uuid.uuid4().hex[:12]}:1"


def pack(files, mode="w", base=None):
    """A tar of {name: text}, after the entries of the tar `base`. None makes a private folder."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        if base:
            with tarfile.open(base) as source:
                for entry in source:
                    content = source.extractfile(entry) if entry.isfile() else None
                    if os.path.normpath(entry.name) not in files:
                        archive.addfile(entry, content)
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            if text is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o700
            content = (text or "").encode()
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


@contextlib.contextmanager
def imported(box, files, *changes):
    """An image of busybox and these files, in the box's engine."""
    name = new_name()
    archive = box.write(box.root / "image.tar", pack(files, base=busybox_tar()))
    options = [word for change in changes for word in ("--change", change)]
    box.engine("import", *options, archive, name).ok()
    try:
        yield name
    finally:
        box.engine("rmi", "--force", name)


@contextlib.contextmanager
def registry(box, demands_login=False):
    """A real registry on the loopback, which both engines may use without TLS."""
    log = box.root / "registry.log"
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(box.root / "registry")}},
        "http": {"addr": "127.0.0.1:0"},
    }
    if demands_login:
        users = box.write(box.root / "htpasswd", f"{LOGIN[0]}:{LOGIN_BCRYPT}\n")
        config["auth"] = {"htpasswd": {"realm": "test", "path": str(users)}}
    with open(log, "w") as output:
        server = box.spawn(
            ["docker-registry", "serve", box.write(box.root / "registry.yml", config)],
            stdout=output,
            stderr=output,
        )
    found = wait_until(lambda: re.search(r"listening on ([\d.:]+)", log.read_text()), "registry")
    entry = f'[[registry]]\nlocation = "{found[1]}"\ninsecure = true\n'
    box.env["CONTAINERS_REGISTRIES_CONF"] = box.write(box.root / "registries.conf", entry)
    try:
        yield found[1]
    finally:
        server.kill()


def _answers(path):
    with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(OSError):
        connection.settimeout(PATIENCE)
        connection.connect(str(path))
        connection.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
        return b"200 OK" in connection.recv(100)


@contextlib.contextmanager
def _own_docker(box, runtimes, settings):
    folder = box.mkdir(box.root / "d")
    config = {
        "data-root": f"{folder}/data",
        "exec-root": f"{folder}/x",
        "pidfile": f"{folder}/pid",
        "hosts": [f"unix://{folder}/socket"],
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
        "iptables": False,
        "shutdown-timeout": 1,
        "runtimes": runtimes,
        **settings,
    }
    (folder / "daemon.json").write_text(json.dumps(config))
    with open(folder / "log", "w") as log:
        daemon = box.spawn(
            ["unshare", "--net", "--mount", "dockerd", "--config-file", folder / "daemon.json"],
            stdout=log,
            stderr=log,
        )
    box.env["DOCKER_HOST"] = config["hosts"][0]
    try:
        wait_until(lambda: daemon.poll() is not None or _answers(folder / "socket"), "dockerd")
        assert daemon.poll() is None, (folder / "log").read_text()
        yield
    finally:
        daemon.send_signal(signal.SIGTERM)
        daemon.wait(PATIENCE)


@contextlib.contextmanager
def _own_podman(box):
    folder = box.mkdir(box.root / "p")
    shared = (engines.FOLDER / "containers.conf").read_text()
    config = re.sub(r"tmp_dir = .*", f'tmp_dir = "{folder}/tmp"', shared)
    storage = f'[storage]\ndriver="overlay"\ngraphroot="{folder}/data"\nrunroot="{folder}/run"\n'
    box.env["CONTAINERS_CONF"] = box.write(folder / "containers.conf", config)
    box.env["CONTAINERS_STORAGE_CONF"] = box.write(folder / "storage.conf", storage)
    # A build's network would clash with the shared Podman's, which hands out the same addresses.
    wrapper = box.write(
        folder / "bin/podman",
        '#!/bin/sh\n[ "$1" != build ] || exec unshare --net /usr/bin/podman "$@"\n'
        'exec /usr/bin/podman "$@"\n',
        0o755,
    )
    box.env["PATH"] = f"{wrapper.parent}:{box.env['PATH']}"
    try:
        yield
    finally:
        box.engine("rm", "--all", "--force", "--time", "0")
        subprocess.run(["umount", "--lazy", "--quiet", folder / "data/overlay"], check=False)


def own_engine(box, runtimes=None, settings=None):
    """Points a root box at an engine that has no images and no registry in reach."""
    assert box.user.uid == os.geteuid() == 0
    if box.backend == "podman":
        return _own_podman(box)
    return _own_docker(box, runtimes or {}, settings or {})
