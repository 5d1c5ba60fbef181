"""Resolves a command into the steps that it runs.

A step is a program that is not looked into. A task runner's tasks, package scripts and shell scripts are looked
into: each gives more shell text, which is followed in turn. A step's context tells where it was reached, and whether
its failure would fail the command.
"""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from oracle_hook.commands import scripts, shell, tasks, workspaces
from oracle_hook.commands.functions import without_wrappers
from oracle_hook.commands.tasks.base import Plan, TaskRunner
from oracle_hook.folder import ProjectFiles, UnreadableFile, is_inside, join
from oracle_hook.text import regex

_MAX_STEPS = 2000
_MAX_TEXTS = 600
_STANDS_FOR_A_PROGRAM = ("mvnw", "gradlew")  # generated scripts that only fetch and start it
_MAX_DEPTH = 10
_MAX_SOURCED = 25
_MAX_WORD = 4000
_ASSIGNMENT = regex(r"\w+=")
_VARIABLE = regex(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]{0,200}))?\})")
_SOURCING = regex(r"(?:^|(?<=;))[ \t]{0,40}(?:\.|source) ([^\n;&|#]{1,300}+)(?=[;#]|$)", re.MULTILINE)
_ALL_ARGUMENTS = regex(r'\$\{1\+"\$@"\}|"\$(?:@|\{@(?::?-([\w./-]{0,200}+))?\})"')
_COMPUTED_FOLDER = regex(r".*(?:[)}`]|\$\w+)/")
_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".")
_CHORES = {
    *("echo", "printf", "true", "false", ":", "exit", "return", "set", "cd", "export", "local", "readonly"),
    *("[", "[[", "test", "mkdir", "rm", "cat", "tee", "sleep", "trap", "shift"),
}
_NAMES_A_PACKAGE = ("--with", "--from", "--group", "--only-group", "--extra", "--spec")
_LAUNCHER_ARGUMENT = regex(r"run|dev|error|-.*|\d\w*|\w+=.*")
# With any of these, a step may not run, or its output may go elsewhere.
_NOT_PLAIN = regex(r"[|<>`]|(?<!&)&(?!&)|\(\)|(?<![\w./-])(exit|return|if|case|for|while|until|function)\b")
_LAUNCHER = regex(
    r"python[\d.]*|pypy3?|py|uvx?|poetry|pipenv|pdm|hatch|pipx|npx|bunx|pnpm|yarn(pkg)?|npm|bun|node|tsx|env"
    r"|cross-env|time"
    r"|timeout|exec|command|nice|coverage|c8|nyc|xvfb-run|dotenv|bundle|php|corepack"
)


@dataclass(frozen=True)
class StepContext:
    files: tuple[str, ...] = ()  # those that lead to the step, outermost first
    cwd: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    is_ignored: bool = False  # its failure does not fail the command
    is_in_branch: bool = False

    def inside(self, *paths: str, is_ignored: bool = False) -> "StepContext":
        return replace(self, files=(*self.files, *paths), is_ignored=self.is_ignored or is_ignored)


@dataclass(frozen=True)
class CommandStep:
    words: tuple[str, ...]
    context: StepContext

    @property
    def does_work(self) -> bool:
        return re.sub("^(?:/usr)?/bin/", "", self.words[0]) not in _CHORES  # `script/test` is not the shell's `test`

    def only_launches(self, index: int) -> bool:
        """Whether the word there is a program that the words before it start, and not a thing that they act on."""
        return all(is_launcher(word) or _LAUNCHER_ARGUMENT.fullmatch(word) for word in self.words[:index])


def program_of(word: str) -> str:
    return posixpath.basename(word).removesuffix(".js")


def is_launcher(word: str) -> bool:
    """Whether the program is one that starts another, which its arguments name."""
    return bool(_LAUNCHER.fullmatch(program_of(word)))


def task_runner_at(words: Sequence[str]) -> int | None:
    """Where the words name a task runner that they start, as `uv run just test` does."""
    starts = []
    for index, word in enumerate(words[:20]):
        if index and words[index - 1] in _NAMES_A_PACKAGE:
            continue
        if program_of(word) in tasks.MODULES:
            starts.append(index)
        if not (is_launcher(word) or (index and _LAUNCHER_ARGUMENT.fullmatch(word))):
            break
    return starts[-1] if starts else None


def is_shell_script(files: ProjectFiles, path: str) -> bool:
    if not is_inside(path) or not files.has(path):
        return False
    return path.endswith((".sh", ".bash")) or bool(re.match(r"#!.{0,80}(?<!pw)sh\b", files.glance(path)))


class Resolver:
    """Collects the steps of all the commands that it is asked to follow. `files` is the project's root."""

    keeps_parts = False  # a task that only gathers others leads to a command for each, and not to their lines

    def __init__(self, files: ProjectFiles, *, into_tox: bool = True, into_packages: bool = False) -> None:
        """`into_tox` is also for nox and hatch. Their tasks run in environments of their own, and they stay steps."""
        self.steps: list[CommandStep] = []
        self.texts: list[str] = []  # all the shell text that was met on the way
        self.unread: set[str] = set()  # files that should have been looked into
        self.partly_read: set[str] = set()  # task files that do more than the steps show
        self.plans: list[Plan] = []  # of the task runners that were looked into
        self.task_runners: list[TaskRunner] = []  # also those that were not
        self.is_cut_short = False
        self._files, self._into_tox, self._into_packages = files, into_tox, into_packages
        self._depth = 0

    def sure_steps(self) -> list[CommandStep]:
        """Those that ran, with their output in sight, if the command succeeded. Empty where that cannot be told."""
        if any(plan.may_skip or plan.is_partial for plan in self.plans) or any(map(_NOT_PLAIN.search, self.texts)):
            return []
        return [step for step in self.steps if not step.context.is_ignored]

    def follow(self, text: str, context: StepContext) -> None:
        if len(self.texts) >= _MAX_TEXTS or self._depth >= _MAX_DEPTH:
            self.is_cut_short = True
            return
        text, context = self._with_sourced(text, context)
        self.texts.append(text)
        commands = shell.parse(text)
        room = max(_MAX_STEPS - len(self.steps), 0)
        self.is_cut_short |= len(commands) > room
        self._depth += 1
        for command in commands[:room]:
            context = self._run(command, context)
        self._depth -= 1

    def _with_sourced(self, text: str, context: StepContext) -> tuple[str, StepContext]:
        """A sourced script shares its functions, variables and `set -e` with the caller, so it is read in its place."""
        if ". " not in text and "source " not in text:
            return text, context
        paths: list[str] = []

        def content(sourcing: re.Match[str]) -> str:
            name = re.sub("[\"']", "", sourcing[1]).strip()
            folders = [context.cwd]
            if computed := _COMPUTED_FOLDER.match(name):  # most often the script's own
                name, folders = name[computed.end() :], [*map(posixpath.dirname, context.files[-1:]), context.cwd]
            for path in (join(folder, name) for folder in folders):
                if path not in paths and len(paths) < _MAX_SOURCED and is_shell_script(self._files, path):
                    with suppress(UnreadableFile):
                        script = self._files.text(path)
                        paths.append(path)
                        return _SOURCING.sub(content, script) + "\n"
            return sourcing[0]

        return _SOURCING.sub(content, text), context.inside(*paths)

    def _run(self, command: shell.ShellCommand, context: StepContext) -> StepContext:
        """Gives the context of the next command, which an assignment or a `cd` changes."""
        words = [part for word in command.words for part in _expand(word, context.env)]
        if words and words[0] in ("export", "env", "cross-env", "exec"):
            del words[0]
        env = dict(context.env)
        while words and _ASSIGNMENT.match(words[0]):
            name, _, env[name] = words.pop(0).partition("=")
        if not words:
            return replace(context, env=env)
        if words[0] == "cd" and len(words) == 2 and not re.search("[$`]", words[1]):
            return replace(context, cwd=join(context.cwd, words[1]))
        own = replace(context, env=env, is_in_branch=context.is_in_branch or command.is_in_branch)
        self._start(words, own.inside(is_ignored=command.is_ignored))
        return context

    def _start(self, words: list[str], context: StepContext) -> None:
        try:
            if self._package_script(words, context) or self._shell_script(words, context) or self._task(words, context):
                return
            if self._into_packages and is_inside(context.cwd) and task_runner_at(words) is None:
                for folder, command in workspaces.package_commands(self._files, context.cwd, words):
                    self._package_script(command, replace(context, cwd=folder))
        except UnreadableFile as error:
            self.unread.add(error.path)
        self.steps.append(CommandStep(tuple(words), context))

    def _task(self, words: list[str], context: StepContext) -> bool:
        """Whether the task's own steps stand for the command."""
        if (index := task_runner_at(words)) is None:
            return False
        runner = tasks.task_runner(program_of(words[index]))
        self.task_runners.append(runner)
        if not {"project": True, "environments": self._into_tox, "packages": self._into_packages}[runner.scope]:
            return False
        plan = tasks.plan_of(runner, self._files, context.cwd, words[index + 1 :])
        if runner.owns_files and is_inside(context.cwd) and (plan is None or runner.scope != "project"):
            self.partly_read.update(filter(self._files.has, (join(context.cwd, name) for name in runner.files)))
        if plan is None:
            return False
        self.plans.append(plan)
        self.unread.update(error.path for error in plan.unread)
        if plan.is_partial:
            self.partly_read.update(plan.paths)
        if self.keeps_parts and plan.parts:
            for part in plan.parts:
                self.follow(shlex.join([*words[: index + 1], *part]), context.inside(*plan.paths))
            return True
        for line in plan.lines:
            if line.is_replaced:
                continue
            own = replace(context, cwd=line.cwd, env={**context.env, **line.env})
            own = replace(own, is_in_branch=context.is_in_branch or line.is_conditional)
            prelude = f"set {line.shell_options}\n" if line.shell_options and shell.parse(line.text)[1:] else ""
            self.follow(prelude + line.text, own.inside(*plan.paths, line.path, is_ignored=line.is_overlooked))
        return runner.scope == "project"

    def _package_script(self, words: list[str], context: StepContext) -> bool:
        if not scripts.may_start_script(words) or not is_inside(context.cwd):
            return False
        written = scripts.read_scripts(self._files, context.cwd)
        calls = scripts.script_calls(words, written)
        for name, arguments in calls:
            self.follow(f"{written[name]} {shlex.join(arguments)}", context.inside(join(context.cwd, scripts.MANIFEST)))
        return bool(calls)

    def _shell_script(self, words: list[str], context: StepContext) -> bool:
        has_shell = program_of(words[0]) in _SHELLS
        script = words[0]
        if has_shell:
            script = next((word for word in words[1:] if not word.startswith("-")), "")
        if not script:
            return False
        prelude = "set -e\n" if has_shell and "-e" in words else ""
        if has_shell and "-c" in words:
            self.follow(prelude + script, context)
            return True
        path = join(context.cwd, script)
        if not is_inside(path) or not self._files.has(path) or program_of(path) in _STANDS_FOR_A_PROGRAM:
            return False
        if not has_shell and not ("/" in script and (is_shell_script(self._files, path) or self._is_bare(path))):
            return False
        arguments = shlex.join(words[words.index(script) + 1 :])[:_MAX_WORD]
        text = without_wrappers(self._files.text(path))
        text = _ALL_ARGUMENTS.sub(lambda use: arguments or use[1] or "", text, count=20)
        self.follow(prelude + text, context.inside(path))
        return True

    def _is_bare(self, path: str) -> bool:
        """Whether it is text without a `#!`, which the shell that is asked to start it runs itself."""
        start = "" if "." in posixpath.basename(path) else self._files.glance(path)[:200]
        return bool(start) and not start.startswith(("#!", "<")) and "".join(start.split()).isprintable()


def _expand(word: str, env: Mapping[str, str]) -> list[str]:
    def value(variable: re.Match[str]) -> str:
        return env.get(variable[1] or variable[2], variable[3] or variable[0])

    text = _VARIABLE.sub(value, word[:_MAX_WORD])[:_MAX_WORD]
    return text.split() if text != word and word.startswith("$") else [text]
