"""The process of one run: drives it, keeps its work, tells people, starts what follows, and makes room."""

import shutil
from contextlib import ExitStack

from oracle_hook.errors import Refusal
from oracle_hook.loop.engine import INTERRUPTED, Ending, drive
from oracle_hook.process.runner import Cancel
from oracle_hook.saved.catalogue import find_loop
from oracle_hook.saved.control import DIED, STOPPED, dispatch, enqueue, find_run, settle
from oracle_hook.saved.definition import chained_names
from oracle_hook.saved.folders import keep_work
from oracle_hook.saved.job import SavedJob
from oracle_hook.saved.recorder import RunRecorder
from oracle_hook.saved.store import ACTIVE, SavedRun, Store

RUNS_KEPT = 10_000
_PAUSES = ("paused", "consecutive_errors", "no_progress")
_ORPHAN_SECONDS = 4  # the runner's watchdog has ended a dead run's agent by then


def work(store: Store, run_id: str, cancel: Cancel) -> None:
    with store.transaction():  # waits until whoever started us has written that down
        recorder = RunRecorder(store, find_run(store, run_id))
    if recorder.run.status == "running":
        _drive(recorder, cancel)
    elif recorder.run.status not in ACTIVE:
        _finish_for_another(recorder, cancel)
    _forget_old_runs(store)
    dispatch(store)


def _drive(recorder: RunRecorder, cancel: Cancel) -> None:
    store, run = recorder.store, recorder.run
    recorder.write_progress()
    with ExitStack() as held:
        ending = drive(SavedJob(recorder, cancel, held), cancel)
    status = _status_after(ending)
    if status != "paused":
        commit = _clear_up(run)
        # A chained loop's own `on_complete` is ignored, so that one run never sets off a cascade.
        if ending.is_pass and not run.chained_from:
            _start_chain(store, run, commit)
    _announce(recorder, ending, status)
    with store.transaction():
        asked = recorder.asked
        if asked == "stop" and status == "paused":
            return  # whoever stops it finds no process, and ends it
        if asked is None and ending.reason == "paused":  # resumed while it was pausing
            settle(store, run, "queued")
            return
        if asked == "stop" and status == "stopped":
            ending = Ending(*STOPPED)
        settle(store, run, status, ending.reason, ending.message)
        recorder.write_outcome()


def _finish_for_another(recorder: RunRecorder, cancel: Cancel) -> None:
    """The run was stopped while it had no process, or its process died."""
    run = recorder.run
    if run.reason == DIED and run.branch:
        cancel.wait(_ORPHAN_SECONDS)
    _clear_up(run)
    _announce(recorder, Ending(run.reason or "", run.message or ""), run.status)
    with recorder.store.transaction():
        recorder.store.save_run(run)
        recorder.write_outcome()


def _status_after(ending: Ending) -> str:
    if ending is INTERRUPTED:
        return "stopped"
    if ending.reason in _PAUSES:
        return "paused"
    return "failed" if ending.exit_code else "completed"


def _clear_up(run: SavedRun) -> str | None:
    """Returns the commit that a run in a worktree ended on."""
    shutil.rmtree(run.pin_folder, ignore_errors=True)
    try:
        return keep_work(run)
    except Refusal as refusal:
        run.notes.append(f"Its work is still in {run.worktree}: {refusal.message}")
        return None


def _forget_old_runs(store: Store) -> None:
    with store.transaction():
        forgotten = store.forget_old_runs(RUNS_KEPT)
    for run in forgotten:
        if not run.worktree.exists():  # else it holds work that could not be committed
            shutil.rmtree(run.folder, ignore_errors=True)


def _start_chain(store: Store, run: SavedRun, commit: str | None) -> None:
    for name in dict.fromkeys(chained_names(run.definition)):
        try:
            with store.transaction():
                loop = find_loop(store, name)
                base = commit if loop["target"] == run.definition["target"] else None
                chained = enqueue(
                    store, loop, "chain", in_worktree=run.in_worktree, chained_from=run.id, base_commit=base
                )
            run.notes.append(f"It started {name}, as run {chained.id}.")
        except Refusal as refusal:
            run.notes.append(f"It could not start {name}: {refusal.message}")


def _announce(recorder: RunRecorder, ending: Ending, status: str) -> None:
    run = recorder.run
    wanted, where = run.definition["notifications"], f" Its work is on {run.branch}." if run.branch else ""
    if status == "completed":
        actions = run.definition["on_complete"] if ending.is_pass and not run.chained_from else []
        more = [action.removeprefix("notify:") for action in actions if action.startswith("notify:")]
        recorder.tell(
            [*wanted["on_complete"], *more], "goal met" if ending.is_pass else "limit reached", ending.message + where
        )
    elif status == "failed" or (status == "paused" and ending.reason != "paused"):
        recorder.tell(wanted["on_error"], status, ending.message + where)
