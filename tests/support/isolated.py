"""Runs a recipe, with the facts that tests ask about under one name."""

from types import SimpleNamespace

from oracle_hook.process.runner import Cancel
from oracle_hook.sandbox.isolated import run_isolated


def run_recipe(recipe, folder):
    result, execution = run_isolated(recipe, folder, Cancel())
    return SimpleNamespace(
        has_passed=result.status == "passed",
        failures=result.failures,
        output_end=execution.output_end,
        **vars(execution.finished),
    )
