"""Chooses between pytest, unittest and Django's runner for one package, and aims it at that package's tests."""

import fnmatch
import posixpath
import re
import sys
from collections.abc import Mapping
from functools import cached_property

from oracle_hook.folder import Folder, section, strings
from oracle_hook.languages import paths
from oracle_hook.languages.project import TEST_FOLDERS, FoundCheck, Project, foreign_part, outermost
from oracle_hook.languages.python import Python
from oracle_hook.languages.python.tools import PYPROJECT, PythonTools, declared_dependencies

_FILES_TO_READ = 200
_RUNS_TESTS = r"\b(pytest|py\.test|unittest( discover)?|manage\.py test|(?P<wrapper>tox|nox))\b"
_PYTEST_COLLECTS = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_HOLDS_TESTS = re.compile(r"\bdef test|TestCase|\bload_tests\b")
_NEEDS_PYTEST = re.compile(r"^((async )?def test_|class Test\w*(\((object)?\))?:|(import|from) pytest\b)", re.MULTILINE)
_INI_SECTIONS = (("tox.ini", "pytest"), ("setup.cfg", "tool:pytest"))
_TASK_FILES = ("Makefile", "makefile", "GNUmakefile", "tox.ini", "noxfile.py", "justfile")


class PackageTests:
    def __init__(self, project: Project, folder: Folder, own_files: list[str], inner: list[str]) -> None:
        """`own_files` and `inner`, the packages inside this one, are relative to `folder`."""
        self._project, self._folder, self._own_files, self._inner = project, folder, own_files, inner
        self._config = _pytest_config(folder)
        self._texts: dict[str, str] = {}  # of the first files that may be tests
        self._test_files = list(filter(self._is_test_file, own_files))

    def checks(self, tools: PythonTools) -> list[FoundCheck]:
        texts = self._texts.values()
        wants_pytest = self._config is not None or self._uses_pytest()
        could_use_unittest = bool(self._test_files) and not any(map(_NEEDS_PYTEST.search, texts))
        tasks = "\n".join(map(self._folder.glance, _TASK_FILES))

        is_django = "django" in self._folder.glance("manage.py").lower()
        if is_django and (not wants_pytest or (could_use_unittest and "manage.py test" in tasks)):
            return [self._check("django", [*tools.interpreter(), "manage.py", "test", "--noinput"], {})]

        env = {"PYTHONPATH": "src"} if self._needs_src_on_path() else {}
        is_unittest = could_use_unittest and any(re.search("unittest|TestCase", text) for text in texts)
        if is_unittest and (not wants_pytest or "-m unittest" in tasks):
            unittest = [*tools.interpreter(), "-m", "unittest"]
            return [self._check("unittest", unittest + arguments, env) for arguments in self._discoveries()]

        is_aimed = re.search("python_files|doctest", self._config or "") or _testpaths(self._folder)
        is_whole_project = not self._folder.path and not self._inner
        if not (self._test_files or is_aimed or (wants_pytest and is_whole_project)):
            return []
        pytest = tools.command("pytest").words
        if pytest == ["pytest"] and not env:
            env = {"PYTHONPATH": "."}  # as `python -m` would have it
        return [self._check("pytest", [*pytest, "-q", *self._pytest_targets()], env)]

    def _check(self, tool: str, words: list[str], env: Mapping[str, str]) -> FoundCheck:
        return FoundCheck("tests", tool, self._folder.path, words, env, run_pattern=_RUNS_TESTS)

    def _is_test_file(self, name: str) -> bool:
        if not name.endswith(".py") or not Python().is_test_file(name) or foreign_part(name):
            return False
        if self._is_of_another_language and name.split("/")[0] not in TEST_FOLDERS:
            return False  # it is a helper script
        if len(self._texts) >= _FILES_TO_READ:
            return paths.is_test_file(name)
        text = self._texts[name] = self._folder.glance(name)
        return paths.is_test_file(name, text) and bool(_HOLDS_TESTS.search(text))

    @cached_property
    def _is_of_another_language(self) -> bool:
        is_python_package = self._folder.first_of(PYPROJECT, "setup.py", "setup.cfg")
        return not is_python_package and bool(self._folder.first_of("go.mod", "Cargo.toml"))

    def _uses_pytest(self) -> bool:
        if any(paths.file_name(name) == "conftest.py" and not foreign_part(name) for name in self._own_files):
            return True
        if any("pytest" in declared_dependencies(outer) for outer in self._project.at_and_above(self._folder)):
            return True
        return "pytest" in self._folder.glance("tox.ini") + self._folder.glance("noxfile.py")

    def _pytest_targets(self) -> list[str]:
        if _testpaths(self._folder):
            return []
        has_other_names = self._test_files and not any(map(_PYTEST_COLLECTS.search, self._test_files))
        if has_other_names and "python_files" not in (self._config or ""):
            return ["-o", "python_files=test*.py"]  # such as tests.py
        skipped = set(self._inner)
        if self._config is None:
            collected = filter(_PYTEST_COLLECTS.search, self._own_files)
            skipped.update(filter(None, map(foreign_part, collected)))
        return [f"--ignore={path}" for path in sorted(outermost(skipped)) if path.isprintable()]

    def _discoveries(self) -> list[list[str]]:
        """Arguments for each run that it takes, since unittest only descends into folders that have an __init__.py."""
        names_by_start: dict[str, list[str]] = {}
        for file in self._test_files:
            start, name = posixpath.split(file)
            while start and self._folder.has(f"{start}/__init__.py"):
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

    def _needs_src_on_path(self) -> bool:
        """A src layout must import the working tree, whether it is not installed or an old copy is."""
        sources = (name for name in self._own_files if name.startswith("src/") and name.endswith(".py"))
        modules = {name.split("/")[1].removesuffix(".py") for name in sources}
        if not modules or "__init__" in modules or modules & sys.stdlib_module_names:
            return False
        needs_a_build = any(name.endswith((".c", ".cpp", ".pyx", ".rs")) for name in self._own_files)
        return not needs_a_build and "pythonpath" not in (self._config or "")


def _pytest_config(folder: Folder) -> str | None:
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


def _testpaths(folder: Folder) -> list[str]:
    match = re.search(r"^testpaths *[=:](.*(\n[ \t]+.*)*)", _pytest_config(folder) or "", re.MULTILINE)
    return [posixpath.normpath(path) for path in match[1].split()] if match else []


def collects(outer: Folder, package: str) -> bool:
    """Whether the `testpaths` of `outer` take in the package at this path, relative to `outer`."""
    return any(
        path == "." or all(map(fnmatch.fnmatchcase, package.split("/"), path.split("/"))) for path in _testpaths(outer)
    )


def as_argument(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path
