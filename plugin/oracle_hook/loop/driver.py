"""What both drivers of `oracle-hook loop` do: call the agent, count its spend, judge, and save."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from oracle_hook.agents import load_agent
from oracle_hook.agents.base import AgentSession, Answer, Request
from oracle_hook.agents.call import call_with_retries
from oracle_hook.gate.run import time_limit_from
from oracle_hook.gate.schedule import Progress
from oracle_hook.guard.model import Finding
from oracle_hook.loop.diff_size import DiffSize
from oracle_hook.loop.engine import INTERRUPTED, Ending, add_cost, denied, not_judged
from oracle_hook.loop.permissions import DENIED_TOOLS, agent_variables, allowed_tools
from oracle_hook.loop.pinned_gate import LoopJudgement, PinnedGate, accept_weakenings, gate_time_limit
from oracle_hook.loop.state import RunState
from oracle_hook.process.runner import Cancel
from oracle_hook.store.files import keep_newest
from oracle_hook.store.journal import note_decision
from oracle_hook.text import one_line

_KEPT_PINS = 20
_FAILURES_STORED = 20
_UNTOUCHED = "Nothing changed: the checks passed before the run too, so they do not show that the task is done."


def agent_time_limit() -> float:
    return time_limit_from("SERVO_CLAUDE_TIMEOUT", 1800)


def over_a_ceiling(state: RunState) -> Ending | None:
    if state.limits.is_reached("cost_usd"):
        return over_budget(state)
    if state.limits.is_reached("tokens"):
        message = f"{state.tokens:,} tokens were used, and the ceiling is {state.max_tokens:,}."
        return Ending("cost_ceiling_reached", message, cause="tokens")
    return out_of_time(state)


def out_of_time(state: RunState) -> Ending | None:
    if state.limits.is_reached("minutes"):
        return Ending("time_limit_reached", f"The run has used its {state.max_minutes:g} min.")
    return None


def over_budget(state: RunState) -> Ending:
    message = f"${state.cumulative_cost_usd:.2f} was spent, and the ceiling is ${state.cost_ceiling_usd:.2f}."
    return Ending("cost_ceiling_reached", message)


class Watcher(Progress):
    """Told how the run goes. This one says nothing."""

    def say(self, line: str) -> None:
        pass

    def iteration_ended(self, line: dict[str, Any]) -> None:
        pass


class Driver:
    judgement: LoopJudgement

    def __init__(self, state: RunState, cancel: Cancel, watcher: Watcher) -> None:
        self.state, self.cancel, self.watcher = state, cancel, watcher
        self.root = Path(state.target_path)
        self._agent_cli = load_agent(state.host)
        self.cost_of_turn = 0.0
        self.diff_size: DiffSize | None = None
        self._zero = time.monotonic() - state.elapsed_seconds
        keep_newest(os.path.dirname(state.pin_folder), _KEPT_PINS, but=state.run_id)
        self._gate = PinnedGate(self.root, state.pin_folder, cancel, watcher)
        # A session without totals was begun by servo.
        totals: dict[str, Any] = state.session_totals or {"is_started": True, "cost_usd": None}
        self.session = AgentSession(state.current_session_id, **totals) if state.current_session_id else AgentSession()
        self._since = time.monotonic()

    @property
    def weakenings(self) -> list[Finding]:
        return self.judgement.weakenings if self.state.guard == "block" else []

    @cached_property
    def _variables(self) -> dict[str, str]:
        return agent_variables(self.root, gate_time_limit(self.judgement.config))

    def prepare(self) -> Ending | None:
        """A gate that cannot judge is found out before anything is spent."""
        self.checkpoint(None)
        self.watcher.say("running the checks")
        return self._take(self._gate.begin(holds_later_runs=self.state.guard == "block"))

    def judge(self) -> Ending | None:
        return self._take(self._gate.judge())

    def request(self, prompt: str, more_tools: Sequence[str] = ()) -> Request:
        """For the agent that edits."""
        state = self.state
        if self.session.id is None:
            self.session.id = self._agent_cli.new_session_id()
        allowed = [*allowed_tools(self.root, self.judgement.config.all_checks), *state.allow_tools, *more_tools]
        return Request(
            prompt,
            self.root,
            self.session,
            model=state.model,
            allowed_tools=allowed,
            denied_tools=DENIED_TOOLS,
            permission_mode=state.permission_mode,
            budget_usd=state.limits.left("cost_usd"),
            max_turns=state.max_turns,
            wait_seconds=state.limits.seconds_left or 0,
            env=self._variables,
            on_activity=lambda line: self.watcher.say(f"  {line}"),
        )

    def judge_session(self) -> AgentSession:
        """A new one, unless a kill cut the last one short: going on with that brings its spend to light."""
        state = self.state
        if state.uncounted_judge_session:
            return AgentSession(state.uncounted_judge_session, is_started=True)
        state.uncounted_judge_session = self._agent_cli.new_session_id()
        return AgentSession(state.uncounted_judge_session)

    def outcome(self, passed: Ending, answer: Answer, concession: str | None) -> Ending | None:
        """For a turn that weakened nothing. `concession` is why the agent says that it cannot go on."""
        is_green, has_changed = self.judgement.result.status == "pass", self.judgement.has_changed
        # Checks that passed all along make up neither for a denied edit nor for a task that was not done.
        if not has_changed and any(not is_green or rule.startswith("Edit") for rule in answer.denials):
            return denied(answer.denials)
        if is_green and (has_changed or concession is None):
            return replace(passed, message=_UNTOUCHED) if self.judgement.is_untouched else passed
        if concession is not None:
            return Ending("agent_blocked", f"The agent cannot go on: {one_line(concession, 700)}")
        return over_budget(self.state) if answer.cap == "budget" else None

    def call(self, request: Request, cancel: Cancel | None = None) -> Answer:
        self.cost_of_turn = 0.0
        # From here on the session may exist, whatever becomes of us. If it does not, a resume begins a new one.
        self._save(replace(self.session, is_started=True) if request.session is self.session else self.session)
        spent = partial(self._spent, request.session)
        return call_with_retries(self._agent_cli, request, agent_time_limit(), cancel or self.cancel, spent)

    def last_scores(self) -> dict[str, Any]:
        gate = self.state.last_oracle_json or {}
        return {
            "final_oracle_status": gate.get("status"),
            "oracle_composite": gate.get("composite"),
            "oracle_threshold": gate.get("threshold"),
        }

    def log(self, action: str, why: str, summary: str) -> None:
        checks = self.judgement.result.failed_checks if hasattr(self, "judgement") else []
        seconds, self._since = time.monotonic() - self._since, time.monotonic()
        logs = [check.log for check in checks if check.log]
        note_decision(str(self.root), "loop", action, why, summary, seconds, session=self.state.run_id, logs=logs)

    def checkpoint(self, ending: Ending | None) -> None:
        state = self.state
        if ending is None:
            state.end(None, None)
            self._save(self.session)
            return
        state.end(ending.reason, ending.message)
        self._save(self.session)
        if state.guard == "warn":
            accept_weakenings(self.root)
        with suppress(OSError):  # the ending stands, though its changes cannot be measured
            self.diff_size, findings = self._gate.conclude()
            state.others["guard_findings"] = findings[:_FAILURES_STORED]
            state.save()
        self._gate.leave()
        self.log("end", ending.reason, f"{state.run_id}: {ending.message}")

    def _take(self, judgement: LoopJudgement) -> Ending | None:
        if self.cancel.is_set():
            return INTERRUPTED
        self.judgement = judgement
        stored = self.state.last_oracle_json = judgement.result.to_json()
        for check in stored["checks"]:
            del check["failures"][_FAILURES_STORED:]
        self.state.others["guard_findings"] = [finding.message for finding in judgement.findings[:_FAILURES_STORED]]
        return not_judged(judgement.result) if judgement.result.status == "env_error" else None

    def _spent(self, session: AgentSession, answer: Answer) -> None:
        state = self.state
        self.cost_of_turn = add_cost(self.cost_of_turn, answer.cost_usd)
        state.cumulative_cost_usd = add_cost(state.cumulative_cost_usd, answer.cost_usd)
        state.uncounted_judge_session = None
        state.has_uncounted_spend |= answer.has_uncounted_spend
        state.cumulative_input_tokens += answer.input_tokens
        state.cumulative_output_tokens += answer.output_tokens
        # The CLI refuses an id that it has seen, but tells us when one that we resume is unknown.
        session.is_started |= session.id is not None and answer.trouble != "not_started"
        self._save(self.session)

    def _save(self, session: AgentSession) -> None:
        self.state.current_session_id = session.id
        self.state.elapsed_seconds = round(time.monotonic() - self._zero, 3)
        self.state.session_totals = {name: value for name, value in asdict(session).items() if name != "id"}
        self.state.save()
