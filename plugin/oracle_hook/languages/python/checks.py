"""The checks of each Python package: its tests, and the linters that it configures.

The tests go to pytest, unittest or Django's runner, aimed at that package alone. Each tool is started without
activating anything or naming a path of this machine.
"""

import fnmatch
import posixpath
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from oracle_hook.commands.launchers import split_launcher
from oracle_hook.errors import Refusal
from oracle_hook.folder import Folder, Table, section, strings
from oracle_hook.languages import paths
from oracle_hook.languages.project import (
    TEST_FOLDERS,
    AllFiles,
    FoundCheck,
    Project,
    foreign_part,
    is_within,
    outermost,
    relative_to,
    required_packages,
)
from oracle_hook.languages.python import Python, find_venv
from oracle_hook.linters import linters_of
from oracle_hook.linters.base import Linter
from oracle_hook.process.runner import run
from oracle_hook.text import regex

PYPROJECT = "pyproject.toml"
_MARKERS = (PYPROJECT, "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini", "Pipfile", "requirements.txt")
_NOT_SOURCE = {*TEST_FOLDERS, "docs", "doc", "setup.py", "conftest.py", "noxfile.py"}
_FILES_TO_READ = 200
_RUNS_TESTS = r"\b(pytest|py\.test|unittest( discover)?|manage\.py test|(?P<wrapper>tox|nox))\b"
_PYTEST_COLLECTS = regex(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_HOLDS_TESTS = regex(r"\bdef test|TestCase|\bload_tests\b")
_NEEDS_PYTEST = regex(r"^((async )?def test_|class Test\w*(\((object)?\))?:|(import|from) pytest\b)", re.MULTILINE)
_INI_SECTIONS = (("tox.ini", "pytest"), ("setup.cfg", "tool:pytest"))
_TASK_FILES = ("Makefile", "makefile", "GNUmakefile", "tox.ini", "noxfile.py", "justfile")
_LAUNCHERS = regex(r"python[\d.]*|pypy3?|uvx?|poetry|pipenv|pdm|hatch|pipx|coverage")
_TOOLS = {
    *("pytest", "py.test", "mypy", "pyright", "basedpyright", "ty", "pyrefly", "ruff", "flake8", "pylint", "pyflakes"),
    *("pycodestyle", "pydocstyle", "bandit", "vulture", "deptry", "black", "isort", "yapf", "autopep8"),
}
_WALKS_EVERY_FOLDER = {"flake8", "pycodestyle", "pyflakes", "bandit", "vulture", "autopep8", "yapf"}
_LINTER_SETTINGS = (".flake8", "setup.cfg", "tox.ini", ".bandit", ".yapfignore")
_CHOOSES_DEPENDENCIES = regex(r"--(?:(?:no-default|all)-(?:groups|extras)|(?:group|extra)=.*|frozen|locked)")
_TOOL_NAME = regex(r"^.*/|(?:@|==).*")
_SAMPLES = regex(r"(?:^|/)_*(?:fixtures?|samples?|examples?|test_?data|data|resources|cases|projects)_*/")
_COMPILING_BACKENDS = ("maturin", "scikit_build", "mesonpy")
_INTERPRETERS = ("python3", "python")
# The working directory leaves the path first, so that none of the project's code runs.
_LISTS_MODULES = (
    "import sys; sys.path[:] = filter(None, sys.path); import importlib.util as u; "
    "[print(name) for name in sys.argv[1:] if u.find_spec(name)]"
)
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "attr": "attrs",
    "MySQLdb": "mysqlclient",
    "rest_framework": "djangorestframework",
    "git": "gitpython",
    "grpc": "grpcio",
}


def find_checks(project: Project) -> list[FoundCheck]:
    packages = [project.folder(""), *filter(_is_inner_package, project.packages(_MARKERS))]
    by_name, requires = {}, {}
    for folder in packages:
        with suppress(Refusal):  # reported below
            document = folder.toml(PYPROJECT)
            name = section(document, "project").get("name") or section(document, "tool", "poetry").get("name")
            by_name[_normal_name(str(name or posixpath.basename(folder.path)))] = folder.path
            requires[folder.path] = _declared_dependencies(folder)
    found: list[FoundCheck] = []
    for folder in packages:
        with project.skipping_if_broken(folder):
            checks = _PythonPackage(project, folder, packages).checks()
            checks = [check for check in checks if not _is_covered(project, check, found)]
            depends_on = required_packages(folder.path, by_name, requires)
            found += [replace(check, depends_on=depends_on) for check in checks]
    return found


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    launch, (program, *arguments) = split_launcher(check.words)
    program = _TOOL_NAME.sub("", program)
    is_launched = bool(launch) and bool(_LAUNCHERS.fullmatch(posixpath.basename(launch[0])))
    is_tool = program in _TOOLS or (is_launched and launch[-1] in ("-m", "--module"))
    if not (is_tool or is_launched or program == "manage.py"):
        return None
    folder = project.folder(check.folder)
    launcher = _Launcher(project, folder)
    if program == "manage.py" and not {"--noinput", "--no-input"} & set(arguments):
        arguments.append("--noinput")
    if "pdm" in launch and "\n" in text:  # a script, which only pdm knows
        return replace(check, words=check.words[launch.index("pdm") :])
    if not is_tool:
        start = launcher.interpreter() if program.endswith(".py") else launcher.prefix()
        return replace(check, words=[*start, check.words[len(launch)], *arguments])
    if program == "ty":  # its hook hands these to uv
        arguments = [word for word in arguments if not _CHOOSES_DEPENDENCIES.fullmatch(word)]
    for linter in linters_of("python"):
        if linter.program == program and linter.kind != "format":
            arguments = _with_own_arguments(project, folder, linter, arguments)
    if program in _WALKS_EVERY_FOLDER:
        arguments = _clear_of_venv(project, folder, program, arguments)
    words, missing = launcher.command("pytest" if program == "py.test" else program)
    env = dict(check.env)
    if words == ["pytest"]:
        env.setdefault("PYTHONPATH", ".")  # as `python -m` would have it
    obstacle = f"{missing} is not installed" if missing else None
    return replace(check, words=[*words, *arguments], env=env, obstacle=obstacle)


def _with_own_arguments(project: Project, folder: Folder, linter: Linter, arguments: list[str]) -> list[str]:
    """The settings may make a tool rewrite files, or say better than a hook's `.` where it has to look."""
    own = linter.check_arguments(folder, _sources_of(project, folder))
    if own is None or (linter.kind == "lint" and "format" in arguments):
        return arguments
    if linter.kind == "types" and isinstance(arguments[-1] if arguments else "", AllFiles):
        return [*arguments[:-1], *own]
    return [*arguments, *(word for word in own if word.startswith("--no-") and word not in arguments)]


def _clear_of_venv(project: Project, folder: Folder, program: str, arguments: list[str]) -> list[str]:
    """CI has no virtual environment in the project, so its `.` would here take in every installed package."""
    venv = find_venv(project.root, folder.location)
    if venv is None or venv.parent != folder.location:
        return arguments
    if venv.name in " ".join([*arguments, *map(folder.glance, _LINTER_SETTINGS)]):  # it is excluded already
        return arguments
    rest = [word for word in arguments if word not in (".", "./")]
    # A word after an option may be its value.
    targets = [
        word
        for before, word in pairwise(["", *rest])
        if not word.startswith("-") and (not before.startswith("-") or (folder.location / word[:200]).exists())
    ]
    if rest == arguments and (targets or program != "flake8"):  # given no path, flake8 takes `.`
        return arguments
    tops = {name.partition("/")[0] for name in project.files_in(folder) if name.endswith(".py")}
    return [*rest, *sorted(top for top in tops - {venv.name} if not top.startswith("-"))]


@lru_cache(maxsize=32)
def _sources_of(project: Project, folder: Folder) -> list[str]:
    return _PythonPackage(project, folder, [folder]).source_folders()


def _is_inner_package(folder: Folder) -> bool:
    if not folder.path or folder.location.name in ("doc", "docs"):
        return False
    # A module called setup.py inside an importable package does not make that a project.
    return folder.has(PYPROJECT) or not folder.has("__init__.py")


def _is_covered(project: Project, check: FoundCheck, earlier: list[FoundCheck]) -> bool:
    covering = {linter.name for linter in linters_of("python") if linter.covers_inner_packages}
    for outer in earlier:
        if outer.obstacle or not is_within(check.folder, outer.folder):
            continue
        if outer.tool == check.tool and check.tool in covering:
            return True
        package = relative_to(check.folder, outer.folder)
        if outer.tool == "pytest" and check.kind == "tests" and _collects(project.folder(outer.folder), package):
            return True
    return False


class _PythonPackage:
    def __init__(self, project: Project, folder: Folder, packages: list[Folder]) -> None:
        self._folder, self._folders_up = folder, project.at_and_above(folder)
        self._launcher = _Launcher(project, folder)
        others = [package.path for package in packages if package is not folder]
        # The packages inside this one, and the files outside those, are relative to the folder.
        self._inner = [relative_to(path, folder.path) for path in others if is_within(path, folder.path)]
        prefixes = tuple(f"{path}/" for path in self._inner)
        self._own_files = [name for name in project.files_in(folder) if not name.startswith(prefixes)]
        self._config = _pytest_config(folder)
        self._texts: dict[str, str] = {}  # of the first files that may be tests

    @cached_property
    def _test_files(self) -> list[str]:
        return [name for name in self._own_files if "test" in name and self._is_test_file(name)]

    def checks(self) -> list[FoundCheck]:
        checks, sources = self._test_checks(), self.source_folders()
        for linter in linters_of("python"):
            if (arguments := linter.check_arguments(self._folder, sources)) is not None:
                words, missing = self._launcher.command(linter.program)
                # Left in, a missing linter would put a notice on every stop.
                obstacle = f"{missing} is not installed" if missing else None
                check = FoundCheck(linter.kind, linter.name, self._folder.path, words + arguments)
                checks.append(replace(check, obstacle=obstacle, run_pattern=linter.run_pattern))
        return checks

    def source_folders(self) -> list[str]:
        packages = {name.partition("/")[0] for name in self._own_files if "/" in name} - _NOT_SOURCE
        starts = tuple(f"{top}/" for top in packages if top == "src" or self._folder.has(f"{top}/__init__.py"))
        sources = (name for name in self._own_files if name.startswith(starts) and name.endswith((".py", ".pyi")))
        tops = {name.partition("/")[0] for name in sources if not foreign_part(name)}
        return [_as_argument(top) for top in sorted(tops) if top.isprintable()]

    def _test_checks(self) -> list[FoundCheck]:
        texts = self._texts.values()  # filled while `_test_files` is found
        wants_pytest = self._config is not None or self._uses_pytest()
        could_use_unittest = bool(self._test_files) and not any(map(_NEEDS_PYTEST.search, texts))
        tasks = "\n".join(map(self._folder.glance, _TASK_FILES))

        is_django = "django" in self._folder.glance("manage.py").lower()
        if is_django and (not wants_pytest or (could_use_unittest and "manage.py test" in tasks)):
            return [self._check("django", [*self._launcher.interpreter(), "manage.py", "test", "--noinput"], {})]

        env = {"PYTHONPATH": "src"} if self._needs_src_on_path() else {}
        is_unittest = could_use_unittest and any(re.search("unittest|TestCase", text) for text in texts)
        if is_unittest and (not wants_pytest or "-m unittest" in tasks):
            unittest = [*self._launcher.interpreter(), "-m", "unittest"]
            return [self._check("unittest", unittest + arguments, env) for arguments in self._discoveries()]

        is_aimed = re.search("python_files|doctest", self._config or "") or _testpaths(self._folder)
        is_whole_project = not self._folder.path and not self._inner
        if not (self._test_files or is_aimed or (wants_pytest and is_whole_project)):
            return []
        pytest, _ = self._launcher.command("pytest")
        if pytest == ["pytest"] and not env:
            env = {"PYTHONPATH": "."}  # as `python -m` would have it
        check = self._check("pytest", [*pytest, "-q", *self._pytest_targets()], env)
        # Such a project has settings that only its own way of starting the tests gives.
        lacks_settings = "django" in _declared_dependencies(self._folder) and not self._sets_django_up()
        return [
            replace(check, is_guess=check.is_guess or (not self._folder.path and (lacks_settings or not wants_pytest)))
        ]

    def _sets_django_up(self) -> bool:
        hooks = (self._folder.glance(name) for name in self._own_files if name.endswith("conftest.py"))
        return "django" in " ".join([self._config or "", *hooks]).lower() or "--ds" in (self._config or "")

    def _check(self, tool: str, words: list[str], env: Mapping[str, str]) -> FoundCheck:
        # The tests of a compiled module need it built, in a way that only CI can tell.
        backend = str(section(self._folder.toml(PYPROJECT), "build-system").get("build-backend"))
        is_compiled = backend.startswith(_COMPILING_BACKENDS) and self._config is None
        is_guess = is_compiled or not self._folder.first_of(*_MARKERS)
        return FoundCheck("tests", tool, self._folder.path, words, env, run_pattern=_RUNS_TESTS, is_guess=is_guess)

    def _is_test_file(self, name: str) -> bool:
        if not name.endswith(".py") or not Python().is_test_file(name) or foreign_part(name):
            return False
        if self._is_of_another_language and name.split("/")[0] not in TEST_FOLDERS:
            return False  # it is a helper script
        if _SAMPLES.search(name) and not self._folder.first_of(*_MARKERS):
            return False  # it is the input of another language's tests
        if len(self._texts) >= _FILES_TO_READ:
            return paths.is_test_file(name)
        text = self._texts[name] = self._folder.glance(name)
        return paths.is_test_file(name, text) and bool(_HOLDS_TESTS.search(text))

    @cached_property
    def _is_of_another_language(self) -> bool:
        is_python_package = self._folder.first_of(PYPROJECT, "setup.py", "setup.cfg")
        return not is_python_package and bool(self._folder.first_of("go.mod", "Cargo.toml"))

    def _uses_pytest(self) -> bool:
        if any(f"/{name}".endswith("/conftest.py") and not foreign_part(name) for name in self._own_files):
            return True
        if any("pytest" in _declared_dependencies(outer) for outer in self._folders_up):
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
            words = ["-s", _as_argument(start)] if start else []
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


class _Launcher:
    """How a package's tools are started on this machine."""

    def __init__(self, project: Project, folder: Folder) -> None:
        self._folder, self._folders_up = folder, project.at_and_above(folder)
        self._project = project
        self._venv = find_venv(project.root, folder.location)

    @property
    def _env(self) -> dict[str, str]:
        return self._project.environment_in(self._folder.location)

    def prefix(self) -> list[str]:
        """What stands before any other program, for it to find the package's tools."""
        return self.interpreter()[:-1]

    def interpreter(self) -> list[str]:
        if self._venv:
            return ["python"]
        if (manager := self._manager()) and self._on_path(manager[0]):
            return [*manager, "python"]
        return [next(filter(self._on_path, _INTERPRETERS), _INTERPRETERS[0])]

    def command(self, tool: str) -> tuple[list[str], str | None]:
        """The words that start the tool, and what has to be installed first."""
        package = tool.partition(".")[0]
        if self._venv and any(self._venv.glob(f"lib/*/site-packages/{package}")):
            return ["python", "-m", tool], None
        manager = None if self._venv else self._manager(package)
        if manager and self._on_path(manager[0]):
            return [*manager, "python", "-m", tool], None
        for python in ["python"] if self._venv else self._pythons():
            if package in self._modules_of(python, package):
                return [python, "-m", tool], None
        # A version manager's shim is on PATH whether or not the selected Python has the tool.
        if (program := self._on_path(tool)) and ("/shims/" not in program or self._succeeds(tool, "--version")):
            return [tool], None
        if manager:
            return [*manager, "python", "-m", tool], manager[0]
        return [*self.interpreter(), "-m", tool], tool

    def _manager(self, tool: str | None = None) -> list[str] | None:
        """The prefix that runs in a uv or poetry environment, if that has `tool`. Neither touches the lock file."""
        for outer in self._folders_up:
            if outer.has("uv.lock"):
                options = _uv_options(self._folder, outer, tool) if tool else []
                return None if options is None else ["uv", "run", "--frozen", *options]
            if outer.has("poetry.lock") or section(outer.toml(PYPROJECT), "tool", "poetry"):
                has_tool = tool in (None, "pytest") or tool in _declared_dependencies(outer)
                return ["poetry", "run"] if has_tool else None
        return None

    def _pythons(self) -> list[str]:
        """Those on PATH. In one folder, both names stand for the same Python."""
        places = {posixpath.dirname(path): name for name in reversed(_INTERPRETERS) if (path := self._on_path(name))}
        return [name for name in _INTERPRETERS if name in places.values()]

    def _on_path(self, program: str) -> str | None:
        return shutil.which(program, path=self._env["PATH"])

    def _modules_of(self, python: str, tool: str) -> set[str]:
        # Only a version manager's file makes the same program another Python in another folder.
        chosen = (each for each in self._folders_up if each.first_of(".python-version", ".tool-versions", "mise.toml"))
        folder = next(chosen, self._folders_up[-1])
        return _importable(self._on_path(python) or python, folder, self._project, frozenset({tool, *_TOOLS}))

    def _succeeds(self, *words: str) -> bool:
        try:
            finished = run(words, cwd=self._folder.location, env=self._env, timeout=20, output=lambda chunk: None)
        except OSError:
            return False
        return finished.exit_code == 0


@lru_cache(maxsize=32)
def _importable(python: str, folder: Folder, project: Project, modules: frozenset[str]) -> set[str]:
    """Asks about all the tools at once, since a Python is slow to start."""
    chunks: list[bytes] = []
    words = [python, "-c", _LISTS_MODULES, *sorted(module for module in modules if module.isidentifier())]
    with suppress(OSError):
        run(words, cwd=folder.location, env=project.environment_in(folder.location), timeout=20, output=chunks.append)
    return set(b"".join(chunks).decode(errors="replace").splitlines())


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


def _collects(outer: Folder, package: str) -> bool:
    """Whether the `testpaths` of `outer` take in the package at this path, relative to `outer`."""
    return any(
        path == "." or all(map(fnmatch.fnmatchcase, package.split("/"), path.split("/"))) for path in _testpaths(outer)
    )


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path


def requirement_for(folder: Folder, module: str) -> str | None:
    """The declared distribution that provides a module, as far as names can tell."""
    wanted = _normal_name(_DISTRIBUTIONS.get(module, module))
    usual = re.compile(rf"(?:py|python-|django-?)?{re.escape(wanted)}(?:-?py|-python|-binary|-headless)*")
    with suppress(Refusal):
        return min(filter(usual.fullmatch, _declared_dependencies(folder)), key=len, default=None)
    return None


@lru_cache(maxsize=200)
def _declared_dependencies(folder: Folder) -> set[str]:
    """Every requirement's name, from pyproject.toml, requirements files and the older manifests."""
    document = folder.toml(PYPROJECT)
    poetry = section(document, "tool", "poetry")
    tables = [section(poetry, "dependencies"), section(poetry, "dev-dependencies")]
    tables += [section(group, "dependencies") for group in section(poetry, "group").values()]
    names = _names([name for entries in tables for name in entries])
    for environment in section(document, "tool", "hatch", "envs").values():
        names |= _names(section(environment).get("dependencies"))
    names |= {name for group in _uv_groups(document).values() for name in group}
    for pattern in ("*requirements*.txt", "*requirements*.in", "requirements/*", "setup.cfg", "Pipfile"):
        for path in folder.location.glob(pattern):
            names |= _names(folder.glance(str(path.relative_to(folder.location))).split("\n"))
    return names | _names(re.findall(r"""["']([^"'\n]+)["']""", folder.glance("setup.py")))


def _normal_name(requirement: str) -> str:
    match = re.match(r"\s*([\w.-]+)", requirement)
    return re.sub(r"[-_.]+", "-", match[1]).lower() if match else ""


def _names(requirements: Any) -> set[str]:
    names = set(map(_normal_name, strings(requirements))) - {""}
    # A plugin brings pytest with it.
    return names | {"pytest" for name in names if name.startswith("pytest-")}


def _uv_groups(document: Table) -> dict[tuple[str, ...], set[str]]:
    """Requirement names, by the options that make `uv run` install them."""
    groups = section(document, "dependency-groups")
    extras = section(document, "project", "optional-dependencies")
    by_default = _names(section(document, "project").get("dependencies")) | _names(groups.get("dev"))
    return {
        (): by_default | _names(section(document, "tool", "uv").get("dev-dependencies")),
        **{("--group", name): _names(entries) for name, entries in groups.items()},
        **{("--extra", name): _names(entries) for name, entries in extras.items()},
    }


def _uv_options(package: Folder, workspace: Folder, tool: str) -> list[str] | None:
    for folder, scope in ((package, []), (workspace, ["--all-packages"])):
        for options, names in _uv_groups(folder.toml(PYPROJECT)).items():
            if tool in names:
                return [*scope, *options]
    return ["--with", tool] if tool == "pytest" else None
