"""Asks each ecosystem for its checks, and gives them their names and paths."""

import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.detect import cargo, go, make, node, python
from oracle_hook.detect.found import Found
from oracle_hook.detect.inputs import Inputs
from oracle_hook.detect.tree import Tree

# Each takes what has been found so far, and returns that with its own. Make is last, since its targets wrap the others.
ECOSYSTEMS: tuple[Callable[[Tree, list[Found]], list[Found]], ...] = (
    python.detect,
    node.detect,
    cargo.detect,
    go.detect,
    make.detect,
)
_ORDER = ("tests", "check", "types", "lint")  # the checks share one time limit, and tests matter most


@dataclass(frozen=True)
class Detection:
    checks: list[Check]
    left_out: list[tuple[Check, str]] = field(default_factory=list)  # each with the reason
    notes: list[str] = field(default_factory=list)


def detect_checks(root: Path) -> Detection:
    tree = Tree(root)
    found: list[Found] = []
    for detect in ECOSYSTEMS:
        found = detect(tree, found)
    found.sort(key=lambda one: (_ORDER.index(one.kind), one.folder))
    inputs = Inputs(tree)
    detection = Detection([], [], tree.notes)
    for one, name in zip(found, _unique_names(found), strict=True):
        check = Check(name, shlex.join(one.words), cwd=one.folder or ".", paths=inputs.patterns(one), env=one.env)
        if one.obstacle:
            detection.left_out.append((check, one.obstacle))
        else:
            detection.checks.append(check)
    return detection


def _unique_names(found: list[Found]) -> list[str]:
    rivals = Counter((one.folder, one.kind) for one in found)
    used: Counter[str] = Counter()
    names = []
    for one in found:
        name = f"{one.folder[-70:]}:{one.kind}" if one.folder else one.kind
        if rivals[one.folder, one.kind] > 1:
            name += f"-{one.tool}"
        used[name] += 1
        names.append(name if used[name] == 1 else f"{name}-{used[name]}")
    return names
