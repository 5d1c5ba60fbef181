"""Reads an error as JavaScript runners print it."""

import re
from urllib.parse import unquote

from oracle_hook.evidence.runners.places import Frame
from oracle_hook.evidence.runners.tally import Details

_POSITION = re.compile(r":(\d{1,9}):\d{1,9}\)?(?: \{)?$")
_CODE_FRAME = re.compile(r" *(?:> *)?\d* *\|")


def read_frame(details: Details, frame: str) -> bool:
    """`frame` is `name (path:1:2)` or `path:1:2`."""
    if place := position(frame):
        details.at(*place)
    return place is not None


def position(frame: str) -> Frame | None:
    if not (found := _POSITION.search(frame)):
        return None
    path = frame[: found.start()].strip()
    path = path.partition(" (")[2] if ")" in found[0] else path.removeprefix("async ")
    return file_path(path), int(found[1])


def file_path(path: str) -> str:
    return unquote(path[7:]).partition("?")[0] if path.startswith("file://") else path


def is_source_line(line: str) -> bool:
    return "|" in line[:16] and _CODE_FRAME.match(line[:16]) is not None
