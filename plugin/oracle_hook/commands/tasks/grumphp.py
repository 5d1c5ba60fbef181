"""The tasks that `grumphp run` starts, as the commands of their tools."""

import shlex
from collections.abc import Sequence

from oracle_hook.commands.tasks.base import Arguments, Line, NoSuchTask, Plan, TaskRunner, existing, scalar
from oracle_hook.folder import ProjectFiles, as_list, dig, join, section, strings

_FILES = [f"grumphp{form}".format(end) for form in (".{}", ".{}.dist", ".dist.{}") for end in ("yml", "yaml")]
# By task, its command and the options that its settings stand for. The other built-in tasks also only read.
_TOOLS = {
    "phpunit": ("phpunit", {"config_file": "--configuration", "testsuite": "--testsuite"}),
    "paratest": ("paratest", {"configuration": "--configuration", "testsuite": "--testsuite"}),
    "pest": ("pest", {"config_file": "--configuration", "testsuite": "--testsuite"}),
    "phpspec": ("phpspec run", {"config_file": "--config"}),
    "codeception": ("codecept run", {"config_file": "--config"}),
    "behat": ("behat", {"config": "--config", "suite": "--suite"}),
    "phpstan": ("phpstan analyse", {"configuration": "--configuration", "level": "--level"}),
    "psalm": ("psalm", {"config": "--config"}),
    "phpcs": ("phpcs", {"standard": "--standard"}),
    "phpcsfixer": ("php-cs-fixer fix --dry-run", {"config": "--config"}),
    "ecs": ("ecs check", {"config": "--config"}),
    "rector": ("rector process --dry-run", {"config": "--config"}),
}
_RUN_ANYTHING = {"shell", "make", "npm_script", "composer_script", "ant", "phing", "robo", "grunt", "gulp"}


class Grumphp(TaskRunner):
    files = ()  # its tasks have no names of the project's choosing
    words = ("grumphp", "run")
    finds_programs = True

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        call = Arguments(arguments, ("-c", "--config", "--testsuite", "--tasks"))
        if call.names != ["run"]:
            raise NoSuchTask
        path = existing(files, *(join(cwd, name) for name in call.values("-c", "--config") or _FILES))
        settings = section(files.yaml(path), "grumphp")
        tasks = section(settings, "tasks")
        names = strings(dig(settings, "testsuites", call.value("--testsuite"), "tasks")) or list(tasks)
        names = call.value("--tasks").split(",") if call.has("--tasks") else names
        kinds = {name: scalar(dig(tasks, name, "metadata", "task")) or name for name in names}
        may_fix = call.has("--fix") or scalar(dig(settings, "fixer", "fix_by_default")) == "true"
        if may_fix or _RUN_ANYTHING.intersection(kinds.values()):
            raise NoSuchTask
        plan = Plan(path)
        for kind, (command, options) in _TOOLS.items():
            for name in (name for name in kinds if kinds[name] == kind):
                values = {
                    option: ",".join(map(scalar, as_list(dig(tasks, name, key)))) for key, option in options.items()
                }
                given = shlex.join(f"{option}={value}" for option, value in values.items() if value)
                plan.add(Line(f"vendor/bin/{command} {given}".strip(), path, cwd))
        if not plan.lines:
            raise NoSuchTask
        return plan


RUNNER = Grumphp()
