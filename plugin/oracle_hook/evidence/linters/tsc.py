"""The TypeScript compiler, plain and `--pretty`."""

import re

from oracle_hook.evidence.linters.findings import Findings
from oracle_hook.evidence.model import Evidence, Where

_ERROR = re.compile(
    r"(?:(?P<path>\S.{0,500}?)(?:\((?P<line>\d{1,9}),\d+\):|:(?P<pretty_line>\d{1,9}):\d+ -) )?"
    r"error (?P<code>TS\d+): (?P<message>.+)"
)
_MAX_REASONS = 4


class TscReader:
    def __init__(self, where: Where) -> None:
        self._findings = Findings(where)
        self._error: re.Match[str] | None = None
        self._reasons: list[str] = []  # the indented lines under an error

    def read_line(self, line: str) -> None:
        if self._error:
            if line.startswith("  ") and len(self._reasons) < _MAX_REASONS:
                self._reasons.append(line.strip())
                return
            self._close()
        if "error TS" in line:
            self._error = _ERROR.fullmatch(line)

    def _close(self) -> None:
        if error := self._error:
            line = int(error["line"] or error["pretty_line"] or 0)
            self._findings.add(error["path"], line, error["code"], error["message"], "\n".join(self._reasons))
        self._error, self._reasons = None, []

    def finish(self) -> Evidence | None:
        self._close()
        return self._findings.evidence()
