"""mypy, with or without columns, error codes and `--pretty`."""

import re

from oracle_hook.evidence.linters.findings import Findings
from oracle_hook.evidence.model import Evidence, Where

_DIAGNOSTIC = re.compile(
    r"(?P<path>\S.{0,500}?\.pyi?)(?::(?P<line>\d{1,9})(?::\d+){0,3})?: (?P<level>error|note|warning):(?P<message>.*)"
)
_CODE = re.compile(r"(?:^| )\[([a-z][a-z0-9-]*)\]$")
_MAX_WRAPPED_LINES = 30


class MypyReader:
    def __init__(self, where: Where) -> None:
        self._findings = Findings(where)
        self._error: re.Match[str] | None = None  # one whose code has not come yet: `--pretty` wraps messages
        self._wrapped: list[str] = []

    def read_line(self, line: str) -> None:
        if ".py" in line and (": error:" in line or ": note:" in line) and (found := _DIAGNOSTIC.fullmatch(line)):
            self._close([])
            if found["level"] == "error":
                self._error = found
                if _CODE.search(line):
                    self._close([])
        elif self._error:
            if line.startswith("    "):  # the quoted source, which follows the whole message
                self._close(self._wrapped)
            elif _CODE.search(line):
                self._close([*self._wrapped, line])
            elif len(self._wrapped) < _MAX_WRAPPED_LINES and not line.startswith("Found "):
                self._wrapped.append(line)
            else:
                self._close([])
        elif line.startswith("Success: no issues found"):
            self._findings.recognised = True

    def _close(self, wrapped: list[str]) -> None:
        if error := self._error:
            message, code = " ".join([error["message"], *wrapped]), "error"
            if found := _CODE.search(message):
                message, code = message[: found.start()], found[1]
            self._findings.add(error["path"], int(error["line"] or 0), code, message)
        self._error, self._wrapped = None, []

    def finish(self) -> Evidence | None:
        self._close([])
        return self._findings.evidence()
