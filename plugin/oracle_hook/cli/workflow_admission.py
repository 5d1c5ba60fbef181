"""`workflow verify`, `approve`, `land` and `admit-push`."""

import argparse
import os
import sys
import time
from collections.abc import Callable

from oracle_hook.store.journal import note_decision
from oracle_hook.workflow import admission, landing, push
from oracle_hook.workflow.answers import Answer, answer, receipt_json, turned_away
from oracle_hook.workflow.authority import Authority, open_authority
from oracle_hook.workflow.model import Candidate, NotQualified, Receipt
from oracle_hook.workspace.locate import find_target
from oracle_hook.workspace.repo import Repo

# In `pre-receive`, the pushed objects are only to be found through these.
_QUARANTINE = ("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES")
_Act = Callable[[Authority, Repo, Candidate, Receipt], Answer]


def verify(arguments: argparse.Namespace) -> Answer:
    def act(authority: Authority, repo: Repo, candidate: Candidate, receipt: Receipt) -> Answer:
        return answer("qualified", f"Receipt {receipt.id} is current.", candidate, approval=authority.approval(receipt))

    with Repo.at(find_target(arguments.target)).leaving_no_trace() as repo, open_authority() as authority:
        return _with_receipt(authority, repo, arguments, act)


def approve(arguments: argparse.Namespace) -> Answer:
    def act(authority: Authority, repo: Repo, candidate: Candidate, receipt: Receipt) -> Answer:
        approval = admission.approve(authority, repo, receipt)
        # A tree that has landed and was checked again has a second receipt, which a push may need.
        for other in authority.receipts(receipt.subject.tree):
            if other and other.subject == candidate.subject:
                admission.approve(authority, repo, other)
        return answer(
            "approved", f"Receipt {receipt.id} is approved by {approval['by']}.", candidate, approval=approval
        )

    return _decide(arguments, act)


def land(arguments: argparse.Namespace) -> Answer:
    def act(authority: Authority, repo: Repo, candidate: Candidate, receipt: Receipt) -> Answer:
        approval = admission.current_approval(authority, receipt)
        commit = landing.land(repo, candidate, receipt)
        advice: Answer = {}
        if landing.is_checkpoint_of_head(repo, candidate):
            advice["next_action"] = f"Your own branch lacks what landed; `git reset {candidate.revision[:12]}` adds it."
        return answer(
            "landed",
            f"{candidate.subject.branch} is now at {commit[:12]}.",
            candidate,
            commit=commit,
            **advice,
            approval=approval,
        )

    return _decide(arguments, act)


def admit_push(arguments: argparse.Namespace) -> Answer:
    repo = Repo.at(
        arguments.target or os.getcwd(),
        {name: os.path.abspath(os.environ[name]) for name in _QUARANTINE if name in os.environ},
    )
    try:
        with open_authority() as authority:
            push.admit_push(
                authority, repo, [line for line in os.fsdecode(sys.stdin.buffer.read()).splitlines() if line]
            )
    except NotQualified as problem:
        return turned_away(problem, None) | {"message": f"The push is refused ({problem.reason}). {problem.message}"}
    return answer("admitted", "The push has its proof.")


def _decide(arguments: argparse.Namespace, act: _Act) -> Answer:
    """In one transaction, so that neither another landing nor a new requirement comes between the look and the act."""
    repo, began = Repo.at(find_target(arguments.target)), time.monotonic()
    with open_authority() as authority, authority.transaction():
        result = _with_receipt(authority, repo, arguments, act)
    why = result["reason"] or result["status"]
    note_decision(repo.folder, "workflow", arguments.action, why, result["message"], time.monotonic() - began)
    return result


def _with_receipt(authority: Authority, repo: Repo, arguments: argparse.Namespace, act: _Act) -> Answer:
    candidate = None
    try:
        candidate = admission.candidate_to_admit(authority, repo, arguments.branch, arguments.revision)
        receipt = admission.current_receipt(authority, repo, candidate)
        return act(authority, repo, candidate, receipt) | {"receipt": receipt_json(receipt)}
    except NotQualified as problem:
        return turned_away(problem, candidate)
