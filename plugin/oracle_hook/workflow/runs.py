"""The life of a run, and the JSON in which commands and the dashboard show it.

A run is claimed, is alive while its process holds a lock, and ends, also by a kill or by `cancel`.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache, lru_cache
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.process.detach import stop_process
from oracle_hook.process.runner import Cancel
from oracle_hook.store.files import Lock, is_held, make_private_dirs, remove_if_present
from oracle_hook.text import one_line
from oracle_hook.workflow.authority import Authority, LandingCandidate, NotQualified, Receipt, Subject, WorkflowRun, now
from oracle_hook.workflow.outcome import with_receipt, without_receipt
from oracle_hook.workspace.repo import Repo

JsonAnswer = dict[str, Any]


@contextmanager
def claim(
    authority: Authority, repo: Repo, candidate: LandingCandidate, rerun: bool, cancel: Cancel
) -> Iterator[tuple[WorkflowRun, bool]]:
    """A new run to fill in, and True; or the earlier one that stands for it. Waits for one that is under way."""
    run_id = time.strftime("%Y%m%dT%H%M%S-", time.gmtime()) + os.urandom(4).hex()
    new = WorkflowRun(run_id, candidate.subject, candidate.revision, repo.folder, os.getpid())
    make_private_dirs(os.path.dirname(new.lock_path))
    try:
        with Lock(new.lock_path):
            while (run := _earlier_run_or(authority, new, rerun)).status == "running" and run is not new:
                if cancel.wait(0.2):
                    break
            yield run, run is new
    finally:
        remove_if_present(new.lock_path)


def with_true_status(run: WorkflowRun) -> WorkflowRun:
    """A run whose process has died still says `running`, and so does the step that it was in."""
    if run.status == "running":
        if is_held(run.lock_path):
            return run
        run = replace(run, status="unknown" if run.reservations else "interrupted", message="Its process was killed.")
    steps = [step | {"status": "interrupted"} if step["status"] == "running" else step for step in run.steps]
    return replace(run, steps=steps)


def save_unless_cancelled(authority: Authority, run: WorkflowRun) -> None:
    with authority.transaction():
        stored = authority.run(run.id)
        if stored and stored.status == "cancelled":
            run.cancel()
        authority.save_run(run)


def cancel_run(authority: Authority, repo: Repo, run_id: str | None) -> list[WorkflowRun]:
    """With no id, every run that is under way or holds a reservation."""
    with authority.transaction():
        runs = authority.runs(repo.identity, 1000) if run_id is None else [authority.run(run_id)]
        known = [run for run in runs if run and run.subject.repository == repo.identity]
        if run_id is not None and not known:
            raise Refusal(
                "run_missing", f"There is no run {one_line(run_id, 60)!r} here; see `oracle-hook workflow runs`."
            )
        cancelled = [run for run in known if run.status in ("running", "unknown")]
        for run in cancelled:
            run.cancel()
            run.ended_at = now()
            authority.save_run(run)
    for run in cancelled:
        if is_held(run.lock_path):
            stop_process(run.pid)
        else:
            remove_if_present(run.lock_path)
    return cancelled


def _earlier_run_or(authority: Authority, new: WorkflowRun, rerun: bool) -> WorkflowRun:
    with authority.transaction():
        if stored := authority.latest_run(new.subject):
            earlier = with_true_status(stored)
            if earlier.status in ("running", "unknown") or (earlier.status in ("passed", "failed") and not rerun):
                return earlier
            remove_if_present(earlier.lock_path)
        authority.save_run(new)
    return new


def answer(status: str, message: str, candidate: LandingCandidate | None = None, **more: Any) -> JsonAnswer:
    about = vars(candidate.subject) | {"revision": candidate.revision} if candidate else {}
    return {"schema_version": 1, "exit_code": 0, "status": status, "reason": None, "message": message, **about, **more}


def turned_away(problem: NotQualified, candidate: LandingCandidate | None) -> JsonAnswer:
    why = {"exit_code": 1, "reason": problem.reason, "next_action": problem.next_action, "receipt": None}
    return answer("not_qualified", problem.message, candidate) | why


def receipt_json(receipt: Receipt) -> JsonAnswer:
    facts = {"id": receipt.id, **vars(receipt.subject), "run_id": receipt.run_id, "issued_at": receipt.issued_at}
    return facts | _findings_json(receipt)


def _findings_json(receipt: Receipt | None) -> JsonAnswer:
    found, unreviewed = (receipt.guard_findings, receipt.unreviewed) if receipt else (None, None)
    return {"guard_findings": found or [], "unreviewed": unreviewed or []}


def cautions(authority: Authority, receipt: Receipt) -> JsonAnswer:
    """What a person should know before approving. A reviewer that is asked often enough will once find nothing."""
    warnings = [
        {"run_id": run.id, **finding}
        for run in authority.runs_of_tree(receipt.subject.repository, receipt.subject.tree)
        for finding in run_details(run)["findings"]
        if finding["severity"] != "note"
    ]
    return _findings_json(receipt) | {"earlier_warnings": warnings}


def run_details(run: WorkflowRun | None) -> JsonAnswer:
    steps = run.steps if run else []
    return {
        "run_id": run.id if run else None,
        "steps": steps,
        "failures": [{"step": step["id"], **each} for step in steps for each in step.get("failures", ())],
        "findings": [{"step": step["id"], **each} for step in steps for each in step.get("findings", ())],
    }


def list_runs(authority: Authority, repository: str | None, limit: int) -> list[JsonAnswer]:
    """With each run's outcome and freshness. That describes; only `verify` admits."""
    requirements = {(each.repository, each.branch): each for each in authority.requirements()}
    tip_of = cache(_tip)
    listed = []
    for run in map(with_true_status, authority.runs(repository, limit)):
        subject, place = run.subject, (run.subject.repository, run.subject.branch)
        receipt = next((each for each in authority.receipts(subject.tree) if each and each.subject == subject), None)
        facts = {key: value for key, value in asdict(run).items() if key not in ("id", "subject", "pid", "refusal")}
        freshness = {
            "base_is_current": tip_of(*place) == subject.base,
            "policy_is_current": place in requirements and requirements[place].epoch == subject.epoch,
        }
        is_approved = bool(receipt and authority.approval(receipt))
        if receipt and run.status == "passed":
            is_landed = _has_landed(subject, tip_of(*place))
            outcome = with_receipt(run, receipt, is_landed=is_landed, is_approved=is_approved, **freshness)
        else:
            outcome = without_receipt(run)
        proof = {"receipt_id": receipt and receipt.id, "is_approved": is_approved} | _findings_json(receipt)
        listed.append(facts | vars(subject) | run_details(run) | freshness | proof | outcome._asdict())
    return listed


@lru_cache(maxsize=1000)  # the dashboard asks every few seconds, and the answer for one tip never changes
def _has_landed(subject: Subject, tip: str) -> bool:
    """By its tree, since the same files may have landed as another commit."""
    repo = Repo(subject.repository, subject.repository)
    return bool(tip) and subject.tree in repo.attempt("rev-list", "--format=%T", tip, f"^{subject.base}^@").text.split()


def _tip(repository: str, branch: str) -> str:
    """Empty when the repository or the branch has gone."""
    return Repo(repository, repository).attempt("rev-parse", "--verify", f"refs/heads/{branch}").text
