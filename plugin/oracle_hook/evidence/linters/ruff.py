"""`ruff check` and `ruff format --check`, in the full and concise formats."""

import re

from oracle_hook.evidence.linters.findings import Findings
from oracle_hook.evidence.model import Evidence, Where

_PLACE = (
    r"(?P<path>\S.{0,500}?(?:\.pyi?|\.pyw|\.ipynb|\.md|pyproject\.toml|ruff\.toml))"
    r":(?:cell \d+:)?(?P<line>\d{1,9}):\d+"
)
# A rule's code, or its name. The bare words of other tools (`error:`, `note:`) are neither.
_RULE = (
    r"(?:(?P<code>[A-Z]{1,5}\d{3,4})|(?P<name>[a-z][a-z0-9]*(?:-[a-z0-9]+)+|unformatted|print|assert|debugger"
    r"|SyntaxError):) (?:\[\*\] )?(?P<message>.+)"
)
_CONCISE = re.compile(f"{_PLACE}: {_RULE}")
_HEADING = re.compile(_RULE)
_ARROW = re.compile(f" +--> {_PLACE}")
_UNPARSED = re.compile(f"error: Failed to parse {_PLACE}: (?P<message>.+)")
_WOULD_REFORMAT = "Would reformat: "


class RuffReader:
    def __init__(self, where: Where) -> None:
        self._findings = Findings(where)
        self._previous = ""

    def read_line(self, line: str) -> None:
        previous, self._previous = self._previous, line
        if ":" not in line:
            if line == "All checks passed!":
                self._findings.recognised = True
        elif " --> " in line and (place := _ARROW.fullmatch(line)):
            if rule := _HEADING.fullmatch(previous):
                self._add(place, rule)
        elif line.startswith(_WOULD_REFORMAT):
            self._findings.add(line.removeprefix(_WOULD_REFORMAT), None, "unformatted", "File would be reformatted")
        elif ": " in line and (".py" in line or ".ipynb:" in line or ".toml:" in line or ".md:" in line):
            if found := _UNPARSED.fullmatch(line):
                self._findings.add(found["path"], int(found["line"]), "invalid-syntax", found["message"])
            elif found := _CONCISE.fullmatch(line):
                self._add(found, found)

    def _add(self, place: re.Match[str], rule: re.Match[str]) -> None:
        self._findings.add(place["path"], int(place["line"]), rule["code"] or rule["name"], rule["message"])

    def finish(self) -> Evidence | None:
        return self._findings.evidence()
