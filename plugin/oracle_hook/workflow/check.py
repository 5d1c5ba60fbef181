"""`workflow check`: runs the pinned graph on the tree that would land, for a receipt. It never approves or lands."""

import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.gate.schedule import run_graph
from oracle_hook.process.runner import Cancel
from oracle_hook.results import CheckResult, Failure
from oracle_hook.sandbox.lending import run_with_loans
from oracle_hook.sandbox.recipe import Recipe
from oracle_hook.store.journal import note_decision
from oracle_hook.text import clip
from oracle_hook.workflow import admission
from oracle_hook.workflow.admission import CHECK_AGAIN
from oracle_hook.workflow.authority import (
    Authority,
    LandingCandidate,
    NotQualified,
    Receipt,
    Step,
    WorkflowRun,
    now,
    open_authority,
)
from oracle_hook.workflow.outcome import FIX_AND_CHECK, why_not_passed
from oracle_hook.workflow.requirement import refuse_authority_inside
from oracle_hook.workflow.review import Review, check_reviewer, read_sources
from oracle_hook.workflow.runs import claim, save_unless_cancelled
from oracle_hook.workspace.export import exported, list_tree
from oracle_hook.workspace.repo import Repo

_FAILURES_KEPT = 20
_MESSAGE_CHARACTERS = 1000
_OUTPUT_CHARACTERS = 4000


@dataclass(frozen=True)
class CheckOptions:
    branch: str | None = None
    revision: str | None = None  # None: the work tree
    claude: str | None = None
    rerun: bool = False


@dataclass
class Qualification:
    candidate: LandingCandidate | None = None
    run: WorkflowRun | None = None
    is_reused: bool = False
    receipt: Receipt | None = None
    problem: NotQualified | None = None


def check_workflow(repo: Repo, options: CheckOptions, cancel: Cancel) -> Qualification:
    refuse_authority_inside(repo)
    outcome, began = Qualification(), time.monotonic()
    with open_authority() as authority:
        try:
            _Qualifier(authority, repo, options, cancel).fill(outcome)
        except NotQualified as problem:
            outcome.problem = problem
        except Refusal as refusal:
            _log(repo, outcome.run, refusal, began)
            raise
    _log(repo, outcome.run, outcome.problem, began)
    return outcome


def _log(repo: Repo, run: WorkflowRun | None, problem: NotQualified | Refusal | None, began: float) -> None:
    """For a check that ended before it had a run, this is the only record."""
    why, summary = (problem.reason, problem.message) if problem else ("qualified", "a receipt was recorded")
    more = {"run_id": run.id if run else None, "next_action": _next_action(problem) if problem else None}
    note_decision(repo.folder, "workflow", "check", why, summary, time.monotonic() - began, **more)


def _next_action(problem: NotQualified | Refusal) -> str:
    return problem.next_action if isinstance(problem, NotQualified) else FIX_AND_CHECK


class _Qualifier:
    def __init__(self, authority: Authority, repo: Repo, options: CheckOptions, cancel: Cancel) -> None:
        self._authority, self._repo, self._options, self._cancel = authority, repo, options, cancel
        self._requirement = admission.requirement_for(authority, repo, options.branch)
        self._sources: dict[str, dict[str, str]] = {}  # what each review step is sent
        self._results: dict[str, CheckResult] = {}  # of the commands, for the guard

    def fill(self, outcome: Qualification) -> None:
        repo, options = self._repo, self._options
        revision = options.revision or admission.checkpoint(repo)
        candidate = outcome.candidate = admission.candidate_for(repo, self._requirement, revision)
        with claim(self._authority, repo, candidate, options.rerun, self._cancel) as (run, is_new):
            outcome.run, outcome.is_reused = run, not is_new
            if is_new:
                self._run_steps(run)
            try:
                outcome.receipt = self._qualify(candidate, run)
            except (NotQualified, Refusal) as problem:
                self._record_refusal(run, problem)
                raise

    def _qualify(self, candidate: LandingCandidate, run: WorkflowRun) -> Receipt:
        repo = self._repo
        self._refuse_changed_pins(candidate)
        if problem := why_not_passed(run):
            raise problem
        if self._options.revision is None and repo.working_tree() != candidate.own_tree:
            raise NotQualified("workspace_changed", "The work tree changed during the run.", CHECK_AGAIN)
        if admission.tip_of(repo, candidate.subject.branch)[0] != candidate.subject.base:
            raise NotQualified("base_moved", f"{candidate.subject.branch} moved during the run.", CHECK_AGAIN)
        return self._record_receipt(candidate, run)

    def _record_refusal(self, run: WorkflowRun, problem: NotQualified | Refusal) -> None:
        """The steps of any other run tell why it has no receipt."""
        if run.status == "passed":
            run.refusal = {"reason": problem.reason, "message": problem.message, "next_action": _next_action(problem)}
            save_unless_cancelled(self._authority, run)

    def _run_steps(self, run: WorkflowRun) -> None:
        steps = {step["id"]: step for step in self._requirement.steps}
        status, cancel = "error", Cancel(self._cancel)
        try:
            # Before the tests, so that a review which cannot be made is refused at once.
            for name, step in steps.items():
                if step["type"] == "review":
                    self._sources[name] = read_sources(self._repo, run.subject.base, run.subject.tree, step)
            run_graph(
                {name: step["needs"] for name, step in steps.items()},
                lambda name, needs: self._run_step(run, steps[name], all(needs), cancel),
                jobs=1,
                cancel=cancel,
                known={},
            )
            if self._cancel.is_set():
                status = "interrupted"
            elif all(result["status"] == "passed" for result in run.steps if result["required"]):
                status = "passed"
            else:
                status = "failed"
        except Refusal as refusal:
            run.message = refusal.message
            raise
        finally:
            for result in run.steps:
                if result["status"] == "running":
                    result["status"] = "error"
            run.status = "unknown" if run.reservations else status
            run.ended_at = now()
            save_unless_cancelled(self._authority, run)

    def _run_step(self, run: WorkflowRun, step: Step, needs_passed: bool, cancel: Cancel) -> bool:
        """Adds its result to the run, and says whether it passed."""
        result = {"id": step["id"], "type": step["type"], "required": step["required"], "status": "skipped"}
        run.steps.append(result)
        if not needs_passed or cancel.is_set() or run.reservations:
            return False
        result["status"] = "running"
        save = partial(save_unless_cancelled, self._authority, run)
        save()
        if step["type"] == "command":
            result |= self._command(step, run.subject.tree, cancel)
        else:
            check_reviewer(self._options.claude)
            Review(step, self._sources[step["id"]], result, save).run(self._options.claude, cancel)
        return bool(result["status"] == "passed")

    def _command(self, step: Step, tree: str, cancel: Cancel) -> dict[str, Any]:
        with exported(self._repo, tree) as copy:
            judged, execution = run_with_loans(Recipe.from_json(step["recipe"]), self._repo, copy, cancel)
        self._results[step["id"]] = judged
        kept, finished = judged.failures[:_FAILURES_KEPT], execution.finished
        result = {
            "status": "passed",
            "exit_code": finished.exit_code,
            "duration_seconds": round(judged.duration_seconds, 3),
            "counts": judged.counts and asdict(judged.counts),
            "failures": [_failure_json(each) for each in kept],
            "failures_left_out": len(judged.failures) - len(kept),
            "output": "",
        }
        if judged.status == "passed":
            return result
        if cancel.is_set():
            return {"status": "interrupted"}
        how = f"exited with {finished.exit_code}"
        if finished.limit_met:
            how = f"was stopped at {finished.limit_met}"
        elif finished.exit_code == 0:
            how += " before its tests had ended"
        problem = {"status": "failed", "reason": "command_failed", "message": f"`{step['id']}` {how}."}
        return result | problem | {"output": execution.output_end[-_OUTPUT_CHARACTERS:]}

    def _refuse_changed_pins(self, candidate: LandingCandidate) -> None:
        """The pinned bytes ran all the same. But a branch whose files misstate its requirement would mislead."""
        pinned = self._requirement.pinned_files
        if not pinned:
            return
        base = list_tree(self._repo, candidate.subject.base, *pinned)
        landing = list_tree(self._repo, candidate.subject.tree, *pinned)
        for path, object_id in pinned.items():
            if landing.get(path) != base.get(path) and (path not in landing or landing[path].object_id != object_id):
                raise NotQualified(
                    "pinned_file_changed",
                    f"The change alters {path}, which the requirement pins; the pinned bytes were used.",
                    f"Restore {path}. Only `workflow configure --replace` changes a requirement.",
                )

    def _record_receipt(self, candidate: LandingCandidate, run: WorkflowRun) -> Receipt:
        authority, subject = self._authority, candidate.subject
        new = Receipt(os.urandom(8).hex(), subject, candidate.revision, candidate.own_tree, run.id)
        new = admission.with_findings(authority, self._repo, new, self._results)
        with authority.transaction():
            if admission.requirement_for(authority, self._repo, subject.branch).epoch != subject.epoch:
                raise NotQualified("policy_changed", "The requirement was replaced during the run.", CHECK_AGAIN)
            with suppress(NotQualified):
                tree = candidate.own_tree if candidate.is_landed else subject.tree
                earlier = admission.approved_first(authority, tree)
                receipt = admission.matching_receipt(earlier, subject, lambda base: base == subject.base)
                return admission.with_findings(authority, self._repo, receipt)
            authority.save_receipt(new)
        return new


def _failure_json(failure: Failure) -> dict[str, Any]:
    return failure.to_json() | {"kind": failure.kind, "message": clip(failure.message, _MESSAGE_CHARACTERS)}
