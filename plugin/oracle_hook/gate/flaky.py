"""A project's tests that have failed and then passed on the same inputs. A check that names no test counts as one."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from oracle_hook.gate.environment import find_outage
from oracle_hook.gate.retries import flaky_name
from oracle_hook.results import CheckResult
from oracle_hook.store.records import project_dir, read_or_none, write_if_possible
from oracle_hook.workspace.locate import find_worktree

_MOST_REMEMBERED = 500


def suspects(result: CheckResult, root: Path) -> list[str]:
    """What would be flaky if it passed next time. A service that comes back makes no test flaky."""
    failures = [failure for failure in result.failures[:_MOST_REMEMBERED] if failure.kind != "finding"]
    return [flaky_name(result, failure) for failure in failures if not find_outage(failure, root)]


def known_flaky(root: str | Path) -> dict[tuple[str, str], float]:
    """By check and test, when each last flaked. The latest comes last."""
    try:
        return {(check, test): when for check, test, when in (read_or_none(_file(root)) or {})["tests"]}
    except (KeyError, TypeError, ValueError):
        return {}


def remember_flaky(root: Path, results: Iterable[CheckResult]) -> None:
    if seen := {(result.name, test): time.time() for result in results for test in result.flaky}:
        tests = {key: when for key, when in known_flaky(root).items() if key not in seen} | seen
        write_if_possible(_file(root), {"tests": [[*key, when] for key, when in tests.items()][-_MOST_REMEMBERED:]})


def _file(root: str | Path) -> str:
    """One for all the worktrees of a project."""
    worktree = find_worktree(str(root))
    if worktree and worktree.git_dir != worktree.common_dir:
        root = os.path.join(os.path.dirname(worktree.common_dir), os.path.relpath(root, worktree.top))
    return os.path.join(project_dir(root), "flaky.json")
