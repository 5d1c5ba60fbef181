"""The project on one side of the turn, and its files in their formats."""

import codecs
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from oracle_hook.guard.model import FileChange

MAX_BYTES = 1 << 20

Table = Mapping[str, Any]

_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[\]}])')


class Unreadable(Exception):
    """The file exists, but what it means is not known."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


class Tree:
    def __init__(self, changes: Mapping[str, FileChange], read: Callable[[str], bytes | None], is_old: bool) -> None:
        self._changes, self._read, self.is_old = changes, read, is_old
        self._unchanged: dict[str, bytes | None] = {}

    def data(self, path: str) -> bytes | None:
        if change := self._changes.get(path):
            return change.before if self.is_old else change.after
        if path.startswith(("/", "../")) or path in ("", ".", "..") or "\0" in path or len(path) > 1000:
            return None
        if path not in self._unchanged:
            self._unchanged[path] = self._read(path)
        return self._unchanged[path]

    def has(self, path: str) -> bool:
        return self.data(path) is not None

    def text(self, path: str) -> str:
        """Empty for an absent file."""
        data = self.data(path)
        if data is None:
            return ""
        if len(data) > MAX_BYTES or (path in self._changes and self._changes[path].is_opaque):
            raise Unreadable(path)
        return decode(data)

    def toml(self, path: str) -> Table:
        return self._parse(path, tomllib.loads)

    def json(self, path: str) -> Table:
        return self._parse(path, _json_with_comments)

    def ini(self, path: str) -> Table:
        return self._parse(path, _ini)

    def table(self, path: str) -> Table:
        """A Python tool's file, which is TOML or else INI."""
        return self.toml(path) if path.endswith(".toml") else self.ini(path)

    def _parse(self, path: str, parse: Callable[[str], Any]) -> Table:
        text = self.text(path)
        try:
            return section(parse(text)) if text.strip() else {}
        except (ValueError, RecursionError, configparser.Error, AttributeError):
            raise Unreadable(path) from None


def decode(data: bytes) -> str:
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")


def section(value: Any, *keys: str) -> Table:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, Mapping) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def sections(value: Any) -> list[Table]:
    return [item for item in as_list(value) if isinstance(item, Mapping)]


def join(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def folders_up(folder: str) -> list[str]:
    """From the folder to the project's top, which is the empty string."""
    parts = folder.split("/")[:50] if folder else []
    return ["/".join(parts[:length]) for length in range(len(parts), -1, -1)]


def _json_with_comments(text: str) -> Any:
    return json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_EXTRAS.sub(r"\1", text)))


def _ini(text: str) -> Table:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    parser.read_file(line[:10_000] for line in re.sub(r"(?<=\S)[ \t]{2,}+", " ", text).split("\n"))
    return {name: dict(parser[name]) for name in parser.sections()}
