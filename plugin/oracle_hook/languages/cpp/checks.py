"""One check for each CMake project. It configures and builds first, since ctest would run an old binary."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from oracle_hook.folder import Folder, Table, as_list, join, section, sections, strings
from oracle_hook.languages.ci_text import ci_text
from oracle_hook.languages.cpp import Cpp
from oracle_hook.languages.project import FoundCheck, Project, Unquoted, foreign_part, is_within
from oracle_hook.text import regex
from oracle_hook.workspace.git import Git, GitFailed

MANIFEST = "CMakeLists.txt"
_PRESETS = "CMakePresets.json"
_RUNS_TESTS = r"\bctest\b"
_JOBS = ("--parallel", "4")  # with no number, make starts every job at once
_BUILD_FOLDERS = ("build", "_build", "cmake-build-debug", "cmake-build", "out/build", ".build")
_COMMENT = regex(r"(?m)^[ \t]*#.*")
_ADDS_TESTS = regex(r"(?i)\b(\w*add_tests?|\w+_discover_tests|enable_testing)\s*\(|\binclude\s*\(\s*CTest\s*\)")
_ENABLES_TESTS = regex(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*(?:CTest|KDECMakeSettings)\b")
_TARGET = regex(r"(?i)\badd_custom_target\s*\(\s*([\w-]+)(?![^\s)])([^)]{0,1000})")
_SUITE_TARGET = regex(r"(?:(?:run|all|unit)[_-]?)*tests?")
_BUILDING_TARGET = regex(r"(?:(?:build|all|unit)[_-]?)*tests")
_TESTS_LEFT_OUT = regex(r"(?i)\badd_(?:executable|subdirectory)\s*\(\s*(?![^\s)]*g(?:oogle)?test)"
                        r"[^\s)]{0,100}test[^)]{0,100}EXCLUDE_FROM_ALL")  # fmt: skip
_GUARD = regex(r"(?i)\bif\s*\(\s*(\w{0,60}test\w{0,60})\s*\)[^#]{0,200}?"
               r"(?:enable_testing|add_subdirectory\s*\(\W*\w*test)")  # fmt: skip
_SET_IN_CI = regex(r"-D ?(\w+)(?::BOOL)?=[\"']?(?i:on|1|true|yes)\b")
_SPECIAL_TESTS = regex(
    r"(?i)fuzz|bench|perf|cov|saniti|valgrind|memcheck|integ|e2e|gui|network|online|live|slow|long|stress|cuda|gpu"
    r"|system|extern|install|disable|skip|no_|only|g(?:oogle)?test|latest|doctest"
)
_EXCLUSION = regex(r""" (-L?E|--exclude-regex|--label-exclude)[ =]("(?:[^"$]|\$(?=["|)]))+"|'[^']+'|[\w.|-]+(?!\S))""")
_STARTED_TESTS = regex(r"(?m)^[ \t-]*(?:run: )?(?:\./)?((?:(?!Debug|Release)\w+/)+([\w-]*[tT]est[\w-]*)) *$")
_THIRD_PARTY = regex(r"(?i)(?:.*?/)??(?:contrib|vendor(?:ed)?|(?:third|3rd)[_-]?party|extern(?:als?)?|deps)(?=/)")
_OFF = r"(?:OFF|FALSE|NO|0)"
_OPTION = regex(rf'(?i)\boption\s*\(\s*(\w+)\s+"[^"]{{0,500}}"\s*(?:{_OFF}\s*)?\)')
_TEST_OPTION = regex(r"(?i)(?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|(?:[a-z0-9]+_)?TESTS?")
_SPECIAL_PRESET = regex(r"(?i)san\b|sanit|cov|fuzz|bench|tidy|valgrind|cross|win|msvc|mac|android|ios|wasm|e2e|\ball\b")
_INSTALLS_PACKAGES = regex(r"(?i)AUTO_INSTALL\W+(?:true|on)\b")
_MOST_TEST_FOLDERS = 4
_EVERYDAY_PRESET = regex(r"(?i)default|dev|debug")


class _Build(NamedTuple):
    folder: str  # relative to the source
    configure: list[str]
    build: list[str]
    test: list[str]


def find_checks(project: Project) -> list[FoundCheck]:
    found: list[FoundCheck] = []
    # A CMakeLists.txt below another is a part of that project.
    for folder in project.packages([MANIFEST], nested=False):
        with project.skipping_if_broken(folder):
            if re.search(r"(?i)\bproject\s*\(", folder.text(MANIFEST)):
                found += _checks(project, folder)
    return found


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    """Where the files for clang-format are our own choice, other projects' code is not among them."""
    *words, files = check.words
    if check.tool != "clang-format" or not files.startswith("$(git ls-files ") or re.search(r"\||:!", files):
        return None
    names = (name for name in project.files_in(project.folder(check.folder)) if name.endswith(Cpp.suffixes))
    folders = sorted({folder[0] for folder in map(_THIRD_PARTY.match, names) if folder})
    left_out = "".join(f" {shlex.quote(f':!{folder}')}" for folder in folders)
    return replace(check, words=[*words, Unquoted(f"{files[:-1]}{left_out})")])


def _checks(project: Project, folder: Folder) -> Iterator[FoundCheck]:
    names = [name for name in project.files_in(folder) if name.endswith((MANIFEST, ".cmake"))]
    texts = {name: _COMMENT.sub("", folder.glance(name)) for name in names if not foreign_part(name)}
    text = "\n".join(texts.values())
    root, ci = project.folder(""), ci_text(project)
    is_built_in_ci = bool(re.search(r"\bcmake +(?:-[SBDG]|--build|--preset|--workflow|\.)|/run-cmake@", ci))
    build = _by_preset(folder, ci) or _in_a_folder(project, folder)
    suite = _suite(build, text, ci, _test_folders(texts)) or _test_programs(build, text, ci)
    is_main = not folder.path and (is_built_in_ci or not _has_another_build(folder))
    if folder.path and not _has_another_build(root):
        is_main = bool(re.search(rf"\bcmake .*-S ?(?:\./)?{re.escape(folder.path)}/?(?!\S)", ci))
    if not suite and not is_main:
        return  # most likely native code that another build drives, with settings of its own

    def check(*steps: list[str]) -> FoundCheck:
        before = [*_hiding(folder, build.folder), *map(shlex.join, steps[:-1])]
        obstacle = project.missing_program(folder, "cmake")
        return FoundCheck("types", "cmake", folder.path, steps[-1], before=before, obstacle=obstacle)

    configure, compile = [*build.configure, *_switches(text, ci)], [*build.build, *_JOBS]
    if not suite:
        yield check(configure, compile)
        return
    yield replace(check(configure, compile, *suite), kind="tests", tool="ctest", run_pattern=_RUNS_TESTS)
    if is_main and (is_built_in_ci or not ci):
        yield replace(check(configure, compile), tool="ctest", is_last_resort=True)


def _has_another_build(folder: Folder) -> bool:
    """A pyproject.toml may only hold the settings of tools."""
    is_python = re.search(r"(?m)^\[(?:build-system|project)\]", folder.glance("pyproject.toml"))
    return bool(is_python or folder.first_of("setup.py", "package.json", "Cargo.toml"))


def _test_folders(texts: dict[str, str]) -> list[str]:
    """Where testing is enabled only below the top, ctest finds no test from the top. Empty if it does find them."""
    names = [name for name, text in texts.items() if _ENABLES_TESTS.search(text) and not _THIRD_PARTY.match(name)]
    if any(not name.endswith(f"/{MANIFEST}") for name in names):
        return []
    paths = [path for path in map(posixpath.dirname, names) if not _SPECIAL_TESTS.search(path)]
    topmost = [path for path in paths if not any(path != other and is_within(path, other) for other in paths)]
    return topmost[:_MOST_TEST_FOLDERS]


def _suite(build: _Build, text: str, ci: str, folders: list[str]) -> list[list[str]]:
    """The steps after the build. Only a target of the project's own builds the tests that are left out of `all`."""
    targets = {name: body for name, body in _TARGET.findall(text) if not _SPECIAL_TESTS.search(name)}
    usual = [name for name in targets if name in ("check", "test")]

    def made(names: list[str]) -> list[list[str]]:
        return [[*build.build, *_JOBS, "--target", name] for name in names[:1]]

    if not _ADDS_TESTS.search(text):
        return made(usual or [name for name in filter(_SUITE_TARGET.fullmatch, targets) if "COMMAND" in targets[name]])
    is_made_in_ci = folders and re.search(r"(?:--target|-t|make|ninja) check(?![\w-])", ci)
    if usual and ("EXCLUDE_FROM_ALL" in text or is_made_in_ci):
        return made(usual)
    starts = [["ctest", "--test-dir", join(build.folder, path)] for path in folders] or [build.test]
    ctests = [[*start, "--output-on-failure", "--no-tests=error", *_exclusions(ci)] for start in starts]
    if not _TESTS_LEFT_OUT.search(text):
        return ctests
    if builders := list(filter(_BUILDING_TARGET.fullmatch, targets)):
        return [*made(builders), *ctests]
    return made([name for name, body in targets.items() if "ctest" in body.lower()]) or ctests


def _exclusions(ci: str) -> list[str]:
    """Where every ctest of CI leaves tests out, those of the first."""
    runs = [_EXCLUSION.findall(line) for line in re.findall(r"(?<![\w/-])ctest +-.*", ci)]
    return [word.strip("\"'") for pair in runs[0] for word in pair] if runs and all(runs) else []


def _test_programs(build: _Build, text: str, ci: str) -> list[list[str]]:
    """Those that ctest does not know, and that CI starts. CMake may be told to put them among the sources."""
    programs = re.findall(r"(?i)\badd_executable\s*\(\s*([\w-]+)", text)
    paths = dict.fromkeys(path for path, name in _STARTED_TESTS.findall(ci) if name in programs)
    beside = re.findall(r"OUTPUT_(?:DIRECTORY|PATH)\W+\w+_SOURCE_DIR\}/(\w+)", text)
    builds = ["build", *re.findall(r"(?:-B ?|--build )(?:\./)?(\w+)", ci)]
    steps = []
    for top, _, rest in (path.partition("/") for path in paths if not _SPECIAL_TESTS.search(path)):
        if top in (*beside, *builds):
            steps.append([f"{top if top in beside else build.folder}/{rest}"])
    return steps


def _switches(text: str, ci: str) -> list[str]:
    """The options that switch the everyday tests on: by their names, by what they guard, or as CI sets them."""
    off = _OPTION.findall(text)
    if re.search(_RUNS_TESTS, ci):  # one that nothing here reads is for the tests of a library that is built along
        off = [name for name in off if name in ci or text.count(name) > 1]
    guards = [name for name in _GUARD.findall(text) if name in off]
    set_in_ci = [name for name in dict.fromkeys(_SET_IN_CI.findall(ci)) if re.search(rf"\b{name}\b", text)]
    of_ci = [name for name in set_in_ci if "TEST" in name.upper() or (name in off and _adds_tests(name, text, ci))]
    of_ci = [name for name in of_ci if not re.search(rf'(?i)\boption\s*\(\s*{name}\s+"[^"]*"\s+ON\b', text)]
    names = [
        *filter(_TEST_OPTION.fullmatch, off),
        *(name for name in guards + of_ci if not _SPECIAL_TESTS.search(name)),
    ]
    return [f"-D{name}=ON" for name in dict.fromkeys(names)]


def _adds_tests(option: str, text: str, ci: str) -> bool:
    """Whether it is a feature that CI never goes without, that has tests, and that needs no other package."""
    guard = rf"(?ims)^([ \t]*)if\s*\(\s*{option}\s*\)(.{{0,3000}}?)^\1endif\b"
    blocks = " ".join(block for _, block in re.findall(guard, text))
    is_always_on = not re.search(rf"(?i)-D ?{option}(?::BOOL)?=\W?{_OFF}\b", ci)
    return is_always_on and bool(_ADDS_TESTS.search(blocks)) and not re.search(r"(?i)\b(?:find|pkg)_\w+\s*\(", blocks)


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


def _by_preset(source: Folder, ci: str) -> _Build | None:
    """With an everyday preset that this machine can use, and whose folder is known."""
    presets = source.json(_PRESETS)
    builds: dict[tuple[int, ...], _Build] = {}
    for preset in _usable(presets, "configurePresets"):
        name = preset["name"]
        folder = str(preset.get("binaryDir", "")).replace("${sourceDir}", ".").replace("${presetName}", name)
        folder = join("", folder)
        is_special = _SPECIAL_PRESET.search(name) or re.search("Visual Studio|Xcode", str(preset.get("generator")))
        if not folder or "$" in folder or is_special or _INSTALLS_PACKAGES.search(str(preset.get("cacheVariables"))):
            continue
        build, test = ["cmake", "--build", folder], ["ctest", "--test-dir", folder]
        if own := _preset_for(presets, "buildPresets", name):
            build = ["cmake", "--build", "--preset", own]
        if own := _preset_for(presets, "testPresets", name):
            test = ["ctest", "--preset", own]
        is_in_ci = re.search(rf"(?i)preset\W+{re.escape(name)}(?![\w-])", ci)
        rank = (not _home_of(source, folder), not own, not is_in_ci, not _EVERYDAY_PRESET.search(name), len(builds))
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
                parent = by_name.get(current, {})
                variables = {**section(parent, "cacheVariables"), **section(whole, "cacheVariables")}
                whole = {**parent, **whole, "cacheVariables": variables}
                waiting[:0] = strings(as_list(parent.get("inherits")))
        if _holds_here(section(whole, "condition")):
            yield whole


def _holds_here(condition: Table) -> bool:
    """Only a comparison with the system's name is understood."""
    if not condition:
        return True
    sides = {str(condition.get(side)).replace("${hostSystemName}", os.uname().sysname) for side in ("lhs", "rhs")}
    return condition.get("type") == ("equals" if len(sides) == 1 else "notEquals") and "$" not in "".join(sides)
