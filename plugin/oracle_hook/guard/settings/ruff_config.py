"""Which rules ruff applies, and to which files."""

import posixpath
import re
from collections.abc import Iterator

from oracle_hook.folder import Table, section
from oracle_hook.settings.edit import Edit
from oracle_hook.settings.loss import Loss, listed
from oracle_hook.settings.pair import Pair, items, settings_pair

_FILES = (".ruff.toml", "ruff.toml", "pyproject.toml")
_DEFAULT_RULES = ("E4", "E7", "E9", "F")
_RENAMED = {"TCH": "TC"}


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


def ruff_losses(edit: Edit) -> Iterator[Loss]:
    folders = {posixpath.dirname(path) for path in edit.changed(r"\.?ruff\.toml|pyproject\.toml")}
    if not folders or not edit.may_run("ruff"):
        return
    for folder in sorted(folders):
        pair = settings_pair(edit, folder, _FILES, _ruff_table)
        is_new_package = edit.is_new("", folder) and sum(path.startswith(folder + "/") for path in edit.changes) > 1
        if pair and (pair.old or edit.runs("ruff")) and not is_new_package:
            yield from _rule_losses(pair)
            yield from pair.excludes("exclude", "extend-exclude", "lint.exclude")
            yield from pair.includes("include")
            yield from pair.stays_off("fix-only")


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
