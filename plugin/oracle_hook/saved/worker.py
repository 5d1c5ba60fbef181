"""The process of one run: drives it, keeps its work, tells people, starts what follows, and makes room."""

from contextlib import ExitStack

from oracle_hook.errors import Refusal
from oracle_hook.loop.engine import INTERRUPTED, Ending, drive
from oracle_hook.process.cancel import Cancel
from oracle_hook.saved.catalogue import find_loop
from oracle_hook.saved.control import STOPPED, dispatch, enqueue, find_run, settle
from oracle_hook.saved.definition import chained_names
from oracle_hook.saved.job import SavedJob
from oracle_hook.saved.rails import PAUSES
from oracle_hook.saved.recorder import Recorder
from oracle_hook.saved.store import Store
from oracle_hook.saved.worktree import keep_work


def work(store: Store, run_id: str, cancel: Cancel) -> None:
    with store.transaction():  # waits until whoever started us has written that down
        recorder = Recorder(store, find_run(store, run_id))
    if recorder.run.status != "running":
        return
    recorder.write_progress()
    with ExitStack() as held:
        ending = drive(SavedJob(recorder, cancel, held), cancel)
    status = _status_after(ending)
    if status != "paused":
        _wrap_up(recorder, ending)
    _announce(recorder, ending, status)
    with store.transaction():
        asked, reason, message = recorder.asked, ending.reason, ending.message
        if asked == "stop" and status in ("paused", "stopped"):
            status, (reason, message) = "stopped", STOPPED
        if ending.reason == "paused" and asked is None:  # resumed while it was pausing
            settle(store, recorder.run, "queued")
        else:
            settle(store, recorder.run, status, reason, message)
        recorder.write_progress()
    recorder.log("end" if status != "paused" else "pause", reason, message, recorder.run.elapsed_seconds)
    dispatch(store)


def _status_after(ending: Ending) -> str:
    if ending is INTERRUPTED:
        return "stopped"
    return "paused" if ending.reason in PAUSES else "failed" if ending.exit_code else "completed"


def _wrap_up(recorder: Recorder, ending: Ending) -> None:
    run, store, commit = recorder.run, recorder.store, None
    try:
        commit = keep_work(run)
    except Refusal as refusal:
        run.notes.append(f"Its work is still in {run.folder / 'worktree'}: {refusal.message}")
    # A chained loop's own `on_complete` is ignored, so that one run never sets off a cascade.
    for name in chained_names(run.definition) if ending.is_pass and not run.chained_from else ():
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


def _announce(recorder: Recorder, ending: Ending, status: str) -> None:
    run = recorder.run
    wanted, where = run.definition["notifications"], f" Its work is on {run.branch}." if run.branch else ""
    if status == "completed":
        actions = run.definition["on_complete"] if ending.is_pass and not run.chained_from else []
        more = [action.removeprefix("notify:") for action in actions if action.startswith("notify:")]
        recorder.tell(
            [*wanted["on_complete"], *more], "goal met" if ending.is_pass else "limit reached", ending.message + where
        )
    elif status == "failed" or (status == "paused" and ending.reason != "paused"):
        recorder.tell(wanted["on_error"], status, ending.message)
