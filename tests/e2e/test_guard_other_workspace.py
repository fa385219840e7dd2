"""What a command left in one workspace must not shape the sandbox of another."""

import pytest
from support import on
from support.engines import HOST_BACKENDS
from support.probing import SECRET


@pytest.fixture
def other(box):
    return box.mkdir(box.home / "other")


def on_path(box, folder):
    return {"PATH": f"{folder}:{box.env['PATH']}"}


@on(*HOST_BACKENDS, users=["ordinary"])
@pytest.mark.parametrize("way", ["PATH", "grant"])
def test_a_link_there_shows_nothing(box, other, way):
    private = box.write(box.home / "private/x", SECRET)

    def read(link):
        if way == "PATH":
            return box.run("cat", private, env=on_path(box, link))
        return box.run("cat", private, options=["--read-path", link])

    assert read(box.link(box.home / "own/bin", private.parent)).ok().out == SECRET
    box.run("ln", "-s", private.parent, "bin", cwd=other).ok()
    result = read(other / "bin")
    assert result.status == 1 and f"can change the link {other}/bin" in result.err, result


def test_being_on_path_does_not_show_its_secrets(box, other):
    box.write(other / "bin/tool", "#!/bin/sh\necho tool", 0o755)
    files = [box.write(other / name, SECRET) for name in (".env", "sub/.env", "bin/.env")]
    box.write(other / "pyvenv.cfg")
    env = on_path(box, other / "bin")
    assert box.run("cat", *files, env=env).ok().out == SECRET * 3
    box.run("true", cwd=other).ok()
    result = box.sh('cat "$@"; tool', *files, env=env).ok()
    assert SECRET not in result.out and result.lines[-1] == "tool"
    assert f"{other} has been a workspace" in result.err


def test_its_virtual_environment_still_works(box, other):
    box.write(other / ".venv/pyvenv.cfg")
    box.write(other / ".venv/lib/text", "tool\n")
    box.write(other / ".venv/bin/tool", '#!/bin/sh\ncat "${0%/*}/../lib/text"', 0o755)
    box.run("true", cwd=other).ok()
    result = box.run("tool", env=on_path(box, other / ".venv/bin")).ok()
    assert (result.out, result.err) == ("tool\n", "")


@on("bwrap", users=["ordinary"])
def test_the_host_runs_no_program_from_there(box, other):
    ran = box.home / "ran"
    box.write(other / "bin/bwrap", f'#!/bin/sh\n: >{ran}\nexec /usr/bin/bwrap "$@"', 0o755)
    box.run("true", env=on_path(box, other / "bin")).ok()
    ran.unlink()
    box.run("true", cwd=other).ok()
    box.run("true", env=on_path(box, other / "bin")).ok()
    assert not ran.exists()


@on("native", users=["ordinary"])
def test_a_link_there_does_not_choose_gits_ignore_file(box, other):
    private = box.write(box.home / "private/x", "a private text\n")
    box.write(box.home / ".gitconfig", f"[core]\nexcludesFile = {other}/ignore\n")
    box.link(other / "ignore", private)
    show = 'cat "$(git config core.excludesfile)"'
    assert "a private text" in box.sh(show).ok().out
    box.run("true", cwd=other).ok()
    assert "a private text" not in box.sh(show).out


@on("native", users=["ordinary"])
def test_a_link_within_a_repository_of_dot_files_still_names_the_user(box, other):
    box.write(other / "work", "[user]\nname = Ann\n")
    box.link(box.home / ".gitconfig", box.link(other / "gitconfig", "work"))
    box.run("true", cwd=other).ok()
    assert box.run("git", "config", "user.name").ok().out == "Ann\n"
