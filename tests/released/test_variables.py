"""Each environment variable of the release still has its effect."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.released.scenes import assert_holds
from tests.support.host import HostSession, InstalledSession
from tests.support.loops import wait_until
from tests.support.server import Server, signature


@pytest.mark.parametrize("variable", ["ORACLE_HOOK_OFF", "ORACLE_HOOK_DRIVER"])
def test_the_hook_can_be_silenced(open_scene, variable):
    project = open_scene("opted_in").project
    project.write("broken")
    assert HostSession(project).stop(env={variable: "1"}).silent
    assert HostSession(project).stop().block


def test_the_installed_script_tries_the_given_program_first(open_scene):
    project = open_scene("servo").project
    program = project.write("../mine", '#!/bin/sh\necho \'{"systemMessage": "mine"}\'\n', executable=True)
    assert InstalledSession(project).stop(env={"ORACLE_HOOK_BIN": str(program)}).notice == "mine"


@pytest.mark.parametrize(("variable", "given"), [("ORACLE_HOOK_DATA_DIR", "oracle-hook"), ("XDG_DATA_HOME", "")])
def test_the_data_folder_can_be_elsewhere(open_scene, monkeypatch, variable, given):
    scene = open_scene("session")
    scene.data.rename(scene.root / "oracle-hook")
    monkeypatch.setenv(variable, str(scene.root / given))
    assert_holds(scene.ask("log"), scene.answers["log"])


@pytest.mark.parametrize(
    ("host", "variable", "moved_to"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "moved"),
        ("codex", "CODEX_HOME", "moved"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini"),
        ("copilot", "COPILOT_HOME", "moved"),
    ],
)
def test_a_hosts_folder_can_be_elsewhere(open_scene, monkeypatch, host, variable, moved_to):
    scene = open_scene("installed")
    (scene.root / moved_to).parent.mkdir(exist_ok=True)
    (scene.home / f".{host}").rename(scene.root / moved_to)
    monkeypatch.setenv(variable, str(scene.root / "moved"))
    assert scene.ask("status", "--host", host, "--scope", "user")["state"] == "installed"


def test_the_time_limit_of_check(project):
    project.configure("sleep 60")
    assert project.check(env={"SERVO_GATE_TIMEOUT": "0.1"})["reason"] == "timeout"


def test_the_time_limit_of_the_hook(project):
    project.configure("sleep 60")
    answer = HostSession(project).stop(env={"SERVO_META_JUDGE_GATE_TIMEOUT": "0.1"})
    assert "0.1 s" in answer.notice


def test_the_time_limit_of_an_agents_call(open_scene, agent, monkeypatch):
    scene = open_scene("loop")
    agent.will({"events": [], "hang": True})
    monkeypatch.setenv("SERVO_CLAUDE_TIMEOUT", "0.1")
    assert json.loads(scene.run("loop", "--driver", "loop", "--prompt", "Go.", exit_code=2))["cause"] == "timeout"


@pytest.mark.slow
def test_the_servers_secrets_and_the_addresses_to_notify(open_scene):
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            notified.add(self.path)
            self.send_response(200)
            self.end_headers()

    scene, notified = open_scene("saved"), set()
    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        variables = {
            "ORACLE_HOOK_API_KEY": "given-key",
            "ORACLE_HOOK_EVENT_SECRET": "given-secret",
            "ORACLE_HOOK_NOTIFY_PUSH": f"json://127.0.0.1:{receiver.server_port}/push",
            "ORACLE_HOOK_NOTIFY_SLACK": f"json://127.0.0.1:{receiver.server_port}/slack",
        }
        server = Server(scene.project.root, env=variables)
        try:
            server.client.headers["Authorization"] = "Bearer given-key"
            event = server.client.post("/api/loops/events/unheard", headers=signature(b"", "given-secret"))
            assert event.status_code == 202
            server.wait(server.start("finished"))
            wait_until(lambda: notified == {"/push", "/slack"})
        finally:
            server.kill()
            receiver.shutdown()
