"""Opens a report as text, however it was saved."""

import codecs
import io
import re
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Only encodings that spell the declaration in ASCII: a file that says UTF-16 in single bytes is not UTF-16.
_DECLARED = re.compile(
    rb"""\s*<\?xml[^>]*encoding=["']((?:iso|windows|cp|latin|shift|euc|gb|big5|koi8)[\w-]*)""", re.IGNORECASE
)
MIB = 1 << 20


class Unreadable(Exception):
    """Finishes the sentence "The report NAME ...", with the cause and the remedy."""


def cut_off(detail: str) -> Unreadable:
    return Unreadable(f"is cut off or malformed ({detail}); make the command finish writing it before it exits")


def open_text(path: Path) -> io.TextIOWrapper:
    with path.open("rb") as file:
        head = file.read(200)
    return path.open(encoding=_encoding(head), errors="replace")


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if head[1:4:2] == b"\0\0" or head[0:4:2] == b"\0\0":
        return "utf-16-le" if head[0] else "utf-16-be"
    if declared := _DECLARED.match(head):
        try:
            return codecs.lookup(declared[1].decode()).name
        except LookupError:
            pass
    return "utf-8"
