"""RuboCop: its output, and the settings that say which cops it applies to which files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from oracle_hook.evidence.model import Findings, Where
from oracle_hook.linters.base import RULE_NAMES, Linter, Suppression
from oracle_hook.settings import Loss, Pair, ReadOnly, Tool, doubted, items
from oracle_hook.text import regex

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

_OFFENCE = regex(
    r"(?P<path>\S.{0,500}?):(?P<line>\d{1,9}):\d+: (?P<severity>[IRCWEF]): (?:\[(?P<state>\w+)\] )?"
    r"(?P<cop>[A-Z]\w*(?:/\w+)+): (?P<message>.+)"
)
_MEASURE = regex(r" \[(?:<[\d, ]+> )?[\d.]+/[\d.]+\]")
_PLUGINS = ("plugins", "require")


class Rubocop(Linter):
    name = "rubocop"
    language = "ruby"
    tools = (
        Tool(
            "rubocop",
            "lint",
            narrows="--only= --except= --lint -l --fail-level= --safe --force-default-config",
            plain="-c= --config= -f= --format= -r= --require= --plugin=",
            read_only=ReadOnly(
                "-a -A -x --autocorrect --autocorrect-all --auto-correct --auto-correct-all --safe-auto-correct "
                "--fix-layout --disable-uncorrectable"
            ),
        ),
    )
    suppressions = (
        Suppression("file", rf"^#\s?rubocop ?: ?(?:disable|todo) {RULE_NAMES}"),  # until it is enabled again
        Suppression("line", rf"(?<= )#\s?rubocop ?: ?(?:disable|todo) {RULE_NAMES}"),
    )
    wake_words = tuple(f": {severity}: " for severity in "RCWEF")

    def reader(self, where: Where, command: str = "") -> RubocopReader:
        return RubocopReader(where)

    def losses(self, edit: Edit) -> Iterator[Loss]:
        paths = edit.changed(r"\.rubocop(_todo)?\.yml")
        if not paths or not edit.may_run("rubocop"):
            return
        for path in paths:
            pair = Pair(edit, path, edit.old.yaml(path), edit.new.yaml(path))
            if pair.old or edit.runs("rubocop"):
                losses = [loss for name in pair.new for loss in _weakened(pair.inside(str(name)))]
                # Some of the cops that come with a plugin may be switched off at once.
                has_more_cops = any(set(items(pair.new.get(key))) - set(items(pair.old.get(key))) for key in _PLUGINS)
                yield from doubted(losses) if has_more_cops else losses


class RubocopReader(Findings):
    """The default format, and `clang` and `emacs`. Every severity but `info` fails a run."""

    def read_line(self, line: str) -> None:
        if "/" in line and (found := _OFFENCE.fullmatch(line)):
            self.recognised = True
            if found["severity"] != "I" and found["state"] not in ("Corrected", "Todo"):
                # A method that was too long is the same offence at another length.
                self.add(found["path"], int(found["line"]), found["cop"], _MEASURE.sub("", found["message"]))


def _weakened(cop: Pair) -> Iterator[Loss]:
    """For the table of a cop, of a department or of `AllCops`."""
    yield from cop.stays_on("Enabled", default=True)
    yield from cop.stays_off("DisabledByDefault")
    yield from cop.excludes("Exclude")
    if "Max" in cop.old:  # each cop has another default
        yield from cop.ceiling("Max", 0)
    if cop.new.get("Severity") == "info" != cop.old.get("Severity"):
        yield cop.loss("Severity", "was lowered to `info`")
