"""The one reader of a project's files and manifests, whether they are on disk or as they were before a turn."""

import glob
import json
import os
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from oracle_hook import libraries
from oracle_hook.errors import Refusal
from oracle_hook.text import decode, has_nul_bytes, regex

MAX_MANIFEST_BYTES = 2 << 20
_MAX_NEWER_TOML = 64 << 10  # its parser is slow
_JSON_COMMENT = regex(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = regex(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[\]}])')

Table = Mapping[str, Any]


class UnreadableFile(Refusal):
    """The file exists, but what it means is not known. Detection refuses with this; the guard gives a notice."""

    def __init__(self, path: str, problem: str = "cannot be read") -> None:
        remedy = "correct it, or name the checks with --check NAME=COMMAND"
        super().__init__("manifest_malformed", f"{path} {problem}; {remedy}.")
        self.path = path


class ProjectFiles(ABC):
    """Reads files in their formats. An absent file is empty, and one that makes no sense raises UnreadableFile."""

    def __init__(self, path: str = "") -> None:
        self.path = path  # the folder that names are relative to; "" is the project's root
        self._documents: dict[tuple[str, str], Table] = {}

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def text(self, name: str) -> str: ...

    @abstractmethod
    def glob(self, pattern: str) -> list[str]: ...

    def first_of(self, *names: str) -> str | None:
        return next(filter(self.has, names), None)

    def glance(self, name: str) -> str:
        """For a file that only gives hints, so that one which cannot be read is no reason to stop."""
        try:
            return self.text(name)
        except UnreadableFile:
            return ""

    def toml(self, name: str) -> Table:
        return self._parsed(name, "TOML", _parse_toml)

    def json(self, name: str) -> Table:
        return self._parsed(name, "JSON", json.loads)

    def jsonc(self, name: str) -> Table:
        """JSON with comments and trailing commas."""
        return self._parsed(name, "JSON", _parse_jsonc)

    def yaml(self, name: str, *, as_written: bool = False) -> Table:
        return self._parsed(name, "YAML", lambda text: _parse_yaml(text, as_written))

    def ini(self, name: str) -> Table:
        return self._parsed(name, "INI", parse_ini)

    def _parsed(self, name: str, language: str, parse: Callable[[str], Any]) -> Table:
        if not self.has(name):
            return {}
        if (name, language) not in self._documents:
            try:
                document = parse(self.text(name))
            except (ValueError, RecursionError) as error:
                raise UnreadableFile(join(self.path, name), f"is not valid {language} ({error})") from None
            if not isinstance(document, Mapping):
                raise UnreadableFile(join(self.path, name), f"is not a {language} object")
            self._documents[name, language] = document
        return self._documents[name, language]


class Folder(ProjectFiles):
    """One folder of the project, as it is on disk."""

    def __init__(self, root: Path, path: str = "") -> None:
        super().__init__(path)
        self.root = root
        self.location = root / path
        self._prefix = os.path.join(self.location, "")

    def has(self, name: str) -> bool:
        return os.path.isfile(self._place_of(name))

    def text(self, name: str) -> str:
        try:
            data = self._start_of(name)
        except OSError as error:
            raise UnreadableFile(join(self.path, name), f"cannot be read ({error.strerror})") from None
        if len(data) > MAX_MANIFEST_BYTES:
            raise UnreadableFile(join(self.path, name), "is over the limit of 2 MiB")
        if has_nul_bytes(data):
            raise UnreadableFile(join(self.path, name), "has NUL bytes, so it is not UTF-8 text")
        return decode(data)

    def glance(self, name: str) -> str:
        """Of a large file, this gives the start."""
        try:
            return decode(self._start_of(name))
        except OSError:
            return ""

    def glob(self, pattern: str) -> list[str]:
        return sorted(glob.glob(pattern, root_dir=self.location))

    def size(self, name: str) -> int:
        return os.path.getsize(self._place_of(name)) if self.has(name) else 0

    def resolve(self, relative: str) -> str | None:
        """`relative` as a path from the project's root, or None when it leads outside."""
        path = join(self.path, relative)
        return path if is_inside(path) else None

    def ini_section(self, name: str, heading: str) -> str | None:
        """The section's text. Unlike `ini`, this does not mind mistakes elsewhere in the file."""
        match = re.search(rf"^\[{re.escape(heading)}\](.*?)(?=^\[|\Z)", self.text(name), re.MULTILINE | re.DOTALL)
        return match[1] if match else None

    def _place_of(self, name: str) -> str:
        """As `os.path.join` would give it, which is slow for the thousands of names that detection asks about."""
        return name if name.startswith("/") else self._prefix + name

    def _start_of(self, name: str) -> bytes:
        if not self.has(name):
            return b""
        with open(self._place_of(name), "rb") as file:
            size = os.fstat(file.fileno()).st_size  # asking for the limit would set that much memory aside each time
            return file.read(min(size, MAX_MANIFEST_BYTES) + 1)


def _parse_jsonc(text: str) -> Table:
    if not text.strip():
        return {}
    return section(json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text))))


def _parse_toml(text: str) -> Table:
    import tomllib  # slow to load, and running a check reads no TOML

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        if len(text) > _MAX_NEWER_TOML or (document := _parse_newer_toml(text)) is None:
            raise
        return document


def _parse_newer_toml(text: str) -> Table | None:
    """Cargo and uv read TOML 1.1, which tomllib does not before Python 3.15."""
    libraries.enable()
    try:
        import tomlkit
    except ImportError:  # as in the vendored gate
        return None
    try:
        return tomlkit.parse(text).unwrap()
    except tomlkit.exceptions.TOMLKitError:
        return None


def _parse_yaml(text: str, as_written: bool) -> Any:
    libraries.enable()
    try:
        from oracle_hook.yaml_text import load
    except ImportError:  # as in the vendored gate
        raise ValueError("PyYAML is not installed") from None
    return load(text, as_written=as_written)


def parse_ini(text: str) -> Table:
    import configparser  # the gate reads no INI, and starts sooner without it

    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        # The parser is quadratic on long lines and on runs of spaces.
        parser.read_file(line[:10_000] for line in re.sub(r"(?<=\S)[ \t]{2,}+", " ", text).split("\n"))
    except (configparser.Error, AttributeError) as error:
        raise ValueError(error) from None
    return {name: dict(parser[name]) for name in parser.sections()}


def dig(value: Any, *keys: str) -> Any:
    """The value at `keys`, or None: a file can hold any shape anywhere."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def section(value: Any, *keys: str) -> Table:
    found = dig(value, *keys)
    return found if isinstance(found, Mapping) else {}


def sections(value: Any) -> list[Table]:
    return [item for item in as_list(value) if isinstance(item, Mapping)]


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list | tuple) else []


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def join(folder: str, name: str) -> str:
    """A normal path, in which the project's root is the empty string."""
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def is_inside(path: str) -> bool:
    """Whether a path that `join` gave stays in the project."""
    return path != ".." and not path.startswith(("/", "../"))


def folders_up(folder: str) -> list[str]:
    """From the folder to the project's root."""
    parts = folder.split("/")[:50] if folder else []
    return ["/".join(parts[:length]) for length in range(len(parts), -1, -1)]
