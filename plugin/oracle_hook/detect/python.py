"""Python: each package's tests, and ruff and mypy where the project configures them."""

from contextlib import suppress
from dataclasses import replace

from oracle_hook.detect.found import Found
from oracle_hook.detect.python_tests import as_argument, collects, find_tests
from oracle_hook.detect.python_tools import PYPROJECT, PythonTools, declared_dependencies, normal_name
from oracle_hook.detect.tree import TEST_FOLDERS, Tree, foreign_part, is_within
from oracle_hook.errors import Refusal
from oracle_hook.folder import Folder, section
from oracle_hook.linters import linters_of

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
    sources = _source_folders(folder, own_files)
    for linter in linters_of("python"):
        if (arguments := linter.check_arguments(folder, sources)) is not None:
            # Left in, a missing linter would put a notice on every stop.
            launch = tools.launch(linter.name)
            obstacle = f"{launch.missing} is not installed" if launch.missing else None
            checks.append(Found(linter.kind, linter.name, folder.path, launch.words + arguments, obstacle=obstacle))
    return checks


def _is_covered(tree: Tree, check: Found, earlier: list[Found]) -> bool:
    covering = {linter.name for linter in linters_of("python") if linter.covers_inner_packages}
    for outer in earlier:
        if outer.obstacle or not is_within(check.folder, outer.folder):
            continue
        if outer.tool == check.tool and check.tool in covering:
            return True
        package = _relative(check.folder, outer.folder)
        if outer.tool == "pytest" and check.kind == "tests" and collects(tree.folder(outer.folder), package):
            return True
    return False


def _source_folders(folder: Folder, own_files: list[str]) -> list[str]:
    sources = (name for name in own_files if name.endswith((".py", ".pyi")) and not foreign_part(name))
    tops = sorted(top for top in {name.split("/")[0] for name in sources} - _NOT_SOURCE if top.isprintable())
    importable = [top for top in tops if top == "src" or folder.has(f"{top}/__init__.py")]
    return [as_argument(top) for top in importable]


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
