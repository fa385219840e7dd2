"""`--image host`, named or in place of the default image.

Each test of the boundary also runs with it, once on each engine: see conftest.py.
"""

import pytest
from support import engines, images, on
from support.probing import SECRET, flags, inside, unique

PROJECT = {
    "Makefile": "test: main\n\t./main\n",
    "main.c": '#include <stdio.h>\nint main(void) { puts("C passed"); }\n',
    "package.json": {"name": "example", "scripts": {"test": "node test.js"}},
    "test.js": 'console.log("Node passed");\n',
    "Cargo.toml": '[package]\nname = "example"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n",
}


@pytest.mark.heavy
@on("docker", "podman", users=["root"])
def test_real_projects_pass_with_no_image_and_no_registry(box):
    for name, content in PROJECT.items():
        box.write(name, content)
    if box.backend == "podman":
        box.env["DOCKER_HOST"] = f"unix://{box.root}/none.sock"

    def planned():
        plan = box.cli("plan", "--json").ok().json()
        assert plan["backend"] == box.backend
        return plan["image"]

    def run(verb, *words):
        return box.cli(verb, *words, timeout=300).ok()

    with images.own_engine(box):
        assert planned() == "host"
        first = run("--sandbox", "make", "test")
        assert "C passed" in first.lines and "cannot pull" in first.err
        assert "using --image host" in first.err
        later = run("--sandbox", "npm", "test")
        assert "Node passed" in later.lines and "image" not in later.err
        assert "1 passed" in run("exec", "cargo", "test").out
        assert "host (the default image cannot be had" in box.cli("plan").ok().out
        assert "with the image host" in box.cli("doctor", "--backend", box.backend).ok().out

        # Once the default is there it is used, though a sandbox is warm.
        default = box.cli("image", "import", images.busybox_tar()).ok().out.strip()
        assert planned() == default
        run("exec", "test", "!", "-e", "/usr/bin/make")
        box.cli("stop", "--all").ok()


@on(*engines.IMAGE_BACKENDS, users=["ordinary"])
def test_links_lead_where_they_do_on_native_and_past_no_guard(box):
    box.image = "host"
    data = box.write(box.root / "data/file", "granted").parent
    denied = box.write(data / "denied", SECRET)
    in_cover = box.link(box.root / "shown/closed/link", data)
    tool = box.write(box.root / "tools/1.0/tool", "#!/bin/sh\necho tool\n", 0o755)
    in_tmp = box.link(f"/tmp/{unique('qodersbx-test-')}", data)
    links = [box.link(box.root / "deep/link", data), in_tmp]
    on_path = box.link(box.root / "current", "tools/1.0")
    options = flags("--allow-path", *links) + ["--read-path", box.root / "shown"]
    options += flags("--deny-path", in_cover.parent, denied, "/usr/bin/id")
    try:
        inside(
            box,
            options=options,
            env={"PATH": f"{on_path}:{box.env['PATH']}"},
            fails=[f"grep {SECRET} {link}/denied" for link in links]
            + ["/bin/id", f"cat {in_cover}/file", f"touch {box.root}/deep/new", "touch /new"],
            works=[f"test -L {link} && echo >> {link}/file" for link in links],
            prints={"tool": "tool", f"readlink -f {on_path}": tool.parent, f"ls {tool}": tool},
        )
    finally:
        in_tmp.unlink()
    assert (data / "file").read_text() == "granted\n\n"


def test_a_project_needs_trust_to_name_it(box, isolated):
    box.settings({"tools": {"sandbox": {"image": engines.BUSYBOX_IMAGE}}})
    box.write(".qoder/settings.json", {"tools": {"sandbox": {"image": "host"}}})
    before = box.cli("plan", "--json").ok()
    assert before.json()["image"] == engines.BUSYBOX_IMAGE and "qodersbx trust" in before.err
    box.cli("trust").ok()
    plans = [box.cli("plan", "--json", *more).ok().json() for more in ([], ["--backend=native"])]
    assert (plans[0]["backend"], plans[0]["image"]) == ("docker", "host")
    assert plans[0]["mounts"] == plans[1]["mounts"]


@on("podman", users=["root"])
def test_the_host_may_lack_a_file_that_the_engine_mounts_over(box):
    """Many have no /etc/hostname."""
    box.image = "host"
    upper = box.mkdir(box.root / "etc")
    script = f"""
        mount -t tmpfs none {upper} && cp -a /etc/. {upper} && rm -f {upper}/hostname
        mount --bind {upper} /etc && exec "$@"
    """
    check = f'cat /etc/hostname && id -un && ! grep private {engines.PRIVATE_FILES[0]}'
    result = box.host("unshare", "-m", "sh", "-ec", script, "-", *box.argv("sh", "-c", check))
    assert result.ok().lines[0].startswith("qodersbx-") and result.out.endswith("root\n")
