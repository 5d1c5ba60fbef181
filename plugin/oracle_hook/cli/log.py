"""`oracle-hook log`: what was decided lately, and why."""

import argparse
import json
import os
from itertools import islice
from pathlib import Path

from oracle_hook.cli.arguments import add_target, show, target_of
from oracle_hook.cli.log_text import describe_decision, describe_entry
from oracle_hook.errors import Refusal
from oracle_hook.history.decisions import ID, find_decision
from oracle_hook.history.projects import is_whole
from oracle_hook.store.journal import SOURCES, newest_first
from oracle_hook.store.records import project_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--id", help="show this decision in full; an id may also stand in the place of TARGET")
    parser.add_argument("--source", choices=SOURCES, help="show only this source's decisions")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="how many to show (default: 20)")
    parser.add_argument("--json", action="store_true", help="answer with one line of JSON")


def run(arguments: argparse.Namespace) -> None:
    if arguments.limit < 1:
        raise Refusal("usage", "--limit must be 1 or more.")
    if arguments.id is None and ID.fullmatch(arguments.target or "") and not os.path.lexists(arguments.target):
        arguments.id, arguments.target = arguments.target, None
    root = target_of(arguments)
    if arguments.id is None:
        _list(root, arguments)
        return
    decision = find_decision(arguments.id, [str(root)]).to_json()
    if arguments.json:
        print(json.dumps({"schema_version": 1, "entries": [decision]}))
    else:
        show(describe_decision(decision))


def _list(root: Path, arguments: argparse.Namespace) -> None:
    newest = filter(is_whole, newest_first([project_dir(root)], arguments.source))
    entries = list(islice(newest, min(arguments.limit, 1 << 30)))[::-1]
    if arguments.json:
        print(json.dumps({"schema_version": 1, "entries": entries}))
    elif entries:
        show(line for entry in entries for line in describe_entry(entry, root))
    else:
        print("No decisions yet. `oracle-hook status` says whether the hook is installed.")
