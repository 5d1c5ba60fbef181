"""How to start a Python tool for one package, without activating anything or naming a path of this machine."""

import re
import shutil
from typing import Any, NamedTuple

from oracle_hook.folder import Folder, Table, section, strings
from oracle_hook.languages.project import Project
from oracle_hook.languages.python.environment import find_venv
from oracle_hook.process.runner import run

PYPROJECT = "pyproject.toml"
_INTERPRETERS = ("python3", "python")
# The working directory leaves the path first, so that none of the project's code runs.
_HAS_MODULE = (
    "import sys; sys.path[:] = filter(None, sys.path); import importlib.util as u; "
    "sys.exit(not u.find_spec(sys.argv[1]))"
)


class ToolCommand(NamedTuple):
    words: list[str]
    missing: str | None = None  # what has to be installed first


class PythonTools:
    def __init__(self, project: Project, folder: Folder) -> None:
        self._folder = folder
        self._folders_up = project.at_and_above(folder)
        self._venv = find_venv(project.root, folder.location)
        self._env = project.environment_in(folder.location)

    def interpreter(self) -> list[str]:
        if self._venv:
            return ["python"]
        if (manager := self._manager()) and self._on_path(manager[0]):
            return [*manager, "python"]
        return [next(filter(self._on_path, _INTERPRETERS), _INTERPRETERS[0])]

    def command(self, tool: str) -> ToolCommand:
        if self._venv and any(self._venv.glob(f"lib/*/site-packages/{tool}")):
            return ToolCommand(["python", "-m", tool])
        manager = None if self._venv else self._manager(tool)
        if manager and self._on_path(manager[0]):
            return ToolCommand([*manager, "python", "-m", tool])
        for python in ["python"] if self._venv else filter(self._on_path, _INTERPRETERS):
            if self._succeeds(python, "-c", _HAS_MODULE, tool):
                return ToolCommand([python, "-m", tool])
        # A version manager's shim is on PATH whether or not the selected Python has the tool.
        if (program := self._on_path(tool)) and ("/shims/" not in program or self._succeeds(tool, "--version")):
            return ToolCommand([tool])
        if manager:
            return ToolCommand([*manager, "python", "-m", tool], missing=manager[0])
        return ToolCommand([*self.interpreter(), "-m", tool], missing=tool)

    def _manager(self, tool: str | None = None) -> list[str] | None:
        """The prefix that runs in a uv or poetry environment, if that has `tool`. Neither touches the lock file."""
        for outer in self._folders_up:
            if outer.has("uv.lock"):
                options = _uv_options(self._folder, outer, tool) if tool else []
                return None if options is None else ["uv", "run", "--frozen", *options]
            if outer.has("poetry.lock") or section(outer.toml(PYPROJECT), "tool", "poetry"):
                has_tool = tool in (None, "pytest") or tool in declared_dependencies(outer)
                return ["poetry", "run"] if has_tool else None
        return None

    def _on_path(self, program: str) -> str | None:
        return shutil.which(program, path=self._env["PATH"])

    def _succeeds(self, *words: str) -> bool:
        try:
            finished = run(words, cwd=self._folder.location, env=self._env, timeout=20, output=lambda chunk: None)
        except OSError:
            return False
        return finished.exit_code == 0


def declared_dependencies(folder: Folder) -> set[str]:
    """Every requirement's name, from pyproject.toml, requirements files and the older manifests."""
    document = folder.toml(PYPROJECT)
    poetry = section(document, "tool", "poetry")
    tables = [section(poetry, "dependencies"), section(poetry, "dev-dependencies")]
    tables += [section(group, "dependencies") for group in section(poetry, "group").values()]
    names = _names([name for entries in tables for name in entries])
    names |= {name for group in _uv_groups(document).values() for name in group}
    for pattern in ("*requirements*.txt", "*requirements*.in", "requirements/*", "setup.cfg", "Pipfile"):
        for path in folder.location.glob(pattern):
            names |= _names(folder.glance(str(path.relative_to(folder.location))).split("\n"))
    return names | _names(re.findall(r"""["']([^"'\n]+)["']""", folder.glance("setup.py")))


def normal_name(requirement: str) -> str:
    match = re.match(r"\s*([\w.-]+)", requirement)
    return re.sub(r"[-_.]+", "-", match[1]).lower() if match else ""


def _names(requirements: Any) -> set[str]:
    names = set(map(normal_name, strings(requirements))) - {""}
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
