"""A project's recipe as people write one: what it copies, BuildKit's syntax, proxies and logins."""

import base64
import json
import os
import platform
import re
import shutil
import uuid

import pytest
from support import engine_api, engines, fuse, images, on
from support.waiting import wait_until

RECIPE = ".qoder/sandbox.Dockerfile"
FROM = f"FROM {engines.BUSYBOX_IMAGE}\n"


@pytest.fixture
def project(box):
    """Runs a script with no image named, and removes the images that were built for it."""
    built = set()

    def run(script, *options, verb="run", **keywords):
        done = box.cli(verb, "--backend", box.backend, *options, "-c", script, **keywords)
        built.update(re.findall(r"qodersbx-project:\w+", done.err))
        return done

    yield run
    if built:
        box.cli("stop", "--all")
        box.engine("rmi", "--force", *built)


def trust(box, recipe):
    """The last line keeps other tests from having the same image."""
    end = "\r\n" if "\r\n" in recipe else "\n"
    box.write(RECIPE, f"{recipe}LABEL test={uuid.uuid4()}{end}")
    box.cli("trust").ok()


def planned(box, *options):
    return box.cli("plan", "--backend", "docker", "--json", *options)


def tag(box, *options):
    return planned(box, *options).ok().json()["image"]


TAB = "\t"
AS_PEOPLE_WRITE_IT = rf"""# syntax=docker/dockerfile:1
ARG BASE={engines.BUSYBOX_IMAGE}
FROM localhost:1/never-needed AS unused
COPY absent /

from $BASE as Builder
ARG TARGETARCH
ARG KIND="dev"
COPY --link requirements-${{KIND}}.txt \
    # a comment
    *.lock /out/
COPY ["with space.txt", "linked", "optional*", "/out/"]
COPY deep/.env* /out/
COPY ../Dockerfile /out/
RUN --mount=target=/top ls -A /top >/out/top && sed -i /^[a-z]/d /out/top
RUN --mount=type=cache,target=/cache --mount=type=secret,id=npmrc \
    --mount=type=bind,source=tools,target=/tools /tools/hello >/cache/x && cp /cache/x /out/hello
RUN <<EOF
# Not a comment of the recipe.
for word in "it's" 'a\b'; do
    echo "$word $TARGETARCH $((1 << 2))" >>/out/script
done

COPY=no
EOF
RUN <<-EOF
{TAB}#!/bin/awk -f
{TAB}BEGIN {{ print "awk" >"/out/awk" }}
{TAB}EOF
RUN cat <<ONE >/out/one && cat <<'TWO' >/out/two
$KIND
ONE
$KIND
TWO
ENV GREETING hello there
COPY <<expanded <<"literal" /out/
$GREETING, "${{NOBODY:-you}}" in $PATH for \$5
expanded
$GREETING
literal

FROM $BASE
COPY --from=builder /out /out
COPY . /all
"""


@on("docker", "runsc", "podman", users=["ordinary"])
def test_a_recipe_as_people_write_it(box, project):
    for name in ("requirements-dev.txt", "a.lock", "with space.txt", "deep/er/target", "x.log"):
        box.write(name, name)
    for name in ("node_modules/a/index.js", "node_modules/kept", "deep/y.log", "denied"):
        box.write(name)
    box.write("Dockerfile", "Dockerfile")
    box.write("tools/hello", "#!/bin/sh\necho hello\n", 0o755)
    box.write("deep/.env", "TOKEN=secret\n")
    box.link("linked", "deep/er/target")
    box.link("deep/out", box.write(box.home / "outside", "secret"))
    ignored = "\ufeff# logs\r\n**/*.log\r\n/node_modules/ \r\n! node_modules/kept\r\n.*\r\n"
    box.write(".dockerignore", ignored)
    trust(box, "\ufeff" + AS_PEOPLE_WRITE_IT.replace("\n", "\r\n"))

    script = "grep -r . /out; find /all ! -type d; readlink /all/deep/out"
    done = project(script, "--deny-path", "denied").ok()
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    copied = ["Dockerfile", "a.lock", "requirements-dev.txt", "with space.txt"]
    others = ["deep/er/target", "deep/out", "linked", "node_modules/kept", "tools/hello"]
    assert set(done.lines) == {
        *(f"/out/{name}:{name}" for name in copied),
        "/out/linked:deep/er/target",
        "/out/hello:hello",
        "/out/top:Dockerfile",
        f"/out/script:it's {architecture} 4",
        f"/out/script:a\\b {architecture} 4",
        "/out/awk:awk",
        "/out/one:dev",
        "/out/two:$KIND",
        f'/out/expanded:hello there, "you" in {engines.SYSTEM_PATH} for $5',
        "/out/literal:$GREETING",
        *(f"/all/{name}" for name in copied + others),
        str(box.home / "outside"),
    }
    assert "left out of the image: deep/.env (a secret file" in done.err
    assert "left out of the image: denied (denied by --deny-path)" in done.err


@on("docker", "podman", users=["root"])
def test_the_image_is_rebuilt_when_a_copied_file_changes(box, project):
    lock = box.write("package.lock", "one\n")
    trust(box, FROM + "COPY package.lock /\n")
    assert "building" in project("grep one /package.lock", verb="exec").ok().err
    lock.touch()
    box.write("other")
    assert project("grep one /package.lock", verb="exec").ok().err == ""
    lock.write_text("two\n")
    assert "building" in project("grep two /package.lock", verb="exec").ok().err
    listed = box.cli("image", "list", "--json", "--backend", box.backend).ok().json()
    assert [row["image"] for row in listed if row["current"]] == [tag(box)]
    assert box.cli("image", "build", "--backend", box.backend).ok().lines == [tag(box)]


def test_the_tag_follows_all_that_is_copied_and_nothing_else(box):
    source = box.write("src/a", "one")
    box.write(".dockerignore", "src/*.tmp\n")
    trust(box, FROM + "COPY src /src\nCOPY *.lock /\n")
    cache = wait_until(lambda: tag(box) and list(box.state.glob("workspaces/*/context")), "a cache")
    seen = [tag(box)]

    def edit_and_hide_it():
        before = source.stat()
        source.write_text("two")
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))

    for name in ("elsewhere", "src/a.tmp", "src/.env"):
        box.write(name, "x")
    cache[0].write_text(cache[0].read_text()[:-1])
    assert tag(box) == seen[0]
    for change in (
        edit_and_hide_it,
        lambda: source.chmod(0o755),
        lambda: source.rename(source.with_name("b")),
        lambda: box.mkdir("src/empty"),
        lambda: box.link("src/link", "b"),
        lambda: box.write("new.lock"),
        lambda: box.write(".dockerignore", ""),
    ):
        change()
        assert tag(box) not in seen
        seen.append(tag(box))
    assert tag(box, "--unhide", "src/.env") not in seen


@on("docker", users=["ordinary"])
def test_a_recipe_cannot_copy_what_a_sandbox_cannot_see(box, project):
    box.write(".env", "TOKEN=secret\n")
    box.write("private/key")
    box.write("ignored")
    box.write(".dockerignore", "\nignored\n")
    box.link("out", box.write(box.home / "outside/file").parent)
    box.link("innocent", ".env")
    os.link(box.workspace / ".env", box.workspace / "twin")
    box.repository("nested")
    box.git("remote", "add", "origin", "https://me:password@example.org/x", cwd="nested")
    for steps, words in (
        ("COPY .env /", ["line 2", "cannot copy .env", "--unhide"]),
        ("ARG F=.e\nADD ./${F}nv /", ["line 3", "secret"]),
        ("RUN --mount=source=.env,target=/e true", ["secret"]),
        ("COPY innocent /", ["secret"]),
        ("COPY twin /", ["secret"]),
        ("COPY private/key /", ["denied by --deny-path"]),
        ("COPY nested/.git/config /", ["cannot copy nested/.git/config"]),
        ("COPY out /", ["leads out of the workspace"]),
        ("COPY out/file /", ["out: a link that leads out"]),
        ("COPY ../outside/file /", ["No such file"]),
        ("# qodersbx context=..\nCOPY outside /", ["outside the workspace"]),
        ("# qodersbx context=out\nCOPY file /", ["leads out"]),
        ("COPY ignored /", ["line 2 of .dockerignore"]),
        ("RUN --mount=type=secret,id=a,required true", ["line 2", "no secrets"]),
        ("RUN <<EOF\ntrue", ["line 2", "<<EOF"]),
    ):
        trust(box, f"{FROM}{steps}\n")
        done = project("touch ran", "--deny-path", "private").refused(RECIPE, *words)
        assert "building" not in done.err and not (box.workspace / "ran").exists()
    trust(box, FROM + "COPY .env /\n")
    box.cli("why", "--backend", "docker", "README").ok()
    project("grep secret /.env", "--unhide", ".env").ok()


def test_a_context_past_its_limit_is_refused_unread(box):
    os.truncate(box.write("data/huge"), 3 << 30)
    trust(box, FROM + "COPY data /\n")
    planned(box).refused("2 GiB", ".dockerignore")


@pytest.mark.usefixtures("isolated")
def test_a_mount_that_does_not_answer_is_not_copied(box):
    with fuse.mounted(box.mkdir("data/remote"), "silent"):
        trust(box, FROM + "COPY data /\n")
        assert tag(box).startswith("qodersbx-project:")
        trust(box, FROM + "COPY data/remote/file /\n")
        assert "data/remote: a mount that does not work" in planned(box).err


def test_an_untrusted_recipe_is_named(box):
    box.write(RECIPE, FROM)
    line = r'left out sandbox.Dockerfile: .* %s.*"qodersbx trust"'
    assert re.search(line % "not trusted", planned(box).ok().err)
    box.cli("trust").ok()
    assert planned(box).ok().err == ""
    nowhere = {"DOCKER_HOST": f"unix://{box.root}/none", "PATH": box.root}
    assert f"native does not use {RECIPE}" in box.cli("run", "/bin/true", env=nowhere).ok().err
    box.write(RECIPE, FROM + "RUN true\n")
    assert re.search(line % "changed since", planned(box, "--quiet").ok().err)
    assert tag(box).startswith("qodersbx-default:") or tag(box) == "host"


@on("docker", "podman", users=["ordinary"])
def test_a_build_gets_the_users_proxy_and_the_image_does_not(box, project):
    step = "env | grep -i _proxy= | sed s/=/:/ | tr a-z A-Z | sort -u >/proxies"
    script = "cat /proxies"
    box.env.update(HTTPS_PROXY="http://own.proxy.test:1", no_proxy="localhost")
    trust(box, f"{FROM}RUN {step} # {uuid.uuid4()}\n")
    expected = ["HTTPS_PROXY:HTTP://OWN.PROXY.TEST:1", "NO_PROXY:LOCALHOST"]
    assert project(script).ok().lines == expected

    del box.env["HTTPS_PROXY"], box.env["no_proxy"]
    proxies = {"httpProxy": "http://me:hunter2@proxy.test:2", "noProxy": "a,b"}
    box.write(box.home / ".docker/config.json", {"proxies": {"default": proxies}})
    trust(box, f"{FROM}RUN {step} # {uuid.uuid4()}\n")
    done = project(script).ok()
    assert done.lines == ["HTTP_PROXY:HTTP://ME:HUNTER2@PROXY.TEST:2", "NO_PROXY:A,B"]
    records = [box.engine("history", "--no-trunc", tag(box)), box.engine("inspect", tag(box))]
    assert "hunter2" not in done.err + "".join(record.ok().out for record in records)


@on("docker", users=["ordinary"])
def test_a_daemon_with_containerds_store_builds_through_the_docker_command(box, project, servers):
    info = engine_api.ask("/info")
    info["DriverStatus"] = [["driver-type", "io.containerd.snapshotter.v1"]]
    engine_api.GoBetween(
        box, servers, lambda path, _: engine_api.reply(200, info) if path == "/info" else None
    )
    real = shutil.which("docker", path=box.env["PATH"])
    calls = box.root / "calls"
    script = f'#!/bin/sh\necho "$@" >{calls}\nexec {real} "$@"'
    spy = box.write(box.root / "bin/docker", script, 0o755)
    env = {"PATH": f"{spy.parent}:{box.env['PATH']}", "https_proxy": "http://me:hunter2@proxy.test"}
    box.write("lock", uuid.uuid4().hex)
    trust(box, FROM + "ARG TARGETOS\nCOPY lock /\nRUN <<E\necho $TARGETOS $HTTPS_PROXY >/made\nE\n")
    assert project("cat /made", env=env).ok().out == "linux http://me:hunter2@proxy.test\n"
    assert " build " in calls.read_text() and "hunter2" not in calls.read_text()
    trust(box, FROM + "RUN echo $((6 * 7))nd fault; false\n")
    project("true").refused("`docker build` failed", "42nd fault")
    project("true", env={"PATH": box.root}).refused("containerd", "buildx")


def helper(box, name, script):
    path = box.write(box.root / f"bin/docker-credential-{name}", f"#!/bin/sh\n{script}\n", 0o755)
    box.env["PATH"] = f"{path.parent}:{box.env['PATH']}"


def encoded(user, password):
    return base64.b64encode(f"{user}:{password}".encode()).decode()


@on("docker", "podman", users=["ordinary"])
def test_a_registry_that_demands_a_login(box, project):
    user, password = images.LOGIN
    config = box.home / ".docker/config.json"
    mark = {"mark": uuid.uuid4().hex}
    with images.registry(box, demands_login=True) as address, images.imported(box, mark) as local:
        name = f"{address}/team/tools:1"
        box.image = name

        def forget():
            wait_until(lambda: box.engine("rmi", name).status == 0, "the containers' removal")

        login = [box.backend, "login", "--username", user, "--password-stdin", address]
        box.host(*login, input=password).ok()
        box.engine("tag", local, name).ok()
        box.engine("push", name).ok()
        forget()
        assert "pulling" in box.run("test", "-s", "/mark").ok().err
        forget()
        box.engine("logout", address).ok()
        box.run("true").refused("cannot pull", f"{box.backend} login")
        box.write(config, {"auths": {address: {"auth": encoded(user, "wrong")}}})
        box.run("true").refused("cannot pull")

        stored = {"auths": {f"https://{address}/v1/": {"auth": encoded(user, password)}}}
        start = "\ufeff" if box.backend == "docker" else ""  # Podman reads it too, and would refuse
        box.write(config, start + json.dumps(stored, indent=2).replace("\n", "\r\n"))
        box.run("true").ok()
        forget()

        answer = box.write(box.root / "answer", {"Username": user, "Secret": password})
        helper(box, "vault", f'[ "$1 $(cat)" = "get {address}" ] && echo hm >&2 && cat {answer}')
        box.write(config, {"credsStore": "absent", "credHelpers": {address: "vault"}})
        trace = box.root / "trace"
        watch = ["strace", "-f", "-b", "execve", "-v", "-s4096", "-e", "execve", "-o", trace]
        done = box.host(*watch, *box.argv("true")).ok()
        assert "docker-credential-vault" in trace.read_text()
        forget()

        box.write(config, {"credsStore": "vault", "auths": {address: {}}})
        trust(box, f"FROM {name}\nRUN cp /mark /built\n")
        built = project("test -s /built").ok()
        box.engine("rmi", "--force", name)

    kept = [path.read_text(errors="replace") for path in box.state.rglob("*.json*")]
    told = "".join([trace.read_text(), done.err, built.err, *kept])
    assert "sesame" not in told and encoded(user, password)[:20] not in told


@on("docker", "podman", users=["ordinary"])
def test_a_credential_helper_that_fails_is_named(box):
    with images.registry(box) as address:
        box.image = f"{address}/absent:1"
        for name, script, words in (
            ("locked", "echo the keyring is locked; exit 1", ["status 1: the keyring is locked"]),
            ("half", """echo '{"Secret": "sesame"'; exit 2""", ["status 2"]),
            ("odd", "echo sesame", ["no JSON"]),
            ("endless", "exec yes", ["status 1"]),
            ("absent", None, ["not on PATH"]),
        ):
            if script:
                helper(box, name, script)
            box.write(box.home / ".docker/config.json", {"credsStore": name})
            done = box.run("true").refused(f"docker-credential-{name}", "config.json", *words)
            assert "sesame" not in done.err

        # The default image's base too, and nothing falls back to the host's programs for good.
        for verb in ("run", "exec"):
            done = box.cli(verb, "--backend", box.backend, "true")
            done.refused("docker-credential-absent", "or use --image host")

        helper(box, "empty", "echo credentials not found in native keychain; exit 1")
        box.write(box.home / ".docker/config.json", {"credsStore": "empty"})
        assert "helper" not in box.run("true").refused("check its name").err

        # One in the workspace is a sandbox's to write.
        box.write("bin/docker-credential-planted", f"#!/bin/sh\ntouch {box.root}/ran\n", 0o755)
        box.write(box.home / ".docker/config.json", {"credsStore": "planted"})
        path = f"{box.workspace}/bin:{box.env['PATH']}"
        box.run("true", env={"PATH": path}).refused("not on PATH")
        assert not (box.root / "ran").exists()

        box.write(box.home / ".docker/config.json", '{\n"auths": {\n"a" "b"}}')
        box.run("true").refused("config.json: line 3", "logins")


@pytest.mark.heavy
@on("docker", users=["ordinary"])
def test_a_credential_helper_that_hangs_is_ended(box):
    box.image = "127.0.0.1:1/absent:1"
    helper(box, "slow", f"echo $$ >{box.root}/pid; exec sleep 600")
    box.write(box.home / ".docker/config.json", {"credsStore": "slow"})
    box.run("true").refused("docker-credential-slow", "did not answer within 15 s")
    assert not os.path.exists(f"/proc/{(box.root / 'pid').read_text().strip()}")
