"""The actions of `oracle-hook loops` that deal with runs."""

import argparse
import time

from oracle_hook.cli.loops_definitions import Said, pairs
from oracle_hook.errors import Refusal
from oracle_hook.hosts import sessions_around
from oracle_hook.process.cancel import cancel_on_signals
from oracle_hook.saved import catalogue, control, templates
from oracle_hook.saved.model import ACTIVE, Run
from oracle_hook.saved.progress import progress_file
from oracle_hook.saved.store import Store
from oracle_hook.workspace.locate import find_target

_SHOWN = 10


def start(store: Store, arguments: argparse.Namespace) -> Said:
    if bool(arguments.loop) == bool(arguments.template) or (arguments.param and not arguments.template):
        raise Refusal("usage", "Give either a loop's name, or --template with its --param values.")
    if arguments.template:
        loop = templates.loop_to_run(store, arguments.template, pairs(arguments.param), find_target("."))
    else:
        loop = catalogue.find_loop(store, arguments.loop)
    run = control.start_run(store, loop, next((session for _, session in sessions_around()), None))
    if not arguments.wait:
        return control.run_json(store, run), f"{_describe(run)}\nTo follow it: oracle-hook loops status {run.id}"
    while (run := control.find_run(store, run.id)).status in ("queued", "running"):
        time.sleep(0.2)
        control.dispatch(store)
    return _in_full(store, run)


def status(store: Store, arguments: argparse.Namespace) -> Said:
    if arguments.which and (run := store.run(arguments.which)):
        return _in_full(store, run)
    loop_id = catalogue.find_loop(store, arguments.which)["id"] if arguments.which else None
    active = [run for run in reversed(store.runs_with(*ACTIVE)) if loop_id in (None, run.loop_id)]
    runs = active + [run for run in store.history(_SHOWN, loop_id) if run.status not in ACTIVE]
    return {"runs": [control.run_json(store, run) for run in runs]}, "\n".join(map(_describe, runs)) or "No runs yet."


def pause(store: Store, arguments: argparse.Namespace) -> Said:
    run = control.pause_run(store, _chosen(store, arguments.which, "running", "queued"))
    return control.run_json(store, run), _describe(run) + "\nIt pauses after this iteration." * (
        run.status == "running"
    )


def resume(store: Store, arguments: argparse.Namespace) -> Said:
    run = control.resume_run(store, _chosen(store, arguments.which, "paused"))
    return control.run_json(store, run), _describe(run)


def stop(store: Store, arguments: argparse.Namespace) -> Said:
    run = control.stop_run(store, _chosen(store, arguments.which, "running"))
    return control.run_json(store, run), _describe(run)


def be_its_process(store: Store, arguments: argparse.Namespace) -> int:
    from oracle_hook.saved.worker import work

    with cancel_on_signals() as cancel:
        work(store, arguments.run_id, cancel)
    return 0


def _chosen(store: Store, which: str | None, *likeliest: str) -> str:
    if which and store.run(which):
        return which
    loop_id = catalogue.find_loop(store, which)["id"] if which else None
    active = [run for run in store.runs_with(*ACTIVE) if loop_id in (None, run.loop_id)]
    runs = [run for run in active if run.status in likeliest] or active
    if not runs:
        raise Refusal("run_missing", "No such run is under way; see `oracle-hook loops status`.")
    if len(runs) > 1:
        names = ", ".join(f"{run.id} ({run.name})" for run in runs[:_SHOWN])
        raise Refusal("usage", f"Several runs could be meant: {names}; name one.")
    return runs[0].id


def _in_full(store: Store, run: Run) -> Said:
    return control.run_json(store, run), f"{progress_file(run, store.iterations(run.id))}\n{_describe(run)}"


def _describe(run: Run) -> str:
    budget = run.definition["budget"]
    iterations = f"{run.iteration_count}/{budget['max_iterations']} iterations"
    used = f"{iterations}, {run.tokens_used:,}/{budget['max_tokens']:,} tokens, {run.elapsed_seconds / 60:.1f} min"
    why = None if run.reason == run.status else run.reason or run.last_action
    detail = ", ".join(filter(None, [why, run.branch]))
    return f"{run.id}  {run.name}  {run.status}{f' ({detail})' if detail else ''}  {used}"
