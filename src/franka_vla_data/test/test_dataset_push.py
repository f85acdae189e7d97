"""The real `huggingface_hub` client against a stand-in for the Hub on loopback."""

import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from synthetic_dataset import contents, describe, write

PUSH = """
from franka_vla_core.command_line import new_app, run_app
from franka_vla_data.cli import push
app = new_app()
app.command()(push)
run_app(app)
"""


class Hub(BaseHTTPRequestHandler):
    """Keeps one repository, `lab/cubes`, in its server's `private`, `files` and `tags`."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply, code = self.route(self.path.removeprefix("/api/datasets/lab/cubes"), body)
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Error-Code", code)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = answer

    def route(self, path, body):
        hub, reply = self.server, {}
        if self.headers.get("Authorization") != "Bearer hf_test":
            return 401, {"error": "Invalid credentials"}, ""
        if path == "/api/repos/create":
            status = 200 if hub.private is None else 409
            if hub.private is None:
                hub.private = json.loads(body)["visibility"] == "private"
            return status, {"url": f"{hub.url}/datasets/lab/cubes"}, ""
        if path == "":
            siblings = [{"rfilename": name} for name in (".gitattributes", *hub.files)]
            reply = {"id": "lab/cubes", "private": hub.private, "siblings": siblings}
        elif path == "/preupload/main":
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            reply = {"files": [file | plain for file in json.loads(body)["files"]]}
        elif path == "/commit/main":
            files = [json.loads(line)["value"] for line in body.splitlines()[1:]]
            hub.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            reply = {"commitUrl": f"{hub.url}/datasets/lab/cubes/commit/1", "commitOid": "1"}
        elif path == "/tag/main":
            hub.tags.setdefault(json.loads(body)["tag"], dict(hub.files))
        elif self.command == "DELETE" and not hub.tags.pop(path.removeprefix("/tag/"), None):
            return 404, {}, "RevisionNotFound"
        return 200, reply, ""

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.private, server.files, server.tags = None, {}, {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def root(tmp_path):
    return write(tmp_path / "dataset", describe(), [5])


def push(hub, root, *options, token="hf_test"):
    """Runs with nothing of the user's environment, so that it knows no other Hub or token."""
    environment = {
        "PATH": os.environ["PATH"],
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(root.parent / "home"),
        "HF_TOKEN": token,
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    command = [sys.executable, "-c", PUSH, root, "lab/cubes", *options]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "Traceback" not in run.stderr
    return run.returncode, run.stdout + run.stderr


def test_a_push_is_private_tagged_and_never_overwrites_unasked(hub, root):
    dataset = contents(root)
    (root / "passwords.txt").write_text("secret")
    (root / "meta/.env").write_text("secret")
    status, output = push(hub, root)
    assert (status, hub.private, hub.tags) == (0, True, {"v3.0": dataset}), output

    write(root, describe(), [5, 6])
    status, output = push(hub, root)
    assert (status, "already has files" in output, hub.files) == (1, True, dataset)
    assert push(hub, root, "--update")[0] == 0
    assert json.loads(hub.tags["v3.0"]["meta/info.json"])["total_episodes"] == 2


def test_a_public_repository_takes_nothing_without_the_flag(hub, root):
    hub.private = False
    status, output = push(hub, root)
    assert (status, "is public" in output, hub.files) == (1, True, {})
    assert push(hub, root, "--public")[0] == 0
    assert "meta/info.json" in hub.files


@pytest.mark.parametrize(("token", "message"), [("", "not logged in"), ("hf_wrong", "401")])
def test_a_missing_or_wrong_token_gets_one_message(token, message, hub, root):
    status, output = push(hub, root, token=token)
    assert (status, message in output, hub.private) == (1, True, None)
