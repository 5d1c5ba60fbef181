"""One check for each solution that holds tests, and one for each test project that is in none; or else a build."""

import posixpath
import re
from dataclasses import replace

from oracle_hook.folder import Folder, join
from oracle_hook.languages.project import FoundCheck, Project, foreign_part, reachable
from oracle_hook.text import regex

_SOLUTIONS = (".sln", ".slnx")
_PROJECTS = (".csproj", ".fsproj", ".vbproj")
_RUNS_TESTS = r"\bdotnet test\b"
_NAMED_PROJECT = regex(r'"([^"\n]{1,500}\.(?:cs|fs|vb)proj)"')
_TEST_FRAMEWORK = regex(r'(?i)"(?:Microsoft\.NET\.Test\.Sdk|xunit|nunit|mstest|tunit)\b|<IsTestProject>\s*true')
_TEST_NAME = regex(r"(?:Test|Spec)s?\.\w+$")  # its packages may come from a file that it imports


def find_checks(project: Project) -> list[FoundCheck]:
    root = project.folder("")
    files = [name for name in project.files_in(root) if name.endswith(_SOLUTIONS + _PROJECTS)]
    files = [name for name in files if name.isprintable() and not foreign_part(name) and root.has(name)]
    named = {name: _projects_in(root, name) for name in files}
    untested = {name for name in files if name.endswith(_PROJECTS) and _is_test_project(root, name)}
    solutions = [name for name in files if name.endswith(_SOLUTIONS)]
    solutions.sort(key=lambda name: (name.count("/"), -len(untested.intersection(named[name])), len(name)))
    targets = []
    for solution in solutions:
        if untested.intersection(named[solution]):
            targets.append(solution)
            untested.difference_update(named[solution])
    # What the project's own solution leaves out is not meant to run.
    found = []
    for target in targets or sorted(untested):
        folder = project.folder(posixpath.dirname(target))
        with project.skipping_if_broken(folder):
            found.append(_check(project, folder, target, reachable([target], lambda name: named.get(name, []))))
    if solutions and not (folder := project.folder(posixpath.dirname(solutions[0]))).path.count("/"):
        with project.skipping_if_broken(folder):
            suite = _check(project, folder, solutions[0], reachable(solutions[:1], lambda name: named.get(name, [])))
            found.append(_as_build(suite))
    return found


def _as_build(suite: FoundCheck) -> FoundCheck:
    words = ["dotnet", "build", *(word for word in suite.words[2:] if word.endswith(_SOLUTIONS))]
    if suite.needed:
        words += ["-c", "Release"]  # there CSharpier checks the format, and rewrites nothing
    return replace(suite, kind="types", words=words, run_pattern=None, is_last_resort=True)


def _projects_in(root: Folder, name: str) -> list[str]:
    paths = _NAMED_PROJECT.findall(root.glance(name))
    return [join(posixpath.dirname(name), path.replace("\\", "/")) for path in paths]


def _is_test_project(root: Folder, name: str) -> bool:
    return bool(_TEST_NAME.search(name) or _TEST_FRAMEWORK.search(root.glance(name)))


def _check(project: Project, folder: Folder, target: str, built: list[str]) -> FoundCheck:
    words = ["dotnet", "test"]
    beside = [name for name in project.directly_in(folder.path) if re.search(r"\.(?:sln[xf]?|\w*proj)$", name)]
    if len(beside) > 1:  # it refuses to choose
        if _uses_testing_platform(project, folder):
            words.append("--solution" if target.endswith(_SOLUTIONS) else "--project")
        words.append(posixpath.basename(target))
    root = project.folder("")
    built = [name for name in built if root.resolve(name) is not None]
    shared = [join(outer.path, "Directory.Build.props") for outer in project.at_and_above(folder)]
    needed = []
    if any("csharpier.msbuild" in root.glance(name).lower() for name in (*built, *shared)):
        needed.append("-p:CSharpier_Bypass=true")  # it formats the source during a build
    obstacle = project.missing_program(folder, "dotnet")
    depends_on = sorted({posixpath.dirname(name) for name in built})
    words += needed
    return FoundCheck("tests", "dotnet", folder.path, words, {}, depends_on, obstacle, _RUNS_TESTS, needed=needed)


def _uses_testing_platform(project: Project, folder: Folder) -> bool:
    return any("Microsoft.Testing.Platform" in outer.glance("global.json") for outer in project.at_and_above(folder))
