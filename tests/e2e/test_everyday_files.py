"""A project as people have it: behind a symlink, in a monorepo, with templates and ACLs."""

import os
import re
import shlex

from support import VERBS, engines, on
from support.probing import SECRET, inside, on_host

TEMPLATE = "KEY=\n"


@on(users=["root"], verbs=VERBS)
def test_the_path_through_a_symlink_works_inside(box):
    box.repository()
    box.write(".env", SECRET)
    box.write(".vscode/tasks.json")
    box.write("src/a.c")
    box.write(box.home / "beside")
    link = box.link(box.root / "links/work", "../home") / "project"
    env = {"PWD": link / "src"}
    guarded = [f"grep {SECRET} {link}/.env", f"touch {link}/.vscode/new", f"cat {link}/../beside"]
    inside(box, cwd="src", env=env, fails=guarded, works=[f"touch {link}/new"])
    name = box.sh("echo $SANDBOX", cwd="src", env=env).ok().out
    box.run("rm", "-rf", link / "src").ok()
    assert not (box.workspace / "src").exists() and (box.workspace / "new").exists()
    assert box.verb == "run" or box.sh("echo $SANDBOX").out == name
    on_host(box, guarded)


def test_a_symlink_is_shown_only_while_it_leads_to_the_workspace(box):
    link = box.link(box.root / "link", box.workspace)
    box.run("ls", f"{link}/", options=["--workspace", link], cwd=box.root).ok()
    link.unlink()
    box.link(link, box.write(box.root / "other/file").parent)
    box.sh('! ls "$1" && ! ls "$2"', link, box.root / "other", env={"PWD": link}).ok()


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_a_copy_of_a_template_is_no_secret_and_another_new_file_is_named(box):
    box.write(".env.example", TEMPLATE)
    assert box.sh("mkdir a; cp .env.example .env.test; cp .env.example a/.env").ok().err == ""
    assert box.sh("cat .env.test a/.env").ok().out == TEMPLATE * 2
    said = box.sh("echo KEY=1 >> .env.test; echo KEY=2 > 'my prod.env'; echo a > .npmrc").ok().err
    assert ".env.test, my prod.env count as secrets" in said and "npmrc" not in said
    read = "cat .env.test 'my prod.env' | grep -c KEY="
    assert box.sh(read).out == "0\n"
    options = shlex.split(said.partition("; ")[2].partition(" keeps")[0])
    shown = box.sh(f"touch .env.test; {read}", options=options)
    assert shown.out == "3\n" and "secret" not in shown.err


def test_a_secret_cannot_pass_for_a_copy(box):
    for name in ("linked", "hard", "denied"):
        box.write(f"{name}/.env", SECRET + name)
    box.link("linked/.env.example", ".env")
    os.link(box.workspace / "hard/.env", box.workspace / "hard/.env.example")
    box.write("denied/.env.example", SECRET + "denied")
    box.sh(f"! grep {SECRET} */.env", options=["--deny-path", "denied/.env.example"]).ok()
    assert box.sh(f"grep -l {SECRET} */.env").lines == ["denied/.env"]


def test_a_secrets_name_that_a_checkout_brings_gets_no_line(box):
    box.write(".env", "PUBLIC=1\n")
    box.repository()
    (box.workspace / ".env").unlink()
    assert "secret" not in box.sh("git checkout .env", options=["--vcs", "writable"]).ok().err


@on("native", "lxc", verbs=VERBS)
def test_a_file_can_be_linked_out_of_a_folder_that_cannot_move(box):
    box.write("a/b/private", SECRET)
    box.write("a/b/plain")
    box.repository("other")
    moves = ["mv a moved && mv moved a", "mv a/b a/moved && mv a/moved a/b"]
    reads = [f"grep -r {SECRET} a /.qodersbx", f"ln a/b/private copy && grep {SECRET} copy"]
    inside(
        box,
        options=["--deny-path", "a/b/private", "--vcs", "writable"],
        fails=[*moves, *reads, "chmod 700 /.qodersbx/pins", "ls /.qodersbx/pins"],
        works=["ln a/b/plain linked"],
    )
    on_host(box, [*moves, f"grep -r {SECRET} a", reads[1]])


def remedy(result, option):
    """The option and its value, from one of our lines."""
    found = re.search(rf"^qodersbx: .*({option} [^ ,]+)", result.err, re.M)
    assert found, str(result)
    return found[1].split()


@on(but=["native", "lxc"], users=["ordinary"])
def test_a_link_that_fails_at_a_mount_gets_a_line(box):
    box.write("a/private")
    box.write("a/plain")
    options = ["--deny-path", "a/private"]
    refused = box.sh("cp a/plain a/other && mv a/other . && ln a/plain linked", options=options)
    assert "qodersbx: a is a mount of its own" in refused.err and (box.workspace / "other").exists()
    box.backend = remedy(refused, "--backend")[1]
    box.sh("ln a/plain linked", options=options).ok()


@on("native", "bwrap", users=["ordinary"])
def test_an_acl_that_is_lost_gets_a_line(box, isolated):
    def edit():
        box.host("setfacl", "--set", "u::rw,u:4321:rw,g::r,o::-", box.write("shared", "a")).ok()
        said = box.run("sed", "-i", "s/a/b/", "shared").ok()
        return said, "user:4321:rw-" in box.host("getfacl", "-n", "shared").out

    box.image = "host"
    said, is_kept = edit()
    assert not is_kept and "setfacl" in said.err
    box.backend = remedy(said, "--backend")[1]
    said, is_kept = edit()
    assert is_kept and said.err == ""


@on("native", "docker", users=["ordinary"], verbs=VERBS)
def test_a_package_with_settings_of_its_own_names_the_whole_repository(box):
    box.image = engines.TOOLS_IMAGE
    box.write("packages/lib/index.js", "shared\n")
    package = box.mkdir("packages/app/.qoder").parent
    box.repository()
    whole = ["--workspace", str(box.workspace)]
    assert remedy(box.run("true", cwd=package).ok(), "--workspace") == whole
    assert box.run("false", cwd=package).err == ""
    for command in ("git log", "cat ../lib/index.js", "cd . && cat ../lib/index.js"):
        assert remedy(box.sh(command, cwd=package), "--workspace") == whole
        assert box.sh(command, cwd=package, options=whole).ok().err == ""
