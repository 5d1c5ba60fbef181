"""`go vet`. It has no settings and obeys no comment, and does not name the analyser behind a finding."""

from __future__ import annotations

from collections.abc import Iterator

from oracle_hook.evidence.model import Findings, Places, Where
from oracle_hook.linters.base import Linter, go_hooks
from oracle_hook.settings import ReadOnly, Tool, ToolArguments, Weakening, added_values
from oracle_hook.text import regex

_FINDING = regex(r"(?P<unbuilt>vet: )?(?P<path>\S.{0,500}?\.go):(?P<line>\d{1,9}):\d+: (?P<message>.+)")


def _analysers_switched_off(old: ToolArguments, new: ToolArguments) -> Iterator[Weakening]:
    for option in new.options:
        if "false" in added_values(option, old, new):
            yield Weakening(f"now has `{option}=false`", True, option)


class GoVet(Linter):
    name = "go vet"
    language = "go"
    tools = (
        Tool(
            "go vet",
            "lint",
            narrows="-n -json",
            tightens="-tags=",
            plain="-vettool=",
            package_files="*.go",
            own_weakenings=_analysers_switched_off,
            read_only=ReadOnly("-fix"),
            hooks=go_hooks("go-vet", "go vet ./..."),
            takes="nothing",
        ),
    )
    wake_words = (".go",)
    prints_as_a_compiler = True

    def reader(self, where: Where, command: str = "") -> GoVetReader:
        return GoVetReader(where)


class GoVetReader(Findings):
    def __init__(self, where: Where) -> None:
        super().__init__(where)
        self._places = Places(where)

    def read_line(self, line: str) -> None:
        if ".go:" in line and (found := _FINDING.fullmatch(line)) and (file := self._places.file(found["path"])):
            code = "compile" if found["unbuilt"] else "vet"
            self.add(str(self._places.where.root / file), int(found["line"]), code, found["message"])
