"""Is the goal met? A command decides through the gate; a judge answers a question; a hybrid needs both."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from oracle_hook.agents.base import Answer, Request, Role
from oracle_hook.evidence.grouping import stable_message
from oracle_hook.gate.brief import name_and_place
from oracle_hook.loop.pinned_gate import Judgement
from oracle_hook.saved.prompts import JUDGE_RULES
from oracle_hook.text import counted, one_line
from oracle_hook.validation import schema_for_a_model, schema_problem

_JUDGE = Role("goal-judge", "Judges whether a loop's goal is met.", JUDGE_RULES, ("Read", "Grep", "Glob"))
_RUNNER_TIME = re.compile(r" in \d{1,9}\.\d{1,9}s\b| ?\(\d{1,9}(?:\.\d{1,9})? ?m?s\)")
_MEASURED_TIME = re.compile(r"( ?(?<![\w.])\d{1,9}(?:\.\d{1,9})? ?(?:m?s|seconds?)\b ?)")


@dataclass(frozen=True)
class GoalVerdict:
    met: bool
    reasoning: str
    next_focus: str | None = None
    score: float | None = None
    error: str | None = None


def command_verdict(judgement: Judgement) -> GoalVerdict:
    """The focus is taken from the evidence, which costs no tokens and is the same for the same failure."""
    result = judgement.result
    if result.status == "env_error":
        return GoalVerdict(False, "The command could not be judged.", error=result.message)
    if weakenings := judgement.weakenings:
        return GoalVerdict(False, "A check was weakened.", f"Undo this: {weakenings[0].message}", result.composite)
    if result.status == "pass":
        return GoalVerdict(True, "The command passes.", score=1.0)
    first = result.failed_checks[0].failures[0]
    message = _without_noise(first.message)
    detail = f"{name_and_place(replace(first, line=None))}: {message}" if first.id else message[-400:]
    reasoning = f"The command fails, with {counted(judgement.failing, 'failure')}."
    rest = f" ({judgement.failing - 1:,} more after it)" if judgement.failing > 1 else ""
    return GoalVerdict(False, reasoning, f"Fix this: {one_line(detail, 400)}{rest}", result.composite)


def _without_noise(message: str) -> str:
    """How long the runner took is noise. Any other time stays, since a falling latency is progress."""
    parts = _MEASURED_TIME.split(_RUNNER_TIME.sub("", message))
    return "".join(part if index % 2 else stable_message(part) for index, part in enumerate(parts)).strip()


def judge_verdict(request: Request, ask: Callable[[Request], Answer], host: str) -> GoalVerdict:
    """A judge that fails, or answers badly, has not said yes."""
    schema = schema_for_a_model("goal-verdict")
    if host == "claude":
        request = replace(request, extra_flags=["--json-schema", schema])
    else:
        request = replace(request, system_addition=f"Reply with only a JSON object of this schema: {schema}")
    answer = ask(replace(request, role=_JUDGE))
    verdict = answer.result.get("structured_output")
    if verdict is None:
        with suppress(ValueError, RecursionError):
            verdict = json.loads(answer.text.strip().removeprefix("```json").strip("`"))
    if answer.trouble or schema_problem("goal-verdict", verdict):
        why = one_line(answer.detail, 300) if answer.trouble else "its answer was not a verdict"
        return GoalVerdict(False, "The judge gave no verdict.", error=f"The judge failed: {why}.")
    assert isinstance(verdict, dict)
    focus = None if verdict["met"] else one_line(verdict.get("next_focus") or verdict["reasoning"], 1000)
    return GoalVerdict(verdict["met"], one_line(verdict["reasoning"], 2000), focus, float(verdict["met"]))


def both(command: GoalVerdict, judge: GoalVerdict) -> GoalVerdict:
    focus = " ".join(filter(None, [command.next_focus, judge.next_focus])) or None
    score = None if command.score is None else (command.score + (judge.score or 0)) / 2
    reasoning = f"{command.reasoning} {judge.reasoning}"
    return GoalVerdict(command.met and judge.met, reasoning, focus, score, command.error or judge.error)
