"""Who is let in, and what the server needs to start."""

import json
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from oracle_hook.assets import PACKAGE
from oracle_hook.store.records import data_dir
from tests.support.host import stop_payload
from tests.support.project import assert_refused
from tests.support.server import KEY, serving, signature

pytestmark = pytest.mark.slow

EXTRA = ("uvicorn", "starlette", "sse_starlette", "apprise")


def test_the_key_the_host_and_the_origin(server, project):
    paths = server.call("GET", "/openapi.json")["paths"]
    routes = [(method, re.sub(r"\{\w+\}", "x", path)) for path, methods in paths.items() for method in methods]
    assert len(routes) > 20
    for method, path in [*routes, ("get", "/openapi.json")]:
        for key in ("", f"Bearer {KEY}x", f"Basic {KEY}"):
            assert server.client.request(method, path, headers={"Authorization": key}).status_code == 401, path

    def status(path="/api/loops", **headers):
        return server.client.get(path, headers=headers).status_code

    port = server.url.rpartition(":")[2]
    assert server.url == f"http://127.0.0.1:{port}"
    assert (status(Origin=server.url), status(Host=f"localhost:{port}")) == (200, 200)
    assert {status(Origin=origin) for origin in ("null", "http://other.example", "http://127.0.0.1:1")} == {403}
    rebound = f"other.example:{port}"
    assert (status(Host=rebound, Origin=f"http://{rebound}"), status("/", Host=rebound)) == (403, 403)
    assert {status(f"/static/{name}") for name in ("..%2Fapp.py", "%00", "x" * 5000)} == {404}
    assert "default-src 'self'" in server.client.get("/").headers["content-security-policy"]
    assert_refused(project.tool("serve", "--port", port), "port_unavailable")


def test_secrets_are_made_once_kept_private_and_never_logged(project):
    unset, made = {"ORACLE_HOOK_API_KEY": "", "ORACLE_HOOK_EVENT_SECRET": ""}, []
    files = [Path(data_dir(), name) for name in ("api-key", "event-secret")]
    for _ in range(2):
        with serving(project.root, "--allow-host", "loops.example", env=unset) as server:
            key, secret = (file.read_text().strip() for file in files)
            made.append((key, secret))
            assert server.client.get("/api/loops", headers={"Authorization": f"Bearer {key}"}).status_code == 200
            headers = signature(b"", secret) | {"Host": "loops.example"}
            assert server.client.post("/api/loops/events/push", headers=headers).status_code == 202
            assert key != secret and key not in server.log.read_text()
    assert made[0] == made[1]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600, 0o600]


def test_without_the_extra_only_serve_refuses(project):
    def without(*words):
        code = f"import sys; sys.modules.update(dict.fromkeys({EXTRA})); "
        code += "from oracle_hook.__main__ import main; sys.exit(main())"
        return subprocess.run([sys.executable, "-c", code, *words], cwd=project.root, capture_output=True, text=True)

    assert "[server]" in assert_refused(without("serve", "--port", "0"), "extra_missing")
    assert without("loops", "create", "--template", "docs-sweep").returncode == 0


def test_a_blocking_stop_imports_none_of_this(project):
    project.configure("false")
    command = [sys.executable, "-E", "-P", "-S", "-X", "importtime", PACKAGE / "launch.py", "stop"]
    payload = json.dumps(stop_payload(project.root))
    done = subprocess.run(command, cwd=project.root, input=payload, capture_output=True, text=True)
    assert json.loads(done.stdout)["decision"] == "block" and "oracle_hook.gate.run" in done.stderr
    assert re.findall("|".join([*EXTRA, "cronsim", r"oracle_hook\.(?:saved|server)"]), done.stderr) == []
