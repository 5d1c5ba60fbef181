"""Asks each language and task runner for its checks, sets them against CI, and gives them their names and paths."""

import os
import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.detect.candidates import PassedOver
from oracle_hook.detect.merge import choose_checks
from oracle_hook.detect.plain_jobs import plain_jobs
from oracle_hook.detect.tasks import made_sure, with_tasks
from oracle_hook.gate.environment import check_environment
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.base import Language
from oracle_hook.languages.project import FoundCheck, Project, is_within, outermost, reachable
from oracle_hook.text import regex

_ORDER = (
    "build",
    "tests",
    "check",
    "types",
    "lint",
    "format",
)  # the checks share one time limit, and tests matter most
_MAY_POINT_OUTSIDE = regex("|".join(["Makefile", *filter(None, (each.referring_manifests for each in LANGUAGES))]))
# A Makefile's target may run the tools of any language.
_SHARED_WITH_MAKE = "|".join([r"(GNUm|M|m)akefile|.*\.mk", *filter(None, (each.shared_inputs for each in LANGUAGES))])
_UPWARD_PATH = regex(r"""(?<=["':])\.\.(?:/[^"'\n*]*)?(?=["'*])|(?<![\w./])\.\.(?:/[^\s"'*,;:)\]]*)?(?![\w.])""")


@dataclass(frozen=True)
class Detection:
    checks: list[Check]
    left_out: list[tuple[Check, str]] = field(default_factory=list)  # each with the reason
    notes: list[str] = field(default_factory=list)
    covers_prose: dict[str, str] = field(default_factory=dict)  # by check, why none is left out of its `paths`
    origins: dict[str, str] = field(default_factory=dict)  # by check, the file and the job that it came from
    suites: set[str] = field(default_factory=set)  # the checks that run tests, or may
    passed_over: list[PassedOver] = field(default_factory=list)
    project: Project | None = None  # as it was listed

    @property
    def has_suite(self) -> bool:
        return any(check.name in self.suites for check in self.checks)


def list_project(root: Path) -> Project:
    return Project(root, cache(lambda folder: check_environment(root, folder, {})))


def escaped(path: str) -> str:
    """The path as a gitignore pattern."""
    return re.sub(r"[\\*?\[\]]|^[!#]", r"\\\g<0>", path)


def detect_checks(root: Path) -> Detection:
    project = list_project(root)
    project.ci_jobs = cache(lambda: plain_jobs(project))
    languages = {check: language for language in LANGUAGES for check in language.find_checks(project)}
    chosen, passed_over = choose_checks(project, with_tasks(project, list(languages)))
    found = [made_sure(project, check) for check in chosen]
    found.sort(key=lambda one: (_ORDER.index(one.kind), one.folder))
    by_tool = {(check.folder, check.tool): language for check, language in languages.items()}
    inputs = _Inputs(project)
    detection = Detection([], [], project.notes, passed_over=passed_over, project=project)
    names = _unique_names(found)
    by_command = {(one.folder, one.command): name for one, name in zip(found, names, strict=True) if not one.obstacle}
    for one, name in zip(found, names, strict=True):
        language = by_tool.get((one.folder, one.tool))
        paths = inputs.patterns(one, language)
        detection.origins[name] = one.origin or _manifest_of(project, one, language)
        needs = list(filter(None, (by_command.get((build.folder, build.command)) for build in one.builds)))
        check = Check(name, one.command, cwd=one.folder or ".", paths=paths, env=one.env, needs=needs)
        if one.kind in ("tests", "check"):
            detection.suites.add(name)
        if one.obstacle:
            detection.left_out.append((check, one.obstacle))
        else:
            detection.checks.append(check)
    return detection


def _manifest_of(project: Project, check: FoundCheck, language: Language | None) -> str:
    pattern = language.referring_manifests if language else None
    paths = [
        path for path in project.directly_in(check.folder) if re.fullmatch(pattern or "", posixpath.basename(path))
    ]
    # The settings of other tools may point to other folders too.
    return min(paths, key=lambda path: path.count("."), default=f"the files in {check.folder or 'the project'}")


def _unique_names(found: list[FoundCheck]) -> list[str]:
    rivals = Counter((one.folder, one.kind) for one in found)
    used: Counter[str] = Counter()
    names = []
    for one in found:
        name = f"{one.folder[-70:]}:{one.kind}" if one.folder else one.kind
        if rivals[one.folder, one.kind] > 1:
            name += "-" + re.sub(r"[^\w.]+", "-", one.tool)[:20]
        used[name] += 1
        names.append(name if used[name] == 1 else f"{name}-{used[name]}")
    return names


class _Inputs:
    """A pass is reused while a check's `paths` are unchanged, so too many is safer than too few."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._references = cache(self._referenced_by)

    def patterns(self, check: FoundCheck, language: Language | None) -> list[str]:
        """Relative to the project. Empty when the check depends on all of it. A target of make has no language."""
        reached = reachable([check.folder, *check.depends_on], self._references)
        if "" in reached:
            return []
        inputs = outermost(reached)
        shared = language.shared_inputs if language else _SHARED_WITH_MAKE
        for outer in reversed(self._project.at_and_above(self._project.folder(check.folder))[1:]):
            for name in sorted(os.listdir(outer.location)):
                if shared and re.fullmatch(shared, name) and name.isprintable():
                    inputs.append(posixpath.join(outer.path, name))
        return [self._pattern(path) for path in dict.fromkeys(inputs)]

    def _referenced_by(self, path: str) -> list[str]:
        """What the manifests under `path` name with `../`: path dependencies, replaced modules, shared settings."""
        if not path:
            return []
        folder, targets = self._project.folder(path), set()
        for name in self._project.files_in(folder):
            if not _MAY_POINT_OUTSIDE.fullmatch(posixpath.basename(name)):
                continue
            for relative in _UPWARD_PATH.findall(folder.glance(name)):
                target = folder.resolve(posixpath.join(posixpath.dirname(name), relative))
                if target is not None and not is_within(target, path) and "node_modules" not in target:
                    targets.add(target)
        return sorted(target for target in targets if target.isprintable() and os.path.exists(folder.root / target))

    def _pattern(self, path: str) -> str:
        literal = escaped(path)
        if os.path.isdir(self._project.root / path):
            return f"{literal}/**"
        return literal if "/" in path else f"/{literal}"
