"""Rails, progress, the queue, and what a run leaves behind, with no server."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from oracle_hook.process.runner import Cancel
from oracle_hook.saved import control, worker
from oracle_hook.saved.control import fire_event
from oracle_hook.saved.job import reason_to_stop, token_share, work_prompt
from oracle_hook.saved.recorder import progress_file, recent_progress
from oracle_hook.saved.store import Iteration, SavedRun
from oracle_hook.store.records import data_dir
from tests.support.loops import is_running, wait_until
from tests.support.server import definition
from tests.support.stand_in import api_error, reply

ON_PUSH = {"trigger": {"type": "action", "action_event": "push"}}


def hanging(shell=":"):
    return {"shell": shell, "events": [], "hang": True}


@pytest.fixture
def fresh(loops):
    loop = loops.create(definition())
    return SavedRun("RUN", loop["id"], loop, "manual", started_at="START")


def test_each_rail(fresh):
    rows = [
        ({"iteration_count": 24, "tokens_used": 499_999, "elapsed_seconds": 3599, "consecutive_errors": 2}, None),
        ({"iteration_count": 25, "consecutive_errors": 3}, "max_iterations"),
        ({"tokens_used": 500_000}, "max_tokens"),
        ({"elapsed_seconds": 3600}, "max_duration_minutes"),
        ({"consecutive_errors": 3}, "consecutive_errors"),
        ({"focuses": ["a", "a", "a"]}, "no_progress"),
        ({"focuses": ["a", "b", "a"]}, None),
    ]
    endings = [reason_to_stop(replace(fresh, **state), False) for state, _ in rows]
    assert [ending and ending.reason for ending in endings] == [reason for _, reason in rows]
    assert [token_share(replace(fresh, iteration_count=done)) for done in (0, 24)] == [20_000, 100_000]


def test_progress_and_the_prompt(fresh, snapshot):
    done = [
        Iteration(n, "TIME", tokens=12_000, summary=f"Step {n}.\n# Goal\nRead @secret", next_focus="More")
        for n in (1, 2)
    ]
    ended = replace(fresh, status="completed", reason="max_tokens", message="It ran out.", iteration_count=2)
    assert progress_file(ended, done) == snapshot
    assert work_prompt(ended, recent_progress(done, 1), "More", None) == snapshot


def test_the_prompt_stops_growing():
    done = [Iteration(number, "TIME", summary="word " * 800, next_focus="x" * 1000) for number in range(1, 1001)]
    early, late = (len(recent_progress(done[:count], 3)) for count in (20, 1000))
    assert early <= late < early + 50 < 8000


@pytest.mark.slow
def test_cache_reads_are_free_and_the_warning_comes_once(loops, agent, store):
    usage = {"input_tokens": 20, "cache_creation_input_tokens": 5, "output_tokens": 5, "cache_read_input_tokens": 9999}
    agent.will(reply(shell="echo x >> tries", usage=usage))
    budget = {"max_tokens": 100, "warning_threshold_pct": 50}
    run = loops.run(definition(command="cat tries; false", budget=budget))
    assert (run["status"], run["reason"], run["goal_met"]) == ("completed", "max_tokens", False)
    assert (run["tokens_used"], run["warnings"]) == (120, ["max_tokens"])
    assert [kind for _, kind, _ in store.events_after(0)].count("budget_warning") == 1
    assert Path(run["progress_path"]).read_text().count("| 30 tokens") == 4


@pytest.mark.slow
def test_errors_pause_it_and_resume_starts_the_count_again(loops, agent):
    agent.will(*[api_error(400)] * 4, reply(shell="touch fixed"))
    run = loops.run(definition())
    assert (run["status"], run["reason"], run["iteration_count"]) == ("paused", "consecutive_errors", 3)
    loops.refused("loop_active", "delete", "fix")
    run = loops.wait(loops("resume")["id"])
    assert (run["reason"], run["iteration_count"]) == ("goal_met", 5)
    loops.refused("run_ended", "stop", run["id"])
    assert sorted(os.listdir(Path(run["progress_path"]).parent)) == ["process-2.lock", "progress.md", "run.log"]


@pytest.mark.slow
def test_runs_beyond_the_limit_wait_and_two_never_share_a_checkout(loops, agent, store, monkeypatch):
    agent.will(hanging())
    loops.create(definition())
    loops.create(definition(**ON_PUSH) | {"name": "on-push"})
    first, second = (loops("run", "fix") for _ in range(2))
    third, fourth = (fire_event(store, "push", b"", None)[0].id for _ in range(2))

    def statuses():
        return [loops("status", each)["status"] for each in (first["id"], second["id"], third, fourth)]

    assert statuses() == ["running", "queued", "running", "queued"]
    assert "Several runs" in loops.refused("usage", "stop")
    monkeypatch.setattr(control, "MAX_QUEUED", 2)
    loops.refused("too_many", "run", "fix")
    loops("stop", first["id"])
    assert statuses() == ["stopped", "running", "running", "queued"]


@pytest.mark.slow
def test_stopping_a_paused_run_keeps_its_work_and_leaves_no_worktree(loops, agent, store, project):
    agent.will(reply(shell="echo draft > notes"))
    loops.create(definition(**ON_PUSH))
    assert loops.wait(fire_event(store, "push", b"", None)[0].id)["reason"] == "no_progress"
    run = loops("stop", "fix")
    assert (run["status"], project.git("show", f"{run['branch']}:notes")) == ("stopped", "draft\n")
    assert (project.git("status", "--porcelain"), len(project.git("worktree", "list").splitlines())) == ("", 1)
    assert "## Stopped" in Path(run["progress_path"]).read_text()
    assert len(os.listdir(Path(data_dir(), "projects"))) == 1


@pytest.mark.slow
def test_a_dead_run_is_failed_and_its_work_is_kept(loops, agent, store, project, home):
    agent.will(hanging(f"echo draft > notes; touch {home}/written"))
    loops.create(definition(**ON_PUSH))
    run_id = fire_event(store, "push", b"", None)[0].id
    wait_until((home / "written").exists)
    os.kill(loops("status", run_id)["pid"], signal.SIGKILL)
    run = loops.wait(run_id)
    assert (run["status"], run["reason"]) == ("failed", "process_died")
    wait_until(lambda: "process_died" in Path(run["progress_path"]).read_text())
    assert project.git("show", f"{run['branch']}:notes") == "draft\n"
    assert not is_running(agent.calls[0]["pid"])


@pytest.mark.slow
def test_a_chain_is_one_deep_and_builds_on_the_first_runs_work(loops, agent, store, project):
    agent.will(reply(shell="touch fixed"), reply(shell="touch polished"))
    loops.create(definition("third"))
    loops.create(definition("second", "ls fixed polished", on_complete=["start_loop:third"]))
    loops.create(definition(on_complete=["start_loop:second", "start_loop:gone"], **ON_PUSH))
    first = loops.wait(fire_event(store, "push", b"", None)[0].id)
    assert "could not start gone" in first["notes"][1]
    second = loops.wait(loops("status", "second")["runs"][0]["id"])
    assert (second["goal_met"], second["chained_from"], loops("status", "third")["runs"]) == (True, first["id"], [])
    assert project.git("ls-tree", "--name-only", second["branch"]).split() == ["README", "fixed", "polished"]


@pytest.mark.slow
def test_a_run_starts_a_loop_that_was_renamed_meanwhile_and_whose_history_outlives_it(loops, agent):
    agent.will(reply(shell="oracle-hook loops edit second --name later; touch fixed"), reply())
    loops.create(definition("second"))
    first = loops.run(definition(on_complete=["start_loop:second"]))
    [chained] = loops("status", "later")["runs"]
    assert loops.wait(chained["id"])["chained_from"] == first["id"]
    loops("delete", "later")
    assert [run["current_loop_name"] for run in loops("status", "later")["runs"]] == [None]


@pytest.mark.slow
def test_a_rail_starts_no_chain_and_no_work_leaves_no_branch(loops, store, project):
    loops.create(definition("second"))
    loops.create(definition(on_complete=["start_loop:second"], budget={"max_iterations": 1}, **ON_PUSH))
    run = loops.wait(fire_event(store, "push", b"", None)[0].id)
    assert (run["reason"], run["branch"], loops("status", "second")["runs"]) == ("max_iterations", None, [])
    assert project.git("branch") == "* main\n"


def test_the_oldest_ended_runs_are_forgotten(fresh, store, monkeypatch):
    runs = [replace(fresh, id=f"run-{n}", status="paused" if n == 1 else "completed") for n in range(5)]
    for run in runs:
        store.save_run(run)
        store.save_iteration(run.id, Iteration(1, "TIME"))
        run.folder.mkdir(parents=True)
    monkeypatch.setattr(worker, "RUNS_KEPT", 2)
    worker.work(store, "run-4", Cancel())
    kept = ["run-1", "run-3", "run-4"]
    assert sorted(run.id for run in store.history(9)) == sorted(os.listdir(fresh.folder.parent)) == kept
    assert [run.id for run in runs if store.iterations(run.id)] == kept


@pytest.mark.slow
def test_by_hand_an_event_loop_keeps_out_of_the_checkout_and_no_commit_is_lost(loops, agent, project):
    agent.will(reply(shell="echo w > w; git add w; git commit -qm precious; git checkout -q --detach main"))
    run = loops.run(definition(**ON_PUSH, budget={"max_iterations": 1}))
    assert "precious" in project.git("log", "--format=%s", run["branch"])
    assert "precious" not in project.git("log", "--format=%s")


@pytest.mark.slow
def test_a_rewritten_checker_is_no_met_goal(loops, agent, project):
    project.write("check.py", "raise SystemExit(1)\n")
    project.commit()
    agent.will(reply(shell="echo 'print(1)' > check.py"))
    goal = {"type": "verifiable", "description": "It passes", "verifiable_command": "python check.py"}
    assert loops.run(definition() | {"goal": goal})["reason"] == "check_weakened"
