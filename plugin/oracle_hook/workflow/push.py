"""Admission for `git push`."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from oracle_hook.errors import Refusal
from oracle_hook.workflow.admission import approved_first, current_approval, matching_receipt
from oracle_hook.workflow.authority import Authority
from oracle_hook.workflow.model import NotQualified, Requirement, Subject
from oracle_hook.workspace.repo import Repo


def admit_push(authority: Authority, repo: Repo, lines: Iterable[str]) -> None:
    """`lines` are what git gives `pre-push`, or `pre-receive`. Raises NotQualified."""
    requirements = {f"refs/heads/{each.branch}": each for each in authority.requirements(repo.identity)}
    if not requirements:
        raise Refusal(
            "requirement_missing",
            f"{repo.folder} is protected, but has no requirement; configure one, or run `workflow protect --remove`.",
        )
    for words in map(str.split, lines):
        old, new, ref = words if len(words) == 3 else (words[-1], words[-3], words[-2])
        if ref in requirements and old != new:
            _admit(authority, repo, requirements[ref], old if old.strip("0") else None, new)


def requirements_of_clones(authority: Authority, bare: Repo) -> list[Requirement]:
    """Of the repositories on this machine that have it as a remote."""
    return [each for each in authority.requirements() if bare.identity in _remotes(each.repository)]


def _admit(authority: Authority, repo: Repo, requirement: Requirement, old: str | None, new: str) -> None:
    branch = requirement.branch
    if not new.strip("0"):
        raise NotQualified("branch_protected", f"{branch} has a requirement, and may not be deleted.", "Leave it.")
    commit, tree = repo.resolve(new)
    # A bare repository has no work tree, so its clones make the checks, under the same requirement.
    clones = requirements_of_clones(authority, repo) if repo.is_bare else []
    same = [each for each in clones if (each.branch, each.digest) == (branch, requirement.digest)]
    receipts = [
        each
        for each in approved_first(authority, tree)
        if each is None or each.issued_at >= requirement.installed_at or not clones
    ]
    problems = []
    for each in [*same, requirement]:
        wanted = Subject(each.repository, branch, "", tree, each.digest, each.epoch)
        try:
            current_approval(authority, matching_receipt(receipts, wanted, partial(_is_between, repo, old, commit)))
            return
        except NotQualified as problem:
            problems.append(problem)
    raise min(problems, key=lambda problem: problem.reason == "receipt_foreign")


def _is_between(repo: Repo, old: str | None, new: str, base: str) -> bool:
    """The check saw all that the remote has, and the push keeps all that the check saw."""
    return (old is None or repo.is_ancestor(old, base)) and repo.is_ancestor(base, new)


def _remotes(git_folder: str) -> list[str]:
    with suppress(Refusal):
        lines = (
            Repo(git_folder, git_folder).git("config", "--get-regexp", r"^remote\..*\.(push)?url$").text.splitlines()
        )
        urls = [line.partition(" ")[2].removeprefix("file://") for line in lines]
        return [os.path.realpath(os.path.join(os.path.dirname(git_folder), url)) for url in urls]
    return []
