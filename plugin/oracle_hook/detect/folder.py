"""One folder of the project, and the one place that reads its manifests."""

import codecs
import json
import os
import posixpath
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from oracle_hook.errors import Refusal

MAX_MANIFEST_BYTES = 2 << 20


class Folder:
    def __init__(self, root: Path, path: str) -> None:
        self.root = root
        self.path = path  # relative to the project; "" is its root
        self.location = root / path
        self._documents: dict[str, dict[str, Any]] = {}

    def has(self, name: str) -> bool:
        return os.path.isfile(self.location / name)

    def first_of(self, *names: str) -> str | None:
        return next(filter(self.has, names), None)

    def resolve(self, relative: str) -> str | None:
        """`relative` as a path from the project's root, or None when it leads outside."""
        path = posixpath.normpath(posixpath.join(self.path, relative))
        return None if path.split("/")[0] in ("..", "") else "" if path == "." else path

    def text(self, name: str) -> str:
        """Empty when there is no such file."""
        try:
            data = self._bytes(name)
        except OSError as error:
            raise self._refusal(name, f"cannot be read ({error.strerror})") from None
        if len(data) > MAX_MANIFEST_BYTES:
            raise self._refusal(name, "is over the limit of 2 MiB")
        text = _decode(data)
        if "\0" in text:
            raise self._refusal(name, "has NUL bytes, so it is not UTF-8 text")
        return text

    def glance(self, name: str) -> str:
        """The start of a file that only gives hints, so that one which cannot be read is no reason to stop."""
        try:
            return _decode(self._bytes(name))
        except OSError:
            return ""

    def toml(self, name: str) -> dict[str, Any]:
        return self._parsed(name, "TOML", tomllib.loads)

    def json(self, name: str) -> dict[str, Any]:
        return self._parsed(name, "JSON", json.loads)

    def ini_section(self, name: str, section: str) -> str | None:
        match = re.search(rf"^\[{re.escape(section)}\](.*?)(?=^\[|\Z)", self.text(name), re.MULTILINE | re.DOTALL)
        return match[1] if match else None

    def _bytes(self, name: str) -> bytes:
        if not self.has(name):
            return b""
        with open(self.location / name, "rb") as file:
            return file.read(MAX_MANIFEST_BYTES + 1)

    def _parsed(self, name: str, language: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        if name not in self._documents:
            try:
                document = parse(self.text(name)) if self.has(name) else {}
            except (ValueError, RecursionError) as error:
                raise self._refusal(name, f"is not valid {language} ({error})") from None
            if not isinstance(document, dict):
                raise self._refusal(name, f"is not a {language} object")
            self._documents[name] = document
        return self._documents[name]

    def _refusal(self, name: str, problem: str) -> Refusal:
        return Refusal(
            "manifest_malformed",
            f"{posixpath.join(self.path, name)} {problem}; correct it, or name the checks with --check NAME=COMMAND.",
        )


def table(document: Any, *keys: str) -> dict[str, Any]:
    """The table at `keys`, or an empty one: a manifest can hold any shape anywhere."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    else:
        encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    # An author's name in an old encoding has no bearing on the checks.
    text = data.decode(encoding, errors="replace").lstrip("\ufeff")
    return re.sub(r"\r\r?\n|\r", "\n", text).rstrip("\x1a")
