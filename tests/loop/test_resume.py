import json
import os
import shlex
import signal
import subprocess

import pytest

from tests.support.loops import LoopRun, is_running, state_of, state_path, wait_until
from tests.support.project import TOOL
from tests.support.stand_in import VERSION, reply

HANG = {"events": [], "hang": True}
SERVO_STATE = {
    "state_schema_version": 1,
    "run_id": "20300101T000000-abcd",
    "target_path": "/somewhere/else",
    "prompt": "mend the parser",
    "current_session_id": "servo-session",
    "iteration_count": 2,
    "max_iterations": 2,
    "cost_ceiling_usd": 2.0,
    "cumulative_cost_usd": 0.5,
    "oracle_score_history": [{"iteration": number, "composite": 0.0, "threshold": 0.5} for number in (1, 2)],
    "last_terminal_reason": "max_iterations_reached",
    "claude_version": VERSION,
    "last_verdict": {"schema_version": 1, "verdict": "FAIL", "reasoning": "off by one"},
    "a_later_field": "kept",
}
RESUME = "--resume", SERVO_STATE["run_id"]


def save(project, content):
    project.write(f".servo/runs/{RESUME[1]}/state.json", content if isinstance(content, bytes) else json.dumps(content))


def start(project, *flags, **streams):
    argv = [TOOL, "loop", "--driver", "loop", "--prompt", "Fix it.", *flags]
    return subprocess.Popen(argv, cwd=project.root, text=True, **{"stdout": subprocess.PIPE} | streams)


def test_a_servo_run_resumes(loop, agent, red):
    save(red, SERVO_STATE)
    own = {"m": {"costUSD": 0.1, "inputTokens": 1, "cacheCreationInputTokens": 0, "outputTokens": 1}}
    agent.will(reply(shell="touch fixed", total=0.4, model_usage_since_last_result=own))
    run = loop(*RESUME, "--max-iterations", 4).ended("oracle_passed")
    assert (run.column("iteration"), run.column("cumulative_cost_usd")) == ([3], [0.6])
    assert agent.given("--resume") == ["servo-session"]
    assert "mend the parser" in agent.calls[0]["prompt"] and "off by one" in agent.calls[0]["prompt"]
    assert state_of(red).keys() >= SERVO_STATE.keys()


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--max-iterations", 1], ["--cost-ceiling", 0.01], ["--plateau-window", 1]], ids=str)
def test_the_resume_command_lifts_the_brake(loop, agent, red, flags):
    agent.will(reply(total=0.1))
    words = shlex.split(loop(*flags).summary["resume_command"])
    agent.will(reply(shell="touch fixed", total=0.1))
    assert words[:3] == ["oracle-hook", "loop", str(red.root)]
    loop(*words[3:]).ended("oracle_passed")


@pytest.mark.slow
def test_a_resume_spends_nothing_on_a_run_that_is_over(loop, agent, red):
    run = loop("--max-iterations", 1)
    loop(*run.resume).ended("max_iterations_reached")
    red.write("fixed")
    loop(*run.resume).ended("oracle_passed")
    loop(*run.resume, "--max-iterations", 9).ended("oracle_passed")
    assert len(agent.calls) == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"state_schema_version": 2}, "state_schema_mismatch"), ({"claude_version": "1.0"}, "claude_version_mismatch")],
)
def test_another_version_needs_resume_anyway(loop, red, change, reason):
    save(red, SERVO_STATE | change)
    assert "--resume-anyway" in loop(*RESUME).ended(reason, 2).stderr
    loop(*RESUME, "--resume-anyway").ended("max_iterations_reached")


@pytest.mark.parametrize(
    "content", [b"", b"[]", b'{"prompt": "cut', SERVO_STATE | {"cumulative_cost_usd": float("nan")}], ids=range(4)
)
def test_a_damaged_state_is_refused_and_left_alone(loop, red, content):
    save(red, content)
    before = state_path(red).read_bytes()
    loop(*RESUME, "--resume-anyway").ended("state_missing", 2)
    assert state_path(red).read_bytes() == before


@pytest.mark.parametrize("run_id", ["absent", "../elsewhere", ""])
def test_an_unknown_run(loop, red, run_id):
    red.write(".servo/elsewhere/state.json", json.dumps(SERVO_STATE))
    loop("--resume", run_id).ended("state_missing", 2)


@pytest.mark.slow
def test_one_run_at_a_time_and_sigterm_ends_it_in_order(loop, agent, red):
    agent.will(HANG)
    with start(red, "--require-pass") as child:
        try:
            wait_until(lambda: agent.calls)
            loop().ended("run_in_progress", 2)
            loop("--resume", state_of(red)["run_id"]).ended("run_in_progress", 2)
        finally:
            child.terminate()
        stdout, _ = child.communicate()
    LoopRun(child.returncode, stdout, "").ended("interrupted", 130)
    assert state_of(red)["last_terminal_reason"] == "interrupted" and not is_running(agent.calls[0]["pid"])


@pytest.mark.slow
def test_a_kill_during_the_judge_loses_no_spend(loop, agent, red):
    agent.will(reply(total=0.2), HANG, reply(total=0.3), reply(total=0.25, shell="touch fixed"))
    with start(red) as child:
        wait_until(lambda: len(agent.calls) == 2)
        child.send_signal(signal.SIGKILL)
    run = loop("--resume", state_of(red)["run_id"]).ended("oracle_passed")
    assert agent.given("--resume")[2] == agent.given("--session-id")[1]
    assert run.column("cumulative_cost_usd") == [0.5, 0.55]


@pytest.mark.slow
def test_a_reader_that_goes_away_interrupts_the_run(agent, red):
    reading, writing = os.pipe()
    os.close(reading)
    with start(red, stdout=writing, stderr=subprocess.PIPE) as child:
        os.close(writing)
        assert "Traceback" not in child.communicate()[1]
    assert (state_of(red)["last_terminal_reason"], len(agent.calls)) == ("interrupted", 1)
