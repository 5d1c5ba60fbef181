"""One check for each CMake project. It configures and builds first, since ctest would run an old binary."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from oracle_hook.folder import Folder, Table, as_list, join, section, sections, strings
from oracle_hook.languages.project import FoundCheck, Project, foreign_part
from oracle_hook.text import regex
from oracle_hook.workspace.git import Git, GitFailed

MANIFEST = "CMakeLists.txt"
_PRESETS = "CMakePresets.json"
_RUNS_TESTS = r"\bctest\b"
_JOBS = ("--parallel", "4")  # with no number, make starts every job at once
_BUILD_FOLDERS = ("build", "_build", "cmake-build-debug", "cmake-build", "out/build", ".build")
_COMMENT = regex(r"(?m)^[ \t]*#.*")
_ADDS_TESTS = regex(r"(?i)\b(\w*add_tests?|\w+_discover_tests|enable_testing)\s*\(|\binclude\s*\(\s*CTest\s*\)")
_OWN_TARGET = regex(r"(?i)\badd_custom_target\s*\(\s*(?-i:(check|test))[\s)]")
_OPTION = regex(r'(?i)\boption\s*\(\s*(\w+)\s+"[^"]{0,500}"\s*(?:OFF\s*)?\)')
_TEST_OPTION = regex(r"(?i)(?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|(?:[a-z0-9]+_)?TESTS?")
_SPECIAL_PRESET = regex(r"(?i)san\b|sanit|cov|fuzz|bench|tidy|valgrind|cross|win|msvc|mac|android|ios|wasm|e2e")
_EVERYDAY_PRESET = regex(r"(?i)default|dev|debug")


class _Build(NamedTuple):
    folder: str  # relative to the source
    configure: list[str]
    build: list[str]
    test: list[str]


def find_checks(project: Project) -> list[FoundCheck]:
    found = []
    # A CMakeLists.txt below another is a part of that project.
    for folder in project.packages([MANIFEST], nested=False):
        with project.skipping_if_broken(folder):
            if re.search(r"(?i)\bproject\s*\(", folder.text(MANIFEST)) and (check := _check(project, folder)):
                found.append(check)
    return found


def _check(project: Project, folder: Folder) -> FoundCheck | None:
    names = [name for name in project.files_in(folder) if name.endswith((MANIFEST, ".cmake"))]
    text = _COMMENT.sub("", "\n".join(folder.glance(name) for name in names if not foreign_part(name)))
    has_ctest, target = _ADDS_TESTS.search(text), _OWN_TARGET.search(text)
    has_tests = bool(has_ctest or target)
    if not has_tests and (folder.path or folder.first_of("pyproject.toml", "setup.py", "package.json", "Cargo.toml")):
        return None  # most likely native code that another build drives, with settings of its own
    build = _by_preset(folder) or _in_a_folder(project, folder)
    switches = [f"-D{name}=ON" for name in dict.fromkeys(_OPTION.findall(text)) if _TEST_OPTION.fullmatch(name)]
    steps = [[*build.configure, *switches], [*build.build, *_JOBS]]
    # A target of the project's own is the only one that builds tests which are left out of `all`.
    if target and (not has_ctest or "EXCLUDE_FROM_ALL" in text):
        steps.append([*build.build, *_JOBS, "--target", target[1]])
    elif has_ctest:
        steps.append([*build.test, "--output-on-failure"])
    *before, words = steps
    return FoundCheck(
        "tests" if has_tests else "types",
        "ctest" if has_tests else "cmake",
        folder.path,
        words,
        before=[*_hiding(folder, build.folder), *map(shlex.join, before)],
        obstacle=project.missing_program(folder, "cmake"),
        run_pattern=_RUNS_TESTS if has_tests else None,
    )


def _in_a_folder(project: Project, source: Folder) -> _Build:
    """One that is configured already needs no full build. It must hold no file of the project."""
    taken = project.files_in(source)
    free = [name for name in _BUILD_FOLDERS if not source.has(name) and not _holds_any(name, taken)]
    configured = [name for name in free if _home_of(source, name) == os.path.realpath(source.location)]
    unused = [name for name in free if not _home_of(source, name)]
    name = [*configured, *(name for name in unused if _is_ignored(source, name)), *unused, "build-checks"][0]
    return _Build(name, ["cmake", "-S", ".", "-B", name], ["cmake", "--build", name], ["ctest", "--test-dir", name])


def _holds_any(folder: str, files: list[str]) -> bool:
    """Where git lists a cache, the folder is a build that nobody told it to ignore."""
    return f"{folder}/CMakeCache.txt" not in files and any(file.startswith(f"{folder}/") for file in files)


def _home_of(source: Folder, build: str) -> str | None:
    """The source for which this folder was configured."""
    home = re.search(r"(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=(.*?)\r?$", source.glance(f"{build}/CMakeCache.txt"))
    return os.path.realpath(home[1]) if home else None


def _is_ignored(source: Folder, build: str) -> bool:
    """By a rule outside it. A `.gitignore` inside goes when the folder does."""
    try:
        asked = Git(str(source.location), "--no-literal-pathspecs", "check-ignore", "-v", f"./{build}/CMakeFiles.txt")
        rule = os.fsdecode(asked.output(may_find_nothing=True))
    except GitFailed:
        return False
    return bool(rule) and f"{build}/.gitignore:" not in rule and ":!" not in rule


def _hiding(source: Folder, build: str) -> list[str]:
    """The steps that make a build folder ignore itself, where git would list its files."""
    if source.resolve(build) is None or _is_ignored(source, build):
        return []
    return [shlex.join(["mkdir", "-p", build]), f"echo '*' > {shlex.quote(f'{build}/.gitignore')}"]


def _by_preset(source: Folder) -> _Build | None:
    """With an everyday preset that this machine can use, and whose folder is known."""
    presets = source.json(_PRESETS)
    builds: dict[tuple[int, ...], _Build] = {}
    for preset in _usable(presets, "configurePresets"):
        name = preset["name"]
        folder = str(preset.get("binaryDir", "")).replace("${sourceDir}", ".").replace("${presetName}", name)
        folder = join("", folder)
        is_special = _SPECIAL_PRESET.search(name) or re.search("Visual Studio|Xcode", str(preset.get("generator")))
        if not folder or "$" in folder or is_special:
            continue
        build, test = ["cmake", "--build", folder], ["ctest", "--test-dir", folder]
        if own := _preset_for(presets, "buildPresets", name):
            build = ["cmake", "--build", "--preset", own]
        if own := _preset_for(presets, "testPresets", name):
            test = ["ctest", "--preset", own]
        rank = (not _home_of(source, folder), not own, not _EVERYDAY_PRESET.search(name), len(builds))
        builds[rank] = _Build(folder, ["cmake", "--preset", name], build, test)
    return builds[min(builds)] if builds else None


def _preset_for(presets: Table, kind: str, configure: str) -> str | None:
    """One that names targets may leave the tests unbuilt."""
    own = (each for each in _usable(presets, kind) if each.get("configurePreset") == configure)
    return next((each["name"] for each in own if not each.get("targets")), None)


def _usable(presets: Table, kind: str) -> Iterator[Table]:
    """Each with what it inherits."""
    by_name = {each["name"]: each for each in sections(presets.get(kind)) if isinstance(each.get("name"), str)}
    for name, preset in by_name.items():
        if preset.get("hidden"):
            continue
        whole: dict[str, object] = {}
        waiting, seen = [name], set()
        while waiting:
            if (current := waiting.pop(0)) not in seen:
                seen.add(current)
                whole = {**by_name.get(current, {}), **whole}
                waiting[:0] = strings(as_list(by_name.get(current, {}).get("inherits")))
        if _holds_here(section(whole, "condition")):
            yield whole


def _holds_here(condition: Table) -> bool:
    """Only a comparison with the system's name is understood."""
    if not condition:
        return True
    sides = {str(condition.get(side)).replace("${hostSystemName}", os.uname().sysname) for side in ("lhs", "rhs")}
    return condition.get("type") == ("equals" if len(sides) == 1 else "notEquals") and "$" not in "".join(sides)
