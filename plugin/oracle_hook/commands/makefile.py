"""The one Makefile parser. It reads the text alone, since even `make -n` runs some of a Makefile's commands.

It knows rules, variables, `define`, `$(call)`, `$(eval)` and `include`. Conditions are not evaluated: both branches
are read, and the later definition wins.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from oracle_hook.folder import ProjectFiles, UnreadableFile, is_inside, join
from oracle_hook.text import regex

NAMES = ("GNUmakefile", "makefile", "Makefile")
_MAX_FILES = 20
_MAX_LINE = 4000
_MAX_NESTING = 5
_ASSIGNMENT = regex(r"((?:(?:export|override) +)*+)([\w.-]++)[ \t]*+([?+!]|:{0,3})=(.*)")
_DEFINE = regex(r"((?:(?:export|override) +)*+)define +([\w.-]++)[ \t]*+([?+]?).*")
_REFERENCE = regex(r"(?<!\$)\$[({](?:call +([\w.-]++) *+(,[^(){}]*+)?|([\w.-]++))[)}]")
_INNERMOST_CALL = regex(r"\$[({]([\w-]++) ([^(){}]*+)[)}]")
# make takes this for a variable, which is empty. The shell would have needed `$$(...)`.
_MEANT_FOR_THE_SHELL = regex(r"(?<!\$)\$\((?:go|git|find|ls) [^()]*+\)")
_KEEP_A_PATH = ("wildcard", "abspath", "realpath", "strip")
_SECRETS = regex(r"\.env(\.[^/]*)?$")  # their values must not reach a message
_OVERLOOKING = {"-i", "--ignore-errors", "-n", "--dry-run"}


@dataclass
class MakeCall:
    """What a `make` command line asks for."""

    directory: str = ""
    file: str | None = None
    targets: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    overlooks_failures: bool = False


class RecipeLine(NamedTuple):
    text: str  # as the shell gets it
    path: str  # the file that it is written in
    is_overlooked: bool = False  # make goes on when it fails
    is_replaced: bool = False  # by a later recipe, which may only be another branch of a condition


def make_call(arguments: Sequence[str]) -> MakeCall:
    call, rest = MakeCall(), iter(arguments)
    for word in rest:
        if directory := re.fullmatch(r"(?:-C|--directory=?)(.*)", word):
            call.directory = posixpath.join(call.directory, directory[1] or next(rest, ""))
        elif file := re.fullmatch(r"(?:-f|--file=?|--makefile=?)(.*)", word):
            call.file = file[1] or next(rest, "")
        elif word.startswith("-"):
            call.overlooks_failures |= word in _OVERLOOKING
        elif "=" in word:
            name, _, value = word.partition("=")
            call.variables[name] = value
        elif not word.isdigit():  # as after -j
            call.targets.append(word)
    return call


class Makefile:
    def __init__(self, files: ProjectFiles, cwd: str, path: str, overrides: Mapping[str, str] | None = None) -> None:
        """`overrides` are the variables of the command line."""
        self.paths = [path]  # itself, and the files that it includes
        self.unread: list[UnreadableFile] = []  # about those of them that were passed over
        self.exports = False  # then its commands may depend on variables that only make sets
        self.may_skip_recipes = False  # it has conditions, or `lines` met a target that may be up to date
        self._files, self._cwd = files, cwd
        self._overrides = overrides or {}
        self._variables = {"MAKE": "make", "CURDIR": ".", "PWD": ".", **self._overrides}
        self._exported: list[str] = []
        self._needs: dict[str, list[str]] = {}
        self._recipes: dict[str, list[RecipeLine]] = {}
        self._replaced: dict[str, list[RecipeLine]] = {}
        self._read(files.text(path), path)

    @property
    def environment(self) -> dict[str, str]:
        return {name: self._expand(self._variables[name]) for name in self._exported}

    def is_phony(self, target: str) -> bool:
        return target in self._needs.get(".PHONY", [])

    def lines(self, targets: Sequence[str]) -> Iterator[RecipeLine]:
        """Those of the targets and their prerequisites, in order."""
        overlooked = self._needs.get(".IGNORE")
        overlooks_all = overlooked == [] or not _OVERLOOKING.isdisjoint(self._variables.get("MAKEFLAGS", "").split())
        seen, waiting = set(), [(target, False) for target in reversed(targets or [self._default_target()])]
        while waiting:
            target, has_its_needs = waiting.pop()
            if not has_its_needs:
                if target not in seen:
                    seen.add(target)
                    waiting += [(target, True), *((need, False) for need in reversed(self._needs.get(target, [])))]
                continue
            if target in self._recipes and not self.is_phony(target):
                self.may_skip_recipes |= bool(self._files.glob(join(self._cwd, target)))
            replaced = [line._replace(is_replaced=True) for line in self._replaced.get(target, [])]
            for line in (*replaced, *self._recipes.get(target, [])):
                for each in self._expanded_lines(line, overlooks_all or target in (overlooked or [])[:99]):
                    yield each._replace(text=self._as_started(each.text, target))

    def _as_started(self, command: str, target: str) -> str:
        """Unless SHELL and its flags are a shell that runs the command, it is only that program's argument."""
        own = re.search(r"(?:^| )SHELL ?:*= ?(\S+( \S*sh\b)?)", " ".join(self._needs.get(target, [])))
        program = own[1] if own else self._expand("$(SHELL)").strip() or "sh"
        flags = self._expand("$(.SHELLFLAGS)").strip() or "-c"
        if not re.search(r"sh\b|\$", program):
            return f"{program} {flags} {shlex.quote(command)}"
        return "true" if re.search(r"(^| )-[a-z]*n|c [^-]", flags) else command

    def _default_target(self) -> str:
        if goal := self._variables.get(".DEFAULT_GOAL"):
            return goal
        return next((name for name in self._needs if not name.startswith(".")), "")

    def _expanded_lines(self, line: RecipeLine, is_overlooked: bool) -> Iterator[RecipeLine]:
        """A variable from `define` may give several lines, and a `-` before it counts for all of them."""
        is_overlooked |= _has_dash(line.text)
        for text in _MEANT_FOR_THE_SHELL.sub("", self._expand(line.text)).split("\n"):
            command = text.lstrip("@+- \t").rstrip().replace("$$", "$")
            yield line._replace(text=command, is_overlooked=is_overlooked or _has_dash(text))

    def _read(self, text: str, path: str, may_eval: bool = True) -> None:
        targets: list[str] = []  # those of the rule that a recipe line would belong to
        replaces = False
        raws = iter(text.replace("\\\n", " ").split("\n"))
        for raw in raws:
            if raw.startswith("\t") and targets:
                self._add_recipe_line(targets, RecipeLine(raw, path), replaces)
                replaces = False
                continue
            line = raw.partition("#")[0].strip()[:_MAX_LINE]
            self.exports |= line.startswith("export")
            self.may_skip_recipes |= line.startswith(("ifeq", "ifneq", "ifdef", "ifndef"))
            if assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(*assignment.groups())
            elif definition := _DEFINE.fullmatch(line):
                body = takewhile(lambda raw: raw.partition("#")[0].strip() != "endef", raws)
                self._assign(definition[1], definition[2], definition[3], "\n".join(body))
            elif line.startswith(("include ", "-include ", "sinclude ")):
                self._include(line.partition(" ")[2], posixpath.dirname(path))
            elif line.startswith("$(eval ") and may_eval:
                self._read(self._expand(line.removeprefix("$(eval ")[:-1]), path, may_eval=False)
            elif ":" in line:
                names, _, rest = self._expand(line).partition(":")
                needs, _, inline = rest.lstrip(":").partition(";")
                targets, replaces = names.split()[:20], not rest.startswith(":")  # the recipes of `::` add up
                self.exports |= "export " in needs
                for target in targets:
                    self._needs.setdefault(target, []).extend(needs.split())
                if inline:
                    self._add_recipe_line(targets, RecipeLine(inline, path), replaces)
                    replaces = False

    def _add_recipe_line(self, targets: list[str], line: RecipeLine, replaces: bool) -> None:
        for target in targets:
            if replaces:
                self._replaced.setdefault(target, []).extend(self._recipes.pop(target, []))
            self._recipes.setdefault(target, []).append(line)

    def _assign(self, keywords: str, name: str, operator: str, value: str) -> None:
        if "export" in keywords:
            self._exported.append(name)
        if name in self._overrides and "override" not in keywords:
            return
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value.strip()}"
        elif operator.startswith(":"):
            value = self._expand(value)
        if operator != "?" or name not in self._variables:
            self._variables[name] = value.strip()[:_MAX_LINE]

    def _include(self, names: str, folder: str) -> None:
        """A function or an unknown variable before a name is taken for this file's `folder`, or else for make's."""
        text = self._expand(names)
        for _ in range(_MAX_NESTING):
            text = _INNERMOST_CALL.sub(_path_from, text)
        for name in text.split():
            pattern = join(self._cwd, name)
            if "$" in name or (name.startswith("/") and name not in names.split()):
                rest = name.rpartition("$")[2].lstrip("/")
                pattern = self._files.first_of(join(folder, rest)) or join(self._cwd, rest)
            if not is_inside(join(self._files.path, pattern)):
                continue
            for path in self._files.glob(pattern) if "*" in name else [pattern]:
                if path in self.paths or len(self.paths) >= _MAX_FILES or _SECRETS.search(path):
                    continue
                self.paths.append(path)
                try:
                    self._read(self._files.text(path), path)
                except UnreadableFile as error:
                    self.unread.append(error)

    def _expand(self, text: str) -> str:
        for _ in range(_MAX_NESTING):
            text = _REFERENCE.sub(self._value, text[:_MAX_LINE])
        return text[:_MAX_LINE]

    def _value(self, reference: re.Match[str]) -> str:
        called, arguments, name = reference.groups()
        value = self._variables.get(called or name, "")
        for number, argument in enumerate((arguments or "").split(",")[1:10], start=1):
            for spelling in (f"$({number})", f"${{{number}}}", f"${number}"):
                value = value.replace(spelling, argument, 20)[:_MAX_LINE]
        return value


def _path_from(call: re.Match[str]) -> str:
    """A lone `$` stands for what is not known."""
    return call[2].strip() if call[1] in _KEEP_A_PATH and call[2].strip() else "$"


def _has_dash(line: str) -> bool:
    return line.lstrip("@+ \t").startswith("-")
