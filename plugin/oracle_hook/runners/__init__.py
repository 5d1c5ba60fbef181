"""The test runners, one module each. `base.py` says what to write for a new one."""

from functools import partial
from pathlib import Path

from oracle_hook.evidence import tap
from oracle_hook.evidence.model import Readers
from oracle_hook.runners import cargo, go, jest, mocha, node, pytest, unittest, vitest
from oracle_hook.runners.base import Command, Runner
from oracle_hook.settings import Tool

RUNNERS: tuple[Runner, ...] = (
    pytest.Pytest(),
    unittest.Unittest(),
    node.NodeRunner(),
    vitest.Vitest(),
    jest.Jest(),
    mocha.Mocha(),
    go.GoTest(),
    cargo.CargoTest(),
)

TAP_DIALECTS = [runner.tap_dialect for runner in RUNNERS if runner.tap_dialect]
READERS: Readers = {
    **{runner.reader: runner.wake_words for runner in RUNNERS},
    partial(tap.TapReader, dialects=TAP_DIALECTS): tap.WAKE_WORDS,
}


def runner_named(name: str | None) -> Runner | None:
    return next((runner for runner in RUNNERS if runner.name == name), None)


def runner_of(command: Command, cwd: Path) -> Runner | None:
    """From the command alone, for a check whose output has not been seen."""
    return next((runner for runner in RUNNERS if runner.own_words(command, cwd)), None)


def runner_tools() -> list[Tool]:
    return [tool for runner in RUNNERS for tool in runner.tools]
