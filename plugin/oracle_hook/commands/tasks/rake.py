"""The tasks of a Rakefile. It is code, so only what is written in the usual ways is understood, by its indentation."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from oracle_hook.commands.tasks.base import UNKNOWN, Arguments, Line, NoSuchTask, Plan, TaskRunner, existing
from oracle_hook.folder import ProjectFiles, join
from oracle_hook.text import regex

_RAKEFILES = ("Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb")
_MORE_FILES = ("rakelib/*.rake", "tasks/*.rake", "lib/tasks/*.rake")
_MOST_FILES = 200
_LONGEST_LINE = 1000
_LONGEST_BLOCK = 200
_TALKING_OPTIONS = {"-t", "--trace", "-v", "--verbose", "-q", "--quiet", "-s", "--silent", "--backtrace"}
# RSpec's and minitest's runners know these commands, and choose tests through them.
_KNOWN_TO_A_RUNNER = regex(r"(?:test|r?spec)(?::\w+)?")
# By class, the task's name unless it is given one, and what it runs.
_STOCK_TASKS = {
    "RSpec::Core::RakeTask": ("spec", "rspec"),
    "Rake::TestTask": ("test", "minitest"),
    "Minitest::TestTask": ("test", "minitest"),
    "Cucumber::Rake::Task": ("cucumber", "cucumber"),
    "RuboCop::RakeTask": ("rubocop", "rubocop"),
    "Reek::Rake::Task": ("reek", "reek"),
    "Steep::RakeTask": ("steep", "steep check"),
    "HamlLint::RakeTask": ("haml_lint", "haml-lint"),
    "SlimLint::RakeTask": ("slim_lint", "slim-lint"),
}
_NAME = r"""[ (]*+(?:["']([\w:./-]+)["']|:([\w]+)|(\w+)(?=: ))"""
_STOCK_TASK = regex(rf"(?:::)?({'|'.join(_STOCK_TASKS)})\.(?:new|create)\b(?:{_NAME}|[ (]*+(?!do\b)(\w))?")
_TASK = regex(rf"(?:multi)?task\b{_NAME}(.*)")
_NAMESPACE = regex(rf"namespace\b(?:{_NAME})?")
_PREREQUISITES = regex(r"(?:^:|=>)(.*?)(?:\bdo\b|\{ |$)")
_LITERAL = regex(r"""%[iwIW][\[({]([^\])}]*)[\])}]|"([^"]*)"|'([^']*)'|:(\w+)""")
_CONTINUED = regex(r"(?<=[,\[(])\n\s*|\n[ \t]*+(?=[\])])")
_WORD_LIST = regex(r"%[iwIW][\[(][^\])]{0,2000}")
_COMMENT = regex(r"""(?m)^[ \t]*#.*| #(?!\{)[^"'\n]*$""")
_COMMAND = regex(r"""(sh|system|exec|ruby)[ (]+((?:(?:"[^"]*"|'[^']*')(?:, *)?)+)\)?(.*)""")
_INVOCATION = regex(r"""Rake::Task\[[:"']+([\w:-]+)["']?\]\.(?:invoke|execute)""")
_SETTING = regex(r"\.(options|patterns?|test_files|test_globs|\w+_opts) *(?:\+?=|<<)(.*)")
_INTERPOLATION = regex(r"#\{[^}]*\}?")
_DOES_NOTHING = regex(r"(?:puts|warn|require|end)\b|$")


class _Task(NamedTuple):
    name: str
    needs: Sequence[str] = ()
    body: Sequence[str] = ()
    tool: str = ""  # of a stock class, with its arguments


class Rake(TaskRunner):
    files = ()  # Ruby's own checks choose among its tasks, since they know of the bundle
    words = ("rake",)

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        """Another task is given as a command of its own, so that it can be judged and run alone."""
        call = Arguments(arguments)
        names = [name for name in call.names if "=" not in name] or ["default"]
        if call.options.keys() - _TALKING_OPTIONS or any(map(_KNOWN_TO_A_RUNNER.fullmatch, names)):
            raise NoSuchTask
        rakefile = existing(files, *(join(cwd, name) for name in _RAKEFILES))
        tasks = _all_tasks(files, cwd, rakefile)
        if "default" in names and re.search(r"\.load_tasks\b(?![\s\S]*\.clear)", files.glance(rakefile)):
            suite = "spec" if files.has(join(cwd, "spec/rails_helper.rb")) else "test"
            tasks.append((rakefile, _Task("default", [suite])))
        launcher = "bundle exec " if files.first_of(join(cwd, "Gemfile"), join(cwd, "gems.rb")) else ""
        env = {name: value for name, equals, value in (word.partition("=") for word in call.names) if equals}
        plan, defined = Plan(rakefile), {task.name for _, task in tasks}
        plan.is_partial = not defined.issuperset(names)
        for path, task in tasks:
            if task.name in names:
                plan.include(path)
                _add(plan, task, defined, launcher, Line("", path, cwd, env))
        if not plan.lines:
            raise NoSuchTask
        return plan

    def side_steps(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> list[str]:
        rakefile = files.first_of(*(join(cwd, name) for name in _RAKEFILES))
        by_name: dict[str, list[_Task]] = {}
        for _, task in _all_tasks(files, cwd, rakefile) if rakefile else ():
            by_name.setdefault(task.name, []).append(task)
        steps, waiting = [], Arguments(arguments).names
        while waiting:
            for task in by_name.pop(waiting.pop(), []):
                invoked = [found[1] for found in map(_INVOCATION.match, task.body) if found]
                space = task.name.rpartition(":")[0]
                waiting += [each for name in (*task.needs, *invoked) for each in (name, f"{space}:{name}")]
                steps += [" ".join(_literals(found[2])) for found in map(_COMMAND.match, task.body) if found]
        return steps


def _all_tasks(files: ProjectFiles, cwd: str, rakefile: str) -> list[tuple[str, _Task]]:
    more = [path for pattern in _MORE_FILES for path in files.glob(join(cwd, pattern))][:_MOST_FILES]
    return [(path, task) for path in (rakefile, *more) for task in _tasks_in(files.glance(path))]


def _add(plan: Plan, task: _Task, defined: set[str], launcher: str, line: Line) -> None:
    def start(name: str) -> None:
        plan.is_partial |= name != "environment"  # the tasks share one process, and any gem may add to them
        inner = f"{task.name.rpartition(':')[0]}:{name}"
        text = f"{launcher}rake {shlex.quote(inner if inner in defined and inner != task.name else name)}"
        if name != "environment" and all(text != each.text for each in plan.lines):
            plan.add(line._replace(text=text))

    for name in task.needs:
        start(name)
    if task.tool:
        plan.add(line._replace(text=launcher + task.tool))
    for statement in task.body:
        if command := _COMMAND.match(statement):
            program, words, rest = command[1], _literals(command[2]), command[3]
            text = shlex.join(words) if words[1:] else "".join(words)
            is_overlooked = program == "system" and not re.search("abort|exit|raise|fail|exception", rest)
            plan.is_partial |= bool(rest)
            text = f"{launcher}ruby {text}" if program == "ruby" else text
            plan.add(line._replace(text=text, is_overlooked=is_overlooked, is_conditional=bool(rest)))
        elif linter := _linter_in(task, statement):
            plan.add(line._replace(text=linter))
        elif invoked := _INVOCATION.match(statement):
            start(invoked[1])
        elif not _DOES_NOTHING.match(statement):
            plan.is_partial = True


def _linter_in(task: _Task, statement: str) -> str | None:
    """The linter that the task is named after, with its switches, where the rest of its command is computed."""
    name, words = task.name.partition(":")[0], _literals(statement)
    if "lint" in name and name in words and re.match(r"sh\b|system\b.*(?:abort|exit|raise|exception)", statement):
        return shlex.join([name, *(word for word in words if word.startswith("--")), "."])
    return None


@lru_cache(maxsize=_MOST_FILES)
def _tasks_in(source: str) -> list[_Task]:
    source = _WORD_LIST.sub(lambda words: " ".join(words[0].split()), _COMMENT.sub("", source))
    source = "\n".join(line[:_LONGEST_LINE].rstrip() for line in source.splitlines() if line.strip())
    lines = [(len(line) - len(line.lstrip()), line.strip()) for line in _CONTINUED.sub(" ", source).splitlines()]
    tasks: list[_Task] = []
    spaces: list[tuple[int, str]] = []
    for number, (depth, text) in enumerate(lines):
        spaces = [space for space in spaces if space[0] < depth]
        if space := _NAMESPACE.match(text):
            spaces.append((depth, _name_in(space.groups()) or UNKNOWN))
        elif "task" in text.lower() or "standard/rake" in text:
            block = _block_under(depth, lines[number + 1 : number + _LONGEST_BLOCK])
            prefix = "".join(f"{name}:" for _, name in spaces)
            tasks += [task._replace(name=prefix + task.name) for task in _defined_by(text[:_LONGEST_LINE], block)]
    return tasks


def _block_under(depth: int, lines: Sequence[tuple[int, str]]) -> list[str]:
    return [text[:_LONGEST_LINE] for _, text in takewhile(lambda line: line[0] > depth, lines)]


def _defined_by(head: str, block: list[str]) -> Iterator[_Task]:
    if stock := _STOCK_TASK.match(head):
        usual_name, tool = _STOCK_TASKS[stock[1]]
        if not stock[5]:  # the name is computed
            yield _Task(_name_in(stock.groups()[1:4]) or usual_name, tool=" ".join([tool, *_arguments([head, *block])]))
    elif task := _TASK.match(head):
        needs, inline = _PREREQUISITES.search(task[4]), re.search(r"\{ (.*) \}$", task[4])
        body = [inline[1]] if inline else block
        yield _Task(_name_in(task.groups()[:3]), _literals(needs[1]) if needs else (), body)
    elif re.match(r"""require[ (]+["']standard/rake""", head):
        yield _Task("standard", tool="standardrb")


def _arguments(statements: Sequence[str]) -> Iterator[str]:
    for setting in filter(None, map(_SETTING.search, statements)):
        for value in _literals(setting[2]):
            if UNKNOWN not in value:
                yield value if setting[1].endswith("_opts") else shlex.quote(value)


def _name_in(spellings: Sequence[str | None]) -> str:
    return "".join(filter(None, spellings))


def _literals(code: str) -> list[str]:
    found = _LITERAL.findall(_INTERPOLATION.sub(UNKNOWN, code))
    return [word for words, *single in found for word in (words.split() or ["".join(single)]) if word]


RUNNER = Rake()
