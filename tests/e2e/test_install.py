"""`make install` and the Debian package: what they put where, and that it runs without the tree."""

import shutil
import subprocess

import pytest

from support import on
from support.box import REPOSITORY

pytestmark = pytest.mark.heavy

PAGES = {f"share/man/man{page.suffix[1:]}/{page.name}" for page in REPOSITORY.glob("man/*")}
FILES = {
    "bin/git-remote-qodersbx",
    "bin/qodersbx",
    "share/bash-completion/completions/qodersbx",
    "share/fish/vendor_completions.d/qodersbx.fish",
    "share/qodersbx/apparmor/qodersbx",
    "share/qodersbx/openapi.json",
    "share/qodersbx/seccomp.json",
    "share/qodersbx/settings.example.json",
    "share/qodersbx/policy.schema.json",
    "share/qodersbx/settings.schema.json",
}
MAIN_JOB = "run --backend native -c 'echo made >file; cat ../secret || echo stopped'"

# In a mount namespace of its own, where all that dpkg writes goes to a tmpfs.
THROWAWAY_SYSTEM = """
mount -t tmpfs none "$LAYERS"
for folder in /usr /etc /var/lib/dpkg /var/log; do
    upper=$LAYERS/upper$folder work=$LAYERS/work$folder
    mkdir -p "$upper" "$work"
    mount -t overlay none -o "lowerdir=$folder,upperdir=$upper,workdir=$work" "$folder"
done
"""


def run(*argv):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture
def tree(box):
    """A copy of the source, with what was built, so that little need be compiled again."""
    copy = box.root / "tree"
    left_out = shutil.ignore_patterns(".git", "tests", "sanitize", "mypy", "fuzz", "unit")
    shutil.copytree(REPOSITORY, copy, ignore=left_out)
    box.write(box.home / "secret", "hidden\n")
    return copy


def test_make_install_and_uninstall(box, tree):
    prefix, stage = box.root / "a prefix", box.root / "stage"
    run("make", "-sC", tree, "install", f"PREFIX={prefix}")
    assert files_under(prefix) == FILES | PAGES | {"share/zsh/site-functions/_qodersbx"}
    profile = (prefix / "share/qodersbx/apparmor/qodersbx").read_text()
    assert f'profile qodersbx "{prefix}/bin/qodersbx"' in profile

    run("make", "-sC", tree, "install", f"DESTDIR={stage}")
    assert files_under(stage / "usr/local") == files_under(prefix)
    run("make", "-sC", tree, "uninstall", f"DESTDIR={stage}")
    assert files_under(stage) == set()

    shutil.rmtree(tree)
    assert box.host("sh", "-c", f'"$0" {MAIN_JOB}', prefix / "bin/qodersbx").ok().out == "stopped\n"
    assert (box.workspace / "file").read_text() == "made\n"


@on("native", users=["root"])
def test_the_package(box, tree, isolated):
    package = run(tree / "scripts/package", box.root).strip()
    shutil.rmtree(tree)
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libarchive13", "libcurl4"))
    assert "libyajl" not in depends, "it is linked in"
    run("dpkg-deb", "--extract", package, box.root / "content")
    pages = {f"{page}.gz" for page in PAGES}
    zsh = {"share/zsh/vendor-completions/_qodersbx"}
    assert files_under(box.root / "content/usr") == FILES | pages | zsh

    # Stand-ins, so that no profile reaches the kernel: the parser's verdict is $PARSES.
    tools = box.mkdir(box.root / "bin")
    box.write(tools / "apparmor_parser", '#!/bin/sh\nexec "$PARSES"\n', 0o755)
    box.write(tools / "aa-enabled", "#!/bin/sh\nexit 1\n", 0o755)
    script = f"""{THROWAWAY_SYSTEM}
        mkdir -p /etc/apparmor.d
        PARSES=false dpkg --no-triggers --install {package} >&2
        test ! -L /etc/apparmor.d/qodersbx
        /usr/bin/qodersbx {MAIN_JOB}
        PARSES=true dpkg --no-triggers --install {package} >&2
        grep -o '"/usr/bin/qodersbx"' /etc/apparmor.d/qodersbx
        dpkg --no-triggers --purge qodersbx >&2
        test ! -L /etc/apparmor.d/qodersbx
        test ! -e /usr/bin/qodersbx
    """
    env = {"LAYERS": box.mkdir(box.root / "layers"), "PATH": f"{tools}:/usr/bin:/usr/sbin:/sbin"}
    result = box.host("unshare", "--mount", "sh", "-ec", script, env=env, timeout=300).ok()
    assert result.lines == ["stopped", '"/usr/bin/qodersbx"']
    assert (box.workspace / "file").read_text() == "made\n"
