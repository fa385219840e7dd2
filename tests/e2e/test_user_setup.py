"""The settings of the user's tools come in, less their secrets."""

import configparser
import json
import tomllib
from xml.etree import ElementTree

import pytest

from support import engines, on
from test_withheld import Told

HOME = "/.qodersbx/home"
RANDOM = "hush9Xk2Lq7Vb4Nz8Rt"

FILES = {
    ".npmrc": f"""
; //old.example/:_authToken=hush
@auth:registry="https://npm.example/auth-team/" # was hush
ignore-scripts = true ; hush
fund
//npm.example/:_authToken=hush
'//npm.example/:_password' = "hush"
//npm.example/:username=hush
_auth=hush
registry=https://me:hush@npm.example/
@paid:registry=https://paid.example/{RANDOM}/
@odd:registry=https://me:hush/hush@odd.example/
licence={RANDOM}
//other.example/:_authToken=${{NPM_TOKEN}}
prefix=/somewhere/else
https-proxy=http://proxy.example:3128
""",
    ".yarnrc": '"//npm.example/:_authToken" "hush"\nignore-scripts true # hush\n',
    ".yarnrc.yml": """
enableScripts: false # hush
npmAuthIdent: me:hush
npmScopes:
  corp:
    npmRegistryServer: "https://npm.example"
    npmAuthToken: >-
      hush
  flow: {npmAuthToken: hush}
npmRegistries:
  "//npm.example":
    npmAuthToken: 'hush'
""",
    ".config/pip/pip.conf": """
[global]
# index-url = https://hush@old.example/
index-url: https://me:hush@pypi.example/simple
extra-index-url =
    https://hush@a.example/simple
    https://b.example/simple
[install]
require-hashes = yes
""",
    ".config/uv/uv.toml": """
publish-password = '''
hush'''
[[index]] # hush
url = "https://me:hush@pypi.example/simple"
default = true
""",
    ".cargo/config.toml": """
registries.one = { index = "sparse+https://one.example/", token = "hush" }
[build]
rustflags = [
  "-Dwarnings", # hush
]
[registry]
token = "hush"
global-credential-providers = ["cargo:token-from-stdout echo hush"]
[env]
SERVICE = { value = "hush", force = true }
RUST_BACKTRACE = "1"
""",
    ".config/go/env": "GOPROXY=https://me:hush@go.example,direct\nGOAUTH=cat hush\n",
    ".m2/settings.xml": """<?xml version="1.0"?>
<!-- <password>hush</password> -->
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <servers><server>
    <id>corp</id><username>hush</username><password><![CDATA[<hush>]]></password>
    <configuration><httpHeaders><property><name>Job</name><value>hush</value></property>
    </httpHeaders></configuration>
  </server></servers>
  <mirrors><mirror><id>corp</id><url>https://mvn.example/</url><mirrorOf>*</mirrorOf></mirror>
  </mirrors>
  <profiles><profile><id>p</id>
    <properties><sonar.login>hush</sonar.login><skipTests>true</skipTests></properties>
  </profile></profiles>
</settings>
""",
    ".gradle/gradle.properties": """
! hush
org.gradle.jvmargs=-Xmx2g \\
   -Dfile.encoding=UTF-8
org.gradle.project.nexusPassword hush
kotlin.daemon.jvmargs=-Dmy.token=hush
mavenUser : hush
signingKey=first\\
  hush
repoUrl=https://mvn.example/
""",
    ".bundle/config": '---\nBUNDLE_GEMS__EXAMPLE__COM: "me:hush"\nBUNDLE_JOBS: "4"\n',
    ".condarc": "channels:\n- https://c.example/t/hush-0000-1111-2222/private\n- conda-forge\n",
    ".curlrc": '-u me:hush\nheader = "X-Key: hush"\n--silent\nmax-time = 1000\n',
    ".inputrc": '"\\e[A": history-search-backward\nset enable-meta-key on\n',
}


def copies(box, **keywords):
    """The files, as a sandbox has them."""
    script = 'cd; for f; do cat "$f" 2>/dev/null; printf "\\0"; done'
    result = box.sh(script, *FILES, **keywords).ok()
    assert not result.err
    return dict(zip(FILES, result.out.split("\0")))


def write_all(box, change=str):
    for name, text in FILES.items():
        box.write(box.home / name, change(text), 0o600)


@on(users=["ordinary"])
def test_settings_come_in_and_no_credential_does(box):
    write_all(box)
    seen = copies(box, env={"NPM_TOKEN": "hush"})
    assert not [name for name, text in seen.items() if "hush" in text]
    assert seen[".npmrc"].splitlines() == [
        '@auth:registry="https://npm.example/auth-team/"',
        "ignore-scripts = true",
        "fund",
        "registry=https://npm.example/",
        "@paid:registry=https://paid.example/WITHHELD/",
    ]
    assert seen[".yarnrc"] == "ignore-scripts true\n"
    assert seen[".yarnrc.yml"].split() == (
        'enableScripts: false npmScopes: corp: npmRegistryServer: "https://npm.example"'.split()
    )
    pip = configparser.ConfigParser()
    pip.read_string(seen[".config/pip/pip.conf"])
    assert " ".join(pip["global"].values()).split() == [
        f"https://{host}.example/simple" for host in ("pypi", "a", "b")
    ]
    assert pip["install"]["require-hashes"] == "yes"
    assert tomllib.loads(seen[".config/uv/uv.toml"]) == {
        "index": [{"url": "https://pypi.example/simple", "default": True}]
    }
    assert tomllib.loads(seen[".cargo/config.toml"]) == {
        "registries": {"one": {"index": "sparse+https://one.example/"}},
        "build": {"rustflags": ["-Dwarnings"]},
        "env": {"RUST_BACKTRACE": "1"},
    }
    assert seen[".config/go/env"] == "GOPROXY=https://go.example,direct\n"
    maven = ElementTree.fromstring(seen[".m2/settings.xml"])
    assert "".join(maven.itertext()).split() == "corp corp https://mvn.example/ * p true".split()
    assert seen[".gradle/gradle.properties"].split() == (
        "org.gradle.jvmargs=-Xmx2g \\ -Dfile.encoding=UTF-8 repoUrl=https://mvn.example/".split()
    )
    assert seen[".bundle/config"] == 'BUNDLE_JOBS: "4"\n'
    assert seen[".condarc"].endswith("/t/WITHHELD/private\n- conda-forge\n")
    assert seen[".curlrc"] == "--silent\nmax-time = 1000\n"
    assert seen[".inputrc"] == FILES[".inputrc"]
    granted = box.sh("cat ~/.npmrc", options=["--read-path", box.home / ".npmrc"])
    assert granted.ok().out == FILES[".npmrc"]


def test_files_as_people_save_them_give_the_same(box):
    write_all(box)
    clean = copies(box)
    for change in (lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.strip):
        write_all(box, change)
        assert copies(box) == clean


BROKEN = {
    ".npmrc": ('ignore-scripts=true\n\n//r/:_authToken="hush\n', 3),
    ".yarnrc": ('a "b"\n'.encode("utf-16"), 1),
    ".yarnrc.yml": ("a: b\nhush\n", 2),
    ".config/pip/pip.conf": ("\nindex-url = hush\n", 2),
    ".cargo/config.toml": ('[a]\nb = 1\nc = ["hush",\n', 3),
    ".m2/settings.xml": ("<settings>\n<a>hush</b>\n</settings>", 2),
    ".gradle/gradle.properties": ("a=1\nhush\n", 2),
}


def test_a_file_that_cannot_be_read_is_named_and_nothing_of_it_passes(box):
    write_all(box)
    copies(box)
    for name, (content, _) in BROKEN.items():
        box.write(box.home / name, content)
    box.write(box.home / ".condarc", "a: b\n", 0)
    box.write(box.home / ".curlrc", "--silent\n" * 200_000)
    result = box.sh("cd; cat $* 2>/dev/null; cat .inputrc", *BROKEN, ".condarc", ".curlrc").ok()
    assert result.out == FILES[".inputrc"] and "hush" not in result.err
    for name, (_, line) in BROKEN.items():
        assert f"qodersbx: {box.home / name}: line {line}: " in result.err
    assert ".condarc: Permission denied" in result.err and "over 1 MiB" in result.err


def test_options_decide_on_variables_proxies_and_denied_files(box):
    write_all(box)
    options = ["-e", "NPM_TOKEN", "--network", "full", "--deny-path", box.home / ".m2"]
    seen = copies(box, options=options, env={"NPM_TOKEN": "x"})
    assert "_authToken=${NPM_TOKEN}\n" in seen[".npmrc"] and "https-proxy=" in seen[".npmrc"]
    assert not seen[".m2/settings.xml"]


@on("native", users=["ordinary"], verbs=["run", "exec"])
def test_a_copy_follows_its_original_and_an_edit_inside_is_kept(box):
    original = box.write(box.home / ".npmrc", "a=1\n")
    box.sh("echo b=2 >>~/.npmrc").ok()
    assert box.sh("cat ~/.npmrc").out == "a=1\nb=2\n" and original.read_text() == "a=1\n"
    box.write(original, "a=3\n")
    assert box.sh("cat ~/.npmrc ~/.npmrc.before-copy").out == "a=3\na=1\nb=2\n"
    original.unlink()
    box.sh("! test -e ~/.npmrc").ok()


def test_a_planted_link_brings_in_no_hidden_file(box):
    grant = ["--allow-path", box.home]
    box.write(box.home / "plain", "plain text\n")
    box.write(box.home / ".pgpass", "hush\n")
    box.write(box.state / "logins/x/file", "hush\n")
    for target in ("plain", ".pgpass", box.state / "logins/x/file"):
        (box.home / ".nanorc").unlink(missing_ok=True)
        box.link(box.home / ".nanorc", target)
        seen = box.sh("cat ~/.nanorc", options=grant).out
        assert seen == ("plain text\n" if target == "plain" else "")


def test_variables_that_move_a_file_lead_to_its_copy(box):
    place = box.root / "elsewhere"
    box.write(place / "npmrc", "save-exact=true\n_auth=hush\n")
    box.write(place / "config/pip/pip.conf", "[global]\ntimeout = 7\n")
    box.write(place / "config/tool/file", "granted\n")
    box.env.update(NPM_CONFIG_USERCONFIG=place / "npmrc", XDG_CONFIG_HOME=place / "config")
    script = 'npm config get save-exact; pip config get global.timeout; '
    script += 'cat "$XDG_CONFIG_HOME/tool/file"'
    result = box.sh(script, options=["--read-path", place / "config/tool"]).ok()
    assert result.lines == ["true", "7", "granted"]


def test_variables_that_lead_to_a_grant_pass(box, servers):
    key, authority = box.write(box.root / "key.json"), box.write(box.root / "xauth")
    servers.unix(box.runtime / "wayland-0")
    env = {"GOOGLE_APPLICATION_CREDENTIALS": key, "XAUTHORITY": authority}
    env.update(WAYLAND_DISPLAY="wayland-0", XDG_RUNTIME_DIR=box.runtime)
    grants = [f"--read-path={path}" for path in (key, authority, box.runtime / "wayland-0")]
    for options, kind in (([], "removed"), (grants, "passed")):
        plan = box.cli("plan", "--json", *box.backend_options, *options, env=env).ok().json()
        assert set(env) <= set(plan["env"][kind])


@pytest.fixture
def authority(box):
    """A certificate for localhost, in one file with its key."""
    path = box.home / "company.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    box.host(*request, "-subj", "/CN=localhost", "-keyout", path, "-out", path).ok()
    return path


@on(users=["ordinary"])
def test_certificates_the_terminal_and_installed_programs(box, authority):
    box.write(box.home / ".npmrc", "cafile=~/company.pem\n")
    box.link(box.home / "hashed/0a1b2c3d.0", authority)
    box.host("tic", "-o", box.home / ".terminfo", "-", input="newterm|new,\n\tcols#77,\n").ok()
    box.write(box.root / "tools/granted", "#!/bin/sh\necho granted\n", 0o755)
    box.env.update(NODE_EXTRA_CA_CERTS=authority, SSL_CERT_DIR=box.home / "hashed", TERM="newterm")
    box.env["PATH"] += f":{box.root}/tools"
    script = """cat "$NODE_EXTRA_CA_CERTS" "$SSL_CERT_DIR/0a1b2c3d.0" $(cut -d= -f2 ~/.npmrc)
        wc -c <~/.terminfo/n/newterm && granted && mkdir -p ~/.cargo/bin &&
        printf '#!/bin/sh\\necho installed' >~/.cargo/bin/new && chmod +x ~/.cargo/bin/new"""
    result = box.sh(script, options=["--read-path", box.root / "tools"]).ok()
    whole = authority.read_text()
    size = (box.home / ".terminfo/n/newterm").stat().st_size
    assert "PRIVATE KEY" in whole
    assert result.out == 3 * whole[whole.index("-----BEGIN CERT"):] + f"{size}\ngranted\n"
    assert box.run("new").ok().out == "installed\n"


@on("docker", users=["root"])
def test_a_container_trusts_the_authorities_that_the_host_has_added(box, authority):
    script = """mount -t tmpfs added /usr/local/share/ca-certificates && "$@" &&
        cp "$0" /usr/local/share/ca-certificates/company.crt &&
        mount --bind "$0" /etc/ssl/certs/ca-certificates.crt && "$@" """
    show = 'grep -c BEGIN "${SSL_CERT_FILE:-/dev/null}"; true'
    probe = box.argv("sh", "-c", show, options=["--allow-domain", engines.OUTSIDE_NAME])
    assert box.host("unshare", "-m", "sh", "-c", script, authority, *probe).lines == ["0", "1"]


def test_the_toolchains_own_npmrc_still_holds(box):
    box.mkdir(box.home / "node/lib/node_modules")
    box.write(box.home / "node/etc/npmrc", "ignore-scripts=true\nprefix=/usr\n_auth=hush\n")
    box.env["PATH"] += f":{box.mkdir(box.home / 'node/bin')}"
    config = json.loads(box.run("npm", "config", "list", "--json").ok().out)
    assert config["ignore-scripts"] is True and config["prefix"] == f"{HOME}/.local"


def test_what_stays_outside_is_said_when_its_tool_is_run(box):
    bashrc = box.write(box.home / ".bashrc", "alias hello='echo from the alias'\n")
    vimrc = box.write(box.home / ".vimrc", "set tabstop=3\n")
    properties = box.write(box.home / ".gradle/gradle.properties", "flavour=free\n")
    for name in ("vim", "gradlew"):
        box.write(name, "#!/bin/sh\n", 0o755)
    assert not box.sh("echo vim; bash -c true").ok().err
    told = Told(box, "cd . && A=1 ./vim x; ./gradlew build")
    assert told.options == ["--read-path", str(properties), "--read-path", str(vimrc)]
    again = Told(box, "./vim; ./gradlew; cat ~/.vimrc", options=told.options)
    assert again.result.out == vimrc.read_text() and not again.lines
    assert f"--read-path {bashrc} shows" in box.run(input="").ok().err
    shown = box.run("bash", "-ic", "hello", options=["--read-path", bashrc])
    assert shown.ok().out == "from the alias\n"
