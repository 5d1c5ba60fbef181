"""The parts with no I/O: brakes, the verdict block, and permission rules."""

import textwrap
from types import SimpleNamespace

import pytest

from oracle_hook.config.model import Check, Config
from oracle_hook.errors import Refusal
from oracle_hook.gate.brief import as_data
from oracle_hook.loop.loop_driver import read_verdict, reason_to_stop
from oracle_hook.loop.permissions import allowed_tools
from oracle_hook.loop.pinned_gate import LoopJudgement
from oracle_hook.loop.state import RunState
from oracle_hook.results import CheckResult, Failure


def scores(*composites, **more):
    return {"oracle_score_history": [{"composite": each} for each in composites], **more}


def failing(*counts):
    return {"oracle_score_history": [{"composite": 0.0, "failing": each} for each in counts]}


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({"iteration_count": 4, "cumulative_cost_usd": 1.99, "last_context_fill_ratio": 0.74}, None),
        ({"iteration_count": 5}, "max_iterations_reached"),
        ({"cumulative_cost_usd": 2.0, "iteration_count": 5}, "cost_ceiling_reached"),
        ({"cumulative_cost_usd": 0.7 + 0.1, "cost_ceiling_usd": 0.8}, "cost_ceiling_reached"),
        ({"cumulative_cost_usd": 99, "cost_ceiling_usd": 0}, None),
        ({"cumulative_input_tokens": 6, "cumulative_output_tokens": 4, "max_tokens": 10}, "cost_ceiling_reached"),
        ({"last_context_fill_ratio": 0.75}, "context_full"),
        ({"last_context_fill_ratio": 1.0, "context_fill_threshold": 0}, None),
        (scores(0.6, 0.6, 0.6), None),
        (scores(0.6, 0.6, 0.6, 0.6), "oracle_plateau"),
        (scores(0.6, 0.6, 0.6, 0.6, plateau_window=0), None),
        (scores(0.6, 0.61, 0.6, 0.6), None),
        (scores(0.8, 0.2, 0.5, 0.7), "oracle_plateau"),
        (scores(0.6, 0.62, 0.59, 0.64, plateau_noise_floor=0.05), "oracle_plateau"),
        (scores(0.6, 0.62, 0.59, 0.7, plateau_noise_floor=0.1), None),
        (failing(9, 9, 8, 8), None),
        (failing(9, 9, 10, 9), "oracle_plateau"),
    ],
)
def test_brakes(state, reason):
    ending = reason_to_stop(RunState(**state))
    assert (ending and ending.reason) == reason


def block(*lines):
    return "\n".join(["```verdict", *lines, "```\n"])


GOOD = block("schema_version: 1", "verdict: FAIL", "reasoning: a: b")


@pytest.mark.parametrize(
    "reply",
    [
        GOOD,
        GOOD.replace("\n", "\r\n"),
        textwrap.indent(GOOD, "  "),
        GOOD.removesuffix("```\n"),
        block("schema_version: 2", "verdict: PASS") + f"On second thought:\n{GOOD}verdict: PASS",
        block("schema_version: 1", "verdict: FAIL", "reasoning: |", "  a: b"),
    ],
    ids=["plain", "CRLF", "indented", "unclosed", "the last one", "folded"],
)
def test_a_verdict_is_read(reply):
    assert read_verdict(reply) == {"schema_version": 1, "verdict": "FAIL", "reasoning": "a: b"}


@pytest.mark.parametrize("reply", ["", "verdict: PASS", "I end with a ```verdict block."])
def test_a_reply_without_a_block_has_no_verdict(reply):
    assert read_verdict(reply) is None


@pytest.mark.parametrize("line", ["", "schema_version: 2", "schema_version: 1.0", "schema_version: one"])
def test_a_block_needs_version_one(line):
    with pytest.raises(Refusal, match="schema_version"):
        read_verdict(block(line, "verdict: PASS"))


def test_data_names_no_file_to_attach():
    assert as_data('@a, @"b c" and me@example.com, x @ y') == '\\@a, \\@"b c" and me@example.com, x @ y'


def test_rules_cover_each_step_of_a_check_and_its_bare_runner(tmp_path):
    checks = [Check("tests", "python -m pytest -q tests"), Check("lint", "ruff check . && mypy")]
    commands = ["python -m pytest -q tests", "python -m pytest", "ruff check .", "mypy"]
    rules = allowed_tools(tmp_path, checks)
    others = "Edit(./**)", "Bash(export PYTEST_ADDOPTS=*)"
    assert set(rules) == {*others, *(f"Bash({command}{rest})" for command in commands for rest in ("", " *"))}


@pytest.mark.parametrize(
    ("settings", "rerun"),
    [
        ({"run": "make", "cwd": "api", "env": {"A": "1"}}, "cd api && export A=1 && make"),
        ({"run": "make"}, "make"),
        ({"run": "(cd a && make) && (cd b && make)"}, "(cd a && make) && (cd b && make)"),
    ],
)
def test_the_rerun_line_adds_no_subshell_and_keeps_the_checks_own(settings, rerun):
    check = Check("build", **settings)
    failed = CheckResult("build", check.command, "failed", failures=[Failure(None, "no")], tool_folders=["bin"])
    result = SimpleNamespace(status="fail", composite=0.0, threshold=1.0, failed_checks=[failed])
    assert LoopJudgement(Config([check]), result).evidence().endswith(f"\nRerun: {rerun}")
