"""Asks each language, and then make, for its checks, and gives them their names and paths."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.detect.inputs import Inputs
from oracle_hook.detect.make import with_make_targets
from oracle_hook.gate.environment import check_environment
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.project import FoundCheck, Project

_ORDER = ("tests", "check", "types", "lint")  # the checks share one time limit, and tests matter most


@dataclass(frozen=True)
class Detection:
    checks: list[Check]
    left_out: list[tuple[Check, str]] = field(default_factory=list)  # each with the reason
    notes: list[str] = field(default_factory=list)


def detect_checks(root: Path) -> Detection:
    project = Project(root, lambda folder: check_environment(root, folder, {}))
    languages = {check: language for language in LANGUAGES for check in language.find_checks(project)}
    found = with_make_targets(project, list(languages))
    found.sort(key=lambda one: (_ORDER.index(one.kind), one.folder))
    inputs = Inputs(project)
    detection = Detection([], [], project.notes)
    for one, name in zip(found, _unique_names(found), strict=True):
        paths = inputs.patterns(one, languages.get(one))
        check = Check(name, shlex.join(one.words), cwd=one.folder or ".", paths=paths, env=one.env)
        if one.obstacle:
            detection.left_out.append((check, one.obstacle))
        else:
            detection.checks.append(check)
    return detection


def _unique_names(found: list[FoundCheck]) -> list[str]:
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
