"""Checks run side by side, so those that write the same files are joined into one."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from oracle_hook.languages.project import FoundCheck, Unquoted


def in_turns(checks: Sequence[FoundCheck]) -> list[FoundCheck]:
    groups: dict[object, list[FoundCheck]] = {}
    for check in checks:
        is_on = not check.obstacle or check.obstacle.endswith(" is not installed")
        key = (check.folder, check.tool, check.obstacle) if is_on and check.shares_files else check
        groups.setdefault(key, []).append(check)
    return [_joined(group) if group[1:] else group[0] for group in groups.values()]


def _joined(checks: list[FoundCheck]) -> FoundCheck:
    shared = {name: value for name, value in checks[0].env.items() if all(c.env.get(name) == value for c in checks)}
    steps = []
    for check in checks:
        own = [f"{name}={shlex.quote(value)}" for name, value in check.env.items() if name not in shared]
        steps.append(f"(export {' '.join(own)} && {check.command})" if own else check.command)
    return replace(checks[0], words=[Unquoted(" && ".join(steps))], before=(), env=shared)
