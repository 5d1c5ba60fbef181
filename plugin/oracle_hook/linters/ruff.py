"""Ruff: its output, and the settings that say which rules it applies to which files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from oracle_hook.evidence.model import Findings, Where
from oracle_hook.folder import Folder, Table, section
from oracle_hook.linters.base import RULE_NAMES, UNFORMATTED, Linter, Suppression
from oracle_hook.settings import Loss, Pair, ReadOnly, Tool, items, listed, settings_pair
from oracle_hook.text import regex

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

_PLACE = (
    r"(?P<path>\S.{0,500}?(?:\.pyi?|\.pyw|\.ipynb|\.md|pyproject\.toml|ruff\.toml))"
    r":(?:cell \d+:)?(?P<line>\d{1,9}):\d+"
)
# A rule's code, or its name. The bare words of other tools (`error:`, `note:`) are neither.
_RULE = (
    r"(?:(?P<code>[A-Z]{1,5}\d{3,4})|(?P<name>[a-z][a-z0-9]*(?:-[a-z0-9]+)+|unformatted|print|assert|debugger"
    r"|SyntaxError):) (?:\[\*\] )?(?P<message>.+)"
)
_CONCISE = regex(f"{_PLACE}: {_RULE}")
_HEADING = regex(_RULE)
_ARROW = regex(f" +--> {_PLACE}")
_UNPARSED = regex(f"error: Failed to parse {_PLACE}: (?P<message>.+)")
_WOULD_REFORMAT = "Would reformat: "

_FILES = (".ruff.toml", "ruff.toml", "pyproject.toml")
_DEFAULT_RULES = ("E4", "E7", "E9", "F")
_RENAMED = {"TCH": "TC"}


class Ruff(Linter):
    name = "ruff"
    language = "python"
    tools = (
        Tool(
            "ruff",
            "lint",
            narrows="--ignore= --extend-ignore= --exclude= --extend-exclude= --per-file-ignores= --exit-zero -e "
            "--isolated --fix-only",
            tightens="--select= --extend-select=",
            plain="--output-format= --config=",
            read_only=ReadOnly(
                "--fix --fix-only --unsafe-fixes --show-fixes --exit-non-zero-on-fix --add-noqa", "check"
            ),
            hooks={"ruff": "ruff check", "ruff-check": "ruff check"},
            actions={"astral-sh/ruff-action": "ruff check", "chartboost/ruff-action": "ruff check"},
        ),
    )
    suppressions = (
        Suppression("file", rf"#\s?(?:ruff|flake8): ?noqa:?{RULE_NAMES}"),
        Suppression("line", rf"#\s?(?i:noqa)(?::{RULE_NAMES})?"),
    )
    wake_words = (" --> ", ".py", ".ipynb", ".toml:", ".md:")
    covers_inner_packages = True
    run_pattern = r"\bruff(?! format)( check)?\b"

    def reader(self, where: Where, command: str = "") -> RuffReader:
        return RuffReader(where)

    def losses(self, edit: Edit) -> Iterator[Loss]:
        for pair in changed_settings(edit, "ruff"):
            yield from _rule_losses(pair)
            yield from pair.excludes("exclude", "extend-exclude", "lint.exclude")
            yield from pair.includes("include")
            yield from pair.stays_off("fix-only")

    def check_arguments(self, folder: Folder, sources: Sequence[str]) -> list[str] | None:
        settings = own_settings(folder)
        if settings is None:
            return None
        arguments = ["check"]
        if settings.get("fix") or "extend" in settings:
            arguments.append("--no-fix")
        if settings.get("fix-only"):
            arguments.append("--no-fix-only")
        return [*arguments, "."]


class RuffReader(Findings):
    """`ruff check` and `ruff format --check`, in the full and concise formats."""

    _previous = ""

    def read_line(self, line: str) -> None:
        previous, self._previous = self._previous, line
        if ":" not in line:
            if line == "All checks passed!":
                self.recognised = True
        elif " --> " in line and (place := _ARROW.fullmatch(line)):
            if rule := _HEADING.fullmatch(previous):
                self._add(place, rule)
        elif line.startswith(_WOULD_REFORMAT):
            self.add(line.removeprefix(_WOULD_REFORMAT), None, UNFORMATTED, "File would be reformatted")
        elif ": " in line and (".py" in line or ".ipynb:" in line or ".toml:" in line or ".md:" in line):
            if found := _UNPARSED.fullmatch(line):
                self.add(found["path"], int(found["line"]), "invalid-syntax", found["message"])
            elif found := _CONCISE.fullmatch(line):
                self._add(found, found)

    def _add(self, place: re.Match[str], rule: re.Match[str]) -> None:
        self.add(place["path"], int(place["line"]), rule["code"] or rule["name"], rule["message"])


def own_settings(folder: Folder) -> Table | None:
    if name := folder.first_of(".ruff.toml", "ruff.toml"):
        return folder.toml(name)
    tools = section(folder.toml("pyproject.toml"), "tool")
    return section(tools, "ruff") if "ruff" in tools else None


def changed_settings(edit: Edit, tool: str) -> Iterator[Pair]:
    folders = {posixpath.dirname(path) for path in edit.changed(r"\.?ruff\.toml|pyproject\.toml")}
    if not folders or not edit.may_run(tool):
        return
    for folder in sorted(folders):
        pair = settings_pair(edit, folder, _FILES, _ruff_table)
        is_new_package = edit.is_new("", folder) and sum(path.startswith(folder + "/") for path in edit.changes) > 1
        if pair and (pair.old or edit.runs(tool)) and not is_new_package:
            yield pair


class _Rules:
    def __init__(self, table: Table) -> None:
        self.selected = _codes(table.get("select", _DEFAULT_RULES)) | _codes(table.get("extend-select"))
        self.ignored = _codes(table.get("ignore")) | _codes(table.get("extend-ignore"))

    def applies(self, code: str) -> bool:
        """The most specific selector decides."""
        letters = code.rstrip("0123456789")
        selectors = [code[:length] for length in range(len(code), len(letters) - 1, -1)]
        for selector in (*selectors, letters[:2] if letters.startswith("PL") else "", "ALL"):
            if selector in self.ignored or selector in self.selected:
                return selector not in self.ignored
        return False

    def touches(self, selector: str) -> bool:
        return (
            self.applies(selector) or selector == "ALL" or selector in {code[: len(selector)] for code in self.selected}
        )


def _ruff_table(name: str, document: Table) -> Table | None:
    table = section(document, "tool", "ruff") if name == "pyproject.toml" else document
    if not table and name == "pyproject.toml":
        return None
    lint = {("lint.exclude" if key == "exclude" else key): value for key, value in section(table, "lint").items()}
    return {**table, **lint}


def _rule_losses(pair: Pair) -> Iterator[Loss]:
    old, new = _Rules(pair.old), _Rules(pair.new)
    lost = sorted(code for code in old.selected | new.ignored if old.applies(code) and not new.applies(code))
    if lost:
        key = "ignore" if new.ignored.intersection(lost) else "select"
        yield pair.loss(key, f"now leaves out ruff's {listed(lost)}")
    was, now = (
        {**section(side, "per-file-ignores"), **section(side, "extend-per-file-ignores")}
        for side in (pair.old, pair.new)
    )
    moved = {code for pattern in was.keys() - now.keys() for code in _codes(was[pattern])}
    for pattern, codes in now.items():
        if added := sorted(code for code in _codes(codes) - _codes(was.get(pattern)) if old.touches(code)):
            is_certain = not pair.edit.is_new(posixpath.dirname(pair.path), pattern) and not moved.issuperset(added)
            yield pair.loss("per-file-ignores", f"now leaves out {listed(added)} for `{pattern}`", is_certain)
    if old.applies("E501"):
        yield from pair.ceiling("line-length", 88, _was_reported(pair.edit, "E501"))
    if old.applies("C901"):
        yield from pair.inside("mccabe").ceiling("max-complexity", 10, _was_reported(pair.edit, "C901"))


def _was_reported(edit: Edit, code: str) -> bool:
    return any(code in f"{failure.id} {failure.message}" for failure in (*edit.reported, *edit.sent_back_for))


def _codes(value: object) -> set[str]:
    return {re.sub("^[A-Z]+", lambda match: _RENAMED.get(match[0], match[0]), code[:20]) for code in items(value)}
