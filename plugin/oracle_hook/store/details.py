"""What a decision rested on, in a file of its own beside the log. Only the latest of a project are kept."""

import os

from oracle_hook.store.files import keep_newest
from oracle_hook.store.records import Record, read_or_none, write_if_possible
from oracle_hook.store.shapes import has_shape

KEPT_DETAILS = 500
# What a decision without a verdict leaves out.
_EMPTY: Record = {"failures": [], "findings": [], "checks": [], "flaky": [], "changed": [], "left_out": {}}
_TEXT = str | None
_EDIT = {"path": str, "line": int | None, "before": _TEXT, "after": _TEXT}
_CHECK = {
    "name": str,
    "command": str,
    "status": str,
    "duration_seconds": int | float,
    "counts": (type(None), {str: int | None}),
    "is_reused": bool,
    "is_partial": bool,
    "message": _TEXT,
    "log": _TEXT,
}
_SHAPE = {
    "hint": _TEXT,
    "notice": _TEXT,
    "failures": [{"check": str, "id": _TEXT, "file": _TEXT, "line": int | None, "message": str, "reason": str}],
    "findings": [{"message": str, "blocks": bool, "edits": [_EDIT]}],
    "checks": [_CHECK],
    "flaky": [{"check": str, "id": str}],
    "changed": [str],
    "left_out": {str: int},
}


def save_details(folder: str, decision_id: str, details: Record) -> bool:
    path = _file(folder, decision_id)
    is_saved = write_if_possible(path, details)
    keep_newest(os.path.dirname(path), KEPT_DETAILS, slack=KEPT_DETAILS // 10)
    return is_saved


def read_details(folder: str, decision_id: str) -> Record | None:
    """None if they are gone or damaged."""
    stored = _EMPTY | (read_or_none(_file(folder, decision_id)) or {})
    return {name: stored[name] for name in _SHAPE} if has_shape(stored, _SHAPE) else None


def _file(folder: str, decision_id: str) -> str:
    return os.path.join(folder, "decisions", f"{decision_id}.json")
