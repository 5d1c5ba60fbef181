"""A saved loop, as a job of the loop engine."""

import os
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from oracle_hook.agents import load_agent
from oracle_hook.agents.base import Answer, Request
from oracle_hook.agents.call import call_with_retries
from oracle_hook.config.model import Check, Config
from oracle_hook.errors import Refusal
from oracle_hook.gate.environment import OUR_SECRETS
from oracle_hook.gate.schedule import Progress
from oracle_hook.loop import endings
from oracle_hook.loop.engine import INTERRUPTED, Ending
from oracle_hook.loop.permissions import DENIED_TOOLS, allowed_tools, shell_time_limit, tool_variables
from oracle_hook.loop.pinned_gate import Judgement, PinnedGate, gate_time_limit
from oracle_hook.loop.preflight import only_run
from oracle_hook.loop.run import agent_time_limit
from oracle_hook.process.cancel import Cancel
from oracle_hook.saved import goals, prompts, rails
from oracle_hook.saved.definition import goal_command, host_and_model
from oracle_hook.saved.model import Iteration, Run, timestamp
from oracle_hook.saved.progress import recent_progress
from oracle_hook.saved.recorder import Recorder
from oracle_hook.saved.strict import recipe_for, refuse_what_cannot_be_copied, sandbox_for
from oracle_hook.saved.worktree import working_folder
from oracle_hook.text import clip, one_line

GOAL_MET = Ending("goal_met", "The goal is met.", is_pass=True)
_SUB_AGENT_TOOLS = ("Agent", "Task", "Workflow")


class SavedJob:
    _root: Path
    _iteration: Iteration

    def __init__(self, recorder: Recorder, cancel: Cancel, held: ExitStack) -> None:
        self._recorder, self._cancel, self._held = recorder, cancel, held
        self._run: Run = recorder.run
        self._loop = recorder.run.definition
        self._host, self._model = host_and_model(self._loop["model"])
        self._checks: list[Check] = []
        self._gate: PinnedGate | None = None
        self._judgement: Judgement | None = None
        self._denials: list[str] = []

    def prepare(self) -> Ending | None:
        if self._recorder.asked == "stop":
            return INTERRUPTED
        self._root = working_folder(self._run)
        if not self._root.is_dir():
            raise Refusal("target_missing", f"{self._root} does not exist; restore it, or edit the loop's `target`.")
        self._held.enter_context(only_run(self._root))
        if (command := goal_command(self._loop)) is None:
            return None
        # Under `strict` the agent may not run the command either, since it would do so outside the sandbox.
        if self._loop["execution_sandbox"] == "strict":
            self._run.recipe = self._run.recipe or recipe_for(self._loop, gate_time_limit(Config()))
            refuse_what_cannot_be_copied(self._root)
            check = Check("goal", command, sandbox=sandbox_for(self._run.recipe, self._root))
        else:
            self._checks = [check := Check("goal", command)]
        self._recorder.act("running the goal's command")
        config = Config([check])
        self._gate = PinnedGate(self._root, str(self._run.pin_folder), self._cancel, Progress(), lambda: config)
        self._judgement = self._gate.begin()
        if self._cancel.is_set():
            return INTERRUPTED
        is_unusable = self._judgement.result.status == "env_error" and not self._run.iteration_count
        return endings.not_judged(self._judgement.result) if is_unusable else None

    def check_rails(self) -> Ending | None:
        ending = rails.rail(self._run, self._recorder.asked == "pause")
        if ending and ending.reason in rails.LIMITS and self._judgement and self._judgement.weakenings:
            return _weakened(self._judgement)
        if ending is None:
            self._recorder.warn(rails.new_warnings(self._run))
        return ending

    def run_turn(self) -> Ending | None:
        run, done = self._run, self._recorder.iterations
        self._iteration, self._began = Iteration(run.iteration_count + 1, timestamp()), time.monotonic()
        self._recorder.act("the agent is working")
        focus = next((each.next_focus for each in reversed(done) if each.next_focus), None)
        prompt = prompts.work_prompt(run, recent_progress(done, self._recorder.context_window), focus, self._evidence())
        has_sub_agents = self._loop["multi_agent_enabled"]
        answer = self._ask(
            replace(
                self._request(prompt),
                system_addition=prompts.WORKER_RULES,
                allowed_tools=[
                    *allowed_tools(self._root, self._checks),
                    *self._loop["allowed_tools"],
                    *_SUB_AGENT_TOOLS[:2] * has_sub_agents,
                ],
                denied_tools=[*DENIED_TOOLS, *_SUB_AGENT_TOOLS * (not has_sub_agents)],
                env=tool_variables(self._root) | shell_time_limit(gate_time_limit(Config())),
            )
        )
        trouble = endings.after_trouble(self._host, answer)
        self._iteration.summary = "" if trouble else clip(answer.text or answer.last_words, 4000)
        self._iteration.error, self._denials = trouble.message if trouble else None, answer.denials
        return None

    def evaluate(self) -> Ending | None:
        was_weakened = bool(self._judgement and self._judgement.weakenings)
        verdict, iteration = self._verdict(), self._iteration
        if self._cancel.is_set():
            return INTERRUPTED
        findings = self._judgement.findings if self._judgement else []
        is_stuck = self._denials and not verdict.met and not (self._judgement and self._judgement.has_changed)
        if is_stuck:
            iteration.summary += (
                f"\nDenied, for want of these in `allowed_tools`: {one_line(', '.join(self._denials), 400)}"
            )
        had_turn = iteration.error is None
        iteration.error, iteration.findings = iteration.error or verdict.error, [each.message for each in findings[:10]]
        iteration.goal_met, iteration.score = verdict.met, verdict.score
        iteration.reasoning, iteration.next_focus = verdict.reasoning, verdict.next_focus
        iteration.duration_seconds = round(time.monotonic() - self._began, 3)
        self._recorder.add(iteration)
        if was_weakened and had_turn and self._judgement and self._judgement.weakenings:
            return _weakened(self._judgement)
        return GOAL_MET if verdict.met else None

    def checkpoint(self, ending: Ending | None) -> None:
        self._recorder.save()

    def _verdict(self) -> goals.GoalVerdict:
        if self._iteration.error:
            return goals.GoalVerdict(False, "The agent's turn failed, so the goal was not checked.")
        command = None
        if self._gate:
            self._recorder.act("running the goal's command")
            self._judgement = self._gate.judge()
            command = goals.command_verdict(self._judgement)
            if self._loop["goal"]["type"] == "verifiable" or self._cancel.is_set():
                return command
        self._recorder.act("the judge is reading")
        request = self._request(prompts.judge_prompt(self._run, self._iteration.summary, self._evidence()))
        judge = goals.judge_verdict(request, self._ask, self._host)
        return goals.both(command, judge) if command else judge

    def _evidence(self) -> str | None:
        judgement = self._judgement
        if judgement is None or judgement.result.status == "env_error":
            return None
        if self._checks:
            return judgement.evidence()
        return "\n".join(line for line in judgement.evidence().split("\n") if not line.startswith("Rerun: "))

    def _request(self, prompt: str) -> Request:
        """Each call is a new session, so the prompt is all that it knows, and stays bounded."""
        return Request(prompt, self._root, model=self._model, on_activity=self._recorder.act)

    def _ask(self, request: Request) -> Answer:
        request = replace(request, env={**request.env, **{name: "" for name in OUR_SECRETS if name in os.environ}})
        return call_with_retries(load_agent(self._host), request, agent_time_limit(), self._cancel, self._spent)

    def _spent(self, answer: Answer) -> None:
        tokens = answer.input_tokens + answer.output_tokens
        self._iteration.tokens += tokens
        self._iteration.cost_usd = round(self._iteration.cost_usd + answer.cost_usd, 9)
        self._run.tokens_used += tokens
        self._run.cost_usd = round(self._run.cost_usd + answer.cost_usd, 9)
        self._recorder.save()


def _weakened(judgement: Judgement) -> Ending:
    deeds = one_line(" ".join(finding.message for finding in judgement.weakenings[:3]), 700)
    return Ending("check_weakened", f"A check was weakened, and not restored: {deeds}", 2)
