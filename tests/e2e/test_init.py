"""qodersbx init: settings from lock files and devcontainer.json."""

import json

import pytest
from support import engines, on

SETTINGS = ".qoder/settings.json"
RECIPE = ".qoder/sandbox.Dockerfile"
DEVCONTAINER = ".devcontainer/devcontainer.json"


def written(box):
    return json.loads((box.workspace / SETTINGS).read_text())


def test_lock_files_give_presets_and_hosts(box):
    packages = {
        "a": {"resolved": "https://registry.npmjs.org/a", "funding": {"url": "https://a.test"}},
        "b": {"resolved": "https://me:sesame@NPM.corp.test:8443/b.tgz"},
        "c": {"resolved": "http://127.0.0.1:4873/c.tgz"},
    }
    box.write("package-lock.json", {"packages": packages})
    box.write("playwright.config.ts")
    box.write("web/app/yarn.lock", 'a@1:\r\n  resolved "https://yarn.corp.test/a.tgz#1"\r\n')
    requirements = "# -i https://old.test\n--extra-index-url=https://py.corp.test/simple\nflask\n"
    box.write("api/requirements-dev.txt", requirements.encode("utf-16"))
    box.write("api/uv.lock", 'source = { registry = "https://pypi.org/simple" }\n')
    box.write("Cargo.lock", 'source = "registry+https://github.com/rust-lang/crates.io-index"\n')
    box.write("Gemfile.lock", "GEM\n  remote: https://rubygems.org/\n")
    for name in ("go.sum", "java/pom.xml", "node_modules/x/build.gradle", "a/b/c/build.gradle"):
        box.write(name)

    asked = box.cli("init").ok()
    assert "npm (from package-lock.json)" in asked.out and "init --yes" in asked.err
    assert "127.0.0.1:4873, which is no public name" in asked.err
    assert "sesame" not in asked.out + asked.err
    box.cli("init", "--yes", "--dry-run").ok()
    assert not (box.workspace / ".qoder").exists()

    box.cli("init", "--yes").ok()
    assert set(written(box)["qodersbx"]["presets"]) == set(
        "npm playwright pip uv cargo go maven".split()
    )
    hosts = ["npm.corp.test:8443", "py.corp.test", "rubygems.org", "yarn.corp.test"]
    assert sorted(written(box)["qodersbx"]["network"]["allowDomains"]) == hosts
    planned = box.cli("plan", "--backend", "native").ok()
    assert "py.corp.test" in planned.out and "trust" not in planned.err
    assert "Nothing to add" in box.cli("init", "--yes").ok().out


def test_the_answer_on_a_terminal_decides(box):
    box.write("go.mod")
    for answer, ending in (("n", "nothing was written"), ("y", "Written and trusted")):
        terminal = box.new_terminal().start(box, [box.binary, "init"])
        terminal.expect(r"go \(from go.mod\)[\s\S]*\[y/N\] ")
        terminal.send(answer + "\n")
        terminal.expect(ending)
        assert (box.workspace / SETTINGS).exists() == (answer == "y")


def test_settings_that_appear_during_the_question_are_not_trusted(box):
    box.write("go.mod")
    terminal = box.new_terminal().start(box, [box.binary, "init"])
    terminal.expect(r"\[y/N\] ")
    box.write(".qoder/settings.local.json", {"qodersbx": {"network": {"mode": "full"}}})
    terminal.send("y\n")
    terminal.expect("Written")
    assert "left out" in box.cli("plan", "--backend", "native").ok().err


def test_existing_settings_are_kept_and_shown(box):
    old = '\ufeff{\r\n  // ours\r\n  "tools": {"sandbox": {"image": "mine:1"}},\r\n'
    old += '  "qodersbx": {"presets": ["go"], "vcs": "writable"},\r\n}\r\n'
    path = box.write(SETTINGS, old)
    box.settings({"qodersbx": {"presets": ["gpg"]}})
    box.write("go.mod")
    box.write("Cargo.toml")
    box.write(".devcontainer.json", {"image": "theirs:1"})
    done = box.cli("init", "--yes").ok()
    assert "trusted along with it" in done.out and "writable" in done.out
    assert "not taken: theirs:1" in done.err and "replaces your list" in done.err
    text = path.read_bytes().decode()
    assert "// ours\r\n" in text and text.count('"go"') == 1 and "theirs" not in text
    planned = box.cli("plan", "--backend", "docker").ok()
    assert "crates.io" in planned.out and "mine:1" in planned.out and "trust" not in planned.err


AS_SAVED = """// For format details, see the specification.
{
\t"name": "Node // not a comment",
\t/* "image": "old:1", */
\t"image": "example.org/dev/node:22",
\t"features": {"example.org/features/git:1": {}},
\t"forwardPorts": [3000,],
\t"containerEnv": {"MODE": "dev $x", "API_TOKEN": "sesame", "P": "${containerEnv:PATH}:/x"},
\t"postCreateCommand": "npm ci",
}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_devcontainer_as_people_save_it(box, encoding):
    box.write(DEVCONTAINER, AS_SAVED.replace("\n", "\r\n").encode(encoding))
    done = box.cli("init", "--yes").ok()
    assert written(box) == {
        "tools": {"sandbox": {"image": "example.org/dev/node:22"}},
        "qodersbx": {"setEnv": {"MODE": "dev $x"}},
    }
    for words in ("line 6: not taken: features", "--publish 3000", "API_TOKEN", "postCreate"):
        assert words in done.err
    assert "sesame" not in done.out + done.err
    assert box.sh('echo "$MODE"').ok().out == "dev $x\n"


def test_a_devcontainer_that_cannot_be_read_is_named_and_nothing_is_written(box):
    box.write("go.mod")
    box.write(".env", "TOKEN=sesame\n")
    box.link(".devcontainer/linked", box.write(box.home / "Dockerfile", "FROM a\n"))
    for content, words in (
        ('{\n"image": "a"\n"name": "b"}', [DEVCONTAINER, "line 3"]),
        ("\n[]", [DEVCONTAINER, "line 2"]),
        ('{"build": {\n"dockerfile": "absent"}}', ["line 2", ".devcontainer/absent"]),
        ({"build": {"dockerfile": "../../Dockerfile"}}, ["in the workspace"]),
        ({"build": {"dockerfile": "linked"}}, ["outside the workspace"]),
        ({"build": {"dockerfile": "linked", "context": "/"}}, ["context"]),
        ({"dockerFile": "../.env"}, [".env: line 1", "FROM"]),
    ):
        box.write(DEVCONTAINER, content)
        done = box.cli("init", "--yes").refused(*words)
        assert "sesame" not in done.err.lower() and not (box.workspace / ".qoder").exists()
    box.cli("init", "extra").refused("no operand")
    box.cli("init", "--yes", cwd=box.home).refused()


def test_a_link_in_place_of_the_settings_is_not_written_through(box):
    box.write("go.mod")
    box.link(".qoder", box.mkdir(box.home / "elsewhere"))
    box.cli("init", "--yes").refused(".qoder")
    assert not list((box.home / "elsewhere").iterdir())


@on("docker", "podman", users=["ordinary"])
def test_a_devcontainers_recipe_is_built(box):
    recipe = (
        "ARG VARIANT=absent\nFROM localhost/qodersbx-test:$VARIANT AS dev\nARG WORDS\n"
        'COPY setup.sh /\nRUN sh /setup.sh "$WORDS"\nFROM dev AS release\nRUN false\n'
    )
    box.write(".devcontainer/python/Dockerfile", recipe)
    box.write(".devcontainer/python/setup.sh", f'echo "$1" >/words # {box.root}\n')
    words = 'say "$5" \\ twice'
    arguments = {"VARIANT": engines.BUSYBOX_IMAGE.split(":")[1], "WORDS": words}
    build = {"dockerfile": "Dockerfile", "target": "dev", "args": arguments}
    box.write(".devcontainer/python/devcontainer.json", {"build": build})
    assert "COPY setup.sh" in box.cli("init", "--yes").ok().out
    try:
        assert box.cli("run", "--backend", box.backend, "cat", "/words").ok().lines == [words]
    finally:
        planned = box.cli("plan", "--json", "--backend", box.backend).json()
        box.engine("rmi", "--force", planned["image"])
    assert box.cli("init", "--yes").ok().err == ""
    box.write(RECIPE, "FROM mine\n")
    assert "its own image or recipe" in box.cli("init", "--yes").ok().err
    assert (box.workspace / RECIPE).read_text() == "FROM mine\n"
