"""The results of node's runner, whichever reporter printed them."""

import re
from collections import deque
from dataclasses import dataclass, field

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.js_stack import file_path, read_frame
from oracle_hook.evidence.runners.node_files import NodeFiles
from oracle_hook.evidence.runners.places import Frame, Places
from oracle_hook.evidence.runners.tally import MAX_FAILURES, MAX_NAMED_TESTS, Details, Tally
from oracle_hook.results import Outcome

_CRASH_PLACE = re.compile(r"((?:file://)?/.+):(\d{1,9})")
_CRASH_MESSAGE = re.compile(r"\w*Error\b.*")
_SOURCE_FILE = re.compile(r".*\.[cm]?[jt]sx?")


@dataclass(slots=True)
class NodeTest:
    names: tuple[str, ...]  # its suites, then itself
    outcome: Outcome
    has_children: bool = False
    has_own_fault: bool = False  # such as a set-up that threw, which also fails its children
    details: Details | None = None
    declared: Frame | None = None
    stray_output: list[str] = field(default_factory=list)


class NodeTree:
    def __init__(self, where: Where) -> None:
        self.places = Places(where)
        self.tests: list[NodeTest] = []
        self.stray_output: deque[str] = deque(maxlen=40)  # a file that crashes says why before it is listed
        self.ended = False
        self._failed = 0
        self._dropped = Tally("node")

    def add(self, names: tuple[str, ...], outcome: Outcome, has_children: bool) -> NodeTest:
        test = NodeTest(names, outcome, has_children)
        if outcome == "failed":
            self._failed += 1
            test.details = Details() if self._failed <= MAX_FAILURES else None
            if test.details and len(names) == 1 and _SOURCE_FILE.fullmatch(names[0]):
                test.stray_output = list(self.stray_output)
        if len(self.tests) < MAX_NAMED_TESTS // 2 or test.details:
            self.tests.append(test)
        else:
            self._dropped.counted[outcome] += 1
        self.stray_output.clear()
        return test

    def evidence(self) -> Evidence:
        tally, files = self._dropped, NodeFiles(self.places)
        all_placed, all_loaded = not tally.counted, True
        family: list[NodeTest] = []  # children are printed before their parent
        for index, test in enumerate(self.tests, 1):
            family.append(test)
            if len(test.names) > 1 and index < len(self.tests):
                continue
            if len(family) == 1 and _SOURCE_FILE.fullmatch(test.names[0]) and self.places.file(test.names[0]):
                all_loaded &= test.outcome != "failed"
                self._add_file(tally, test)
            else:
                declared = (self.places.file(member.declared[0]) for member in reversed(family) if member.declared)
                file = files.claim(test.names[0], next(declared, None))
                all_placed &= file is not None
                self._add_family(tally, family, file)
            family = []
        return tally.evidence(names_all_tests=all_placed, ran_to_end=self.ended and all_loaded)

    def _add_family(self, tally: Tally, family: list[NodeTest], file: str | None) -> None:
        explained: set[tuple[str, ...]] = set()
        for test in family:
            id = " > ".join(filter(None, [file, *test.names]))
            if test.outcome == "failed" and (test.has_own_fault or test.names not in explained):
                details = test.details or Details()
                frames = [*details.frames, *filter(None, [test.declared])]
                if not test.has_children:
                    tally.add(id, "failed", self.places.failure(id, details.message, frames))
                else:
                    tally.add_error(self.places.failure(id, details.message, frames, "error"))
                explained.update(test.names[:depth] for depth in range(1, len(test.names)))
            elif not test.has_children:
                tally.add(id, test.outcome)

    def _add_file(self, tally: Tally, test: NodeTest) -> None:
        """A file is listed by its path when it crashed, or has no tests."""
        if test.outcome != "failed":
            return
        details = Details()
        for text in map(str.strip, test.stray_output):
            if text.startswith("at "):
                read_frame(details, text[3:])
            elif place := _CRASH_PLACE.fullmatch(text):
                details.at(file_path(place[1]), place[2])
            elif _CRASH_MESSAGE.fullmatch(text):
                details.say(text)
        message = details.message or (test.details.message if test.details else "")
        frames = [*details.frames, (test.names[0], None)]
        tally.add_error(self.places.failure(self.places.file(test.names[0]), message, frames, "error"))
        tally.counted["failed"] += 1
