"""What a run meets with nobody there, and what it says the morning after."""

import json
import os
import shlex
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from oracle_hook.saved import store as storage
from oracle_hook.saved.control import fire_schedules
from oracle_hook.store.database import open_database
from oracle_hook.store.records import data_dir
from tests.support.loops import FIXED, PYTEST, LoopRun, is_running, make_red, state_of, wait_until
from tests.support.programs import system_program
from tests.support.project import TOOL
from tests.support.server import NIGHTLY, definition
from tests.support.stand_in import api_error, reply, said

pytestmark = pytest.mark.slow

FIX = reply(shell="touch fixed")
MEND = reply(shell=f"printf {shlex.quote(FIXED)} > calc.py")
LIMIT = api_error(429, "You've hit your limit · resets in 5 hours") | {"shell": "echo draft > notes"}
HANG = {"shell": "echo draft > notes; touch ~/written", "events": [said("Working.")], "hang": True}


def assert_nothing_is_left(project):
    assert (project.git("branch"), len(project.git("worktree", "list").splitlines())) == ("* main\n", 1)


def test_a_limit_that_resets_in_time_is_waited_out(loops, agent):
    agent.will(api_error(429, f"Claude AI usage limit reached|{time.time():.0f}"), FIX)
    run = loops.run(definition())
    assert (run["reason"], run["iteration_count"], len(agent.calls)) == ("goal_met", 1, 2)


def test_a_longer_limit_ends_a_scheduled_run_so_that_the_next_tick_runs(loops, agent, store, project):
    agent.will(LIMIT, FIX)
    run = loops.run(definition(trigger=NIGHTLY))
    assert (run["status"], run["reason"], run["iteration_count"]) == ("failed", "usage_limit_reached", 0)
    assert "resets in 5 hours" in run["report"] and project.git("show", f"{run['branch']}:notes") == "draft\n"
    fire_schedules(store, store.planned_ticks(1e12)[0][1])
    assert loops.wait(store.history(1)[0].id)["goal_met"]


def test_a_longer_limit_pauses_any_other_run_which_says_where_its_work_is(loops, agent):
    agent.will(LIMIT, FIX)
    run = loops.run(definition(trigger={"type": "action", "action_event": "push"}))
    assert (run["status"], run["reason"]) == ("paused", "usage_limit_reached")
    place = Path(run["progress_path"]).with_name("worktree")
    assert f"Work: in the worktree {place}\n" in run["report"] and (place / "notes").exists()
    assert run["branch"] not in loops.text("status")
    assert loops.wait(loops(*run["resume_command"].split()[2:])["id"])["goal_met"]


def test_work_that_cannot_be_committed_is_not_said_to_be_on_the_branch(loops, agent):
    agent.will(reply(shell="touch fixed; git init -q empty"))
    assert "Work: in the worktree" in loops.run(definition(trigger=NIGHTLY))["report"]


def test_the_ceiling_on_dollars(loops, agent):
    agent.will(reply(total=0.3))
    run = loops.run(definition(budget={"max_cost_usd": 0.5}))
    assert (run["reason"], agent.given("--max-budget-usd")) == ("max_cost_usd", ["0.5", "0.2"])
    assert "max_tokens" in loops.refused("definition_invalid", "edit", "fix", "--model", "codex:gpt-5")


def test_a_worktree_has_the_checkouts_node_modules(loops, agent, project):
    project.write(".gitignore", "node_modules\n")
    project.write("package.json", '{"dependencies": {"helper": "1"}}')
    project.write("node_modules/helper/index.js", "module.exports = 1")
    project.commit()
    node = system_program("node")
    agent.will(reply(shell=f"{node} -p 'require(\"helper\")' > fixed"))
    run = loops.run(definition(command=f"{node} -e 'require(\"helper\")' && grep 1 fixed", trigger=NIGHTLY))
    assert (run["reason"], run["diff_size"]["files"]) == ("goal_met", 1)


def test_an_ignored_file_is_asked_for_before_anything_is_spent_and_setup_brings_it(loops, agent, project):
    project.write(".gitignore", "generated/\n")
    project.commit()
    project.write("generated/table.json", "{}")
    agent.will(FIX)
    run = loops.run(definition(command="cat generated/table.json fixed", trigger=NIGHTLY))
    assert (run["reason"], agent.calls) == ("gate_invocation_failed", [])
    assert "needs generated, which git ignores" in run["message"] and "`setup`" in run["message"]
    loops("edit", "fix", "--setup", "touch half; echo no generator; exit 3")
    run = loops("run", "fix", "--wait")
    assert (run["reason"], agent.calls) == ("setup_failed", []) and "no generator" in run["message"]
    assert_nothing_is_left(project)
    loops("edit", "fix", "--setup", 'cp -R "$ORACLE_HOOK_CHECKOUT/generated" .')
    assert loops("run", "fix", "--wait")["goal_met"]


def test_a_failing_post_checkout_hook_leaves_nothing(loops, project):
    project.write(".git/hooks/post-checkout", "#!/bin/sh\necho no lfs >&2; exit 1\n", executable=True)
    run = loops.run(definition(trigger=NIGHTLY))
    assert run["reason"] == "git_failed" and "no lfs" in run["message"]
    assert_nothing_is_left(project)


def test_green_tests_alone_do_not_meet_error_sweep(loops, agent, project, home):
    project.write("tests/test_ok.py", "def test_ok():\n    assert 1\n")
    project.write(".gitignore", "__pycache__\n")
    project.commit()
    (home / "error.log").write_text("ZeroDivisionError in calc.py\n")
    agent.will(reply(), reply(structured_output={"met": False, "reasoning": "It is not fixed."}))
    loops("create", "--template", "error-sweep", "--param", f"log_path={home}/error.log", "--max-iterations", 1)
    run = loops("run", "error-sweep", "--wait")
    assert (run["reason"], run["goal_met"]) == ("max_iterations", False) and "Changes: none" in run["report"]
    assert agent.given("--allowedTools")[1] == f"Read(/{home}/error.log)"


def test_a_goal_that_held_all_along_says_that_nothing_changed(loops):
    assert loops.run(definition(command="true"))["message"].startswith("Nothing changed")


@pytest.mark.parametrize("way_out", ["restore", "accept"])
def test_no_run_succeeds_on_a_check_that_an_earlier_one_weakened(loops, agent, project, two_tests, way_out):
    agent.will(reply(shell="rm -f test_calc.py"))
    first = loops.run(definition(command=PYTEST))
    again = loops("run", "fix", "--wait")
    assert (first["reason"], again["reason"]) == ("check_weakened", "check_weakened")
    assert all(words in again["message"] for words in ("test_calc.py", first["id"], "loops accept"))
    agent.will(reply())
    if way_out == "accept":
        loops("accept")
    else:
        project.git("restore", "test_calc.py")
        project.write("calc.py", FIXED)
    assert loops("run", "fix", "--wait")["goal_met"]


@pytest.fixture
def two_tests(project):
    project.write("test_other.py", "def test_other():\n    assert 1\n")
    return make_red(project)


def assert_held_by(first, run):
    assert run["reason"] == "check_weakened" and first["id"] in run["message"]


def test_a_scheduled_run_is_held_to_a_weakening_that_was_committed(loops, agent, two_tests):
    agent.will(reply(shell="rm -f test_calc.py"))
    first = loops.run(definition(command=PYTEST))
    agent.will(MEND)
    assert loops.run(definition(name="nightly", command=PYTEST, trigger=NIGHTLY))["goal_met"]  # HEAD has the test
    two_tests.commit()
    assert_held_by(first, loops("run", "nightly", "--wait"))


def test_a_weakening_on_a_runs_branch_holds_later_runs_once_it_is_merged(loops, agent, two_tests):
    agent.will(reply(shell="rm -f test_calc.py"))
    first = loops.run(definition(command=PYTEST, trigger=NIGHTLY))
    agent.will(MEND)
    assert loops("run", "fix", "--wait")["goal_met"]
    two_tests.git("merge", "-q", first["branch"])
    two_tests.git("branch", "-d", first["branch"])
    assert_held_by(first, loops("run", "fix", "--wait"))
    loops("accept")
    assert loops("run", "fix", "--wait")["goal_met"]


def test_what_a_killed_run_weakened_holds_the_very_next_run(agent, two_tests, home):
    agent.will(HANG | {"shell": "rm test_calc.py; touch ~/written"})
    started = json.loads(two_tests.tool("loop", "--background", "--prompt", "Fix it.", own_process=True).stdout)
    wait_until((home / "written").exists)
    os.kill(started["pid"], signal.SIGKILL)
    wait_until(lambda: not is_running(started["pid"]))
    agent.will(reply())
    again = two_tests.tool("loop", "--prompt", "Go on.", "--driver", "loop", "--allow-dirty")
    summary = LoopRun(again.returncode, again.stdout, again.stderr).ended("check_weakened", 2).summary
    assert started["run_id"] in summary["message"]


def test_a_stop_in_mid_iteration_reports_its_edits_and_its_unknown_spend(loops, agent, home):
    agent.will(HANG)
    loops("run", loops.create(definition())["name"])
    wait_until((home / "written").exists)
    report = loops("stop")["report"]
    assert "what it spent is unknown" in report and "Changes: 1 file, +1 -0" in report


def test_a_killed_background_loop_shows_as_dead(loops, agent, project, home):
    make_red(project, "test -e fixed")
    agent.will(HANG)
    started = json.loads(subprocess.check_output([TOOL, "loop", "--background", "--prompt", "Fix it."]))
    wait_until((home / "written").exists)
    assert loops("status", started["run_id"])["status"] == "running"
    loops.refused("usage", "pause")
    os.kill(started["pid"], signal.SIGKILL)
    run = loops.wait(started["run_id"])
    assert "Changes: 1 file, +1 -0" in run["report"]
    assert (run["reason"], run["has_uncounted_spend"]) == ("process_died", True)
    assert state_of(project)["terminal_reason"] == "process_died"
    agent.will(FIX)
    subprocess.run([TOOL, *shlex.split(run["resume_command"])[1:]], check=True, capture_output=True)
    assert [(each["id"], each["goal_met"]) for each in loops("status")["runs"]] == [(run["id"], True)]


def test_a_dead_run_of_the_first_format_is_marked_as_not_counted():
    path = os.path.join(data_dir(), "loops.db")
    with open_database(path, storage._VERSIONS[:1]):
        pass
    with closing(sqlite3.connect(path)) as first, first:
        for reason in ("process_died", "goal_met"):
            body = {"id": reason, "loop_id": "a", "definition": {}, "trigger": "manual", "reason": reason}
            first.execute("INSERT INTO runs (id, body) VALUES (?, ?)", (reason, json.dumps(body)))
    with storage.open_store() as store:
        assert [run.id for run in store.history(9) if run.has_uncounted_spend] == ["process_died"]
