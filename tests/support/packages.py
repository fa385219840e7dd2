"""A package registry on the suite's outside, and tiny packages for it in each tool's format."""

import base64
import hashlib
import http.server
import io
import json
import tarfile
import urllib.parse
import zipfile

from . import engines

HOST = f"packages.{engines.OUTSIDE_NAME}"


def tar_of(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text.encode()), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def zip_of(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = urllib.parse.unquote(self.path)
        kind, _, login = self.headers.get("Authorization", "").partition(" ")
        token = base64.b64decode(login).decode().partition(":")[2] if kind == "Basic" else login
        body = self.server.files.get(path)
        status = 401 if self.server.token not in (None, token) else 404 if body is None else 200
        body = body if status == 200 else b""
        self.server.served += [path] if body else []
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if path.endswith("/") else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=3600")
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass


class Registry:
    """`served` lists the paths that were downloaded. With a token, every request needs it."""

    def __init__(self, servers, token=None):
        self.token, self.files, self.served = token, {}, []
        port = servers.tcp(engines.OUTSIDE_ADDRESS, handle=self._serve).port
        self.address = f"{HOST}:{port}"
        self.url = f"http://{self.address}"
        self.options = ["--allow-domain", self.address]

    def _serve(self, connection):
        _Handler(connection, ("", 0), self)

    def add_npm(self, manifest, files):
        name, version = manifest["name"], manifest["version"]
        files = {**files, "package.json": json.dumps(manifest)}
        archive = tar_of({f"package/{path}": text for path, text in files.items()})
        path = f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        digest = base64.b64encode(hashlib.sha512(archive).digest()).decode()
        entry = {**manifest, "dist": {"tarball": self.url + path, "integrity": f"sha512-{digest}"}}
        index = {"name": name, "dist-tags": {"latest": version}, "versions": {version: entry}}
        self.files.update({path: archive, f"/{name}": json.dumps(index).encode()})

    def add_wheel(self, name, code):
        """Its program of the same name calls main()."""
        info, file = f"{name}-1.0.dist-info", f"{name}-1.0-py3-none-any.whl"
        self.files[f"/simple/{name}/"] = f'<a href="/{file}">{file}</a>'.encode()
        self.files[f"/{file}"] = zip_of({
            f"{name}.py": code,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
            f"{info}/RECORD": "",
        })

    def add_crate(self, name, code):
        """Returns its line for the index."""
        manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
        files = {f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": code}
        archive = self.files[f"/{name}/1.0.0/download"] = tar_of(files)
        digest = hashlib.sha256(archive).hexdigest()
        return {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": digest}

    def add_go_module(self, name, code):
        manifest = f"module {name}\n"
        files = {f"{name}@v1.0.0/go.mod": manifest, f"{name}@v1.0.0/code.go": code}
        self.files[f"/{name}/@v/v1.0.0.info"] = b'{"Version": "v1.0.0"}'
        self.files[f"/{name}/@v/v1.0.0.mod"] = manifest.encode()
        self.files[f"/{name}/@v/v1.0.0.zip"] = zip_of(files)

    def add_maven(self, name, packaging="pom"):
        """Returns its coordinates, as XML."""
        names = f"<groupId>test</groupId><artifactId>{name}</artifactId><version>1</version>"
        model = f"<modelVersion>4.0.0</modelVersion>{names}<packaging>{packaging}</packaging>"
        pom = f"<project>{model}</project>".encode()
        for ending, content in (("pom", pom), ("jar", zip_of({}))):
            path = f"/test/{name}/1/{name}-1.{ending}"
            self.files[path] = content
            self.files[f"{path}.sha1"] = hashlib.sha1(content).hexdigest().encode()
        return names
