"""Which variables reach a command, and where their values may be seen."""

import json

from support import engines, on
from support.probing import SECRET, finish, flags, processes_with, start_and_hold, unique

# Put together here, so that no scanner takes this file for a leak.
REMOVED = {
    "API_KEY": SECRET,
    "GITHUB_TOKEN": SECRET,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "MYSQL_PWD": SECRET,
    "PGPASSWORD": SECRET,
    "DATABASE_URL": f"pg://u:{SECRET}@h/d",
    "BLOB": "-----BEGIN RSA " + f"PRIVATE KEY-----\n{SECRET}",
    "CLAIM": "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjM0NTY3ODkwIn0." + "s" * 43,
    "HANDLE": "ghp" + "_" + "a1B2" * 9,
    "SSH_AUTH_SOCK": "/nonexistent/agent.sock",
    "DBUS_SESSION_BUS_ADDRESS": "unix:path=/nonexistent/bus",
}
PASSED = {
    "GIT_AUTHOR_NAME": "Some One",
    "TOKENIZERS_PARALLELISM": "false",
    "PLAIN": "two\nlines, = and 'quotes'",
    "EMPTY": "",
    "TERM": "xterm-256color",
    "COLORTERM": "truecolor",
    "LANG": "de_DE.UTF-8",
}


def environment_inside(box, **keywords):
    entries = box.run("cat", "/proc/self/environ", **keywords).ok().out.split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry)


@on()
def test_secrets_are_removed_and_the_rest_passes(box):
    certificates = str(box.write(box.root / "certificates.pem"))
    path = f"{box.mkdir(box.root / 'bin')}:{box.env['PATH']}"
    env = REMOVED | PASSED | {"SSL_CERT_FILE": certificates, "PATH": path}
    seen = environment_inside(box, env=env)
    assert not seen.keys() & {*REMOVED, "DOCKER_HOST"}
    assert {name: seen.get(name) for name in PASSED} == PASSED
    if box.shows_host:
        assert seen["PATH"].startswith(f"{path}:/.qodersbx/home/")
        assert seen["SSL_CERT_FILE"] == certificates
    else:
        assert str(box.root) not in seen["PATH"] and "SSL_CERT_FILE" not in seen
    if box.backend in engines.IMAGE_BACKENDS and not box.shows_host:
        assert seen["PATH"].startswith(f"{engines.SYSTEM_PATH}:/.qodersbx/home/")

    options = flags("-e", *REMOVED, "SSL_CERT_FILE", "NEW_TOKEN=a=b", "PATH=/bin:/usr/bin")
    wanted = env | {"NEW_TOKEN": "a=b", "PATH": "/bin:/usr/bin"}
    seen = environment_inside(box, env=env, options=options)
    assert {name: seen.get(name) for name in wanted} == wanted


@on()
def test_values_are_nowhere_that_they_should_not_be(box):
    removed, passed = unique(), unique()
    env = {"API_KEY": removed, "WANTED_TOKEN": passed, "https_proxy": f"http://u:{removed}@h:1"}
    dump = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > dump 2>/dev/null"
    launcher, name = start_and_hold(box, dump, env=env, options=["-e", "WANTED_TOKEN"])
    seen = (box.workspace / "dump").read_bytes().decode(errors="replace")
    assert passed in seen and removed not in seen
    assert not processes_with(passed) and not processes_with(removed)
    assert launcher.pid in processes_with(passed, "environ")
    if box.backend in engines.IMAGE_BACKENDS:
        record = box.engine("inspect", name).ok().out
        assert passed not in record and removed not in record
        (container,) = json.loads(record)
        assert container["HostConfig"]["LogConfig"]["Type"] == "none"
        assert "qodersbx" in container["Config"]["Labels"]
    assert finish(launcher) == (0, "")
    stored = box.host("grep", "-rlE", f"{passed}|{removed}", box.state, box.runtime)
    assert stored.out == ""
