"""The logs of decisions: JSON lines, in two files that take turns so that a log stays small.

Each project has one log for each source, so that a busy loop cannot push out the hook's entries. The hook's files may
also hold entries of an earlier version, which are of any source and have no `id`, `at`, `turn` or `path`.
"""

import os
import time
import zlib

from oracle_hook.store import light_json
from oracle_hook.store.files import make_private_dirs
from oracle_hook.store.records import SCHEMA_VERSION, Record, encode_record, project_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

MAX_FILE_BYTES = 512 << 10
UNKNOWN_HOST = "unknown_host"  # the `why` of a call that could not be read
HOOK = "hook"
SOURCES = (HOOK, "loop", "workflow")
_BLOCK_BYTES = 16 << 10


def note_decision(
    root: str, source: str, action: str, why: str, summary: str, seconds: float = 0, **more: object
) -> None:
    """`why` is a stable code, and `summary` the same in words."""
    entry = {"source": source, "action": action, "why": why, "summary": summary, "logs": []}
    append_entry(root, entry | {"duration_seconds": round(seconds, 3)} | more)


def append_entry(root: str, entry: Record) -> None:
    """Never raises: a decision stands whether or not it can be logged."""
    try:
        folder, now = project_dir(root), time.time()
        make_private_dirs(folder)
        path, previous = _files_of(folder, entry.get("source", HOOK))
        when = {"time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now)), "at": round(now, 6)}
        # One unbuffered append, so that entries from two sessions never interleave.
        with open(path, "ab", buffering=0) as file:
            file.write(encode_record({"id": new_id(folder), **when, "path": root, **entry}))
            # Another session may just have moved this file aside, and begun the next.
            if file.tell() > MAX_FILE_BYTES and os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                os.replace(path, previous)
    except OSError:
        pass


def new_id(folder: str) -> str:
    return id_prefix(folder) + os.urandom(4).hex()


def id_prefix(folder: str) -> str:
    """How the ids of one project's folder begin, so that a decision is found by its id alone."""
    return f"{zlib.crc32(os.fsencode(os.path.basename(folder))) & 0xFFFF:04x}"


def read_entries(root: str) -> list[Record]:
    """Of all sources, oldest first."""
    return list(newest_first([project_dir(root)]))[::-1]


def newest_first(folders: "Iterable[str]", source: str | None = None) -> "Iterator[Record]":
    """It reads no further than the caller does, so a page costs the same however long the logs are."""
    from heapq import merge

    logs = []
    for folder in folders:
        logs.append(read_log(folder, HOOK, containing=f'"source": "{source}"' if source else ""))
        logs += [read_log(folder, each) for each in SOURCES if each != HOOK and source in (None, each)]
    return merge(*logs, key=moment_of, reverse=True)


def moment_of(entry: Record) -> tuple[str, float]:
    """For sorting."""
    at = entry.get("at")
    return str(entry.get("time")), at if isinstance(at, float) else 0.0


def read_log(folder: str, source: str, containing: str = "") -> "Iterator[Record]":
    """Newest first. A line that was cut short by a crash is passed over."""
    prefix = id_prefix(folder)
    for path in _files_of(folder, source):
        if not os.path.isfile(path):
            continue
        try:
            with open(path, "rb") as file:
                for line in _lines_backwards(file, containing.encode()):
                    if entry := _parse(line):
                        entry.setdefault("id", f"{prefix}{zlib.crc32(line):08x}")
                        yield entry
        except FileNotFoundError:
            continue  # it was moved aside just now, and is the next file


def _files_of(folder: str, source: str) -> tuple[str, str]:
    """The current file, and the one before it."""
    stem = os.path.join(folder, "journal" if source == HOOK else f"journal-{source}")
    return f"{stem}.jsonl", f"{stem}.old.jsonl"


def _lines_backwards(file: "BinaryIO", containing: bytes) -> "Iterator[bytes]":
    end, rest = file.seek(0, os.SEEK_END), b""
    while end:
        start = file.seek(max(end - _BLOCK_BYTES, 0))
        block = file.read(end - start) + rest
        rest, _, whole = block.partition(b"\n") if start else (b"", b"", block)
        if containing in whole:
            yield from (line for line in reversed(whole.split(b"\n")) if line and containing in line)
        end = start


def _parse(line: bytes) -> Record | None:
    try:
        entry = light_json.loads(line)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) and entry.get("schema_version") == SCHEMA_VERSION else None
