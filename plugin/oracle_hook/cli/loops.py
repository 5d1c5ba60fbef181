"""`oracle-hook loops ...`: saved loops. None of it needs the server, but schedules and events fire only under one."""

import argparse
import json
import os

from oracle_hook.cli import loops_definitions as definitions
from oracle_hook.cli import loops_runs as runs
from oracle_hook.saved.control import dispatch
from oracle_hook.saved.store import open_store
from oracle_hook.text import plain

_ACTIONS = {
    "create": (definitions.create, "Save a loop, from a JSON file, flags or a template"),
    "edit": (definitions.edit, "Change a loop, by a JSON merge patch or flags; with neither, in $EDITOR"),
    "list": (definitions.list_loops, "List the loops"),
    "show": (definitions.show, "Print a loop's definition"),
    "delete": (definitions.delete, "Delete a loop; its history stays"),
    "templates": (definitions.list_templates, "List the templates and their parameters"),
    "settings": (definitions.settings, "Show or change the settings"),
    "run": (runs.start, "Start a run in the background"),
    "status": (runs.status, "Show recent runs, or one run's progress"),
    "pause": (runs.pause, "Pause a run after its current iteration"),
    "resume": (runs.resume, "Resume a paused run"),
    "stop": (runs.stop, "End a run at once"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    parsers = {
        name: actions.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False)
        for name, (_, summary) in _ACTIONS.items()
    }
    for each in parsers.values():
        each.add_argument("--json", action="store_true", help="answer with one line of JSON")
    for name in ("edit", "show", "delete"):
        parsers[name].add_argument("loop", metavar="LOOP", help="its name or id")
    for name in ("create", "edit"):
        definitions.add_definition_options(parsers[name])
    parsers["run"].add_argument("loop", nargs="?", metavar="LOOP", help="its name or id")
    parsers["run"].add_argument("--wait", action="store_true", help="return when it has ended or paused")
    for name in ("create", "run"):
        parsers[name].add_argument("--template", metavar="NAME", help="start from a template")
        parsers[name].add_argument(
            "--param", action="append", default=[], metavar="NAME=VALUE", help="one of its parameters"
        )
    for name in ("status", "pause", "resume", "stop"):
        parsers[name].add_argument("which", nargs="?", metavar="LOOP_OR_RUN", help="left out: whichever is under way")
    parsers["settings"].add_argument("changes", nargs="*", metavar="NAME=VALUE")
    hidden = actions.add_parser("work")  # only our own processes call it
    hidden.add_argument("run_id")
    hidden.add_argument("--lock", type=int)


def run(arguments: argparse.Namespace) -> int:
    with open_store() as store:
        if arguments.action == "work":
            if arguments.lock is not None:
                os.set_inheritable(arguments.lock, False)  # else a child that outlived us would keep the run "alive"
            return runs.be_its_process(store, arguments)
        dispatch(store)
        document, text = _ACTIONS[arguments.action][0](store, arguments)
    print(json.dumps({"schema_version": 1, **document}) if arguments.json else plain(text))
    return 0
