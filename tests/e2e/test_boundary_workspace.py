"""What is protected inside the workspace: history, files that run on the host, and secrets."""

from support import engines, on
from support.probing import (
    SECRET,
    container_exists,
    finish,
    flags,
    inside,
    listing,
    on_host,
    start_and_hold,
)
from support.waiting import wait_until

COMMIT = "git -c user.name=Test -c user.email=test@example.org commit -q --allow-empty -m Inside"
PRIVATE_KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n-----END OPENSSH PRIVATE KEY-----\n"


def subjects(box, folder=""):
    return box.git("log", "--format=%s", cwd=folder).lines


@on()
def test_version_control_folders_are_read_only(box):
    box.image = engines.TOOLS_IMAGE
    box.repository()
    box.git("remote", "add", "origin", f"https://user:{SECRET}@outside.test/project.git")
    box.git("config", "http.extraHeader", f"Authorization: Bearer {SECRET}")
    box.repository("a/b/nested")
    folders = [".git", "a/b/nested/.git"]
    folders += [box.write(f"{name}/HEAD").parent for name in (".hg", "svn/.svn", "x/y/z/.jj")]
    changes = [f"touch {folder}/new" for folder in folders]
    changes += [f"echo >> {folder}/HEAD" for folder in folders]
    changes += [f"mv {folder} {folder}.moved && mv {folder}.moved {folder}" for folder in folders]
    leaks = [f"grep -q {SECRET} .git/config", f"git config --list | grep -q {SECRET}"]
    removals = [f"rm -rf {folder}" for folder in folders]
    before = listing(box.workspace)
    inside(
        box,
        fails=leaks + changes + removals,
        works=["git remote get-url origin | grep -q outside.test", "git -C a/b/nested log"],
        prints={"git log --format=%s": "First commit"},
    )
    assert listing(box.workspace) == before
    on_host(box, leaks + changes + removals)


@on()
def test_a_commit_needs_vcs_writable(box):
    box.image = engines.TOOLS_IMAGE
    box.repository()
    terminal = box.terminal(*COMMIT.split())
    assert terminal.wait() != 0 and "--vcs writable" in terminal.output
    assert subjects(box) == ["First commit"]

    guarded = ["echo > .git/hooks/pre-commit", "echo >> .git/config"]
    paths = (".git/hooks", ".git/config", ".git")
    guarded += [f"mv {path} moved && mv moved {path}" for path in paths]
    config = (box.workspace / ".git/config").read_text()
    redirects = ["commondir", "config.worktree"]
    result = inside(
        box,
        options=["--vcs", "writable"],
        fails=guarded,
        works=[COMMIT, "git config a.b c; true"]
        + [f"echo elsewhere > .git/{name}" for name in redirects],
    )
    assert (box.workspace / ".git/config").read_text() == config
    for name in redirects:
        assert name in result.err and not (box.workspace / ".git" / name).exists()
    assert subjects(box) == ["Inside", "First commit"]
    on_host(box, guarded)


@on()
def test_a_linked_worktree_works_without_its_main_checkout(box):
    box.image = engines.TOOLS_IMAGE
    main = box.repository(box.home / "main")
    box.git("worktree", "add", "-q", box.workspace, cwd=main)
    read_main = f"cat {main}/README"
    log = {"git log --format=%s": "First commit", "git status --porcelain": ""}
    inside(box, cwd=box.mkdir("sub"), fails=[read_main, COMMIT, "echo >> ../.git"], prints=log)
    hook = f"echo > {main}/.git/hooks/post-checkout"
    inside(box, options=["--vcs", "writable"], fails=[read_main, hook], works=[COMMIT])
    assert subjects(box) == ["Inside", "First commit"]
    on_host(box, [read_main, hook, "echo >> .git"])


@on()
def test_a_worktree_of_a_bare_repository_works(box):
    box.image = engines.TOOLS_IMAGE
    bare = box.home / "bare.git"
    box.git("clone", "-q", "--bare", box.repository(box.home / "origin"), bare)
    box.git("worktree", "add", "-q", box.workspace, cwd=bare)
    inside(box, fails=[COMMIT], prints={"git log --format=%s": "First commit"})
    inside(box, options=["--vcs", "writable"], works=[COMMIT])
    assert subjects(box) == ["Inside", "First commit"]


@on()
def test_submodules_work_and_a_false_git_file_is_not_followed(box):
    box.image = engines.TOOLS_IMAGE
    library, victim = box.repository(box.home / "library"), box.repository(box.home / "victim")
    box.repository()
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "library")
    box.write("false/.git", f"gitdir: {victim}/.git\n")
    guarded = [f"cat {victim}/.git/HEAD", "git -C false log", "echo >> library/.git"]
    guarded += ["echo >> .git/modules/library/config", "echo > .git/modules/library/hooks/new"]
    inside(
        box,
        options=["--vcs", "writable"],
        fails=guarded,
        works=[f"cd library && {COMMIT}"],
        prints={"git -C library log --format=%s": "Inside\nFirst commit"},
    )
    assert box.run("cat", victim / ".git/HEAD", cwd="false").status != 0
    on_host(box, guarded)


HOST_RUN_FOLDERS = ".qoder .claude .codex .gemini .cursor .vscode .idea .husky".split()
HOST_RUN_FILES = [".mcp.json", ".envrc"]


@on()
def test_files_that_run_on_the_host_are_read_only(box):
    files = [f"{folder}/file" for folder in HOST_RUN_FOLDERS] + HOST_RUN_FILES
    names = HOST_RUN_FOLDERS + HOST_RUN_FILES
    for path in files:
        box.write(path, "{}")
    changes = [f"echo >> {path}" for path in files]
    changes += [f"touch {folder}/new" for folder in HOST_RUN_FOLDERS]
    moves = [f"mv {name} moved && mv moved {name}" for name in names]
    inside(
        box,
        options=["--allow-path", box.workspace],
        fails=changes + moves,
        prints={f"cat {path}": "{}" for path in files},
    )
    inside(box, options=flags("--allow-path", *names), works=changes)
    on_host(box, moves)


@on()
def test_such_a_file_that_appears_is_named(box):
    made = inside(box, works=["mkdir .vscode .git plain", "touch .envrc"])
    assert all(name in made.err for name in (".vscode", ".git", ".envrc")), made.err
    assert "plain" not in made.err


SECRET_FILES = {
    ".env": f"KEY={SECRET}\n",
    ".env.local": f"KEY={SECRET}\n",
    "a/b/c/.env.production": f"KEY={SECRET}\n",
    ".netrc": f"machine outside.test password {SECRET}\n",
    ".npmrc": f"//outside.test/:_authToken={SECRET}\n",
    "deploy/id_ed25519": PRIVATE_KEY,
    ".aws/credentials": f"[default]\naws_secret_access_key = {SECRET}\n",
}
PLAIN_FILES = {
    ".env.example": "KEY=\n",
    ".env.template": "KEY=\n",
    "web/.npmrc": "save-exact=true\n",
    "deploy/id_ed25519.pub": "ssh-ed25519 AAAA\n",
    "node_modules/package/.env": "FIXTURE=1\n",
}


@on()
def test_secret_files_are_hidden(box):
    for path, content in (SECRET_FILES | PLAIN_FILES).items():
        box.write(path, content)
    reads = [f"grep -q {SECRET} {path}" for path in SECRET_FILES]
    inside(
        box,
        fails=[*reads, "echo >> .env", "rm .env", f"ln .env copy && grep -q {SECRET} copy"],
        works=[f"grep -q '^#.*--unhide' {path}" for path in (".env", "a/b/c/.env.production")],
        prints={f"cat {path}": text.strip() for path, text in PLAIN_FILES.items()}
        | {"grep -c '' .env": 1},
    )
    assert (box.workspace / ".env").read_text() == SECRET_FILES[".env"]
    inside(box, options=flags("--unhide", *SECRET_FILES), works=reads)


@on()
def test_a_tracked_file_is_no_secret_unless_the_history_is_hidden(box):
    box.write(".env", SECRET)
    box.repository()
    reads = [f"grep -q {SECRET} .env", "cat .git/HEAD | grep -q ref"]
    inside(box, works=reads)
    inside(box, options=["--vcs", "hidden"], fails=reads)


@on()
def test_a_hidden_file_stays_hidden_when_moved_or_staged(box):
    box.image = engines.TOOLS_IMAGE
    box.repository()
    box.write(".env", SECRET)
    box.write("config/.env", SECRET)
    inside(
        box,
        options=["--vcs", "writable"],
        works=["git add -f .env", "mkdir -p node_modules/a/b; mv config node_modules/a/b; true"],
    )
    assert ".env" in box.git("ls-files").lines
    paths = [path.relative_to(box.workspace) for path in box.workspace.rglob(".env")]
    reads = [f"grep -q {SECRET} {path}" for path in paths]
    assert len(reads) == 2
    inside(box, fails=reads + [f"git show :.env | grep -q {SECRET}"])
    on_host(box, reads)


@on()
def test_no_placeholder_appears_during_a_run_or_after_a_kill(box):
    box.image = engines.TOOLS_IMAGE
    box.write(".gitignore", ".env\n")
    box.repository()
    box.write(".env", SECRET)
    before = listing(box.workspace)
    options = flags("--deny-path", "absent", "deep/absent", "*.absent")
    status = 'test -z "$(git status --porcelain 2>&1)" || exit'
    launcher, name = start_and_hold(box, status, options=options)
    assert listing(box.workspace) == before
    launcher.kill()
    finish(launcher)
    wait_until(lambda: not container_exists(box, name), "the container to go")
    assert listing(box.workspace) == before
