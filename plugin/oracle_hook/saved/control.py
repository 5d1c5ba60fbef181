"""Starts runs, by hand, on a schedule or on a signed event, and pauses, resumes and stops them.

A run waits in the queue until `dispatch` gives it a process. Whoever calls here does that, so no server is needed.
"""

import hmac
import math
import os
import shlex
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.process.detach import start_detached, stop_process
from oracle_hook.saved import github
from oracle_hook.saved.catalogue import find_loop, first_tick
from oracle_hook.saved.definition import chained_names
from oracle_hook.saved.recorder import tell
from oracle_hook.saved.report import next_step, report, work_of
from oracle_hook.saved.store import ACTIVE, Document, SavedRun, Store, timestamp
from oracle_hook.store.files import Lock, is_held, make_private_dirs, remove_if_present
from oracle_hook.store.journal import note_decision
from oracle_hook.text import one_line
from oracle_hook.workspace.locate import contains, find_worktree

MAX_QUEUED = 100
STOPPED = ("stopped", "A person stopped it.")
DIED = "process_died"
_STOP_WAIT_SECONDS = 10
_CATCH_UP_SECONDS = 3600  # a tick that was missed by less still fires, once
_children: list[subprocess.Popen[bytes]] = []
EVENT_CHARACTERS = 16_000  # of its body, for the agent


def find_run(store: Store, run_id: str) -> SavedRun:
    if run := store.run(one_line(run_id, 100)):
        return run
    raise Refusal("run_missing", f"There is no run {one_line(run_id, 60)!r}; see `oracle-hook loops status`.")


def run_json(store: Store, run: SavedRun) -> Document:
    loop = store.loop(run.loop_id)
    if run.resume_command and run.status not in ACTIVE and not run.driver:  # the loop may have been renamed or deleted
        run = replace(run, resume_command=command_to_run(loop["name"]) if loop else None)
    work = work_of(run) if run.reason else None
    return run.to_json() | {
        "asked": store.asked(run.id),
        "iterations": [vars(each) for each in store.iterations(run.id)],
        "current_loop_name": loop["name"] if loop else None,
        "report": report(run) if run.reason else None,
        "work": work and work._asdict(),
        "next_step": next_step(run),
    }


def command_to_run(loop_name: str) -> str:
    return f"oracle-hook loops run {loop_name}"


def enqueue(store: Store, loop: Document, trigger: str, **more: Any) -> SavedRun:
    """Call it in a transaction, and `dispatch` after."""
    if len(store.runs_with("queued")) >= MAX_QUEUED:
        raise Refusal("too_many", f"{MAX_QUEUED} runs are waiting, which is the limit; try later, or stop some.")
    run_id = time.strftime("%Y%m%dT%H%M%S-", time.gmtime()) + os.urandom(3).hex()
    more.setdefault("in_worktree", trigger != "manual")
    run = SavedRun(run_id, loop["id"], loop, trigger, **more)
    run.chained_ids = {name: chained["id"] for name in chained_names(loop) if (chained := store.loop(name))}
    store.save_run(run)
    return run


def start_run(store: Store, loop: Document, conversation_id: str | None = None) -> SavedRun:
    # A loop that was written to run unattended may commit and push, so by hand too it keeps out of the checkout.
    in_worktree = loop["trigger"]["type"] != "manual" and find_worktree(loop["target"]) is not None
    with store.transaction():
        run = enqueue(store, loop, "manual", conversation_id=conversation_id, in_worktree=in_worktree)
    dispatch(store)
    return find_run(store, run.id)


def dispatch(store: Store) -> None:
    """Marks runs whose process has died, and starts those that have room."""
    _children[:] = [child for child in _children if child.poll() is None]
    if all(run.status == "running" and is_held(run.lock_path) for run in store.runs_with("running", "queued")):
        return
    with store.transaction():
        running = []
        for run in store.runs_with("running"):
            if is_held(run.lock_path):
                running += [] if run.driver else [run]
            else:
                _end_dead(store, run)
        room = store.settings()["max_concurrent_runs"]
        for run in store.runs_with("queued"):
            # Two agents in one checkout would undo each other.
            is_busy = any(_share_a_folder(run, each) for each in running)
            if len(running) < room and not is_busy and _launch(store, run):
                running.append(run)


def settle(store: Store, run: SavedRun, status: str, reason: str | None = None, message: str | None = None) -> None:
    """For a run that no process is working on, or by that process as it leaves."""
    run.status, run.reason, run.message, run.pid, run.last_action = status, reason, message, None, None
    run.ended_at = None if status in ACTIVE else timestamp()
    store.ask(run.id, None)
    store.save_run(run)


def pause_run(store: Store, run_id: str) -> SavedRun:
    with store.transaction():
        run = _active(store, run_id, "paused")
        if run.driver:
            raise Refusal("usage", "A run of `oracle-hook loop` cannot pause; stop it, and later use --resume.")
        if run.status == "queued":
            settle(store, run, "paused", "paused", "A person paused it.")
        elif run.status == "running" and store.asked(run.id) is None:
            store.ask(run.id, "pause")
            store.emit_run(run)
    return run


def resume_run(store: Store, run_id: str) -> SavedRun:
    with store.transaction():
        run = _active(store, run_id, "resumed")
        if run.status == "paused":
            run.consecutive_errors, run.focuses, run.skipped_ticks, run.resume_command = 0, [], 0, None
            settle(store, run, "queued")
        elif store.asked(run.id) == "pause":
            store.ask(run.id, None)
            store.emit_run(run)
    dispatch(store)
    return find_run(store, run.id)


def stop_run(store: Store, run_id: str) -> SavedRun:
    """Returns once the run's processes have gone."""
    with store.transaction():
        run = _active(store, run_id, "stopped")
        if run.status == "running":
            store.ask(run.id, "stop")
        else:
            _end(store, run, "stopped", *STOPPED)
    for by_force in (False, True):
        if run.pid and is_held(run.lock_path):
            stop_process(run.pid, by_force)
            _wait_for_process(run)
    dispatch(store)
    _wait_for_process(find_run(store, run.id))
    return find_run(store, run.id)


def with_its_report(store: Store, run: SavedRun) -> SavedRun:
    """A run that has just been found dead has a process that still measures and keeps its work."""
    if run.status not in ACTIVE:
        _wait_for_process(run)
    return find_run(store, run.id)


def _share_a_folder(first: SavedRun, second: SavedRun) -> bool:
    outer, inner = sorted((first.definition["target"], second.definition["target"]), key=len)
    return not (first.in_worktree or second.in_worktree) and contains(outer, inner)


def _active(store: Store, run_id: str, verb: str) -> SavedRun:
    run = find_run(store, run_id)
    if run.status not in ACTIVE:
        way_on = f"go on with `{run.resume_command}`" if run.resume_command else "start a new one"
        raise Refusal("run_ended", f"Run {run.id} has ended ({run.status}), so it cannot be {verb}; {way_on}.")
    return run


def _wait_for_process(run: SavedRun) -> None:
    deadline = time.monotonic() + _STOP_WAIT_SECONDS
    while is_held(run.lock_path) and time.monotonic() < deadline:
        time.sleep(0.05)


def _end_dead(store: Store, run: SavedRun) -> None:
    status, reason, message = "failed", DIED, "Its process was killed, or the machine went down."
    log = run.folder / "run.log"
    if store.asked(run.id) == "stop":
        status, reason, message = "stopped", *STOPPED
    elif log.is_file() and log.stat().st_size:
        message = f"Its process ended early; see {log}."
    run.has_uncounted_spend = True
    if state := run.loop_state():
        run.resume_command = shlex.join(["oracle-hook", "loop", state.target_path, "--resume", run.id])
        if state.last_terminal_reason is None:
            state.has_uncounted_spend = True
            state.end(reason, message)
            with suppress(Refusal):
                state.save()
    _end(store, run, status, reason, message)


def _end(store: Store, run: SavedRun, status: str, reason: str, message: str) -> None:
    """Keeping its work and telling people can be slow, and we hold the store's lock, so a process does that."""
    run.resume_command = run.resume_command if run.driver else None
    if run.starts:
        with suppress(OSError):
            _start_process(run)
    settle(store, run, status, reason, message)


def _launch(store: Store, run: SavedRun) -> bool:
    try:
        run.pid = _start_process(run)
    except OSError as error:
        settle(
            store, run, "failed", "detach_failed", f"Its process could not start ({error.strerror}); see {run.folder}."
        )
        return False
    run.status, run.started_at = "running", run.started_at or timestamp()
    store.save_run(run)
    return True


def _start_process(run: SavedRun) -> int:
    remove_if_present(run.lock_path)
    run.starts += 1
    make_private_dirs(str(run.folder))
    with Lock(run.lock_path) as lock:
        words = ["loops", "work", run.id, "--lock", str(lock.descriptor)]
        child = start_detached(words, run.folder / "run.log", [lock.descriptor])
    _children.append(child)
    return child.pid


def fire_schedules(store: Store, now: float) -> None:
    _replan_after_clock_change(store, now)
    held_up = []
    if store.planned_ticks(now):
        with store.transaction():  # so that two servers fire a tick once
            for loop_id, planned in store.planned_ticks(now):
                held_up += _tick(store, loop_id, planned, now)
    dispatch(store)
    for run in held_up:  # sending is slow, so the store is not locked
        message = f"No scheduled run starts until this one is resumed or stopped.\n{report(run)}"
        tell(run, run.definition["notifications"]["on_error"], "schedule held up", message)


def _replan_after_clock_change(store: Store, now: float) -> None:
    """A tick that was planned while the clock was ahead skips those before it. A small step back repeats none."""
    later = now + _CATCH_UP_SECONDS
    far_off = {loop_id: planned for loop_id, planned in store.planned_ticks(math.inf) if planned > later}
    for loop in store.loops() if far_off else ():
        if loop["id"] in far_off and (first_tick(loop, later) or math.inf) < far_off[loop["id"]]:
            with store.transaction():
                if (loop["id"], far_off[loop["id"]]) in store.planned_ticks(math.inf):  # nobody has edited it since
                    store.plan_tick(loop["id"], first_tick(loop, now))


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def fire_event(
    store: Store, event_type: str, body: bytes, delivery: str | None, github_event: str | None = None
) -> list[SavedRun] | None:
    """None for a delivery that has come before."""
    if github_event == github.PING:
        return []
    text = github.payload_of(body) if github_event else body.decode(errors="replace")
    names = github.names_of(github_event, text) if github_event else set()
    if len(text) > EVENT_CHARACTERS:
        text = f"{text[:EVENT_CHARACTERS]}\n[cut here; the whole has {len(text):,} characters]"
    with store.transaction():
        if delivery and not store.is_new_delivery(delivery):
            return None
        loops = [loop for loop in store.loops() if loop["enabled"] and loop["trigger"]["type"] == "action"]
        listening = [loop for loop in loops if loop["trigger"]["action_event"] == event_type]
        listening = [loop for loop in listening if github.is_wanted(loop["trigger"].get("github_event"), names)]
        runs = [enqueue(store, loop, "action", event=text) for loop in listening]
    dispatch(store)
    return runs


def _tick(store: Store, loop_id: str, planned: float, now: float) -> list[SavedRun]:
    """Returns the paused runs that have now held up their first tick."""
    loop, paused = find_loop(store, loop_id), []
    store.plan_tick(loop_id, first_tick(loop, now))
    why = "the queue is full"
    tick = first_tick(loop, max(planned - 1, now - _CATCH_UP_SECONDS))
    if tick is None or tick > now:
        why = "it was missed by over an hour"
    elif any(run.loop_id == loop_id for run in store.runs_with(*ACTIVE)):
        why = "the run before has not ended"
        paused = [run for run in store.runs_with("paused") if run.loop_id == loop_id]
    else:
        with suppress(Refusal):
            enqueue(store, loop, "schedule")
            return []
    summary = f"{loop['name']}: a scheduled run was skipped, since {why}"
    note_decision(loop["target"], "loop", "skip", "tick_skipped", summary)
    for run in paused:
        run.skipped_ticks += 1
        store.save_run(run)
    return [run for run in paused if run.skipped_ticks == 1]
