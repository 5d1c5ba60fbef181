"""Pyright: its output, and the settings that say how strict it is and which files it reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from oracle_hook.evidence.model import Evidence, Findings, Where
from oracle_hook.folder import Folder, ProjectFiles, Table, join, section
from oracle_hook.linters.base import RULE_NAMES, Linter, Suppression
from oracle_hook.settings import Loss, Pair, Tool, doubted
from oracle_hook.settings.levels import ERROR, WARNING, lowered_rules
from oracle_hook.text import regex

if TYPE_CHECKING:
    import re

    from oracle_hook.settings.edit import Edit

_DIAGNOSTIC = regex(
    r"  (?P<path>\S.{0,500}?\.(?:pyi?|ipynb))(?::(?P<line>\d{1,9}):\d+)?"
    r" - (?P<level>error|warning|information|note): (?P<message>.+)"
)
_RULE = regex(r" \((report\w+)\)$")
_MAX_REASONS = 4

_CONFIG = "pyrightconfig.json"
_MODES = ("off", "basic", "standard", "strict", "recommended", "all")


class Pyright(Linter):
    name = "pyright"
    language = "python"
    kind = "types"
    tools = (
        Tool(
            "pyright",
            "types",
            narrows="--skipunannotated",
            tightens="--warnings",
            plain="-p= --project= --level= --pythonversion= --pythonpath= --pythonplatform=",
            aliases=("basedpyright",),
            config_options=("-p",),
            takes="nothing",
        ),
    )
    suppressions = (
        Suppression("line", rf"#\s?pyright: ?ignore(?:\[{RULE_NAMES}\])?"),
        Suppression("file", r"""#\s?pyright:[\w=, ]{0,300}\b(report\w+) ?= ?(?:false|none|warning|information)"""),
        Suppression("file", r"#\s?pyright: ?(?:basic|standard)\b", silences="report"),
    )
    wake_words = (" - error: ", " - warning: ")
    run_pattern = r"pyright\b"

    def reader(self, where: Where, command: str = "") -> PyrightReader:
        return PyrightReader(where, counts_warnings="--warnings" in command or "basedpyright" in command)

    def losses(self, edit: Edit) -> Iterator[Loss]:
        if not edit.changed(r"pyrightconfig\.json|pyproject\.toml") or not edit.may_run("pyright"):
            return
        for folder in sorted(edit.start_folders("pyright")):
            (old_path, old), (path, new) = (_settings(side, folder) for side in (edit.old, edit.new))
            if old != new and (old or edit.runs("pyright")):
                losses = list(_weakened(Pair(edit, path if path in edit.changes else old_path, old, new)))
                yield from doubted(losses) if old.get("extends") != new.get("extends") else losses

    def check_arguments(self, folder: Folder, sources: Sequence[str]) -> list[str] | None:
        keys = _settings(folder, "")[1].keys()
        # Settings that only say where the environment is are there for an editor.
        return [] if keys - {"venv", "venvPath", "extraPaths"} else None


class PyrightReader(Findings):
    """A diagnostic's reasons are indented under it, and its rule ends the last of them."""

    def __init__(self, where: Where, counts_warnings: bool = False) -> None:
        super().__init__(where, counts_warnings)
        self._diagnostic: re.Match[str] | None = None
        self._reasons: list[str] = []
        self._last = ""

    def read_line(self, line: str) -> None:
        if self._diagnostic and line.startswith("  ") and line[2:3].isspace():
            self._last = line
            if len(self._reasons) < _MAX_REASONS:
                self._reasons.append(_RULE.sub("", line.strip()))
            return
        self._close()
        if " - " in line:
            self._diagnostic, self._last = _DIAGNOSTIC.fullmatch(line), line

    def _close(self) -> None:
        if (found := self._diagnostic) and self.counts(found["level"]):
            rule = _RULE.search(self._last)
            message, reasons = _RULE.sub("", found["message"]), "\n".join(self._reasons)
            self.add(found["path"], int(found["line"] or 0), rule[1] if rule else "error", message, reasons)
        self._diagnostic, self._reasons = None, []

    def finish(self) -> Evidence | None:
        self._close()
        return super().finish()


def _settings(files: ProjectFiles, folder: str) -> tuple[str, Table]:
    if files.has(path := join(folder, _CONFIG)):
        return path, files.jsonc(path)
    path = join(folder, "pyproject.toml")
    return path, section(files.toml(path), "tool", "pyright")


def _weakened(pair: Pair) -> Iterator[Loss]:
    was, now = (side.get("typeCheckingMode", "standard") for side in (pair.old, pair.new))
    if was in _MODES and now in _MODES[: _MODES.index(was)]:
        yield pair.loss("typeCheckingMode", f"was lowered from `{was}` to `{now}`")
    old, new = ({key: side[key] for key in side if key.startswith("report")} for side in (pair.old, pair.new))
    # With a stricter mode, the rules that are named may be those that it has just switched on.
    losses = lowered_rules(replace(pair, old=old, new=new), ERROR if was == "strict" else WARNING)
    yield from doubted(losses) if was != now else losses
    yield from pair.excludes("exclude", "ignore")
    yield from pair.includes("include")
    yield from pair.stays_on("analyzeUnannotatedFunctions", default=True)
