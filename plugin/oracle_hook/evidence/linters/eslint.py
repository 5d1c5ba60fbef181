"""ESLint's default format: a file's absolute path, then a row for each of its problems."""

import re

from oracle_hook.evidence.linters.findings import Findings
from oracle_hook.evidence.model import Evidence, Where

_ROW = re.compile(r" +(?P<line>\d{1,9}):\d+ +(?P<level>error|warning)  (?P<rest>.+)")
_RULE = re.compile(r"[@\w][\w@/.-]*")


class EslintReader:
    def __init__(self, where: Where) -> None:
        self._findings = Findings(where)
        self._path = ""

    def read_line(self, line: str) -> None:
        if line[:1] == "/":
            self._path = line
        elif self._path and (row := _ROW.fullmatch(line)):
            self._findings.recognised = True
            if row["level"] == "error":
                message, _, rule = row["rest"].strip().rpartition("  ")
                if not (message and _RULE.fullmatch(rule)):
                    message = row["rest"]
                    rule = "syntax" if message.lstrip().startswith("Parsing error") else "error"
                self._findings.add(self._path, int(row["line"]), rule, message)

    def finish(self) -> Evidence | None:
        return self._findings.evidence()
