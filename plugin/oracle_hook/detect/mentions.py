"""The files and folders that a text names. It errs toward too many, which only costs a run of the checks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import filterfalse

from oracle_hook.languages.paths import PROSE_SUFFIXES
from oracle_hook.text import regex

SUFFIXES = (*PROSE_SUFFIXES, "txt")
_SUFFIX = "|".join(SUFFIXES)
# Each pattern that sees whole files starts with a plain character, which makes the search many times faster.
_COMMENT = regex(r"\n[ \t]*+(?:#(?![!\[])|//|/\*|\*(?!\S)).*")
_URL = regex(r"https?://[^\s\"'`]*")
_FILE_END = regex(rf"\.({_SUFFIX})(?![\w(])(\?)?", re.IGNORECASE)
_FILE_START = regex(r"[^\s\"'`=(,:]*\Z")
_COMPUTED = regex(r"[*?{}%$\\\]]")
# As in `*.{md,mdx}`, `\.(md|mdx)$` and `extension == "md"`.
_SUFFIX_LIST = regex(r"\.[({][\w,|?:]{1,80}[)}]|(?:[Ee]xt(?:ensions?|name|s)?|[Ss]uffix(?:es)?)\b.{0,80}")
_LISTED_SUFFIX = regex(rf"[\"'({{,|:]({_SUFFIX})(\?)?(?=[\"')}},|])")
_QUOTED = regex(r"[\"'`]([\w.@*/${}~:-]{1,200}+)(?=[\"'`])")
_IMPORT = regex(r"\n[ \t]*+(?:from|import) [\w., ]{1,200}")
_LONGEST_PATH = 200


@dataclass
class Mentions:
    """All in lower case, since some file systems ignore it."""

    names: set[str] = field(default_factory=set)  # of files and folders, and any other word that is quoted alone
    modules: set[str] = field(default_factory=set)  # the words of import statements
    globs: set[tuple[str, str]] = field(default_factory=set)  # a folder's name or "", and a suffix of prose

    def add(self, other: "Mentions") -> None:
        self.names |= other.names
        self.modules |= other.modules
        self.globs |= other.globs


def mentions_in_code(text: str) -> Mentions:
    text = _without_comments(text)
    found = Mentions()
    for end in _FILE_END.finditer(text):
        _add_file(found, text[max(end.start() - _LONGEST_PATH, 0) : end.start()], end)
    for listed in _SUFFIX_LIST.findall(text) if _LISTED_SUFFIX.search(text) else ():
        for suffix in _LISTED_SUFFIX.finditer(listed):
            found.globs.update(("", each) for each in _suffixes(suffix))
    # One file of a folder does not stand for the others.
    paths = "/".join(filterfalse(_FILE_END.search, set(_QUOTED.findall(text))))
    found.names.update(part.strip("*") for part in paths.lower().replace(":", "/").split("/") if paths)
    found.modules.update(re.findall(r"\w+", " ".join(_IMPORT.findall(text)).lower()))
    return found


def mentions_in_words(texts: Iterable[str]) -> Mentions:
    """For commands and settings, in which a path needs no quotes."""
    words = (word for text in texts for word in re.findall(r"[^\s\"'=]+", _without_comments(text)))
    return mentions_in_code("\n".join(f'"{word.strip("[],;")}"' for word in words))


def _without_comments(text: str) -> str:
    return _URL.sub("", _COMMENT.sub("", f"\n{text}"))


def _add_file(found: Mentions, before: str, end: re.Match[str]) -> None:
    start = _FILE_START.search(before)
    path = start[0] if start else ""
    *folders, name = path.lower().split("/")
    if name and not _COMPUTED.search(name):
        found.names.add(f"{name}.{end[1].lower()}")
    elif path or before.endswith(('"', "'", "`")):
        literal = [folder for folder in folders if folder.strip(".") and not _COMPUTED.search(folder)]
        folder = literal[-1] if literal else ""
        found.globs.update((folder, suffix) for suffix in _suffixes(end))


def _suffixes(match: re.Match[str]) -> list[str]:
    """`mdx?` in a regular expression stands for two."""
    suffix = match[1].lower()
    return [suffix, suffix[:-1]] if match[2] else [suffix]
