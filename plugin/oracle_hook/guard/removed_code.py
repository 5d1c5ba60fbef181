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
_MIN_WORD_LENGTH = 4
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
            if _lost_code(before, after):
                cut.update(old_words)
        self.definitions = (deleted_files - kept) | (defined - (in_use & kept))
        # What the source defined or spoke of, and now does not.
        self.names = self.definitions | (mentioned - kept)
        # Words that mostly went with some lines: a behaviour can be removed while its function stays.
        self.faded = {word for word, n in cut.items() if len(word) >= _MIN_WORD_LENGTH and remaining[word] * 2 <= n}


def _definitions(source: str) -> list[str]:
    return [name for groups in _DEFINITION.findall(source) for name in groups if name]


def _lost_code(before: str, after: str) -> bool:
    old, new = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (before, after))
    return old.total() - new.total() >= _LINES_CUT or (old - new).total() >= _LINES_REWRITTEN
