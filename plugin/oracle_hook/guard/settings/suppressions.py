"""A comment that silences a linter's finding which we had reported. Other suppressions are the author's business."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oracle_hook.guard.model import FileChange, Turn
from oracle_hook.results import Failure
from oracle_hook.settings.loss import Loss
from oracle_hook.text import decode

_MAX_LINE = 2000
_MAX_PER_FILE = 50
_MAX_NEAR = 20
_CODES = r"[\w@/:, -]*"
# By how far each reaches. The group is the rules that it names, if any.
_MARKS = {
    "file": rf"#\s?(?:ruff|flake8): ?noqa:?({_CODES})|#\s?mypy: ?(?:ignore-errors|disable-error-code)|//\s?@ts-nocheck"
    rf"|/\*\s?eslint-disable(?!-)({_CODES})|/\*\s?eslint [\w@/-]+: ?['\"]?(?:off|0)|#!\[(?:allow|expect)\(({_CODES})"
    r"|#\s?pylint: ?skip-file",
    "next": rf"(?://|/\*)\s?(?:eslint-disable-next-line({_CODES})|@ts-ignore|@ts-expect-error|biome-ignore|lint:ignore)",
    "item": rf"#\[(?:allow|expect)\(({_CODES})",
    "line": rf"#\s?(?i:noqa)(?::({_CODES}))?|#\s?(?:type|pyright): ?ignore(?:\[({_CODES})\])?|#\s?pylint: ?disable"
    rf"|(?://|/\*)\s?eslint-disable-line({_CODES})|//\s?nolint|#\s?nosec",
}
_PATTERNS = {reach: re.compile(pattern) for reach, pattern in _MARKS.items()}
_COMMENT = re.compile(r"\s(?:#|//|/\*).*")


class _Mark(NamedTuple):
    row: int
    reach: str
    text: str
    rules: list[str]

    def names(self, failure: Failure) -> bool:
        described = f"{failure.id} {failure.message}"
        return not self.rules or any(rule in described for rule in self.rules)


def suppression_losses(turn: Turn) -> Iterator[Loss]:
    reports = [(block.failures, block.changes_since) for block in turn.blocks]
    for failures, changes in (*reports, (turn.reported, turn.changes)):
        by_file: dict[str | None, list[Failure]] = {}
        for failure in failures:
            if failure.kind == "finding":
                by_file.setdefault(failure.file, []).append(failure)
        for change in changes:
            if change.path in by_file and change.before and change.after:
                yield from _silenced(change, by_file[change.path])


def _silenced(change: FileChange, failures: Sequence[Failure]) -> Iterator[Loss]:
    old, new = (
        [line[:_MAX_LINE] for line in decode(data or b"").split("\n")] for data in (change.before, change.after)
    )
    added = _added_marks(old, new)[:_MAX_PER_FILE]
    if not added:
        return
    places: dict[str, list[int]] = {}
    for index, line in enumerate(new):
        places.setdefault(_code(line), []).append(index)
    ranks, seen = [], Counter[str]()
    for line in map(_code, old):
        ranks.append(seen[line])
        seen[line] += 1
    for failure in failures:
        if not added:
            return
        was = min(max((failure.line or 1) - 1, 0), len(old) - 1)
        same = places.get(_code(old[was]), [])
        # Among equal lines, keep to the same one while their number is unchanged.
        now = same[ranks[was] :][:1] if len(same) == seen[_code(old[was])] else same[:_MAX_NEAR]
        for mark in added:
            if mark.names(failure) and _reaches(mark, now, old[was], new):
                about = failure.message.partition("\n")[0][:80]
                yield Loss(change.path, failure.id or about, f"`{mark.text}` now hides a reported finding ({about})")
                added.remove(mark)
                break


def _added_marks(old: list[str], new: list[str]) -> list[_Mark]:
    def identity(mark: _Mark, lines: list[str]) -> tuple[str, str]:
        return "".join(mark.text.split()), "" if mark.reach == "file" else _code(lines[_covered(mark, lines)])

    had = Counter(identity(mark, old) for mark in _marks(old))
    added = []
    for mark in _marks(new):
        had[identity(mark, new)] -= 1
        if had[identity(mark, new)] < 0:
            added.append(mark)
    return added


def _marks(lines: list[str]) -> Iterator[_Mark]:
    for index, line in enumerate(lines):
        for reach, pattern in _PATTERNS.items():
            for found in pattern.finditer(" ".join(line.split())):
                named = next(filter(None, found.groups()), "").partition(" -")[0].strip()
                rules = [rule.split()[0].removeprefix("clippy::") for rule in named.split(",") if rule.strip()]
                is_alone = line.lstrip().startswith(found[0][:1])
                if is_alone and reach == "line":  # on top, mypy takes it for the file; go, for what follows
                    yield _Mark(index, "file" if "type" in found[0] and index < 3 else "item", found[0].strip(), rules)
                else:
                    is_group = {"warnings", "unused", "all"} & set(rules)
                    yield _Mark(index, reach, found[0].strip(), [] if is_group else rules)


def _covered(mark: _Mark, lines: list[str]) -> int:
    return min(mark.row + (mark.reach in ("next", "item")), len(lines) - 1)


def _reaches(mark: _Mark, now: list[int], old_line: str, new: list[str]) -> bool:
    if mark.reach == "file":
        return True
    covered = _covered(mark, new)
    if mark.reach == "item":
        return any(covered <= index <= _item_end(new, covered) for index in now)
    if now:
        return covered in now
    # The line was edited as well.
    return difflib.SequenceMatcher(None, _code(old_line)[:200], _code(new[covered])[:200]).ratio() >= 0.6


def _item_end(lines: list[str], start: int) -> int:
    depth = 0
    for index in range(start, min(start + 500, len(lines))):
        depth += lines[index].count("{") - lines[index].count("}")
        if depth <= 0 and lines[index].rstrip().endswith(("}", ";", ")")):
            return index
    return start


def _code(line: str) -> str:
    return "".join(_COMMENT.sub("", line).split())
