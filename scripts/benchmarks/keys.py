"""Requests that get a key, beside mitmproxy doing the same. Clients time themselves."""

import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .network import medians
from .rig import Command, Rig

KEY = "sk-ant-api03-" + "Qm7x" * 24
REQUESTS, SIZE = 2000, 500_000_000
CROWD, CROWD_SIZE, MEMORY_LIMIT_MB = 500, 1_000_000, 100
OUR_PROXY = 8877


def client(verb: str, proxy: int, port: int, size: int, count: int) -> list[str]:
    return ["./tls_traffic", verb, *map(str, (proxy, port, size, count))]


def inside(rig: Rig, verb: str, port: int, size: int, count: int) -> list[str]:
    key = ["--key", f"API_KEY=127.0.0.1:{port}"]
    return rig.qodersbx("run", "native", *key, "--", *client(verb, OUR_PROXY, port, size, count))


@contextmanager
def running(rig: Rig, command: Command) -> Iterator["subprocess.Popen[bytes]"]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=rig.env, stdin=pipe, stdout=pipe) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def mitmproxy(rig: Rig) -> Iterator[int]:
    """It sets the header and streams bodies. Unlike us, it does not search the replies."""
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    settings = ["stream_large_bodies=10k", "ssl_verify_upstream_trusted_ca=site.pem"]
    command = ["mitmdump", "-q", "--listen-host=127.0.0.1", f"--listen-port={port}"]
    command += [f"--modify-headers=/~q/X-Api-Key/{KEY}", *(f"--set={each}" for each in settings)]
    with running(rig, command):
        for _ in range(300):
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        yield port


def compare(rig: Rig, port: int) -> None:
    if not shutil.which("mitmdump"):
        print("skip requests and downloads with a key: mitmproxy is not installed")
        return
    with mitmproxy(rig) as peer:
        for what, size, count, ratio in (
            (f"{REQUESTS} requests with a key, on a kept connection", 100, REQUESTS, 5),
            (f"{SIZE // 10**6} MB with a key", SIZE, 1, 3),
        ):
            commands = [inside(rig, "fetch", port, size, count)]
            ours, theirs = medians(rig, [*commands, client("fetch", peer, port, size, count)])
            rig.speed_at_least(what, ours, "mitmproxy", theirs, ratio)


def delay(rig: Rig, port: int) -> None:
    commands: list[Command] = [inside(rig, "ticks", port, 0, 100), client("ticks", 0, port, 0, 100)]
    ours, direct = medians(rig, commands)
    figures = f"{ours - direct:.3f} ms more than direct, {direct:.3f} ms"
    rig.report("a streamed chunk with a key", figures, ours - direct < 2, "under 2 ms more")


def crowd(rig: Rig, port: int) -> None:
    with running(rig, inside(rig, "crowd", port, CROWD_SIZE, CROWD)) as launcher:
        assert launcher.stdout
        taken = float(launcher.stdout.readline())
        keys = rig.run(["pgrep", "-x", "qodersbx-keys", "-P", str(launcher.pid)]).strip()
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in (launcher.pid, keys))
    peak = sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1000
    rig.report(
        f"{CROWD} downloads of 1 MB with a key at once",
        f"all succeeded in {taken:.0f} ms, with {peak:.1f} MB in the launcher and the key process",
        peak < MEMORY_LIMIT_MB,
        f"under {MEMORY_LIMIT_MB} MB",
    )


def start_cost(rig: Rig, port: int) -> None:
    host = f"127.0.0.1:{port}"
    options = (["--key", f"API_KEY={host}"], ["--allow-domain", host])
    runs = [rig.qodersbx("run", "native", *each, "--", "true") for each in options]
    keyed, plain = rig.medians(runs, 50)
    print(f"     a run with a key: {keyed:.2f} ms, with only its domain {plain:.2f} ms")


def measure(rig: Rig) -> None:
    if "native" not in rig.backends:
        return
    source = str(Path(__file__).with_name("tls_traffic.c"))
    rig.run(["cc", "-O2", "-pthread", "-o", "tls_traffic", source, "-lssl", "-lcrypto"])
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    names = ["-subj", "/CN=site", "-addext", "subjectAltName=IP:127.0.0.1"]
    Path("site.pem").write_text(rig.run([*request, *names, "-keyout", "-"]))
    rig.env.update(API_KEY=KEY, SSL_CERT_FILE=str(Path("site.pem").resolve()))
    with running(rig, ["./tls_traffic", "serve", "site.pem", KEY]) as server:
        assert server.stdout
        port = int(server.stdout.readline())
        for part in (compare, delay, crowd, start_cost):
            part(rig, port)
    del rig.env["API_KEY"], rig.env["SSL_CERT_FILE"]
