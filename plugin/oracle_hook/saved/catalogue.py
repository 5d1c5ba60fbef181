"""Creates, changes and removes saved loops, also from those that ship in `templates.toml`, and their settings."""

import os
import re
import shlex
import time
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import count
from typing import Any

from oracle_hook.assets import PACKAGE
from oracle_hook.commands.shell import simple_words
from oracle_hook.errors import Refusal
from oracle_hook.saved.definition import (
    START_LOOP,
    Definition,
    Invalid,
    chained_names,
    check_chain,
    checked,
    next_tick,
    patched,
    with_whole_numbers,
)
from oracle_hook.saved.store import ACTIVE, Document, Store, timestamp
from oracle_hook.text import one_line
from oracle_hook.validation import field_problem

MAX_LOOPS = 1000
_PLACE = re.compile(r"\{(\w+)\}")


def find_loop(store: Store, id_or_name: str) -> Document:
    if loop := store.loop(one_line(id_or_name, 100)):
        return loop
    raise Refusal("loop_missing", f"There is no loop {one_line(id_or_name, 60)!r}; see `oracle-hook loops list`.")


def history_id(store: Store, id_or_name: str) -> str:
    """The id under which a loop's runs are kept. The loop may have been deleted."""
    deleted = [] if store.loop(one_line(id_or_name, 100)) else store.deleted_loops()
    loop = next((each for each in deleted if id_or_name in (each["id"], each["name"])), None)
    return str((loop or find_loop(store, id_or_name))["id"])


def notices(store: Store) -> list[Document]:
    """What keeps each loop from doing as its definition says."""
    loops, paused = store.loops(), {run.loop_id: run.id for run in store.runs_with("paused")}
    names, found = {loop["name"] for loop in loops}, []

    def note(loop: Document, reason: str, message: str, run_id: str | None = None) -> None:
        found.append({"loop_id": loop["id"], "reason": reason, "message": message, "run_id": run_id})

    for loop in loops:
        if loop["next_run_at"] and (run_id := paused.get(loop["id"])):
            message = f"The schedule of {loop['name']} is held up by the paused run {run_id}; resume or stop it."
            note(loop, "schedule_held", message, run_id)
        if not os.path.isdir(loop["target"]):
            note(loop, "target_missing", target_missing(loop["target"]).message)
        for name in dict.fromkeys(chained_names(loop)):
            # A loop may name one that is yet to be made, so a misspelt name is only pointed out.
            if name not in names:
                message = f"There is no loop {name} for it to start; create it, or correct `on_complete`."
                note(loop, "loop_missing", message)
    return found


def target_missing(folder: object) -> Refusal:
    return Refusal("target_missing", f"{folder} does not exist; restore it, or edit the loop's `target`.")


def create_loop(store: Store, given: Any, target: str) -> Document:
    with store.transaction():
        return _save(store, given, target, None)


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


def _save(store: Store, given: Any, target: str, old: Document | None) -> Document:
    """Call it in a transaction, which a refusal undoes."""
    identity = old or {"id": os.urandom(8).hex(), "created_at": timestamp()}
    others = {loop["name"]: loop for loop in store.loops() if loop["id"] != identity["id"]}
    if len(others) >= MAX_LOOPS:
        raise Refusal("too_many", f"There are {MAX_LOOPS:,} loops, which is the limit; delete one.")
    loop = checked(given, target, _default_sandbox(store), old)
    if old and old["name"] != loop["name"]:
        _follow_rename(store, others.values(), old["name"], loop["name"])
    if loop["name"] in others:
        raise Invalid("name", f"is taken by another loop; choose another, or edit {loop['name']}", "loop_exists")
    check_chain(loop, others)
    ours = {"schema_version": 1, "id": identity["id"], "created_at": identity["created_at"], "updated_at": timestamp()}
    store.save_loop(ours | loop)
    store.plan_tick(identity["id"], first_tick(loop, time.time()))
    return find_loop(store, identity["id"])


def _follow_rename(store: Store, loops: Iterable[Document], old_name: str, new_name: str) -> None:
    old, new = START_LOOP + old_name, START_LOOP + new_name
    for loop in loops:
        if old in loop["on_complete"]:
            loop["on_complete"] = [new if action == old else action for action in loop["on_complete"]]
            loop["updated_at"] = timestamp()
            store.save_loop(loop)


def _default_sandbox(store: Store) -> str:
    return str(store.settings()["default_execution_sandbox"])


def first_tick(loop: Definition, after: float) -> float | None:
    trigger = loop["trigger"]
    is_scheduled = trigger["type"] == "schedule" and loop["enabled"]
    return next_tick(trigger["cron"], trigger["timezone"], after) if is_scheduled else None


@cache
def templates() -> list[Document]:
    listed = tomllib.loads((PACKAGE / "saved/templates.toml").read_text(encoding="utf-8"))["template"]
    return [each | {"goal_type": each["goal"]["type"]} for each in listed]


def from_template(name: str, given: Any) -> Definition:
    template = next((each for each in templates() if each["name"] == name), None)
    if template is None:
        raise Refusal(
            "template_missing", f"There is no template {one_line(name, 60)!r}; see `oracle-hook loops templates`."
        )
    values = _values(template["parameters"], given)
    loop = {key: value for key, value in template.items() if key not in ("parameters", "goal_type")}
    loop["work_prompt"] = _filled(loop["work_prompt"], values)
    if "allowed_tools" in loop:
        loop["allowed_tools"] = [_filled(rule, values) for rule in loop["allowed_tools"]]
    quoted = {key: shlex.quote(value) for key, value in values.items()}
    loop["goal"] = {
        key: _filled(text, quoted if key == "verifiable_command" else values) for key, text in loop["goal"].items()
    }
    # So that it can be saved where the default sandbox is `allowlist`.
    if (command := loop["goal"].get("verifiable_command")) and simple_words(command):
        loop["allowed_commands"] = [command]
    return loop


def loop_to_run(store: Store, name: str, given: Any, target: str) -> Document:
    """Saves it as a loop, unless just that is saved already. Running it once does not switch its schedule on."""
    wanted = from_template(name, given)
    wanted["enabled"] = wanted["trigger"]["type"] == "manual"
    for number in count(1):
        wanted["name"] = name if number == 1 else f"{name}-{number}"
        saved = store.loop(wanted["name"])
        if saved is None:
            break
        if checked(wanted, target, _default_sandbox(store)).items() <= saved.items():
            return saved
    return create_loop(store, wanted, target)


def _values(parameters: list[Document], given: Any) -> dict[str, str]:
    values = {each["name"]: each["default"] for each in parameters}
    if not isinstance(given, dict):
        raise Invalid("params", "must be an object")
    for name, value in given.items():
        if name not in values:
            raise Invalid(f"params.{one_line(name, 60)}", f"is unknown; this template has {', '.join(values)}")
        text = str(value) if type(value) in (str, int, float) else ""
        if not isinstance(values[name], str) and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", text):
            raise Invalid(f"params.{name}", "must be a number of 0 or more")
        if not (0 < len(text) <= 500 and text.isprintable()) or text.startswith("-"):
            raise Invalid(f"params.{name}", "must be one line of up to 500 characters that does not begin with a dash")
    return {name: str(value) for name, value in (values | given).items()}


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _PLACE.sub(lambda match: values[match[1]], text)
