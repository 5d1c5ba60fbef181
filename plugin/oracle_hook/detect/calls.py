"""Reads shell text as a tree: each command, and under it those of the script, target or task that it starts.

What a command at the end of a branch does is asked of the runners, the linters and the languages.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, dropwhile, islice, zip_longest
from typing import NamedTuple

from oracle_hook.commands import shell, tasks
from oracle_hook.commands.ci_only import without_ci_options
from oracle_hook.commands.hazards import INSTALLS, REWRITES, hazard_of
from oracle_hook.commands.launchers import entered_folder, split_launcher
from oracle_hook.commands.resolve import CommandStep, Resolver, StepContext, is_launcher
from oracle_hook.commands.wrappers import wrapped_command
from oracle_hook.detect.script_text import as_called, function_names, spelled_out
from oracle_hook.detect.sources.base import UNKNOWN
from oracle_hook.detect.spellings import (
    NOT_KNOWN,
    as_usually_spelled,
    one_for_each_task,
    runner_of_words,
    with_chosen_tasks,
    without_unknown,
)
from oracle_hook.folder import Folder, is_inside, join
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.project import CheckKind, FoundCheck, Project, Unquoted, shell_text
from oracle_hook.linters import Checker, checker_of, unlisted_checker
from oracle_hook.runners import runner_tools
from oracle_hook.settings import Tool
from oracle_hook.settings.edit import ToolCall, call_of
from oracle_hook.text import regex

_MAX_CALLS = 20_000
_MAX_DEPTH = 8
_MAX_WORD = 4000
_HERE_DOCUMENT = regex(r"<<-? ?['\"]?(\w+)['\"]?(.*\n)(?:.*\n){0,500}?[ \t]*\1$", re.MULTILINE)
_SUBSTITUTION = regex(r"\$\((?:shell )?((?:'[^'\n$]{0,200}'|[^()]){0,1000}+)\)|`([^`\n]{0,1000})`")
_SUBSTITUTED = regex(r"\$OUTPUT_(\d+)")
_ONLY_LISTS = regex(r"(?:git ls-files|go list|find|nproc)(?!.* -(?:exec|delete|ok|f?print\w))[^|;&$<>]*"
                         r"(?:\| *grep (?:'[^']*'|[^|;&$<>'])*+)*")  # fmt: skip
_VARIABLE = regex(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]{0,200}))?\})")
PLACEHOLDER = regex(r"\$(?:UNKNOWN|SECRET|OUTPUT_\d+|CI_PROJECT_DIR)\b")  # our own names for what only CI has
_ASSIGNMENT = regex(r"\w+=")
_ARRAY = regex(r"\b(\w{1,100})\+?=\([^()]{0,2000}\)")
_IF_SET = regex(r"\$\{\w+:\+[^{}]{0,200}\}")
_TSC_SCRIPT = regex(r'"tsc --noEmit\b')
_NAMES_A_FORMATTER = regex(r"fmt|format|style|lint")
_HANDLES_CHECK = regex(r"""--check["']?(?:\)| *\]|\|-)|==? \S*check""")
_PLAIN_PATH = regex(r"(?:\./)?\w[\w./-]*")
_NAMES_A_GENERATOR = regex(r"(?:^|/)(?:update|sync|fix|format|bump|publish)[\w-]*\.(?:[cm]?[jt]s|py|rb)$")
_WRITES_A_FILE = regex(r"""writeFile|write_text|File\.write|open\([^()]*["']w""")
_CD_IN_SUBSHELL = regex(r"\([^()]{0,2000}?\b(?:cd|pushd) ")
# Most commands of CI are these, and asking each runner and linter about them takes long.
_STARTS_NO_CHECK = {
    *("git", "gh", "cp", "mv", "ls", "ln", "chmod", "touch", "curl", "wget", "tar", "unzip", "zip", "sed", "awk"),
    *("grep", "jq", "diff", "sort", "head", "tail", "wc", "cut", "tr", "which", "apt", "apt-get", "brew", "shasum"),
}
_JUMPS = ("continue", "break", "exit", "return")
_NUL_SEPARATED = ("-print0", "-z")
_RUNS_NO_TEST = regex(
    r" (?:--no-run|--collect-only|--co|--list(?:-?[tT]ests)?|--version|--help|-x test|-DskipTests(?:=true)?"
    r"|-Dmaven\.test\.skip(?:=true)?|--exclude-task test|-fuzz(?:=\S*)?|--benchmark-only|--notest)(?!\S)"
    r"| -bench\b(?!.{0,200} -race\b)(?<! -race -bench)|^go test (?:.* )?-c(?!\S)|^\S*mvn[wd]? (?:.* )?deploy(?!\S)"
)
_TEST_COMMAND = regex("|".join(filter(None, (language.test_command_pattern for language in LANGUAGES))))
_CHECK_COMMANDS = [command for language in LANGUAGES for command in language.check_commands]
_TEST_TOOLS = {name: tool for tool in runner_tools() if tool.job == "tests" for name in (tool.name, *tool.aliases)}


class Role(NamedTuple):
    kind: CheckKind
    tool: str


@dataclass(frozen=True, eq=False)
class Call:
    words: Sequence[str]  # without what only serves CI
    folder: str
    env: Mapping[str, str]
    may_fail: bool = False  # nothing minds its failure
    is_read: bool = False  # another command looks at its output
    inner: Sequence["Call"] = ()
    texts: Sequence[str] = ()  # those that `inner` was read from
    file: str = ""  # which holds the texts
    is_partial: bool = False  # it does more than `inner` shows
    rewrites: bool = False  # as the project's files show, and not its words
    is_prepared: bool = False  # its last steps need the first ones
    roles: Sequence[Role] = ()

    @cached_property
    def text(self) -> str:
        return shell_text(self.words)

    @cached_property
    def program(self) -> Sequence[str]:
        """The words after the launcher."""
        return split_launcher(self.words)[1]

    @property
    def launcher(self) -> Sequence[str]:
        return self.words[: -len(self.program)]

    @cached_property
    def checker(self) -> Checker | None:
        checker = None if self.inner or self.roles else checker_of(self.program) or unlisted_checker(self.program)
        return checker and checker._replace(read_only=(*self.launcher, *checker.read_only))

    @cached_property
    def leaves(self) -> list["Call"]:
        return [leaf for call in self.inner for leaf in call.leaves] if self.inner else [self]

    @cached_property
    def size(self) -> int:
        return 1 + sum(call.size for call in self.inner)

    @cached_property
    def checks(self) -> list["Call"]:
        """The leaves that are known to check something."""
        return [leaf for leaf in self.leaves if leaf.roles or leaf.checker]

    @cached_property
    def all_text(self) -> str:
        return "\n".join([self.text, *self.texts, *(call.all_text for call in self.inner if call.inner or call.texts)])

    @cached_property
    def hazard(self) -> str | None:
        if self.rewrites:
            return REWRITES
        if self.is_told_to_check:
            return hazard_of(self.all_text, but=REWRITES)
        own = map(hazard_of, [self.text, *self.texts])  # one by one, since many calls share a text
        return next(filter(None, chain(own, (call.hazard for call in self.inner))), None)

    @cached_property
    def is_told_to_check(self) -> bool:
        """Whether it is a formatting script of the project, given the option with which it only reads."""
        is_script = posixpath.basename(self.program[0]) == posixpath.basename(self.file)
        has_option = "--check" in self.words and any(_HANDLES_CHECK.search(text) for text in self.texts)
        return is_script and has_option and bool(_NAMES_A_FORMATTER.search(self.program[0]))

    @property
    def runs_tests(self) -> bool:
        return any(role.kind == "tests" for leaf in self.leaves for role in leaf.roles)

    @cached_property
    def does_work(self) -> bool:
        return CommandStep(tuple(self.words), StepContext()).does_work

    @property
    def is_computed(self) -> bool:
        """Whether it has a part that is not known until it runs."""
        return any(NOT_KNOWN.search(word) for word in self.words if not isinstance(word, Unquoted))

    def tool_call(self) -> ToolCall:
        tools: Mapping[str, Tool] = _TEST_TOOLS
        if self.checker:
            tools = dict.fromkeys((self.checker.tool.name, *self.checker.tool.aliases), self.checker.tool)
        return _tool_call(self.words, tools)


def _tool_call(words: Sequence[str], tools: Mapping[str, Tool]) -> ToolCall:
    plain = [word for word in words if not word.startswith("+")] or words
    own = call_of(CommandStep(tuple(split_launcher(plain)[1]), StepContext()), tools)
    whole = call_of(CommandStep(tuple(plain), StepContext()), tools)
    # A runner may be a part of its launcher, as `node --test` is.
    return whole if whole.tool and whole.tool.name.split()[0] == plain[0] else own


class _Opener(Resolver):
    """Collects the texts that one command leads to, and follows none of them."""

    def __init__(self, files: Folder, depth: int) -> None:
        super().__init__(files, into_packages=True)
        self.keeps_parts = depth < _MAX_DEPTH // 2
        self.met: list[tuple[str, StepContext]] = []

    def open(self, words: Sequence[str], context: StepContext) -> list[tuple[str, StepContext]]:
        self._start(list(words), context)
        return [(self._as_called(text, words, context.cwd, inner), inner) for text, inner in self.met]

    @staticmethod
    def _as_called(text: str, words: Sequence[str], cwd: str, context: StepContext) -> str:
        for index, word in enumerate(words):
            if context.files and join(cwd, word) == context.files[0] and text.count("\n") > 1 and "-f" not in words:
                return as_called(text, context.files[0], words[index + 1 :])
        return text

    def follow(self, text: str, context: StepContext) -> None:
        self.met.append(self._with_sourced(text, context))


class CallReader:
    """`found` has the languages' checks, whose patterns tell of more commands that run tests."""

    def __init__(self, project: Project, found: Sequence[FoundCheck]) -> None:
        self._project, self._root = project, project.folder("")
        self._patterns = {each.run_pattern: each.tool for each in found if each.kind == "tests" and each.run_pattern}
        self._room = _MAX_CALLS
        self._roles: dict[str, list[Role]] = {}
        self._known: dict[tuple[object, ...], Call] = {}  # jobs and matrix entries repeat each other

    def read(self, text: str, folder: str, env: Mapping[str, str], depth: int = 0) -> Iterator[Call]:
        commands, unquoted, outputs = _parsed(text)
        variables, folders = dict(env), [folder]
        unexported: set[str] = set()
        feeders: list[str] = []  # the commands before this one in its pipeline
        for command, following in zip_longest(commands, (each.words for each in commands[1:])):
            for number in _SUBSTITUTED.findall(" ".join(command.words)):
                if depth < _MAX_DEPTH and int(number) < len(outputs):
                    inner = self.read(outputs[int(number)], folders[-1], variables, depth + 1)
                    yield from (replace(call, is_read=True) for call in inner if call.checker)
            known = variables | dict.fromkeys(("CI_PROJECT_DIR", "GITHUB_WORKSPACE"), _way_up(folders[-1]))
            words = [part for word in command.words for part in _expanded(word, known, unquoted, outputs)]
            own, is_export = {}, words[:1] == ["export"] or "set -a" in text
            while words and (words[0] in ("export", "env", "cross-env", "exec") or _ASSIGNMENT.match(words[0])):
                name, equals, value = words.pop(0).partition("=")
                if equals:
                    own[name] = value
            if not words or command.words[0] == "export":
                new = own.keys() - variables.keys()
                unexported = unexported - {*own, *words} if is_export else unexported | new
                variables |= own
            elif words[0] in ("cd", "pushd") and words[1:] != ["-"]:
                folders.append(join(folders[-1], words[-1]))
            elif words[0] not in ("cd", "popd") and words[:2] != ["command", "-v"]:
                is_read = command.then == "|"
                own = {name: value for name, value in variables.items() if name not in unexported} | own
                for each in one_for_each_task(_with_input(words, feeders)):
                    call = Call(each, folders[-1], own, command.is_ignored and not is_read, is_read)
                    yield self._remembered(call, depth)
            leaves_subshell = command.then == ")" and _CD_IN_SUBSHELL.search(text)
            # A branch that goes back and then ends does not move the commands after it.
            ends_branch = command.is_in_branch and following and following[0] in _JUMPS
            if folders[1:] and (leaves_subshell or (words in (["popd"], ["cd", "-"]) and not ends_branch)):
                folders.pop()
            lister = (word for word in words if word not in _NUL_SEPARATED)
            feeders = [*feeders[-5:], shell_text(lister)] if command.then == "|" else []

    def _remembered(self, call: Call, depth: int) -> Call:
        key = (call.text, call.folder, call.may_fail, call.is_read, depth, *call.env.items())
        if key in self._known and self._room > 0:
            self._room -= self._known[key].size
        else:
            self._known[key] = self._completed(call, depth)
        return self._known[key]

    def _completed(self, call: Call, depth: int) -> Call:
        entered, words = entered_folder(with_chosen_tasks(as_usually_spelled(call.words), call.env))
        folder, plain = _plain_form(self._project, join(call.folder, entered), words)
        call = replace(call, words=without_ci_options(without_unknown(plain)), folder=folder)
        self._room -= 1
        call = replace(call, rewrites=self._rewrites(call))
        if not call.does_work or call.words[0] in _STARTS_NO_CHECK:
            return call
        if depth < _MAX_DEPTH and (wrapped := self._wrapped(call, depth)):
            return wrapped
        if runner := runner_of_words(tuple(call.words)):
            call = replace(call, words=runner.harmless_form(call.words) or call.words)
        if depth >= _MAX_DEPTH or self._room < 0:
            return replace(call, words=[*call.words, UNKNOWN])
        opener, context = _Opener(self._root, depth), StepContext(cwd=call.folder, env=call.env)
        # One launcher may start another, as in `nyc npm test`.
        starts = [0, *(index for index, word in enumerate(call.launcher) if is_launcher(word)), len(call.launcher)]
        met = next(filter(None, (opener.open(call.words[start:], context) for start in dict.fromkeys(starts))), [])
        inner = [
            replace(each, may_fail=True) if context.is_ignored else each
            for text, context in met
            for each in self.read(text, context.cwd, context.env, depth + 1)
        ]
        if opener.keeps_parts and any(plan.parts for plan in opener.plans):
            inner = [step for part in inner for step in _as_steps(part)]
        if not inner and self._checks_types(call):
            return replace(call, inner=list(self.read("tsc", call.folder, call.env, depth + 1)), is_partial=True)
        if not inner:
            if call.text not in self._roles:
                self._roles[call.text] = self._roles_of(call)
            return replace(call, roles=self._roles[call.text], texts=self._side_steps(call))
        # A task's definition for another case is no step, but its hazards count.
        texts = [*(text for text, _ in met), *(line.text for plan in opener.plans for line in plan.lines)]
        is_partial = any(plan.is_partial for plan in opener.plans)
        call = replace(call, is_prepared=any(plan.is_prepared for plan in opener.plans))
        return replace(call, inner=inner, texts=texts, file="".join(met[0][1].files[:1]), is_partial=is_partial)

    def _side_steps(self, call: Call) -> list[str]:
        program = posixpath.basename(call.program[0])
        if program not in tasks.MODULES or not is_inside(call.folder):
            return []
        return tasks.task_runner(program).side_steps(self._root, call.folder, call.program[1:])

    def _rewrites(self, call: Call) -> bool:
        """Whether it removes a folder of the project's files, or is the project's program for writing some."""
        if call.program[0] in ("rm", "rimraf"):
            paths = (join(call.folder, word) for word in call.program[1:] if _PLAIN_PATH.fullmatch(word))
            files = (
                name for path in filter(is_inside, paths) for name in self._project.files_in(self._project.folder(path))
            )
            return any(not posixpath.basename(name).startswith(".") for name in islice(files, 5))
        path = join(call.folder, call.program[0])
        if (
            not _NAMES_A_GENERATOR.search(path)
            or not is_inside(path)
            or any("check" in word for word in call.program[1:])
        ):
            return False
        return bool(_WRITES_A_FILE.search(self._root.glance(path)))

    def _checks_types(self, call: Call) -> bool:
        """Whether it is a build that checks the types, in a package that can also do so without building."""
        if list(call.program[:2]) != ["next", "build"] or not is_inside(call.folder):
            return False
        settings = "".join(self._root.glance(join(call.folder, f"next.config.{end}")) for end in ("js", "mjs", "ts"))
        has_script = _TSC_SCRIPT.search(self._root.glance(join(call.folder, "package.json")))
        return bool(has_script) and "ignoreBuildErrors" not in settings

    def _wrapped(self, call: Call, depth: int) -> Call | None:
        """The command that a wrapper starts. In doubt, it has to be a check or a task."""
        wrapped = wrapped_command(call.words)
        if not wrapped:
            return None
        inner = next(self.read(shell_text(wrapped.words), call.folder, call.env, depth + 1), None)
        if inner and (wrapped.is_sure or inner.inner or inner.checks):
            return replace(inner, may_fail=call.may_fail, is_read=call.is_read)
        return None

    def _roles_of(self, call: Call) -> list[Role]:
        """What it checks, unless it is a linter's command, which says more about itself."""
        if call.checker or hazard_of(call.text) == INSTALLS:
            return []
        program = " ".join([posixpath.basename(call.program[0]), *call.program[1:]])
        if _RUNS_NO_TEST.search(call.text):
            # Maven's phases then only package. A linter's goal beside them, or Gradle's `build`, still checks.
            return [role for role in _roles_in_build(program.replace(" verify", "")) if role.kind != "tests"]
        roles = _roles_in_build(program)
        if not roles and (tool := self._runner_of(call, program)):
            roles = [Role("tests", tool)]
        return roles

    def _runner_of(self, call: Call, program: str) -> str | None:
        for pattern, name in self._patterns.items():
            match = re.match(pattern, program) or re.match(pattern, call.text)
            if match and not match.groupdict().get("wrapper"):
                return name
        # A runner's name may as well be another program's argument.
        started = runner_of_words((*call.launcher, *call.program[:2]))
        runner = started or runner_of_words(tuple(call.program[:3]))
        if known := runner or _tool_call(call.words, _TEST_TOOLS).tool:
            return known.name
        return program.split()[0] if _TEST_COMMAND.match(program) else None


def _as_steps(part: Call) -> Sequence[Call]:
    """Of the targets that another gathers, a suite stays a call if it has prerequisites or the usual name."""
    return [part] if (part.is_prepared and part.runs_tests) or part.words[-1] == "test" else part.inner or [part]


def _plain_form(project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
    for language in LANGUAGES:
        folder, words = language.plain_form(project, folder, words)
    return folder, words


def _roles_in_build(command: str) -> list[Role]:
    return [Role(kind, tool) for kind, tool, pattern in _CHECK_COMMANDS if re.match(pattern, command)]


@lru_cache(maxsize=1000)
def _parsed(text: str) -> tuple[list[shell.ShellCommand], set[str], list[str]]:
    """The commands, the words that stand without quotes, and the commands whose output is substituted."""
    text, outputs = _without_substitutions(spelled_out(_IF_SET.sub("", _HERE_DOCUMENT.sub(r"\2", text))))
    text = _ARRAY.sub(rf"\1={UNKNOWN}", text)
    functions = function_names(text)  # their bodies are read where they stand
    commands = (each for each in shell.parse(f"set -e\n{text}")[1:] if each.words[0] not in functions or each.words[1:])
    return list(filter(_is_command, commands)), set(text.split()), outputs


def _is_command(command: shell.ShellCommand) -> bool:
    """The parser also gives the head of a `for` or a `case`, and the patterns of the latter."""
    is_pattern = command.is_in_branch and command.then == ")" and not command.words[1:]
    return not is_pattern and not (command.is_in_block and command.words[1:2] == ["in"])


def _with_input(words: list[str], feeders: Sequence[str]) -> list[str]:
    """The command as it would be typed without `xargs` or `find -exec`."""
    if words[0] == "find" and "-exec" in words[:-1]:
        start = words.index("-exec")
        feeders, words = [shell_text(words[:start])], ["xargs", *words[start + 1 :]]
    if words[0] != "xargs":
        return [*words, UNKNOWN] if feeders else words
    started = dropwhile(lambda word: word.startswith("-") or word.isdigit(), (w for w in words[1:] if w != "{}"))
    lister = " | ".join(feeders)
    files = Unquoted(f"$({lister})") if _ONLY_LISTS.fullmatch(lister) else UNKNOWN
    return [*(word for word in started if word not in ("+", ";")), files]


@lru_cache(maxsize=100)
def _way_up(folder: str) -> str:
    return posixpath.relpath("/", f"/{folder}")


def _without_substitutions(text: str) -> tuple[str, list[str]]:
    """The text with a variable in the place of each `$(...)`, and the commands of those."""
    outputs: list[str] = []

    def variable(substitution: re.Match[str]) -> str:
        outputs.append(substitution[1] or substitution[2] or "")
        return f"$OUTPUT_{len(outputs) - 1}"

    for _ in range(3):
        text = _SUBSTITUTION.sub(variable, text)
    return text, outputs


def _expanded(word: str, variables: Mapping[str, str], unquoted: set[str], outputs: Sequence[str]) -> list[str]:
    if "$" not in word and "*" not in word:
        return [word[:_MAX_WORD]]
    output = _SUBSTITUTED.fullmatch(word)
    if output and int(output[1]) < len(outputs) and _ONLY_LISTS.fullmatch(outputs[int(output[1])]):
        return [Unquoted(f"$({outputs[int(output[1])]})")]
    if word in unquoted and re.fullmatch(r"[\w./-]*\*[\w./*-]*", word):
        return [Unquoted(word)]
    text = _VARIABLE.sub(lambda name: variables.get(name[1] or name[2], name[3] or name[0]), word[:_MAX_WORD])
    if text != word and word in unquoted and not _ASSIGNMENT.match(word):
        return text[:_MAX_WORD].split()
    return [text[:_MAX_WORD]]
