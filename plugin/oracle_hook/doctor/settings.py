"""Reads the hosts' files as each host does. What is absent or of another shape reads as nothing."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import Host
from oracle_hook.install.json_comments import blank_comments
from oracle_hook.install.json_tree import BOM, Malformed, decode, is_blank, parse
from oracle_hook.install.place import read_file


def parse_settings(data: bytes, *, comments: bool, bom: bool) -> dict[str, Any]:
    """Raises Malformed. The flags say what the host tolerates."""
    text = decode(data)
    if text.startswith(BOM) and not bom:
        raise Malformed(text, 0, "the file starts with a byte-order mark; save it as UTF-8 without one")
    if comments:
        text = blank_comments(text)
    if is_blank(text):
        return {}
    try:
        settings = json.loads(text.removeprefix(BOM), parse_constant=_refuse)
    except (ValueError, RecursionError):
        parse(text)  # ours says where, and how to mend it
        raise Malformed(text, 0, "a number is too long to read; shorten it") from None
    if not isinstance(settings, dict):
        raise Malformed(text, 0, "the top level must be an object, in { }; correct it")
    return settings


def read_json(file: Path) -> dict[str, Any]:
    with suppress(Refusal, Malformed):
        return parse_settings(read_file(file, file.name) or b"", comments=True, bom=True)
    return {}


def read_toml(file: Path) -> dict[str, Any]:
    """Raises ValueError for a file that is not TOML."""
    with suppress(Refusal, RecursionError):
        return tomllib.loads((read_file(file, file.name) or b"").decode("utf-8-sig"))
    return {}


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := dig(value, *keys), dict) else {}


def array(value: object, *keys: str) -> list[Any]:
    return found if isinstance(found := dig(value, *keys), list) else []


def entries_under(settings: object, host: Host, event: str) -> Iterator[tuple[tuple[int, int], dict[str, Any], Any]]:
    """Everyone's: the position, the group and the entry."""
    for outer, group in enumerate(array(settings, "hooks", event)):
        for inner, entry in enumerate(array(group, "hooks") if host.has_groups else [group]):
            yield (outer, inner), group if host.has_groups else {}, entry


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
