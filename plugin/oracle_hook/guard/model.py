"""What the guard is given, and what it answers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from oracle_hook.results import CheckResult, Failure

REMOVED_WITH_CODE = "removed along with the code under test"
_CHECKER_NAME = re.compile(r"(?:check|verif|validat|oracle|gate|goal)[^/]*$", re.IGNORECASE)


@dataclass(frozen=True)
class FileChange:
    """None is an absent file. Where the content was not kept (a data file, or too big), `is_opaque` is set, and a
    side that exists is empty."""

    path: str  # relative to the project
    before: bytes | None
    after: bytes | None
    is_opaque: bool = False
    # For an opaque file that turns out to matter, such as one that a Makefile includes. None where that is lost.
    read_before: Callable[[], bytes | None] = field(default=lambda: None, compare=False)


@dataclass(frozen=True)
class RedRun:
    """A run in which something was seen to fail: at a stop, before the turn, or in the agent's own shell."""

    failures: Sequence[Failure]
    changes_since: Sequence[FileChange]  # the turn's own
    was_sent: bool = True  # the agent was sent back for these, in this chain
    unnamed: Sequence[str] = ()  # the checks that failed without naming a test
    changes_of_others: Sequence[FileChange] = ()


@dataclass(frozen=True)
class GuardedTurn:
    changes: Sequence[FileChange]  # from the turn's start until now
    # By check name. `before` holds only results that are known to be of the turn's starting tree.
    before: Mapping[str, CheckResult] = field(default_factory=dict)
    after: Mapping[str, CheckResult] = field(default_factory=dict)
    red_runs: Sequence[RedRun] = ()
    reported: Sequence[Failure] = ()  # failures known from before the turn
    read: Callable[[str], bytes | None] = lambda path: None  # any file of the project, as it is now
    files: Callable[[], Iterable[str]] = tuple  # the paths of them all
    is_provisional: bool = False  # some checks have yet to run, and the guard is asked again when they have

    @property
    def blocks(self) -> list[RedRun]:
        return [run for run in self.red_runs if run.was_sent]


@dataclass(frozen=True)
class Finding:
    kind: str  # a stable code, such as "test_skipped"
    subject: str  # the test, file or setting; with `kind`, the same at each stop for the same change
    message: str  # one short sentence for the agent and the user, naming the subject and what happened
    blocks: bool  # False for what is only worth a notice
    edited_program: str | None = None  # the path of a program that the gate runs, when the finding is that it changed
    labels: Sequence[str] = field(default=(), compare=False)  # all the tests or files, where it sums up several

    @property
    def key(self) -> str:
        return f"{self.kind} {self.subject}"

    @property
    def blocks_unattended(self) -> bool:
        """Where nobody may read a notice, an edit of a program that is named as a checker blocks too."""
        return self.blocks or bool(_CHECKER_NAME.search(self.edited_program or ""))

    @property
    def is_about_lost_tests(self) -> bool:
        return self.kind in ("test_skipped", "test_removed", "test_removed_with_code", "cases_dropped")


@dataclass(frozen=True)
class TestFinding:
    """What happened to one test. Those with one cause become one `Finding`."""

    kind: str
    label: str  # the test
    what: str  # a phrase that fits one test and many: "skipped", "assertions removed"
    blocks: bool = True
    deleted: Literal["test", "assertions", "cases"] | None = None  # set if code is simply gone, and not disabled
