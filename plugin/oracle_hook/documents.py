"""Reads a JSON file that a person wrote."""

import json
from typing import Any

from oracle_hook.errors import Refusal

MAX_BYTES = 1 << 20


def parse_document(data: bytes, name: str, reason: str) -> Any:
    """UTF-8, UTF-16 or UTF-32, with or without a mark."""
    if len(data) > MAX_BYTES:
        raise Refusal(reason, f"{name} is over the limit of 1 MiB; make it smaller.")
    try:
        document = json.loads(
            data.removesuffix(b"\x1a"),
            object_pairs_hook=_without_repeats,
            parse_float=_number,
            parse_constant=_no_number,
        )
        json.dumps(document, ensure_ascii=False).encode()  # half a surrogate pair could be stored nowhere
    except UnicodeError:
        raise Refusal(reason, f"{name} is not valid Unicode; save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        remedy = "JSON has no comments, trailing commas or curly quotes, so correct it"
        raise Refusal(reason, f"{name} is not valid JSON ({error}); {remedy}.") from None
    return document


def read_document(path: str, reason: str) -> Any:
    """`-` is stdin."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            return parse_document(file.read(MAX_BYTES + 1), "stdin" if path == "-" else path, reason)
    except OSError as error:
        raise Refusal(reason, f"{path} cannot be read ({error.strerror}); give the path of a JSON file.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"the key {key[:60]!r} is given twice")
        document[key] = value
    return document


def _number(text: str) -> float:
    """A schema takes 2048.0 for an integer, so it has to be one."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _no_number(word: str) -> None:
    raise ValueError(f"{word} is not a number")
