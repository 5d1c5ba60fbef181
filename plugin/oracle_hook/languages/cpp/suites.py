"""The options and the steps that run a CMake project's tests: as CI has them, or else as its CMake files suggest."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from oracle_hook.folder import join
from oracle_hook.languages.cpp.builds import Build
from oracle_hook.languages.cpp.recipes import SPECIAL_TESTS, Recipe
from oracle_hook.languages.project import outermost
from oracle_hook.text import regex

MANIFEST = "CMakeLists.txt"
JOBS = ("--parallel", "4")  # with no number, make starts every job at once
THIRD_PARTY = regex(r"(?i)(?:.*?/)??(?:contrib|vendor(?:ed)?|(?:third|3rd)[_-]?party|extern(?:als?)?|deps)(?=/)")
ADDS_TESTS = regex(r"(?i)\b(\w*add_tests?|\w+_discover_tests|enable_testing)\s*\(|\binclude\s*\(\s*CTest\s*\)")
_ENABLES_TESTS = regex(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*(?:CTest|KDECMakeSettings)\b")
_TARGET = regex(r"(?i)\badd_custom_target\s*\(\s*([\w-]+)(?![^\s)])([^)]{0,1000})")
_SUITE_TARGET = regex(r"(?:(?:run|all|unit)[_-]?)*tests?")
_BUILDING_TARGET = regex(r"(?:(?:build|all|unit)[_-]?)*tests")
_TESTS_LEFT_OUT = regex(r"(?i)\badd_(?:executable|subdirectory)\s*\(\s*(?![^\s)]*g(?:oogle)?test)"
                        r"[^\s)]{0,100}test[^)]{0,100}EXCLUDE_FROM_ALL")  # fmt: skip
_GUARD = regex(r"(?i)\bif\s*\(\s*(\w{0,60}test\w{0,60})\s*\)[^#]{0,200}?"
               r"(?:enable_testing|add_subdirectory\s*\(\W*\w*test)")  # fmt: skip
_OFF = r"(?:OFF|FALSE|NO|0)"
_OPTION = regex(rf'(?i)\boption\s*\(\s*(\w+)\s+"[^"]{{0,500}}"\s*(?:{_OFF}\s*)?\)')
_TEST_OPTION = regex(r"(?i)(?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|(?:[a-z0-9]+_)?TESTS?")
_MOST_TEST_FOLDERS = 4
_PROGRAM = regex(r"(?i)\badd_executable\s*\(\s*([\w-]+)")
_BESIDE_THE_SOURCE = regex(r"OUTPUT_(?:DIRECTORY|PATH)\W+\w+_SOURCE_DIR\}/(\w+)")


def options_of(recipe: Recipe, text: str) -> list[str]:
    """CI's, where the project reads them, and those that switch the everyday tests on."""
    off = _OPTION.findall(text)
    if recipe.may_test:  # one that nothing here reads is for the tests of a library that is built along
        off = [name for name in off if text.count(name) > 1]
    guards = [name for name in _GUARD.findall(text) if name in off and not SPECIAL_TESTS.search(name)]
    options = dict.fromkeys([*filter(_TEST_OPTION.fullmatch, off), *guards], True)
    for name, value in recipe.options.items():
        is_default = value and re.search(rf'(?i)\boption\s*\(\s*{name}\s+"[^"]*"\s+ON\b', text)
        is_extra = value and "TEST" not in name.upper() and _needs_a_package(name, text)
        if re.search(rf"\b{name}\b", text) and not is_default and not is_extra:
            options[name] = value
    return [f"-D{name}={'ON' if value else 'OFF'}" for name, value in options.items()]


def _needs_a_package(option: str, text: str) -> bool:
    """CI installs what an optional feature needs, and a developer seldom has all of that."""
    guard = rf"(?ims)^([ \t]*)if\s*\([^)]{{0,200}}\b{option}\b(.{{0,3000}}?)^\1endif\b"
    return any(re.search(r"(?i)\b(?:find|pkg)_\w+\s*\(", block) for _, block in re.findall(guard, text))


def steps_of(recipe: Recipe, build: Build, texts: dict[str, str]) -> list[list[str]]:
    """Those after the build of `all`. Empty if no way to run tests is known."""
    text = "\n".join(texts.values())
    bodies = {name: body for name, body in _TARGET.findall(text) if not SPECIAL_TESTS.search(name)}
    targets = list(dict.fromkeys(recipe.targets))
    if "test" in targets and "test" not in bodies:  # CMake's own name for ctest
        targets.remove("test")
    suites = [name for name in targets if name in ("check", "test") or "COMMAND" in bodies.get(name, "")]
    programs = list(_programs(recipe, build, text))
    # Only a program that is left out of `all` needs a step of its own.
    in_all = [] if "EXCLUDE_FROM_ALL" in text else _PROGRAM.findall(text)
    made = _made(build, [name for name in targets if name not in in_all])
    folders = _test_folders(texts)
    has_ctests = bool(ADDS_TESTS.search(text))  # many a CI runs ctest where there is nothing to find
    if recipe.ctests and has_ctests and "check" not in targets:
        filters = next(iter(recipe.ctests.values()))
        ctests = _ctests(build, folders if "" in recipe.ctests else list(recipe.ctests), filters)
        return [*(made or _made(build, _builders(text, bodies))), *ctests]
    if suites or programs:
        return [*made, *programs]
    if made and has_ctests:
        return [*made, *_ctests(build, folders)]
    return _guessed(build, text, bodies, folders)


def _made(build: Build, targets: Sequence[str]) -> list[list[str]]:
    return [[*build.build, *JOBS, "--target", name] for name in targets]


def _ctests(build: Build, folders: Sequence[str], filters: Sequence[str] = ()) -> list[list[str]]:
    starts = [["ctest", "--test-dir", join(build.folder, path)] for path in folders] or [build.test]
    return [[*start, "--output-on-failure", "--no-tests=error", *filters] for start in starts]


def _programs(recipe: Recipe, build: Build, text: str) -> Iterator[list[str]]:
    """The test programs that CI starts, at their place in our build. CMake may put them among the sources."""
    known = [*_PROGRAM.findall(text), *recipe.targets]
    for path in dict.fromkeys(join(command.folder, command.words[0]) for command in recipe.programs):
        if posixpath.basename(path) not in known or SPECIAL_TESTS.search(path) or re.search("Debug|Release", path):
            continue
        if path.partition("/")[0] in _BESIDE_THE_SOURCE.findall(text):
            yield [path]
        elif inner := recipe.inside(path):
            yield [join(build.folder, inner)]


def _builders(text: str, bodies: dict[str, str]) -> list[str]:
    return list(filter(_BUILDING_TARGET.fullmatch, bodies))[:1] if _TESTS_LEFT_OUT.search(text) else []


def _guessed(build: Build, text: str, bodies: dict[str, str], folders: list[str]) -> list[list[str]]:
    """Only a target of the project's own builds the tests that are left out of `all`."""
    usual = [name for name in bodies if name in ("check", "test")]
    if not ADDS_TESTS.search(text):
        named = [name for name in filter(_SUITE_TARGET.fullmatch, bodies) if "COMMAND" in bodies[name]]
        return _made(build, (usual or named)[:1])
    if usual and "EXCLUDE_FROM_ALL" in text:
        return _made(build, usual[:1])
    ctests = _ctests(build, folders)
    if not _TESTS_LEFT_OUT.search(text):
        return ctests
    if builders := _builders(text, bodies):
        return [*_made(build, builders), *ctests]
    return _made(build, [name for name, body in bodies.items() if "ctest" in body.lower()][:1]) or ctests


def _test_folders(texts: dict[str, str]) -> list[str]:
    """Where testing is enabled only below the top, ctest finds no test from the top. Empty if it does find them."""
    names = [name for name, text in texts.items() if _ENABLES_TESTS.search(text) and not THIRD_PARTY.match(name)]
    if any(not name.endswith(f"/{MANIFEST}") for name in names):
        return []
    paths = [path for path in map(posixpath.dirname, names) if not SPECIAL_TESTS.search(path)]
    return outermost(paths)[:_MOST_TEST_FOLDERS]
