"""The task runners. Every check is resolved, so each module is loaded only when a command names its program."""

from collections.abc import Sequence
from importlib import import_module

from oracle_hook.commands.hazards import INSTALLS, hazard_of
from oracle_hook.commands.tasks.base import Line, NoSuchTask, Plan, TaskRunner
from oracle_hook.folder import ProjectFiles, UnreadableFile, is_inside, join

# Each program's module. Where two have the same task, `init` prefers the earlier.
MODULES = {
    "make": "make",
    "gmake": "make",
    "just": "just",
    "task": "taskfile",
    "go-task": "taskfile",
    "mise": "mise",
    "poe": "poe",
    "pdm": "pdm",
    "composer": "composer",
    "composer.phar": "composer",
    "deno": "deno",
    "tox": "tox",
    "nox": "nox",
    "hatch": "hatch",
    "turbo": "turbo",
    "nx": "nx",
    "rake": "rake",
    "grumphp": "grumphp",
}


def task_runner(program: str) -> TaskRunner:
    runner: TaskRunner = import_module(f"{__name__}.{MODULES[program]}").RUNNER
    return runner


def task_runners() -> list[TaskRunner]:
    return list(dict.fromkeys(map(task_runner, MODULES)))


def plan_of(runner: TaskRunner, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan | None:
    """None unless the arguments start a task that is written in the project. Raises UnreadableFile."""
    if not is_inside(cwd):
        return None
    try:
        return runner.plan(files, cwd, arguments)
    except NoSuchTask:
        return None
    except RecursionError:
        path = files.first_of(*(join(cwd, name) for name in runner.files)) or runner.files[0]
        raise UnreadableFile(path, "is nested too deeply") from None


def direct_lines(plan: Plan) -> list[Line] | None:
    """What tox, nox or hatch would run once it has installed its environment. None where that is not certain."""
    if plan.is_partial or plan.may_skip:
        return None
    return [line for line in plan.lines if not line.is_overlooked and hazard_of(line.text) != INSTALLS]
