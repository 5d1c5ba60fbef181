"""Works out what exactly would land, and on what."""

from oracle_hook.errors import Refusal
from oracle_hook.text import one_line
from oracle_hook.workflow.authority import Authority
from oracle_hook.workflow.model import Candidate, NotQualified, Requirement, Subject
from oracle_hook.workspace.export import refuse_large_work_tree
from oracle_hook.workspace.repo import Repo


def requirement_for(authority: Authority, repo: Repo, branch: str | None) -> Requirement:
    found = [each for each in authority.requirements(repo.identity) if branch in (None, each.branch)]
    if not found:
        where = f"{repo.folder}{f' on {one_line(branch, 100)}' if branch else ''}"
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


def candidate_for(repo: Repo, requirement: Requirement, revision: str) -> Candidate:
    (commit, own_tree), (base, base_tree) = repo.resolve(revision), tip_of(repo, requirement.branch)
    is_ahead = repo.is_ancestor(base, commit)
    is_landed = commit == base or (not is_ahead and repo.is_ancestor(commit, base))
    tree = own_tree if is_ahead else base_tree if is_landed else _merged(repo, requirement.branch, base, commit)
    subject = Subject(repo.identity, requirement.branch, base, tree, requirement.digest, requirement.epoch)
    return Candidate(subject, commit, own_tree, is_ahead, is_landed)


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
