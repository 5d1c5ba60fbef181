"""`pdm run`: the scripts under `tool.pdm.scripts` in a pyproject.toml."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from oracle_hook.commands.tasks.base import (
    UNKNOWN,
    Arguments,
    Line,
    NoSuchTask,
    Plan,
    TaskRunner,
    find_upwards,
    scalar,
    split_words,
    variables,
    with_arguments,
)
from oracle_hook.folder import ProjectFiles, Table, join, section, strings

_VALUED = ("-p", "--project", "--venv")
# Any other first word is a script's name.
_COMMANDS = {
    *("add", "build", "cache", "completion", "config", "export", "fix", "import", "info", "init", "install", "list"),
    *("lock", "new", "outdated", "publish", "py", "python", "remove", "run", "search", "self", "plugin", "show"),
    *("sync", "update", "use", "venv"),
}


class Pdm(TaskRunner):
    files = ("pyproject.toml",)
    words = ("pdm", "run")
    finds_programs = True

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        if arguments and arguments[0] not in _COMMANDS and not arguments[0].startswith("-"):
            arguments = ["run", *arguments]
        call = Arguments(arguments, _VALUED, most_names=2)
        if len(call.names) < 2 or call.names[0] != "run" or call.options.keys() - {*_VALUED, "-q", "-v"}:
            raise NoSuchTask
        path = find_upwards(files, join(cwd, call.value("-p", "--project")), self.files)
        scripts, plan = section(files.toml(path), "tool", "pdm", "scripts"), Plan(path)
        if call.names[1] not in scripts:
            raise NoSuchTask
        plan.sets_variables = "env_file" in section(scripts, "_")
        line = Line("", path, posixpath.dirname(path), variables(section(scripts, "_", "env")))
        _run(plan, scripts, call.names[1], call.passed, line)
        return plan


def _run(plan: Plan, scripts: Table, name: str, arguments: Sequence[str], outer: Line) -> None:
    plan.start(name)
    for each, passed in ((f"pre_{name}", ()), (name, arguments), (f"post_{name}", ())):
        if each not in scripts:
            continue
        script = section(scripts[each]) or {"cmd": scripts[each]}
        plan.sets_variables |= "env_file" in script
        line = outer._replace(env={**outer.env, **variables(script.get("env"))})
        if "working_dir" in script:
            line = line._replace(cwd=join(posixpath.dirname(line.path), scalar(script["working_dir"])))
        if "composite" not in script:
            command = script.get("shell") or script.get("cmd") or ["python", UNKNOWN]
            text = _filled(shlex.join(strings(command)) or scalar(command), passed)
            plan.add(line._replace(text=text if "shell" in script else shlex.join(split_words(text))))
        parts = strings(script.get("composite"))
        has_places = any("{args" in part for part in parts)
        for part in parts:
            words = split_words(_filled(part, passed if "{args" in part or not has_places else []))
            if words and words[0] in scripts and words[0] != each:
                _run(plan, scripts, words[0], words[1:], line)
            else:
                plan.add(line._replace(text=shlex.join(words)))


def _filled(text: str, arguments: Sequence[str]) -> str:
    text = text.replace("{pdm}", "pdm")
    if "{args" not in text:
        return with_arguments(text, arguments)
    return re.sub(r"'?\{args:?([^{}]*)\}'?", lambda place: shlex.join(arguments) or place[1], text, count=20)


RUNNER = Pdm()
