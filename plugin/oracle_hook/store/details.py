"""What a decision rested on, in a file of its own beside the log. Only the latest of a project are kept."""

import os

from oracle_hook.store.files import keep_newest
from oracle_hook.store.records import Record, read_or_none, write_if_possible

KEPT_DETAILS = 500


def save_details(folder: str, decision_id: str, details: Record) -> bool:
    path = _file(folder, decision_id)
    is_saved = write_if_possible(path, details)
    keep_newest(os.path.dirname(path), KEPT_DETAILS, slack=KEPT_DETAILS // 10)
    return is_saved


def read_details(folder: str, decision_id: str) -> Record | None:
    return read_or_none(_file(folder, decision_id))


def _file(folder: str, decision_id: str) -> str:
    return os.path.join(folder, "decisions", f"{decision_id}.json")
