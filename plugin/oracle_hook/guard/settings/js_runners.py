"""Which tests jest and vitest run, and what they accept as a pass."""

import posixpath
from collections.abc import Iterator, Sequence

from oracle_hook.folder import Table, join, section
from oracle_hook.settings.edit import Edit, EditSide
from oracle_hook.settings.js_values import exported
from oracle_hook.settings.loss import Loss
from oracle_hook.settings.pair import Pair

_ENDINGS = ("ts", "mts", "cts", "js", "mjs", "cjs")
_JEST_FILES = (*(f"jest.config.{ending}" for ending in (*_ENDINGS, "json")), "package.json")
_VITEST_FILES = tuple(f"{tool}.config.{ending}" for tool in ("vitest", "vite") for ending in _ENDINGS)
_MEASURES = ("lines", "statements", "functions", "branches")


def jest_losses(edit: Edit) -> Iterator[Loss]:
    for pair in _pairs(edit, "jest", r"jest\.config\.\w+|package\.json", _JEST_FILES):
        chosen = [*pair.excludes("testPathIgnorePatterns", "modulePathIgnorePatterns")]
        for key in ("testMatch", "testRegex", "roots", "projects"):
            chosen += pair.includes(key)
        yield from edit.unless_all_tests_ran([*chosen, *_name_filter(pair)])
        yield from pair.stays_off("passWithNoTests")
        if str(pair.new.get("testFailureExitCode")) in ("0", "0.0") and "testFailureExitCode" not in pair.old:
            yield pair.loss("testFailureExitCode", "is now 0")
        thresholds = pair.inside("coverageThreshold")
        for scope in thresholds.old:
            yield from _coverage_losses(thresholds.inside(scope))


def vitest_losses(edit: Edit) -> Iterator[Loss]:
    for pair in _pairs(edit, "vitest", r"vite(st)?\.config\.\w+", _VITEST_FILES):
        yield from edit.unless_all_tests_ran(
            [*pair.excludes("exclude"), *pair.includes("include"), *_name_filter(pair)]
        )
        yield from pair.stays_off("passWithNoTests", "dangerouslyIgnoreUnhandledErrors", "allowOnly", "update")
        yield from pair.ceiling("retry", 0)
        yield from _coverage_losses(pair.inside("coverage").inside("thresholds"))


def _pairs(edit: Edit, tool: str, name_pattern: str, names: Sequence[str]) -> Iterator[Pair]:
    changed = {posixpath.dirname(path): path for path in edit.changed(name_pattern)}
    if not changed or not edit.may_run(tool):
        return
    for folder, changed_path in changed.items():
        (_, old), (path, new) = (_settings(tree, folder, names) for tree in (edit.old, edit.new))
        is_dropped = not path and not edit.runs(tool)  # the project moved to another runner, or lost a package
        if old != new and not is_dropped and (old or folder in edit.folders):
            yield Pair(edit, path if path in edit.changes else changed_path, old, new)


def _settings(tree: EditSide, folder: str, names: Sequence[str]) -> tuple[str, Table]:
    for name in names:
        if tree.has(path := join(folder, name)):
            value = section(exported(tree, path))
            if name == "package.json":
                return path if "jest" in value else "", section(value, "jest")
            return path, value if name.startswith("jest") else {"...": value.get("..."), **section(value, "test")}
    return "", {}


def _name_filter(pair: Pair) -> Iterator[Loss]:
    if pair.new.get("testNamePattern") not in (None, pair.old.get("testNamePattern")):
        yield pair.loss("testNamePattern", f"is now `{pair.new['testNamePattern']}`")


def _coverage_losses(pair: Pair) -> Iterator[Loss]:
    for measure in _MEASURES:
        yield from pair.floor(measure)
