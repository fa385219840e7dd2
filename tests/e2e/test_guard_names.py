"""Which names are hidden or read-only, and denied paths that miss their file by a little."""

import random
import unicodedata
from pathlib import PurePosixPath

import pytest
from support import on
from support.engines import HOST_BACKENDS
from support.probing import SECRET, flags, inside, on_host

KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n"
SECRETS = {
    **dict.fromkeys(
        ".env~ #.env# ..env.swp .env.swp .env.local.~2~ .env-prod .env_staging prod.env prod.env~ "
        ".prod.env.swo prod.env.bak app.env.local .envrc.local .pypirc .pypirc.orig #.netrc# "
        ".netrc.old~ .pgpass.save .git-credentials.bak.1 .aws/credentials.backup "
        ".kube/.config.un~".split(),
        SECRET,
    ),
    "server.key~": KEY,
    "deploy_rsa.bak": KEY,
    ".server.pem.swp": f"b0VIM 9.0\0\0{KEY}",
    ".npmrc.old": f"//registry.example/:_authToken={SECRET}",
}
HARMLESS = (
    "example.env .env-example .env_sample app.example.env .env.example~ .env.dist.bak go.env "
    "env.py vite.env.ts .env.d.ts environment.yml main.c~ .main.c.swp notes.bak public.pem~ "
    "other/.npmrc.old id_rsa.pub.bak".split()
)


def quoted(name):
    return f"'{name}'"


@on(users=["root"])
def test_copies_and_other_spellings_of_secrets_are_hidden(box):
    for name, content in SECRETS.items():
        box.write(name, content)
    for name in HARMLESS:
        box.write(name, "plain")
    reads = [f"grep -q {SECRET} {quoted(name)}" for name in SECRETS]
    on_host(box, works=reads)
    inside(box, fails=reads, prints={f"cat {quoted(name)}": "plain" for name in HARMLESS})


@on(users=["root"])
def test_the_files_that_qoder_protects_are_read_only(box):
    names = [".qoder.json", ".ripgreprc", ".qoder-cn.json", ".qoder-cn/x", "sub/.ripgreprc"]
    for name in names:
        box.write(name, "{}")
    writes = [f"echo >>{name}" for name in names]
    inside(box, fails=writes, works=[f"cat {name}" for name in names])
    on_host(box, works=writes)


def composed(form, text):
    return unicodedata.normalize(form, text)


@pytest.mark.parametrize(
    "name, denied",
    [
        ("data/key.txt", "data/key.txt "),
        ("data/key.txt", " data/key.txt"),
        ("data/key.txt", " {workspace}/data/key.txt"),
        ("data/key.txt", " ~/project/data/key.txt"),
        ("data/key.txt", "data/key.txt\u00a0"),
        ("data/key.txt", "data/key.txt\r"),
        ("data/key.txt", "data\\key.txt"),
        ("data/key.txt", ".\\data\\*.txt"),
        ("data/key.txt", "Data/KEY.txt"),
        ("data/key.txt", '"data/key.txt"'),
        ("data/key.txt", "**/*.TXT"),
        ("data/key.txt", "data/*.{{txt,pem}}"),
        ("data/a\\b", "data/a\\b"),
        ("data/key ", "data/key"),
        *[(composed("NFD", text), composed("NFC", text)) for text in ("café/clé", "비밀", "かぎ")],
        (composed("NFC", "data/ключи-й"), composed("NFD", "**/ключи-й")),
    ],
)
def test_a_denied_path_that_nearly_matches_is_named(box, name, denied):
    box.write(name, SECRET)
    options = ["--deny-path", denied.format(workspace=box.workspace)]
    result = box.run("cat", name, options=options).ok()
    assert result.out == SECRET
    assert result.err.count("qodersbx: ") == 1 and f'does not match "{name}"' in result.err, result
    exact = box.run("cat", name, options=[*options, "--deny-path", name.replace("\\", "\\\\")])
    assert SECRET not in exact.out and "does not match" not in exact.err


def test_a_denied_path_that_is_merely_absent_gets_no_line(box):
    for name in ("data/keys.txt", "公开.txt", "cafe", ".env"):
        box.write(name)
    denied = ["data/key.txt", "秘密.txt", "café", "**/*.pem", "absent/**", ".ENV"]
    assert box.run("true", options=flags("--deny-path", *denied)).ok().err == ""


def matches(parts, names):
    if not parts or not names:
        return not parts and not names
    if parts[0] == "**":
        return matches(parts[1:], names) or (len(names) > 1 and matches(parts, names[1:]))
    return PurePosixPath(names[0]).match(parts[0]) and matches(parts[1:], names[1:])


@pytest.mark.parametrize("seed", range(5))
def test_many_patterns_at_once_match_what_each_would(box, seed):
    chance = random.Random(seed)
    names = ["a", "ab", "ba", "abc", "c.x", "b.x"]
    parts = [*names, "a*", "*a", "*.x", "?b", "[ab].x", "a*c", "*b*"]
    paths = set()
    for _ in range(60):
        steps = chance.choices(names, k=4)
        box.mkdir("/".join(steps))
        paths |= {"/".join(steps[:length]) for length in range(1, 5)}
    patterns = [
        [*chance.choices([*parts, "**", "**"], k=chance.randint(1, 3)), chance.choice(parts)]
        for _ in range(6)
    ]
    found = {path for path in paths if any(matches(each, path.split("/")) for each in patterns)}
    outermost = {path for path in found if not found & set(map(str, PurePosixPath(path).parents))}
    plan = box.cli("plan", "--json", *flags("--deny-path", *map("/".join, patterns))).ok().json()
    hidden = {mount["path"] for mount in plan["mounts"] if mount["access"] == "hidden"}
    assert outermost and hidden == {str(box.workspace / path) for path in outermost}


@on(*HOST_BACKENDS, users=["root"])
def test_what_only_root_may_read_is_hidden_deep_in_opt_and_usr_local(box):
    top = box.root / "installed"
    private = ["app/conf/tls/site/key", "app/lib/licence"]
    for name in private:
        box.write(top / name, SECRET, 0o600)
    box.write(top / "app/conf/tls/site/certificate", "plain")
    mount = f'mount --bind {top} /opt && mount --bind {top} /usr/local && exec "$@"'
    apart = ["unshare", "--mount", "sh", "-c", mount, "sh"]
    names = [*private, "app/conf/tls/site/certificate"]
    read = ["cat", *(f"{folder}/{name}" for folder in ("/opt", "/usr/local") for name in names)]
    assert box.host(*apart, *read).ok().out.count(SECRET) == 4
    assert box.host(*apart, *box.argv(*read)).out == "plainplain"
