"""The linters and type checkers, one module each. `base.py` says how to add one."""

from oracle_hook.linters import others
from oracle_hook.linters.base import Linter, Suppression
from oracle_hook.linters.eslint import Eslint
from oracle_hook.linters.mypy import Mypy
from oracle_hook.linters.ruff import Ruff
from oracle_hook.linters.tsc import Tsc
from oracle_hook.settings import Tool

LINTERS: tuple[Linter, ...] = (
    Ruff(),
    Mypy(),
    Eslint(),
    Tsc(),
)


def linters_of(language: str) -> list[Linter]:
    return [linter for linter in LINTERS if linter.language == language]


def linter_tools() -> list[Tool]:
    return [*(tool for linter in LINTERS for tool in linter.tools), *others.TOOLS]


def all_suppressions() -> list[Suppression]:
    return [*(comment for linter in LINTERS for comment in linter.suppressions), *others.SUPPRESSIONS]
