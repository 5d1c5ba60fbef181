"""Asks each family of settings whether the turn made it check less."""

from collections.abc import Callable, Iterable, Iterator

from oracle_hook.guard.model import Finding, Turn
from oracle_hook.guard.settings.cargo_config import cargo_losses
from oracle_hook.guard.settings.commands import command_losses
from oracle_hook.guard.settings.edit import Edit
from oracle_hook.guard.settings.eslint_config import eslint_losses
from oracle_hook.guard.settings.gate_config import gate_losses
from oracle_hook.guard.settings.go_config import go_losses, go_main_losses
from oracle_hook.guard.settings.hook_files import hook_losses
from oracle_hook.guard.settings.js_runners import jest_losses, vitest_losses
from oracle_hook.guard.settings.loss import Loss
from oracle_hook.guard.settings.mypy_config import mypy_losses
from oracle_hook.guard.settings.pytest_config import coverage_losses, pytest_losses
from oracle_hook.guard.settings.pytest_hooks import conftest_losses, shadow_losses
from oracle_hook.guard.settings.ruff_config import ruff_losses
from oracle_hook.guard.settings.suppressions import suppression_losses
from oracle_hook.guard.settings.tree import Unreadable
from oracle_hook.guard.settings.tsconfig import tsconfig_losses
from oracle_hook.text import one_line

Family = Callable[[Edit], Iterable[Loss]]

FAMILIES: dict[str, tuple[Family, ...]] = {
    "gate_weakened": (gate_losses,),
    "hook_disabled": (hook_losses,),
    "command_weakened": (command_losses,),
    "runner_weakened": (
        *(pytest_losses, coverage_losses, conftest_losses, shadow_losses),
        *(jest_losses, vitest_losses, cargo_losses, go_losses, go_main_losses),
    ),
    "linter_weakened": (ruff_losses, mypy_losses, eslint_losses, tsconfig_losses),
    "finding_suppressed": (suppression_losses,),
}


def inspect_settings(turn: Turn) -> list[Finding]:
    """One finding for each setting, those that block first."""
    edit = Edit(turn)
    findings = [
        _finding(kind, loss)
        for kind, families in FAMILIES.items()
        for family in families
        for loss in _losses(family, edit)
    ]
    by_subject: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: not finding.blocks):
        by_subject.setdefault(finding.subject, finding)
    return list(by_subject.values())


def _losses(family: Family, edit: Edit) -> Iterator[Loss]:
    try:
        yield from family(edit)
    except Unreadable as error:
        if error.path in edit.changes:
            yield Loss(error.path, "file", "the turn changed these settings, and they could not be compared", False)


def _finding(kind: str, loss: Loss) -> Finding:
    path = one_line(loss.path, 100)
    return Finding(
        kind, f"{path} {one_line(loss.setting, 150)}", f"In {path}, {one_line(loss.what, 200)}.", loss.is_certain
    )
