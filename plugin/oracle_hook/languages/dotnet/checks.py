"""One check for each solution that holds tests, and one for each test project that is in none; or else a build.

Test projects that need a browser, containers or Windows are set apart. The others then run one after another, since
two builds at once would write the same files.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from oracle_hook.folder import Folder, join
from oracle_hook.languages.dotnet.projects import (
    NEEDS_WINDOWS,
    PROJECTS,
    SOLUTIONS,
    is_test_project,
    need_of,
    projects_in,
    sources_of,
)
from oracle_hook.languages.project import (
    DATABASE_CAUTION,
    FoundCheck,
    Project,
    Unquoted,
    foreign_part,
    is_within,
    reachable,
)
from oracle_hook.text import regex

_RUNS_TESTS = r"\bdotnet test\b"
_TARGET = regex(r"\.(?:sln[xf]?|\w*proj)$")
_NAMES_THE_TARGET = ("--solution", "--project")
_SCRIPTS = (".sh", ".ps1", ".cake", ".cmd", ".yml")
_ASKS_FOR_UNFIT_TESTS = regex(r"(?i)--filter[ =:]\W?(?:\w+ ?[=~] ?)?[\w.]*(?:integration|e2e|functional|acceptance)")
_ASKS_FOR_A_DATABASE = regex(
    r"(?i)--filter[ =:].*Category ?[=~] ?(?!\w*(?:sqlite|memory))\w*(?:sql|postgres|cosmos|mongo|oracle|redis|database)"
)
_CHOSEN_NAME = regex(r"--filter[ =:]\W?(?:(?:FullyQualified|Class)?Name ?[=~] ?)?([\w.]+)(?![\w.]| ?[!=~&|])")
_BUILD_PROGRAM = regex(r"(?:dotnet[ -])?(?:cake|nuke)\b|dotnet (?:\S*build\.dll|run (?:--project|-p) \S*build)", re.I)
_TARGET_OF_TESTS = regex(r"(?i)(?:--target=)?(?:run-?)?(?:unit-?)?tests?")
_MAY_BE_A_TARGET = regex(r"(?!-|/\w+:)(?:.*[$*/].*|.*\.(?:dll|sln[xf]?|\w*proj))|--(?:test-modules|root-directory).*")
_LEFT_OUT_CATEGORY = regex(r"\b((?:Test)?Category) ?!= ?(?!(?i:linux|unix|posix))(\w+)")


@lru_cache(maxsize=1)
def find_checks(project: Project) -> list[FoundCheck]:
    root = project.folder("")
    files = [name for name in project.files_in(root) if name.endswith(SOLUTIONS + PROJECTS)]
    files = [name for name in files if name.isprintable() and not foreign_part(name) and root.has(name)]
    named = {name: projects_in(root, name) for name in files}
    untested = {name for name in files if name.endswith(PROJECTS) and is_test_project(root, name)}
    solutions = [name for name in files if name.endswith(SOLUTIONS) and named[name]]
    solutions.sort(key=lambda name: (name.count("/"), -len(untested.intersection(named[name])), len(name)))
    targets = {}
    for solution in solutions:
        if tests := untested.intersection(named[solution]):
            targets[solution] = sorted(tests)
            untested -= tests
    # What the project's own solution leaves out is not meant to run.
    found: list[FoundCheck] = []
    for target, suites in (targets or {name: [name] for name in sorted(untested)}).items():
        folder = project.folder(posixpath.dirname(target))
        with project.skipping_if_broken(folder):
            whole = _check(project, folder, target, reachable([target], lambda name: named.get(name, [])))
            # A solution inside the folder of another is often that of a library which was copied in.
            is_inner = any(each.folder != folder.path and is_within(folder.path, each.folder) for each in found)
            found += _in_parts(project, replace(whole, is_guess=is_inner and target in solutions), suites)
    if solutions and not (folder := project.folder(posixpath.dirname(solutions[0]))).path.count("/"):
        with project.skipping_if_broken(folder):
            suite = _check(project, folder, solutions[0], reachable(solutions[:1], lambda name: named.get(name, [])))
            found.append(_as_build(suite))
    return found


def plain_form(project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
    """Cake's or Nuke's target for the tests stands for the main solution, as does `dotnet test` far from any."""
    is_target = _BUILD_PROGRAM.match(" ".join(words)) and any(map(_TARGET_OF_TESTS.fullmatch, words))
    is_adrift = list(words[:2]) == ["dotnet", "test"] and not any(map(_MAY_BE_A_TARGET.fullmatch, words))
    is_adrift = is_adrift and not any(_targets_at(project, folder, word) for word in [".", *words[2:]])
    if not is_target and not is_adrift:
        return folder, words
    main = next((each for each in find_checks(project) if is_within(each.folder, folder)), None)
    if not main:
        return folder, words
    solutions = [posixpath.basename(name) for name in _targets_at(project, main.folder, ".")]
    named = [word for word in main.words if word in solutions] or solutions
    command = ["dotnet", "test"]
    if solutions[1:]:
        command = _command_for(project, project.folder(main.folder), join(main.folder, named[0]))
    return main.folder, [*command, *(words[2:] if is_adrift else ())]


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    """CI's command less the test projects that are unfit for a stop. A filter most often leaves those out already."""
    if check.kind not in ("tests", "check") or not re.search(_RUNS_TESTS, text):
        return None
    missing = project.missing_program(project.folder(check.folder), "dotnet")
    check = replace(check, obstacle=check.obstacle or missing, shares_files=True)
    is_direct = list(check.words[:2]) == ["dotnet", "test"]
    line = next(line for line in text.splitlines() if re.search(_RUNS_TESTS, line))
    word, suites = _target_in(project, check.folder, check.words[2:] if is_direct else line.split())
    if _ASKS_FOR_A_DATABASE.search(line):
        return replace(check, obstacle=DATABASE_CAUTION)
    if "--filter" in text and not _ASKS_FOR_UNFIT_TESTS.search(text):
        return replace(check, obstacle=_against_chosen_class(project, line, suites) or check.obstacle)
    needs = [need for name in suites if (need := need_of(project, name))]
    if not needs:
        return check
    if len(needs) == len(suites) or not is_direct:
        return replace(check, obstacle=needs[0])
    options = [each for each in check.words[2:] if each != word and each not in _NAMES_THE_TARGET]
    return _without_unfit(project, check, suites, options)


def _against_chosen_class(project: Project, line: str, suites: list[str]) -> str | None:
    """A filter that names a class or a method sets it apart, most often for what it needs."""
    chosen = _CHOSEN_NAME.search(line)
    names = set(chosen[1].split(".")) if chosen else set()
    for suite in suites if names else ():
        classes = names.difference(re.split("[/.]", suite))  # the others are namespaces
        if any(posixpath.basename(path).partition(".")[0] in classes for path in sources_of(project, suite)):
            return need_of(project, suite) or "it runs only a few of the tests, which CI keeps apart"
    return None


def _targets_at(project: Project, folder: str, word: str) -> list[str]:
    root, path = project.folder(""), join(folder, word.strip("\"'"))
    return [name for name in (path, *project.directly_in(path)) if _TARGET.search(name) and root.has(name)]


def _target_in(project: Project, folder: str, words: Sequence[str]) -> tuple[str | None, list[str]]:
    """The word that says what to test, and the test projects in that."""
    root = project.folder("")
    word = next((word for word in words if _targets_at(project, folder, word)), None)
    targets = _targets_at(project, folder, word or ".")[:1]
    names = [name for each in targets for name in ([each] if each.endswith(PROJECTS) else projects_in(root, each))]
    return word, [name for name in names if name.isprintable() and root.has(name) and is_test_project(root, name)]


def _in_parts(project: Project, whole: FoundCheck, suites: list[str]) -> Iterator[FoundCheck]:
    needs = {name: need for name in suites if (need := need_of(project, name))}
    if not needs:
        yield whole
    elif len(needs) == len(suites):
        yield replace(whole, obstacle=needs[suites[0]])
    else:
        if expression := _own_filter(project, needs):
            yield replace(whole, words=[*whole.words, "--filter", expression])
        else:
            yield _without_unfit(project, whole, suites, whole.needed)
        for name, need in needs.items():
            words = [*_command_for(project, project.folder(whole.folder), name), *whole.needed]
            yield replace(whole, words=words, obstacle=need, stands_apart=True)


def _own_filter(project: Project, needs: dict[str, str]) -> str | None:
    """The categories that the project's scripts leave out, if each unfit project has tests of one."""
    root = project.folder("")
    scripts = "\n".join(root.glance(name) for name in project.directly_in("") if name.endswith(_SCRIPTS))
    categories = dict.fromkeys(_LEFT_OUT_CATEGORY.findall(scripts))
    if not categories or NEEDS_WINDOWS in needs.values():
        return None
    marked = re.compile(rf'["\[](?:{"|".join(name for _, name in categories)})["\]]')
    if all(any(marked.search(root.glance(path)) for path in sources_of(project, name)) for name in needs):
        return "&".join(f"{key}!={name}" for key, name in categories)
    return None


def _without_unfit(project: Project, check: FoundCheck, suites: list[str], options: Sequence[str]) -> FoundCheck:
    folder, words = project.folder(check.folder), list[str]()
    for name in suites:
        if not need_of(project, name):
            needed = [option for option in _needed(project, folder, [name]) if option not in options]
            words += [Unquoted("&&"), *_command_for(project, folder, name), *needed, *options]
    return replace(check, words=words[1:], is_judged=True)


def _as_build(suite: FoundCheck) -> FoundCheck:
    words = ["dotnet", "build", *(word for word in suite.words[2:] if word.endswith(SOLUTIONS))]
    if suite.needed:
        words += ["-c", "Release"]  # there CSharpier checks the format, and rewrites nothing
    return replace(suite, kind="types", words=words, run_pattern=None, is_last_resort=True)


def _check(project: Project, folder: Folder, target: str, built: list[str]) -> FoundCheck:
    words = ["dotnet", "test"]
    if len(list(filter(_TARGET.search, project.directly_in(folder.path)))) > 1:  # it refuses to choose
        words = _command_for(project, folder, target)
    needed = _needed(project, folder, built)
    obstacle = project.missing_program(folder, "dotnet")
    depends_on = sorted({posixpath.dirname(name) for name in built})
    words += needed
    return FoundCheck("tests", "dotnet", folder.path, words, {}, depends_on, obstacle, _RUNS_TESTS, needed=needed)


def _command_for(project: Project, folder: Folder, target: str) -> list[str]:
    path = posixpath.relpath(f"/{target}", f"/{folder.path}")
    if any("Microsoft.Testing.Platform" in outer.glance("global.json") for outer in project.at_and_above(folder)):
        return ["dotnet", "test", "--solution" if target.endswith(SOLUTIONS) else "--project", path]
    return ["dotnet", "test", path]


def _needed(project: Project, folder: Folder, targets: list[str]) -> list[str]:
    root = project.folder("")
    built = reachable(targets, lambda name: projects_in(root, name))
    shared = [join(outer.path, "Directory.Build.props") for outer in project.at_and_above(folder)]
    if any("csharpier.msbuild" in root.glance(name).lower() for name in (*built, *shared)):
        return ["-p:CSharpier_Bypass=true"]  # it formats the source during a build
    return []
