"""What came of a run, why, and what to do next. A run's `status` speaks only of its steps, which may pass in vain."""

from typing import NamedTuple

from oracle_hook.store.files import is_held
from oracle_hook.workflow.admission import CHECK_AGAIN
from oracle_hook.workflow.authority import NotQualified, Receipt, WorkflowRun

FIX_AND_CHECK = "Fix that, and check again."


class Outcome(NamedTuple):
    outcome: str
    reason: str | None
    explanation: str
    next_action: str | None


def why_not_passed(run: WorkflowRun) -> NotQualified | None:
    if run.status == "passed":
        return None
    if run.status == "unknown":
        causes = "".join(f" {each['message']}" for each in run.steps if each.get("reason") == "review_outcome_unknown")
        return NotQualified(
            "review_outcome_unknown",
            f"The outcome of a review call of run {run.id} is unknown, and it is not sent again.{causes}",
            f"A person runs `oracle-hook workflow cancel . {run.id}`, and then checks again.",
        )
    if run.status == "failed":
        failed = [each for each in run.steps if each["status"] == "failed"]
        step = next((each for each in failed if each["required"]), failed[0])
        is_the_changes = step["reason"] in ("command_failed", "review_findings")
        next_action = FIX_AND_CHECK if is_the_changes else "Check again with --rerun."
        return NotQualified(step["reason"], step["message"], next_action)
    reason = "cancelled" if run.status == "cancelled" else "interrupted"
    return NotQualified(reason, "The run did not finish.", CHECK_AGAIN)


def without_receipt(run: WorkflowRun) -> Outcome:
    if run.status == "running" or (run.status == "passed" and is_held(run.lock_path)):
        return Outcome("running", None, "The check is under way.", None)
    if run.status == "error":
        return Outcome("error", None, run.message or "An error ended the run.", FIX_AND_CHECK)
    if problem := why_not_passed(run):
        outcome = "not_qualified" if run.status == "failed" else run.status
        explanation = " ".join(filter(None, [run.message, problem.message]))
        return Outcome(outcome, problem.reason, explanation, problem.next_action)
    if run.refusal:
        return Outcome("not_qualified", run.refusal["reason"], run.refusal["message"], run.refusal["next_action"])
    return Outcome("not_qualified", "receipt_missing", "Its steps passed, but it has no receipt.", CHECK_AGAIN)


def with_receipt(
    run: WorkflowRun,
    receipt: Receipt,
    *,
    is_landed: bool,
    base_is_current: bool,
    policy_is_current: bool,
    is_approved: bool,
) -> Outcome:
    branch = run.subject.branch
    if is_landed:
        return Outcome("landed", None, f"The tree that passed is in the history of {branch}.", None)
    if not base_is_current:
        return Outcome("stale", "base_moved", f"{branch} has moved or gone since the check.", CHECK_AGAIN)
    if not policy_is_current:
        return Outcome("stale", "policy_changed", "The requirement has changed since the check.", CHECK_AGAIN)
    revision = run.revision[:12]
    if is_approved:
        return Outcome("approved", None, "It may land.", f"Run `oracle-hook workflow land . {revision}`.")
    return Outcome("qualified", None, "It has a receipt, and waits for an approval.", how_to_approve(receipt, revision))


def how_to_approve(receipt: Receipt, arguments: str) -> str:
    command = f"oracle-hook workflow approve . {arguments}"
    if receipt.blocking_findings:
        return f"Restore the weakened check. If it is meant, a person runs `{command} --accept-findings`, then `land`."
    return f"A person reviews it, and runs `{command}`, then `land`."
