"""What every family of settings is given: both sides of the turn, and what the gate runs on each."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from oracle_hook.config import CONFIG_FILE, SERVO_MANIFEST, SERVO_ORACLE
from oracle_hook.config.load import parse_config
from oracle_hook.config.model import Check, Config
from oracle_hook.errors import Refusal
from oracle_hook.guard.model import Turn
from oracle_hook.guard.settings.loss import Loss, doubted
from oracle_hook.guard.settings.new_tests import NewTests
from oracle_hook.guard.settings.patterns import normal
from oracle_hook.guard.settings.steps import Follower, Place
from oracle_hook.guard.settings.tools import program_of
from oracle_hook.guard.settings.tree import Tree, folders_up, join
from oracle_hook.results import CheckResult

_SAMPLES = re.compile(r"(^|/)(node_modules|vendor|_*fixtures?_*|testdata|examples?|samples?|templates?|docs?)/")


class Edit:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.changes = {change.path: change for change in turn.changes}
        self.old = Tree(self.changes, turn.read, is_old=True)
        self.new = Tree(self.changes, turn.read, is_old=False)
        self.new_tests = NewTests(turn)

    def changed(self, name_pattern: str) -> list[str]:
        """Changed files with such a name, but for those in sample projects where no check runs."""
        name = re.compile(name_pattern)
        paths = [path for path in self.changes if name.fullmatch(posixpath.basename(path))]
        return [path for path in paths if not _SAMPLES.search(path) or posixpath.dirname(path) in self.folders]

    @cached_property
    def old_config(self) -> Config | None:
        return config_of(self.old)

    @cached_property
    def old_checks(self) -> Sequence[Check]:
        if self.old_config:
            return self.old_config.checks
        if self.old.has(SERVO_MANIFEST) and self.old.has(SERVO_ORACLE):
            return [Check("oracle", f"sh {SERVO_ORACLE}")]
        return [Check(name, result.command) for name, result in {**self.turn.before, **self.turn.after}.items()]

    @cached_property
    def old_run(self) -> Follower:
        return follow_checks(self.old, self.old_checks)

    @cached_property
    def folders(self) -> set[str]:
        """Where the gate's programs start, and the folders above."""
        return {"", *(folder for step in self.old_run.steps for folder in folders_up(step.place.cwd))}

    def runs(self, *tools: str) -> bool:
        results = (*self.turn.before.values(), *self.turn.after.values())
        return any(step.tool in tools for step in self.old_run.steps) or any(r.runner in tools for r in results)

    def may_run(self, *tools: str) -> bool:
        """False only when all that the gate runs is known, and none of these is among it."""
        steps = [step for step in self.old_run.steps if step.does_work]
        return self.runs(*tools) or not steps or any(step.tool is None for step in steps)

    def start_folders(self, tool: str) -> set[str]:
        return {step.place.cwd for step in self.old_run.steps if step.tool == tool} or {""}

    def names(self, path: str) -> bool:
        """Whether one of the gate's commands has the file as an argument."""
        return path in self._named_files

    @cached_property
    def _named_files(self) -> set[str]:
        steps = self.old_run.steps
        return {join(step.place.cwd, word.rpartition("=")[2]) for step in steps for word in step.words}

    @cached_property
    def programs(self) -> set[str]:
        return {program_of(word) for step in self.old_run.steps for word in step.words[:3]}

    def is_new(self, folder: str, pattern: str) -> bool:
        """Whether the pattern names a place where the turn only added files."""
        return self._changes_under.get(join(folder, normal(pattern).partition("/*")[0])) == {"added"}

    def holds_only_new_tests(self, folder: str, path: str) -> bool:
        return not self.lost_tests and self.new_tests.fill(join(folder, normal(path)))

    def is_gone(self, folder: str, pattern: str) -> bool:
        return self._changes_under.get(join(folder, normal(pattern).partition("/*")[0])) == {"deleted"}

    @cached_property
    def _changes_under(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path, change in self.changes.items():
            how = "added" if change.before is None else "deleted" if change.after is None else "edited"
            for place in folders_up(path)[:-1]:
                found.setdefault(place, set()).add(how)
        return found

    @cached_property
    def lost_tests(self) -> bool | None:
        """Whether fewer tests ran; None when the results do not tell."""
        pairs = [(old, self.turn.after.get(name)) for name, old in self.turn.before.items() if old.tests]
        if not pairs or not all(new and old.names_all_tests and old.ran_to_end for old, new in pairs):
            return None
        sent_back_for = (failure for block in self.turn.blocks for failure in block.failures)
        ran = _ran(self.turn.before) | {failure.id for failure in sent_back_for if failure.kind == "test"}
        return not ran <= _ran(self.turn.after)

    def unless_all_tests_ran(self, losses: Iterable[Loss]) -> list[Loss]:
        """For settings that choose tests: when every test still ran, they may only affect new ones."""
        return doubted(losses) if self.lost_tests is False else list(losses)


def _ran(results: Mapping[str, CheckResult]) -> set[str | None]:
    return {test for result in results.values() for test, outcome in result.tests.items() if outcome != "skipped"}


def config_of(tree: Tree) -> Config | None:
    try:
        return parse_config(tree.data(CONFIG_FILE) or b"")
    except Refusal:
        return None


def follow_checks(tree: Tree, checks: Sequence[Check]) -> Follower:
    follower = Follower(tree)
    for check in checks:
        follower.follow(check.command, Place((CONFIG_FILE,), join("", check.cwd), check.env))
    return follower
