"""What the plan holds back in the workspace: secrets, files that run code, and denied paths."""

import os
import time

import pytest

KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nSECRET\n"


def hidden(box, *options):
    mounts = box.cli("plan", "--json", "--backend", "native", *options).ok().json()["mounts"]
    paths = (mount["path"] for mount in mounts if mount["access"] == "hidden")
    inside = f"{box.workspace}/"
    return {path[len(inside):] for path in paths if path.startswith(inside)}


def test_which_files_are_secrets(box):
    secrets = {".env": "A=1", "a/b/c/.env.local": "A=1", ".netrc": "x", "a/id_ed25519": KEY,
               ".npmrc": "//r/:_authToken=abc", "deploy.pem": KEY, ".ssh/work": KEY,
               ".aws/credentials": "x", ".claude/.env": "A=1", "a/b/c/d/.env": "A=1"}
    others = {".env.example": "A=", "a/.npmrc": "//r/:_authToken=${T}",
              "a/b/.npmrc": "fund=false", "id_rsa.pub": "public", "ca.pem": "CERTIFICATE",
              "node_modules/x/.env": "A=1", "vendor/x/.env": "A=1", "b/.env/pyvenv.cfg": ""}
    for path, content in {**secrets, **others}.items():
        box.write(path, content)
    os.mkfifo(box.workspace / "pipe.pem")
    assert hidden(box) == set(secrets)
    assert hidden(box, "--unhide", "a", "--unhide", ".env") == {
        path for path in secrets if path != ".env" and not path.startswith("a/")}


@pytest.mark.parametrize("version, hashes", [(2, "sha1"), (3, "sha1"), (4, "sha1"), (4, "sha256")])
def test_a_tracked_file_is_no_secret(box, version, hashes):
    box.git("init", "-q", f"--object-format={hashes}")
    for path in ("a/.env", "a/.env.test", "a/long-" + "n" * 200, "b/.env", "c/.env", "d/.env"):
        box.write(path, "A=1")
    box.git("add", "a", "d")
    if version > 2:
        box.git("add", "--intent-to-add", "c/.env")
    box.git("update-index", f"--index-version={version}")
    assert hidden(box) == {"b/.env", "c/.env"}
    assert hidden(box, "--vcs", "hidden") > {".git", "a/.env", "d/.env"}


@pytest.mark.parametrize("trick", [
    "mkdir -p node_modules/1/2/3 && mv a node_modules/1/2/3/",
    "mkdir -p 1/2/3/4 && mv a 1/2/3/4/ && mkdir a && echo decoy > a/.env",
    "mkdir -p 1/2/3/4 && mv a 1/2/3/4/ && chmod 0 1/2/3/4",
    "chmod 0 a",
    "chmod 400 a",
    "git add -f a/.env",
])
def test_a_hidden_file_stays_hidden(box, trick):
    box.repository()
    box.write("a/.env", "SECRET=1\n")
    probe = "chmod -R u+rwX . 2>/dev/null; grep -r SECRET . --exclude-dir=.git"
    box.sh(trick, options=["--vcs", "writable"]).ok()
    for _ in range(2):
        assert "SECRET" not in box.sh(probe).out
    box.host("chmod", "-R", "u+rwX", ".")
    assert "SECRET" not in box.sh(probe).out
    assert "SECRET" in box.sh(probe, options=["--unhide", "."]).out
    assert "SECRET" not in box.sh(probe).out


def test_a_link_with_a_secrets_name_hides_its_target_but_nothing_of_the_system(box):
    box.write("config/live.vars", "SECRET=1\n")
    box.link(".env", "config/live.vars")
    box.link(".env.local", "/bin/cat")
    assert "--unhide" in box.run("cat", "config/live.vars").ok().out
    assert box.run("cat", ".env", options=["--unhide", ".env"]).ok().out == "SECRET=1\n"


def test_a_list_of_hidden_files_from_a_later_release_is_not_ignored(box):
    box.write(".env", "A=1")
    box.run("true").ok()
    (record,) = box.state.glob("workspaces/*/held-back")
    record.write_text("qodersbx held back 2\n")
    box.run("true").refused(record)


def test_notes_on_a_large_tree_never_hide_a_change(box):
    for number in range(200):
        box.mkdir(f"{number % 5}/{number % 20}/{number}")
    time.sleep(0.05)  # a folder that changed within the clock's tick is not noted
    box.run("true").ok()
    (notes,) = box.state.glob("workspaces/*/survey")
    times = os.stat(box.workspace / "1/1/21")
    box.write("1/1/21/.env", "A=1")
    os.utime(box.workspace / "1/1/21", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert hidden(box) == {"1/1/21/.env"}
    assert "2/2/22/.vscode appeared" in box.run("mkdir", "2/2/22/.vscode").ok().err
    (box.workspace / "1").rename(box.workspace / "moved")
    notes.write_bytes(notes.read_bytes()[:-40] + bytes(40))
    assert hidden(box) == {"moved/1/21/.env"}


def test_a_replaced_link_is_named(box):
    box.write("tools/rc", "true\n")
    box.link(".envrc", "tools/rc")
    assert "appeared" not in box.sh("! echo x > .envrc").ok().err
    assert ".envrc appeared" in box.sh("echo x > other; ln -sf other .envrc").ok().err


def test_deny_patterns(box):
    for path in ("a.db", "x/y/z/w/v/.b.db", "node_modules/m/c.db", "p/[id]/f", "q1/f", "q22/f"):
        box.write(path)
    box.link("x/loop", "..")
    patterns = ["**/*.db", "p/[id]", "q?/**", "x/loop/x/loop/q22/../missing"]
    options = [word for pattern in patterns for word in ("--deny-path", pattern)]
    assert hidden(box, *options) == {"a.db", "x/y/z/w/v/.b.db", "p/[id]", "q1"}


def test_a_denied_file_cannot_be_moved_out_of_its_rule(box):
    box.write("a/b/key", "SECRET")
    deny = ["--deny-path", "a/b/key"]
    assert box.sh("touch a/b/new && ! mv a c && ! mv a/b a/c && cat a/b/key", options=deny).ok()
    box.sh("mv a/b a/c").ok()


def test_deny_beats_grants_and_guards(box):
    data = box.write(box.root / "data/inner/file", "SECRET").parent
    box.repository("lib")
    grant = ["--allow-path", data]
    assert box.run("cat", data / "file", options=grant).ok().out == "SECRET"
    assert box.run("cat", data / "file", options=[*grant, "--deny-path", data.parent]).status == 1
    assert box.run("ls", "-A", "lib", options=["--deny-path", "lib"]).ok().out == ""
    box.run("true", options=["--deny-path", box.home]).refused("workspace")
