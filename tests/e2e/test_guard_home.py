"""A writable home folder: what the host runs from it stays read-only."""

import pytest
from support import on
from support.probing import inside, on_host

FILES = (
    ".bashrc .profile .zshenv .gitconfig .config/git/config .config/systemd/user/a.service "
    ".config/autostart/a.desktop .config/fish/config.fish .config/nvim/init.lua .vimrc "
    ".local/bin/tool .cargo/bin/tool".split()
)


@on(users=["root"])
@pytest.mark.parametrize("flag", ["--workspace", "--allow-path"])
def test_start_up_files_are_read_only(box, flag):
    home = box.home
    for name in [*FILES, "dotfiles/zshrc", ".config/other/settings"]:
        box.write(home / name, "\n")
    box.link(home / ".zshrc", "dotfiles/zshrc")
    attempts = [f"echo >>{home}/{name}" for name in [*FILES, ".zshrc"]]
    attempts += [f"touch {home}/.config/systemd/user/new.service", f"rm {home}/.profile"]
    attempts += [f"mv {home}/{name} {home}/{name}.moved" for name in (".config", "dotfiles")]
    works = [f"echo >>{home}/.config/other/settings", f"touch {home}/new", f"cat {home}/.bashrc"]
    result = inside(box, fails=attempts, works=works, options=[flag, home])
    assert "appeared" not in result.err
    on_host(box, works=attempts)


def test_a_grant_of_the_settings_folder_and_of_the_very_path(box):
    unit = box.write(box.home / ".config/systemd/user/a.service")
    tool = box.write(box.home / ".cargo/bin/tool")
    grants = ["--allow-path", box.home / ".config", "--allow-path", box.home / ".cargo"]
    inside(box, fails=[f"echo >>{unit}"], works=[f"echo >>{tool}"], options=grants)
    inside(box, works=[f"echo >>{unit}"], options=[*grants, "--allow-path", unit.parent.parent])


@on("native", "docker", users=["ordinary"], verbs=["run", "exec"])
def test_one_that_appears_is_named_and_then_read_only(box):
    box.link(box.home / ".zshrc", box.write(box.home / "dotfiles/zshrc"))
    before = sorted(box.home.iterdir())
    options = ["--allow-path", box.home]
    assert "appeared" not in box.run("true", options=options).ok().err
    assert {path.name for path in box.home.iterdir() if path not in before} <= {".local", ".qoder"}
    script = "echo >.bash_login; mkdir -p .config/autostart; echo >x; ln -sf x .zshrc"
    told = inside(box, works=[f"cd {box.home}; {script}"], options=options).err
    names = [box.home / name for name in (".bash_login", ".zshrc", ".config/autostart")]
    assert all(str(name) in told for name in names) and "appeared" in told, told
    later = inside(box, fails=[f"echo >>{names[0]}"], options=options)
    assert "appeared" not in later.err
