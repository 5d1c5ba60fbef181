"""Reads pytest's own text, for the runs that our plugin does not reach."""

from oracle_hook.evidence.model import MAX_FAILURES, TRACEBACK_FRAME, Details, Evidence, RunReader, Where, numbers_in
from oracle_hook.text import regex

_PART = regex(r"=+ (FAILURES|ERRORS|short test summary info|warnings summary|PASSES) =+")
_HEADING = regex(r"_+ (?:ERROR (?:collecting|at \w+ of) )?(\S.*?) _+")
_SUBTEST = regex(r"^([\w.]+) [(\[].*")
_PLACE = regex(r"([^\s:][^:]*):(\d{1,9}):(?: in \S+| \w*)?")
_LISTED = regex(r"(FAILED|ERROR|SUBFAILED(?:\(.*?\)|\[.*?\])?) ([^\s:]+(?:::[^\s\[]+(?:\[.*?\])?)?)(?: - (.*))?")
_SUMMARY = regex(r"(?:=+ )?((?:\d+ (?:subtests )?[a-z]+(?:, )?)+) in [\d.]+s(?: \([\d:]+\))?(?: =+)?")
_CONFTEST = regex(r"ImportError while loading conftest '(.+)'\.")


class PytestReader(RunReader):
    def __init__(self, where: Where) -> None:
        super().__init__("pytest", where)
        self._sections: dict[str, Details] = {}
        self._details: Details | None = None
        self._conftest: tuple[str, Details] | None = None
        self._listed: set[str] = set()
        self._part = ""

    @property
    def quoting(self) -> bool:
        return self._part in ("FAILURES", "ERRORS", "PASSES")

    def read_line(self, line: str) -> None:
        if part := _PART.fullmatch(line):
            self._part, self._details = part[1], None
        elif summary := _SUMMARY.fullmatch(line):
            n = numbers_in(summary[1])
            skipped = n["skipped"] + n["xfailed"] + n["xpassed"]
            self.add_summary(n["passed"], n["failed"] + n["error"] + n["errors"], skipped)
            self._part, self._details = "", None
        elif conftest := _CONFTEST.fullmatch(line):
            self._details = Details()
            self._conftest = conftest[1], self._details
        elif line.startswith("!!!"):
            self.is_cut_short = True
            self.bailed |= "stopping after" in line or "during collection" in line
        elif self._part.startswith("short"):
            if listed := _LISTED.fullmatch(line):
                self._add(listed[2], listed[3] or "")
        elif self.quoting and line.strip("_ ") and (heading := _HEADING.fullmatch(line)):
            self._details = Details()
            if len(self._sections) < MAX_FAILURES:
                self._sections.setdefault(_SUBTEST.sub(r"\1", heading[1]), self._details)
        elif line.startswith("---"):  # captured output
            self._details = None
        elif self._details:
            _read_detail(self._details, line)

    def _add(self, node: str, short_message: str) -> None:
        if node in self._listed or len(self._listed) > MAX_FAILURES:
            return
        self._listed.add(node)
        printed, separator, name = node.partition("::")
        path, bracket, parameters = name.partition("[")
        details = self._sections.pop(path.replace("::", ".") + bracket + parameters or printed, Details())
        id = (self.places.file(printed) or printed) + separator + name
        self.fail(id, details.message or short_message, [*reversed(details.frames), (printed, None)], bool(name))

    def finish(self) -> Evidence | None:
        if self._conftest:
            printed, details = self._conftest
            self.fail(self.places.file(printed), details.message, [*reversed(details.frames), (printed, None)], False)
            self.is_cut_short = True
        return self.summed_up(names_all_tests=False)


def _read_detail(details: Details, line: str) -> None:
    if line.startswith("E "):
        if frame := TRACEBACK_FRAME.match(line[1:]):
            details.add_frame(frame[1], frame[2])
        else:
            details.add_line(line[1:].strip())
    elif place := _PLACE.fullmatch(line):
        details.add_frame(place[1], place[2])
