"""Python: each package's tests, and ruff and mypy where the project configures them."""

import re
from contextlib import suppress
from dataclasses import replace

from oracle_hook.detect.found import Found, Kind
from oracle_hook.detect.python_tests import as_argument, collects, find_tests
from oracle_hook.detect.python_tools import PYPROJECT, PythonTools, declared_dependencies, normal_name
from oracle_hook.detect.tree import TEST_FOLDERS, Tree, foreign_part, is_within
from oracle_hook.errors import Refusal
from oracle_hook.folder import Folder, section

_MARKERS = (PYPROJECT, "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini", "Pipfile", "requirements.txt")
_NOT_SOURCE = {*TEST_FOLDERS, "docs", "doc", "setup.py", "conftest.py", "noxfile.py"}


def detect(tree: Tree, found: list[Found]) -> list[Found]:
    # A module called setup.py inside an importable package does not make that a project.
    nested = [f for f in tree.packages(_MARKERS) if f.path and (f.has(PYPROJECT) or not f.has("__init__.py"))]
    packages = [tree.folder(""), *(folder for folder in nested if folder.location.name not in ("doc", "docs"))]
    uses = _sibling_dependencies(packages)
    mine: list[Found] = []
    for folder in packages:
        with tree.skipping_if_broken(folder):
            checks = [check for check in _checks_of(tree, folder, packages) if not _is_covered(tree, check, mine)]
            mine += [replace(check, depends_on=uses.get(folder.path, [])) for check in checks]
    return [*found, *mine]


def _checks_of(tree: Tree, folder: Folder, packages: list[Folder]) -> list[Found]:
    inner = [_relative(f.path, folder.path) for f in packages if f is not folder and is_within(f.path, folder.path)]
    prefixes = tuple(f"{path}/" for path in inner)
    own_files = [name for name in tree.files_in(folder) if not name.startswith(prefixes)]
    tools = PythonTools(tree, folder)
    checks = find_tests(tree, folder, own_files, inner, tools)
    analysers: list[tuple[Kind, str, list[str] | None]] = [
        ("lint", "ruff", _ruff_arguments(folder)),
        ("types", "mypy", _mypy_arguments(folder, own_files)),
    ]
    for kind, tool, arguments in analysers:
        if arguments is not None:
            # Left in, a missing linter would put a notice on every stop.
            launch = tools.launch(tool)
            obstacle = f"{launch.missing} is not installed" if launch.missing else None
            checks.append(Found(kind, tool, folder.path, launch.words + arguments, obstacle=obstacle))
    return checks


def _is_covered(tree: Tree, check: Found, earlier: list[Found]) -> bool:
    for outer in earlier:
        if outer.obstacle or not is_within(check.folder, outer.folder):
            continue
        if outer.tool == check.tool == "ruff":  # it finds each package's own settings
            return True
        package = _relative(check.folder, outer.folder)
        if outer.tool == "pytest" and check.kind == "tests" and collects(tree.folder(outer.folder), package):
            return True
    return False


def _ruff_arguments(folder: Folder) -> list[str] | None:
    if name := folder.first_of(".ruff.toml", "ruff.toml"):
        settings = folder.toml(name)
    elif "ruff" in section(folder.toml(PYPROJECT), "tool"):
        settings = section(folder.toml(PYPROJECT), "tool", "ruff")
    else:
        return None
    may_fix = settings.get("fix") or "extend" in settings
    return ["check", *["--no-fix"] * bool(may_fix), *["--no-fix-only"] * bool(settings.get("fix-only")), "."]


def _mypy_arguments(folder: Folder, own_files: list[str]) -> list[str] | None:
    if name := folder.first_of("mypy.ini", ".mypy.ini"):
        settings = folder.ini_section(name, "mypy") or ""
    elif "mypy" in section(folder.toml(PYPROJECT), "tool"):
        settings = "\n".join(f"{key} =" for key in section(folder.toml(PYPROJECT), "tool", "mypy"))
    elif (text := folder.ini_section("setup.cfg", "mypy")) is not None:
        settings = text
    else:
        return None
    if re.search(r"^(files|packages|modules) *[=:]", settings, re.MULTILINE):
        return []
    sources = (name for name in own_files if name.endswith((".py", ".pyi")) and not foreign_part(name))
    tops = sorted(top for top in {name.split("/")[0] for name in sources} - _NOT_SOURCE if top.isprintable())
    importable = [top for top in tops if top == "src" or folder.has(f"{top}/__init__.py")]
    return [as_argument(top) for top in importable] or ["."]


def _sibling_dependencies(packages: list[Folder]) -> dict[str, list[str]]:
    """For each package, the project's other packages that it requires, directly or not."""
    paths, requires = {}, {}
    for folder in packages:
        with suppress(Refusal):  # reported when the package's checks are looked for
            document = folder.toml(PYPROJECT)
            name = section(document, "project").get("name") or section(document, "tool", "poetry").get("name")
            paths[normal_name(str(name or folder.path.rpartition("/")[2]))] = folder.path
            requires[folder.path] = declared_dependencies(folder)
    uses = {}
    for start in requires:
        reached = [start]
        for path in reached:
            reached += [paths[name] for name in sorted(requires[path] & paths.keys()) if paths[name] not in reached]
        uses[start] = reached[1:]
    return uses


def _relative(path: str, outer: str) -> str:
    return path[len(outer) :].lstrip("/")
