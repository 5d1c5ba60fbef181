"""The checks of each Python package: its tests, and the linters that it configures."""

from contextlib import suppress
from dataclasses import replace

from oracle_hook.errors import Refusal
from oracle_hook.folder import Folder, section
from oracle_hook.languages.project import (
    TEST_FOLDERS,
    FoundCheck,
    Project,
    foreign_part,
    is_within,
    reachable,
    relative_to,
)
from oracle_hook.languages.python.suites import PackageTests, as_argument, collects
from oracle_hook.languages.python.tools import PYPROJECT, PythonTools, declared_dependencies, normal_name
from oracle_hook.linters import linters_of

_MARKERS = (PYPROJECT, "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini", "Pipfile", "requirements.txt")
_NOT_SOURCE = {*TEST_FOLDERS, "docs", "doc", "setup.py", "conftest.py", "noxfile.py"}


def find_checks(project: Project) -> list[FoundCheck]:
    packages = [project.folder(""), *filter(_is_inner_package, project.packages(_MARKERS))]
    uses = _sibling_dependencies(packages)
    found: list[FoundCheck] = []
    for folder in packages:
        with project.skipping_if_broken(folder):
            checks = _checks_of(project, folder, packages)
            checks = [check for check in checks if not _is_covered(project, check, found)]
            found += [replace(check, depends_on=uses.get(folder.path, [])) for check in checks]
    return found


def _is_inner_package(folder: Folder) -> bool:
    if not folder.path or folder.location.name in ("doc", "docs"):
        return False
    # A module called setup.py inside an importable package does not make that a project.
    return folder.has(PYPROJECT) or not folder.has("__init__.py")


def _checks_of(project: Project, folder: Folder, packages: list[Folder]) -> list[FoundCheck]:
    others = [package.path for package in packages if package is not folder]
    inner = [relative_to(path, folder.path) for path in others if is_within(path, folder.path)]
    prefixes = tuple(f"{path}/" for path in inner)
    own_files = [name for name in project.files_in(folder) if not name.startswith(prefixes)]
    tools = PythonTools(project, folder)
    checks = PackageTests(project, folder, own_files, inner).checks(tools)
    sources = _source_folders(folder, own_files)
    for linter in linters_of("python"):
        if (arguments := linter.check_arguments(folder, sources)) is not None:
            command = tools.command(linter.name)
            # Left in, a missing linter would put a notice on every stop.
            obstacle = f"{command.missing} is not installed" if command.missing else None
            check = FoundCheck(linter.kind, linter.name, folder.path, command.words + arguments)
            checks.append(replace(check, obstacle=obstacle, run_pattern=linter.run_pattern))
    return checks


def _is_covered(project: Project, check: FoundCheck, earlier: list[FoundCheck]) -> bool:
    covering = {linter.name for linter in linters_of("python") if linter.covers_inner_packages}
    for outer in earlier:
        if outer.obstacle or not is_within(check.folder, outer.folder):
            continue
        if outer.tool == check.tool and check.tool in covering:
            return True
        package = relative_to(check.folder, outer.folder)
        if outer.tool == "pytest" and check.kind == "tests" and collects(project.folder(outer.folder), package):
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

    def required_by(path: str) -> list[str]:
        return [paths[name] for name in sorted(requires.get(path, set()) & paths.keys())]

    return {path: reachable([path], required_by)[1:] for path in requires}
