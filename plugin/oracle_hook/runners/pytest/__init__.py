"""pytest.

Our plugin (`plugin.py`) records each result, and `records.py` reads them. The plugin also does the narrowing, so both
work behind any wrapper. Where it does not load, `output.py` reads pytest's text. `settings.py` and `hooks.py`
serve the guard.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.results import Failure, TestId
from oracle_hook.runners.base import Launch, LossFinder, Narrowing, Preparation, Runner, Selection, SourceTest
from oracle_hook.runners.pytest.output import PytestReader
from oracle_hook.runners.pytest.records import PluginPreparation
from oracle_hook.settings import Arguments, Tool, Weakening, added_values, listed

_OVERRIDES = re.compile(r"(addopts|testpaths|python_(files|classes|functions)|norecursedirs|xfail_strict)=")


def _pytest_weakenings(old: Arguments, new: Arguments) -> Iterator[Weakening]:
    if overrides := list(filter(_OVERRIDES.match, added_values("-o", old, new))):
        yield Weakening(f"now overrides {listed(overrides)}", True, "-o")
    if "error" in added_values("-W", new, old):
        yield Weakening("no longer has `-W error`", True, "-W")


PYTEST = Tool(
    "pytest",
    "tests",
    "-k= -m= --deselect= --ignore= --ignore-glob= --co --collect-only --collectonly --lf --last-failed --no-cov "
    "--setup-only --setup-plan --fixtures --markers --snapshot-update --suppress-no-test-exit-code "
    "--suppress-tests-failed-exit-code --reruns=",
    "--doctest-modules --runslow --run-slow --mypy --ruff --flake8",
    "-n= -p= -o= -c= -W= -r= --tb= --cov= --cov-report= --cov-config= --junitxml= --junit-xml= --maxfail= "
    "--durations= --import-mode= --timeout= --dist= --color= --basetemp= --log-level= --capture= --doctest-glob=",
    aliases=("py.test",),
    options_variable="PYTEST_ADDOPTS",
    has_attached_values=True,
    own_weakenings=_pytest_weakenings,
)


class Pytest(Runner):
    name = "pytest"
    language = "python"
    reader = PytestReader
    wake_words = (" passed", "= FAILURES =", "= ERRORS =", "= short test summary", "loading conftest")
    notation = "::"
    program = r"pytest|py\.test"
    switches = ("--doctest-modules", "--exitfirst", "--disable-warnings")
    rerun_variable = "PYTEST_ADDOPTS"
    tools = (PYTEST, Tool("coverage report", "coverage", "--omit="))

    def prepare(self, launch: Launch) -> Preparation:
        words = self.own_words(launch.command, launch.where.cwd)
        return PluginPreparation(launch, words[: self.arguments_start(words)])

    def narrow(self, check: Check, words: Sequence[str], selection: Selection) -> Narrowing:
        return Narrowing(check.run, selection)

    def select(self, words: list[str], selection: Selection) -> list[str]:
        tests = [selection.argument(test.file) + str(test).removeprefix(test.file) for test in selection.tests]
        return [*words, *tests, *map(selection.argument, selection.files)]

    def rerun_commands(self, check: Check, words: Sequence[str], failures: Sequence[Failure]) -> Iterator[str]:
        tests = self.parse_ids(failure.id or "" for failure in failures)
        are_tests = all(failure.kind == "test" for failure in failures)
        if words:
            if are_tests:
                yield shlex.join(self.select(list(words), Selection(check.cwd, tests)))
            for wider in ([test.family for test in tests], [test.file for test in tests]):
                yield shlex.join(self.select(list(words), Selection(check.cwd, self.parse_ids(wider))))
        # Behind a wrapper.
        names = dict.fromkeys(test.name for test in tests)
        if are_tests and self.rerun_variable not in check.env and all(name.isidentifier() for name in names):
            options = f'-k "{" or ".join(names)}"'
            yield f"export {self.rerun_variable}={shlex.quote(options)} && {check.command}"

    def has_own_filter(self, words: Sequence[str]) -> bool:
        return False  # the plugin chooses among the tests that the command collects

    def covers(self, named: Sequence[str], path: str) -> bool:
        return True

    def select_likely(self, root: Path, cwd: str, failed: Sequence[TestId], near: Sequence[SourceTest]) -> Selection:
        tests = self.parse_ids("::".join((file, *names)) for file, names in near if names)
        return Selection(cwd, [*failed, *tests], [file for file, names in near if not names])

    def loss_finders(self) -> Sequence[LossFinder]:
        from oracle_hook.runners.pytest import hooks, settings

        return [settings.pytest_losses, settings.coverage_losses, hooks.conftest_losses, hooks.shadow_losses]
