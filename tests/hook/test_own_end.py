"""We answer before the host's limit, end with the host, and say so when we are broken."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from oracle_hook.assets import PACKAGE, asset
from oracle_hook.store.records import data_dir
from tests.hook.conftest import FLAG_CHECK
from tests.process.test_runner import eventually, is_alive
from tests.support.host import Answer, InstalledSession, stop_payload
from tests.support.project import assert_refused

pytestmark = pytest.mark.slow
HOST = "import subprocess, sys; subprocess.run(sys.argv[1], shell=True, input=sys.argv[2].encode(), stdout={})"


def stop_with_slow(project, session, module, function):
    """A real process, in which that function never ends."""
    script = (
        f"import {module} as module, sys; from oracle_hook.__main__ import main\n"
        f"def spin(*_):\n    while True: pass\n"
        f"module.{function} = spin; sys.exit(main())"
    )
    began = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", script, "stop", "--host-timeout", "6"],
        cwd=project.root,
        input=json.dumps(stop_payload(project.root) | session.ids()),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert time.monotonic() - began < 8  # this process imports before our clock starts
    return Answer(done)


@pytest.fixture
def broken_turn(project, session):
    project.configure(FLAG_CHECK)
    project.commit()
    session.prompt()
    project.write("broken", "wrong")
    return project


@pytest.mark.parametrize(
    ("module", "function"),
    [
        ("guard.inspect", "inspect_turn"),
        ("guard.inspect", "requested_failures"),
        ("hook.steps", "find_authorship"),
        ("likely.stages", "runner_of"),
        ("hosts.claude.transcript", "read_actions"),
    ],
)
def test_the_checks_result_survives_a_step_that_runs_out_of_time(broken_turn, session, module, function):
    assert "wrong" in stop_with_slow(broken_turn, session, f"oracle_hook.{module}", function).block


def test_a_guard_that_runs_out_of_time_says_so_once(broken_turn, session):
    (broken_turn.root / "broken").rename(broken_turn.root / "mended")
    answer = stop_with_slow(broken_turn, session, "oracle_hook.guard.inspect", "inspect_turn")
    assert not answer.block and "The time ran out" in answer.notice
    session.prompt()
    assert stop_with_slow(broken_turn, session, "oracle_hook.guard.inspect", "inspect_turn").silent


def test_whatever_else_hangs_we_answer_and_leave_the_turn_open(broken_turn, session):
    answer = stop_with_slow(broken_turn, session, "oracle_hook.gate.pin", "take_snapshot")
    assert "not checked (timeout)" in answer.notice
    session.prompt()
    assert session.stop().block


@pytest.mark.parametrize("stdout", ["subprocess.PIPE", "None"])
def test_a_hook_ends_with_its_host_and_leaves_the_turn_open(project, stdout):
    project.configure(
        f"[ -f .git/check ] || {{ echo $PPID > .git/hook; printf $$ > .git/check; sleep 60; }}; {FLAG_CHECK}"
    )
    project.tool("install")
    session = InstalledSession(project)
    session.prompt()
    project.write("broken", "wrong")
    payload = json.dumps(stop_payload(project.root) | session.ids())
    hook, check = project.root / ".git/hook", project.root / ".git/check"
    argv = [sys.executable, "-c", HOST.format(stdout), session.command("stop"), payload]
    with subprocess.Popen(argv, cwd=project.root, stdout=subprocess.PIPE) as host:
        assert eventually(lambda: check.exists() and check.read_text())
        hook.write_text(hook.read_text().strip())
        assert is_alive(hook)
        host.kill()
        began = time.monotonic()
        assert eventually(lambda: not is_alive(hook) and not is_alive(check))
        assert time.monotonic() - began < 4
    session.prompt()
    assert "wrong" in session.stop().block


def released_script():
    script = asset("hooks/meta-judge.sh").read_text()
    start, end = script.index("  { complaint="), script.index('  notify "the tool did not start')
    return script[:start] + '  "$@" 2>/dev/null\n  [ $? -le 1 ] && exit 0\n' + script[end:]


@pytest.mark.parametrize("script", ["released", "current", "plugin"])
@pytest.mark.parametrize("damaged", ["launch.py", "__init__.py", "__main__.py", "hook/entry.py", "store/files.py"])
def test_a_tool_that_cannot_import_itself(project, tmp_path, script, damaged):
    project.configure(FLAG_CHECK)
    project.tool("install")
    copy = shutil.copytree(PACKAGE, tmp_path / "copy/oracle_hook", ignore=shutil.ignore_patterns("static", "*.pyc"))
    Path(data_dir(), "location").write_text(f"1\n{sys.executable}\n{copy}/launch.py\n")
    Path(data_dir(), "opted-in").write_text(f"1\n{project.root}\n")
    path = asset("hooks/plugin-hook.sh") if script == "plugin" else project.root / ".servo/hooks/meta-judge.sh"
    if script == "released":
        path.write_text(released_script())

    def call(handler, payload):
        return Answer(
            subprocess.run(["sh", path, handler], cwd=project.root, input=payload, capture_output=True, text=True)
        )

    assert call("stop", "not our payload").silent
    (copy / damaged).write_text("import nowhere\n")
    assert call("turn-start", "{}").silent
    answer = call("stop", json.dumps(stop_payload(project.root)))
    if (script, damaged) != ("released", "launch.py"):  # there, nothing of ours runs at all
        assert "nothing was checked" in answer.notice
    assert not answer.block


@pytest.mark.parametrize("command", ["pause", "resume"])
def test_a_switch_on_a_read_only_data_folder(project, monkeypatch, command):
    project.configure(FLAG_CHECK)
    project.tool("pause")

    def refuse(*_, **__):  # permissions would not stop root
        raise OSError(30, "Read-only file system")

    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", refuse)
        patched.setattr("oracle_hook.store.switches.remove_if_present", refuse)
        assert_refused(project.tool(command), "state_unwritable")
