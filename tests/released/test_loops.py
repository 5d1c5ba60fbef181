"""Runs of `loop`, saved loops and the vendored gate, as the release left them."""

import json
import subprocess
import sys

import pytest

from tests.released.scenes import assert_holds, serving
from tests.support.loops import wait_until
from tests.support.server import signature
from tests.support.stand_in import reply

GATE = ".claude/skills/servo-quality-gate/gate.py"


def resume(scene, *flags, exit_code=0):
    run_id = scene.answers["lines"][-1]["run_id"]
    printed = scene.run("loop", "--resume", run_id, *flags, exit_code=exit_code)
    return [json.loads(line) for line in printed.splitlines()]


def test_a_loop_at_its_cap_gives_the_same_summary(open_scene, agent):
    scene = open_scene("loop")
    assert_holds(resume(scene), scene.answers["lines"][-1:], but=["message"])
    assert agent.calls == []


def test_a_loop_resumes_with_its_task_session_and_spend(open_scene, agent):
    scene = open_scene("loop")
    agent.will(reply(total=0.125), reply(shell="touch fixed", total=0.75))
    judge, runner, summary = resume(scene, "--max-iterations", 4)
    assert (judge["iteration"], judge["agent"], judge["cumulative_cost_usd"]) == (2, "judge", 0.375)
    # The runner's session had cost 0.25 of its 0.75 already.
    assert (runner["cost_usd"], summary["terminal_reason"]) == (0.5, "oracle_passed")
    assert (agent.given("--resume"), agent.given("--model")) == ([None, scene.answers["session"]], ["opus", "opus"])
    assert float(agent.given("--max-budget-usd")[0]) == 2.75
    assert "Mend the parser." in agent.calls[0]["prompt"] and "half way there" in agent.calls[0]["prompt"]


def test_a_resumed_loop_is_guarded_against_its_first_start(open_scene):
    scene = open_scene("loop")
    scene.project.write("fixed")
    (scene.project.root / "test_calc.py").unlink()
    assert resume(scene, "--max-iterations", 4, exit_code=2)[-1]["terminal_reason"] == "check_weakened"


def resume_saved(scene, name):
    run_id = scene.answers["runs"][name]
    scene.run("loops", "resume", run_id)
    wait_until(lambda: scene.ask("loops", "status", run_id)["status"] not in ("queued", "running"))
    return scene.ask("loops", "status", run_id)


@pytest.mark.parametrize("action", ["list", "status", "settings"])
def test_saved_loops_are_listed_whole(open_scene, action):
    scene = open_scene("saved")
    assert_holds(scene.ask("loops", action), scene.answers["commands"][action])


@pytest.mark.slow
def test_the_server_shows_all_that_was_saved_and_knows_a_delivery_again(open_scene):
    scene = open_scene("saved")
    headers = signature(b"{}", (scene.data / "event-secret").read_text().strip()) | {"X-GitHub-Delivery": "delivery-1"}
    with serving(scene) as server:
        for path, answer in scene.answers["routes"].items():
            assert_holds(server.call("GET", path), answer, at=path)
        again = server.client.post("/api/loops/events/push", content=b"{}", headers=headers).json()
    assert (again["duplicate"], again["run_ids"]) == (True, [])


@pytest.mark.slow
def test_a_paused_run_resumes_with_its_history(open_scene, agent):
    scene = open_scene("saved")
    before = scene.answers["routes"][f"/api/loops/runs/{scene.answers['runs']['paused']}"]
    agent.will(reply(shell="touch fixed", total=0.5))
    run = resume_saved(scene, "paused")
    assert (run["reason"], run["iteration_count"]) == ("goal_met", before["iteration_count"] + 1)
    assert run["cost_usd"] == before["cost_usd"] + 0.5
    assert_holds(run["iterations"][:-1], before["iterations"])
    assert "Read the parser." in agent.calls[0]["prompt"]


@pytest.mark.slow
def test_a_run_paused_in_its_worktree_keeps_its_event_and_its_work(open_scene, agent):
    scene = open_scene("saved")
    agent.will(reply(shell="touch fixed"))
    run = resume_saved(scene, "on-push")
    assert run["reason"] == "goal_met"
    assert scene.project.git("show", f"{run['branch']}:notes") == "draft\n"
    assert '"number": 7' in agent.calls[0]["prompt"]


@pytest.mark.slow
def test_a_resumed_saved_run_is_guarded_against_its_first_start(open_scene, agent):
    scene = open_scene("saved")
    scene.project.write("fixed")
    (scene.project.root / "test_calc.py").unlink()
    assert resume_saved(scene, "paused")["reason"] == "check_weakened"


def run_gate(scene, path=GATE):
    """With no packages, as in a clone where the tool is not installed."""
    argv = [sys.executable, "-I", "-S", path, ".", "--json", "--sentinel"]
    done = subprocess.run(argv, cwd=scene.project.root, capture_output=True, text=True)
    answer, sentinel = done.stdout.splitlines()
    assert sentinel.startswith(f"SERVO_ORACLE_VERDICT exit={done.returncode} ")
    return json.loads(answer)


@pytest.mark.slow
def test_the_old_gate_runs_and_a_new_one_in_its_place_answers_alike(open_scene):
    scene = open_scene("routine_gate")
    scene.project.write("calc.py", scene.project.read("calc.py").replace("a + b", "a - b"))
    old = run_gate(scene)
    assert (old["exit_code"], old["checks"][0]["failures"][0]["id"]) == (1, "test_calc.py::test_add")
    with (scene.project.root / GATE).open("a") as gate:
        gate.write("# of the release\n")
    prompt = scene.run("loop", "--emit-routine-prompt", "--prompt", "Fix it.")
    assert f"python3 {GATE} . --json --sentinel" in prompt
    assert b"# of the release" not in (scene.project.root / GATE).read_bytes()
    assert_holds(run_gate(scene), old, but=["duration_seconds", "log", "message"])


@pytest.mark.slow
def test_a_goal_run_leaves_a_committed_gate_alone(open_scene):
    scene = open_scene("routine_gate")
    scene.project.commit()
    summary = json.loads(scene.run("loop", "--driver", "goal", "--prompt", "Fix it."))
    assert summary["terminal_reason"] == "oracle_pass"
    assert scene.project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_hidden_gate_stays_hidden_until_it_is_wanted_for_a_routine(open_scene, agent):
    scene = open_scene("hidden_gate")
    summary = json.loads(scene.run("loop", "--driver", "goal", "--prompt", "Fix it."))
    assert summary["terminal_reason"] == "oracle_below_threshold"
    assert scene.project.git("status", "--porcelain") == ""
    scene.run("loop", "--emit-routine-prompt", "--prompt", "Fix it.")
    assert GATE in scene.project.git("status", "--porcelain", "-uall")
