"""pytest's command line, for the guard."""

import re
from collections.abc import Iterator

from oracle_hook.settings.loss import listed
from oracle_hook.settings.options import Arguments, Tool, Weakening, added_values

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
