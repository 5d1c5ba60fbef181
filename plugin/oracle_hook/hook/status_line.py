"""`oracle-hook status --line`: one short line for a host's status bar. It keeps to the silent path's rules."""

import os
import select
import sys
import time

from oracle_hook import libraries
from oracle_hook.config import is_set_up, read_set_up
from oracle_hook.hook.call import Workspace
from oracle_hook.hook.owed import owed_verdicts
from oracle_hook.store import light_json
from oracle_hook.store.files import is_held
from oracle_hook.store.records import Record, project_dir, read_or_none, running_file, summary_file, write_if_possible
from oracle_hook.workspace.compare import changed_files
from oracle_hook.workspace.kinds import is_code
from oracle_hook.workspace.locate import default_target, in_every_worktree, real_path, workspace_for
from oracle_hook.workspace.snapshot import Snapshot, take_snapshot

_SECONDS_FOR_INPUT = 0.1  # a host writes at once, and a pipe may stay open and empty
_MAX_INPUT_BYTES = 1 << 20
_NAMED = 3
_WIDTH = 100


def print_status_line(target: str | None) -> int:
    try:
        payload = {} if target else _read_payload()
        workspace = _find_workspace(target, payload)
        if workspace is None:
            return 0
        is_off = os.environ.get("ORACLE_HOOK_OFF") == "1"
        state = "paused" if is_off else state_of(workspace, _text(payload, "session_id"))[1]
    except Exception as error:  # a host hides the line of a command that fails
        state = f"status unknown ({type(error).__name__}); run `oracle-hook doctor`"
    line = "".join(char for char in f"oracle-hook: {state}" if char.isprintable())
    sys.stdout.buffer.write(line[:_WIDTH].encode() + b"\n")
    return 0


def _read_payload() -> Record:
    """Empty where there is none, as when a person types the command."""
    data, deadline = b"", time.monotonic() + _SECONDS_FOR_INPUT
    try:
        while not os.isatty(0) and len(data) < _MAX_INPUT_BYTES:
            is_ready = select.select([0], [], [], max(deadline - time.monotonic(), 0))[0]
            if not is_ready or not (more := os.read(0, _MAX_INPUT_BYTES)):
                break
            data += more
        payload = light_json.loads(data) if data.strip() else None
    except (OSError, ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _text(record: object, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) else None
    return value if isinstance(value, str) else ""


def _find_workspace(target: str | None, payload: Record) -> Workspace | None:
    """The project that the session is in, or else the one in which it began."""
    folders = payload.get("workspace")
    cwd = real_path(target or _text(payload, "cwd") or _text(folders, "current_dir") or ".")
    roots = [cwd if target else default_target(cwd)]
    if start := _text(folders, "project_dir"):
        project = default_target(real_path(start))
        roots.append(workspace_for(project, cwd) or project)
    for root in roots:
        main = in_every_worktree(root)[0]
        if is_set_up(root) or is_set_up(main):
            return Workspace(root, main)
    return None


def state_of(workspace: Workspace, session: str = "") -> tuple[str, str]:
    """A stable code, and the same in words. It runs no check, and nothing that the project could choose."""
    if workspace.is_paused:
        return "paused", "paused"
    verdicts = owed_verdicts(workspace.root)
    running = [owed for owed in verdicts if owed.is_running]
    if running or is_held(running_file(workspace.root)):
        return "checking", f"checking {_listed([name for owed in running for name in owed.checks])}".rstrip()
    mine = [owed for owed in verdicts if session in ("", owed.session)]
    if any(owed.hint and not owed.is_outdated() for owed in mine):
        failing = (read_or_none(summary_file(workspace.root)) or {}).get("failing")
        what = f"failing: {_listed(failing)}" if failing else "failed"
        return "failing", f"{what}; the agent is yet to hear"
    if any(owed.is_owed for owed in mine):
        return "owed", "a verdict is owed at the next stop"
    return _last_run(workspace)


def _last_run(workspace: Workspace) -> tuple[str, str]:
    summary = read_or_none(summary_file(workspace.root))
    if summary is None:
        return "not_checked", "not checked yet"
    failing = _listed(summary["failing"])
    if summary["was_disturbed"] or _has_changed(workspace, summary):
        return "changed", f"changed since {failing} failed" if failing else "changed since the last run"
    if failing:
        return "failing", f"failing: {failing}"
    if summary["unchecked"]:
        return "partly_checked", f"not fully checked: {_listed(summary['unchecked'])}"
    return "green", "green"


def _has_changed(workspace: Workspace, summary: Record) -> bool:
    root, then = workspace.root, Snapshot.from_record(summary["tree"])
    changed = changed_files(root, then, take_snapshot(root, then, runs_filters=False))
    if changed is None or any(is_code(path) for path in changed if not path.startswith(".servo/")):
        return True
    if not changed and summary["set_up"] == read_set_up(root):
        return False
    # Only the config can say whether prose or settings are inputs. It is slow to load, so the answer is kept.
    question = [sorted(changed), read_set_up(workspace.config_root), summary["checks"]]
    path = os.path.join(project_dir(root), "status-line.json")
    kept = read_or_none(path) or {}
    if kept.get("question") != question:
        kept = {"question": question, "matters": _matters(workspace.config_root, [*changed], summary["checks"])}
        write_if_possible(path, kept)
    return kept.get("matters") is not False


def _matters(config_root: str, changed: list[str], checks: str) -> bool:
    libraries.enable()
    from pathlib import Path

    from oracle_hook.config.load import load_config
    from oracle_hook.gate.memory import touches_inputs
    from oracle_hook.gate.summary import has_these_checks

    if not has_these_checks(Path(config_root), checks):
        return True
    return any(touches_inputs(check, changed) for check in load_config(Path(config_root)).all_checks)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
