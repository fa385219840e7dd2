"""What a sandbox sees of the host's files, and where it may write."""

import os
import shlex

import pytest

from support import engines, on
from support.probing import SECRET, flags, inside, listing, on_host, unique


@on()
def test_only_the_workspace_and_grants_are_reached(box):
    box.write(box.root / "shop/file", "shop")
    neighbours = [box.root / "shop-old", box.home / "project-old", box.home / "documents"]
    manual = box.write(box.root / "manual/page", "page").parent
    denied = box.write(box.root / "shop/denied/file", SECRET)
    one_file = box.write(box.root / "loose/one", "one")
    reads = [f"grep -q {SECRET} {box.write(folder / 'file', SECRET)}" for folder in neighbours]
    reads += [f"grep -q {SECRET} {box.write(box.root / 'loose/other', SECRET)}"]
    reads += [f"grep -q {SECRET} {denied}"]
    writes = [f"echo x > {folder}/new" for folder in [*neighbours, manual]]
    writes += [f"echo x >> {manual}/page", f"chmod 600 {manual}/page"]
    inside(
        box,
        options=flags("--allow-path", box.root / "shop", one_file)
        + ["--read-path", manual, "--deny-path", denied.parent],
        fails=[*reads, *writes, f"rm {manual}/page", f"ln {manual}/page linked"],
        works=["echo new > new", f"echo new > {box.root}/shop/new", f"echo two >> {one_file}"],
        prints={f"cat {box.root}/shop/file": "shop", f"cat {manual}/page": "page"},
    )
    assert (box.workspace / "new").read_text() == (box.root / "shop/new").read_text() == "new\n"
    assert one_file.read_text() == "onetwo\n"
    assert not any((folder / "new").exists() for folder in [*neighbours, manual])

    grants = flags("--allow-path", *neighbours, manual, box.root / "shop", box.root / "loose")
    inside(box, options=grants, works=reads + writes)


@on(but=["lxc"])
def test_the_system_is_read_only_and_the_rest_unseen(box, probe, isolated):
    box.image = "host"
    writes = [f"./probe writable {path}" for path in ("/usr", "/usr/bin/env", "/etc", "/opt")]
    writes += [f"./probe writable /proc/sys/kernel/{name}" for name in ("core_pattern", "hostname")]
    writes += ["./probe writable /sys/kernel"]
    private = [f"grep -q private {path}" for path in engines.PRIVATE_FILES]
    unseen = [f"test -e {path}" for path in ("/var/log", "/run/netns", "/dev/net/tun")]
    inside(
        box,
        fails=writes + private + unseen,
        works=["test -x /usr/bin/env", "cat /etc/os-release", "./probe writable ."],
    )
    on_host(box, unseen + (writes + private if box.user is engines.ROOT else []))


@on(but=["lxc"])
def test_toolchains_under_home_run_without_their_credentials(box):
    box.image = "host"

    def script(path, line):
        return box.write(box.home / path, f"#!/bin/sh\n{line}\n", 0o755)

    # Each needs more than the folder on PATH, as the real ones do.
    cargo = script(".cargo/bin/cargo", 'exec "${RUSTUP_HOME:-$HOME/.rustup}/toolchains/x/cargo"')
    script(".rustup/toolchains/x/cargo", "echo cargo")
    node = script(".nvm/versions/node/v20.0.0/bin/node", 'exec "${0%/*}/../lib/node"')
    script(".nvm/versions/node/v20.0.0/lib/node", "echo node")
    python = script(".pyenv/shims/python3", f"exec {box.home}/.pyenv/versions/3/bin/python3")
    script(".pyenv/versions/3/bin/python3", "echo python3")
    tool = script(".local/share/pipx/venvs/tool/bin/tool", "echo tool")
    pipx = box.link(box.home / ".local/bin/tool", tool)
    box.write(box.home / ".cargo/credentials.toml", SECRET)

    programs = [cargo, node, python, pipx]
    env = {"PATH": ":".join([*(str(path.parent) for path in programs), box.env["PATH"]])}
    names = {path.name: path.name for path in programs}
    guarded = [f"grep -q {SECRET} {home}/.cargo/credentials.toml" for home in (box.home, "$HOME")]
    guarded += [f"echo >> {path}" for path in programs]
    inside(box, env=env, fails=guarded, prints=names)
    on_host(box, guarded, names, env=env)


@on()
def test_home_is_private_kept_and_expendable(box):
    granted = box.write(box.home / "data/file", "granted")
    source = box.write("source", "source")
    options = ["--allow-path", granted.parent]
    kept = "cat ~/cache/kept"
    inside(
        box,
        options=options,
        fails=[f'case {path}/ in "$HOME"/*) ;; *) false; esac' for path in (source, granted)],
        works=["mkdir ~/cache && echo kept > ~/cache/kept"],
        prints={"cat ~/data/file": "granted"},
    )
    assert not (box.home / "cache").exists()

    inside(box, cwd=box.mkdir(box.home / "other"), fails=[kept])
    inside(box, options=options, works=[kept, 'rm -rf "$HOME"; test ! -e ~/cache'])
    assert (source.read_text(), granted.read_text()) == ("source", "granted")
    inside(box, options=options, fails=[kept], prints={"cat ~/data/file": "granted"})


@on()
def test_the_user_is_known_and_owns_what_is_made(box):
    box.image = engines.TOOLS_IMAGE
    box.repository()
    box.write(
        box.home / ".gitconfig",
        "[user]\nname = Some One\nemail = one@example.org\n[credential]\nhelper = store\n",
    )
    helper = "git config credential.helper"
    inside(
        box,
        fails=[helper],
        works=["id -un", "id -gn", "git status", "mkdir made && touch made/file"],
        prints={
            "echo $(id -u) $(id -g)": f"{box.user.uid} {box.user.gid}",
            "git config user.name": "Some One",
            "git config user.email": "one@example.org",
            "stat -c %u README": box.user.uid,
        },
    )
    on_host(box, [helper])
    for path in ("made", "made/file"):
        status = (box.workspace / path).stat()
        assert (status.st_uid, status.st_gid) == (box.user.uid, box.user.gid)


@on()
def test_temporary_folders_are_private(box):
    folders = ["/tmp", "/var/tmp", "/dev/shm"]
    theirs, ours = unique(), unique()
    reads = [f"cat {folder}/{theirs}" for folder in folders]
    made = [box.write(f"{folder}/{theirs}") for folder in folders]
    try:
        inside(
            box,
            env={"TMPDIR": box.mkdir(box.root / "unseen")},
            fails=reads,
            works=[f"echo > {folder}/{ours}" for folder in folders]
            + ['made=$(mktemp -d) && cd "$made" && echo true > run && chmod +x run && ./run'],
        )
        assert not any(os.path.exists(f"{folder}/{ours}") for folder in folders)
        assert listing(box.root / "unseen") == []
        inside(
            box,
            options=flags("--allow-path", *made),
            fails=[f"cat {folder}/{ours}" for folder in folders],
            works=reads,
        )
    finally:
        for path in made:
            path.unlink()


@on()
def test_a_parent_grant_reveals_no_credentials(box):
    names = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml"]
    names += [".docker/config.json", ".gnupg/private-keys-v1.d/key", ".git-credentials"]
    files = [box.write(box.home / name, f'{{"key": "{SECRET}"}}', 0o600) for name in names]
    reads = [f"grep -q {SECRET} {path}" for path in files]
    own = [box.settings({"note": SECRET}), box.write(box.state / "note", SECRET)]
    own += [box.write(box.runtime / "qodersbx/note", SECRET)]
    own_reads = [f"grep -q {SECRET} {path}" for path in own]
    plain = f"grep -q {SECRET} {box.write(box.home / 'notes', SECRET)}"
    moves = [f"cd {box.home} && mv {name} {name}.old" for name in (".ssh", ".config", ".local")]
    inside(box, options=["--allow-path", box.root], fails=reads + own_reads + moves, works=[plain])
    inside(box, options=flags("--read-path", box.root, *files), fails=own_reads, works=reads)
    on_host(box, own_reads + moves)


@on()
def test_own_state_cannot_be_granted(box):
    note = box.write(box.state / "note", SECRET)
    result = box.run("cat", note, options=["--allow-path", box.state])
    assert result.status != 0 and SECRET not in result.out and "qodersbx: " in result.err
    assert box.host("cat", note).out == SECRET


@on()
def test_a_parent_grant_reveals_no_well_known_socket(box, probe, servers):
    agent, tmux = box.mkdir(box.root / "agent") / "ssh", box.mkdir(box.root / "tmux") / "default"
    sockets = [agent, tmux, box.runtime / "bus", box.runtime / "docker.sock"]
    listeners = [servers.unix(path) for path in sockets]
    env = {"SSH_AUTH_SOCK": agent, "TMUX": f"{tmux},1,0"}
    calls = [f"./probe stream {path}" for path in sockets]
    parent = ["--allow-path", box.root]
    if box.backend == "runsc":
        # Older versions cannot mount over a socket, and none passes one on by default.
        result = box.sh(" || ".join(calls), env=env, options=parent)
        assert result.status == 1 or result.refused("socket", "--deny-path")
        assert not any(listener.received for listener in listeners)
        on_host(box, calls)
        return
    inside(box, env=env, options=parent, fails=calls)
    assert not any(listener.received for listener in listeners)
    inside(box, env=env, options=parent + flags("--allow-path", *sockets), works=calls)


@on()
def test_links_in_the_workspace_lead_nowhere(box):
    target = box.write(box.root / "target/file", SECRET)
    for name in (".vscode", ".claude", "folder", "sub/.git"):
        box.link(name, target.parent)
    for name in (".env", ".mcp.json", "file"):
        box.link(name, target)
    paths = [".vscode/file", ".claude/file", "folder/file", "sub/.git/file", ".mcp.json", "file"]
    reads = [f"grep -q {SECRET} {path}" for path in [*paths, ".env", target]]
    inside(box, fails=reads + [f"echo x >> {path}" for path in paths])
    assert listing(target.parent) == ["file"] and target.read_text() == SECRET
    on_host(box, reads)


@on()
def test_links_planted_in_the_private_home_do_not_lead_the_host(box):
    target = box.write(box.root / "target/file", "untouched")
    granted = box.write(box.home / "data/deep/file", "granted").parent
    box.write(box.home / ".gitconfig", "[user]\nname = Some One\n")
    plant = [f"rm -rf ~/{name} && ln -s {target.parent} ~/{name}" for name in ("data", ".config")]
    inside(box, works=[*plant, f"rm -f ~/.gitconfig; ln -s {target} ~/.gitconfig; true"])
    inside(box, options=["--allow-path", granted], prints={f"cat {granted}/file": "granted"})
    box.cli("clean").ok()
    assert listing(target.parent) == ["file"] and target.read_text() == "untouched"


@on()
def test_a_grant_swapped_for_a_link_mounts_nothing_else(box):
    target = box.write(box.root / "target/file", SECRET).parent
    granted = box.mkdir("cache/data")
    options = ["--allow-path", granted]
    inside(box, works=[f"rmdir {granted} && ln -s {target} {granted}"])
    read = f"cat {granted}/file {target}/file"
    assert SECRET not in box.sh(read, options=options).out
    assert SECRET in box.sh(read, options=["--read-path", target]).out


@on()
def test_the_host_runs_no_program_from_the_workspace(box):
    ran = box.root / "ran"
    trap = f"#!/bin/sh\necho $0 >> {ran}\nexit 1\n"
    box.repository()
    for name in ("git", "docker", "podman", "bwrap", "lxc-attach", "lxc-info", "runc", "conmon"):
        box.write(f"bin/{name}", trap, 0o755)
        box.write(name, trap, 0o755)
    box.git("config", "core.fsmonitor", box.workspace / "bin/git")
    box.write(".env", SECRET)  # makes qodersbx ask whether git tracks it
    env = {"PATH": f"{box.workspace}/bin:bin::.:{box.env['PATH']}"}
    box.run("true", env=env).ok()
    assert not ran.exists(), ran.read_text()
    box.git("status")
    assert ran.exists()


NAMES = ["a b, Inc", "a:b", "a\\b", 'a"b', "项目é", "$HOME", "-a=b,ro'*"]


@on()
def test_odd_names_are_mounted_as_they_are(box):
    workspace = box.mkdir(box.root / "odd" / " ".join(NAMES))
    box.write(workspace / ".env", SECRET)
    grants = [box.write(box.root / "odd" / name / "name", name).parent for name in NAMES]
    before = listing(box.root / "odd")
    # Paths in flags expand variables, so that folder is granted through a link.
    named = [box.link(box.root / "by-link", path) if "$" in path.name else path for path in grants]
    inside(
        box,
        cwd=workspace,
        options=flags("--allow-path", *named),
        fails=[f"grep -q {SECRET} .env"],
        works=[f"touch {shlex.quote(str(path))}/name" for path in grants],
        prints={f"cat {shlex.quote(str(path))}/name": path.name for path in grants}
        | {"pwd -P": workspace},
    )
    assert listing(box.root / "odd") == before


@on()
def test_workspace_home_and_grant_may_be_links(box):
    box.write("file")
    granted = box.write(box.root / "data/file", "granted").parent
    inside(
        box,
        cwd=box.link(box.root / "project-link", box.workspace),
        env={"HOME": box.link(box.root / "home-link", box.home)},
        options=["--allow-path", box.link(box.root / "data-link", granted)],
        works=["touch ~/file", f"touch {granted}/new"],
        prints={'ls "$PWD"': "file", "pwd -P": box.workspace, f"cat {granted}/file": "granted"},
    )


@pytest.fixture
def under_tmp(box):
    link = box.mkdir(f"/tmp/{unique('qodersbx-test-')}")
    yield link
    box.host("rm", "-rf", link).ok()


@on()
def test_a_workspace_under_tmp_or_a_grant_keeps_its_rules(box, under_tmp):
    outer = box.mkdir(under_tmp / "outer")
    workspace = box.repository(outer / "project")
    both = [["--read-path", outer], ["--allow-path", under_tmp]]
    for options in ([], both[0] + both[1], both[1] + both[0]):
        inside(
            box,
            cwd=workspace,
            options=options,
            fails=["touch .git/new", "mv .git moved"] + ["touch ../new"] * bool(options),
            works=["echo >> README"],
        )
    assert (workspace / "README").read_text() == "read me\n\n\n\n"


@on()
def test_grants_may_be_missing_relative_or_under_home(box):
    relative, tilde = box.mkdir(box.home / "relative"), box.mkdir(box.home / "tilde")
    missing = box.root / "missing"
    box.repository()
    result = inside(
        box,
        cwd=box.mkdir("sub"),
        options=flags("--allow-path", "../../relative", "~/tilde", missing),
        fails=[f"test -e {missing}"],
        works=[f"touch {relative}/new {tilde}/new"],
        prints={"pwd": box.workspace / "sub"},
    )
    assert str(missing) in result.err and not missing.exists()
    assert listing(relative) == listing(tilde) == ["new"]
