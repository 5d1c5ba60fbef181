"""Runs of one repository take turns, and share a result for the same tree."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.hook.conftest import FLAG_CHECK, runs
from tests.process.test_runner import eventually
from tests.support.host import Answer, HostSession, stop_payload
from tests.support.project import TOOL, Project

pytestmark = pytest.mark.slow
# Like a check that binds a port, it fails beside another of itself.
ALONE = 'mkdir "$HOME/port" || exit 1; sleep 1; rmdir "$HOME/port"'


def stop_at_once(sessions):
    with ThreadPoolExecutor(len(sessions)) as pool:
        return list(pool.map(HostSession.stop, sessions))


@pytest.mark.parametrize("more", ["true", "echo $$ > times.txt"])
@pytest.mark.parametrize("is_red", [False, True])
def test_five_stops_get_one_run(project, is_red, more):
    project.configure(f"{ALONE}; sleep 1; {more}; {FLAG_CHECK}")
    project.commit()
    sessions = [HostSession(project, f"session-{number}") for number in range(5)]
    for each in sessions:
        each.prompt()
    project.write("broken" if is_red else "fine", "wrong")
    answers = stop_at_once(sessions)
    assert all("wrong" in answer.block if is_red else answer.silent for answer in answers), answers
    assert runs(project) == 1


def test_worktrees_take_turns_and_each_is_judged_by_its_own_code(project):
    project.configure(f"{ALONE}; ! cat broken")
    project.commit()
    project.git("worktree", "add", "-q", "../side")
    side = Project(project.root.parent / "side")
    side.write("broken", "wrong")
    here, there = stop_at_once([HostSession(project, "here"), HostSession(side, "there")])
    assert here.silent and "wrong" in there.block


@contextmanager
def another_run(project, seconds):
    project.write(".git/seconds", str(seconds))
    with subprocess.Popen([TOOL, "check"], cwd=project.root, stdout=subprocess.DEVNULL) as other:
        assert eventually(lambda: not (project.root / ".git/seconds").exists())
        project.write("edited.py")
        yield
        other.terminate()


@pytest.fixture
def contested(project):
    wait = "if [ -f .git/seconds ]; then s=$(cat .git/seconds); rm .git/seconds; sleep $s; fi"
    project.configure(f"{wait}; sleep 0.3; {FLAG_CHECK}", hook={"timeout": 2})
    return project


def stop(project, host_timeout):
    payload = json.dumps(stop_payload(project.root))
    return Answer(project.tool("stop", "--host-timeout", host_timeout, stdin=payload, own_process=True))


def test_waiting_leaves_the_checks_their_own_time(contested):
    with another_run(contested, 3):
        assert stop(contested, 60).silent and runs(contested) == 2


def test_a_wait_that_the_host_does_not_allow_ends_in_a_notice(contested):
    with another_run(contested, 60):
        began = time.monotonic()
        answer = stop(contested, 4)
        assert time.monotonic() - began < 4
    assert not answer.block and "Another run of this repository's checks" in answer.notice


def test_a_check_may_call_check(project):
    Project(project.root / "part").configure("true")
    project.configure(f'env -i HOME="$HOME" PATH="$PATH" {TOOL} check part')
    assert project.check("--timeout", "30")["status"] == "pass"
