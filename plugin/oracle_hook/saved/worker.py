"""The process of one run: drives it, keeps its work, tells people, starts what follows, and makes room."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.gate.schedule import Progress
from oracle_hook.loop.engine import USAGE_LIMIT, Ending, drive
from oracle_hook.loop.pinned_gate import PinnedGate
from oracle_hook.process.runner import Cancel
from oracle_hook.saved.catalogue import find_loop
from oracle_hook.saved.control import DIED, STOPPED, command_to_run, dispatch, enqueue, find_run, settle
from oracle_hook.saved.definition import chained_names
from oracle_hook.saved.folders import keep_work, working_folder
from oracle_hook.saved.job import OVERLOADED, SavedJob
from oracle_hook.saved.recorder import RunRecorder, announce, status_after
from oracle_hook.saved.store import ACTIVE, SavedRun, Store

RUNS_KEPT = 10_000
_PAUSES = ("paused", "consecutive_errors", "no_progress")
_OUTAGES = (USAGE_LIMIT, OVERLOADED)
_FINDINGS_KEPT = 20
_ORPHAN_SECONDS = 4  # the runner's watchdog has ended a dead run's agent by then


def work(store: Store, run_id: str, cancel: Cancel) -> None:
    with store.transaction():  # waits until whoever started us has written that down
        recorder = RunRecorder(store, find_run(store, run_id))
    if recorder.run.status == "running" and not recorder.run.driver:
        _drive(recorder, cancel)
    elif recorder.run.status not in ACTIVE:
        _finish_for_another(recorder, cancel)
    _forget_old_runs(store)
    dispatch(store)


def _drive(recorder: RunRecorder, cancel: Cancel) -> None:
    store, run = recorder.store, recorder.run
    recorder.write_progress()
    with ExitStack() as held:
        job = SavedJob(recorder, cancel, held)
        ending = drive(job, cancel)
        _take_stock(run, job.gate)
    status = _status_after(run, ending)
    if recorder.asked == "stop" and status == "stopped":
        ending = Ending(*STOPPED)
    run.reason, run.message = ending.reason, ending.message
    if status == "paused":
        run.resume_command = f"oracle-hook loops resume {run.id}"
    elif ending.reason in _OUTAGES:
        run.resume_command = command_to_run(run.name)
    if status != "paused":
        commit = _clear_up(run)
        # A chained loop's own `on_complete` is ignored, so that one run never sets off a cascade.
        if ending.is_pass and not run.chained_from:
            _start_chain(store, run, commit)
    announce(run, status)
    with store.transaction():
        asked = recorder.asked
        if asked == "stop" and status == "paused":
            return  # whoever stops it finds no process, and ends it
        if asked is None and ending.reason == "paused":  # resumed while it was pausing
            run.resume_command = None
            settle(store, run, "queued")
            return
        settle(store, run, status, ending.reason, ending.message)
        recorder.write_outcome()


def _finish_for_another(recorder: RunRecorder, cancel: Cancel) -> None:
    """The run was stopped while it had no process, or its process died."""
    run = recorder.run
    if run.reason == DIED:
        cancel.wait(_ORPHAN_SECONDS)
    if find_run(recorder.store, run.id).starts != run.starts:  # `loop --resume` has taken it up
        return
    _take_stock(run, None)
    _clear_up(run)
    announce(run, run.status)
    with recorder.store.transaction():
        if find_run(recorder.store, run.id).starts == run.starts:
            recorder.store.save_run(run)
            recorder.write_outcome()


def _take_stock(run: SavedRun, gate: PinnedGate | None) -> None:
    """For the report. The work must be kept even if it cannot be measured."""
    state = run.loop_state()
    with suppress(Refusal, OSError):
        if gate is None:
            checkout = Path(run.definition["target"])
            root = working_folder(run) if run.branch else checkout
            folder = state.pin_folder if state else str(run.pin_folder)
            gate = PinnedGate(root, folder, Cancel(), Progress(), checkout=checkout)
        run.diff_size, findings = gate.conclude(run.branch)
        run.guard_findings = findings[:_FINDINGS_KEPT]


def _status_after(run: SavedRun, ending: Ending) -> str:
    # A paused run would hold up its schedule, whose next tick is the way on.
    can_wait = ending.reason in _OUTAGES and run.definition["trigger"]["type"] != "schedule"
    return "paused" if can_wait or ending.reason in _PAUSES else status_after(ending)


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
                loop = store.loop(run.chained_ids.get(name, name)) or find_loop(store, name)
                base = commit if loop["target"] == run.definition["target"] else None
                chained = enqueue(
                    store, loop, "chain", in_worktree=run.in_worktree, chained_from=run.id, base_commit=base
                )
            run.notes.append(f"It started {loop['name']}, as run {chained.id}.")
        except Refusal as refusal:
            run.notes.append(f"It could not start {name}: {refusal.message}")
