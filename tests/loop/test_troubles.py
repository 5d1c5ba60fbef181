"""An agent CLI that fails, in each of its ways."""

import pytest

from oracle_hook.process.runner import Cancel
from tests.support.loops import is_running, verdict
from tests.support.stand_in import api_error, goal_not_met, reply, result, said, tool_result

pytestmark = pytest.mark.slow

FIX = reply(verdict("CHANGES_MADE"), shell="touch fixed", total=0.3)
LIMIT = "You've hit your session limit · resets 3pm"


@pytest.fixture
def pauses(monkeypatch):
    asked = []
    monkeypatch.setattr(Cancel, "wait", lambda self, seconds: asked.append(seconds))
    return asked


@pytest.mark.parametrize("driver", ["loop", "goal"])
@pytest.mark.parametrize("call", [reply(LIMIT), api_error(429, LIMIT)], ids=["as a reply", "as an error"])
def test_a_usage_limit_is_an_ending_of_its_own(loop, agent, driver, call):
    agent.will(call)
    run = loop(driver=driver).ended("usage_limit_reached", 2)
    assert "resets 3pm" in run.stderr and (run.summary["iterations_completed"], len(agent.calls)) == (0, 1)


def test_a_usage_limit_in_a_file_that_was_read_is_ignored(loop, agent):
    agent.will(reply(f"The notes say: {LIMIT}", before=[tool_result(LIMIT)], shell="touch fixed"))
    loop().ended("oracle_passed")


def test_a_passing_overload_is_retried_and_is_no_iteration(loop, agent, pauses):
    agent.will(api_error(429, total=0.1), api_error(529, total=0.1), FIX)
    assert loop("--plateau-window", 1).ended("oracle_passed").column("cost_usd") == [0.3]
    assert (pauses, agent.given("--max-budget-usd")) == ([1, 2], ["2", "1.9", "1.9"])


def test_a_retry_does_not_renew_the_goal_rounds(loop, agent, pauses):
    overloaded = api_error(529)
    overloaded["events"].insert(0, goal_not_met())
    agent.will(overloaded)
    run = loop("--max-iterations", 3, driver="goal").ended("iteration_cap_reached")
    assert run.summary["iterations_completed"] == len(agent.calls) == 3


def test_an_overload_that_outlasts_the_time_limit_is_no_plateau(loop, agent, pauses, monkeypatch):
    monkeypatch.setenv("SERVO_CLAUDE_TIMEOUT", "20")
    agent.will(api_error(529))
    assert loop().ended("claude_invocation_failed", 2).summary["cause"] == "overloaded"


@pytest.mark.parametrize(("afterwards", "cause"), [([], "overloaded"), ([said("Working.")], "timeout")])
def test_time_that_runs_out_in_the_clis_own_retries_is_an_overload(loop, agent, monkeypatch, afterwards, cause):
    monkeypatch.setenv("SERVO_CLAUDE_TIMEOUT", "2")
    retry = {"type": "system", "subtype": "api_retry", "error_status": 429, "error": "rate_limit"}
    agent.will({"events": [retry, *afterwards], "hang": True})
    assert loop().ended("claude_invocation_failed", 2).summary["cause"] == cause


def test_so_is_time_that_runs_out_while_codex_reconnects(loop, agent, monkeypatch):
    monkeypatch.setenv("SERVO_CLAUDE_TIMEOUT", "2")
    agent.will({"events": [{"type": "error", "message": "Reconnecting... 1/5 (high demand)"}], "hang": True})
    assert loop("--host", "codex").ended("claude_invocation_failed", 2).summary["cause"] == "overloaded"


@pytest.mark.parametrize(
    ("call", "cause", "words"),
    [
        (api_error(401), "authentication_failed", "Authentication failed"),
        (api_error(None, "Not logged in · Please run /login"), "authentication_failed", "Not logged in"),
        (api_error(404, "no such model"), "failed", "no such model"),
        ({"events": [], "stderr": "unknown option", "exit": 1}, "failed", "unknown option"),
        ({"events": ["not json", "[1]", '{"type": "assistant"}']}, "failed", "no result"),
    ],
)
def test_a_failure_is_named_and_not_retried(loop, agent, call, cause, words):
    agent.will(call)
    run = loop().ended("claude_invocation_failed", 2)
    assert (run.summary["cause"], len(agent.calls)) == (cause, 1) and words in run.stderr


def test_a_prompt_that_is_too_long_is_a_full_context(loop, agent):
    agent.will(api_error(400, "Prompt is too long", terminal_reason="prompt_too_long"))
    loop().ended("context_full")


def test_a_call_past_the_time_limit_is_ended(loop, agent, monkeypatch):
    monkeypatch.setenv("SERVO_CLAUDE_TIMEOUT", "0.5")
    agent.will({"events": [], "hang": True})
    assert "SERVO_CLAUDE_TIMEOUT" in loop().ended("claude_invocation_failed", 2).stderr
    assert not any(is_running(call["pid"]) for call in agent.calls)


@pytest.mark.parametrize("driver", ["auto", "loop", "goal"])
def test_a_missing_cli_is_named(loop, monkeypatch, driver):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setattr("oracle_hook.agents.claude.ClaudeAgent.program", "absent-claude")
    assert "put it on PATH" in loop(driver=driver).ended("claude_invocation_failed", 2).stderr


def test_a_session_that_the_cli_has_lost_is_replaced(loop, agent):
    lost = result("", is_error=True, errors=["No conversation found"], startup_failure_reason="not_found")
    agent.will(reply(total=1), reply(), {"events": [lost], "exit": 1}, FIX)
    assert loop().ended("oracle_passed").summary["cumulative_cost_usd"] == 1.3


def codex_turn(tokens):
    usage = {"input_tokens": tokens + 500, "cached_input_tokens": 500, "output_tokens": 0}
    return {"events": [{"type": "thread.started", "thread_id": "t1"}, {"type": "turn.completed", "usage": usage}]}


def test_codex_stops_at_its_token_ceiling(loop, agent):
    agent.will(codex_turn(400), codex_turn(100), codex_turn(900))
    run = loop("--host", "codex", "--max-tokens", 1000, driver="auto").ended("cost_ceiling_reached")
    assert run.column("cumulative_tokens") == [400, 500, 1000]
    assert agent.given("-s") == ["workspace-write", "read-only", "workspace-write"]


def test_codex_stops_at_the_first_401(loop, agent):
    agent.will({"events": [{"type": "error", "message": "unexpected status 401 Unauthorized"}], "hang": True})
    assert loop("--host", "codex").ended("claude_invocation_failed", 2).summary["cause"] == "authentication_failed"
