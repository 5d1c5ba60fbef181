"""Reads a project's set-up, and refuses with the cause when there is none."""

import json
import re
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oracle_hook.config import CONFIG_FILE, MAX_CONFIG_BYTES, SERVO_MANIFEST, SERVO_ORACLE, SetUp, bytes_of, read_set_up
from oracle_hook.config.model import Config, HookSettings
from oracle_hook.config.rules import build_config
from oracle_hook.errors import Refusal
from oracle_hook.text import decode, has_nul_bytes

_SERVO_CONFIG = Config(hook=HookSettings(max_blocks=1), is_servo=True)

_TYPING_SLIPS = (
    ("[\u201c\u201d\u2018\u2019]", "it has curly quotes, so retype them as straight ones"),
    ("[\u00a0\u200b\ufeff]", "it has a no-break or invisible space, so retype it"),
    (r'"[^"]*\\', "write a backslash twice, or put the text in 'single quotes'"),
    (r"^\s*\[check\]", "start each check with [[check]]"),
    (r"^\s*(//|;)", "start a comment with #"),
    (r"^\s*\w+\s*:", "write key = value"),
    (r"=\s*\d+,\d", "write a decimal point, not a comma"),
    (r"=\s*[A-Za-z]", "put text in quotes"),
)


def load_config(root: Path) -> Config:
    if (root / CONFIG_FILE).exists():
        return parse_config(_read(root, CONFIG_FILE, "config_invalid"))
    if not (root / SERVO_MANIFEST).exists():
        raise not_set_up(root)
    _check_servo_manifest(root)
    if not (root / SERVO_ORACLE).is_file():
        raise Refusal(
            "oracle_missing",
            f"{root} has {SERVO_MANIFEST} but no {SERVO_ORACLE}; restore that script, or run `oracle-hook init`.",
        )
    return _SERVO_CONFIG


def load_pinned_config(root: Path, pinned: SetUp | None) -> Config:
    """The config as it stood when `pinned` was read. If it was unusable then, the config as it is now."""
    if pinned and pinned != read_set_up(str(root)):
        with suppress(Refusal):
            if (data := bytes_of(pinned, CONFIG_FILE)) is not None:
                return parse_config(data)
        if SERVO_MANIFEST in pinned and SERVO_ORACLE in pinned:
            return replace(_SERVO_CONFIG, oracle_script=bytes_of(pinned, SERVO_ORACLE))
    return load_config(root)


def not_set_up(root: Path) -> Refusal:
    return Refusal("manifest_missing", f"{root} has no {CONFIG_FILE}; run `oracle-hook init` there first.")


def parse_config(data: bytes) -> Config:
    text = _decode(data)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Refusal(
            "config_invalid", f"{CONFIG_FILE} is not valid TOML: {error}; {_remedy(str(error), text)}."
        ) from None
    except (RecursionError, ValueError):
        raise Refusal("config_invalid", f"{CONFIG_FILE} has a value too deep or long to read; remove it.") from None
    return build_config(document, text)


def _read(root: Path, name: str, reason: str) -> bytes:
    if not (root / name).is_file():
        raise Refusal(reason, f"{name} is not a regular file; remove it and run `oracle-hook init`.")
    try:
        with open(root / name, "rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise Refusal(reason, f"{name} cannot be read ({error.strerror}); fix its permissions.") from None
    if len(data) > MAX_CONFIG_BYTES:
        raise Refusal(reason, f"{name} is over the limit of 1 MiB; move long commands into scripts.")
    return data


def _decode(data: bytes) -> str:
    if has_nul_bytes(data):
        raise Refusal("config_invalid", f"{CONFIG_FILE} has NUL bytes, as UTF-16 does; save the file as UTF-8.")
    try:
        return decode(data, errors="strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal("config_invalid", f"{CONFIG_FILE} line {line} is not UTF-8; save the file as UTF-8.") from None


def _remedy(error: str, text: str) -> str:
    place = re.search(r"at line (\d+)", error)
    lines = text.split("\n")
    line = lines[min(int(place[1]), len(lines)) - 1] if place else lines[-1]
    if "overwrite" in error or "twice" in error:
        return "start each check with [[check]]" if "[check]" in line else "give each key and table once"
    return next((remedy for slip, remedy in _TYPING_SLIPS if re.search(slip, line[:500])), "correct that line")


def _check_servo_manifest(root: Path) -> None:
    data = _read(root, SERVO_MANIFEST, "manifest_malformed")
    try:
        problem = None if isinstance(json.loads(data), dict) else "it is not an object"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    if problem:
        raise Refusal(
            "manifest_malformed", f"{SERVO_MANIFEST} is not valid ({problem}); restore it, or run `oracle-hook init`."
        )
