"""Creates, changes and removes saved loops, and their shared settings."""

import os
import time
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.saved.cron import next_tick
from oracle_hook.saved.definition import Definition, Invalid, checked, patched, with_whole_numbers
from oracle_hook.saved.model import ACTIVE, timestamp
from oracle_hook.saved.store import Document, Store
from oracle_hook.text import one_line
from oracle_hook.validation import field_problem

MAX_LOOPS = 1000


def find_loop(store: Store, id_or_name: str) -> Document:
    if loop := store.loop(one_line(id_or_name, 100)):
        return loop
    raise Refusal("loop_missing", f"There is no loop {one_line(id_or_name, 60)!r}; see `oracle-hook loops list`.")


def create_loop(store: Store, given: Any, target: str) -> Document:
    with store.transaction():
        return _save(store, given, target, {"id": os.urandom(8).hex(), "created_at": timestamp()})


def update_loop(store: Store, id_or_name: str, patch: Any, replaces: bool = False) -> Document:
    with store.transaction():
        old = find_loop(store, id_or_name)
        trigger = patch.get("trigger") if isinstance(patch, dict) else None
        kept = dict(old)
        if isinstance(trigger, dict) and trigger.get("type", old["trigger"]["type"]) != old["trigger"]["type"]:
            del kept["trigger"]  # another type has other fields
        return _save(store, patch if replaces else patched(kept, patch), old["target"], old)


def delete_loop(store: Store, id_or_name: str) -> Document:
    """Its history stays."""
    with store.transaction():
        loop = find_loop(store, id_or_name)
        if any(run.loop_id == loop["id"] for run in store.runs_with(*ACTIVE)):
            raise Refusal("loop_active", f"{loop['name']} has a run that has not ended; stop it first.")
        store.delete_loop(loop["id"])
    return loop


def change_settings(store: Store, changes: Any) -> Document:
    if problem := field_problem("loop-settings", changes):
        raise Invalid(*problem)
    with store.transaction():
        store.save_settings(
            {name: value for name, value in with_whole_numbers(changes).items() if name != "schema_version"}
        )
    return store.settings()


def _save(store: Store, given: Any, target: str, old: Document) -> Document:
    others = {loop["name"]: loop for loop in store.loops() if loop["id"] != old["id"]}
    if len(others) >= MAX_LOOPS:
        raise Refusal("too_many", f"There are {MAX_LOOPS:,} loops, which is the limit; delete one.")
    loop = checked(given, target, store.settings()["default_execution_sandbox"], others)
    if loop["name"] in others:
        raise Invalid("name", f"is taken by another loop; choose another, or edit {loop['name']}", "loop_exists")
    ours = {"schema_version": 1, "id": old["id"], "created_at": old["created_at"], "updated_at": timestamp()}
    store.save_loop(ours | loop, first_tick(loop, time.time()))
    return find_loop(store, old["id"])


def first_tick(loop: Definition, after: float) -> float | None:
    trigger = loop["trigger"]
    is_scheduled = trigger["type"] == "schedule" and loop["enabled"]
    return next_tick(trigger["cron"], trigger["timezone"], after) if is_scheduled else None
