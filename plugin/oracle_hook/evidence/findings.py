"""Collects findings, and gives each an id that survives a shift in line numbers."""

import re
from collections import Counter
from functools import lru_cache

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.results import Failure
from oracle_hook.text import clip, counted, one_line

MAX_FINDINGS = 10_000
_MESSAGE_LIMIT = 500
_CITED_LINE = re.compile(r"\b(lines?|column|cell) \d+(?:(?:-|:|, | and | to )\d+)*")
_CITED_PLACE = re.compile(r"(\.[A-Za-z]{1,5})(?::\d+(?::\d+)?|\(\d+,\d+\))")


class Findings:
    def __init__(self, where: Where) -> None:
        self.recognised = False  # the output is this tool's, even if it holds no finding
        self._project_path = lru_cache(maxsize=64)(where.project_path)
        self._failures: list[Failure] = []
        self._repeats: Counter[str] = Counter()
        self._dropped = 0

    def add(self, path: str | None, line: int | None, code: str, message: str, detail: str = "") -> None:
        """`detail` is shown after the message, and is no part of the id."""
        self.recognised = True
        if len(self._failures) >= MAX_FINDINGS:
            self._dropped += 1
            return
        file = self._project_path(path) if path else None
        message = one_line(f"{code}: {message}", _MESSAGE_LIMIT)
        identity = _CITED_PLACE.sub(r"\1", _CITED_LINE.sub(r"\1 N", message))
        if path:
            identity = f"{one_line(file or path, _MESSAGE_LIMIT)}: {identity}"
        self._repeats[identity] += 1
        if (repeat := self._repeats[identity]) > 1:
            identity += f" #{repeat}"
        message = clip(f"{message}\n{detail}", 2 * _MESSAGE_LIMIT) if detail else message
        self._failures.append(Failure(identity, message, file, (line or None) if file else None, kind="finding"))

    def evidence(self) -> Evidence | None:
        if not self.recognised:
            return None
        # It has no id, so a new finding cannot hide behind old ones that fill the list.
        rest = Failure(None, f"{counted(self._dropped, 'more finding')} after the first {MAX_FINDINGS:,}.")
        return Evidence(self._failures + [rest] * bool(self._dropped))
