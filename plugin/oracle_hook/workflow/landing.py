"""Moves the branch, by compare-and-swap."""

from typing import NamedTuple

from oracle_hook.errors import Refusal
from oracle_hook.text import one_line
from oracle_hook.workflow.admission import CHECK_AGAIN, tip_of
from oracle_hook.workflow.model import LandingCandidate, NotQualified, Receipt
from oracle_hook.workspace.repo import Repo


class _Update(NamedTuple):
    steps: list[list[str]]
    by_hand: str


def land(repo: Repo, candidate: LandingCandidate, receipt: Receipt) -> str:
    """Returns the branch's new tip. A work tree that has the branch checked out is brought along."""
    branch, base, tree = candidate.subject.branch, candidate.subject.base, candidate.subject.tree
    if candidate.is_landed:
        raise NotQualified(
            "already_landed", f"{candidate.revision[:12]} is already on {branch}.", "Nothing is left to do."
        )
    commit = candidate.revision
    if not candidate.is_ahead:
        commit = repo.commit_tree(tree, [base, commit], f"Merge {commit[:12]} into {branch}\n\nReceipt: {receipt.id}")
    checkout = _checkout_of(repo, branch)
    update = _plan_update(checkout, branch, base, tree) if checkout else _Update([], "")
    swap = repo.as_someone().attempt(
        "update-ref", "-m", f"land receipt {receipt.id}", f"refs/heads/{branch}", commit, base
    )
    if swap.exit_code and tip_of(repo, branch)[0] != base:
        raise NotQualified("base_moved", f"{branch} moved while this was landing.", CHECK_AGAIN)
    if swap.exit_code:
        raise Refusal("git_failed", f"{branch} cannot be moved ({swap.complaint}); fix that, and land again.")
    for words in update.steps:
        if checkout and (updated := checkout.attempt(*words)).exit_code:
            raise Refusal(
                "git_failed",
                f"It has landed, but {checkout.folder} was not updated ({updated.complaint}); "
                f"fix that, then run `{update.by_hand}` there.",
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


def _plan_update(checkout: Repo, branch: str, base: str, tree: str) -> _Update:
    with checkout.leaving_no_trace() as reader:
        is_own_checkpoint = reader.working_tree() == tree
    if is_own_checkpoint:
        _refuse_to_unstage(checkout, base, tree)
        checkout.git("read-tree", "-n", "-i", "--reset", tree)
        # An empty file after `git add -N` keeps that mark through a reset, and would look deleted.
        return _Update([["read-tree", "-i", "--reset", tree], ["add", "--update"]], "git reset")
    checkout.attempt("update-index", "-q", "--refresh")
    if (trial := checkout.attempt("read-tree", "-n", "-m", "-u", base, tree)).exit_code:
        raise Refusal(
            "checkout_dirty",
            f"{branch} is checked out in {checkout.folder}, where landing would overwrite changes ({trial.complaint}); "
            "commit or stash them, or switch branch there.",
        )
    return _Update([["read-tree", "-m", "-u", base, tree]], f"git read-tree -m -u {base[:12]} {branch}")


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
