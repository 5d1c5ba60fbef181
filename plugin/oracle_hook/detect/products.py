"""Checks that read what a build makes. Without that build they are red, or judge the code as it was."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from oracle_hook.commands.scripts import MANIFEST
from oracle_hook.detect.calls import Call
from oracle_hook.detect.cautions import caution_in_command, settings_in
from oracle_hook.errors import Refusal
from oracle_hook.folder import is_inside, join, section
from oracle_hook.languages.project import Project, foreign_part
from oracle_hook.text import regex

_BUILDS = regex(r"build|compile|generat|codegen|prepare|bundle|\btsc\b|\bsync\b|\bcopy\b|\bcp\b|\bmake\b")
_IN_A_BUILD_FOLDER = regex(r"(?:[\w.@-]+/)*?(?:dist|out|build|lib|\.build|pkg|cmake[.-][\w.]+)(?=/|$)")
_GIVES_A_PLACE = regex(r"-[oB]|--?(?:out|cache|cover|report|ignore|exclude|test-dir|build)[^=]*", re.IGNORECASE)
_SCRIPT_TEST = regex(r"(?:[._](?:test|spec)|(?:^|/)(?:tests?|__tests__)/[^/]*)\.[cm]?[jt]sx?$")
_RELATIVE_IMPORT = regex(r"""(?:\bfrom |\brequire\(|\bimport\()["'](\.\.?/[\w./-]+)["']""")
_READS_SOURCES = regex(r"alias|moduleNameMapper|[tT]sconfigPaths|conditions")
_SAMPLED_TESTS = 20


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


def is_a_build_script(call: Call) -> bool:
    is_harmless = not (call.hazard or call.is_computed or call.runs_tests or caution_in_command(call))
    return is_harmless and call.file.endswith(MANIFEST) and bool(re.search("build|compile", call.text))


def product_read_by(project: Project, call: Call) -> str | None:
    """What a package's suite seems to need built, unless it builds by itself."""
    builds = any(map(may_build, call.inner)) or re.search(r"\b(?:turbo|nx)\b", call.all_text)
    return None if builds or not project.folder(call.folder).has(MANIFEST) else next(_products(project, call), None)


def _products(project: Project, call: Call) -> Iterator[str]:
    yield from filter(None, (product_named_by(project, leaf) for leaf in call.leaves if leaf.does_work))
    for path in dict.fromkeys(leaf.folder for leaf in call.leaves if project.has_folder(leaf.folder)):
        yield from _imported_products(project, path)


@lru_cache(maxsize=200)
def _imported_products(project: Project, path: str) -> list[str]:
    root, products = project.folder(""), []
    tests = [join(path, name) for name in project.files_in(project.folder(path)) if _SCRIPT_TEST.search(name)]
    tests = [name for name in tests if not foreign_part(name) and "fixture" not in name]
    for name in tests[:: len(tests) // _SAMPLED_TESTS + 1]:
        imported = (join(posixpath.dirname(name), each) for each in _RELATIVE_IMPORT.findall(root.glance(name)[:3000]))
        folders = (found[0] for each in imported if (found := _IN_A_BUILD_FOLDER.match(each)))
        products += [folder for folder in folders if not _is_listed(project, folder)]
    if tests and not _READS_SOURCES.search(settings_in(project, path)):
        packages = {
            join(path, posixpath.dirname(name))
            for name in project.files_in(project.folder(path))
            if name.endswith(MANIFEST)
        }
        built = _built_packages(project)
        for package in (
            sorted(packages - {folder for folder in packages if foreign_part(f"{folder}/")}) if built else ()
        ):
            with suppress(Refusal):
                manifest = project.folder(package).json(MANIFEST)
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
