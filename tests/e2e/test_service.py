"""`qodersbx serve`: each of its checks in turn, bad requests, and the routes of tasks."""

import hashlib
import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import on
from support.service import Service, basic
from support.settings import inline, ours, project
from support.trees import snapshot
from test_manual import examples
from test_tasks import work

NEW = {"path": "src/new.txt", "content": "new\n"}
pytestmark = pytest.mark.usefixtures("isolated")


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def has_no_copy(box):
    return not list(box.state.glob("workspaces/*/tasks/*"))


@on("native", "docker", users=["ordinary"])
def test_a_bundle_is_checked_in_a_sandbox_applied_and_logged(box):
    box.write("run.sh", "old\n", 0o755)
    box.write("gone")
    box.write(".gitignore", "*.bin\n")
    command = "cat src/new.txt; echo $SANDBOX; touch litter"
    box.settings(ours(serve={"commands": [command]}, checks=["test ! -e gone"]))
    script = {"path": "run.sh", "content": "a\0b", "baseSha256": sha256("old\n").upper()}
    others = [{"path": "gone", "delete": True}, {"path": "a.bin", "base64": "AP\n8="}]
    status, answer = Service(box).post(NEW, script, *others, commands=[command])
    assert status == 200 and answer["applied"] and len(answer["changes"]) == 4, str(answer)
    assert answer["checks"][1]["output"].startswith("new\nqodersbx-")
    assert sorted(os.listdir(box.workspace)) == [".gitignore", "a.bin", "run.sh", "src"]
    assert (box.workspace / "a.bin").read_bytes() == b"\0\xff"
    assert (box.workspace / "run.sh").read_text() == "a\0b" and os.access(
        box.workspace / "run.sh", os.X_OK
    )
    records = map(json.loads, box.cli("log", "--session", "one", "--json").lines)
    assert {(each["event"], each["user"]) for each in records} >= {("apply", "ada"), ("run", "ada")}
    assert has_no_copy(box)
    box.cli("undo").ok()
    assert (box.workspace / "gone").exists()


def test_login(box):
    service = Service(box)
    [other] = box.cli("serve", "--add-user", "bo").lines
    assert service.token not in (box.state / "service/users.json").read_text()
    assert service.post(headers={"Authorization": f"Bearer {other}"})[0] == 200
    assert service.call("POST", "/v1/apply", "{ broken", {})[0] == 401
    started = time.monotonic()
    for headers in (basic("ada", other), basic("ada", ""), {"Authorization": "Bearer x"}):
        assert service.post(NEW, headers=headers)[0] == 401
    assert time.monotonic() - started > 1
    proof = service.call("POST", "/v1/session", headers=basic("bo", other))[1]["proof"]
    cookie = {"Cookie": service.response.headers["Set-Cookie"].split(";")[0]}
    session = {**cookie, "X-Qodersbx-Page": proof}
    assert service.post(headers=cookie)[0] == 401 and service.post(headers=session)[0] == 200
    box.cli("serve", "--remove-user", "bo").ok()
    assert service.post(headers=session)[0] == service.post(headers=basic("bo", other))[0] == 401
    assert not os.listdir(box.workspace)


def test_other_sites_and_sandboxes_get_nowhere(box):
    service = Service(box)
    login = basic("ada", service.token)
    for name, value in [("Host", "evil.test"), ("Host", "192.0.2.1"), ("Origin", "null")] + [
        ("Origin", "http://127.0.0.1:3000")
    ]:
        assert service.post(NEW, headers={**login, name: value})[0] == 403
    assert service.post(headers={**login, "Origin": service.url.rstrip("/")})[0] == 200
    script = f"curl -s {service.url}v1/tasks; cat {box.state}/service/users.json"
    result = box.sh(script, options=["--network", "full", "--read-path", box.home])
    assert "log in" in result.out and "ada" not in result.out


def test_a_malformed_bundle(box):
    service = Service(box)
    wrong = [{"session": name} for name in ("../x", "", ".a", 1)] + [{"folder": "here"}]
    wrong += [
        {"commands": "ls"},
        {"comands": []},
        {"files": [NEW, NEW]},
        {"files": [{"path": "a"}]},
    ]
    for more in ({"delete": True}, {"baseSha256": "1"}, {"basesha256": ""}, {"path": "a\0b"}):
        wrong.append({"files": [{**NEW, **more}]})
    for more in [*wrong, {"files": [{"path": "a", "base64": "*"}]}]:
        assert service.post(**more)[0] == 400, more
    for text in ("", "[]", "{", '{"folder": "/", "folder": "/"}', "[" + "0," * 10**7 + "0]"):
        assert service.call("POST", "/v1/apply", text)[0] == 400
    assert service.call("POST", "/v1/apply", b" " * 2**26)[0] == 413
    assert service.call("POST", "/v1/apply", iter([b" " * 2**20] * 65))[0] == 413
    assert service.call("GET", "/v1/apply")[0] == 405 and service.call("GET", "/v1/x")[0] == 404


def test_broken_and_stalled_requests_get_json_while_others_go_on(box):
    service = Service(box)
    head = (
        f"POST /v1/apply HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {service.token}\r\n"
    )
    starts = {"nonsense\r\n\r\n": 400, head + "Content-Length: x\r\n\r\n": 400, head: 408}
    starts.update({head + "Content-Length: 9\r\n\r\n{": 408, head + "X: " + "x" * 20000: 431})
    idle = [socket.create_connection(("127.0.0.1", service.port)) for _ in range(300)]
    clients = [socket.create_connection(("127.0.0.1", service.port), 60) for _ in starts]
    for client, start in zip(clients, starts):
        client.sendall(start.encode())
    assert service.post(NEW)[0] == 200
    for client, status in zip(clients, starts.values()):
        with client.makefile("rb") as stream:
            heading, text = stream.read().split(b"\r\n\r\n")
        assert int(heading.split()[1]) == status and json.loads(text)["error"]
    for client in idle + clients:
        client.close()


def test_only_listed_folders(box):
    shop, near = box.repository(box.home / "shop"), box.mkdir(box.home / "shop-old")
    sub = box.mkdir(shop / "sub")
    box.link(shop / "out", near)
    project(box, ours(serve={"folders": ["~"], "commands": ["true"]}))
    box.cli("trust").ok()
    unlisted = Service(box)
    assert unlisted.post(NEW, folder=str(shop))[0] == unlisted.post(commands=["true"])[0] == 403
    box.settings(ours(serve={"folders": ["~/shop"], "commands": ["cat src/new.txt"]}))
    service = Service(box)
    for folder in (near, shop / "out", shop / "../shop-old", shop / ".git/hooks", box.workspace):
        assert service.post(NEW, folder=str(folder))[0] == 403, folder
    assert service.post(NEW, folder=str(sub), commands=["cat src/new.txt"])[0] == 200
    assert service.post({**NEW, "path": "../x"}, folder=str(sub))[0] == 403
    assert (sub / "src/new.txt").exists() and not os.listdir(near)


def test_only_plain_paths_in_the_folder(box):
    box.repository()
    outside = box.mkdir(box.home / "project-old")
    box.write(".env", "TOKEN=one\n")
    given = box.write("given.json", ours(denyPaths=["**/*.private"], serve={"commands": ["true"]}))
    for name, target in {"out": outside, "dangling": outside / "x", "plain": ".env"}.items():
        box.link(name, target)
    before = snapshot(box.workspace)
    service = Service(box, "--settings", given)
    paths = "../project-old/x out/x dangling plain new/../../x . .env deep/.env.local given.json"
    paths += " .git/hooks/x deep/.git/config .qoder/settings.json .vscode/tasks.json a/b.private"
    for path in [*paths.split(), str(outside / "x")]:
        status, answer = service.post(NEW, {"path": path, "content": "x", "baseSha256": "0" * 64})
        assert status == 403, (path, answer)
    assert service.post({"path": ".npmrc", "content": "_authToken=x"})[0] == 403
    assert service.post({"path": "README/x", "content": ""})[0] == 409
    assert snapshot(box.workspace) == before and not os.listdir(outside) and has_no_copy(box)
    status, answer = service.post({"path": ".npmrc", "content": "fund=false"}, commands=["true"])
    assert status == 200, answer["error"]


def test_commands_hashes_and_checks_in_their_order(box):
    box.write("src/new.txt", "old\n")
    before = snapshot(box.workspace)
    service = Service(box, *inline(ours(serve={"commands": ["grep old src/new.txt || ls none"]})))
    listed = ["grep old src/new.txt || ls none"]
    outdated = {**NEW, "baseSha256": sha256("older\n")}
    for command in ("true", listed[0] + " ", listed[0] + "; true"):
        assert service.post(outdated, commands=[command])[0] == 403
    assert service.post(outdated, commands=listed)[0] == 409
    assert service.post({**outdated, "path": "missing"})[0] == 409
    status, answer = service.post(NEW, commands=listed)
    assert status == 422 and "No such file" in answer["checks"][0]["output"]
    assert snapshot(box.workspace) == before and has_no_copy(box)


def test_of_bundles_at_once_each_is_applied_or_refused_whole(box):
    box.write("turn", "start")
    service = Service(box)

    def post(number):
        files = [{"path": f"{number}/{name}", "content": "x"} for name in "ab"]
        race = {"path": "turn", "content": str(number), "baseSha256": sha256("start")}
        return service.post(*files, *[race][: number % 2])[0]

    with ThreadPoolExecutor(32) as pool:
        statuses = list(pool.map(post, range(32)))
    assert sorted(statuses) == [200] * 17 + [409] * 15
    for number, status in enumerate(statuses):
        assert len(list(box.workspace.glob(f"{number}/*"))) == (2 if status == 200 else 0)


def test_tasks_are_shown_and_only_what_was_shown_is_applied(box):
    work(box, "echo one > made").ok()
    service = Service(box)
    where = f"?folder={box.workspace}"
    assert [task["name"] for task in service.call("GET", f"/v1/tasks{where}")[1]] == ["one"]
    shown = service.call("GET", f"/v1/tasks/one{where}")[1]
    assert "+one" in shown["changes"][0]["patch"]
    work(box, "echo two > made").ok()
    assert service.call("POST", "/v1/tasks/one/apply", {"digest": shown["digest"]})[0] == 409
    assert service.call("POST", "/v1/tasks/one/check")[0] == 200 and not os.listdir(box.workspace)
    assert service.call("POST", "/v1/tasks/one/apply")[1]["applied"]
    assert service.call("GET", f"/v1/tasks?folder={box.home}")[0] == 403
    assert service.call("DELETE", "/v1/tasks/%2e%2e")[0] == 400
    assert [service.call("DELETE", "/v1/tasks/one")[0] for _ in "12"] == [200, 404]


def test_the_manuals_recipe(box):
    box.settings(ours(serve={"commands": ["make test"]}))
    box.write("Makefile", "test:\n\tgrep Hello hello.txt\n")
    service = Service(box)
    [recipe] = [text for text in examples("qodersbx-service.7") if "curl" in text]
    script = recipe.replace("8878", str(service.port))
    assert box.host("sh", "-c", script, env={"TOKEN": service.token}).ok().json()["applied"]
