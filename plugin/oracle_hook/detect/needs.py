"""Suites of which only some tests start a container or a browser, or go online. That makes the whole of one unfit."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import lru_cache

from oracle_hook.detect.calls import Call
from oracle_hook.detect.cautions import (
    CONTAINER_LIBRARIES,
    CONTAINERS,
    FOLDER_APART,
    LEFT_OUT,
    SERVERS,
    is_left_out,
    left_out_by,
    settings_in,
    targets_of,
)
from oracle_hook.folder import Folder
from oracle_hook.languages.project import (
    DATABASE_CAUTION,
    END_TO_END,
    FoundCheck,
    Project,
    foreign_part,
    is_within,
    relative_to,
)
from oracle_hook.text import regex

_STARTS_CONTAINER = regex(
    rf"^[ \t]*(?:import|from|using|use|require|\}} from|(?:\w+ )?\"(?=\S*/)).*(?:{CONTAINER_LIBRARIES})"
    r"|^[^#\n]*jdbc:tc:|\bclient\.FromEnv\b"
    r"|\bdocker\.from_env\(|[\"']docker[\"'],\s*\[?[\"'](?:run|build|compose)",
    re.MULTILINE,
)
_STARTS_BROWSER = regex(
    r"^(?:import|from|using) (?!type ).*\b(?:selenium|Selenium|puppeteer|playwright(?!/test))\b", re.MULTILINE
)
_USES_CONFIGURED_DATABASE = (regex(r"dotenv/config|load_dotenv\("), regex(r"DATABASE_URL(?!\W* ?= ?[\"'])"))
_SIGNS = re.compile(
    rb"DATABASE_URL|est[cC]ontainers|docker|dktest|gnomock|jdbc:tc:|client\.FromEnv|elenium|puppeteer|playwright"
)
# With one of these, the file may well keep out of a plain run, or never start the real thing.
_MAY_STAND_ASIDE = regex(
    r"(?i:skip(?:if|unless|f|test|now)?[(.\n]|assum\w+\(|\bskip\b ?[:?]|mock.{0,80}(?:docker|container|playwright"
    r"|puppeteer|driver|browser)|(?:docker|browser|page)\w*mock)|^//go:build|#!?\[(?:ignore|cfg\(feature)"
    r"|@(?:Tag|Category|Disabled|Enabled|Ignore)|disabledWithoutDocker|\[(?:Trait|Category|Explicit)|\brunIf\b",
    re.MULTILINE,
)
_MARK = regex(r"\bmark\.(?!parametrize|asyncio|anyio|usefixtures|timeout|xfail|flaky|filterwarnings|django_db)(\w+)")
_VITEST_PROJECT = regex(r"""\bname: *(?:\{ *label: *)?["'](?!chrom|firefox|webkit)([\w -]+)["']""")
_VITEST_BROWSER = regex(r"\bbrowser: *\{[^{}]*\benabled: *true")
_SHORT_MODE = regex(r"testing\.Short\(\) \{\s*\w+\.Skip")
_TEST_FILE = regex(
    r"(?:^|/)test_[^/]*\.py$|(?:[._](?:test|spec)|Test(?:s|Base|Case)?|IT)\.\w+$|/src/test/resources/.*application\."
    r"|/src/test/.*(?:Config|Container|Initializer|Extension|Resource|Support)\w*\.(?:java|kt)$"
)
_CHOOSES_TESTS = regex(r" (?:-[mk]|-run|-short|--filter|--project|--tests|-Dtest|-Dgroups|--lib|--dir)\b")
_SETS_THE_SCOPE = regex(r"""^\s*(?:testpaths|include|testMatch|testRegex|roots)\b[^\]\n]*(?:\n[ \t]+["'].*)*""", re.M)
_MARKERS = regex(r"^markers *=(.*(?:\n[ \t]+.*)*)", re.MULTILINE)
_MARKER = regex(r"""(?:^[ \t]*|[\[,] *)["']?(\w+)(:.*|["']|$)""", re.MULTILINE)
_ONLINE_NAME = regex(r"(?:(?:requires?|needs?|uses?)_)?(?:online|network|internet|live|download)")
_ONLINE_DESCRIPTION = regex(r"\b(?:requ|need|access)\w* (?:an? |the )?(?:internet|network)\b", re.IGNORECASE)
_NEEDS_A_SERVICE = regex(rf"(?i)\b(?:requir|need|us|depend)\w* .{{0,80}}(?:services?\b|docker|container|{SERVERS})")
_DEFAULT_MARKS = regex(r"""^addopts\b[^=]*=(?:.|\n[ \t])*?(?<![\w-])-m\W+([\w ()]+)""", re.MULTILINE)
_FOLDER_OF_A_SUITE = regex(rf"(?:[\w.-]+/)*?[\w-]*(?:{FOLDER_APART.pattern}|docker|container)[\w-]*(?=/)")
_VITEST_SETTINGS = tuple(
    f"{name}.config.{ending}" for name in ("vitest", "vite") for ending in ("ts", "mts", "js", "mjs")
)
_RESOURCES = (".yml", ".yaml", ".properties")
_MOST_SEARCHED = 3000
_SEARCHED_BYTES = 16_000
_MOST_FILES = 40


def need_of_some_tests(project: Project, call: Call, suffixes: Sequence[str], runs_in_ci: bool) -> str | None:
    """A caution that names one such test. None also where the command or the settings may leave it out."""
    if _browser_projects(project, call)[0]:
        return END_TO_END
    needs = (
        need for need in _tests_with_needs(project, call, suffixes) if not (runs_in_ci and need[1] == DATABASE_CAUTION)
    )
    return next((f"{why} ({name})" for name, why in needs), None)


def without_needs(project: Project, call: Call, suffixes: Sequence[str]) -> list[str] | None:
    """The runner's command for the other tests, where the project has given those with needs a name of their own."""
    in_browser, others = _browser_projects(project, call)
    if in_browser and others:
        return [*call.words, *(word for name in others for word in ("--project", name))]
    if call.roles[0].tool != "pytest":
        return None
    names = [name for name, _ in _tests_with_needs(project, call, suffixes)]
    if not names:
        return None
    folder = project.folder(call.folder)
    if marks := set.intersection(*(_need_of_test(folder, name)[1] for name in names)):
        return _deselecting(call.words, [min(marks)], settings_in(project, call.folder))
    apart = {found[0] if (found := _FOLDER_OF_A_SUITE.match(name)) else "" for name in names}
    is_aimed_there = any(_FOLDER_OF_A_SUITE.match(f"{path}/") for path in targets_of(project, call))
    return None if "" in apart or is_aimed_there else [*call.words, *(f"--ignore={path}" for path in sorted(apart))]


def without_marks_for_services(project: Project, call: Call) -> list[str] | None:
    """pytest's command less the tests whose marks are declared as needing a service."""
    if call.roles[0].tool != "pytest" or "-m" in call.program:
        return None
    settings = settings_in(project, call.folder)
    marks = [name for name, about in _declared_marks(settings) if _NEEDS_A_SERVICE.search(about)]
    return _deselecting(call.words, marks, settings) if marks else None


def _declared_marks(settings: str) -> list[tuple[str, str]]:
    """The marks in pytest's settings, each with its description."""
    return _MARKER.findall("\n".join(_MARKERS.findall(settings)))


def _tests_with_needs(project: Project, call: Call, suffixes: Sequence[str]) -> Iterator[tuple[str, str]]:
    if _CHOOSES_TESTS.search(f" {' '.join(call.program[1:])}"):
        return
    folder = project.folder(call.folder)
    for name in _reached_by(project, call, suffixes):
        need, marks = _need_of_test(folder, name)
        if need and not any(re.search(rf"\b{mark}\b", left_out_by(project, call)) for mark in marks):
            yield name, need


@lru_cache(maxsize=500)  # each run of a suite asks again
def _need_of_test(folder: Folder, name: str) -> tuple[str | None, set[str]]:
    """With its marks, by which a run may leave it out."""
    text, need = folder.glance(name), None
    if _STARTS_CONTAINER.search(text):
        need = CONTAINERS
    elif _STARTS_BROWSER.search(text) and "@playwright/test" not in text:  # that is a runner of its own
        need = END_TO_END
    elif all(sign.search(text) for sign in _USES_CONFIGURED_DATABASE) and "mock" not in text.lower():
        need = DATABASE_CAUTION
    is_judged = name.endswith((".java", ".kt", *_RESOURCES))  # by their language
    if not need or (not is_judged and _MAY_STAND_ASIDE.search(_SHORT_MODE.sub("", text))):
        return None, set()
    return need, set(_MARK.findall(text))


def _browser_projects(project: Project, call: Call) -> tuple[bool, list[str]]:
    """Whether the command runs a project of Vitest in a browser, and the names of the other projects."""
    if call.roles[0].tool != "vitest" or re.search(r" (?:-c|--config|--browser\S*)\b", call.text):
        return False, []
    folder = project.folder(call.folder)
    settings = folder.glance(folder.first_of(*_VITEST_SETTINGS) or _VITEST_SETTINGS[0])
    before, *parts = _VITEST_PROJECT.split(re.sub(r"(?m)^\s*//.*", "", settings))
    in_browser = {name: bool(_VITEST_BROWSER.search(text)) for name, text in zip(parts[::2], parts[1::2], strict=True)}
    if chosen := re.findall(r"--project[= ](\S+)", call.text):
        return any(in_browser.get(name) for name in chosen), []
    if _VITEST_BROWSER.search(before):
        return True, []
    return any(in_browser.values()), [name for name in in_browser if not in_browser[name]]


def _deselecting(words: Sequence[str], marks: Sequence[str], settings: str) -> list[str]:
    """The command's -m replaces that of the settings."""
    defaults = _DEFAULT_MARKS.findall(settings)[:1]
    return [*words, "-m", " and ".join([*(f"not {name}" for name in marks), *(f"({each})" for each in defaults)])]


def apart_from_online_tests(project: Project, check: FoundCheck) -> list[FoundCheck]:
    """Where pytest's settings say that a mark's tests go online: the run without them, and the whole as a comment."""
    if check.tool != "pytest" or check.obstacle or "pytest" not in check.words:
        return [check]
    if any(word.startswith("-m") for word in check.words[check.words.index("pytest") :]):
        return [check]
    folder, settings = project.folder(check.folder), settings_in(project, check.folder)
    declared = _declared_marks(settings)
    marks = [name for name, about in declared if _ONLINE_NAME.fullmatch(name) or _ONLINE_DESCRIPTION.search(about)]
    if not marks:
        return [check]
    # A mark that the default options or a conftest.py name is most often switched off there.
    defaults = _DEFAULT_MARKS.findall(settings)[:1]
    hooks = [folder.glance(name) for name in project.files_in(folder) if name.endswith("conftest.py")]
    handled = "\n".join([*defaults, *(text for text in hooks if "skip" in text)])
    marks = [name for name in dict.fromkeys(marks) if not re.search(rf"\b{name}\b", handled)]
    if not marks:
        return [check]
    why = f"its tests with the mark {marks[0]} seem to use the network"
    return [replace(check, words=_deselecting(check.words, marks, settings)), replace(check, obstacle=why)]


def _reached_by(project: Project, call: Call, suffixes: Sequence[str]) -> Iterator[str]:
    """The suspect files that the command seems to run, relative to its folder."""
    tool = call.roles[0].tool
    is_jvm = tool in ("maven", "gradle")
    paths = [path for path in _suspects(project, tuple(suffixes), is_jvm) if is_within(path, call.folder)]
    if not paths:
        return
    left_out = " ".join(LEFT_OUT.findall(call.text))
    patterns = re.findall(r"[\w./*-]*\*[\w./*-]*", left_out)
    targets = [] if is_jvm else targets_of(project, call)  # a build also runs the modules that those need
    targets = [posixpath.dirname(path) if path.endswith(("proj", ".sln", ".slnx")) else path for path in targets]
    settings = settings_in(project, call.folder) if tool not in ("go", "dotnet", "cargo") and not is_jvm else ""
    scope = " ".join(_SETS_THE_SCOPE.findall(settings))
    for path in paths[:_MOST_FILES]:
        name = relative_to(path, call.folder)
        if targets and not any(is_within(path, target) for target in targets):
            continue
        if is_left_out(project, call, path):
            continue
        if tool == "go" and ("$(" in call.text or _is_in_inner_module(project, call.folder, path)):
            continue
        if any(part in left_out for part in name.split("/")) or any(
            fnmatch(f"/{name}", f"*{each}") for each in patterns
        ):
            continue
        # Such a name is most often what the settings go by.
        apart = FOLDER_APART.search(name)
        if apart and (apart[0] in settings or (scope and name.partition("/")[0] not in scope)):
            continue
        yield name


def _is_in_inner_module(project: Project, folder: str, path: str) -> bool:
    around = project.at_and_above(project.folder(posixpath.dirname(path)))
    return any(each.has("go.mod") and not is_within(folder, each.path) for each in around)


@lru_cache(maxsize=20)
def _suspects(project: Project, suffixes: tuple[str, ...], with_resources: bool) -> list[str]:
    """The test files that name a library for containers or browsers."""
    root = project.folder("")
    endings = (*suffixes, *(_RESOURCES if with_resources else ()))
    paths = [path for path in project.files_in(root) if path.endswith(endings) and _TEST_FILE.search(f"/{path}")]
    own = [path for path in paths if not foreign_part(path)][:_MOST_SEARCHED]
    return [path for path in own if _has_a_sign(os.path.join(project.root, path))]


def _has_a_sign(location: str) -> bool:
    """Reads bytes, since decoding every test would take longer than the search."""
    if not os.path.isfile(location):
        return False
    try:
        with open(location, "rb") as file:
            start = file.read(_SEARCHED_BYTES)
    except OSError:
        return False
    return bool(_SIGNS.search(start))
