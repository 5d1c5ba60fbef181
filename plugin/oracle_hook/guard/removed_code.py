"""What the changes took out of the source, which tells a test that lost its subject from one that was in the way."""

import re
from collections import Counter
from collections.abc import Iterable

WORD = re.compile(r"[A-Za-z_]\w*")
_COMPOUND_WORD = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]")
_DEFINITION = re.compile(
    r"\b(?:def|class|fn|function|type|struct|enum|trait|interface|mod|func(?: \([^()\n]{0,80}\))?) (\w+)"
    r"|^(?:export |pub )?(?:const|let|var|static) (\w+)"
    r"|^[ \t]{0,8}(?:[\w<>\[\]]{1,40} ){0,4}(\w+)\([^()\n]{0,200}\) ?[{:]",
    re.MULTILINE,
)
_USE = re.compile(r"\b(\w+)(?=\(| = |,|$)", re.MULTILINE)  # unlike a word in the middle of a comment
_STRING = re.compile(r"\"([^\"\n]{0,300})\"|'([^'\n]{0,300})'")
_MIN_WORD_LENGTH = 4
_MIN_TEXT_LENGTH = 8
_LINES_CUT = 2  # net; less than that is an edit
_LINES_REWRITTEN = 20


class RemovedCode:
    def __init__(self, files: Iterable[tuple[str, str, str]]) -> None:
        """Each changed source file's stem, its text before, and its text after."""
        mentioned: set[str] = set()
        defined: set[str] = set()
        in_use: set[str] = set()
        kept: set[str] = set()
        deleted_files: set[str] = set()
        old_texts: Counter[str] = Counter()
        new_texts: Counter[str] = Counter()
        cut: Counter[str] = Counter()
        remaining: Counter[str] = Counter()
        for stem, before, after in files:
            old_words, new_words = WORD.findall(before), WORD.findall(after)
            defined.update(_definitions(before))
            in_use.update(_definitions(after), _USE.findall(after))
            mentioned.update(filter(_COMPOUND_WORD.search, set(old_words)))
            kept.update(new_words)
            (kept if after else deleted_files).add(stem)
            remaining.update(new_words)
            old_texts.update(_texts(before))
            new_texts.update(_texts(after))
            if _lost_code(before, after):
                cut.update(old_words)
        self.definitions = (deleted_files - kept) | (defined - (in_use & kept))
        # What the source defined or spoke of, and now does not.
        self.names = self.definitions | (mentioned - kept)
        # Words that mostly went with some lines: a behaviour can be removed while its function stays.
        self.faded = {word for word, n in cut.items() if len(word) >= _MIN_WORD_LENGTH and remaining[word] * 2 <= n}
        # Messages and option names. If as many came as went, they were only reworded.
        self.texts = set(old_texts.keys() - new_texts.keys()) if len(new_texts) < len(old_texts) else set()

    def lost_much_of(self, source: str) -> bool:
        """Not all of it: names such as `new` and `find` live on in other files."""
        defined = set(_definitions(source))
        return len(defined & self.definitions) * 4 > len(defined)


def _texts(source: str) -> list[str]:
    texts = (unquoted(double or single) for double, single in _STRING.findall(source))
    return [text for text in texts if len(text) >= _MIN_TEXT_LENGTH and not text.isalnum()]


def unquoted(literal: str) -> str:
    return literal.strip("='\".")


def _definitions(source: str) -> list[str]:
    return [name for groups in _DEFINITION.findall(source) for name in groups if name]


def _lost_code(before: str, after: str) -> bool:
    old, new = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (before, after))
    return old.total() - new.total() >= _LINES_CUT or (old - new).total() >= _LINES_REWRITTEN
