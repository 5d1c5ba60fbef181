"""Turns a hook's `exclude` into options of its tool. The pattern is never run, since that could take for ever."""

import fnmatch
import re
from collections.abc import Callable, Collection, Sequence
from posixpath import basename, dirname

from oracle_hook.folder import ProjectFiles, UnreadableFile, dig, folders_up, join, strings
from oracle_hook.text import regex

_MOST_ALTERNATIVES = 200
_MOST_PATHS = 30
_LONGEST_PATTERN = 5000
_BRACKET_OR_BAR = regex(r"[()|]")
_OPTIONAL_LETTER = regex(r"(?<!\\)(\w)\?")
_ANYTHING = regex(r"(?<!\\)(?:\.|\[\^/\]|\\w)[*+]\??")
_PLAIN = regex(r"[\w/.*@ -]+")
_ONLY_FOLDERS = regex(r"\^(?:\((?:\?:)?([\w/|-]++)\)|([\w-]++))/(?:[^|()]|\([^()]*+\))*+")
_PYTHON = (".py", ".pyi")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue")
_STYLES = (".css", ".scss", ".less")


def _listed(option: str) -> Callable[[Sequence[str]], list[str]]:
    return lambda paths: [f"{option}={','.join(paths)}"]


def _repeated(option: str) -> Callable[[Sequence[str]], list[str]]:
    return lambda paths: [f"{option}={path}" for path in paths]


def _as_pattern(option: str, start: str) -> Callable[[Sequence[str]], list[str]]:
    return lambda paths: [f"{option}={start}({'|'.join(map(re.escape, paths))})(/|\\Z)"]


# By tool, the files that it reads, and the words that make it leave some paths out.
_TOOLS: dict[str, tuple[tuple[str, ...], Callable[[Sequence[str]], list[str]]]] = {
    "ruff": (_PYTHON, _listed("--extend-exclude")),
    "ruff format": (_PYTHON, _listed("--exclude")),
    "flake8": (_PYTHON, _listed("--extend-exclude")),
    "black": (_PYTHON, _as_pattern("--extend-exclude", "^/")),
    "mypy": (_PYTHON, _as_pattern("--exclude", "^")),
    "isort": (_PYTHON, _repeated("--extend-skip")),
    "eslint": (_SCRIPTS, _repeated("--ignore-pattern")),
    "oxlint": (_SCRIPTS, _repeated("--ignore-pattern")),
    "stylelint": (_STYLES, _repeated("--ignore-pattern")),
    "cppcheck": ((".c", ".cc", ".cpp", ".cxx"), lambda paths: [word for path in paths for word in ("-i", path)]),
}
# These are given a list of files or of patterns, which can leave paths out itself.
_OTHER_SUFFIXES = {"prettier": (*_SCRIPTS, *_STYLES, ".json", ".md", ".yml", ".yaml", ".html")}


def suffixes_of(tool: str) -> tuple[str, ...]:
    return _TOOLS[tool][0] if tool in _TOOLS else _OTHER_SUFFIXES.get(tool, ())


def excluded_paths(patterns: Sequence[str], files: Collection[str]) -> list[str]:
    """The fewest files and folders that hold those of the files which a pattern matches, and no others."""
    globs = [glob for pattern in patterns for glob in _globs_of(pattern)]
    matches = re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)").match
    excluded = set(filter(matches, files))
    kept = {dirname(file) for file in files if file not in excluded} if excluded else set()
    needed = {folder for each in kept for folder in folders_up(each)} | {""}
    holders = {file: [path for path in reversed(folders_up(file)) if path not in needed] for file in excluded}
    # A folder that the pattern does not name may get files that are to be checked, so it is only the last resort.
    named = {
        next((path for path in holders[file] if matches(join(path, f"\0{basename(file)}"))), file) for file in excluded
    }
    for paths in (named, {next(iter(holders[file]), file) for file in excluded}):
        if len(paths) <= _MOST_PATHS:
            return sorted(filter(_PLAIN.fullmatch, paths))
    return []


def matches_no_file(pattern: str, files: Collection[str]) -> bool:
    """Whether the pattern is only for folders that are not there."""
    leading = _ONLY_FOLDERS.fullmatch(pattern[:_LONGEST_PATTERN].strip())
    starts = tuple((leading[1] or leading[2]).split("|")) if leading else ("",)
    return bool(leading) and not any(file.startswith(starts) for file in files)


def excluding_options(root: ProjectFiles, tool: str, paths: Sequence[str]) -> list[str]:
    if not paths or tool not in _TOOLS:
        return []
    own = _excluded_by_ruff(root) if tool == "ruff format" else []
    return _TOOLS[tool][1](list(dict.fromkeys([*paths, *own])))


def _excluded_by_ruff(root: ProjectFiles) -> list[str]:
    """The formatter's only option takes the place of this setting."""
    try:
        own = root.first_of(".ruff.toml", "ruff.toml")
        return strings(dig(root.toml(own) if own else dig(root.toml("pyproject.toml"), "tool", "ruff"), "exclude"))
    except UnreadableFile:
        return []


def _globs_of(pattern: str) -> list[str]:
    """One for each alternative that is plain enough."""
    pattern = pattern[:_LONGEST_PATTERN].strip()
    if pattern.startswith("(?x)"):
        pattern = re.sub(r"#.*|\s", "", pattern.removeprefix("(?x)"))
    globs = []
    for alternative in _alternatives(_OPTIONAL_LETTER.sub(r"(\1)?", pattern)):
        start, end = "" if alternative.startswith("^") else "*", "" if alternative.endswith("$") else "*"
        plain = _ANYTHING.sub("\0", alternative.strip("^$"))
        glob = re.sub(r"\\([./_-])", r"\1", plain.replace("/*", "\0")).replace("\0", "*")
        if _PLAIN.fullmatch(glob):
            globs.append(f"{start}{glob}{end}")
    return globs


def _alternatives(pattern: str) -> list[str]:
    """`^(a|b)/` is `^a/` and `^b/`."""
    done: list[str] = []
    waiting = [f"({pattern})"]
    for _ in range(_MOST_ALTERNATIVES):
        if not waiting:
            break
        before, bracket, rest = waiting.pop().partition("(")
        if not bracket:
            done.append(before)
            continue
        choices, after = _group(rest.removeprefix("?:"))
        if after.startswith("?"):
            choices, after = [*choices, ""], after[1:]
        waiting += [before + choice + after for choice in choices[:_MOST_ALTERNATIVES]]
    return done


def _group(text: str) -> tuple[list[str], str]:
    """The choices of the group that the text starts in, and what follows it."""
    choices: list[str] = []
    depth = start = 0
    for mark in _BRACKET_OR_BAR.finditer(text):
        if mark[0] != "(" and not depth:
            choices.append(text[start : mark.start()])
            start = mark.end()
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth < 0:
            return choices, text[start:]
    return [], ""
