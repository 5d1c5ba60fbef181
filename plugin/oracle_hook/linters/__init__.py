"""The linters and type checkers, one module each. `base.py` says how to add one."""

from collections.abc import Sequence
from functools import cache, lru_cache

from oracle_hook.linters import others
from oracle_hook.linters.base import Linter, Suppression
from oracle_hook.linters.biome import Biome
from oracle_hook.linters.checkers import KINDS, find_checker
from oracle_hook.linters.checkers import Checker as Checker
from oracle_hook.linters.checkers import unlisted_checker as unlisted_checker
from oracle_hook.linters.clippy import Clippy
from oracle_hook.linters.eslint import Eslint
from oracle_hook.linters.go_vet import GoVet
from oracle_hook.linters.mypy import Mypy
from oracle_hook.linters.oxlint import Oxlint
from oracle_hook.linters.prettier import Prettier
from oracle_hook.linters.pyright import Pyright
from oracle_hook.linters.rubocop import Rubocop
from oracle_hook.linters.ruff import Ruff
from oracle_hook.linters.ruff_format import RuffFormat
from oracle_hook.linters.tsc import Tsc
from oracle_hook.linters.ty import Ty
from oracle_hook.settings import Tool
from oracle_hook.text import regex

LINTERS: tuple[Linter, ...] = (
    Ruff(),
    Mypy(),
    Eslint(),
    Tsc(),
    Pyright(),
    Ty(),
    RuffFormat(),
    Biome(),
    Oxlint(),
    Prettier(),
    Clippy(),
    GoVet(),
    Rubocop(),
)
_AROUND_AN_ACTIONS_TOOL = regex(r"^(?:\w+-)?actions?[-_]|(?:-(?:gh|github))?[-_](?:actions?|ga|check)$")


def linters_of(language: str) -> list[Linter]:
    return [linter for linter in LINTERS if linter.language == language]


def linter_tools() -> list[Tool]:
    return [*(tool for linter in LINTERS for tool in linter.tools), *others.TOOLS]


def all_suppressions() -> list[Suppression]:
    return [*(comment for linter in LINTERS for comment in linter.suppressions), *others.SUPPRESSIONS]


def checker_of(words: Sequence[str]) -> Checker | None:
    """The linter, type checker or formatter that one simple command runs, directly or through a launcher."""
    return find_checker(words, _checking_tools())


def command_of_hook(hook_id: str) -> str | None:
    """What a pre-commit hook runs, before its `args` and files. It may rewrite them, so ask `checker_of` next."""
    for tool in _checking_tools().values():
        if hook_id in tool.hooks:
            return tool.hooks[hook_id]
    return hook_id if checker_of([hook_id]) else None


@lru_cache(maxsize=200)  # jobs repeat each other
def command_of_action(uses: str) -> str | None:
    """What a GitHub action runs when it is given no arguments. `uses` may end in a version."""
    action = uses.partition("@")[0].lower()
    if listed := [tool.actions[action] for tool in _checking_tools().values() if action in tool.actions]:
        return listed[0]
    # Most are named after their tool. Which files such an action picks for a tool that needs a list is not known.
    name = _AROUND_AN_ACTIONS_TOOL.sub("", action.rpartition("/")[2])
    with_subcommand = name.replace("-", " ")
    command = with_subcommand if with_subcommand in _checking_tools() else command_of_hook(name)
    checker = checker_of(command.split()) if command else None
    return command if checker and "*" not in checker.tool.takes else None


@cache
def _checking_tools() -> dict[str, Tool]:
    return {name: tool for tool in linter_tools() if tool.job in KINDS for name in (tool.name, *tool.aliases)}
