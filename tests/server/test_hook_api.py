"""The routes of the hook's history, on the real server."""

import os
import shutil
from pathlib import Path

import pytest

from oracle_hook.history.logs import HEAD_BYTES, TAIL_BYTES
from oracle_hook.store.files import Lock
from oracle_hook.store.journal import note_decision
from oracle_hook.store.records import encode_record, project_dir, running_file
from tests.support.host import HostSession
from tests.support.project import Project, assert_valid

pytestmark = pytest.mark.slow

CHECK = "echo ran >> .git/runs; ! cat broken 2>/dev/null"


def installed(folder):
    project = Project.create(folder)
    project.configure(CHECK)
    assert project.tool("install").returncode == 0
    project.commit()
    return project


def turn_that_writes(project, name, text="expected 3, got 4\n"):
    session = HostSession(project)
    session.prompt()
    project.write(name, text)
    return session.stop()


def states(server):
    return {each["title"]: each["state"] for each in server.call("GET", "/api/hook/projects")["projects"]}


def test_each_project_has_its_real_name_and_its_state_now(server, tmp_path):
    first, second, third = (installed(tmp_path / name) for name in ("a/app", "b/app", "支付"))
    assert states(server) == dict.fromkeys(["a/app", "b/app", "支付"], "never_fired")
    turn_that_writes(first, "app.py")
    turn_that_writes(second, "broken")
    third.tool("pause")
    assert states(server) == {"a/app": "green", "b/app": "failing", "支付": "paused"}
    with Lock(running_file(first.root)):
        assert states(server)["a/app"] == "checking"
    HostSession(third).stop()
    listed = [(each["project"], each["path"]) for each in server.call("GET", "/api/decisions")["entries"]]
    assert listed == [("支付", str(third.root)), ("app", str(second.root)), ("app", str(first.root))]

    first.write("app.py", "changed = True")
    second.tool("uninstall")
    shutil.rmtree(third.root)
    installed(tmp_path / "tried").tool("uninstall")
    assert states(server) == {"a/app": "changed", "b/app": "uninstalled", "支付": "gone"}
    assert first.read(".git/runs") == "ran\n"


def test_the_servers_own_project_is_listed_if_its_entries_came_with_a_clone(server, project, tmp_path):
    origin = installed(tmp_path / "origin")
    assert list(states(server)) == ["origin"]
    for folder in (".claude", ".servo"):
        shutil.copytree(origin.root / folder, project.root / folder)
    assert states(server) == {"origin": "never_fired", "my project": "never_fired"}


def test_finding_a_state_runs_nothing_that_the_project_chooses(server, tmp_path):
    project, mark = installed(tmp_path / "app"), tmp_path / "ran"
    turn_that_writes(project, "app.py")
    project.git("config", "core.fsmonitor", f"touch {mark}")
    project.git("config", "filter.own.clean", f"touch {mark}")
    project.write(".git/info/attributes", "* filter=own\n")
    project.configure(f"touch {mark}")
    [listed] = server.call("GET", "/api/hook/projects")["projects"]
    assert server.call("GET", f"/api/hook/projects/{listed['id']}")["state"] == "changed"
    assert not mark.exists()


def test_a_worktree_is_under_its_project_and_pages_hold_whole_turns(server, tmp_path):
    project = installed(tmp_path / "app")
    project.git("worktree", "add", "-q", str(tmp_path / "side"))
    assert turn_that_writes(Project(tmp_path / "side"), "broken").block
    for number in range(7):
        note_decision(str(project.root), "hook", "block", "failed", str(number), session="s", turn=str(number // 3))
    [listed] = server.call("GET", "/api/hook/projects")["projects"]
    assert [(each["name"], each["state"]) for each in listed["worktrees"]] == [("side", "failing")]
    assert listed["stats"]["breaks"]["caught"] == 1

    def page(query):
        answer = server.call("GET", f"/api/hook/projects/{listed['id']}?{query}")
        turns = (turn for session in answer["sessions"] for turn in session["turns"])
        return [[each["summary"] for each in turn["decisions"]] for turn in turns], answer["next"]

    newest, before = page("limit=2")
    assert newest == [["6"], ["3", "4", "5"]]
    assert page(f"before={before}") == ([["0", "1", "2"], ["the checks fail: tests"]], None)
    assert page("before=gone") == ([], None)
    first = server.call("GET", "/api/decisions?limit=2")
    second = server.call("GET", f"/api/decisions?limit=2&before={first['next']}")
    assert [each["summary"] for each in first["entries"] + second["entries"]] == ["6", "5", "4", "3"]
    assert server.call("GET", "/api/hook/projects/none", status=404)["reason"] == "project_missing"


def test_an_earlier_versions_log_opens_without_a_path_until_the_next_stop(server, tmp_path):
    project = Project.create(tmp_path / "old app")
    old = {"time": "2026-01-02T03:04:05Z", "source": "hook", "action": "block", "why": "failed", "summary": "fails"}
    line = encode_record(old | {"logs": [".servo/logs/run/tests.log"], "duration_seconds": 2.0, "session": "s"})
    project.write(f"{project_dir(project.root)}/journal.jsonl", line * 3)
    [listed] = server.call("GET", "/api/hook/projects")["projects"]
    assert (listed["name"], listed["path"], listed["state"]) == ("old-app", None, "unknown")
    page = server.call("GET", f"/api/hook/projects/{listed['id']}")
    assert ([turn["turn"] for turn in page["sessions"][0]["turns"]], page["next"]) == ([None] * 3, None)
    route = f"/api/decisions/{listed['last_decision']['id']}"
    assert assert_valid("decision", server.call("GET", route))["details"] is None
    assert "earlier version" in server.call("GET", f"{route}/logs/0", status=404)["message"]

    project.configure("true")
    HostSession(project).stop(permission_mode="plan")
    assert list(states(server)) == ["old app"]


def test_the_log_route_serves_only_a_plain_file_that_the_decision_names(server, tmp_path):
    project, secret = installed(tmp_path / "app"), tmp_path / "outside/tests.log"
    turn_that_writes(project, "broken", "<b>\x1b[31mred</b>\n")
    Project(tmp_path).write("outside/tests.log", "secret")
    [entry] = server.call("GET", "/api/decisions")["entries"]
    route, log = f"/api/decisions/{entry['id']}", project.root / entry["logs"][0]
    served = server.client.get(f"{route}/logs/0")
    assert (served.text, served.headers["content-type"]) == ("<b>red</b>\n", "text/plain; charset=utf-8")
    assert server.client.get(f"{route}/logs/0", headers={"Authorization": ""}).status_code == 401
    for index in ("1", "-1", "tests.log", "9" * 5000, "%C2%B2"):
        assert server.call("GET", f"{route}/logs/{index}", status=404)["reason"] == "log_missing"
    assert server.call("GET", "/api/decisions/0123456789ab/logs/0", status=404)["reason"] == "decision_missing"

    with log.open("ab") as file:
        file.truncate(1 << 32)
        file.write(b"the end")
    long = server.client.get(f"{route}/logs/0").text
    assert long.endswith("the end") and "left out" in long and len(long) < HEAD_BYTES + TAIL_BYTES

    def problem():
        refusal = server.call("GET", f"{route}/logs/0", status=404)["message"]
        assert server.call("GET", route)["log_files"] == [{"path": entry["logs"][0], "problem": refusal}]
        return refusal

    for plant in (lambda: log.symlink_to(secret), lambda: log.hardlink_to(secret), lambda: os.mkfifo(log)):
        log.unlink()
        plant()
        assert "no longer a plain" in problem()
    shutil.rmtree(log.parent)
    assert "deleted" in problem()
    log.parent.symlink_to(secret.parent)
    assert "no longer a plain" in problem()

    elsewhere = [str(secret), "../outside/tests.log", ".servo/logs/../oracle.toml"]
    note_decision(str(project.root), "hook", "block", "failed", "fails", logs=elsewhere)
    forged = server.call("GET", "/api/decisions")["entries"][0]["id"]
    for index in range(len(elsewhere)):
        server.call("GET", f"/api/decisions/{forged}/logs/{index}", status=404)


def test_one_damaged_project_does_not_hide_the_others(server, tmp_path):
    for name in ("damaged", "whole"):
        turn_that_writes(installed(tmp_path / name), "app.py")
    for path in Path(project_dir(tmp_path / "damaged")).glob("*.json"):
        path.write_bytes(encode_record({}))
    assert states(server) == {"damaged": "unknown", "whole": "green"}
