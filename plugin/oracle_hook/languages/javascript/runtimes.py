"""The checks that no package script gives: the test runners of deno and bun, and Playwright."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from oracle_hook.commands.scripts import MANIFEST, reached_scripts, read_scripts
from oracle_hook.folder import Folder, section
from oracle_hook.languages.project import END_TO_END, FoundCheck, Project, foreign_part, is_within

_DENO_CONFIGS = ("deno.json", "deno.jsonc")
_PLAYWRIGHT_CONFIGS = tuple(f"playwright.config.{ending}" for ending in ("ts", "mts", "cts", "js", "mjs", "cjs"))
_DENO_TEST = re.compile(r"(?:^|[/._])test\.[cm]?[jt]sx?$|(?:^|/)__tests__/")
_OWN_FRAMEWORK = re.compile(r"\b(?:describe|context|it|should|test)\(")
_FOR_DENO = re.compile(r"Deno\.test|testing|/bdd|node:test")
_BUN_TEST = re.compile(r"[._](?:test|spec)\.[cm]?[jt]sx?$")
_MOST_TEST_FILES = 30  # to look into


def runtime_checks(project: Project, scripts: Sequence[FoundCheck]) -> list[FoundCheck]:
    """`scripts` are the checks that the package.json files gave."""
    found: list[FoundCheck] = []
    for folder in project.packages(_DENO_CONFIGS):
        with project.skipping_if_broken(folder):
            found += [check for check in _deno_checks(project, folder) if not _is_covered(check, [*scripts, *found])]
    for folder in project.packages([MANIFEST, "bunfig.toml"]):
        check = FoundCheck("tests", "bun", folder.path, ["bun", "test"], run_pattern=r"\bbun test\b")
        has_scripts_inside = any(each.kind == "tests" and is_within(each.folder, folder.path) for each in scripts)
        if not (has_scripts_inside or _is_covered(check, [*scripts, *found])) and _has_bun_tests(project, folder):
            found.append(replace(check, obstacle=project.missing_program(folder, "bun")))
    for folder in project.packages(_PLAYWRIGHT_CONFIGS):
        with project.skipping_if_broken(folder):
            if not any(_starts_playwright(folder, check) for check in scripts):
                words = ["playwright", "test"]
                found.append(FoundCheck("tests", "playwright", folder.path, words, obstacle=END_TO_END))
    return found


def _is_covered(check: FoundCheck, others: Sequence[FoundCheck]) -> bool:
    """Started in a folder, deno and bun take in all that lies below it."""
    same_kind = (other for other in others if other.kind == check.kind)
    return any(is_within(check.folder, other.folder) for other in same_kind)


def _deno_checks(project: Project, folder: Folder) -> Iterator[FoundCheck]:
    config = folder.jsonc(folder.first_of(*_DENO_CONFIGS) or "")
    missing = project.missing_program(folder, "deno")
    names = islice(filter(_DENO_TEST.search, _own_files(project, folder)), _MOST_TEST_FILES)
    if any(not _OWN_FRAMEWORK.search(text) or _FOR_DENO.search(text) for text in map(folder.glance, names)):
        # Its tests get no permission but those that the project has written down for them.
        words = ["deno", "test", *["-P"] * ("permissions" in section(config, "test"))]
        yield FoundCheck("tests", "deno test", folder.path, words, obstacle=missing, run_pattern=r"\bdeno test\b")
    if "lint" in config:
        words = ["deno", "lint"]
        yield FoundCheck("lint", "deno lint", folder.path, words, obstacle=missing, run_pattern=r"\bdeno lint\b")


def _own_files(project: Project, folder: Folder) -> Iterator[str]:
    return (name for name in project.files_in(folder) if "test" in name or "spec" in name if not foreign_part(name))


def _has_bun_tests(project: Project, folder: Folder) -> bool:
    names = islice(filter(_BUN_TEST.search, _own_files(project, folder)), _MOST_TEST_FILES)
    return any("bun:test" in folder.glance(name) for name in names)


def _starts_playwright(folder: Folder, check: FoundCheck) -> bool:
    if check.folder != folder.path or check.words[1:2] != ["run"]:
        return False
    return any("playwright test" in text for text in reached_scripts(check.words[2], read_scripts(folder)).values())
