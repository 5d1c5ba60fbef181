"""pytest's settings, and the coverage that a run must reach."""

import ast
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from oracle_hook.commands.shell import words_of
from oracle_hook.folder import Table, join, section
from oracle_hook.runners.pytest import PYTEST
from oracle_hook.runners.pytest.hooks import parse_module
from oracle_hook.settings import Loss, Pair, doubted, items, listed, parse_arguments, settings_pair, weakenings
from oracle_hook.settings.edit import Edit
from oracle_hook.settings.patterns import uncovered

_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_COVERAGE_FILES = (".coveragerc", "setup.cfg", "tox.ini", "pyproject.toml")
_NAME_DEFAULTS = {
    "python_files": ("test_*.py", "*_test.py"),
    "python_classes": ("Test",),
    "python_functions": ("test",),
}
_CHOOSES_TESTS = ("-k", "-m", "--deselect", "--ignore", "--ignore-glob")


def pytest_losses(edit: Edit) -> Iterator[Loss]:
    if not edit.may_run("pytest"):
        return
    for folder in sorted(_start_folders(edit)):
        if pair := settings_pair(edit, folder, _FILES, _pytest_table):
            yield from _option_losses(pair)
            yield from edit.unless_all_tests_ran(_collection_losses(pair))
            spellings = (pair.new[key] for key in ("strict_xfail", "xfail_strict", "strict") if key in pair.new)
            if str(next(spellings, "")).lower() != "true":
                yield from pair.stays_on("xfail_strict", "strict_xfail")
            was, now = (_lines(side.get("filterwarnings")) for side in (pair.old, pair.new))
            if "error" in was and ("error" not in now or ("ignore" in now and "ignore" not in was)):
                yield pair.loss("filterwarnings", "no longer makes warnings errors")


def coverage_losses(edit: Edit) -> Iterator[Loss]:
    if not edit.may_run("pytest", "unittest", "coverage report"):
        return
    for folder in sorted(edit.start_folders("pytest")):
        if pair := settings_pair(edit, folder, _COVERAGE_FILES, _coverage_table):
            yield from pair.inside("report").floor("fail_under")
            if "fail_under" in pair.inside("report").old:
                for name in ("run", "report"):
                    yield from doubted(pair.inside(name).excludes("omit"))


def _start_folders(edit: Edit) -> set[str]:
    """pytest looks for its settings upwards from its argument, so a file in `tests/` can shadow the project's."""
    folders = set()
    for step in edit.old_calls.of("pytest"):
        targets = parse_arguments(PYTEST, step.arguments).targets
        folders.add(join(step.context.cwd, targets[0] if len(targets) == 1 else ""))
    return folders or {""}


def _pytest_table(name: str, document: Table) -> Table | None:
    if name == "pyproject.toml":
        return section(document, "tool", "pytest", "ini_options") or section(document, "tool", "pytest") or None
    heading = "tool:pytest" if name == "setup.cfg" else "pytest"
    return section(document, heading) if heading in document or "pytest" in name else None


def _coverage_table(name: str, document: Table) -> Table | None:
    if name == ".coveragerc":
        return document
    if name == "pyproject.toml":
        return section(document, "tool", "coverage") or None
    return {key.removeprefix("coverage:"): document[key] for key in document if key.startswith("coverage:")} or None


def _option_losses(pair: Pair) -> Iterator[Loss]:
    old, new = (parse_arguments(PYTEST, _words(side.get("addopts"))) for side in (pair.old, pair.new))
    for name, values in new.options.items():
        values[:] = [value for value in values if not _leaves_out_only_new_tests(pair, name, value)]
    for clause, is_certain, option in weakenings(PYTEST, old, new):
        loss = pair.loss("addopts", clause, is_certain)
        yield from pair.edit.unless_all_tests_ran([loss]) if option in _CHOOSES_TESTS else [loss]
    if new.targets and uncovered(old.targets or ["."], new.targets) and pair.edit.lost_tests is not False:
        yield pair.loss("addopts", f"now limits the run to {listed(new.targets)}", bool(pair.edit.lost_tests))


def _leaves_out_only_new_tests(pair: Pair, option: str, value: str) -> bool:
    if option in ("--ignore", "--deselect"):
        return pair.edit.holds_only_new_tests(posixpath.dirname(pair.path), value.partition("::")[0])
    if option != "-m" or not value.startswith("not ") or pair.edit.lost_tests:
        return False
    was, now = ({line.partition(":")[0] for line in _lines(side.get("markers"))} for side in (pair.old, pair.new))
    marker = value.removeprefix("not ")
    return marker in now - was and _only_new_tests_carry(pair.edit, marker)


def _only_new_tests_carry(edit: Edit, marker: str) -> bool:
    """Of the changed files. The caller must know that the marker itself is new."""
    use = re.compile(rf"\bmark\.{re.escape(marker)}\b")
    users = [path for path in edit.changes if path.endswith(".py") and use.search(edit.new.glance(path))]
    return bool(users) and all(edit.new_tests.fill(path) or _decorates_new_tests(edit, path, use) for path in users)


def _decorates_new_tests(edit: Edit, path: str, use: re.Pattern[str]) -> bool:
    if (names := edit.new_tests.names_in(path)) is None:
        return False
    text, nodes = edit.new.text(path), ast.walk(parse_module(edit.new, path))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    decorators = (decorator for node in functions if node.name in names for decorator in node.decorator_list)
    return sum(bool(use.search(ast.unparse(decorator))) for decorator in decorators) == len(use.findall(text))


def _collection_losses(pair: Pair) -> Iterator[Loss]:
    if "testpaths" in pair.old or pair.edit.lost_tests is not False:
        yield from pair.includes("testpaths")
    yield from pair.excludes("norecursedirs")
    for key, default in _NAME_DEFAULTS.items():
        # A name without a wildcard is a prefix.
        old, new = (
            [name if "*" in name or key == "python_files" else f"{name}*" for name in items(side.get(key, default))]
            for side in (pair.old, pair.new)
        )
        if lost := uncovered(old, new):
            yield pair.loss(key, f"no longer covers {listed(lost)}", key in pair.old or bool(pair.edit.lost_tests))


def _words(value: Any) -> list[str]:
    return words_of(value) if isinstance(value, str) else items(value)


def _lines(value: Any) -> list[str]:
    return [line.strip() for line in (value.split("\n") if isinstance(value, str) else items(value))]
