"""The host's package caches come in with a tool's preset, and programs install into the home."""

import pytest

from support import on
from support.packages import Registry
from test_withheld import Told

QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


# Each of these sets a tool up, and returns its preset, its cache, and two commands.


def npm(box, registry):
    registry.add_npm({"name": "tiny", "version": "1.0.0"}, {"index.js": ""})
    box.write(box.home / ".npmrc", f"registry={registry.url}\naudit=false\nupdate-notifier=false")
    box.write("package.json", {"dependencies": {"tiny": "1"}})
    fetch = "rm -rf node_modules; npm install --no-package-lock"
    return "npm", ".npm", fetch, f"{fetch} --offline && test -f node_modules/tiny/index.js"


def cargo(box, registry):
    box.write(box.root / "index/config.json", {"dl": registry.url})
    box.write(box.root / "index/ti/ny/tiny", registry.add_crate("tiny", "pub fn f() {}"))
    index = box.repository(box.root / "index")
    source = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "file://{index}"'
    box.write(box.home / ".cargo/config.toml", source)
    registry.options += ["--read-path", index]
    box.write("Cargo.toml", '[package]\nname = "a"\nversion = "1.0.0"\n[dependencies]\ntiny = "1"')
    box.write("src/lib.rs", "extern crate tiny;")
    return "cargo", ".cargo", "cargo fetch", "cargo build --offline"


def go(box, registry):
    registry.add_go_module("example.org/tiny", "package tiny")
    box.write(box.home / ".config/go/env", f"GOPROXY={registry.url}\nGOSUMDB=off\n")
    box.write("go.mod", "module a\ngo 1.17\nrequire example.org/tiny v1.0.0\n")
    box.write("a.go", 'package a\nimport _ "example.org/tiny"')
    return "go", "go", "go mod download example.org/tiny", "GOPROXY=off go build"


def maven(box, registry):
    mirror = f"<mirror><id>own</id><url>{registry.url}</url><mirrorOf>*</mirrorOf></mirror>"
    place = f"<localRepository>{box.home}/moved</localRepository>"
    settings = f"<settings>{place}<mirrors>{mirror}</mirrors></settings>"
    box.write(box.home / ".m2/settings.xml", settings)
    parent = f"<parent>{registry.add_maven('tiny')}</parent><artifactId>a</artifactId>"
    box.write("pom.xml", f"<project><modelVersion>4.0.0</modelVersion>{parent}</project>")
    box.env["MAVEN_OPTS"] = QUICK_JAVA
    return "maven", "moved", "mvn -B validate", "mvn -B -o validate 2>/dev/null"


@pytest.mark.heavy
@pytest.mark.parametrize("tool", [npm, cargo, go, maven])
def test_the_hosts_cache_is_used_with_the_preset_that_a_line_names(box, servers, tool):
    registry = Registry(servers)
    preset, cache, fetch, offline = tool(box, registry)
    java = {"MAVEN_OPTS": f"{QUICK_JAVA} -Duser.home={box.home}"}  # Java ignores HOME
    box.host("sh", "-c", fetch, env=java).ok()
    before, registry.served = contents(box.home / cache), []
    told = Told(box, offline)
    assert told.result.status and told.options == ["--preset", preset], told.result
    again = Told(box, offline, options=told.options)
    assert again.result.ok() and not again.events
    box.sh(fetch, options=[*told.options, *registry.options]).ok()
    assert not registry.served and contents(box.home / cache) == before
    # Without the preset, no link is left in the way of a download.
    box.sh(fetch, options=registry.options).ok()
    assert registry.served or tool is go  # which keeps unpacked modules elsewhere


@pytest.mark.heavy
def test_pip_reads_its_settings_and_the_hosts_cache(box, servers):
    registry = Registry(servers)
    registry.add_wheel("tiny", "")
    index = f"index-url = {registry.url}/simple\ntrusted-host = {registry.address}"
    box.write(box.home / ".config/pip/pip.conf", f"[global]\n{index}\n")
    fetch = "pip download -q --disable-pip-version-check -d $(mktemp -d -p .) tiny"
    box.host("sh", "-c", fetch).ok()
    registry.served = []
    box.sh(fetch, options=["--preset", "pip", *registry.options]).ok()
    assert registry.served == ["/simple/tiny/"]  # pip always asks for the index
    assert Told(box, fetch, options=registry.options).options == ["--preset", "pip"]
    assert registry.served[-1].endswith(".whl")


@pytest.mark.heavy
def test_a_pre_commit_hook_runs_from_the_hosts_cache(box):
    hook = "- {id: greet, name: greet, entry: greet, language: script, verbose: true}"
    box.write(box.root / "hooks/.pre-commit-hooks.yaml", hook)
    box.write(box.root / "hooks/greet", "#!/bin/sh\necho greetings\n", 0o755)
    hooks = box.repository(box.root / "hooks")
    box.git("tag", "v1", cwd=hooks)
    config = f"repos: [{{repo: {hooks}, rev: v1, hooks: [{{id: greet}}]}}]"
    box.write(".pre-commit-config.yaml", config)
    box.repository()
    box.host("pre-commit", "install", "--install-hooks").ok()
    stash = box.write(box.home / ".cache/pre-commit/patch1", "another project's work")
    commit = "echo >>README; git -c user.name=A -c user.email=a@example.org commit -qam Second"
    told = Told(box, commit, options=["--vcs", "writable"])
    assert told.result.status and told.remedies[str(stash.parent)] == "--preset pre-commit"
    options = ["--vcs", "writable", "--preset", "pre-commit"]
    assert "greetings" in box.sh(f"{commit} && ! test -e {stash}", options=options).ok().err


@on(users=["ordinary"])
def test_nothing_inside_can_write_a_cache(box):
    cache = box.home / ".m2/repository"
    box.write(cache / "a/1/a-1.jar", "released\n")
    box.write(cache / "a/2-SNAPSHOT/a-2-SNAPSHOT.jar", "snapshot\n")
    box.write(cache / "denied/1-SNAPSHOT/file", "denied\n")
    before = contents(cache)
    script = """cd ~/.m2/repository; cat */*/*; echo mine >a/2-SNAPSHOT/a-2-SNAPSHOT.jar
        echo new >a/1/a-1.pom; echo x | tee a/1/a-1.jar "$1/a/1/a-1.jar" "$1/new" >/dev/null"""
    options = ["--preset", "maven", "--network", "none", "--deny-path", cache / "denied"]
    result = box.sh(script, cache, options=options)
    assert result.out == "released\nsnapshot\n" and result.err.count("Read-only file") == 3
    assert contents(cache) == before
    box.sh('! test -e ~/.m2/repository && ! test -e "$1"', cache, options=options[2:]).ok()
    assert box.sh("cat ~/.m2/repository/*/*/*", options=options).out == "released\nnew\nmine\n"


@on("native", users=["ordinary"], verbs=["run", "exec"])
def test_the_links_follow_the_hosts_cache(box):
    old = box.write(box.home / ".m2/repository/a/old", "old\n")
    box.write("mvnw", "#!/bin/sh\ncat ~/.m2/repository/*/* 2>/dev/null\n", 0o755)
    assert box.run("./mvnw", options=["--preset", "maven"]).out == "old\n"
    old.unlink()
    box.write(box.home / ".m2/repository/b/new", "new\n")
    assert box.run("./mvnw", options=["--preset", "maven"]).out == "new\n"


def test_a_link_planted_in_the_private_cache_is_not_followed(box):
    box.write(box.home / ".m2/repository/a/1-SNAPSHOT/file", "x")
    outside = box.mkdir(box.root / "outside")
    for name in (".m2/repository/a", ".m2/repository", ".m2"):
        plant = f'rm -r ~/{name} && ln -s "$1" ~/{name}'
        box.sh(plant, outside, options=["--preset", "maven"]).ok()
        box.write(box.home / ".m2/repository/a" / name / "new")
        box.run("true", options=["--preset", "maven"]).ok()
        box.run("true").ok()
    assert not list(outside.iterdir())


def test_playwright_gets_its_browsers_and_not_their_profiles(box):
    folder = box.home / ".cache/ms-playwright"
    box.write(folder / "chromium-1/chrome", "#!/bin/sh\necho browser\n", 0o755)
    box.write(folder / "mcp-chrome/Cookies", "SECRET")
    script = '~/.cache/ms-playwright/chromium-1/chrome; grep -R SECRET "$1" ~/.cache'
    assert box.sh(script, folder, options=["--preset", "playwright"]).out == "browser\n"


def test_aws_can_keep_the_credentials_that_it_renews(box):
    config = box.write(box.home / ".aws/config", "[default]\n")
    box.write(box.home / ".aws/sso/cache/token.json", "old")
    script = "cd ~/.aws; echo new | tee cli/cache/role.json sso/cache/token.json && ! touch config"
    box.sh(script, options=["-y", "--preset", "aws"]).ok()
    assert [path.read_text() for path in config.parent.rglob("*.json")] == ["new\n"] * 2
    box.sh("! grep -R new ~/.aws").ok()


@pytest.mark.heavy
def test_programs_install_into_the_private_home_and_run(box, servers):
    registry = Registry(servers)
    manifest = {"name": "knot", "version": "1.0.0", "bin": "run"}
    registry.add_npm(manifest, {"run": "#!/bin/sh\necho from npm"})
    registry.add_wheel("snake", "def main():\n    import hosts\n    print('from pip', hosts.WORD)")
    user_site = box.host("python3", "-m", "site", "--user-site").out.strip()
    box.write(f"{user_site}/hosts.py", "WORD = 'and the host'")
    box.env["PATH"] += f":{box.mkdir(box.home / '.local/bin')}"
    box.write("Cargo.toml", '[package]\nname = "crab"\nversion = "1.0.0"')
    box.write("src/main.rs", 'fn main() { println!("from cargo") }')
    pip = f"-i {registry.url}/simple --trusted-host {registry.address} --break-system-packages"
    script = f"""npm i -g --no-audit --no-update-notifier --registry {registry.url} knot &&
        pip install --user {pip} snake && cargo install --offline --debug --path ."""
    box.sh(script, options=registry.options).ok()
    ran = box.sh("knot && snake").ok().lines + box.run("crab").ok().lines
    assert ran == ["from npm", "from pip and the host", "from cargo"]
    assert not list((box.home / ".local/bin").iterdir())
