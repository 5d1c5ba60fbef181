"""`workflow configure`, `require` and `protect`."""

import argparse
from typing import Any

from oracle_hook.documents import read_document
from oracle_hook.errors import Refusal
from oracle_hook.workflow import protect as hooks
from oracle_hook.workflow.answers import Answer, answer
from oracle_hook.workflow.authority import open_authority
from oracle_hook.workflow.requirement import install_requirement, starter_definition
from oracle_hook.workspace.locate import find_target
from oracle_hook.workspace.repo import Repo


def configure(arguments: argparse.Namespace) -> Answer:
    if bool(arguments.skill) != bool(arguments.review_path) or (arguments.model and not arguments.skill):
        raise Refusal("usage", "A review needs both --skill and --review-path; give both, or for tests alone neither.")
    repo = Repo.at(find_target(arguments.target))
    model = "sonnet" if arguments.model is None else arguments.model
    definition = starter_definition(
        repo, arguments.branch, arguments.runner, arguments.skill, arguments.review_path, model
    )
    return _install(repo, definition, arguments.replace)


def require(arguments: argparse.Namespace) -> Answer:
    repo = Repo.at(find_target(arguments.target))
    return _install(repo, read_document(arguments.definition, "definition_invalid"), arguments.replace)


def protect(arguments: argparse.Namespace) -> Answer:
    repo = Repo.at(find_target(arguments.target))
    if arguments.remove:
        removed = hooks.unprotect(repo)
        return answer("unprotected", f"Our hook was taken out of {removed}." if removed else "We had no hook here.")
    with open_authority() as authority:
        hook, earlier = hooks.protect(authority, repo)
    message = f"{hook} now refuses a push without a receipt and an approval." + (
        f" It then runs {earlier}." if earlier else ""
    )
    return answer("protected", message, hook=str(hook), earlier_hook=earlier and str(earlier))


def _install(repo: Repo, definition: Any, may_replace: bool) -> Answer:
    requirement, is_new = install_requirement(repo, definition, may_replace)
    names = ", ".join(step["id"] for step in requirement.steps if step["required"])
    pinned = f" Pinned as committed there: {', '.join(requirement.pinned_files)}." if requirement.pinned_files else ""
    return answer(
        "configured" if is_new else "unchanged",
        f"{requirement.branch} requires {names}, at epoch {requirement.epoch}.{pinned}",
        repository=requirement.repository,
        branch=requirement.branch,
        requirement_digest=requirement.digest,
        epoch=requirement.epoch,
        pinned_files=requirement.pinned_files,
        next_action="Make a change, and run `oracle-hook workflow check`.",
    )
