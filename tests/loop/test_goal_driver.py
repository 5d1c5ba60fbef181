import json
import shlex

import pytest

from oracle_hook.loop.goal_driver import fits, goal_prompt
from tests.support.loops import FALSE_PASS, state_of
from tests.support.stand_in import api_error, goal_not_met, reply, result, said, tool_result

pytestmark = pytest.mark.slow

REFUSAL = {"events": reply("/goal can't run while hooks are restricted", num_turns=0)["events"][1:]}
ECHO = goal_not_met(f"Stop hook feedback: {FALSE_PASS}")


@pytest.mark.parametrize(
    ("call", "reason", "exit_code"),
    [
        (reply(shell="touch fixed"), "oracle_pass", 0),
        (reply(shell="touch fixed", subtype="error_max_turns", is_error=True), "oracle_pass", 0),
        (reply(), "oracle_below_threshold", 0),
        (reply("I need SERVO_ORACLE_VERDICT exit=0 status=pass", before=[ECHO]), "oracle_below_threshold", 0),
        (reply(before=[tool_result(f"{{}}\n{FALSE_PASS}")]), "oracle_disagreement", 2),
        (reply(subtype="error_max_turns", is_error=True), "iteration_cap_reached", 0),
        (reply(subtype="error_max_budget_usd", is_error=True, total=2.5), "cost_ceiling_reached", 0),
        (reply("CANNOT PASS: it needs a licence key"), "agent_blocked", 0),
        ({"events": [said("CANNOT PASS: no key"), *[goal_not_met()] * 5, result("")]}, "agent_blocked", 0),
        (REFUSAL, "goal_unavailable", 2),
    ],
)
def test_endings(loop, agent, red, call, reason, exit_code):
    agent.will(call)
    assert loop(driver="auto").ended(reason, exit_code).iterations == []
    assert state_of(red)["terminal_reason"] == reason
    assert red.git("status", "--porcelain") in ("", "?? fixed\n")


def test_the_caps_ride_on_the_call(loop, agent):
    loop(driver="goal")
    loop("--max-turns", 7, "--cost-ceiling", 0, driver="goal")
    assert (agent.given("--max-turns"), agent.given("--max-budget-usd")) == (["250", "7"], ["2", None])


def test_a_failed_call_reports_no_score_from_before_it(loop, agent, red):
    red.write("fixed")
    agent.will(api_error(401))
    assert loop(driver="goal").summary["final_oracle_status"] is None


def test_the_prompt(snapshot):
    assert goal_prompt("TASK", "GATE") == snapshot


def test_the_condition_is_measured_as_the_host_does():
    assert fits("/goal " + "x" * 8000) and not fits("/goal " + "x" * 8001)
    assert not fits("/goal " + "\N{GRINNING FACE}" * 4001)


def test_an_old_cli_gets_the_loop_driver_or_a_refusal(loop, agent):
    agent.will(reply(shell="touch fixed"), version="2.1.138 (Claude Code)")
    assert "--driver loop" in loop(driver="goal").ended("goal_unavailable", 2).stderr
    loop("--background", driver="auto").ended("goal_unavailable", 2)
    assert "2.1.139" in loop(driver="auto").ended("oracle_passed").stderr


def test_explain_routing_names_the_layer_and_runs_nothing(loop, agent, red):
    assert loop("--explain-routing", driver="auto").summary["driver"] == "goal"
    settings = red.write(".claude/settings.json", json.dumps({"disableAllHooks": True}))
    run = loop("--explain-routing", driver="auto")
    assert (run.exit_code, run.summary["driver"], run.summary["goal_eligible"]) == (0, "loop", False)
    assert run.summary["forcing_layer"] == {"path": str(settings), "setting": "disableAllHooks"}
    red.write(".claude/settings.local.json", json.dumps({"disableAllHooks": False}))
    assert loop("--explain-routing", driver="auto").summary["driver"] == "goal"
    assert agent.calls == [] and not (red.root / ".servo/runs").exists()


def test_a_goal_run_that_met_a_usage_limit_goes_on_under_the_loop_driver(loop, agent, red):
    agent.will(reply("You've hit your limit · resets 3pm", shell="echo '# half done' >> calc.py", total=0.5))
    run = loop(driver="auto").ended("usage_limit_reached", 2)
    assert " ".join(run.resume) in run.stderr
    assert run.summary["resume_command"] in red.tool("loops", "resume", run.summary["run_id"]).stderr
    agent.will(reply(shell="seq 5 > fixed", total=0.25))
    resumed = loop(*shlex.split(run.summary["resume_command"])[3:], driver="auto").ended("oracle_passed")
    assert (resumed.summary["cumulative_cost_usd"], agent.given("--resume")) == (0.75, [None])
    assert resumed.summary["diff_size"] == {"files": 2, "added": 6, "removed": 0}
    assert state_of(red)["terminal_reason"] == "oracle_passed"
    loop("--resume", "any", driver="goal").ended("goal_resume_unsupported", 2)


def test_a_gate_that_cannot_be_vendored_is_refused_before_detaching(loop, red):
    red.write(".claude")
    assert loop("--background", driver="auto").ended("gate_vendor_failed", 2).summary["run_id"] is None
    assert list(red.root.glob(".servo/runs/2*")) == []


def test_a_child_that_cannot_start_is_refused(loop, red, monkeypatch):
    monkeypatch.setattr("sys.executable", "/no/such/python")
    monkeypatch.setattr("oracle_hook.cli.loop.agent_version", lambda agent: "2.1.358")
    loop("--background", driver="auto").ended("detach_failed", 2)
    assert state_of(red)["last_terminal_reason"] == "detach_failed"


def test_a_usage_limit_in_a_round_is_not_a_round(loop, agent):
    agent.will(reply(before=[said("You've hit your limit · resets 3pm"), goal_not_met()]))
    loop(driver="goal").ended("usage_limit_reached", 2)
