"""`workflow check`, `runs` and `cancel`."""

import argparse
import os

from oracle_hook.errors import Refusal
from oracle_hook.process.cancel import cancel_on_signals
from oracle_hook.text import counted
from oracle_hook.workflow.answers import Answer, answer, list_runs, receipt_json, run_details, turned_away
from oracle_hook.workflow.authority import open_authority
from oracle_hook.workflow.check import Options, check_workflow
from oracle_hook.workflow.runs import cancel_run
from oracle_hook.workspace.locate import find_target
from oracle_hook.workspace.repo import Repo


def check(arguments: argparse.Namespace) -> Answer:
    claude = os.path.abspath(arguments.claude) if "/" in (arguments.claude or "") else arguments.claude
    options = Options(arguments.branch, arguments.rev, claude, arguments.rerun)
    with cancel_on_signals() as interrupt:
        outcome = check_workflow(Repo.at(find_target(arguments.target)), options, interrupt)
    details = run_details(outcome.run) | {"reused": outcome.is_reused}
    if outcome.problem:
        return turned_away(outcome.problem, outcome.candidate) | details
    assert outcome.receipt and outcome.candidate
    revision = outcome.candidate.revision[:12] + (f" --branch {arguments.branch}" if arguments.branch else "")
    next_action = f"A person reviews it, and runs `oracle-hook workflow approve . {revision}`, then `land`."
    message = f"Receipt {outcome.receipt.id} is recorded."
    return answer(
        "qualified",
        message,
        outcome.candidate,
        receipt=receipt_json(outcome.receipt),
        next_action=next_action,
        **details,
    )


def runs(arguments: argparse.Namespace) -> Answer:
    if not 1 <= arguments.limit <= 10_000:
        raise Refusal("usage", "--limit must be from 1 to 10000.")
    repo = Repo.at(find_target(arguments.target))
    with open_authority() as authority:
        listed = list_runs(authority, repo.identity, arguments.limit)
    unknown = [run["run_id"] for run in listed if run["status"] == "unknown"]
    advice: Answer = {"next_action": f"Release {unknown[0]} with `oracle-hook workflow cancel`."} if unknown else {}
    return answer("listed", f"{counted(len(listed), 'run')}, newest first.", runs=listed, **advice)


def cancel(arguments: argparse.Namespace) -> Answer:
    target, run_id = arguments.target, arguments.run_id
    if target and run_id is None and not os.path.exists(target):
        target, run_id = None, target
    repo = Repo.at(find_target(target))
    with open_authority() as authority:
        ids = [run.id for run in cancel_run(authority, repo, run_id)]
    return answer(
        "cancelled", f"Cancelled {', '.join(ids)}." if ids else "Nothing was under way or reserved.", cancelled=ids
    )
