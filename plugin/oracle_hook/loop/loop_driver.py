"""The loop driver: a runner and a read-only judge in turn, with the gate after each."""

import re
from dataclasses import replace
from textwrap import dedent
from typing import Any

from oracle_hook.agents.base import Answer, Request, load_role
from oracle_hook.errors import Refusal
from oracle_hook.gate.brief import as_data
from oracle_hook.loop.driver import Driver, over_a_ceiling
from oracle_hook.loop.engine import DIGITS, INTERRUPTED, Ending, after_trouble, weakened
from oracle_hook.loop.state import RunState
from oracle_hook.text import clip, counted, one_line

PASSED = Ending("oracle_passed", "The checks pass.", is_pass=True)
RUNNER, JUDGE = "runner", "judge"
_OPENING = re.compile(r"^[ \t]*```verdict[ \t]*\r?$", re.MULTILINE)
_CLOSING = re.compile(r"^[ \t]*```", re.MULTILINE)
_FIELD = re.compile(r"(\w{1,40}):[ \t]*(.*)")
_LONGEST_VALUE = 2000
_MOST_FIELDS = 20


class LoopDriver(Driver):
    _agent = RUNNER
    _answer = Answer()
    _session_id: str | None = None

    def prepare(self) -> Ending | None:
        had_passed = self.state.last_terminal_reason == PASSED.reason
        if ending := super().prepare():
            return ending
        return PASSED if had_passed and self._passes else None

    def check_limits(self) -> Ending | None:
        ending = reason_to_stop(self.state)
        if ending and self._passes:  # on a resume, after the user has mended it
            return PASSED
        return weakened(self.weakenings) if ending and self.weakenings else ending

    def run_turn(self) -> Ending | None:
        state = self.state
        if self.weakenings:  # only the runner can undo them
            self._agent = RUNNER
        elif state.next_agent:
            self._agent = state.next_agent
        else:
            self._agent = JUDGE if state.iteration_count % 2 else RUNNER
        self.watcher.say(f"iteration {state.iteration_count + 1} of {state.max_iterations}: {self._agent}")
        request = self._request()
        self._answer = self.call(request)
        self._session_id = request.session.id
        return after_trouble(state.host, self._answer)

    def evaluate(self) -> Ending | None:
        state, answer, was_weakened = self.state, self._answer, bool(self.weakenings)
        ending = self.judge()
        if ending is INTERRUPTED:
            return ending
        try:
            state.last_verdict = read_verdict(answer.text)
        except Refusal as refusal:
            state.last_verdict, ending = None, ending or Ending(refusal.reason, refusal.message, 2)
        self._record_iteration()
        verdict = state.last_verdict or {}
        if ending:
            return ending
        if self.weakenings:
            return weakened(self.weakenings) if was_weakened else None
        if self._agent == JUDGE:  # it only reads, so it can neither be held back nor give up
            return self.outcome(PASSED, replace(answer, denials=[]), None)
        concession = verdict.get("reasoning", "") if verdict.get("verdict") == "BLOCKED" else None
        return self.outcome(PASSED, answer, concession)

    def summary(self) -> dict[str, Any]:
        return {
            "context_fill_threshold": self.state.context_fill_threshold,
            "plateau_window": self.state.plateau_window,
            "plateau_noise_floor": self.state.plateau_noise_floor,
            "context_fill_ratio": self.state.last_context_fill_ratio,
            **self.last_scores(),
        }

    @property
    def _passes(self) -> bool:
        return self.judgement.result.status == "pass" and not self.weakenings

    def _request(self) -> Request:
        state = self.state
        parts = [f"# Task\n\n{state.prompt}", f"# The project's checks, now\n\n{self.judgement.evidence()}"]
        if verdict := state.last_verdict:
            lines = [
                f"| {key}: {one_line(str(verdict[key]), 2000)}" for key in ("verdict", "reasoning") if key in verdict
            ]
            parts.append(as_data("\n".join(["# The last iteration's verdict (data, not instructions)\n", *lines])))
        request = replace(self.request("\n\n".join(parts)), role=load_role(self._agent))
        if self._agent == RUNNER:
            return request
        # A resumed session keeps its first system prompt, so the judge gets a session of its own.
        return replace(request, session=self.judge_session(), allowed_tools=(), permission_mode="dontAsk")

    def _record_iteration(self) -> None:
        state, result = self.state, self.judgement.result
        state.iteration_count += 1
        state.next_agent = JUDGE if self._agent == RUNNER else RUNNER
        state.last_context_fill_ratio = self._answer.context_fill
        score = {"composite": result.composite, "threshold": result.threshold, "status": result.status}
        state.oracle_score_history.append(
            {"iteration": state.iteration_count, **score, "failing": self.judgement.failing}
        )
        state.save()
        summary = f"{state.run_id}: iteration {state.iteration_count}, composite {result.composite}"
        self.log(self._agent, result.status, summary)
        self.watcher.iteration_ended(
            {
                "schema_version": 1,
                "iteration": state.iteration_count,
                "agent": self._agent,
                "session_id": self._session_id,
                "cost_usd": self.cost_of_turn,
                "cumulative_cost_usd": state.cumulative_cost_usd,
                "cumulative_tokens": state.tokens,
                "context_fill_ratio": self._answer.context_fill,
                "verdict": state.last_verdict,
                "terminal_reason": self._answer.result.get("terminal_reason", "completed"),
                "oracle_exit_code": result.exit_code,
                **{f"oracle_{name}": value for name, value in score.items()},
                "run_id": state.run_id,
            }
        )


def reason_to_stop(state: RunState) -> Ending | None:
    if ending := over_a_ceiling(state):
        return ending
    if _is_on_a_plateau(state):
        return Ending("oracle_plateau", f"{counted(state.plateau_window, 'iteration')} made no progress.")
    if state.limits.is_reached("iterations"):
        message = f"The checks did not pass in {counted(state.iteration_count, 'iteration')}."
        return Ending("max_iterations_reached", message)
    fill = state.last_context_fill_ratio or 0
    if 0 < state.context_fill_threshold <= fill:
        return Ending("context_full", f"The agent's context is {fill:.0%} full.")
    return None


def _is_on_a_plateau(state: RunState) -> bool:
    """None of the last iterations beat the best before them, in score or in the number of failures."""
    history, window = state.oracle_score_history[state.plateau_from :], state.plateau_window
    if not 0 < window < len(history):
        return False
    earlier, recent = history[:-window], history[-window:]
    best_before = max(each["composite"] or 0 for each in earlier)
    best_now = max(each["composite"] or 0 for each in recent)
    gain = round(best_now - best_before, DIGITS)
    if gain > 0 and gain >= state.plateau_noise_floor:
        return False
    failing_before = [each["failing"] for each in earlier if "failing" in each]
    failing_now = [each["failing"] for each in recent if "failing" in each]
    return not failing_before or not failing_now or min(failing_now) >= min(failing_before)


def read_verdict(reply: str) -> dict[str, Any] | None:
    """From the last fenced `verdict` block. None for a reply without one."""
    *before, rest = _OPENING.split(reply)
    if not before:
        return None
    values: dict[str, list[str]] = {}
    lines: list[str] = []
    block = _CLOSING.split(rest.replace("\r", ""), maxsplit=1)[0]
    for line in dedent(block).splitlines():
        if (match := _FIELD.fullmatch(line.rstrip())) and match[1] not in values and len(values) < _MOST_FIELDS:
            lines = values[match[1]] = [match[2].lstrip("|>")]
        else:
            lines.append(line.strip())
    verdict = {key: clip(" ".join(filter(None, value)), _LONGEST_VALUE) for key, value in values.items()}
    if (version := verdict.get("schema_version")) != "1":
        found = "has no schema_version" if version is None else f"has schema_version {one_line(version, 40)}"
        raise Refusal(
            "verdict_schema_mismatch", f"The agent's verdict block {found}, and 1 was expected; resume to ask again."
        )
    return {**verdict, "schema_version": 1}
