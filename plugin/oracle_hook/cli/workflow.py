"""`oracle-hook workflow ...`: receipts. Each action answers with JSON, or on a terminal in a few lines.

`verify` runs in hooks and CI, so the gate, the reviewer and the schemas are imported only by the actions that use them.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Sequence
from typing import Any

from oracle_hook.cli.workflow_text import readable_lines
from oracle_hook.documents import read_document
from oracle_hook.errors import Refusal
from oracle_hook.process.runner import cancel_on_signals
from oracle_hook.store.journal import note_decision
from oracle_hook.text import counted, one_line
from oracle_hook.workflow import admission, landing, push
from oracle_hook.workflow.authority import Authority, LandingCandidate, NotQualified, Receipt, open_authority
from oracle_hook.workflow.runs import (
    JsonAnswer,
    answer,
    cancel_run,
    cautions,
    list_runs,
    receipt_json,
    run_details,
    turned_away,
)
from oracle_hook.workspace.locate import find_target
from oracle_hook.workspace.repo import Repo

# In `pre-receive`, the pushed objects are only to be found through these.
_QUARANTINE = ("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    add = {}
    for name, (_, summary) in _ACTIONS.items():
        add[name] = actions.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False).add_argument
        needs_more = name in ("require", "verify", "approve", "land")
        add[name]("target", nargs=None if needs_more else "?", metavar="TARGET", help="a folder of the repository")
        add[name]("--json", action="store_true", help="JSON on a terminal too")
    add["configure"]("--branch", help="the branch to guard (default: main, or else master)")
    add["configure"]("--runner", metavar="FILE", help="a recipe on that branch (default: the checks of oracle.toml)")
    add["configure"]("--setup", metavar="COMMAND", help="runs in the sandbox before each check, such as a build")
    for flag, what in (("--generated", "an ignored file or folder to copy in"), ("--read-only", "a folder to show")):
        add["configure"](flag, action="append", default=[], metavar="PATH", help=f"{what}, for the checks' sandbox")
    add["configure"]("--skill", metavar="FILE", help="the review's criteria, as committed on that branch")
    add["configure"](
        "--review-path", nargs="+", action="extend", default=[], metavar="PATH", help="the files to review"
    )
    add["configure"]("--review-changed", action="store_true", help="review the change's diff instead")
    add["configure"]("--model", help="the reviewer: a family or a full id (default: sonnet)")
    add["require"]("definition", metavar="FILE", help="the graph, as JSON")
    for name in ("configure", "require"):
        add[name]("--replace", action="store_true", help="change the requirement, which makes its receipts stale")
    add["check"]("--claude", metavar="PROGRAM", help="the reviewer's CLI (default: claude on PATH)")
    add["check"]("--rev", metavar="REV", help="check this commit instead of the work tree")
    add["check"]("--rerun", action="store_true", help="run again, although this tree has a finished run")
    add["runs"]("--limit", type=int, default=20, metavar="N", help="how many (default: %(default)s)")
    add["cancel"]("run_id", nargs="?", metavar="RUN", help="left out: all that are under way or unknown")
    for name in ("verify", "approve", "land"):
        add[name]("revision", metavar="REV", help="a commit, such as the `revision` that `check` gave")
    for name in ("check", "verify", "approve", "land"):
        add[name]("--branch", help="needed only where several have a requirement")
    add["approve"]("--accept-findings", action="store_true", help="although the change weakens a check")
    add["protect"]("--remove", action="store_true", help="take the hook out again")


def run(arguments: argparse.Namespace) -> int:
    result = _ACTIONS[arguments.action][0](arguments)
    if arguments.action != "admit-push":  # git would show it to the person who pushes
        if sys.stdout.isatty() and not arguments.json:
            print("\n".join(readable_lines(result)))
            return int(result["exit_code"])
        print(json.dumps(result), flush=True)
    if result["exit_code"] or sys.stderr.isatty():
        sentences = f"{one_line(result['message'], 1000)} {result.get('next_action', '')}"
        print(f"oracle-hook: {sentences}".rstrip(), file=sys.stderr)
    return int(result["exit_code"])


def configure(arguments: argparse.Namespace) -> JsonAnswer:
    from oracle_hook.workflow import starter

    _refuse_odd_options(arguments)
    target = find_target(arguments.target)
    repo, made_from = Repo.at(target), []
    branch = _usual_branch(repo) if arguments.branch is None else arguments.branch
    if arguments.runner:
        steps = [starter.runner_step(repo, arguments.runner)]
    else:
        steps, source = starter.config_steps(
            repo, target, branch, arguments.setup, arguments.generated, arguments.read_only
        )
        made_from.append(source)
    if arguments.review_path or arguments.review_changed:
        model = "sonnet" if arguments.model is None else arguments.model
        steps.append(starter.review_step(repo, arguments.skill, arguments.review_path, model, steps))
    definition = {"schema_version": 1, "branch": branch, "steps": steps}
    return _install(repo, definition, arguments.replace, made_from)


def _usual_branch(repo: Repo) -> str:
    return next((name for name in ("main", "master") if repo.commit_and_tree(f"refs/heads/{name}")), "main")


def _refuse_odd_options(arguments: argparse.Namespace) -> None:
    if arguments.runner and (arguments.setup or arguments.generated or arguments.read_only):
        raise Refusal("usage", "With --runner, put `setup`, `generated` and `read_only` in that recipe.")
    if arguments.review_changed:
        if arguments.review_path:
            raise Refusal(
                "usage", "A review reads the diff or a list of files; give --review-changed or --review-path."
            )
    elif bool(arguments.skill) != bool(arguments.review_path) or (arguments.model and not arguments.skill):
        raise Refusal(
            "usage", "A review needs --review-changed, or both --skill and --review-path; for tests alone give none."
        )


def require(arguments: argparse.Namespace) -> JsonAnswer:
    repo = Repo.at(find_target(arguments.target))
    return _install(repo, read_document(arguments.definition, "definition_invalid"), arguments.replace)


def protect(arguments: argparse.Namespace) -> JsonAnswer:
    repo = Repo.at(find_target(arguments.target))
    if arguments.remove:
        removed = push.unprotect(repo)
        return answer("unprotected", f"Our hook was taken out of {removed}." if removed else "We had no hook here.")
    with open_authority() as authority:
        hook, earlier = push.protect(authority, repo)
    message = f"{hook} now refuses a push without a receipt and an approval."
    if earlier:
        message += f" It then runs {earlier}."
    return answer("protected", message, hook=str(hook), earlier_hook=earlier and str(earlier))


def _install(repo: Repo, definition: Any, may_replace: bool, made_from: Sequence[str] = ()) -> JsonAnswer:
    from oracle_hook.workflow.requirement import install_requirement

    requirement, is_new = install_requirement(repo, definition, may_replace, made_from)
    names = ", ".join(step["id"] for step in requirement.steps if step["required"])
    pinned = f" Pinned as committed there: {', '.join(requirement.pinned_files)}." if requirement.pinned_files else ""
    if generated := sorted(
        {path for step in requirement.steps for path in step.get("recipe", {}).get("generated", ())}
    ):
        pinned += f" Copied from the work tree at each check: {', '.join(generated)}."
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


def check(arguments: argparse.Namespace) -> JsonAnswer:
    from oracle_hook.workflow.check import CheckOptions, check_workflow
    from oracle_hook.workflow.outcome import how_to_approve

    claude = os.path.abspath(arguments.claude) if "/" in (arguments.claude or "") else arguments.claude
    options = CheckOptions(arguments.branch, arguments.rev, claude, arguments.rerun)
    with cancel_on_signals() as interrupt:
        outcome = check_workflow(Repo.at(find_target(arguments.target)), options, interrupt)
    details = run_details(outcome.run) | {"reused": outcome.is_reused}
    if outcome.problem:
        return turned_away(outcome.problem, outcome.candidate) | details
    assert outcome.receipt and outcome.candidate
    revision = outcome.candidate.revision[:12] + (f" --branch {arguments.branch}" if arguments.branch else "")
    next_action = how_to_approve(outcome.receipt, revision)
    message = f"Receipt {outcome.receipt.id} is recorded."
    receipt = receipt_json(outcome.receipt)
    with open_authority() as authority:
        details |= cautions(authority, outcome.receipt)
    message += _about(details)
    return answer("qualified", message, outcome.candidate, receipt=receipt, next_action=next_action, **details)


def _about(found: JsonAnswer) -> str:
    """For a reader who sees only the message."""
    sentences = ""
    if blocking := [each for each in found["guard_findings"] if each["blocks"]]:
        sentences += f" The guard has {counted(len(blocking), 'blocking finding')}, which an approval must accept."
    if warnings := found["earlier_warnings"]:
        sentences += f" A review of this same tree gave {counted(len(warnings), 'warning')}."
    return sentences


def runs(arguments: argparse.Namespace) -> JsonAnswer:
    if not 1 <= arguments.limit <= 10_000:
        raise Refusal("usage", "--limit must be from 1 to 10000.")
    repo = Repo.at(find_target(arguments.target))
    with open_authority() as authority:
        listed = list_runs(authority, repo.identity, arguments.limit)
    unknown = [run["run_id"] for run in listed if run["status"] == "unknown"]
    advice: JsonAnswer = {"next_action": f"Release {unknown[0]} with `oracle-hook workflow cancel`."} if unknown else {}
    return answer("listed", f"{counted(len(listed), 'run')}, newest first.", runs=listed, **advice)


def cancel(arguments: argparse.Namespace) -> JsonAnswer:
    target, run_id = arguments.target, arguments.run_id
    if target and run_id is None and not os.path.exists(target):
        target, run_id = None, target
    repo = Repo.at(find_target(target))
    with open_authority() as authority:
        ids = [run.id for run in cancel_run(authority, repo, run_id)]
    message = f"Cancelled {', '.join(ids)}." if ids else "Nothing was under way or reserved."
    return answer("cancelled", message, cancelled=ids)


def verify(arguments: argparse.Namespace) -> JsonAnswer:
    with Repo.at(find_target(arguments.target)).leaving_no_trace() as repo, open_authority() as authority:
        return _with_receipt(authority, repo, arguments)


def decide(arguments: argparse.Namespace) -> JsonAnswer:
    """In one transaction, so that neither another landing nor a new requirement comes between the look and the act."""
    repo, began = Repo.at(find_target(arguments.target)), time.monotonic()
    with open_authority() as authority, authority.transaction():
        mended = None
        if arguments.action == "land":
            branch = admission.requirement_for(authority, repo, arguments.branch).branch
            mended = landing.finish_earlier_landing(repo, branch)
        result = _with_receipt(authority, repo, arguments)
    if mended:
        result["message"] += f" An earlier landing had left {mended} behind, and it has now caught up."
    why = result["reason"] or result["status"]
    note_decision(repo.folder, "workflow", arguments.action, why, result["message"], time.monotonic() - began)
    return result


def _with_receipt(authority: Authority, repo: Repo, arguments: argparse.Namespace) -> JsonAnswer:
    candidate, found = None, {}
    try:
        candidate = admission.candidate_to_admit(authority, repo, arguments.branch, arguments.revision)
        receipt = admission.current_receipt(authority, repo, candidate)
        receipt = admission.with_findings(authority, repo, receipt)
        found = cautions(authority, receipt)
        if arguments.action == "approve":
            result = _approve(authority, repo, candidate, receipt, arguments.accept_findings)
            result["message"] += _about(found | {"guard_findings": []})
        elif arguments.action == "land":
            result = _land(authority, repo, candidate, receipt)
        else:
            approval = authority.approval(receipt)
            result = answer("qualified", f"Receipt {receipt.id} is current.", candidate, approval=approval)
        return result | found | {"receipt": receipt_json(receipt)}
    except NotQualified as problem:
        return turned_away(problem, candidate) | found


def _approve(
    authority: Authority, repo: Repo, candidate: LandingCandidate, receipt: Receipt, accepts_findings: bool
) -> JsonAnswer:
    approval = admission.approve(authority, repo, receipt, accepts_findings)
    # A tree that has landed and was checked again has a second receipt, which a push may need.
    for other in authority.receipts(receipt.subject.tree):
        if other and other.subject == candidate.subject:
            admission.approve(authority, repo, other, accepts_findings)
    message = f"Receipt {receipt.id} is approved by {approval['by']}."
    advice: JsonAnswer = (
        {} if candidate.is_landed else {"next_action": "Run `oracle-hook workflow land` with the same revision."}
    )
    return answer("approved", message, candidate, approval=approval, **advice)


def _land(authority: Authority, repo: Repo, candidate: LandingCandidate, receipt: Receipt) -> JsonAnswer:
    approval = admission.current_approval(authority, receipt)
    commit = landing.land(repo, candidate, receipt)
    advice: JsonAnswer = {}
    if landing.is_checkpoint_of_head(repo, candidate):
        advice["next_action"] = f"Your own branch lacks what landed; `git reset {candidate.revision[:12]}` adds it."
    message = f"{candidate.subject.branch} is now at {commit[:12]}."
    return answer("landed", message, candidate, commit=commit, **advice, approval=approval)


def admit_push(arguments: argparse.Namespace) -> JsonAnswer:
    quarantine = {name: os.path.abspath(os.environ[name]) for name in _QUARANTINE if name in os.environ}
    repo = Repo.at(arguments.target or os.getcwd(), quarantine)
    lines = [line for line in os.fsdecode(sys.stdin.buffer.read()).splitlines() if line]
    try:
        with open_authority() as authority:
            push.admit_push(authority, repo, lines)
    except NotQualified as problem:
        return turned_away(problem, None) | {"message": f"The push is refused ({problem.reason}). {problem.message}"}
    return answer("admitted", "The push has its proof.")


_ACTIONS = {
    "configure": (configure, "Require the project's checks, and if you like a review, on a branch"),
    "require": (require, "Require a custom graph of steps"),
    "check": (check, "Run the requirement on the work tree; exit 0 only with a receipt"),
    "runs": (runs, "List runs, with their findings and freshness"),
    "cancel": (cancel, "End a run, or release a review call whose outcome is unknown"),
    "verify": (verify, "Exit 0 only with a current receipt for a commit's tree"),
    "approve": (decide, "Record a person's approval of that receipt"),
    "land": (decide, "Move the branch to a commit that has a receipt and an approval"),
    "protect": (protect, "Install a git hook that refuses a push without them"),
    "admit-push": (admit_push, "What that hook runs, with git's lines on stdin"),
}
