"""`hatch run` and `hatch test`: the scripts of hatch's environments."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from oracle_hook.commands.tasks.base import (
    UNKNOWN,
    Arguments,
    Line,
    NoSuchTask,
    Plan,
    TaskRunner,
    find_upwards,
    variables,
)
from oracle_hook.folder import ProjectFiles, Table, as_list, join, section, strings

_VALUED_FOR_TEST = ("--python", "-py", "--include", "-i", "--exclude", "-x", "--retries", "--retry-delay")
_SWITCHES_FOR_TEST = ("--randomize", "-r", "--parallel", "-p", "--cover", "-c", "--cover-quiet", "--all", "-a")


class Hatch(TaskRunner):
    files = ("hatch.toml", "pyproject.toml")
    words = ("hatch", "run")
    scope = "environments"

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        call = Arguments([word for word in arguments if not word.startswith("+")], ("-e", "--env"), most_names=2)
        is_test = list(arguments[:1]) == ["test"]
        if not is_test and (len(call.names) < 2 or call.names[0] != "run"):
            raise NoSuchTask
        path = find_upwards(files, cwd, self.files)
        folder = posixpath.dirname(path)
        environments = section(files.toml(path), "envs")
        if not environments:
            path = join(folder, "pyproject.toml")
            environments = section(files.toml(path), "tool", "hatch", "envs")
        chosen, _, script = ("hatch-test:run" if is_test else call.names[1]).rpartition(":")
        own = section(environments, chosen or call.value("-e", "--env") or "default")
        parent = {} if own.get("detached") else section(environments, str(own.get("template", "default")))
        if is_test:
            parent, call.passed = {"scripts": {"run": "pytest {args}"}}, _test_arguments(own, arguments[1:])
        scripts = {**section(parent, "scripts"), **section(own, "scripts")}
        if script not in scripts:
            raise NoSuchTask
        plan = Plan(path)
        env = variables(own.get("env-vars", parent.get("env-vars")))
        passed = shlex.join(call.passed)
        for text, is_overlooked in _commands(plan, scripts, script):
            plan.add(Line(_filled(text, passed), path, folder, env, is_overlooked=is_overlooked))
        return plan


def _test_arguments(environment: Table, words: Sequence[str]) -> list[str]:
    """hatch hands on the words that are not its own."""
    passed: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            passed += rest
        elif word in ("--show", "-s"):
            raise NoSuchTask
        elif word in _VALUED_FOR_TEST:
            next(rest, "")
        elif word not in _SWITCHES_FOR_TEST and word.partition("=")[0] not in _VALUED_FOR_TEST:
            passed.append(word)
    return [*strings(environment.get("extra-args")), *(passed or strings(environment.get("default-args", ["tests"])))]


def _commands(plan: Plan, scripts: Table, name: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it may fail. One that starts with another script's name stands for that script's commands."""
    plan.start(name)
    for written in strings(as_list(scripts[name])):
        text, may_fail = written.removeprefix("- "), written.startswith("- ")
        first, _, rest = text.partition(" ")
        if first in scripts and first != name:
            yield from ((f"{inner} {rest}", may_fail or may) for inner, may in _commands(plan, scripts, first))
        else:
            yield text, may_fail


def _filled(written: str, passed: str) -> str:
    written = written.replace("{env:HATCH_TEST_ARGS:}", "")
    text = re.sub(r"\{args:?([^{}]*)\}", lambda place: passed or place[1], written, count=20)
    return re.sub(r"(?<!\$)\{[^{}]*\}", UNKNOWN, text.replace("{root}", ".")).strip()


RUNNER = Hatch()
