"""Where a CMake project is built: by one of its presets, or in a folder that git ignores."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from oracle_hook.folder import Folder, Table, as_list, join, section, sections, strings
from oracle_hook.languages.project import Project
from oracle_hook.text import regex
from oracle_hook.workspace.git import Git, GitFailed

_PRESETS = "CMakePresets.json"
_BUILD_FOLDERS = ("build", "_build", "cmake-build-debug", "cmake-build", "out/build", ".build")
_SPECIAL_PRESET = regex(r"(?i)san\b|sanit|cov|fuzz|bench|tidy|valgrind|cross|win|msvc|mac|android|ios|wasm|e2e|\ball\b")
_INSTALLS_PACKAGES = regex(r"(?i)AUTO_INSTALL\W+(?:true|on)\b")
_EVERYDAY_PRESET = regex(r"(?i)default|dev|debug")


class Build(NamedTuple):
    folder: str  # relative to the source
    configure: list[str]
    build: list[str]
    test: list[str]


def in_a_folder(project: Project, source: Folder) -> Build:
    """One that is configured already needs no full build. It must hold no file of the project."""
    taken = project.files_in(source)
    free = [name for name in _BUILD_FOLDERS if not source.has(name) and not _holds_any(name, taken)]
    configured = [name for name in free if _home_of(source, name) == os.path.realpath(source.location)]
    unused = [name for name in free if not _home_of(source, name)]
    name = [*configured, *(name for name in unused if _is_ignored(source, name)), *unused, "build-checks"][0]
    return Build(name, ["cmake", "-S", ".", "-B", name], ["cmake", "--build", name], ["ctest", "--test-dir", name])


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


def hiding(source: Folder, build: str) -> list[str]:
    """The steps that make a build folder ignore itself, where git would list its files."""
    if source.resolve(build) is None or _is_ignored(source, build):
        return []
    return [shlex.join(["mkdir", "-p", build]), f"echo '*' > {shlex.quote(f'{build}/.gitignore')}"]


def by_preset(source: Folder, ci: str, followed: str) -> Build | None:
    """With an everyday preset that this machine can use, and whose folder is known."""
    presets = source.json(_PRESETS)
    builds: dict[tuple[int, ...], Build] = {}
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
        is_new, is_everyday = not _home_of(source, folder), _EVERYDAY_PRESET.search(name)
        rank = (is_new, name != followed, not own, not is_in_ci, not is_everyday, len(builds))
        builds[rank] = Build(folder, ["cmake", "--preset", name], build, test)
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
