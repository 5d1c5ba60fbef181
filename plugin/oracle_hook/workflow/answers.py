"""A workflow's records as the JSON that commands and the dashboard show."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.workflow.authority import Authority
from oracle_hook.workflow.model import Candidate, NotQualified, Receipt, Run
from oracle_hook.workflow.runs import as_it_stands
from oracle_hook.workspace.repo import Repo

Answer = dict[str, Any]


def answer(status: str, message: str, candidate: Candidate | None = None, **more: Any) -> Answer:
    about = vars(candidate.subject) | {"revision": candidate.revision} if candidate else {}
    return {"schema_version": 1, "exit_code": 0, "status": status, "reason": None, "message": message, **about, **more}


def turned_away(problem: NotQualified, candidate: Candidate | None) -> Answer:
    why = {"exit_code": 1, "reason": problem.reason, "next_action": problem.next_action, "receipt": None}
    return answer("not_qualified", problem.message, candidate) | why


def receipt_json(receipt: Receipt) -> Answer:
    return {"id": receipt.id, **vars(receipt.subject), "run_id": receipt.run_id, "issued_at": receipt.issued_at}


def run_details(run: Run | None) -> Answer:
    steps = run.steps if run else []
    return {
        "run_id": run.id if run else None,
        "steps": steps,
        "failures": [{"step": step["id"], **each} for step in steps for each in step.get("failures", ())],
        "findings": [{"step": step["id"], **each} for step in steps for each in step.get("findings", ())],
    }


def list_runs(authority: Authority, repository: str | None, limit: int) -> list[Answer]:
    """With each run's freshness. That describes; only `verify` admits."""
    requirements = {(each.repository, each.branch): each for each in authority.requirements()}
    tips: dict[tuple[str, str], str | None] = {}
    listed = []
    for run in map(as_it_stands, authority.runs(repository, limit)):
        subject, place = run.subject, (run.subject.repository, run.subject.branch)
        if place not in tips:
            tips[place] = _tip(*place)
        receipt = next((each for each in authority.receipts(subject.tree) if each and each.subject == subject), None)
        facts = {key: value for key, value in asdict(run).items() if key not in ("id", "subject", "pid")}
        freshness = {
            "base_is_current": tips[place] == subject.base,
            "policy_is_current": place in requirements and requirements[place].epoch == subject.epoch,
        }
        proof = {"receipt_id": receipt and receipt.id, "is_approved": bool(receipt and authority.approval(receipt))}
        listed.append({**facts, **vars(subject), **run_details(run), **freshness, **proof})
    return listed


def _tip(repository: str, branch: str) -> str | None:
    with suppress(Refusal):
        return Repo(repository, repository).git("rev-parse", "--verify", f"refs/heads/{branch}").text
    return None
