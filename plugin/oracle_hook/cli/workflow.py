"""`oracle-hook workflow ...`: receipts. Each action answers with JSON, and tells a person in a sentence on stderr."""

import argparse
import json
import sys
from importlib import import_module

from oracle_hook.text import one_line

# action -> its module under cli/, and what it does. `verify` runs in hooks and CI, so each imports only its own.
_ACTIONS = {
    "configure": ("workflow_set_up", "Require pinned tests, then a review, on a branch"),
    "require": ("workflow_set_up", "Require a custom graph of steps"),
    "check": ("workflow_runs", "Run the requirement on the work tree; exit 0 only with a receipt"),
    "runs": ("workflow_runs", "List runs, with their findings and freshness"),
    "cancel": ("workflow_runs", "End a run, or release a review call whose outcome is unknown"),
    "verify": ("workflow_admission", "Exit 0 only with a current receipt for a commit's tree"),
    "approve": ("workflow_admission", "Record a person's approval of that receipt"),
    "land": ("workflow_admission", "Move the branch to a commit that has a receipt and an approval"),
    "protect": ("workflow_set_up", "Install a git hook that refuses a push without them"),
    "admit-push": ("workflow_admission", "What that hook runs, with git's lines on stdin"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    add = {}
    for name, (_, summary) in _ACTIONS.items():
        add[name] = actions.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False).add_argument
        needs_more = name in ("require", "verify", "approve", "land")
        add[name]("target", nargs=None if needs_more else "?", metavar="TARGET", help="a folder of the repository")
        add[name]("--json", action="store_true", help="one line of JSON on a terminal too")
    add["configure"]("--branch", default="main", help="the branch to guard (default: %(default)s)")
    add["configure"]("--runner", required=True, metavar="FILE", help="the tests' recipe, as committed on that branch")
    add["configure"]("--skill", metavar="FILE", help="the review's criteria, as committed on that branch")
    add["configure"](
        "--review-path", nargs="+", action="extend", default=[], metavar="PATH", help="the files to review"
    )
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
    add["protect"]("--remove", action="store_true", help="take the hook out again")


def run(arguments: argparse.Namespace) -> int:
    module = import_module(f"oracle_hook.cli.{_ACTIONS[arguments.action][0]}")
    answer = getattr(module, arguments.action.replace("-", "_"))(arguments)
    if arguments.action != "admit-push":  # git would show it to the person who pushes
        print(json.dumps(answer, indent=2 if sys.stdout.isatty() and not arguments.json else None), flush=True)
    if answer["exit_code"] or sys.stderr.isatty():
        print(
            f"oracle-hook: {one_line(answer['message'], 1000)} {answer.get('next_action', '')}".rstrip(),
            file=sys.stderr,
        )
    return int(answer["exit_code"])
