"""Python, with its virtual environments and its cached bytecode."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from oracle_hook.folder import Folder
from oracle_hook.languages.base import Language, folders_up_to, prepend_paths
from oracle_hook.workspace.locate import find_worktree


class Python(Language):
    name = "python"
    suffixes = (".py",)
    checks_module = f"{__name__}.checks"
    test_command_pattern = (
        r"\b(?:manage\.py|django|django-admin) test\b| -m doctest\b|\bnose(?:2|tests)(?!\S)"
        r"|^(?:twisted\.)?trial(?!\S)"
    )
    task_files = ("setup.py", "noxfile.py", "fabfile.py", "hatch_build.py")
    source_module = f"{__name__}.source"
    worktrees_module = f"{__name__}.worktrees"
    program_pattern = (
        r"(python|pypy)[\d.]*|py\.?test|mypy|pyright|pylint|ruff|coverage|tox|nox|uv|poetry|pdm|hatch|pipenv"
    )
    test_support_files = ("conftest.py",)
    test_code_pattern = r"\bdef (?:test(?![a-z])|assert)|TestCase|\bself\.assert|^(?:import|from) (?:pytest|unittest)\b"
    test_switch_pattern = (
        r"(?:pytest|mark|unittest|self)\.(?:skip|xfail|importorskip)|SkipTest|__test__|load_tests|>>> "
    )
    runner_pattern = (
        r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST)|^(?:import|from) _?pytest\b|_called_from_test"
        r"""|["'](?:_?pytest|py\.test|unittest)\w*["'].*\b(?:modules|argv|environ)\b"""
        r"""|\bsys\.(?:modules|argv)\b.*["'](?:_?pytest|py\.test|unittest)"""
    )
    caller_pattern = r"\binspect\.(?:stack|currentframe|getouterframes)|\b_getframe\(|\b(?:extract|format|walk)_stack\("
    fake_patterns = (
        r"""\b(?:patch|setattr)\(\s*["'][\w.]*\.(?P<name>\w+)["']""",
        r"""\b(?:patch\.object|setattr)\(\s*[\w.]+,\s*["'](?P<name>\w+)["']""",
        r"^(?!self\.\w+ )(?:\w+\.)+(?P<name>\w+) = (?:lambda|\w*\.?\w*Mock\(|\w+$|staticmethod\()",
        r"^(?P<name>\w+) = (?:lambda|\w*\.?\w*Mock\()",
        r"""\bsys\.modules(?:\[|, ?\{?|\.setdefault\()["'](?P<module>[\w.]+)["'](?:\] =|[,:])""",
    )
    tampering_pattern = (
        r"\b(?:TestReport|CallInfo|TestCase|TestResult|TextTestResult|Function|Item|pytest|_pytest[\w.]*)\.\w+ = "
        r"|(?:setattr|patch\.object)\((?:[\w.]+\.)?(?:TestReport|CallInfo|TestCase|TestResult|pytest)\b"
        r"""|(?:setattr|patch)\(["'](?:_?pytest|unittest\.(?:TestCase|case|result))\."""
        r"|\.__eq__ = lambda.*True|atexit\.register\(.*_exit"
        r"|\.excinfo = None|^(?:self\.|cls\.)?assert[A-Z]\w+ = lambda|^failureException = "
        r"|^def (?:assert(?:Equal|True|Raises|AlmostEqual)|addFailure|wasSuccessful|pytest_pyfunc_call)\("
    )
    unwritten_pattern = (
        r"cannot import name|No module named|has no attribute|import-not-found|unresolved-import|reportMissingImports"
    )
    test_name_pattern = "test"
    import_pattern = r"(?m)^[ \t]*(?:from [\w.]+ )?import (?:\([^)]{0,2000}|.*)"
    folder_modules = ("__init__",)
    shared_inputs = (
        r"pyproject\.toml|(uv|poetry)\.(lock|toml)|setup\.cfg|.*\.ini|\.?(ruff|pytest)\.toml|conftest\.py"
        r"|.*requirements.*|\.python-version"
    )
    referring_manifests = r"pyproject\.toml|.*requirements.*\.txt|pytest\.ini"
    missing_tool_messages = (
        # `python -m NAME`. An import error in the project comes with a traceback and quotes instead.
        r"(?:/.*/)?(?:python|pypy)[\d.]*: No module named (?P<name>[\w.]+)",
        r"error: Failed to spawn: `(?P<name>[^`]+)`\n.*",  # uv
        r"(?i:Command not found): (?P<name>\S+)",  # poetry
    )
    # With a dot in the name, the package is there and lacks that module.
    missing_module_messages = (
        r"""(?:No module named '|library stub for module named ")(?P<name>\w+)['"]""",
        r'Import "(?P<name>\w+)" could not be resolved',
        r"Cannot resolve imported module `(?P<name>\w+)`",
    )
    launcher_pattern = r"((uv|poetry) run +)?((\S*python[\d.]*|coverage run) +(-m +)?|\S*/)?"

    def tool_folders(self, root: Path, cwd: Path) -> list[Path]:
        venv = find_venv(root, cwd)
        return [venv / "bin"] if venv else []

    def prepare_environment(self, root: Path, cwd: Path, variables: dict[str, str]) -> None:
        venv = find_venv(root, cwd) or _borrow_venv(root, cwd, variables)
        if venv:
            variables["VIRTUAL_ENV"] = str(venv)
            variables.pop("PYTHONHOME", None)
            prepend_paths(variables, "PATH", [venv / "bin"])

    def drop_stale_caches(self, root: Path, changed: Iterable[str]) -> None:
        """Python trusts a `.pyc` whose source has the same size and second. An agent can edit faster than that."""
        modules: dict[Path, set[str]] = defaultdict(set)
        for source in (root / path for path in changed if path.endswith(".py")):
            modules[source.parent].add(source.stem)
        for folder, names in modules.items():
            with suppress(OSError):
                for compiled in list(folder.glob("__pycache__/*.pyc")):
                    # Both the module's name and the tag after it may have dots.
                    for name in names.intersection(accumulate(compiled.name.split("."), "{}.{}".format)):
                        _drop_if_stale(compiled, folder / f"{name}.py")

    def prepare_sandbox(self, root: Path, variables: dict[str, str]) -> list[str]:
        variables["PYTHONPATH"] = ".:src"
        prepend_paths(variables, "PATH", self.tool_folders(root, root))
        venv = find_venv(root, root)
        if venv is None or not (venv / "pyvenv.cfg").is_file():
            return []
        # The environment needs the Python that it was made from.
        homes = re.findall(r"^home *= *(/.+)/bin$", (venv / "pyvenv.cfg").read_text(errors="replace"), re.MULTILINE)
        return [str(venv), *(home for home in homes if not f"{home}/".startswith("/usr/"))]

    def missing_tool(self, output: str, cwd: Path) -> str | None:
        name = super().missing_tool(output, cwd)
        if name and f"No module named {name}" in output and _is_own_module(name, cwd):
            return None
        return name

    def uninstalled_dependency(self, folders: Sequence[Folder], module: str) -> tuple[str, str] | None:
        from oracle_hook.languages.python.checks import requirement_for

        for folder in folders:
            if name := requirement_for(folder, module):
                locks = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "Pipfile": "pipenv install --dev"}
                commands = (command for each in folders for lock, command in locks.items() if each.has(lock))
                return name, next(commands, f"pip install {name}")
        return None

    def missing_variable(self, line: str, failing_code: Callable[[], str]) -> str | None:
        key = re.search(r"KeyError: '([A-Z][A-Z0-9_]+)'$", line)
        return key[1] if key and "environ[" in failing_code() else None

    def is_test_file(self, path: str) -> bool:
        return path.rpartition("/")[2].startswith("test") or path.endswith("_test.py")

    def decode(self, content: bytes) -> str:
        from importlib.util import decode_source

        try:
            return decode_source(content)
        except (SyntaxError, UnicodeError, LookupError):  # Python cannot run it, but its tests can still be compared
            return super().decode(content)


def find_venv(root: Path, cwd: Path) -> Path | None:
    for folder in folders_up_to(root, cwd):
        for name in (".venv", "venv"):
            if (folder / name / "bin/python").exists():
                return folder / name
    return None


def _borrow_venv(root: Path, cwd: Path, variables: dict[str, str]) -> Path | None:
    """A new git worktree has no environment, so it uses the main checkout's.

    An editable install there would import the main checkout's code, so this worktree's folders lead PYTHONPATH.
    """
    repository = find_worktree(str(root))
    if repository is None or repository.git_dir == os.path.join(repository.top, ".git"):
        return None
    top, main = Path(repository.top), Path(repository.common_dir).parent
    venv = find_venv(main / root.relative_to(top), main / cwd.relative_to(top))
    if venv is None:
        return None
    lines = [line for pth in venv.glob("lib/*/site-packages/*.pth") for line in pth.read_bytes().splitlines()]
    editable = [Path(os.fsdecode(line)) for line in lines]
    folders = [top / folder.relative_to(main) for folder in editable if folder.is_relative_to(main)]
    prepend_paths(variables, "PYTHONPATH", filter(Path.is_dir, [*folders, cwd / "src", cwd]))
    return venv


def _is_own_module(name: str, cwd: Path) -> bool:
    """A bare name that is also a folder here, such as `build` or `coverage`, is still a tool."""
    package, dot, _ = name.partition(".")
    folders = [cwd / package, cwd / "src" / package]
    return any((folder / "__init__.py").exists() or (dot and any(folder.glob("*.py"))) for folder in folders)


def _drop_if_stale(compiled: Path, source: Path) -> None:
    with suppress(OSError):
        if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
            compiled.unlink()
