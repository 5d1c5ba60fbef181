"""Our own state files: JSON objects that carry a format version."""

import os

from oracle_hook.store import light_json
from oracle_hook.store.files import make_private_dirs, write_atomically

TYPE_CHECKING = False  # `typing` is too slow to import on the silent path
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]
else:
    Record = dict

SCHEMA_VERSION = 1


class Damaged(Exception):
    """A state file exists, but cannot be read or is not of this format."""


def read_record(path: str) -> Record | None:
    try:
        with open(path, "rb") as file:
            record = light_json.loads(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise Damaged(path) from error
    if not isinstance(record, dict) or record.get("schema_version") != SCHEMA_VERSION:
        raise Damaged(path)
    return record


def write_record(path: str, record: Record) -> None:
    make_private_dirs(os.path.dirname(path))
    write_atomically(path, encode_record(record), mode=0o600)


def encode_record(record: Record) -> bytes:
    return light_json.dumps({"schema_version": SCHEMA_VERSION, **record}).encode() + b"\n"


def read_or_none(path: str) -> Record | None:
    """For a record that only saves work or adds detail, and that we can do without."""
    try:
        return read_record(path)
    except Damaged:
        return None


def write_if_possible(path: str, record: Record) -> bool:
    try:
        write_record(path, record)
    except OSError:
        return False
    return True
