"""What a turn took out of the source, which tells a test that lost its subject from one that was in the way.

There are two kinds of evidence. Names and texts that the source no longer has tie a test to a removal by the words that
they share. Where nothing vanished by name, a definition that lost several lines may still have lost a behaviour.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename, dirname

from oracle_hook.guard.model import FileChange
from oracle_hook.languages import language_of, paths
from oracle_hook.languages.model import Function, Module
from oracle_hook.languages.outline import WORD, Outliner, Symbol
from oracle_hook.text import decode

_COMPOUND_WORD = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]")
_USE = re.compile(r"\b(\w+)(?=\(| = |,|$)", re.MULTILINE)  # unlike a word in the middle of a comment
_STRING = re.compile(r"\"([^\"\n]{0,300})\"|'([^'\n]{0,300})'")
_MIN_WORD_LENGTH = 4
_MIN_TEXT_LENGTH = 8
_MIN_LINES = 2  # one line is an edit, and the usual size of a bug
_MIN_WORDS = 3  # net, so that lines that were joined or respelled are no loss
_LINES_REWRITTEN = 20
_MAX_NAMESAKES = 20  # a name that more files share does not point to any of them

Lines = Counter[tuple[str, ...]]  # lines of code, each as its words


class SourceEdit:
    """One changed source file. If it has tests inside, `old` and `new` describe it, and the tests are left out."""

    def __init__(self, change: FileChange, outliner: Outliner, old: Module | None, new: Module | None) -> None:
        self.path = change.path
        self.is_deleted = change.after is None
        self.before, self.after = decode(change.before or b""), decode(change.after or b"")
        self.old_symbols, self.new_symbols = outliner.outlines(self.path, self.before, self.after)
        if old and new:
            self.before, self.after = " ".join(old.source), " ".join(new.source)
            self.old_symbols = _without_tests(self.old_symbols, old)
            self.new_symbols = _without_tests(self.new_symbols, new)
        self.old_names = {symbol.name for symbol in self.old_symbols}

    @cached_property
    def code(self) -> tuple[dict[str, Lines], dict[str, Lines]]:
        """The lines of each definition, before and after."""
        return _code_by_name(self.old_symbols), _code_by_name(self.new_symbols)

    def has_lost_lines(self) -> bool:
        old, new = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (self.before, self.after))
        return old.total() - new.total() >= _MIN_LINES or (old - new).total() >= _LINES_REWRITTEN


@dataclass(eq=False)
class ShrunkFile:
    """A source file in which some definitions lost code."""

    path: str
    lines_lost: int
    defined: set[str]
    affected: set[str]  # the definitions that lost code, and those that lead to one


class RemovedCode:
    def __init__(self, edits: Sequence[SourceEdit]) -> None:
        self._edits = edits

    @cached_property
    def _remaining_words(self) -> Counter[str]:
        return Counter(word for edit in self._edits for word in WORD.findall(edit.after))

    @cached_property
    def _kept(self) -> set[str]:
        return {*self._remaining_words, *(paths.stem(edit.path) for edit in self._edits if edit.after)}

    @cached_property
    def definitions(self) -> set[str]:
        """The modules and definitions that the source had, and now neither has nor uses."""
        modules = {paths.stem(edit.path) for edit in self._edits if not edit.after}
        defined = {name for edit in self._edits for name in edit.old_names}
        in_use: set[str] = set()
        for edit in self._edits:
            in_use.update(_USE.findall(edit.after), (symbol.name for symbol in edit.new_symbols))
        return (modules - self._kept) | (defined - (in_use & self._kept))

    @cached_property
    def names(self) -> set[str]:
        """What the source defined or spoke of, and now does not."""
        vanished = {word for edit in self._edits for word in WORD.findall(edit.before)} - self._kept
        return self.definitions.union(filter(_COMPOUND_WORD.search, vanished))

    @cached_property
    def dwindled_words(self) -> set[str]:
        """Words that mostly went with some lines: a behaviour can be removed while its function stays."""
        had = Counter(word for edit in self._edits if edit.has_lost_lines() for word in WORD.findall(edit.before))
        return {word for word in had if len(word) >= _MIN_WORD_LENGTH and self._remaining_words[word] * 2 <= had[word]}

    @cached_property
    def texts(self) -> set[str]:
        """Messages and option names. If as many came as went, they were only reworded."""
        old = {text for edit in self._edits for text in _texts(edit.before)}
        new = {text for edit in self._edits for text in _texts(edit.after)}
        return old - new if len(new) < len(old) else set()

    @cached_property
    def files(self) -> set[str]:
        """Deleted files whose code did not move. Not all of it need go: `new` and `find` live on in other files."""
        deleted = (edit for edit in self._edits if edit.is_deleted)
        return {edit.path for edit in deleted if len(edit.old_names & self.definitions) * 4 > len(edit.old_names)}

    @cached_property
    def _line_balance(self) -> Lines:
        """Old lines less new ones, over the whole source, because code that moved is not lost."""
        balance: Lines = Counter()
        for edit in self._edits:
            if language_of(edit.path):
                old, new = edit.code
                for lines in old.values():
                    balance.update(lines)
                for lines in new.values():
                    balance.subtract(lines)
        return balance

    @property
    def is_more_than_a_line(self) -> bool:
        return max((+self._line_balance).total(), (-self._line_balance).total()) >= _MIN_LINES

    @cached_property
    def _shrunk(self) -> dict[str, list[ShrunkFile]]:
        """By path, by subject, and by the name of each affected definition."""
        index = defaultdict(list)
        for edit in self._edits:
            if language_of(edit.path) and (file := _shrinkage(edit, self._line_balance)):
                for key in {edit.path, _subject_key(edit.path), *file.affected}:
                    index[key].append(file)
        return index

    def shrunk_under(self, test: Function, imports: Mapping[str, list[str]]) -> ShrunkFile | None:
        """A test that names definitions of a file exercises those. Otherwise its file's name or imports must tell."""
        origins = {origin for word in test.words for origin in imports.get(word, ())}
        origins_of_calls = {origin for name in test.calls for origin in imports.get(name, ())}
        exercised = []
        for key in sorted({_subject_key(test.path), *origins, *test.calls}):
            files = self._shrunk.get(key, [])
            if len(files) > _MAX_NAMESAKES:
                continue
            for file in files:
                names_definitions = file.path in origins_of_calls or file.defined & test.calls
                is_exercised = file.affected & test.words or not names_definitions
                if is_exercised and language_of(file.path) is language_of(test.path):
                    exercised.append(file)
        return max(exercised, key=lambda file: file.lines_lost, default=None)


def unquoted(literal: str) -> str:
    return literal.strip("='\".")


def _texts(source: str) -> list[str]:
    texts = (unquoted(double or single) for double, single in _STRING.findall(source))
    return [text for text in texts if len(text) >= _MIN_TEXT_LENGTH and not text.isalnum()]


def _without_tests(symbols: list[Symbol], module: Module) -> list[Symbol]:
    def is_for_tests(path: tuple[str, ...]) -> bool:
        return any(path[: depth + 1] in module.test_only for depth in range(len(path)))

    return [symbol for symbol in symbols if not is_for_tests(symbol.path)]


def _code_by_name(symbols: list[Symbol]) -> dict[str, Lines]:
    code: dict[str, Lines] = defaultdict(Counter)
    for symbol in symbols:
        code[symbol.name].update(symbol.code())
    return code


def _subject_key(path: str) -> str:
    """What a file shares with the tests that are named after it. The slash sets it apart from a definition's name."""
    subject = paths.subject_of(path)
    if subject in ("index", "init", "mod"):
        subject = basename(dirname(path))
    return subject + "/"


def _shrinkage(edit: SourceEdit, balance: Lines) -> ShrunkFile | None:
    def size(lines: Lines) -> int:
        return sum(len(line) * count for line, count in lines.items())

    old, new = edit.code
    lines_lost = {}
    for name, before in old.items():
        after = new.get(name, Counter())
        lost = Counter({line: count for line, count in (before - after).items() if balance[line] > 0})
        if lost.total() >= _MIN_LINES and size(lost) - size(after - before) >= _MIN_WORDS:
            lines_lost[name] = lost.total()
    if not lines_lost:
        return None
    return ShrunkFile(edit.path, sum(lines_lost.values()), edit.old_names, _with_users(set(lines_lost), edit))


def _with_users(names: set[str], edit: SourceEdit) -> set[str]:
    """The names, and those of all definitions in the file that used or held one, directly or not."""
    users: dict[str, set[str]] = defaultdict(set)
    for symbol in edit.old_symbols:
        users[symbol.name].update(symbol.path[:-1])
        for word in set[str]().union(*symbol.code()):
            users[word].add(symbol.name)
    pending = list(names)
    while pending:
        fresh = users[pending.pop()] - names
        names |= fresh
        pending += fresh
    return names
