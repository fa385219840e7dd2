"""`doctor`: its verdicts come from real starts, and its proofs can fail."""

import signal

import pytest

from support import engines, on
from support.waiting import wait_until


def examine(box, *options, **keywords):
    """The status, and the report on the box's backend."""
    env = {"TMPDIR": box.mkdir(box.root / "tmp"), **keywords.pop("env", {})}
    result = box.cli("doctor", "--json", *box.backend_options, *options, env=env, **keywords)
    (report,) = result.json()["backends"]
    assert report["name"] == box.backend
    return result.status, report


def failed(report):
    assert report["usable"], report["detail"]
    return {proof["name"] for proof in report["proofs"] if not proof["held"]}


def leftovers(box):
    places = (box.state, box.root / "tmp", box.workspace)
    return [*box.home.glob(".qodersbx*"), *(path for place in places for path in place.glob("*"))]


@on()
def test_every_proof_holds_and_nothing_is_left(box):
    status, report = examine(box, "--verify")
    assert (status, failed(report)) == (0, set()), report
    controlled = {proof["name"] for proof in report["proofs"] if proof["controlled"]}
    assert {"read-outside", "vcs", "secret-variables", "host-ports", "host-processes"} <= controlled
    assert "keys" in controlled and leftovers(box) == []


@on("native", "docker", "lxc", users=["root"])
def test_an_opened_sandbox_fails(box, isolated):
    opened = ["--network", "full", "--vcs", "writable", "--allow-path", box.home]
    status, report = examine(box, "--verify", *opened, "-e", "DEPLOY_TOKEN=made-up")
    expected = {"network", "vcs", "read-outside", "write-outside", "secret-variables"}
    assert status == 1
    # Whether these two hold with a full network depends on the backend and the kernel.
    assert failed(report) - {"host-ports", "host-sockets"} == expected


@pytest.mark.parametrize(
    "options, expected",
    [
        (["--vcs", "hidden", "-e", "COLOUR=blue", "--allow-domain", "example.org"], set()),
        (["--network", "localhost"], {"host-ports"}),
        (["--read-path", "../../tmp"], {"read-outside", "host-sockets"}),
        (["--unhide", ".env"], {"secret-files"}),
        (["--allow-path", ".vscode"], {"protected-files"}),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_each_opening_fails_its_own_proofs(box, isolated, options, expected):
    status, report = examine(box, "--verify", *options)
    assert (status, failed(report)) == (int(bool(expected)), expected)


def test_settings_apply_and_the_table_names_the_failure(box):
    box.settings({"qodersbx": {"vcs": "writable"}})
    result = box.cli("doctor", "--verify", *box.backend_options, cwd=box.home)
    assert result.status == 1
    assert "  FAILED  .git cannot be changed or moved" in result.lines
    assert "  held    other files cannot be read" in result.lines


def test_a_backend_that_is_present_but_does_not_start_is_not_usable(box):
    box.backend = "bwrap"
    status, report = examine(box)
    assert (status, report["usable"], report["proofs"]) == (0, True, [])
    broken = box.write(box.root / "bin/bwrap", "#!/bin/sh\necho out of order >&2\nexit 1\n", 0o755)
    status, report = examine(box, env={"PATH": f"{broken.parent}:{engines.SYSTEM_PATH}"})
    assert (status, report["usable"]) == (1, False)
    assert "out of order" in report["detail"] and "doctor" not in report["detail"]


def test_the_status_follows_the_backend_that_a_run_would_use(box):
    bare = {"PATH": box.root / "empty", "DOCKER_HOST": f"unix://{box.root}/none.sock"}
    document = box.cli("doctor", "--json", env=bare).ok().json()
    usable = {report["name"]: report["usable"] for report in document["backends"]}
    assert usable == {name: name == "native" for name in engines.BACKENDS}
    assert document["chosen"] == "native"
    named = box.cli("doctor", env={**bare, "QODER_SANDBOX": "podman"})
    assert named.status == 1 and "it must use podman (QODER_SANDBOX)" in named.out
    off = box.cli("doctor", "--verify", env={**bare, "QODER_SANDBOX": "false"})
    assert off.status == 1 and "the sandbox is off" in off.err


@on("docker", "podman", users=["root"])
def test_a_missing_image_is_not_pulled(box):
    box.image = "localhost/qodersbx-test:absent"
    status, report = examine(box, "--verify")
    assert (status, failed(report)) == (0, set())
    assert f"the image {box.image} is not here yet" in report["detail"]


def test_an_interrupt_leaves_nothing(box):
    started = box.root / "started"
    script = f"#!/bin/sh\n: >{started}\nexec sleep 60\n"
    slow = box.write(box.root / "bin/bwrap", script, 0o755)
    env = {"PATH": f"{slow.parent}:{engines.SYSTEM_PATH}", "TMPDIR": box.mkdir(box.root / "tmp")}
    process = box.spawn([box.binary, "doctor", "--verify", "--backend", "bwrap"], env=env)
    wait_until(started.exists)
    assert len(leftovers(box)) == 3
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    assert leftovers(box) == []


def test_bad_input(box):
    box.cli("doctor", "native").refused("--backend")
    box.cli("doctor", "--backend", "nothing").refused("nothing")
    box.cli("doctor", "--verify", env={"TMPDIR": box.root / "missing"}).refused("TMPDIR")
    assert leftovers(box) == []
