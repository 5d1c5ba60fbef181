"""Rewrites a shell script as the part of it that one call runs, with what can be told without running it filled in.

The patterns go by how scripts are usually laid out. What they do not recognise stays, so that too much is read
and never too little. Each takes time in proportion to the text, whatever that is.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise

from oracle_hook.commands.functions import Part, parts_of, without_wrappers
from oracle_hook.detect.sources.base import ROOT
from oracle_hook.text import regex

_LONGEST = 200_000
_MOST_TURNS = 12
_MOST_PREFIXES = 20
_MOST_USES = 100
_OWN_FILE = r'"?\$(?:0|\{0\}|BASH_SOURCE|\{BASH_SOURCE(?:\[0\])?(?::-\$0)?\})"?'
_REAL_FILE = regex(rf'"?\$\((?:realpath|readlink -f) {_OWN_FILE}\)"?')
_OWN_FOLDER = regex(rf"\$\( ?dirname (?:-- )?{_OWN_FILE} ?\)|`dirname {_OWN_FILE}`|\$\{{(?:0|BASH_SOURCE\[0\])%/\*\}}")
_TOP = regex(r"\$\((?:shell )?git rev-parse --show-toplevel\)")
_ENTERED = regex(
    r"""\$\( ?(?:cd (?:-[P-] )?([\w"$/.{}-]++)[ \d&>/a-z]{0,30}(?:&&|;) ?pwd(?: -P)?|realpath ([\w"$/.{}-]++)) ?\)"""
)
_FIRST_ARGUMENT = r"\$(?:1|\{1(?::?[-?][^{}\n]{0,200}+)?\})"
_ASSIGNMENT = regex(rf'^[ \t]*+(?:(?:local|export|readonly) )?(\w++)=("?{_FIRST_ARGUMENT})?', re.MULTILINE)
_CASE_MARK = regex(r"^([ \t]*+)case (\S{1,300}+) in[ \t]*+$|\bcase \S{1,300}+ in\b|\besac\b|;;&?|;&", re.MULTILINE)
_PATTERN = r"""[\w"'*.:/-]{1,100}+"""
_PATTERNS = regex(rf"^[ \t]*+\(?((?:{_PATTERN} ?\| ?){{0,30}}+{_PATTERN}) ?\)", re.MULTILINE)
_COMMENT = regex(r"^[ \t]*+#.*", re.MULTILINE)
_ONLY_SAYS = regex(r"""[ \t]*+(?:#|echo [^;&|]*+$|cat *+<<-? ?['"]?(\w++))""")
_COMPUTED_CALL = regex(
    r"""(?:^|[;&|)] )[ \t]*+(?:eval (?!set )|"?([\w:.-]*+)\$\{?(\w++|[@*])[/\\_-]*+\}?"?(?!\S))""", re.MULTILINE
)
_DEFAULT = regex(r'^([ \t]*+): "?\$\{(\w++):=([\w./-]*+)\}"?$', re.MULTILINE)
_ARRAY = regex(r"""\b(\w++)=\(((?:'[^'\n]{0,200}+'|"[^"$`]{0,200}+"|[^()#$`"']){0,1000}+)\)""")
_ALL_OF_ARRAY = regex(r'("?)\$\{(\w++)\[@\]\}\1')
_ENTERS_A_VARIABLE = regex(r'^[ \t]*+(?:cd|pushd) "?\$(?!CI_PROJECT_DIR)', re.MULTILINE)
_LEAVES = regex(r"^[ \t]*+(?:popd|cd -(?!\S)|\)$)", re.MULTILINE)
_DEFAULT_ARGUMENT = regex(r'^(?:\w++=|case )"?\$\{1:?-([\w:.-]++)\}', re.MULTILINE)
_COMPARISON = regex(
    r"""^([ \t]*+)((?:el)?if) \[\[? "?\$\{?(\w++)\}?"? ==? ["']?([\w:.-]++)["']? \]\]?(?=;|$)""", re.MULTILINE
)
_LISTS_FUNCTIONS = regex(r"declare -F|compgen -A")
_LOOP = regex(
    r"\bfor (\w++) in ([\w./ -]{1,500}+)[;\n]\s*+do\s((?:(?!\bfor\b).){0,2000}?)[;\n][ \t]*+done\b", re.DOTALL
)


def as_called(text: str, path: str, arguments: Sequence[str]) -> str:
    """The script at `path`, less the branches and functions that these arguments do not reach."""
    if len(text) > _LONGEST:
        return text
    text, parts = _in_parts(text, path)
    arguments = arguments or _DEFAULT_ARGUMENT.findall(text)[:1]
    if arguments and re.fullmatch(r"\w[\w:.-]{0,100}", arguments[0]):
        parts = list(_with_branches_for(arguments[0], parts))
    reached = _reached(parts, arguments)
    return "".join(_with_way_back(text) if name else text for name, text in parts if name in reached)


@lru_cache(maxsize=20)  # CI may call one script in a hundred ways
def _in_parts(text: str, path: str) -> tuple[str, list[Part]]:
    folder = posixpath.join(ROOT, posixpath.dirname(path)).rstrip("/")
    text = _OWN_FOLDER.sub(lambda _: folder, _REAL_FILE.sub("$0", text))
    text = _ENTERED.sub(lambda entered: (entered[1] or entered[2]).replace('"', ""), _TOP.sub(ROOT, text))
    return text, list(parts_of(without_wrappers(text)))


def spelled_out(text: str) -> str:
    """With loops, arrays and defaults written out, and no patterns of a `case`, which would read as commands."""
    if len(text) > _LONGEST:
        return text
    text = _DEFAULT.sub(r"\1\2=${\2:-\3}", text) if ":=" in text else text
    text = _with_arrays(text) if "[@]}" in text else text
    if "case " in text:
        text = _PATTERNS.sub(lambda patterns: "x)" if "|" in patterns[1] else patterns[0], text)
    return _LOOP.sub(_turns, _TOP.sub(ROOT, text)) if "for " in text else _TOP.sub(ROOT, text)


def function_names(text: str) -> set[str]:
    return {part.name for part in parts_of(text[:_LONGEST]) if part.name}


def _with_way_back(function: str) -> str:
    """A function is read where it is defined, so a folder of its own must not become that of the text after it."""
    entered = len(_ENTERS_A_VARIABLE.findall(function)) - len(_LEAVES.findall(function))
    return function + "\npopd" * entered


def _with_arrays(text: str) -> str:
    """An array that is set only once is its words."""
    counts = Counter(re.findall(r"\b(\w++)(?:\+?=|\[\w*+\]=)", text))
    arrays = {name: " ".join(words.split()) for name, words in _ARRAY.findall(text) if counts[name] == 1}
    return _ALL_OF_ARRAY.sub(lambda use: arrays.get(use[2]) or use[0], text, count=_MOST_USES)


def _turns(loop: re.Match[str]) -> str:
    name, words, body = loop[1], loop[2].split(), loop[3]
    if len(words) > _MOST_TURNS or re.search(r"\b(?:break|continue)\b", body):
        return loop[0]  # such a loop tries one thing again and again
    return "\n".join(re.sub(rf"\$(?:{name}\b|\{{{name}\}})", word, body) for word in words)


def _with_branches_for(argument: str, parts: Sequence[Part]) -> Iterator[Part]:
    """The script's first argument is also that of a function which it hands its own to, as in `main "$@"`."""
    top = "".join(part.text for part in parts if not part.name)
    handing = rf'(?m)^[ \t]*+([\w:.-]++) (?:{re.escape(argument)}|"?\$\{{?[@*1]\}}?"?)(?!\S)'
    mains = set(re.findall(handing, top))
    shared = _names_of_first_argument(top, "")
    for name, text in parts:
        if not name:
            yield Part(name, _with_branches(text, "", shared, argument))
        elif name in mains and (first := re.search(r"\n([ \t]++)\S", text)):
            subjects = (shared - {"1"}) | _names_of_first_argument(text, first[1])
            yield Part(name, _with_branches(text, first[1], subjects, argument))
        else:
            yield Part(name, text)


def _names_of_first_argument(text: str, indent: str) -> set[str]:
    before, *after = re.split(r"\bshift\b", text, maxsplit=1)
    names = set([name for name, first in _ASSIGNMENT.findall(before) if first][:_MOST_USES])
    is_read_later = after and re.search(rf"\n{indent[:_MOST_USES]}(?:case |if \[.*\$\{{?1)", after[0])
    return names if is_read_later else {*names, "1"}


def _with_branches(text: str, indent: str, subjects: set[str], argument: str) -> str:
    """With the commands that it chooses in the place of each `case` on one of these variables."""
    done: list[str] = []
    marks: list[re.Match[str]] = []  # those of the outermost `case`
    depth = position = 0
    text = _COMMENT.sub("", text) if "case " in text else text

    def decided(test: re.Match[str]) -> str:
        is_false = test[1] == indent and test[3] in subjects and test[4] != argument
        return f"{indent}{test[2]} false" if is_false else test[0]

    text = _COMPARISON.sub(decided, text)
    for mark in _CASE_MARK.finditer(text):
        depth += "case " in mark[0]
        if depth == 1:
            marks.append(mark)
        depth -= depth > 0 and mark[0] == "esac"
        if marks and not depth:
            subject = re.match(r'"?\$\{?(\w++)(?:[:?}"-]|$)', marks[0][2] or "")
            is_plain = marks[0][1] == indent and not any(each[0].endswith("&") for each in marks)
            branches = (text[start.end() : end.start()].lstrip() for start, end in pairwise(marks))
            if is_plain and subject and subject[1] in subjects and (chosen := _chosen(branches, argument)):
                done += [text[position : marks[0].start()], chosen]
                position = mark.end()
            marks = []
    return "".join([*done, text[position:]])


def _chosen(branches: Iterator[str], argument: str) -> str | None:
    for branch in branches:
        head = _PATTERNS.match(branch)
        if head and any(fnmatchcase(argument, pattern.strip("\"' ")) for pattern in head[1].split("|")):
            return branch[head.end() :] + "\n"
    return None


def _reached(parts: Sequence[Part], arguments: Sequence[str]) -> set[str]:
    """The functions that are named on the way, or whose names a command may compute."""
    bodies: dict[str, list[str]] = {}
    for name, text in parts:
        bodies.setdefault(name, []).append(text)
    assigned = {name for part in parts for name, _ in _ASSIGNMENT.findall(part.text)} | {"1", "@", "*"}
    given = {form for word in arguments for form in (word, word.replace("-", "_"))}
    is_dispatched = not given.isdisjoint(bodies)
    if any("$" in word for word in arguments[:1]):
        assigned = set()
    reached = {"", *(bodies.keys() & arguments[:1])}
    waiting, prefixes = list(reached), set[str]()
    while waiting:
        commands = "\n".join(_commands_in(bodies[waiting.pop()]))
        called = set(re.findall(r"[\w:.-]+", commands.replace(":-", " ")))
        for prefix, variable in _COMPUTED_CALL.findall(commands):
            is_unknown = not (prefix or variable in assigned or is_dispatched)
            if is_unknown or len(prefixes) > _MOST_PREFIXES:
                return set(bodies)
            if prefix not in prefixes:
                prefixes.add(prefix)
                named = bodies.keys() & {prefix + word for word in given}
                called |= named or {name for name in bodies if prefix and name.startswith(prefix)}
        if not is_dispatched and _LISTS_FUNCTIONS.search(commands):
            return set(bodies)
        waiting += (bodies.keys() & called) - reached
        reached |= called
    return reached


def _commands_in(texts: Sequence[str]) -> Iterator[str]:
    """The lines, less the comments and the help, which name functions without calling them."""
    end = None  # of a here-document
    for line in "\n".join(texts).split("\n"):
        if end:
            end = None if line.strip() == end else end
        elif saying := _ONLY_SAYS.match(line):
            end = saying[1]
        else:
            yield line
