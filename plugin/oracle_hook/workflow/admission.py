"""What exactly would land, whether it has its proof, and the landing itself.

A revision merged with its branch's tip is a candidate. A receipt holds for it only if the repository, the branch, the
tip, the resulting tree and the requirement are all as they were at the check. `verify`, `approve`, `land` and a push
each ask afresh.
"""

import getpass
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.text import one_line
from oracle_hook.workflow.authority import Authority, LandingCandidate, NotQualified, Receipt, Requirement, Subject, now
from oracle_hook.workspace.export import refuse_large_work_tree
from oracle_hook.workspace.repo import Repo

CHECK_AGAIN = "Run `oracle-hook workflow check`."


def requirement_for(authority: Authority, repo: Repo, branch: str | None) -> Requirement:
    found = [each for each in authority.requirements(repo.identity) if branch in (None, each.branch)]
    if not found:
        where = f"{repo.folder} on {one_line(branch, 100)}" if branch else repo.folder
        raise Refusal("requirement_missing", f"{where} has no requirement; run `oracle-hook workflow configure`.")
    if len(found) > 1:
        names = ", ".join(each.branch for each in found)
        raise Refusal("usage", f"Several branches have a requirement ({names}); choose one with --branch.")
    return found[0]


def tip_of(repo: Repo, branch: str) -> tuple[str, str]:
    """Its commit and tree. The name is matched whole: neither `main~1` nor a tag called refs/heads/main will do."""
    ref = f"refs/heads/{branch}"
    for line in repo.git("for-each-ref", "--format=%(objectname) %(tree) %(refname)", ref).text.split("\n"):
        commit, tree, name = [*line.split(" "), "", ""][:3]
        if name == ref:
            return commit, tree
    raise Refusal(
        "branch_missing", f"{repo.folder} has no branch {one_line(branch, 100)!r}; create it, or name another."
    )


def checkpoint(repo: Repo) -> str:
    """A commit of the work tree as it is: HEAD, if that is the same. No ref, index or file changes."""
    if repo.is_bare:
        raise Refusal("usage", f"{repo.folder} is bare, so it has no work tree; name a commit with --rev.")
    refuse_large_work_tree(repo)
    (head, head_tree), tree = repo.resolve("HEAD"), repo.working_tree()
    if tree == head_tree:
        return head
    # HEAD's date, so that the same bytes give the same commit.
    date = repo.git("show", "-s", "--no-show-signature", "--format=%cI", head).text
    return repo.with_env(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date).commit_tree(tree, [head], "Checkpoint")


def candidate_for(repo: Repo, requirement: Requirement, revision: str) -> LandingCandidate:
    (commit, own_tree), (base, base_tree) = repo.resolve(revision), tip_of(repo, requirement.branch)
    is_ahead = repo.is_ancestor(base, commit)
    is_landed = commit == base or (not is_ahead and repo.is_ancestor(commit, base))
    if is_ahead:
        tree = own_tree
    elif is_landed:
        tree = base_tree
    else:
        tree = _merged(repo, requirement.branch, base, commit)
    subject = Subject(repo.identity, requirement.branch, base, tree, requirement.digest, requirement.epoch)
    return LandingCandidate(subject, commit, own_tree, is_ahead, is_landed)


def _merged(repo: Repo, branch: str, base: str, commit: str) -> str:
    merge = repo.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", base, commit)
    tree, *conflicts = merge.text.split("\0")
    if merge.exit_code == 0:
        return tree
    if merge.exit_code != 1:
        raise Refusal(
            "git_failed", f"git cannot merge it with {branch} ({merge.complaint}); rebase it, or use git 2.38 or later."
        )
    names = one_line(", ".join(filter(None, conflicts)), 400)
    raise NotQualified(
        "merge_conflict", f"It conflicts with {branch} in {names}.", f"Merge {branch} into it, and check again."
    )


def candidate_to_admit(authority: Authority, repo: Repo, branch: str | None, revision: str) -> LandingCandidate:
    requirement = requirement_for(authority, repo, branch)
    try:
        return candidate_for(repo, requirement, revision)
    except NotQualified as conflict:
        receipts = authority.receipts(repo.resolve(revision)[1])
        if not any(each and each.subject.repository == repo.identity for each in receipts):
            raise
        message = f"The receipt is stale: {requirement.branch} has moved since the check. {conflict.message}"
        raise NotQualified("base_moved", message, conflict.next_action) from None


def current_receipt(authority: Authority, repo: Repo, candidate: LandingCandidate) -> Receipt:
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
    if len(signed) < len(receipts):
        reason, message = "receipt_invalid", f"The receipt for {tree} is not as it was signed."
    elif in_force:
        reason, message = "base_moved", f"The receipt is stale: {wanted.branch} has moved since the check."
    elif ours:
        reason = "policy_changed"
        message = f"The receipt is stale: the requirement was replaced, and is now at epoch {wanted.epoch}."
    elif signed:
        reason, message = "receipt_foreign", f"The only receipt for {tree} is from another repository or branch."
    else:
        reason, message = "receipt_missing", f"There is no receipt for {tree}; one changed byte makes a new tree."
    raise NotQualified(reason, message, CHECK_AGAIN)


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


def land(repo: Repo, candidate: LandingCandidate, receipt: Receipt) -> str:
    """Moves the branch by compare-and-swap, and returns its tip. A work tree that has it checked out follows."""
    branch, base, tree = candidate.subject.branch, candidate.subject.base, candidate.subject.tree
    if candidate.is_landed:
        raise NotQualified(
            "already_landed", f"{candidate.revision[:12]} is already on {branch}.", "Nothing is left to do."
        )
    commit = candidate.revision
    if not candidate.is_ahead:
        commit = repo.commit_tree(tree, [base, commit], f"Merge {commit[:12]} into {branch}\n\nReceipt: {receipt.id}")
    checkout = _checkout_of(repo, branch)
    steps, by_hand = _plan_update(checkout, branch, base, tree) if checkout else ([], "")
    swap = repo.as_someone().attempt(
        "update-ref", "-m", f"land receipt {receipt.id}", f"refs/heads/{branch}", commit, base
    )
    if swap.exit_code and tip_of(repo, branch)[0] != base:
        raise NotQualified("base_moved", f"{branch} moved while this was landing.", CHECK_AGAIN)
    if swap.exit_code:
        raise Refusal("git_failed", f"{branch} cannot be moved ({swap.complaint}); fix that, and land again.")
    for words in steps:
        if checkout and (updated := checkout.attempt(*words)).exit_code:
            raise Refusal(
                "git_failed",
                f"It has landed, but {checkout.folder} was not updated ({updated.complaint}); "
                f"fix that, then run `{by_hand}` there.",
            )
    return commit


def is_checkpoint_of_head(repo: Repo, candidate: LandingCandidate) -> bool:
    """Then the edits that landed are still uncommitted here, and the next edit would conflict with them."""
    head, parent = (repo.commit_and_tree(name) for name in ("HEAD", f"{candidate.revision}^"))
    if repo.is_bare or head is None or head != parent:
        return False
    with repo.leaving_no_trace() as reader:
        return reader.working_tree() == candidate.own_tree


def _checkout_of(repo: Repo, branch: str) -> Repo | None:
    for block in repo.git("worktree", "list", "--porcelain", "-z").text.split("\0\0"):
        first, *facts = block.split("\0")
        if f"branch refs/heads/{branch}" in facts and not any(fact.startswith("prunable") for fact in facts):
            return Repo(first.removeprefix("worktree "), repo.identity)
    return None


def _plan_update(checkout: Repo, branch: str, base: str, tree: str) -> tuple[list[list[str]], str]:
    """The git commands that bring the checkout along, and the one that a person runs if they fail."""
    with checkout.leaving_no_trace() as reader:
        is_own_checkpoint = reader.working_tree() == tree
    if is_own_checkpoint:
        _refuse_to_unstage(checkout, base, tree)
        checkout.git("read-tree", "-n", "-i", "--reset", tree)
        # An empty file after `git add -N` keeps that mark through a reset, and would look deleted.
        return [["read-tree", "-i", "--reset", tree], ["add", "--update"]], "git reset"
    checkout.attempt("update-index", "-q", "--refresh")
    if (trial := checkout.attempt("read-tree", "-n", "-m", "-u", base, tree)).exit_code:
        raise Refusal(
            "checkout_dirty",
            f"{branch} is checked out in {checkout.folder}, where landing would overwrite changes ({trial.complaint}); "
            "commit or stash them, or switch branch there.",
        )
    return [["read-tree", "-m", "-u", base, tree]], f"git read-tree -m -u {base[:12]} {branch}"


def _refuse_to_unstage(checkout: Repo, base: str, tree: str) -> None:
    """A staged version that is neither the old one nor the one that lands is kept nowhere else."""
    if checkout.git("ls-files", "--unmerged").output:
        raise Refusal("checkout_dirty", f"{checkout.folder} has a conflict; `git add` the files once it is resolved.")
    words = ("diff-index", "--cached", "--ita-invisible-in-index", "--diff-filter=d", "--name-only", "-z")
    staged, unlike_landing = (set(checkout.git(*words, each).text.split("\0")) for each in (base, tree))
    if names := one_line(", ".join(sorted(staged & unlike_landing - {""})), 400):
        raise Refusal(
            "checkout_dirty",
            f"{checkout.folder} has another version of {names} staged, which landing would drop; "
            f"keep it with `git branch staged-{base[:7]} $(git commit-tree -m staged $(git write-tree))` "
            "if you want it, then `git add` the file.",
        )
