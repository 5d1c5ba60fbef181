"""make, whose files `commands/makefile.py` parses."""

from collections.abc import Sequence
from functools import lru_cache

from oracle_hook.commands.makefile import NAMES, make_call, read_makefile
from oracle_hook.commands.tasks.base import Line, NoSuchTask, Plan, TaskRunner, existing
from oracle_hook.folder import ProjectFiles, join


class Make(TaskRunner):
    files = NAMES
    words = ("make",)

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        return _plan(files, cwd, tuple(arguments))


@lru_cache(maxsize=200)  # the jobs of CI repeat each other
def _plan(files: ProjectFiles, cwd: str, arguments: tuple[str, ...]) -> Plan:
    call = make_call(arguments)
    cwd = join(cwd, call.directory)
    path = existing(files, *(join(cwd, name) for name in ([call.file] if call.file else NAMES)))
    rules = read_makefile(files, cwd, path, call.variables)
    plan = Plan(*rules.paths)
    for line in rules.lines(call.targets):
        is_overlooked = call.overlooks_failures or line.is_overlooked
        started = Line(line.text, line.path, cwd, line.env)
        plan.add(started._replace(is_overlooked=is_overlooked, is_replaced=line.is_replaced))
    if not plan.lines and not rules.unread:
        raise NoSuchTask
    plan.unread, plan.sets_variables, plan.may_skip = list(rules.unread), rules.exports, rules.may_skip_recipes
    plan.is_partial |= rules.has_guessed
    plan.takes_any_name = any(map(rules.takes_any_name, call.targets))
    plan.is_prepared = any(map(rules.is_prepared, call.targets))
    options = [word for word in arguments if word not in call.targets]
    if len(options) + len(call.targets) == len(arguments):  # or a folder has the target's name
        plan.parts = [[*options, part] for part in rules.parts_of(call.targets)]
    # Beside a folder of its name, a target is "up to date" and would always pass.
    if any(files.glob(join(cwd, target)) and not rules.is_phony(target) for target in call.targets):
        plan.forcing = ["-B"]
    return plan


RUNNER = Make()
