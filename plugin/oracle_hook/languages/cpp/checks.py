"""One check for each CMake project. It configures and builds first, since ctest would run an old binary."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from oracle_hook.folder import Folder
from oracle_hook.languages.ci_text import ci_text
from oracle_hook.languages.cpp import Cpp
from oracle_hook.languages.cpp.builds import by_preset, hiding, in_a_folder
from oracle_hook.languages.cpp.recipes import recipe_of
from oracle_hook.languages.cpp.suites import ADDS_TESTS, JOBS, MANIFEST, THIRD_PARTY, options_of, steps_of
from oracle_hook.languages.project import FoundCheck, Project, Unquoted, foreign_part
from oracle_hook.text import regex

_RUNS_TESTS = r"\bctest\b"
_COMMENT = regex(r"(?m)^[ \t]*#.*")


def find_checks(project: Project) -> list[FoundCheck]:
    found: list[FoundCheck] = []
    # A CMakeLists.txt below another is a part of that project.
    for folder in project.packages([MANIFEST], nested=False):
        with project.skipping_if_broken(folder):
            if re.search(r"(?i)\bproject\s*\(", folder.text(MANIFEST)):
                found += _checks(project, folder)
    return found


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    if check.words[0] == "ctest" and not ADDS_TESTS.search("\n".join(_texts(project, project.folder("")).values())):
        return replace(check, obstacle="no CMake file of the project adds a test")
    return _without_foreign_code(project, check)


def _without_foreign_code(project: Project, check: FoundCheck) -> FoundCheck | None:
    """Where the files for clang-format are our own choice, other projects' code is not among them."""
    *words, files = check.words
    if check.tool != "clang-format" or not files.startswith("$(git ls-files ") or re.search(r"\||:!", files):
        return None
    names = (name for name in project.files_in(project.folder(check.folder)) if name.endswith(Cpp.suffixes))
    folders = sorted({folder[0] for folder in map(THIRD_PARTY.match, names) if folder})
    left_out = "".join(f" {shlex.quote(f':!{folder}')}" for folder in folders)
    return replace(check, words=[*words, Unquoted(f"{files[:-1]}{left_out})")])


@lru_cache(maxsize=8)
def _texts(project: Project, folder: Folder) -> dict[str, str]:
    names = [name for name in project.files_in(folder) if name.endswith((MANIFEST, ".cmake"))]
    return {name: _COMMENT.sub("", folder.glance(name)) for name in names if not foreign_part(name)}


def _checks(project: Project, folder: Folder) -> Iterator[FoundCheck]:
    texts = _texts(project, folder)
    text = "\n".join(texts.values())
    root, ci = project.folder(""), ci_text(project)
    is_built_in_ci = bool(re.search(r"\bcmake +(?:-[SBDG]|--build|--preset|--workflow|\.)|/run-cmake@", ci))
    recipe = recipe_of(project, folder.path)
    build = by_preset(folder, ci, recipe.preset) or in_a_folder(project, folder)
    suite = steps_of(recipe, build, texts)
    is_main = not folder.path and (is_built_in_ci or not _has_another_build(folder))
    if folder.path and not _has_another_build(root):
        is_main = bool(re.search(rf"\bcmake .*-S ?(?:\./)?{re.escape(folder.path)}/?(?!\S)", ci))
    if not suite and not is_main:
        return  # most likely native code that another build drives, with settings of its own

    def check(*steps: list[str]) -> FoundCheck:
        before = [*hiding(folder, build.folder), *map(shlex.join, steps[:-1])]
        obstacle = project.missing_program(folder, "cmake")
        return FoundCheck("types", "cmake", folder.path, steps[-1], before=before, obstacle=obstacle)

    configure, compile = [*build.configure, *options_of(recipe, text)], [*build.build, *JOBS]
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
