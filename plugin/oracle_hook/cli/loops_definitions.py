"""The actions of `oracle-hook loops` that deal with definitions. Each answers with JSON, and the same in words."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oracle_hook.documents import read_document
from oracle_hook.errors import Refusal
from oracle_hook.saved import catalogue, templates
from oracle_hook.saved.definition import chained_names, patched
from oracle_hook.saved.store import Document, Store
from oracle_hook.text import one_line
from oracle_hook.workspace.locate import find_target

Said = tuple[Document, str]

# flag -> where it goes in a definition, its type, and its help
_FLAGS: dict[str, tuple[str, type, str]] = {
    "name": ("name", str, "a short slug"),
    "goal": ("goal.description", str, "the end state, in a sentence"),
    "command": ("goal.verifiable_command", str, "the goal is met when this exits 0"),
    "judge": ("goal.llm_judge_prompt", str, "or when a model says yes to this; with --command, both"),
    "prompt": ("work_prompt", str, "the work of each iteration"),
    "target": ("target", Path, "the project (default: this folder)"),
    "model": ("model", str, "default: sonnet"),
    "cron": ("trigger.cron", str, "run on this schedule"),
    "timezone": ("trigger.timezone", str, "of the schedule (default: this machine's)"),
    "event": ("trigger.action_event", str, "run on this signed event"),
    "sandbox": ("execution_sandbox", str, "none, allowlist or strict"),
    "max-iterations": ("budget.max_iterations", int, "default: 25"),
    "max-tokens": ("budget.max_tokens", int, "default: 500000"),
    "max-minutes": ("budget.max_duration_minutes", int, "default: 60"),
}


def add_definition_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="JSON, or - for stdin; flags go on top of it")
    for flag, (_, kind, summary) in _FLAGS.items():
        parser.add_argument(f"--{flag}", type=kind, help=summary)
    parser.add_argument(
        "--allow-command", action="append", metavar="COMMAND", help="for the allowlist; may be repeated"
    )


def create(store: Store, arguments: argparse.Namespace) -> Said:
    start = templates.from_template(arguments.template, pairs(arguments.param)) if arguments.template else {}
    given = _with_input(start, arguments, start)
    if not given:
        raise Refusal("usage", "Give a JSON file, flags or --template; see `oracle-hook loops create --help`.")
    loop = catalogue.create_loop(store, given, find_target("."))
    return loop, f"{_saved(store, loop)}\nTo start it: oracle-hook loops run {loop['name']}"


def edit(store: Store, arguments: argparse.Namespace) -> Said:
    old = catalogue.find_loop(store, arguments.loop)
    patch = _with_input({}, arguments, old)
    loop = catalogue.update_loop(store, old["id"], patch) if patch or arguments.file else _edit_by_hand(store, old)
    return loop, _saved(store, loop)


def list_loops(store: Store, arguments: argparse.Namespace) -> Said:
    loops = store.loops()
    return {"loops": loops}, "\n".join(map(_describe, loops)) or "No loops yet; see `oracle-hook loops create --help`."


def show(store: Store, arguments: argparse.Namespace) -> Said:
    loop = catalogue.find_loop(store, arguments.loop)
    return loop, json.dumps(loop, indent=2)


def delete(store: Store, arguments: argparse.Namespace) -> Said:
    loop = catalogue.delete_loop(store, arguments.loop)
    return {"deleted": loop["id"]}, f"Deleted {loop['name']}. Its runs stay in the history."


def list_templates(store: Store, arguments: argparse.Namespace) -> Said:
    lines = []
    for each in templates.templates():
        lines.append(
            f"{each['name']} ({each['goal_type']}, {each['trigger'].get('cron', 'manual')}): {each['description']}"
        )
        lines += [f"  {one['name']}={one['default']}  {one['description']}" for one in each["parameters"]]
    return {"templates": templates.templates()}, "\n".join(lines)


def settings(store: Store, arguments: argparse.Namespace) -> Said:
    changes = {
        name: int(text) if text.isdecimal() and len(text) < 10 else text
        for name, text in pairs(arguments.changes).items()
    }
    now = catalogue.change_settings(store, changes)
    return now, "\n".join(f"{name}={value}" for name, value in now.items())


def pairs(words: Sequence[str]) -> dict[str, str]:
    if wrong := [word for word in words if "=" not in word]:
        raise Refusal("usage", f"{one_line(wrong[0], 60)!r} is not NAME=VALUE; write it so.")
    return dict(word.split("=", 1) for word in words)


def _with_input(start: Document, arguments: argparse.Namespace, old: Document) -> Any:
    given = start
    if arguments.file:
        document = read_document(arguments.file, "definition_invalid")
        given = patched(start, document) if start else document
    if not isinstance(given, dict):
        return given
    given = dict(given)
    for flag, (place, kind, _) in _FLAGS.items():
        if (value := getattr(arguments, flag.replace("-", "_"))) is not None:
            section, _, key = place.rpartition(".")
            value = find_target(str(value)) if kind is Path else value
            given = patched(given, {section: {key: value}} if section else {key: value})
    if arguments.cron and arguments.event:
        raise Refusal("usage", "A loop has one trigger; give --cron or --event, and save a second loop for the other.")
    if arguments.allow_command:
        given["allowed_commands"] = arguments.allow_command
    if arguments.command or arguments.judge:
        goal = old.get("goal", {}) | given["goal"]
        has = ("verifiable_command" in goal, "llm_judge_prompt" in goal)
        given["goal"]["type"] = "hybrid" if all(has) else "verifiable" if has[0] else "llm_judge"
    if arguments.cron or arguments.event:
        given["trigger"]["type"] = "schedule" if arguments.cron else "action"
    return given


def _edit_by_hand(store: Store, old: Document) -> Document:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor or not sys.stdin.isatty():
        raise Refusal("usage", "Give a JSON patch or flags, or set EDITOR and use a terminal.")
    with tempfile.NamedTemporaryFile("w", suffix=".json", prefix=f"{old['name']}-", delete=False) as draft:
        json.dump(old, draft, indent=2)
    subprocess.run(["/bin/sh", "-c", f'{editor} "$1"', "sh", draft.name], check=False)  # it needs the terminal
    try:
        loop = catalogue.update_loop(store, old["id"], read_document(draft.name, "definition_invalid"), replaces=True)
    except Refusal as refusal:
        raise Refusal(refusal.reason, f"{refusal.message} Your edit is kept in {draft.name}.") from None
    os.unlink(draft.name)
    return loop


def _saved(store: Store, loop: Document) -> str:
    """A loop may name one that is yet to be made, so a misspelt name is only pointed out."""
    unknown = [name for name in chained_names(loop) if store.loop(name) is None]
    notes = [f"There is no loop {name} for it to start; create it, or correct `on_complete`." for name in unknown]
    return "\n".join([f"Saved {_describe(loop)}", *notes])


def _describe(loop: Document) -> str:
    trigger = loop["trigger"]
    when = {
        "schedule": f"{trigger.get('cron')} {trigger.get('timezone')}",
        "action": f"on {trigger.get('action_event')}",
    }
    served = " under `serve`" if loop["enabled"] else ", switched off"
    how = when[trigger["type"]] + served if trigger["type"] in when else "manual"
    goal = one_line(loop["goal"]["description"], 100)
    return f"{loop['name']} ({loop['goal']['type']}, {how}) in {loop['target']}: {goal}"
