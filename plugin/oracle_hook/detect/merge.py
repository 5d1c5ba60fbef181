"""Chooses the checks. What CI and the hooks run comes first, and the manifests fill in what those leave open.

sources/     read the files of CI and the hooks as jobs
calls        reads a step as a tree of commands, through scripts and tasks
jobs         walks a job; `surroundings` knows what its earlier steps have started or built
candidates   turns a command into checks that are fit for a stop; `cautions` and `needs` tell what a suite needs
stated       chooses among those
suggested    sets the manifests' checks against them, and against the `doubts` that unknown steps leave
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from oracle_hook.detect.calls import PLACEHOLDER, CallReader
from oracle_hook.detect.candidates import PassedOver, Sifter
from oracle_hook.detect.jobs import JobReader
from oracle_hook.detect.needs import apart_from_online_tests
from oracle_hook.detect.runs import Candidate
from oracle_hook.detect.stated import Stated
from oracle_hook.detect.suggested import Suggested
from oracle_hook.languages.project import FoundCheck, Project, Unquoted


def choose_checks(project: Project, found: Sequence[FoundCheck]) -> tuple[list[FoundCheck], list[PassedOver]]:
    reader, sifter = CallReader(project, found), Sifter(project)
    jobs = JobReader(project, reader, sifter)
    stated = Stated(project, found, jobs, sifter)
    Suggested(project, found, reader, jobs, sifter, stated).add()
    stated.add_comments()
    whole = _in_turns(_with_builds(stated.taken))
    checks = [part for check in whole for part in apart_from_online_tests(project, check)]
    chosen = {check.command for check in checks}
    by_command = {each.command: each for each in reversed(sifter.passed_over) if each.command not in chosen}
    return checks, [each._replace(command=PLACEHOLDER.sub("...", text)) for text, each in reversed(by_command.items())]


def _with_builds(candidates: Sequence[Candidate]) -> list[FoundCheck]:
    """Each build once, since two runs of it would write the same files at the same time."""
    used = [candidate for candidate in candidates if not candidate.check.obstacle]
    builds = {(build.folder, build.command): build for each in used for build in each.check.builds}
    steps = {*builds, *((each.check.folder, step) for each in used for step in each.check.before)}
    built = [run[:3] for each in used for run in each.runs_of_builds]
    checks = list(builds.values())
    for candidate in candidates:
        is_in_a_build = candidate.is_incidental and all(run[:3] in built for run in candidate.runs)
        if not is_in_a_build and (candidate.check.folder, candidate.check.command) not in steps:
            checks.append(candidate.check)
    return checks


def _in_turns(checks: Sequence[FoundCheck]) -> list[FoundCheck]:
    """Checks run side by side, so those that write the same files are joined into one."""
    groups: dict[object, list[FoundCheck]] = {}
    for check in checks:
        key = (check.folder, check.tool, check.obstacle) if check.is_on and check.shares_files else check
        groups.setdefault(key, []).append(check)
    return [_joined(group) if group[1:] else group[0] for group in groups.values()]


def _joined(checks: list[FoundCheck]) -> FoundCheck:
    shared = {name: value for name, value in checks[0].env.items() if all(c.env.get(name) == value for c in checks)}
    steps = []
    for check in checks:
        own = [f"{name}={shlex.quote(value)}" for name, value in check.env.items() if name not in shared]
        steps.append(f"(export {' '.join(own)} && {check.command})" if own else check.command)
    return replace(checks[0], words=[Unquoted(" && ".join(steps))], before=(), env=shared)
