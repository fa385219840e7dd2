"""The linter's check of the source's layers."""

import subprocess

import pytest

from support.box import REPOSITORY

SOUND = {
    "src/base/text.h": "struct words {\n};\n",
    "src/run/run.c": '#include "base/text.h"\n#include "runtimes/runtime.h"\n#include <stdio.h>\n',
    "runtimes/runtime.h": '#include "base/text.h"\n',
}


def check(tree, files):
    for path, text in files.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)
    return subprocess.run(
        [REPOSITORY / "scripts/check-layers", tree], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "path, text, said",
    [
        ("src/base/low.c", '#include "run/run.h"\n', "includes run/run.h"),
        ("src/base/low.c", '#include "../run/run.h"\n', "includes ../run/run.h"),
        ("runtimes/one/one.c", '#include "network/proxy.h"\n', "includes network/proxy.h"),
        ("src/other/file.c", "", "is in no layer"),
        ("src/front/run.c", "", "the file name run.c"),
        ("src/front/cli.c", "struct words {\n};\n", "the type words"),
    ],
)
def test_a_fault_in_the_layers_is_named(tmp_path, path, text, said):
    assert check(tmp_path, SOUND).returncode == 0
    result = check(tmp_path, {path: text})
    assert result.returncode == 1 and said in result.stderr
