"""Chooses between pytest, unittest and Django's runner for one package, and aims it at that package's tests."""

import fnmatch
import posixpath
import re
import sys

from oracle_hook.detect.found import Found
from oracle_hook.detect.python_tools import PYPROJECT, PythonTools, declared_dependencies
from oracle_hook.detect.tree import TEST_FOLDERS, Tree, foreign_part, is_within
from oracle_hook.folder import Folder, section, strings

_FILES_TO_READ = 200
_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTEST_COLLECTS = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_HOLDS_TESTS = re.compile(r"\bdef test|TestCase|\bload_tests\b")
_NEEDS_PYTEST = re.compile(r"^((async )?def test_|class Test\w*(\((object)?\))?:|(import|from) pytest\b)", re.MULTILINE)
_INI_SECTIONS = (("tox.ini", "pytest"), ("setup.cfg", "tool:pytest"))
_TASK_FILES = ("Makefile", "makefile", "GNUmakefile", "tox.ini", "noxfile.py", "justfile")


def find_tests(tree: Tree, folder: Folder, own_files: list[str], inner: list[str], tools: PythonTools) -> list[Found]:
    """`own_files` and `inner`, the packages inside this one, are relative to `folder`."""
    files = [name for name in own_files if _TEST_FILE.search(name) and not foreign_part(name)]
    if not folder.first_of(PYPROJECT, "setup.py", "setup.cfg") and folder.first_of("go.mod", "Cargo.toml"):
        files = [name for name in files if name.split("/")[0] in TEST_FOLDERS]  # the rest are helper scripts
    sources = {name: folder.glance(name) for name in files[:_FILES_TO_READ]}
    files = [name for name in files if name not in sources or _HOLDS_TESTS.search(sources[name])]
    is_configured = pytest_config(folder) is not None
    wants_pytest = is_configured or _uses_pytest(tree, folder, own_files)
    could_use_unittest = bool(files) and not any(map(_NEEDS_PYTEST.search, sources.values()))
    tasks = "\n".join(map(folder.glance, _TASK_FILES))

    is_django = "django" in folder.glance("manage.py").lower()
    if is_django and (not wants_pytest or (could_use_unittest and "manage.py test" in tasks)):
        return [Found("tests", "django", folder.path, [*tools.interpreter(), "manage.py", "test", "--noinput"])]
    env = _source_path(folder, own_files)
    is_unittest = could_use_unittest and any(re.search("unittest|TestCase", text) for text in sources.values())
    if is_unittest and (not wants_pytest or "-m unittest" in tasks):
        python = [*tools.interpreter(), "-m", "unittest"]
        return [Found("tests", "unittest", folder.path, python + words, env) for words in _discoveries(folder, files)]
    has_unusual_tests = bool(re.search("python_files|doctest", pytest_config(folder) or ""))
    is_whole_project = not folder.path and not inner
    if not (files or has_unusual_tests or testpaths(folder) or (wants_pytest and is_whole_project)):
        return []
    launch = tools.launch("pytest")
    if launch.words == ["pytest"]:
        env = env or {"PYTHONPATH": "."}  # as `python -m` would have it
    words = [*launch.words, "-q", *_pytest_targets(folder, files, own_files, inner)]
    return [Found("tests", "pytest", folder.path, words, env)]


def pytest_config(folder: Folder) -> str | None:
    """Its settings as `key = value` lines, or None when pytest is not configured here."""
    if name := folder.first_of("pytest.toml", ".pytest.toml"):
        settings = section(folder.toml(name), "pytest")
    elif name := folder.first_of("pytest.ini", ".pytest.ini"):
        return folder.ini_section(name, "pytest") or ""
    elif "pytest" in (tool := section(folder.toml(PYPROJECT), "tool")):
        settings = section(tool, "pytest", "ini_options") or section(tool, "pytest")
    else:
        sections = (folder.ini_section(*place) for place in _INI_SECTIONS)
        return next((section for section in sections if section is not None), None)
    return "\n".join(f"{key} = {' '.join(strings(value)) or value}" for key, value in settings.items())


def testpaths(folder: Folder) -> list[str]:
    match = re.search(r"^testpaths *[=:](.*(\n[ \t]+.*)*)", pytest_config(folder) or "", re.MULTILINE)
    return [posixpath.normpath(path) for path in match[1].split()] if match else []


def collects(outer: Folder, package: str) -> bool:
    """Whether the `testpaths` of `outer` take in the package at this path, relative to `outer`."""
    return any(
        path == "." or all(map(fnmatch.fnmatchcase, package.split("/"), path.split("/"))) for path in testpaths(outer)
    )


def _uses_pytest(tree: Tree, folder: Folder, own_files: list[str]) -> bool:
    return (
        any(posixpath.basename(name) == "conftest.py" and not foreign_part(name) for name in own_files)
        or any("pytest" in declared_dependencies(outer) for outer in tree.at_and_above(folder))
        or "pytest" in folder.glance("tox.ini") + folder.glance("noxfile.py")
    )


def _pytest_targets(folder: Folder, files: list[str], own_files: list[str], inner: list[str]) -> list[str]:
    config = pytest_config(folder)
    if testpaths(folder):
        return []
    if files and not any(map(_PYTEST_COLLECTS.search, files)) and "python_files" not in (config or ""):
        return ["-o", "python_files=test*.py"]  # such as tests.py
    skipped = set(inner)
    if config is None:
        skipped |= {part for name in own_files if _PYTEST_COLLECTS.search(name) and (part := foreign_part(name))}
    outermost = [path for path in skipped if not any(path != other and is_within(path, other) for other in skipped)]
    return [f"--ignore={path}" for path in sorted(outermost) if path.isprintable()]


def _discoveries(folder: Folder, files: list[str]) -> list[list[str]]:
    """Arguments for each run that it takes, since unittest only descends into folders that have an __init__.py."""
    names_by_start: dict[str, list[str]] = {}
    for file in files:
        start, name = posixpath.split(file)
        while start and folder.has(f"{start}/__init__.py"):
            start = posixpath.dirname(start)
        if start.isprintable():
            names_by_start.setdefault(start, []).append(name)
    runs = []
    for start, names in sorted(names_by_start.items()):
        words = ["-s", as_argument(start)] if start else []
        if not all(name.startswith("test") for name in names):
            words += ["-p", "*_test.py" if all(name.endswith("_test.py") for name in names) else "*test*.py"]
        runs.append(["discover", *words] if words else [])
    return runs


def _source_path(folder: Folder, own_files: list[str]) -> dict[str, str]:
    """Makes a src layout import the working tree, whether it is not installed or an old copy is."""
    modules = {
        name.split("/")[1].removesuffix(".py") for name in own_files if name.startswith("src/") and name.endswith(".py")
    }
    needs_a_build = any(name.endswith((".c", ".cpp", ".pyx", ".rs")) for name in own_files)
    is_import_root = modules and "__init__" not in modules and not modules & sys.stdlib_module_names
    is_arranged = "pythonpath" in (pytest_config(folder) or "")
    return {"PYTHONPATH": "src"} if is_import_root and not needs_a_build and not is_arranged else {}


def as_argument(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path
