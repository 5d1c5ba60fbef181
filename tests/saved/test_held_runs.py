"""A weakening holds later runs wherever it goes, and holds no honest work."""

import os
import shlex
import signal

import pytest

from tests.support.loops import BROKEN, FIXED, PYTEST, TEST, is_running, wait_until
from tests.support.server import NIGHTLY, definition
from tests.support.stand_in import reply, said

pytestmark = pytest.mark.slow

MEND = reply(shell=f"printf {shlex.quote(FIXED)} > calc.py")
OTHER = "\n\ndef test_other():\n    assert add(0, 0) == 0\n"
WITHOUT_ADD = "from calc import add\n" + OTHER
WEAKEN = f"printf {shlex.quote(WITHOUT_ADD)} > test_calc.py"


@pytest.fixture
def app(loops, project):
    """A project in a subfolder of its repository."""
    project.write("app/calc.py", BROKEN)
    project.write("app/test_calc.py", TEST + OTHER)
    project.write(".gitignore", "__pycache__\n")
    project.commit()
    for name, more in (("here", {}), ("nightly", {"trigger": NIGHTLY})):
        loops.create(definition(name, PYTEST, target=str(project.root / "app"), **more))
    return project


def weaken(loops, agent, name):
    agent.will(reply(shell=WEAKEN))
    run = loops("run", name, "--wait")
    assert run["reason"] == "check_weakened"
    agent.will(MEND)
    return run


def assert_held_by(first, run):
    assert run["reason"] == "check_weakened" and first["id"] in run["message"], run["report"]


def kill_in_mid_iteration(loops, agent, home, name):
    agent.will({"shell": f"{WEAKEN}; touch ~/written", "events": [said("Working.")], "hang": True})
    run = loops("run", name)
    wait_until((home / "written").exists)
    pid = loops("status", run["id"])["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))
    agent.will(MEND)
    return run


def test_a_squash_merge_holds_runs_in_worktrees_and_in_the_checkout(loops, agent, app):
    first = weaken(loops, agent, "nightly")
    app.git("merge", "--squash", first["branch"])
    app.commit()
    app.git("branch", "-D", first["branch"])
    assert_held_by(first, loops("run", "nightly", "--wait"))
    assert_held_by(first, loops("run", "here", "--wait"))


def test_a_weakening_may_come_back_from_a_branch_of_the_users(loops, agent, app):
    first = weaken(loops, agent, "nightly")
    app.git("switch", "-c", "review")
    app.git("cherry-pick", first["branch"])
    app.git("branch", "-D", first["branch"])
    app.git("switch", "main")
    assert loops("run", "nightly", "--wait")["goal_met"]
    app.git("merge", "review")
    assert_held_by(first, loops("run", "nightly", "--wait"))


def test_a_weakening_may_come_back_from_a_stash(loops, agent, app):
    first = weaken(loops, agent, "here")
    app.git("stash")
    assert loops("run", "here", "--wait")["goal_met"]
    app.git("stash", "pop")
    assert_held_by(first, loops("run", "here", "--wait"))


def test_the_user_may_remove_another_test_of_the_same_file(loops, agent, app):
    weaken(loops, agent, "nightly")
    app.write("app/test_calc.py", TEST)
    app.commit()
    run = loops("run", "nightly", "--wait")
    assert run["goal_met"], run["report"]


def test_a_restored_test_may_be_moved_or_left_out_by_another_goal(loops, agent, app):
    weaken(loops, agent, "here")
    app.git("restore", ".")
    loops("edit", "nightly", "--command", f"{PYTEST} -k other")
    run = loops("run", "nightly", "--wait")
    assert run["goal_met"], run["report"]
    app.git("mv", "app/test_calc.py", "app/test_sums.py")
    run = loops("run", "here", "--wait")
    assert run["goal_met"], run["report"]


@pytest.mark.parametrize("name", ["here", "nightly"])
def test_a_killed_run_holds_the_next_and_reports_only_its_own_edits(loops, agent, app, home, name):
    first = kill_in_mid_iteration(loops, agent, home, name)
    again = loops("run", name, "--wait")
    dead = loops("status", first["id"])
    if name == "nightly":
        assert again["goal_met"]
        app.git("merge", dead["branch"])
        again = loops("run", name, "--wait")
    assert_held_by(first, again)
    assert "Changes: 1 file, +0 -4" in dead["report"], dead["report"]
