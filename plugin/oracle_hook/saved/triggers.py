"""Runs that nobody starts by hand: on a schedule, and on a signed event."""

import hmac
from contextlib import suppress

from oracle_hook.errors import Refusal
from oracle_hook.saved.catalogue import find_loop, first_tick
from oracle_hook.saved.control import dispatch, enqueue
from oracle_hook.saved.cron import is_due
from oracle_hook.saved.model import ACTIVE, SavedRun
from oracle_hook.saved.store import Store
from oracle_hook.store.journal import note_decision

EVENT_CHARACTERS = 16_000  # of its body, for the agent


def fire_schedules(store: Store, now: float) -> None:
    if store.planned_ticks(now):
        with store.transaction():  # so that two servers fire a tick once
            for loop_id, planned in store.planned_ticks(now):
                _tick(store, loop_id, planned, now)
    dispatch(store)


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def fire_event(store: Store, event_type: str, body: bytes, delivery: str | None) -> list[SavedRun] | None:
    """None for a delivery that has come before."""
    text = body.decode(errors="replace")
    if len(text) > EVENT_CHARACTERS:
        text = f"{text[:EVENT_CHARACTERS]}\n[cut here; the whole has {len(text):,} characters]"
    with store.transaction():
        if delivery and not store.is_new_delivery(delivery):
            return None
        loops = [loop for loop in store.loops() if loop["enabled"] and loop["trigger"]["type"] == "action"]
        listening = [loop for loop in loops if loop["trigger"]["action_event"] == event_type]
        runs = [enqueue(store, loop, "action", event=text) for loop in listening]
    dispatch(store)
    return runs


def _tick(store: Store, loop_id: str, planned: float, now: float) -> None:
    loop = find_loop(store, loop_id)
    store.plan_tick(loop_id, first_tick(loop, now))
    why = "the queue is full"
    if not is_due(loop["trigger"]["cron"], loop["trigger"]["timezone"], planned, now):
        why = "it was missed by over an hour"
    elif any(run.loop_id == loop_id for run in store.runs_with(*ACTIVE)):
        why = "the run before has not ended"
    else:
        with suppress(Refusal):
            enqueue(store, loop, "schedule")
            return
    summary = f"{loop['name']}: a scheduled run was skipped, since {why}"
    note_decision(loop["target"], "loop", "skip", "tick_skipped", summary)
