"""The goal driver: Claude Code's `/goal` keeps the agent going, and our own last run of the gate gives the verdict."""

import shlex
import sys
from dataclasses import replace
from typing import Any

from oracle_hook.agents.base import Answer
from oracle_hook.gate.concession import concession_in
from oracle_hook.loop import endings
from oracle_hook.loop.brakes import ceiling, over_budget
from oracle_hook.loop.engine import Ending
from oracle_hook.loop.goal_prompt import fits, goal_prompt
from oracle_hook.loop.permissions import command_rules
from oracle_hook.loop.run import Run
from oracle_hook.loop.vendor import vendor_for_run
from oracle_hook.sentinel import PASS_WORDS
from oracle_hook.text import counted, one_line

TURNS_PER_ROUND = 50
_LONG_TASK = "It is too long to repeat here: see `# Task` in the system prompt."


class GoalDriver(Run):
    _answer = Answer()
    _first = Answer()  # the /goal call; a second one only undoes a weakening
    _calls = 0

    def check_rails(self) -> Ending | None:
        has_room = not ceiling(self.state) and self.state.iteration_count < self.state.max_iterations
        return endings.weakened(self.weakenings) if self._calls and not has_room else None

    def run_turn(self) -> Ending | None:
        state = self.state
        gate = shlex.join([sys.executable, vendor_for_run(self.root, state.folder), ".", "--json", "--sentinel"])
        prompt, addition = goal_prompt(state.prompt, gate), None
        if not fits(prompt):
            prompt, addition = goal_prompt(_LONG_TASK, gate), f"# Task\n\n{state.prompt}"
        if self._calls:
            prompt = self.judgement.evidence()
        self.watcher.say(
            "undoing a weakened check" if self._calls else f"/goal, for up to {counted(state.max_iterations, 'round')}"
        )
        request = self.request(prompt, command_rules(gate))
        rounds = 1 if self._calls else state.max_iterations
        request = replace(request, system_addition=addition, max_rounds=rounds, on_round=self._count_round)
        state.last_oracle_json = None  # it says nothing of what the agent is about to do
        answer = self._answer = self.call(request)
        self._first = self._first if self._calls else answer
        self._calls += 1
        state.iteration_count += answer.cap != "rounds" and not answer.trouble
        # The CLI reports a refusal as a success in which the model was never called.
        if answer.result.get("num_turns") == 0 and not answer.result.get("is_error"):
            state.iteration_count = 0
            return Ending(
                "goal_unavailable", f"`claude` refused /goal ({one_line(answer.text, 300)}); use --driver loop.", 2
            )
        return endings.after_trouble(state.host, answer)

    def evaluate(self) -> Ending | None:
        if ending := self.judge():
            return ending
        answer = self._answer
        if self.weakenings:
            return endings.weakened(self.weakenings) if self._calls > 1 else None
        is_green = self.judgement.result.status == "pass"
        if _shows_pass(answer) and not is_green:
            message = (
                "The transcript shows a pass, but the checks fail; do not trust this run, and look at its changes."
            )
            return Ending("oracle_disagreement", message, 2)
        if self.was_held_back(answer):
            return endings.denied(answer.denials)
        reason = concession_in(answer.last_words)
        if is_green and not (reason and not self.judgement.has_changed):
            return Ending("oracle_pass", "The checks pass.", is_pass=True)
        if reason:
            return Ending("agent_blocked", f"The agent cannot go on: {one_line(reason, 700)}")
        if answer.cap == "budget":
            return over_budget(self.state)
        if answer.cap:
            requests = f"{counted(self.state.max_turns or 0, 'model request')} (--max-turns)"
            what = counted(self.state.max_iterations, "round") if answer.cap == "rounds" else requests
            return Ending("iteration_cap_reached", f"The checks did not pass in {what}.", cause=answer.cap)
        return Ending("oracle_below_threshold", "The agent stopped, and the checks fail; give it a sharper prompt.")

    def checkpoint(self, ending: Ending | None) -> None:
        self.state.others |= self._results() | {"terminal_reason": ending.reason if ending else None}
        super().checkpoint(ending)

    def summary(self) -> dict[str, Any]:
        caps = {name: getattr(self.state, name) for name in ("max_iterations", "max_turns", "cost_ceiling_usd")}
        return {"iterations_completed": self.state.iteration_count, **caps, **self._results()}

    def _count_round(self) -> None:
        self.state.iteration_count += 1
        self.watcher.say(f"round {self.state.iteration_count} of {self.state.max_iterations}: the goal is not met")
        self.state.save()

    def _results(self) -> dict[str, Any]:
        result, gate = self._first.result, self.state.last_oracle_json or {}
        return {
            "subtype": result.get("subtype"),
            "claude_terminal_reason": result.get("terminal_reason"),
            "num_turns": result.get("num_turns"),
            "transcript_showed_pass": _shows_pass(self._first),
            "final_oracle_status": gate.get("status"),
            "oracle_composite": gate.get("composite"),
            "oracle_threshold": gate.get("threshold"),
        }


def _shows_pass(answer: Answer) -> bool:
    return (answer.sentinel or "").startswith(PASS_WORDS)
