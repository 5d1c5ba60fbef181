"""Checks that read files which the project lacks. Without their build they are red, or judge the code as it was."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import filter as matching
from functools import lru_cache
from itertools import pairwise

from oracle_hook.commands.scripts import MANIFEST
from oracle_hook.commands.shell import simple_words
from oracle_hook.detect.calls import Call
from oracle_hook.detect.cautions import caution_in_command, settings_in
from oracle_hook.errors import Refusal
from oracle_hook.folder import is_inside, join, section
from oracle_hook.languages.project import FoundCheck, Project, foreign_part, is_within
from oracle_hook.text import regex

_BUILDS = regex(r"build|compile|generat|codegen|prepare|bundle|\btsc\b|\bsync\b|\bcopy\b|\bcp\b|\bmake\b")
MAKES_FILES = regex(r"build|compile|generat|codegen|bundle(?! exec)|download-artifact| pre(?:test|lint)$")
_IN_A_BUILD_FOLDER = regex(r"(?:[\w.@-]+/)*?(?:dist|out|build|lib|\.build|pkg|cmake[.-][\w.]+)(?=/|$)")
_GIVES_A_PLACE = regex(r"-[oB]|--?(?:out|cache|cover|report|ignore|exclude|test-dir|build)[^=]*", re.IGNORECASE)
_SCRIPT_TEST = regex(r"(?:[._](?:test|spec)|(?:^|/)(?:tests?|__tests__)/[^/]*)\.[cm]?[jt]sx?$")
_RELATIVE_IMPORT = regex(r"""(?:\bfrom |\brequire\(|\bimport\()["'](\.\.?/[\w./-]+)["']""")
_READS_SOURCES = regex(r"alias|moduleNameMapper|[tT]sconfigPaths|conditions")
_FINDS_SOURCES = regex(r'"paths"|"customConditions"')

_SAMPLED_FILES = 20


def may_build(call: Call) -> bool:
    """Whether it is a harmless step that is there for what it makes."""
    if call.hazard or call.is_computed or caution_in_command(call) or not call.does_work:
        return False
    compiles = all(leaf.checker and leaf.checker.kind == "types" and leaf.checker.may_write for leaf in call.checks)
    return compiles and "test" not in call.text.replace("build-test", "") and bool(_BUILDS.search(call.all_text))


def product_named_by(project: Project, call: Call) -> str | None:
    """A program or a folder in the command that is not among the project's files, and seems to be built."""
    if re.fullmatch(r"(?:\.\.?/)+\w+", call.program[0]) and not _is_listed(project, join(call.folder, call.program[0])):
        return call.program[0]
    for before, word in pairwise(call.words):
        option, _, value = word.rpartition("=")
        found = (
            "/" in value
            and "node_modules" not in value
            and not _GIVES_A_PLACE.fullmatch(option or before)
            and _IN_A_BUILD_FOLDER.match(value)
        )
        if found and not _is_listed(project, join(call.folder, found[0])):
            return found[0]
    return None


def lists_no_file(project: Project, check: FoundCheck) -> bool:
    """Given none, a linter fails or waits for its input."""
    for word in check.words:
        if word.startswith("$(git ls-files ") and (words := simple_words(word[2:-1])):
            patterns = [each for each in words[2:] if not each.startswith(("-", ":"))]
            if patterns and all("*." in pattern for pattern in patterns):
                return not any(matching(project.all_files, f"*{pattern.removeprefix('./')}") for pattern in patterns)
    return False


def missing_file_of(project: Project, call: Call) -> str | None:
    """The file that is all that a linter is given, if the project has no such file."""
    *before, last = call.program
    is_alone = len(before) == 1 and re.fullmatch(r"\w[\w./-]*\.(?:sh|bash|py|rb|php|go|[cm]?[jt]sx?)", last)
    return last if is_alone and not (project.root / call.folder / last[:200]).exists() else None


def is_a_build_script(call: Call) -> bool:
    is_harmless = not (call.hazard or call.is_computed or call.runs_tests or caution_in_command(call))
    return is_harmless and call.file.endswith(MANIFEST) and bool(MAKES_FILES.search(call.text))


def product_read_by(project: Project, call: Call) -> str | None:
    """What a package's suite or type check seems to need built, unless it builds by itself."""
    builds = any(map(may_build, call.inner)) or re.search(r"\b(?:turbo|nx)\b", call.all_text)
    return None if builds or not project.folder(call.folder).has(MANIFEST) else next(_products(project, call), None)


def _products(project: Project, call: Call) -> Iterator[str]:
    for leaf in (leaf for leaf in call.leaves if leaf.does_work and project.has_folder(leaf.folder)):
        yield from filter(None, [product_named_by(project, leaf)])
        if not leaf.checker:
            yield from _imported_products(project, leaf.folder, _SCRIPT_TEST.pattern)
            if not _READS_SOURCES.search(settings_in(project, leaf.folder)):
                yield from _built_dependencies(project, leaf.folder)
        elif leaf.checker.kind == "types" and not {"-b", "--build"} & set(leaf.words):  # which builds them itself
            for settings in (word for before, word in pairwise(leaf.words) if before in ("-p", "--project")):
                folder = join(leaf.folder, posixpath.dirname(settings) if settings.endswith(".json") else settings)
                yield from _imported_products(project, folder, r"\.ts$") if folder != leaf.folder else ()
            if not _FINDS_SOURCES.search(project.folder(leaf.folder).glance("tsconfig.json")):
                yield from _built_dependencies(project, leaf.folder)


@lru_cache(maxsize=200)
def _imported_products(project: Project, path: str, pattern: str) -> list[str]:
    """By a sample of the folder's files with such names."""
    root, products = project.folder(""), []
    files = [join(path, name) for name in project.files_in(project.folder(path)) if re.search(pattern, name)]
    files = [name for name in files if not foreign_part(name) and "fixture" not in name]
    indexes = [name for name in files if posixpath.basename(name).startswith("index.")][:2]
    for name in [*indexes, *files[:: len(files) // _SAMPLED_FILES + 1]]:
        imported = (join(posixpath.dirname(name), each) for each in _RELATIVE_IMPORT.findall(root.glance(name)[:3000]))
        folders = (found[0] for each in imported if (found := _IN_A_BUILD_FOLDER.match(each)))
        products += [folder for folder in folders if not _is_listed(project, folder)]
    return products


@lru_cache(maxsize=200)
def _built_dependencies(project: Project, path: str) -> list[str]:
    """Of the packages in this folder."""
    built, products = _built_packages(project), []
    for package in (each for each in project.packages([MANIFEST]) if built and is_within(each.path, path)):
        with suppress(Refusal):
            manifest = package.json(MANIFEST)
            products += [built[name] for name in section(manifest, "dependencies") if name in built]
    return products


@lru_cache(maxsize=1)
def _built_packages(project: Project) -> dict[str, str]:
    """By name, the workspace's packages that others import in their built form, each with that folder."""
    built = {}
    for package in project.packages([MANIFEST]):
        with suppress(Refusal):
            manifest = package.json(MANIFEST)
            entries = str(manifest.get("exports") or manifest.get("main"))
            found = re.search(r"\b(?:dist|lib|build|out)(?=/)", entries)
            if found and "src/" not in entries and not _is_listed(project, join(package.path, found[0])):
                built[str(manifest.get("name"))] = join(package.path, found[0])
    return built


def _is_listed(project: Project, path: str) -> bool:
    """As a folder, or as a file with any suffix."""
    if not is_inside(path) or path in project.all_files or project.files_in(project.folder(path)):
        return True
    return any(name.startswith(f"{path}.") for name in project.directly_in(posixpath.dirname(path)))
