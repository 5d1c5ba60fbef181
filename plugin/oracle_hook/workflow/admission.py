"""Whether a tree has its proof. `verify`, `approve`, `land` and the push hooks each ask afresh."""

import getpass
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from oracle_hook.workflow.authority import Authority
from oracle_hook.workflow.candidate import candidate_for, requirement_for
from oracle_hook.workflow.model import Candidate, NotQualified, Receipt, Subject, now
from oracle_hook.workspace.repo import Repo

CHECK_AGAIN = "Run `oracle-hook workflow check`."


def candidate_to_admit(authority: Authority, repo: Repo, branch: str | None, revision: str) -> Candidate:
    requirement = requirement_for(authority, repo, branch)
    try:
        return candidate_for(repo, requirement, revision)
    except NotQualified as conflict:
        receipts = authority.receipts(repo.resolve(revision)[1])
        if not any(each and each.subject.repository == repo.identity for each in receipts):
            raise
        message = f"The receipt is stale: {requirement.branch} has moved since the check. {conflict.message}"
        raise NotQualified("base_moved", message, conflict.next_action) from None


def current_receipt(authority: Authority, repo: Repo, candidate: Candidate) -> Receipt:
    """Raises NotQualified with the cause."""
    tip = candidate.subject.base

    def is_on_base(base: str) -> bool:
        # Once it has landed, the tip is the proven tree itself.
        return base == tip or (candidate.is_landed and repo.is_ancestor(base, tip))

    # The tip's receipt says nothing of the commits before it.
    trees = [candidate.own_tree] if candidate.is_landed else [candidate.own_tree, candidate.subject.tree]
    return matching_receipt(approved_first(authority, *trees), candidate.subject, is_on_base)


def approved_first(authority: Authority, *trees: str) -> list[Receipt | None]:
    """A tree that is checked again after it has landed has a second receipt, which must not hide the approval."""
    return sorted(authority.receipts(*trees), key=lambda each: not (each and authority.approval(each)))


def matching_receipt(receipts: Sequence[Receipt | None], wanted: Subject, is_on_base: Callable[[str], bool]) -> Receipt:
    signed = [receipt for receipt in receipts if receipt]
    ours = [
        each for each in signed if (each.subject.repository, each.subject.branch) == (wanted.repository, wanted.branch)
    ]
    in_force = [each for each in ours if replace(each.subject, base=wanted.base, tree=wanted.tree) == wanted]
    for receipt in in_force:
        if receipt.subject.tree == wanted.tree and is_on_base(receipt.subject.base):
            return receipt
    tree = f"tree {wanted.tree[:12]}"
    causes = (
        (len(signed) < len(receipts), "receipt_invalid", f"The receipt for {tree} is not as it was signed."),
        (in_force, "base_moved", f"The receipt is stale: {wanted.branch} has moved since the check."),
        (
            ours,
            "policy_changed",
            f"The receipt is stale: the requirement was replaced, and is now at epoch {wanted.epoch}.",
        ),
        (signed, "receipt_foreign", f"The only receipt for {tree} is from another repository or branch."),
        (True, "receipt_missing", f"There is no receipt for {tree}; one changed byte makes a new tree."),
    )
    raise next(NotQualified(reason, message, CHECK_AGAIN) for applies, reason, message in causes if applies)


def current_approval(authority: Authority, receipt: Receipt) -> dict[str, Any]:
    if approval := authority.approval(receipt):
        return approval
    raise NotQualified(
        "approval_missing",
        f"Nobody has approved receipt {receipt.id}.",
        "A person reviews the change, and runs `oracle-hook workflow approve`.",
    )


def approve(authority: Authority, repo: Repo, receipt: Receipt) -> dict[str, Any]:
    approval = authority.approval(receipt)
    if approval is None:
        approval = {"receipt": receipt.id, "by": _approver(repo), "at": now()}
        authority.save_approval(approval)
    return approval


def _approver(repo: Repo) -> str:
    with suppress(OSError, KeyError):
        return repo.attempt("config", "user.email").text or getpass.getuser()
    return "unknown"
