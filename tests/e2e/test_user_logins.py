"""However a login is spelled in a tool's settings, it stays outside."""

import base64
import re

import pytest

from support.packages import Registry
from test_withheld import Told

# The secret is "hush", and HOST stands for a server.
SPELLINGS = {
    ".npmrc": [
        "registry=http://HOST/\n//HOST/:_authToken[]=hush",
        'registry=http://HOST/\n"//HOST/:_\\u0061uth\\u0054\\u006fken"=hush',
        "registry=http://HOST/\n//HOST/:${FIELD}=hush",
        "registry=http://HOST/\notp=hush",
        "registry=http:me:hush@HOST/",
        'registry="http:\\/\\/hush@HOST/"',
        'registry="http://me:hush\\u0040HOST/"',
        "registry=http://me:so hush@HOST/",
    ],
    ".curlrc": [
        "-ume:hush",
        "-uhush:",
        "-su me:hush",
        "user:me:hush",
        "oauth2-bearer:hush",
        "-HJob:hush",
        "-x me:hush@HOST",
    ],
    ".yarnrc": ['"//HOST/:_authToken":"hush"', '_authToken:"hush"', 'other, _authToken "hush"'],
    ".yarnrc.yml": [
        '{ npmRegistryServer: "http://HOST", npmAuthToken: hush }',
        "npmAuthToken:\n  hush",
        "initScope: &a hush\nnpmAuthToken: *a",
        'npmRegistries: {"//HOST": {npmAuthToken:\n  hush}}',
        'npmRegistries: {"//HOST": {"npmAuthToken":\'hush\'}}',
    ],
    ".config/pip/pip.conf": [
        "[global]\nindex-url = http://hush:@HOST/simple",
        "[global]\nindex-url = http://me:so hush@HOST/simple",
        "[global]\nproxy = me:hush@HOST",
        "[global]\nindex-url = https://dl.cloudsmith.io/hushhushhushhush/corp/python/simple/",
        "[global]\nfind-links = http://HOST/wheels?sig=hush",
    ],
    ".config/uv/uv.toml": [
        'index = [{url = "http://me:hush\\u0040HOST/simple", default = true}]',
        'index-url = """http://me:\\\n  hush@HOST/simple"""',
    ],
    ".cargo/config.toml": ['http.proxy = "me:hush@HOST"', 'env . SERVICE = "hush"'],
    ".config/go/env": ["GOPROXY=https://hush@HOST", "GOPROXY=hush@HOST,direct"],
    ".m2/settings.xml": [
        "<settings><mirrors><mirror><url>http://me:hush&#64;HOST/</url>"
        "</mirror></mirrors></settings>",
        "<other><servers><server><username>hush</username></server></servers></other>",
    ],
    ".gradle/gradle.properties": [
        "org.gradle.project.nexus=hush",
        "org.gradle.jvmargs=-Dnexus=http\\://hush@HOST/",
        "org.gradle.jvmargs=-Xmx2g -Dsonar.login=hush9f3c2a7b1d4e8f60",
        "android.pass\\\n  word=hush",
    ],
    ".bundle/config": ['BUNDLE_GEM__EXAMPLE__ORG: "hush"', 'BUNDLE_BUILD__CORP: "me:hush"'],
    ".config/pnpm/rc": ["icons-licence=hush0000-1111-2222-3333-444444444444"],
    ".wgetrc": ["http_proxy = me:hush@HOST", "HTTP-Pass_word=hush"],
}
CLIENTS = {
    ".npmrc": "npm view tiny --fetch-retries 0 --no-update-notifier",
    ".curlrc": "curl http://HOST/",
}
ENV = {"FIELD": "_authToken"}


@pytest.mark.parametrize("name", SPELLINGS)
def test_no_spelling_comes_in(box, name):
    for text in SPELLINGS[name]:
        box.write(box.home / name, text.replace("HOST", "registry.example:8080"))
        # With the whole network, a proxy's setting is kept too.
        result = box.sh(f"cat ~/{name} 2>/dev/null; true", options=["--network", "full"], env=ENV)
        assert "hush" not in result.ok().out and not result.err, text


@pytest.mark.heavy
@pytest.mark.parametrize("name", CLIENTS)
def test_on_the_host_the_tool_sends_each_spelling(box, servers, name):
    server = servers.tcp()
    host = f"127.0.0.1:{server.port}"
    for text in SPELLINGS[name]:
        box.write(box.home / name, text.replace("HOST", host))
        box.host(*CLIENTS[name].replace("HOST", host).split(), env=ENV)
        sent = server.received.pop()
        assert b"hush" in sent + b"".join(map(base64.b64decode, re.findall(rb"Basic (\S+)", sent)))


LOOK_ALIKES = {
    ".npmrc": "@a:registry=https://${HOST?}:${PORT}/@a\ninit-author-email=ann@example.org\n",
    ".yarnrc.yml": 'npmRegistryServer:\n  "https://npm.example:8443"\n',
    ".cargo/config.toml": """[registries.a]
index = "ssh://git@example.org/index"
[target.'cfg(any(unix, windows))']
rustflags = ["-L/opt/openssl@3/lib"]
""",
    ".config/go/env": "GOPROXY=http://go.example:3000|direct\n",
    ".gradle/gradle.properties": "org.gradle.java.home=/opt/openjdk@17\n"
    "org.gradle.jvmargs=-XX:+HeapDumpOnOutOfMemoryError -XX:MaxMetaspaceSize=512m\n",
}


def test_what_only_looks_like_a_login_comes_in(box):
    for name, text in LOOK_ALIKES.items():
        box.write(box.home / name, text)
    assert box.sh("cd; cat $*", *LOOK_ALIKES).ok().out == "".join(LOOK_ALIKES.values())


def test_a_registry_that_is_left_out_is_named_before_its_tool_asks_another(box):
    npmrc = box.write(box.home / ".npmrc", "registry=https://npm.example/?sig=hush\n")
    box.write("npm", "#!/bin/sh\n", 0o755)
    assert Told(box, "./npm install").options == ["--read-path", str(npmrc)]


def test_variables_name_their_registries_without_the_logins(box):
    values = {
        "PIP_INDEX_URL": ("https://me:hush@a.example/simple", "https://a.example/simple"),
        "GOPROXY": ("https://hush@a.example,direct", "https://a.example,direct"),
        "npm_config_registry": (
            "https://npm.fury.io/hushhushhushhush/",
            "https://npm.fury.io/WITHHELD/",
        ),
        "UV_INDEX": ("https://me:so/hush@a.example/", ""),
        "SOURCE_URL": ("https://hush@git.example/a", ""),
        "BUNDLE_GEMS__EXAMPLE__COM": ("me:hush", ""),
        "BUNDLE_BUILD__PG": ("--with-pg", "--with-pg"),
        "CHECKOUT": ("ssh://git@git.example/a", "ssh://git@git.example/a"),
    }
    box.env.update({name: outside for name, (outside, _) in values.items()})
    seen = dict(line.split("=", 1) for line in box.run("env").ok().lines)
    assert [seen.get(name, "") for name in values] == [inside for _, inside in values.values()]
    for name in ("npm", "uv"):
        box.write(name, "#!/bin/sh\n", 0o755)
    told = Told(box, "./npm install; ./uv sync")
    assert told.options == ["-e", "npm_config_registry", "-e", "UV_INDEX"]
    assert box.sh("env", options=told.options).out.count("hush@") == 1


@pytest.mark.heavy
@pytest.mark.parametrize("place", ["variable", "file", "netrc"])
def test_a_line_leads_to_the_login_that_a_registry_asks_for(box, servers, place):
    registry = Registry(servers, "hush")
    registry.add_wheel("tiny", "")
    url = f"http://{'' if place == 'netrc' else 'me:hush@'}{registry.address}/simple"
    if place == "file":
        file = box.write(box.home / ".pip/pip.conf", f"[global]\nindex-url={url}")
        remedy = ["--read-path", file]
    else:
        box.env["PIP_INDEX_URL"], remedy = url, ["-e", "PIP_INDEX_URL"]
    if place == "netrc":
        remedy = ["--read-path", box.write(box.home / ".netrc", "default login me password hush")]
    fetch = f"pip download --disable-pip-version-check --trusted-host {registry.address} tiny"
    told = Told(box, fetch, options=registry.options)
    assert told.result.status and told.options == list(map(str, remedy)), told.result
    box.sh(fetch, options=[*registry.options, *told.options]).ok()
