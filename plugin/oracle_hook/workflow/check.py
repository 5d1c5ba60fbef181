"""`workflow check`: runs the pinned graph on the tree that would land, for a receipt. It never approves or lands."""

import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.process.cancel import Cancel
from oracle_hook.sandbox.isolated import run_isolated
from oracle_hook.sandbox.recipe import Recipe
from oracle_hook.store.journal import note_decision
from oracle_hook.text import clip
from oracle_hook.workflow.admission import CHECK_AGAIN, approved_first, matching_receipt
from oracle_hook.workflow.authority import Authority, open_authority
from oracle_hook.workflow.candidate import candidate_for, checkpoint, requirement_for, tip_of
from oracle_hook.workflow.model import Candidate, NotQualified, Receipt, Requirement, Run, Step, now
from oracle_hook.workflow.requirement import refuse_authority_inside
from oracle_hook.workflow.review import Review, check_reviewer
from oracle_hook.workflow.review_input import read_sources
from oracle_hook.workflow.runs import claim, save_unless_cancelled
from oracle_hook.workspace.export import exported, list_tree
from oracle_hook.workspace.repo import Repo

_FAILURES_KEPT = 20
_MESSAGE_CHARACTERS = 1000
_OUTPUT_CHARACTERS = 4000
_FIX = "Fix that, and check again."


@dataclass(frozen=True)
class Options:
    branch: str | None = None
    revision: str | None = None  # None: the work tree
    claude: str | None = None
    rerun: bool = False


@dataclass
class Outcome:
    candidate: Candidate | None = None
    run: Run | None = None
    is_reused: bool = False
    receipt: Receipt | None = None
    problem: NotQualified | None = None


def check_workflow(repo: Repo, options: Options, cancel: Cancel) -> Outcome:
    refuse_authority_inside(repo)
    outcome, began = Outcome(), time.monotonic()
    with open_authority() as authority:
        try:
            _Check(authority, repo, options, cancel).fill(outcome)
        except NotQualified as problem:
            outcome.problem = problem
    why, summary = (
        (outcome.problem.reason, outcome.problem.message)
        if outcome.problem
        else ("qualified", "a receipt was recorded")
    )
    note_decision(repo.folder, "workflow", "check", why, summary, time.monotonic() - began)
    return outcome


class _Check:
    def __init__(self, authority: Authority, repo: Repo, options: Options, cancel: Cancel) -> None:
        self._authority, self._repo, self._options, self._cancel = authority, repo, options, cancel
        self._requirement: Requirement = requirement_for(authority, repo, options.branch)

    def fill(self, outcome: Outcome) -> None:
        repo, options = self._repo, self._options
        candidate = outcome.candidate = candidate_for(repo, self._requirement, options.revision or checkpoint(repo))
        with claim(self._authority, repo, candidate, options.rerun, self._cancel) as (run, is_new):
            outcome.run, outcome.is_reused = run, not is_new
            if is_new:
                self._run_graph(run)
        self._refuse_changed_pins(candidate)
        _refuse_unless_passed(run)
        if options.revision is None and repo.working_tree() != candidate.own_tree:
            raise NotQualified("workspace_changed", "The work tree changed during the run.", CHECK_AGAIN)
        if tip_of(repo, candidate.subject.branch)[0] != candidate.subject.base:
            raise NotQualified("base_moved", f"{candidate.subject.branch} moved during the run.", CHECK_AGAIN)
        outcome.receipt = self._record_receipt(candidate, run)

    def _run_graph(self, run: Run) -> None:
        save, steps = partial(save_unless_cancelled, self._authority, run), self._requirement.steps
        try:
            # Before the tests, so that a review which cannot be made is refused at once.
            sources = {
                step["id"]: read_sources(self._repo, run.subject.tree, step)
                for step in steps
                if step["type"] == "review"
            }
            for step in steps:
                passed = {each["id"] for each in run.steps if each["status"] == "passed"}
                result: dict[str, Any] = {key: step[key] for key in ("id", "type", "required")} | {"status": "skipped"}
                run.steps.append(result)
                if passed.issuperset(step["needs"]) and not self._cancel.is_set() and not run.holds_a_reservation:
                    result["status"] = "running"
                    save()
                    if step["type"] == "command":
                        result |= self._command(step, run.subject.tree)
                    else:
                        check_reviewer(self._options.claude)
                        Review(step, sources[step["id"]], result, save).run(self._options.claude, self._cancel)
            has_passed = all(each["status"] == "passed" for each in run.steps if each["required"])
            status = "interrupted" if self._cancel.is_set() else "passed" if has_passed else "failed"
        except Refusal as refusal:
            status, run.message = "error", refusal.message
            raise
        except BaseException:
            status = "error"
            raise
        finally:
            for result in run.steps:
                result["status"] = "error" if result["status"] == "running" else result["status"]
            run.status, run.ended_at = "unknown" if run.holds_a_reservation else status, now()
            save()

    def _command(self, step: Step, tree: str) -> dict[str, Any]:
        with exported(self._repo, tree) as copy:
            done = run_isolated(Recipe.from_json(step["recipe"]), copy, self._cancel)
        failures = [
            each.to_json() | {"message": clip(each.message, _MESSAGE_CHARACTERS)}
            for each in done.failures[:_FAILURES_KEPT]
        ]
        how = f"exited with {done.exit_code}"
        if done.limit_met:
            how = f"was stopped at {done.limit_met}"
        elif done.exit_code == 0:
            how = "exited with 0 before its tests had ended"
        problem = {} if done.has_passed else {"reason": "command_failed", "message": f"`{step['id']}` {how}."}
        return problem | {
            "status": "passed" if done.has_passed else "failed",
            "exit_code": done.exit_code,
            "duration_seconds": round(done.seconds, 3),
            "counts": done.counts and asdict(done.counts),
            "failures": failures,
            "failures_left_out": len(done.failures) - len(failures),
            "output": "" if done.has_passed else done.output_end[-_OUTPUT_CHARACTERS:],
        }

    def _refuse_changed_pins(self, candidate: Candidate) -> None:
        """The pinned bytes ran all the same. But a branch whose files misstate its requirement would mislead."""
        pinned = self._requirement.pinned_files
        base, landing = (
            list_tree(self._repo, tree, *pinned) if pinned else {}
            for tree in (candidate.subject.base, candidate.subject.tree)
        )
        for path, object_id in pinned.items():
            if landing.get(path) != base.get(path) and (path not in landing or landing[path].object_id != object_id):
                raise NotQualified(
                    "pinned_file_changed",
                    f"The change alters {path}, which the requirement pins; the pinned bytes were used.",
                    f"Restore {path}. Only `workflow configure --replace` changes a requirement.",
                )

    def _record_receipt(self, candidate: Candidate, run: Run) -> Receipt:
        authority, subject = self._authority, candidate.subject
        with authority.transaction():
            if requirement_for(authority, self._repo, subject.branch).epoch != subject.epoch:
                raise NotQualified("policy_changed", "The requirement was replaced during the run.", CHECK_AGAIN)
            with suppress(NotQualified):
                earlier = approved_first(authority, candidate.own_tree if candidate.is_landed else subject.tree)
                return matching_receipt(earlier, subject, subject.base.__eq__)
            receipt = Receipt(os.urandom(8).hex(), subject, candidate.revision, candidate.own_tree, run.id)
            authority.save_receipt(receipt)
        return receipt


def _refuse_unless_passed(run: Run) -> None:
    if run.status == "unknown":
        causes = "".join(f" {each['message']}" for each in run.steps if each.get("reason") == "review_outcome_unknown")
        raise NotQualified(
            "review_outcome_unknown",
            f"The outcome of a review call of run {run.id} is unknown, and it is not sent again.{causes}",
            f"A person runs `oracle-hook workflow cancel . {run.id}`, and then checks again.",
        )
    if run.status == "failed":
        step = next(
            each for each in run.steps if each["status"] == "failed" and (each["required"] or not _required_failed(run))
        )
        is_the_changes = step["reason"] in ("command_failed", "review_findings")
        raise NotQualified(step["reason"], step["message"], _FIX if is_the_changes else "Check again with --rerun.")
    if run.status != "passed":
        raise NotQualified(
            "cancelled" if run.status == "cancelled" else "interrupted", "The run did not finish.", CHECK_AGAIN
        )


def _required_failed(run: Run) -> bool:
    return any(each["required"] and each["status"] == "failed" for each in run.steps)
