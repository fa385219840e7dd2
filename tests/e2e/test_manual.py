"""The manual against the program: the tutorial is typed in, and the reference lacks no name."""

import re
import shutil
import subprocess

import pytest

from support.box import REPOSITORY

MANUAL = REPOSITORY / "man"
ESCAPES = {"-": "-", "&": "", "e": "\\", "(aq": "'", "(ga": "`", "(ti": "~", "(ha": "^"}
PROMPT = "<ready:$?>"


def text_of(page):
    """The page's source, without font changes and with the characters that its escapes mean."""
    source = (MANUAL / page).read_text()
    return re.sub(r"\\(f.|\(..|.)", lambda match: ESCAPES.get(match[1], ""), source)


def examples(page):
    return re.findall(r"^\.EX\n(.*?)^\.EE$", text_of(page), re.M | re.S)


def steps(transcript):
    """Each command after a "$ ", with the output below it."""
    return [tuple(step.split("\n", 1)) for step in re.split(r"^\$ ", transcript, flags=re.M)[1:]]


TUTORIAL = steps("".join(examples("qodersbx-tutorial.7")))


def subcommands(box):
    listed = box.cli("--help").ok().out.split("Subcommands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", listed, re.M)
    assert "undo" in names
    return names


@pytest.mark.heavy
def test_the_tutorial_shows_what_happens(box):
    source = box.home / "qodersbx"
    left_out = shutil.ignore_patterns(".git", "tests", "sanitize", "mypy", "fuzz", "unit")
    shutil.copytree(REPOSITORY, source, ignore=left_out)
    subprocess.run(["chown", "-R", f"{box.user.uid}:{box.user.gid}", source], check=True)

    env = {"PS1": PROMPT, "NO_COLOR": "1"}
    shell = box.new_terminal().start(box, ["bash", "--norc", "--noediting"], cwd=source, env=env)
    shell.expect("<ready:0>")
    for command, expected in TUTORIAL:
        start = len(shell.output)
        shell.send(command + "\n")
        prompt = shell.expect(r"<ready:\d+>", timeout=600)  # a stale build is compiled again
        _echo, shown = shell.output[start:].removesuffix(prompt).split("\r\n", 1)
        shown = re.sub(r"[^\n]*\r\x1b\[K", "", shown)  # progress that was erased again
        shown = shown.replace("\r\n", "\n").replace(str(box.home), "/home/you")
        assert re.sub(r"\d+ \w+ ago", "just now", shown) == expected, command
        says_no = command.startswith(("qodersbx why", "qodersbx check"))
        assert (prompt != "<ready:0>") == says_no, command
    assert "qodersbx undo" in dict(TUTORIAL) and not (box.home / "sbx-tutorial").exists()


def test_the_readme_quotes_the_tutorial_and_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    quoted = steps(re.search(r"```console\n(.*?)```", readme, re.S)[1])
    assert quoted and set(quoted) <= set(TUTORIAL)
    pages = {page.name for page in MANUAL.iterdir()}
    assert set(re.findall(r"^\| `(qodersbx\S*\.\d)` \|", readme, re.M)) == pages


def test_references_lead_to_pages_and_the_first_page_to_all():
    def references(page):
        return {".".join(each) for each in re.findall(r"(qodersbx[-\w]*)\((\d)\)", text_of(page))}

    pages = {page.name for page in MANUAL.iterdir()}
    assert {name for page in pages for name in references(page)} <= pages
    assert references("qodersbx.1") | {"qodersbx.1"} == pages


def test_the_manual_has_every_option_and_an_example_of_every_subcommand(box):
    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][-a-z]*", text))

    names = subcommands(box)
    helps = box.cli("--help").out + "".join(box.cli(name, "--help").ok().out for name in names)
    assert options(helps) == options(text_of("qodersbx.1"))
    shown = re.findall(r"^qodersbx (\w+)", "".join(examples("qodersbx.1")), re.M)
    assert set(shown) == set(names)


def test_the_manual_has_every_key(box):
    def names(schema, prefix):
        for name, member in schema.get("properties", {}).items():
            yield from names(member, f"{prefix}{name}.")
            if "properties" not in member:
                yield prefix + name

    words = re.findall(r"\w+(?:\.\w+)*", text_of("qodersbx-settings.5"))
    keys = set(names(box.cli("--schema").ok().json(), ""))
    assert "qodersbx.network.mode" in keys and not keys - set(words)


def test_each_source_file_that_the_manual_names_exists():
    text = (REPOSITORY / "man/qodersbx-internals.7").read_text()
    paths = re.findall(r"(?:src|runtimes)/[\w/.]*\w", text)
    assert len(paths) > 30
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []
