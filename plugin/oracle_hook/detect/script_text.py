"""Rewrites a shell script as the part of it that one call runs, with what can be told without running it filled in.

The patterns go by how scripts are usually laid out. What they do not recognise stays, so that too much is read
and never too little.
"""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from oracle_hook.detect.sources.base import ROOT
from oracle_hook.text import regex

_LONGEST = 200_000
_MOST_TURNS = 12
_OWN_FILE = r'"?\$(?:0|\{0\}|BASH_SOURCE|\{BASH_SOURCE(?:\[0\])?(?::-\$0)?\})"?'
_REAL_FILE = regex(rf'"?\$\((?:realpath|readlink -f) {_OWN_FILE}\)"?')
_OWN_FOLDER = regex(rf"\$\( ?dirname (?:-- )?{_OWN_FILE} ?\)|`dirname {_OWN_FILE}`|\$\{{(?:0|BASH_SOURCE\[0\])%/\*\}}")
_TOP = regex(r"\$\(git rev-parse --show-toplevel\)")
_ENTERED = regex(
    r"""\$\( ?(?:cd (?:-[P-] )?([\w"$/.{}-]+)[ \d&>/a-z]{0,30}(?:&&|;) ?pwd(?: -P)?|realpath ([\w"$/.{}-]+)) ?\)"""
)
_FIRST_ARGUMENT = regex(r"\$(?:1|\{1(?::?[-?][^{}\n]{0,200})?\})")
_CASE = regex(r'^([ \t]*)case "?(\S+?)"? in[ \t]*\n((?:.*\n){0,3000}?)\1esac\b', re.MULTILINE)
_PATTERNS = regex(r"""^[ \t]*\(?((?:[\w"'*.:/-]+ ?\| ?){0,30}[\w"'*.:/-]+) ?\)""", re.MULTILINE)
_FUNCTION = regex(
    r"^(?:function +([\w:-]+) *(?:\(\))?|([\w:-]+) *\(\))\s*\{(?:.*\}[ \t]*$|.*\n(?:(?!\}).*\n){0,1000}\})",
    re.MULTILINE,
)
_COMPUTED_CALL = regex(r"""(?:^|[;&|)] )[ \t]*(?:eval |"?\w*\$\{?[\w@]+\}?"?(?!\S))""", re.MULTILINE)
_LOOP = regex(r"\bfor (\w+) in ([\w./ -]{1,500}+)[;\n]\s*do\s((?:(?!\bfor\b).){0,2000}?)[;\n]\s*done\b", re.DOTALL)


def as_called(text: str, path: str, arguments: Sequence[str]) -> str:
    """The script at `path`, less the branches and functions that these arguments do not reach."""
    if len(text) > _LONGEST:
        return text
    folder = posixpath.join(ROOT, posixpath.dirname(path)).rstrip("/")
    text = _OWN_FOLDER.sub(lambda _: folder, _REAL_FILE.sub("$0", text))
    text = _ENTERED.sub(lambda entered: (entered[1] or entered[2]).replace('"', ""), _TOP.sub(ROOT, text))
    if arguments and re.fullmatch(r"\w[\w:.-]*", arguments[0]) and not re.search(r"\bshift\b(?s:.*)\bcase\b", text):
        text = _CASE.sub(lambda case: _branch(text, case, arguments[0]), text)
    return _without_unused_functions(text)


def spelled_out(text: str) -> str:
    """With each loop over plain words as its turns, and no patterns of a `case`, which would read as commands."""
    if len(text) > _LONGEST:
        return text
    if "case " in text:
        text = _PATTERNS.sub(lambda patterns: "x)" if "|" in patterns[1] else patterns[0], text)
    return _LOOP.sub(_turns, _TOP.sub(ROOT, text)) if "for " in text else _TOP.sub(ROOT, text)


def function_names(text: str) -> set[str]:
    return {function[1] or function[2] for function in _FUNCTION.finditer(text[:_LONGEST])}


def _turns(loop: re.Match[str]) -> str:
    name, words, body = loop[1], loop[2].split(), loop[3]
    if len(words) > _MOST_TURNS or re.search(r"\b(?:break|continue)\b", body):
        return loop[0]  # such a loop tries one thing again and again
    return "\n".join(re.sub(rf"\$(?:{name}\b|\{{{name}\}})", word, body) for word in words)


def _branch(text: str, case: re.Match[str], argument: str) -> str:
    """The commands that a `case` on the script's first argument chooses."""
    indent, subject, body = case.groups()
    name = re.escape(subject.strip("${}"))
    is_argument = _FIRST_ARGUMENT.fullmatch(subject) or re.search(rf'(?m)^{name}="?{_FIRST_ARGUMENT.pattern}', text)
    if indent or not is_argument or re.search(r"(?m)^\s*case |;&", body):
        return case[0]
    for branch in re.sub(r"(?m)^[ \t]*#.*", "", body).split(";;"):
        head = _PATTERNS.match(branch.lstrip())
        if head and any(fnmatchcase(argument, pattern.strip("\"' ")) for pattern in head[1].split("|")):
            return branch.lstrip()[head.end() :]
    return case[0]


def _without_unused_functions(text: str) -> str:
    bodies = {function[1] or function[2]: function[0] for function in _FUNCTION.finditer(text)}
    reached: set[str] = set()
    waiting = [_FUNCTION.sub("", text)]
    while waiting:
        commands = re.sub(r"(?m)^[ \t]*(?:#|echo ).*", "", waiting.pop())
        if _COMPUTED_CALL.search(commands):
            return text
        called = (bodies.keys() & re.findall(r"[\w:-]+", commands)) - reached
        reached |= called
        waiting += [bodies[name] for name in called]
    return _FUNCTION.sub(lambda function: function[0] if (function[1] or function[2]) in reached else "", text)
