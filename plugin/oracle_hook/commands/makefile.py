"""The one Makefile parser. It reads the text alone, since even `make -n` runs some of a Makefile's commands.

It knows rules, patterns, variables, `define`, `$(eval)` and `include`. A condition is evaluated only where the
environment cannot change it. Otherwise both branches are read, and the later definition wins.
"""

import copy
import posixpath
import re
import shlex
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, Self

from oracle_hook.commands.make_variables import HERE, MAX_LINE, Certainty, Expander, Value, Variables, stem_of
from oracle_hook.folder import ProjectFiles, UnreadableFile, is_inside, join
from oracle_hook.text import regex

NAMES = ("GNUmakefile", "makefile", "Makefile")
_MAX_FILES = 20
_MAX_PATTERNS = 100
_MAX_TARGETS = 100  # of one rule
_MAX_NESTING = 5
_MAX_PARTS = 30
_ONLY_TALKS = regex(r"[\s@]*+(?:(?:echo|printf) [^;&|>`]*+|:|true)?")
_NAME_OF_A_TASK = regex(r"[a-zA-Z_][\w/-]*+")
_ASSIGNMENT = regex(r"((?:(?:export|override) +)*+)([\w.-]++)[ \t]*+([?+!]|:{0,3})=(.*)")
_DEFINE = regex(r"((?:(?:export|override) +)*+)define +([\w.-]++)[ \t]*+([?+]?).*")
_CONDITION = regex(r"(else\b|endif\b)?\s*+(?:(ifn?(?:eq|def))\b(.*))?")
_RULE = regex(r"((?:[^:$]|\$[({](?:[^(){}]|[({][^(){}]*+[)}])*+[)}]|\$)*+):(.*)")
_WILDCARD = regex(r"\$\(wildcard ([^()$]*+)\)")
_INNERMOST_CALL = regex(r"\$[({]([\w-]++) ([^(){}]*+)[)}]")
# make takes this for a variable, which is empty. The shell would have needed `$$(...)`.
_MEANT_FOR_THE_SHELL = regex(r"(?<!\$)\$\((?:go|git|find|ls) [^()]*+\)")
_MOVE_OR_HERE = regex(rf"(\( ?)?\bcd ([\w./{HERE}-]++) *+(?:&&|;)|\)|{HERE}")
_NAMES_THE_TARGET = regex(r"\$[({]?[@*]")
_COMPILES = regex(r"\t@?(?:\$[({]\w++[)}] ?){0,2}\$[({](?:CC|CXX)[)}] [^;&|`]*")
_KEEP_A_PATH = ("wildcard", "abspath", "realpath", "strip")
_SECRETS = regex(r"\.env(\.[^/]*)?$")  # their values must not reach a message
_BUILT_IN = {
    "MAKE": Value("make"),
    "OS": Value(""),  # only Windows sets it
    "RM": Value("rm -f", Certainty.LIKELY),
    "CURDIR": Value(HERE, Certainty.LIKELY),
    "PWD": Value(HERE, Certainty.LIKELY),
}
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
    env: Mapping[str, str] = {}


class _Rule(NamedTuple):
    name: str  # the target itself, or the pattern that stands for it
    needs: Sequence[str]
    stem: str = ""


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
        self.has_guessed = False  # `lines` kept or dropped text by a variable that the environment may set
        self._files, self._cwd = files, cwd
        self._expander = Expander(path)
        self._overrides = overrides or {}
        self._variables: Variables = _BUILT_IN | {name: Value(text) for name, text in self._overrides.items()}
        self._assigned: set[str] = set()  # since the last text that could not be read
        self._exported: list[str] = []
        self._needs: dict[str, list[str]] = {}
        self._stems: dict[str, str] = {}  # of the targets of static pattern rules
        self._assignments: dict[str, list[re.Match[str]]] = {}  # those that hold for one target and what it needs
        self._recipes: dict[str, list[RecipeLine]] = {}
        self._replaced: dict[str, list[RecipeLine]] = {}
        self._branches = _Branches()
        self._read(files.text(path), path)
        self._branches = _Branches()
        self._patterns = sorted((name for name in self._needs if "%" in name), key=len, reverse=True)[:_MAX_PATTERNS]

    def for_one_run(self) -> Self:
        """A copy that `lines` may change."""
        own = copy.copy(self)
        own._variables, own._exported, own._assigned = dict(self._variables), list(self._exported), set()
        own._expander = Expander(self.paths[0])
        return own

    def takes_any_name(self, target: str) -> bool:
        """Whether only a pattern such as `test-%` stands for it, as it would for a name that is made up."""
        name = self._rule_of(target).name
        return target not in self._needs and name != target and not any("%" in need for need in self._needs[name])

    def is_phony(self, target: str) -> bool:
        return target in self._needs.get(".PHONY", [])

    def is_prepared(self, target: str) -> bool:
        """Whether it has a recipe, and a prerequisite that is no file of the project as yet."""
        needs = takewhile(lambda need: "$" not in need, filter("|".__ne__, self._needs.get(target, [])))
        return target in self._recipes and any(not self._files.glob(join(self._cwd, need)) for need in needs)

    def parts_of(self, targets: Sequence[str]) -> list[str]:
        """The prerequisites of a lone target that does no more than gather other targets."""
        goal, *others = targets or [self._default_target()]
        rule = self._rule_of(goal)
        only_talks = all(_ONLY_TALKS.fullmatch(line.text) for line in self._recipes.get(rule.name, []))
        if others or not only_talks or goal in self._assignments or rule.name in self._assignments:
            return []
        needs = [need for need in dict.fromkeys(rule.needs) if self._rule_of(need).name in self._needs]
        are_tasks = all(_NAME_OF_A_TASK.fullmatch(need) and need != goal for need in needs)
        return needs if are_tasks and 1 < len(needs) <= _MAX_PARTS else []

    def lines(self, targets: Sequence[str]) -> Iterator[RecipeLine]:
        """Those of the targets and their prerequisites, in order."""
        overlooked = self._needs.get(".IGNORE")
        overlooks_all = overlooked == [] or not _OVERLOOKING.isdisjoint(self._expand("$(MAKEFLAGS)").split())
        goals = list(targets) or [self._default_target()]
        self._variables["MAKECMDGOALS"] = Value(" ".join(targets))
        seen = set()
        # Each with the variables that were assigned for it, and whether its prerequisites are done.
        waiting: list[tuple[str, Variables, bool]] = [(goal, {}, False) for goal in reversed(goals)]
        while waiting:
            target, variables, has_its_needs = waiting.pop()
            if target in seen and not has_its_needs:
                continue
            if self._is_an_object(target) and target not in goals:
                self.may_skip_recipes = True
                continue
            rule = self._rule_of(target)
            if not has_its_needs:
                seen.add(target)
                variables = self._with_assignments(target, rule, variables)
                waiting += [(target, variables, True), *((need, variables, False) for need in reversed(rule.needs))]
                continue
            if rule.name in self._recipes and not self.is_phony(target):
                self.may_skip_recipes |= bool(self._files.glob(join(self._cwd, target)))
            replaced = [line._replace(is_replaced=True) for line in self._replaced.get(rule.name, [])]
            if recipe := [*replaced, *self._for_its_shells(self._recipes.get(rule.name, []))]:
                is_overlooked = overlooks_all or target in (overlooked or [])[:99]
                scope = ChainMap(_automatic(target, rule), variables, self._variables)
                yield from self._started(recipe, scope, is_overlooked)

    def _for_its_shells(self, recipe: Sequence[RecipeLine]) -> Iterator[RecipeLine]:
        """With .ONESHELL, a `cd` holds for the lines after it."""
        moves = ""
        for line in recipe:
            command = line.text.lstrip("@+- \t")
            if ".ONESHELL" in self._needs and re.fullmatch(r"cd \S+", command.rstrip()):
                moves = f"{moves}{command} && "[:MAX_LINE]
            else:
                yield line._replace(text=line.text.removesuffix(command) + moves + command)

    def _is_an_object(self, target: str) -> bool:
        """A Makefile may spell out hundreds of these, and none tells more than `%.o: %.c` does."""
        recipe = self._recipes.get(target) if target.endswith(".o") else None
        return bool(recipe and all(_COMPILES.fullmatch(line.text) for line in recipe))

    def _rule_of(self, target: str) -> _Rule:
        """A pattern that only turns one file into another, as `%.o: %.c` does, is not followed."""
        own = _Rule(target, self._needs.get(target, []), self._stems.get(target, ""))
        for pattern in () if target in self._recipes else self._patterns:
            if not (stem := stem_of(pattern, target)):
                continue
            needs = [need.replace("%", stem, 1) for need in self._needs[pattern]]
            derived = [need for need in needs if need not in self._needs[pattern]]
            applies = all(need in self._needs for need in derived) if derived else pattern != "%"
            applies = applies or (pattern == "%" and self._is_handed_on(target))
            if applies and not self.is_phony(target) and not self._files.has(join(self._cwd, target)):
                return _Rule(pattern, [*needs, *own.needs], stem)
        return own

    def _is_handed_on(self, target: str) -> bool:
        """Whether the rule for any name gives this one to a program, such as another task runner."""
        names_it = any(_NAMES_THE_TARGET.search(line.text) for line in self._recipes.get("%", []))
        is_plain = all(need in self._needs and not self._files.has(join(self._cwd, need)) for need in self._needs["%"])
        return names_it and is_plain and bool(re.fullmatch(r"[\w:-]+", target))

    def _with_assignments(self, target: str, rule: _Rule, inherited: Variables) -> Variables:
        names = dict.fromkeys((rule.name, target))
        assignments = [each for name in names for each in self._assignments.get(name, [])]
        own = dict(inherited) if assignments else inherited
        for assignment in assignments:
            self._assign(ChainMap(own, self._variables), *assignment.groups())
        return own

    def _started(self, recipe: Sequence[RecipeLine], variables: Variables, is_overlooked: bool) -> Iterator[RecipeLine]:
        """A variable from `define` may give several lines, and a `-` before it counts for all of them."""
        exported = (name for name in dict.fromkeys(self._exported) if name in variables)
        env = {name: self._expander.expand(variables[name].text, variables).text for name in exported}
        env = {name: text.replace(HERE, ".") for name, text in env.items()}
        shell, flags = (
            self._expander.expand(f"$({name})", variables).text.strip() for name in ("SHELL", ".SHELLFLAGS")
        )
        for line in recipe:
            expanded = self._expander.expand(line.text, variables)
            self.has_guessed |= expanded.certainty == Certainty.GUESSED and not line.is_replaced
            for text in _MEANT_FOR_THE_SHELL.sub("", _WILDCARD.sub(r"\1", expanded.text)).split("\n"):
                command = _with_ways_back(text.lstrip("@+- \t").rstrip().replace("$$", "$"), self._cwd)
                command = _run_by(shell or "sh", flags or "-c", command).replace(HERE, ".")
                has_dash = _has_dash(line.text) or _has_dash(text)
                yield line._replace(text=command, is_overlooked=is_overlooked or has_dash, env=env)

    def _default_target(self) -> str:
        first = next((name for name in self._needs if not name.startswith(".") and "%" not in name), "")
        return self._expand("$(.DEFAULT_GOAL)") or first

    def _read(self, text: str, path: str, may_eval: bool = True) -> None:
        if may_eval:
            self._assign(self._variables, "", "MAKEFILE_LIST", "+", posixpath.relpath(f"/{path}", f"/{self._cwd}"))
        targets: list[str] = []  # those of the rule that a recipe line would belong to
        replaces = False
        raws = iter(text.replace("\\\n", " ").split("\n"))
        for raw in raws:
            if raw.startswith("\t") and targets:
                self._add_recipe_line(targets, RecipeLine(raw, path), replaces)
                replaces &= self._branches.is_dead
                continue
            line = raw.partition("#")[0].strip()[:MAX_LINE]
            self.exports |= line.startswith("export")
            if assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(self._variables, *assignment.groups())
                targets = [] if self._branches.is_sure else targets
                if raw.partition("#")[0].endswith((" ", "\t")):  # make keeps that space, and would compare it too
                    self._doubt_variables()
            elif line and (condition := _CONDITION.fullmatch(line)):
                self.may_skip_recipes = True
                truth = self._expander.truth_of(condition[2], condition[3], self._variables) if condition[2] else True
                self._branches.turn(condition[1], truth)
            elif definition := _DEFINE.fullmatch(line):
                body = takewhile(lambda raw: raw.partition("#")[0].strip() != "endef", raws)
                self._assign(self._variables, definition[1], definition[2], definition[3], "\n".join(body))
            elif line.startswith(("include ", "-include ", "sinclude ")):
                self._include(line.partition(" ")[2], posixpath.dirname(path))
            elif line.startswith("$(eval ") and may_eval:
                self._read(self._expand(line.removeprefix("$(eval ")[:-1]).replace("$$", "$"), path, may_eval=False)
            elif line.startswith("export ") and ":" not in line and not self._branches.is_dead:
                self._exported += self._expand(line).split()[1:]
            elif ":" in line and (rule := _RULE.fullmatch(line)):
                targets, replaces = self._expand(rule[1]).split()[:_MAX_TARGETS], rule[2][:1] != ":"  # `::` adds up
                if inline := self._add_rule(targets, rule[2].lstrip(":").strip()):
                    self._add_recipe_line(targets, RecipeLine(inline, path), replaces)
                    replaces = False
            elif line and not line.startswith(("$(info ", "$(warning ", "$(error ")):
                self._doubt_variables()

    def _add_rule(self, targets: list[str], rest: str) -> str:
        """Gives the recipe that follows a `;`."""
        if assignment := _ASSIGNMENT.fullmatch(rest):
            self.exports |= "export" in assignment[1]
            for target in () if self._branches.is_dead else targets:
                self._assignments.setdefault(target, []).append(assignment)
            return ""
        written, _, inline = rest.partition(";")
        pattern, _, needs = self._expand(written).rpartition(":")
        for target in () if self._branches.is_dead else targets:
            stem = stem_of(pattern.strip(), target)
            self._stems |= {target: stem} if stem else {}
            self._needs.setdefault(target, []).extend((needs.replace("%", stem) if stem else needs).split())
        return inline

    def _add_recipe_line(self, targets: list[str], line: RecipeLine, replaces: bool) -> None:
        for target in targets:
            if self._branches.is_dead:  # it may run on another system, so its hazards still count
                self._replaced.setdefault(target, []).append(line)
                continue
            if replaces:
                self._replaced.setdefault(target, []).extend(self._recipes.pop(target, []))
            self._recipes.setdefault(target, []).append(line)

    def _assign(self, variables: Variables, keywords: str, name: str, operator: str, text: str) -> None:
        if self._branches.is_dead:
            return
        if "export" in keywords:
            self._exported.append(name)
        if (name in self._overrides and "override" not in keywords) or (operator == "?" and name in variables):
            return
        text = f"$(shell {text.strip()})" if operator == "!" else text.strip()
        value = Value(text, Certainty.LIKELY if operator == "?" else Certainty.SURE)
        if operator == "+":
            old = variables.get(name, Value("", Certainty.LIKELY))
            value = Value(f"{old.text} {value.text}", old.certainty)
        elif operator.startswith(":"):
            value = self._expander.expand(text, variables)
        certainty = min(value.certainty, Certainty.SURE if self._branches.is_sure else Certainty.LIKELY)
        variables[name] = Value(value.text.strip()[:MAX_LINE], certainty)
        self._assigned.add(name)

    def _doubt_variables(self) -> None:
        """Text that was not read may have set any of them."""
        while self._assigned:
            name = self._assigned.pop()
            text, certainty = self._variables[name]
            self._variables[name] = Value(text, min(certainty, Certainty.LIKELY))

    def _include(self, names: str, folder: str) -> None:
        """A function or an unknown variable before a name is taken for this file's `folder`, or else for make's."""
        text = "" if self._branches.is_dead else self._expand(names)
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
                    self._doubt_variables()
                    continue
                self.paths.append(path)
                try:
                    self._read(self._files.text(path), path)
                except UnreadableFile as error:
                    self.unread.append(error)

    def _expand(self, text: str) -> str:
        return self._expander.expand(text, self._variables).text.replace(HERE, ".")


def read_makefile(files: ProjectFiles, cwd: str, path: str, overrides: Mapping[str, str]) -> Makefile:
    return _parsed(files, cwd, path, tuple(overrides.items())).for_one_run()


@lru_cache(maxsize=32)  # CI and the recipes of a large Makefile may call it hundreds of times
def _parsed(files: ProjectFiles, cwd: str, path: str, overrides: tuple[tuple[str, str], ...]) -> Makefile:
    return Makefile(files, cwd, path, dict(overrides))


class _Branches:
    """The conditions around a line."""

    def __init__(self) -> None:
        # For each, whether an earlier branch was taken, and whether the lines are run. None is for what is not known.
        self._open: list[tuple[bool | None, bool | None]] = []

    @property
    def is_dead(self) -> bool:
        return bool(self._open) and self._open[-1][1] is False

    @property
    def is_sure(self) -> bool:
        return not self._open or self._open[-1][1] is True

    def turn(self, keyword: str | None, truth: bool | None) -> None:
        """`keyword` is `else`, `endif`, or None for a new condition."""
        was_taken = self._open.pop()[0] if keyword and self._open else False
        if keyword == "endif":
            return
        if self.is_dead or was_taken or truth is False:
            self._open.append((was_taken, False))
        else:
            self._open.append((truth, True if truth and was_taken is False and self.is_sure else None))


def _automatic(target: str, rule: _Rule) -> Variables:
    needs = list(takewhile("|".__ne__, rule.needs))
    texts = {"@": target, "*": rule.stem, "<": "".join(needs[:1]), **dict.fromkeys("^+?", " ".join(needs))}
    for name in "@*<":
        texts |= {f"{name}D": posixpath.dirname(texts[name]) or ".", f"{name}F": posixpath.basename(texts[name])}
    return {name: Value(text) for name, text in texts.items()}


def _with_ways_back(command: str, cwd: str) -> str:
    """With the way to make's folder in the place of its absolute path, from where each `cd` has led."""
    folders = [cwd]  # one more for each subshell

    def filled(mark: re.Match[str]) -> str:
        way_back = posixpath.relpath(f"/{cwd}", f"/{folders[-1]}")
        if mark[2]:
            entered = join(folders[-1], mark[2].replace(HERE, way_back))
            folders[-1:] = [folders[-1], entered] if mark[1] else [entered]
        elif mark[0] == ")" and folders[1:]:
            folders.pop()
        return mark[0].replace(HERE, way_back)

    return _MOVE_OR_HERE.sub(filled, command) if HERE in command else command


def _run_by(shell: str, flags: str, command: str) -> str:
    """Unless SHELL and its flags are a shell that runs the command, it is only that program's argument."""
    if not re.search(r"sh\b|\$", shell):
        return f"{shell} {flags} {shlex.quote(command)}"
    return "true" if re.search(r"(^| )-[a-z]*n|c [^-]", flags) else command


def _path_from(call: re.Match[str]) -> str:
    """A lone `$` stands for what is not known."""
    return call[2].strip() if call[1] in _KEEP_A_PATH and call[2].strip() else "$"


def _has_dash(line: str) -> bool:
    return line.lstrip("@+ \t").startswith("-")
