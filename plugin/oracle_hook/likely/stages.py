"""Turns the guess into at most two short runs of a check: the nearest tests, then the others within reach."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.evidence.commands import guess_runner, runner_command
from oracle_hook.evidence.narrowing import Haste, Narrowing, narrow
from oracle_hook.gate.edits import Edits
from oracle_hook.gate.inputs import inputs_among
from oracle_hook.languages import language_named, language_of, paths
from oracle_hook.likely.nearest import Candidate, nearest_tests
from oracle_hook.likely.scope import Scope, has_own_filter
from oracle_hook.likely.sources import Sources
from oracle_hook.results import CheckResult, Failure

_LANGUAGES = {"pytest": "python", "unittest": "python", "go": "go", "cargo": "rust"}
_FIRST_FILES = 3
_MOST_FILES = 40
_MOST_TESTS = 200
_MANY_CASES = 500  # a test with more takes long even to collect, so it waits for the second stage
_MOST_QUICK_FILES = 1000
_PLACEHOLDER = re.compile(r"""(["']?)\{files\}\1""")


def quick_stage(check: Check, edits: Edits) -> Narrowing | None:
    """The user's own short command, on the changed files."""
    present = [path for path in edits.changed_paths if os.path.isfile(edits.root / path)]
    if not check.paths:  # a runner that is given a README fails
        present = [path for path in present if paths.is_source(path) or paths.is_test_code(path)]
    files = [os.path.relpath(f"/{path}", f"/{check.cwd}") for path in inputs_among(check, present)]
    files = [f"./{path}" if path.startswith("-") else path for path in files]
    if isinstance(check.quick, bool) or ("{files}" in str(check.quick) and not 0 < len(files) <= _MOST_QUICK_FILES):
        return None
    if isinstance(check.quick, str):
        # As arguments, so that the shell never reads a file's name as code.
        shown = _PLACEHOLDER.sub(lambda _: shlex.join(files), check.quick)
        return Narrowing(["/bin/sh", "-c", _PLACEHOLDER.sub('"$@"', check.quick), "sh", *files], shown=shown)
    words = [part for word in check.quick for part in (files if word == "{files}" else [word])]
    return Narrowing(words, shown=shlex.join(words))


def guessed_stages(
    check: Check, edits: Edits, runner: str | None, last: CheckResult | None, haste: Haste
) -> Iterator[Narrowing]:
    runner = runner or guess_runner(check.run, edits.root / check.cwd)
    words = runner_command(check.run, runner, edits.root / check.cwd)
    if runner is None or has_own_filter(runner, words):
        return
    language = language_named(_LANGUAGES.get(runner, "javascript"))
    changes = [change for change in edits.changes if language_of(change.path) == language]
    candidates = []
    if language and changes:
        sources = Sources(str(edits.root), language, edits.files, {change.path for change in changes})
        scope = Scope(edits.root, check, runner)
        candidates = [each for each in nearest_tests(sources, changes) if scope.holds(each.file)]
    failed = [each for each in (last.failures if last else ()) if each.id and each.kind == "test"][:_MOST_TESTS]
    first = _nearest(candidates, last)
    chosen = set(first)
    whole = {each.file for each in first if not each.path}
    second = _within_limits([each for each in candidates if each not in chosen and each.file not in whole])
    known = CheckResult(check.name, check.command, "missing", runner=runner, runner_command=words)
    for failures, stage in ((failed, first), ([], second)):
        tests, files = _selection(edits.root, check, runner, failures, stage)
        if narrowing := narrow(check, known, tests, files, haste=haste):
            yield narrowing


def _nearest(candidates: Sequence[Candidate], last: CheckResult | None) -> list[Candidate]:
    cases = Counter(id.partition("[")[0] for id in (last.tests if last else ()))
    light = [each for each in candidates if cases["::".join((each.file, *each.path))] <= _MANY_CASES]
    edited = [each for each in light if each.hops == 0]
    others = light[len(edited) :]
    if edited and others and not others[0].path:
        others = []
    files = list(dict.fromkeys(each.file for each in others if each.hops == others[0].hops))[:_FIRST_FILES]
    return (edited + [each for each in others if each.hops == others[0].hops and each.file in files])[:_MOST_TESTS]


def _within_limits(candidates: Sequence[Candidate]) -> list[Candidate]:
    """A whole file only where no name led to a test: it would bury the named ones among its other tests."""
    named = [each for each in candidates if each.path][:_MOST_TESTS]
    chosen = named or list(candidates)
    files = list(dict.fromkeys(each.file for each in chosen))[:_MOST_FILES]
    return [each for each in chosen if each.file in files]


def _selection(
    root: Path, check: Check, runner: str, failures: Sequence[Failure], stage: Sequence[Candidate]
) -> tuple[list[str], list[str]]:
    """Test ids as the runner's reader gives them, and whole files."""
    failed = [failure.id for failure in failures if failure.id and not failure.id.endswith(" (doc)")]
    files = [each.file for each in stage if not each.path]
    named = [each for each in stage if each.path]
    if runner == "pytest":
        return failed + ["::".join((each.file, *each.path)) for each in named], files
    if runner == "unittest":
        ids = [".".join((paths.stem(each.file), *each.path, *["*"][len(each.path) // 2 :])) for each in stage]
        return failed + ids, []
    if runner == "go":
        packages = [os.path.relpath(f"/{paths.folder(each.file)}", f"/{check.cwd}") for each in named]
        return failed + [f"./{package}.{each.path[-1]}" for package, each in zip(packages, named, strict=True)], files
    if runner == "cargo":
        return failed + [each.path[-1] for each in named], []
    return [], [file for id in failed if (root / (file := id.partition(" > ")[0])).is_file()] + files
