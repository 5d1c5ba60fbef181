"""What we say that a run used is what the scripted model reported to the real Claude Code and Codex."""

import json

import pytest

from tests.support.loops import wait_until
from tests.support.scenarios import JUDGED, SUB_AGENT, assert_ended, judge, play, to_its_end
from tests.support.server import definition

pytestmark = pytest.mark.slow

TASK = SUB_AGENT["input"]["prompt"]
MODELS = {"claude": {}, "codex": {"model": "codex:gpt-5.5"}}
CACHE_READS = 5000
WORK, HANG = {"shell": "true"}, {"shell": "touch began; sleep 600"}


def paid(host, steps):
    """The steps count 111 tokens, 222, 444 and so on. So no wrong choice of them has the right sum."""
    priced = []
    for number, step in enumerate(steps):
        fresh, written, output = (each << number for each in (100, 10, 1))
        if host == "claude":
            usage = {"input_tokens": fresh, "cache_creation_input_tokens": written}
            usage["cache_read_input_tokens"] = CACHE_READS
        else:
            usage = {"input_tokens": fresh + written + CACHE_READS}
            usage["input_tokens_details"] = {"cached_tokens": CACHE_READS}
            usage["total_tokens"] = usage["input_tokens"] + output
        step = {"text": step} if isinstance(step, str) else step
        priced.append(step | {"usage": usage | {"output_tokens": output}})
    return priced


def tokens_of(*numbers):
    return sum(111 << number for number in numbers)


def assert_total(project, run, tokens, has_unknown):
    """In the API, in `loops status` and in the report."""
    for told in (run, json.loads(project.tool("loops", "status", run["id"], "--json").stdout)):
        assert (told["tokens_used"], told["has_uncounted_spend"]) == (tokens, has_unknown), (tokens, told)
        assert f" {tokens:,} tokens" in told["report"] and ("unknown" in told["report"]) == has_unknown, told
    listed = next(line for line in project.tool("loops", "status").stdout.splitlines() if run["id"] in line)
    assert f" {tokens:,}/" in listed and ("unknown" in listed) == has_unknown, listed


def two_iterations(server, project, host):
    allowed = {"multi_agent_enabled": True, "allowed_tools": ["Bash"]}
    run = to_its_end(server, definition(goal=JUDGED, **allowed, **MODELS[host]))
    assert_ended(run, "completed", "goal_met", 2)
    each = [tokens_of(*range(6), 9, 10), tokens_of(6, 7, 8)]
    assert [iteration["tokens"] for iteration in run["iterations"]] == each, (each, run)
    shown = project.tool("loops", "status", run["id"]).stdout
    assert all(f"| {tokens:,} tokens" in shown for tokens in each), shown
    assert_total(project, run, sum(each), False)


def test_claudes_totals_hold_the_judge_and_a_sub_agent_that_outlasts_the_turn(project):
    background = SUB_AGENT | {"input": SUB_AGENT["input"] | {"run_in_background": True}}
    read = {"tool": "Glob", "input": {"pattern": "*"}}
    first = [WORK, background, {"text": "It is looking.", "touch": str(project.root / "idle")}, "It has looked."]
    looking = [{"shell": "until [ -e idle ]; do sleep 0.1; done"}, "Looked."]
    steps = paid("claude", [*first, read, judge(False, "More"), WORK, "Tidied.", judge(True), *looking])
    model = play(two_iterations, project, [*steps[:9], {"task": TASK, "script": steps[9:]}], "claude")
    assert len(model.requests) == len(steps)


def test_codexs_totals_hold_the_judge_and_a_sub_agent(project):
    spawn = {"tool": "multi_agent_v1.spawn_agent", "input": {"message": TASK}}
    wait = {"shell": 'until grep -rqs \'"last_agent_message":"Looked\' ~/.codex/sessions; do sleep 0.1; done'}
    no, yes = (json.dumps(judge(met, "More")["input"]) for met in (False, True))
    steps = paid("codex", [WORK, spawn, wait, "It has looked.", WORK, no, WORK, "Tidied.", yes, WORK, "Looked."])
    model = play(two_iterations, project, [*steps[:9], {"task": TASK, "script": steps[9:]}], "codex", host="codex")
    assert len(model.requests) == len(steps)


def stopped(server, project, host, unknown):
    server.create(definition(multi_agent_enabled=True, allowed_tools=["Bash"], **MODELS[host]))
    run_id = server.start("fix")
    wait_until((project.root / "began").exists)
    run = server.call("POST", f"/api/loops/runs/{run_id}/stop")
    assert_ended(run, "stopped", "stopped", 1)
    assert_total(project, run, tokens_of(0, 1, 2), unknown == "True")


@pytest.mark.parametrize(
    ("host", "steps", "has_unknown"),
    [
        pytest.param("claude", [WORK, HANG], False, id="claude in a command"),
        pytest.param("claude", [WORK, WORK], True, id="claude in a request"),
        pytest.param("claude", [SUB_AGENT, WORK], True, id="claude in a sub-agent's request"),
        pytest.param("codex", [WORK, HANG], True, id="codex"),
    ],
)
def test_a_stopped_iteration_counts_what_was_paid_and_marks_the_rest_unknown(project, host, steps, has_unknown):
    unanswered = {"text": "Too late.", "touch": str(project.root / "began"), "delay": 600}
    play(stopped, project, paid(host, ["Tried.", *steps, unanswered]), host, has_unknown, host=host)


def killed(server, project):
    run = to_its_end(server, definition(allowed_tools=["Bash"], budget={"max_iterations": 1}))
    assert_total(project, run, 110 + 220, True)  # only the CLI's last event tells of the output


def test_a_killed_claude_counts_the_input_that_it_had_told_of(project):
    project.write("crash.sh", "sleep 0.5; kill -9 $1")
    play(killed, project, paid("claude", [{"calls": [WORK, WORK]}, {"shell": "sh crash.sh $PPID"}]))
