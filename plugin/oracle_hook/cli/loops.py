"""`oracle-hook loops ...`: saved loops. Each action answers with JSON, and with the same in words.

None of it needs the server, but schedules and events fire only under one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oracle_hook.documents import read_document
from oracle_hook.errors import Refusal
from oracle_hook.hosts import sessions_around
from oracle_hook.process.runner import cancel_on_signals
from oracle_hook.saved import catalogue, control
from oracle_hook.saved.definition import patched
from oracle_hook.saved.recorder import progress_file
from oracle_hook.saved.store import ACTIVE, Document, SavedRun, Store, open_store
from oracle_hook.text import counted, one_line, plain
from oracle_hook.workspace.locate import find_target

JsonAndText = tuple[Document, str]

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
    "github-event": ("trigger.github_event", str, "only if GitHub says that it is, say, pull_request.opened"),
    "setup": ("setup", str, "a command that prepares each new worktree, such as `npm ci`"),
    "sandbox": ("execution_sandbox", str, "none, allowlist or strict"),
    "max-iterations": ("budget.max_iterations", int, "default: 25"),
    "max-tokens": ("budget.max_tokens", int, "default: 500000"),
    "cost-ceiling": ("budget.max_cost_usd", float, "in dollars (default: none)"),
    "max-minutes": ("budget.max_duration_minutes", int, "default: 60"),
}
# action -> what it does to a run, and the states of the run that is meant when none is named
_STEERING = {
    "pause": (control.pause_run, ["running", "queued"]),
    "resume": (control.resume_run, ["paused"]),
    "stop": (control.stop_run, ["running"]),
}
_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    add = {}
    for name, (_, summary) in _ACTIONS.items():
        add[name] = actions.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False).add_argument
        add[name]("--json", action="store_true", help="answer with one line of JSON")
    for name in ("edit", "show", "delete"):
        add[name]("loop", metavar="LOOP", help="its name or id")
    for name in ("create", "edit"):
        add[name]("file", nargs="?", metavar="FILE", help="JSON, or - for stdin; flags go on top of it")
        for flag, (_, kind, summary) in _FLAGS.items():
            add[name](f"--{flag}", type=kind, help=summary)
        add[name]("--allow-command", action="append", metavar="COMMAND", help="for the allowlist; may be repeated")
    add["run"]("loop", nargs="?", metavar="LOOP", help="its name or id")
    add["run"]("--wait", action="store_true", help="return when it has ended or paused")
    for name in ("create", "run"):
        add[name]("--template", metavar="NAME", help="start from a template")
        add[name]("--param", action="append", default=[], metavar="NAME=VALUE", help="one of its parameters")
    for name in ("status", *_STEERING):
        add[name]("which", nargs="?", metavar="LOOP_OR_RUN", help="left out: whichever is under way")
    add["accept"]("target", nargs="?", default=".", metavar="TARGET", help="the project (default: this folder)")
    add["settings"]("changes", nargs="*", metavar="NAME=VALUE")
    hidden = actions.add_parser("work")  # only our own processes call it
    hidden.add_argument("run_id")
    hidden.add_argument("--lock", type=int)


def run(arguments: argparse.Namespace) -> None:
    with open_store() as store:
        if arguments.action == "work":
            _work(store, arguments)
            return
        control.dispatch(store)
        document, text = _ACTIONS[arguments.action][0](store, arguments)
    print(json.dumps({"schema_version": 1, **document}) if arguments.json else plain(text))


def _work(store: Store, arguments: argparse.Namespace) -> None:
    """Makes this process the run's own. Only then is the engine imported."""
    from oracle_hook.saved.worker import work

    if arguments.lock is not None:
        os.set_inheritable(arguments.lock, False)  # else a child that outlived us would keep the run "alive"
    with cancel_on_signals() as cancel:
        work(store, arguments.run_id, cancel)


def create(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    start = catalogue.from_template(arguments.template, pairs(arguments.param)) if arguments.template else {}
    given = _with_input(start, arguments, start)
    if not given:
        raise Refusal("usage", "Give a JSON file, flags or --template; see `oracle-hook loops create --help`.")
    loop = catalogue.create_loop(store, given, find_target("."))
    return loop, f"{_saved(store, loop)}\nTo start it: oracle-hook loops run {loop['name']}"


def edit(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    old = catalogue.find_loop(store, arguments.loop)
    patch = _with_input({}, arguments, old)
    loop = catalogue.update_loop(store, old["id"], patch) if patch or arguments.file else _edit_by_hand(store, old)
    return loop, _saved(store, loop)


def list_loops(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    loops = store.loops()
    notices = catalogue.notices(store)
    text = "\n".join(_with_notices(loop, notices) for loop in loops)
    return {"loops": loops, "notices": notices}, text or "No loops yet; see `oracle-hook loops create --help`."


def show(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    loop = catalogue.find_loop(store, arguments.loop)
    return loop, json.dumps(loop, indent=2)


def delete(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    loop = catalogue.delete_loop(store, arguments.loop)
    return {"deleted": loop["id"]}, f"Deleted {loop['name']}. Its runs stay in the history."


def accept(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    from oracle_hook.loop.pinned_gate import accept_weakenings

    target = find_target(arguments.target)
    accept_weakenings(Path(target))
    return {"accepted": target}, f"New runs in {target} take its checks as they are now."


def list_templates(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    lines = []
    for each in catalogue.templates():
        when = each["trigger"].get("cron", "manual")
        lines.append(f"{each['name']} ({each['goal_type']}, {when}): {each['description']}")
        lines += [f"  {one['name']}={one['default']}  {one['description']}" for one in each["parameters"]]
    return {"templates": catalogue.templates()}, "\n".join(lines)


def settings(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    changes: Document = pairs(arguments.changes)
    for name, text in changes.items():
        if text.isdecimal() and len(text) < 10:
            changes[name] = int(text)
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
        goal = _in_use(old.get("goal", {})) | given["goal"]
        if "verifiable_command" not in goal:
            given["goal"]["type"] = "llm_judge"
        else:
            given["goal"]["type"] = "hybrid" if "llm_judge_prompt" in goal else "verifiable"
    if arguments.cron or arguments.event:
        given["trigger"]["type"] = "schedule" if arguments.cron else "action"
    return given


def _in_use(goal: Document) -> Document:
    """A goal keeps the command or the question of a type that it had before."""
    unused = {"verifiable": "llm_judge_prompt", "llm_judge": "verifiable_command"}.get(goal.get("type", ""))
    return {key: value for key, value in goal.items() if key != unused}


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
    return f"Saved {_with_notices(loop, catalogue.notices(store))}"


def _with_notices(loop: Document, notices: Sequence[Document]) -> str:
    messages = [f"  {each['message']}" for each in notices if each["loop_id"] == loop["id"]]
    return "\n".join([_describe_loop(loop), *messages])


def _describe_loop(loop: Document) -> str:
    trigger = loop["trigger"]
    state = " under `serve`" if loop["enabled"] else ", switched off"
    if trigger["type"] == "schedule":
        how = f"{trigger['cron']} {trigger['timezone']}{state}"
    elif trigger["type"] == "action":
        how = f"on {trigger['action_event']}{state}"
    else:
        how = "manual"
    goal = one_line(loop["goal"]["description"], 100)
    return f"{loop['name']} ({loop['goal']['type']}, {how}) in {loop['target']}: {goal}"


def start(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    if bool(arguments.loop) == bool(arguments.template) or (arguments.param and not arguments.template):
        raise Refusal("usage", "Give either a loop's name, or --template with its --param values.")
    if arguments.template:
        loop = catalogue.loop_to_run(store, arguments.template, pairs(arguments.param), find_target("."))
    else:
        loop = catalogue.find_loop(store, arguments.loop)
    run = control.start_run(store, loop, next((session for _, session in sessions_around()), None))
    if not arguments.wait:
        return control.run_json(store, run), f"{_describe_run(run)}\nTo follow it: oracle-hook loops status {run.id}"
    while (run := control.find_run(store, run.id)).status in ("queued", "running"):
        time.sleep(0.2)
        control.dispatch(store)
    return _in_full(store, run)


def status(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    if arguments.which and (run := store.run(arguments.which)):
        return _in_full(store, control.with_its_report(store, run))
    loop_id = catalogue.history_id(store, arguments.which) if arguments.which else None
    active = [run for run in reversed(store.runs_with(*ACTIVE)) if loop_id in (None, run.loop_id)]
    runs = active + [run for run in store.history(_SHOWN, loop_id) if run.status not in ACTIVE]
    text = "\n".join(map(_describe_run, runs))
    return {"runs": [control.run_json(store, run) for run in runs]}, text or "No runs yet."


def steer(store: Store, arguments: argparse.Namespace) -> JsonAndText:
    change, likeliest = _STEERING[arguments.action]
    run = change(store, _chosen(store, arguments.which, likeliest))
    text = _describe_run(run)
    if arguments.action == "pause" and run.status == "running":
        text += "\nIt pauses after this iteration."
    return control.run_json(store, run), text


def _chosen(store: Store, which: str | None, likeliest: list[str]) -> str:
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


def _in_full(store: Store, run: SavedRun) -> JsonAndText:
    document = control.run_json(store, run)
    parts = [progress_file(run, store.iterations(run.id)), _describe_run(run), document["report"]]
    return document, "\n".join(filter(None, parts))


def _describe_run(run: SavedRun) -> str:
    budget = run.definition["budget"]
    iterations = f"{run.iteration_count}/{budget['max_iterations']} iterations"
    tokens = f"{run.tokens_used:,}" + (f"/{budget['max_tokens']:,}" if budget["max_tokens"] else "")
    used = f"{iterations}, {tokens} tokens, {run.elapsed_seconds / 60:.1f} min"
    if run.has_uncounted_spend:
        used += ", and more spend that is unknown"
    branch = None if run.worktree.is_dir() else run.branch  # until then, the work is not on it
    skipped = run.skipped_ticks and f"{counted(run.skipped_ticks, 'tick')} skipped"
    details = [each for each in (run.reason or run.last_action, branch, skipped) if each and each != run.status]
    status = f"{run.status} ({', '.join(details)})" if details else run.status
    return f"{run.id}  {run.name}  {status}  {used}"


_ACTIONS = {
    "create": (create, "Save a loop, from a JSON file, flags or a template"),
    "edit": (edit, "Change a loop, by a JSON merge patch or flags; with neither, in $EDITOR"),
    "list": (list_loops, "List the loops"),
    "show": (show, "Print a loop's definition"),
    "delete": (delete, "Delete a loop; its history stays"),
    "templates": (list_templates, "List the templates and their parameters"),
    "settings": (settings, "Show or change the settings"),
    "run": (start, "Start a run in the background"),
    "status": (status, "Show recent runs, or one run's progress"),
    "pause": (steer, "Pause a run after its current iteration"),
    "resume": (steer, "Resume a paused run"),
    "stop": (steer, "End a run at once"),
    "accept": (accept, "Accept the checks that earlier runs left weakened"),
}
