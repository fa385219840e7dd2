"""The boundary on another machine."""

import http.server
import json
import ssl
import subprocess
import threading

from support.far import FOLDER, admin, at, close_pods_network
from support.settings import inline, ours

KEY = "made-up-0123456789abcdef"
REACH_NODE = "nc -w 5 10.0.2.15 22 </dev/null | head -1"


def test_doctor_proves_it(far):
    [report] = far.cli("doctor", "--verify", "--json", *far.backend_options).ok().json()["backends"]
    held = {proof["name"] for proof in report["proofs"] if proof["held"]}
    assert held >= {"vcs", "secret-files", "keys", "privileges", "init", "protected-files"}


@at("kubernetes", "tls")
def test_secrets_stay_here_and_guarded_files_as_they_are(far):
    far.repository()
    far.git("remote", "add", "origin", "https://me:hunter22@a.test/x")
    for name in (".env", "private/notes", ".vscode/tasks.json"):
        far.write(name, "TOKEN=hunter22\n" if name != ".vscode/tasks.json" else "{}")
    far.link("way-out", far.write(far.home / "outside", "hunter22"))
    far.env["MY_TOKEN"] = "hunter22"
    search = "grep -rl hunter2[2] . /.qodersbx/home /tmp; env | grep hunter2[2]; cat way-out; true"
    denied = ["--deny-path", "private"]
    result = far.warm(search, *denied).ok()
    assert not result.out and "does not get what is hidden: .env, private" in result.err
    assert "MY_TOKEN" in far.warm(search, *denied, "-e", "MY_TOKEN").out
    script = """id -un; echo $FROM_IMAGE; git log --oneline | wc -l
        ls /var/run/secrets; touch /bin/x /etc/x /.qodersbx/door/x; grep CapEff /proc/self/status
        echo evil | tee .vscode/tasks.json .git/hooks/pre-commit .env .envrc fine >/dev/null
        rm way-out; mkdir private; echo evil > private/notes"""
    result = far.warm(script, *denied).ok()
    assert result.lines[1:] == ["yes", "1", "CapEff:\t0000000000000000"], result
    assert "unknown" not in result.err
    assert result.err.count("touch: ") == 3 and "/var/run/secrets: No such" in result.err
    evil = [
        path.name
        for path in far.workspace.rglob("*")
        if path.is_file() and b"evil" in path.read_bytes()
    ]
    assert evil == ["fine"] and (far.home / "outside").exists()
    assert all(name in result.err for name in (".vscode", ".envrc", "the repository", "private"))
    assert far.warm("cat .vscode/tasks.json; ls .git/hooks/pre-commit .env", *denied).out == "{}"


@at("kubernetes", "ssh")
def test_domains_keys_and_ports_work_over_the_channel(far):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Key"] == KEY else 401)
            self.end_headers()
            self.wfile.write(f"heard {self.headers['Key']}".encode())

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "server.pem", FOLDER / "server.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"127.0.0.1:{server.server_port}"
    far.env.update(MY_KEY=KEY, SSL_CERT_FILE=FOLDER / "ca.pem")
    options = ["--key", f"MY_KEY={address}", "--allow-domain", address, "--publish", "18080:8080"]
    script = f"""curl -fsS --noproxy '' -H "Key: $MY_KEY" https://{address}/; echo; env
        curl -sS https://other.test/; nc -w 2 raw.test 80; {REACH_NODE}
        echo served > /tmp/index.html; httpd -p 8080 -h /tmp"""
    result = far.warm(script, *options).ok()
    server.shutdown()
    assert result.out.startswith("heard ") and KEY not in result.out and "SSH" not in result.out
    assert "--allow-domain other.test" in result.err and "raw.test" in result.err
    assert far.host("curl", "-s", "http://127.0.0.1:18080/").out == "served\n"


@at("kubernetes")
def test_a_cluster_that_does_not_enforce_off_is_refused(far):
    close_pods_network(False)
    try:
        assert "SSH" in far.sh(REACH_NODE, options=["--network", "full"]).ok().out
        far.sh("touch ran").refused("network is not off", "Calico", "--network full")
    finally:
        close_pods_network(True)
    policy = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}
    about = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "all"},
    }
    admin("create", "-f-", given={**about, "spec": policy})
    try:
        far.sh("touch ran").refused("NetworkPolicy all would open")
    finally:
        admin("delete", "networkpolicy", "all")
    assert not (far.workspace / "ran").exists()


@at("kubernetes")
def test_the_pod_is_as_asked(far):
    chosen = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"}
    admin("apply", "-f-", given={**chosen, "metadata": {"name": "chosen"}})
    place = {"runtimeClass": "chosen", "nodeSelector": {"kubernetes.io/hostname": "localhost"}}
    options = ["--memory", "128m", "--cpus", "1", *inline(ours(kubernetes=place))]
    name = far.warm("echo $SANDBOX", *options).ok().out.strip()
    [pod] = json.loads(admin("get", "pods", "-ojson", f"-ljob-name={name}"))["items"]
    spec = pod["spec"]
    assert spec["runtimeClassName"] == "chosen" and "qodersbx" in pod["metadata"]["labels"]
    assert spec["containers"][0]["resources"]["limits"] == {"cpu": "1", "memory": "134217728"}
    assert not admin("logs", "--all-containers", pod["metadata"]["name"])
    result = far.warm("tail /dev/zero", *options)
    assert result.status and ("OOMKilled" in result.err or "out of memory" in result.err), result


@at("tls")
def test_a_context_names_the_daemon_and_another_certificate_gets_nothing(far):
    logins = ",".join(f"{name}={FOLDER}/docker/{name}.pem" for name in ("ca", "cert", "key"))
    endpoint = f"host={far.env['DOCKER_HOST']},{logins}"
    unset = {"DOCKER_HOST": None, "DOCKER_CERT_PATH": None}
    far.host("docker", "context", "create", "far", "--docker", endpoint, env=unset).ok()
    assert far.sh("echo $FROM_IMAGE", env={**unset, "DOCKER_CONTEXT": "far"}).ok().out == "yes\n"
    other = far.mkdir(far.home / "other")
    words = "openssl req -x509 -noenc -newkey rsa:2048 -subj /CN=other -keyout key -out ca.pem"
    subprocess.run(words.split(), cwd=other, check=True, capture_output=True)
    far.sh("true", env={"DOCKER_CERT_PATH": other}).refused("certificate")
