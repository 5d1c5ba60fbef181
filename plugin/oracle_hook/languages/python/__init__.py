"""Python."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language, module_names, prepend_paths
from oracle_hook.languages.python import environment

if TYPE_CHECKING:
    from oracle_hook.languages.model import Module
    from oracle_hook.languages.outline import Span, Symbol
    from oracle_hook.languages.project import FoundCheck, Project

_IMPORT = r"(?m)^[ \t]*(?:from [\w.]+ )?import (?:\([^)]{0,2000}|.*)"


class Python(Language):
    name = "python"
    suffixes = (".py",)
    empty_tests_can_fail = True
    test_support_files = ("conftest.py",)
    test_code_pattern = r"\bdef (?:test(?![a-z])|assert)|TestCase|\bself\.assert|^(?:import|from) (?:pytest|unittest)\b"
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
    launcher_pattern = r"((uv|poetry) run +)?((\S*python[\d.]*|coverage run) +(-m +)?|\S*/)?"

    def find_checks(self, project: Project) -> list[FoundCheck]:
        from oracle_hook.languages.python.checks import find_checks

        return find_checks(project)

    def tool_folders(self, root: Path, cwd: Path) -> list[Path]:
        venv = environment.find_venv(root, cwd)
        return [venv / "bin"] if venv else []

    def prepare_environment(self, root: Path, cwd: Path, variables: dict[str, str]) -> None:
        environment.activate_venv(root, cwd, variables)

    def drop_stale_caches(self, root: Path, changed: Iterable[str]) -> None:
        environment.drop_stale_bytecode(root, changed)

    def prepare_sandbox(self, root: Path, variables: dict[str, str]) -> list[str]:
        variables["PYTHONPATH"] = ".:src"
        prepend_paths(variables, "PATH", self.tool_folders(root, root))
        return environment.interpreter_folders(root)

    def missing_tool(self, output: str, cwd: Path) -> str | None:
        name = super().missing_tool(output, cwd)
        if name and f"No module named {name}" in output and environment.is_own_module(name, cwd):
            return None
        return name

    def is_test_file(self, path: str) -> bool:
        return path.rpartition("/")[2].startswith("test") or path.endswith("_test.py")

    def decode(self, content: bytes) -> str:
        from importlib.util import decode_source

        try:
            return decode_source(content)
        except (SyntaxError, UnicodeError, LookupError):  # Python cannot run it, but its tests can still be compared
            return super().decode(content)

    def describe_tests(self, path: str, text: str) -> Module:
        from oracle_hook.languages.python.source import describe_tests

        return describe_tests(path, text, self.is_test_file(path))

    def outline(self, path: str, text: str) -> Iterable[Span]:
        from oracle_hook.languages.python.source import outline

        return outline(text)

    def is_test(self, symbol: Symbol) -> bool:
        return not symbol.is_container and symbol.name.startswith("test")

    def tests_served_by(self, symbol: Symbol) -> tuple[str, ...] | None:
        """A class's own lines, its set-up and its helpers bear on all its tests."""
        return symbol.path[:1] if symbol.is_container or len(symbol.path) > 1 else None

    def imports(self, path: str, text: str) -> set[str]:
        names = set(re.findall(r"\w+", "\n".join(re.findall(_IMPORT, text))))
        return names | {path.rpartition("/")[0] + "/"}  # `from . import x` names the folder

    def import_names(self, path: str) -> list[str]:
        return module_names(path, ("__init__",))
