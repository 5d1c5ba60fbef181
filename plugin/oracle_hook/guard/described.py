"""The one description of a test that every language yields."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

# Code without its layout and comments. A name stands for itself; the other two kinds of token carry a prefix.
Tokens = tuple[str, ...]
LITERAL = "="
SYNTAX = ":"

# How much an assertion asks: a value; only that there is one; only that a preparation went through.
Strength = Literal["exact", "loose", "incidental"]

ALWAYS_TRUE = "made always true"
UNREACHABLE = "made unreachable"
SWALLOWED = "swallowed"

_FRAMEWORK_WORD = re.compile(
    r"assert\w*|expect|should|to(?:Be|Equal|Strict|Throw|Match|Have|Contain)\w*|(?:deep|not)?(?:[sS]trict)?[eE]quals?"
    r"|self|cls|this|t|T|testing|pytest|require|err|_|mut|let"
)


def words_of(tokens: Iterable[str]) -> frozenset[str]:
    """The names and literals that say what is being tested, whichever framework says it."""
    return frozenset(token for token in set(tokens) if token[:1] != SYNTAX and not _FRAMEWORK_WORD.fullmatch(token))


def literals_of(tokens: Iterable[str]) -> list[str]:
    return [token for token in tokens if token[:1] == LITERAL]


@dataclass(frozen=True)
class Reach:
    """Whether a failure at some place in a test would fail it."""

    defect: str | None = None
    is_conditional: bool = False

    def with_defect(self, defect: str) -> "Reach":
        return Reach(self.defect or defect, self.is_conditional)

    def under(self, condition: bool | None) -> "Reach":
        """Inside a branch whose condition is always true, always false, or unknown."""
        if condition is None:
            return Reach(self.defect, True)
        return self if condition else self.with_defect(UNREACHABLE)


@dataclass(frozen=True)
class Step:
    """A simple statement, or the head of a compound one."""

    tokens: Tokens
    reach: Reach
    calls: tuple[str, ...] = ()
    asserts: Strength | None = None
    binds: str | None = None  # the name that it assigns
    lends_test: bool = False  # hands the means of failing the test to what it calls


@dataclass(frozen=True)
class Mark:
    """Something that keeps a test from counting."""

    what: str  # completes "the test is now ..."
    is_conditional: bool = False
    hides_failure: bool = False  # the test runs and is reported as passing, which may be its very purpose


SKIPPED = "skipped"
EXPECTED_TO_FAIL = "expected to fail"


@dataclass(eq=False)
class Function:
    """A test, or a helper in test code."""

    path: str
    names: tuple[str, ...]  # its suites, then its own name
    label: str
    steps: list[Step] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    cases: list[Tokens] = field(default_factory=list)  # the rows of its tables
    is_collected: bool = True  # a runner would find it with the default settings

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def is_off(self) -> bool:
        return any(not (mark.is_conditional or mark.hides_failure) for mark in self.marks)

    @cached_property
    def fingerprint(self) -> int:
        return hash((tuple(step.tokens for step in self.steps), tuple(self.cases)))

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(token for tokens in (*(step.tokens for step in self.steps), *self.cases) for token in tokens)

    @cached_property
    def calls(self) -> frozenset[str]:
        return words_of(name for step in self.steps for name in step.calls)


@dataclass
class Module:
    tests: list[Function] = field(default_factory=list)
    helpers: dict[str, Function] = field(default_factory=dict)
    imports: dict[str, list[str]] = field(default_factory=dict)  # a name, and the files that it may come from
    source: Tokens = ()  # what is not test code, where a language keeps both in one file
    macros: set[Tokens] = field(default_factory=set)  # calls that may expand to tests


class Unreadable(Exception):
    """The file does not parse."""
