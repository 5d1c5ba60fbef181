"""Turns bytes into text, and makes text from checks, users and models safe and short enough to show."""

import json
import re
import unicodedata
from typing import Any, AnyStr, cast

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
# Control, format (direction overrides), surrogate, and line and paragraph separators.
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


class _LazyPattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(re.compile(self._source, self._flags), name))
        return vars(self)[name]


def regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Compiles at the first use. Every check loads the patterns of all tools before it starts, and needs few."""
    return cast(re.Pattern[AnyStr], _LazyPattern(source, flags))


def decode(data: bytes, errors: str = "replace") -> str:
    """Reads a file in UTF-8, UTF-16 or UTF-32. Lines end in a newline, and the marks that editors add are dropped."""
    text = data.decode(json.detect_encoding(data), errors)
    return re.sub(r"\r\r?\n|\r", "\n", text).lstrip("\ufeff").rstrip("\x1a")


def has_nul_bytes(data: bytes) -> bool:
    """Whether the file has NULs that no byte-order mark explains. The tools that read it would take it for binary."""
    return json.detect_encoding(data).endswith(("-le", "-be")) or "\0" in decode(data)


def plain(text: str) -> str:
    """Drops colours, cursor moves and every control code but the newline."""
    if text.isprintable():
        return text
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\t", "    ")
    if text.replace("\n", "").isprintable():
        return text
    return "".join(char for char in text if char == "\n" or unicodedata.category(char) not in _INVISIBLE)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit - 1, 0)] + "…"


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(plain(text).split()), limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
