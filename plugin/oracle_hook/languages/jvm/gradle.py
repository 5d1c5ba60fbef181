"""What a Gradle command does in this project, as far as the text of its build scripts tells."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import accumulate, islice

from oracle_hook.commands.jvm import (
    ASKS_FOR_MORE,
    GRADLE_DEVICE_TASK,
    GRADLE_LINT_TASK,
    GRADLE_TEST_TASK,
    GRADLE_VALUED,
    grouped,
    split_goals,
)
from oracle_hook.languages.ci_text import ci_text
from oracle_hook.languages.project import END_TO_END, INTEGRATION_TESTS, LighterForm, Project, relative_to
from oracle_hook.text import regex

_COMMENT = regex(r"^[ \t]*//.*", re.MULTILINE)
_TESTS = regex(rf"(?:\S*:)?(?:build|check|{GRADLE_TEST_TASK})")
_LINTS = regex(rf"(?:\S*:)?(?:{GRADLE_LINT_TASK})")
_ON_A_DEVICE = regex(rf"(?:\S*:)?(?:{GRADLE_DEVICE_TASK})")
_EXCLUSION = regex(r"(?:-x|--exclude-task)[= ](.*)")
_UNFIT = regex(
    r"--auto-correct|--rerun-tasks|--profile|-P ?(?:roborazzi\.test\.record|\w*[iI]gnore(?:Test)?Failures)(?:=true)?"
    r"|-[qwidsS]|--(?:quiet|warn|info|debug|(?:full-)?stacktrace)"
    r"|(?:-x|--exclude-task)[= ]\S*(?:jacoco|sonar|coveralls|kover|codecov).*"
    r"|--(?:write-verification-metadata|update-locks)[= ].*|-Dquarkus\.(?:container-image|native)\..*"
)
_ASKS_FOR_MORE = regex(rf"-[PD]{ASKS_FOR_MORE}")
_COVERAGE = regex(r"(\S*:)?((?:jacoco|kover)\w*Report\w*|create\w+CoverageReport|koverVerify\w*)")
_VARIANT = regex(r"^(?:jacoco(?:Test)?|create|kover(?:\w+Report|Verify))(?:Report)?(\w*?(?:Debug|Release))")
_DEPENDS_ON_TESTS = regex(r"""dependsOn\b[^\n]{0,200}?[ ("'](test(?:[A-Z]\w*UnitTest)?)["')\s,]""")
_DEPENDENCIES = regex(r"\bdependsOn\b(?:\([^)]{0,1000}|.*)")
_GATHERS = regex(r"ci(?:[A-Z]\w*)?|(?i:\w*(?:check|verif|validat|quality|analy[sz]|precommit|prepush)\w*)")
_HAS_A_LINTER = regex(r"spotless|ktlint|kotlinter|ktfmt|detekt|checkstyle|pmd|spotbugs|android|javaformat|codenarc")
_SOURCE_SET = regex(r"(?:^|/)src/(?!\w*(?:android|common|jvm|unit))([\w-]+[tT]ests?)/")
_NEEDS_MORE = regex(r"testcontainers|jdbc:(?:tc|postgres|mysql|maria)|selenium|selenide|playwright", re.IGNORECASE)
_EXCLUDED = regex(r"\bexclude(?:TestsMatching)?\b[^\n]*")
_PATTERN = regex(r"""["']([\w*/.]*\*[\w*/.]*)["']""")
LINTERS = {
    "spotlessCheck": r"com\.diffplug\.(gradle\.)?spotless|plugins\.spotless",
    "ktlintCheck": r"org\.jlleitschuh\.gradle\.ktlint|plugins\.ktlint",
    "lintKotlin": r"org\.jmailen\.kotlinter|plugins\.kotlinter",
    "ktfmtCheck": r"com\.ncorti\.ktfmt|plugins\.ktfmt",
    "detekt": r"(arturbosch|dev|plugins)\.detekt",
    "checkstyleMain": r"""(id|plugin)\W{1,4}checkstyle['"]|(?m:^[ \t]*`?checkstyle`?$)""",
}
# What `check` runs besides. Alone they are not suggested, since many builds apply them only for a report.
_MORE_LINTERS = {
    "checkstyleTest": LINTERS["checkstyleMain"],
    **dict.fromkeys(("spotbugsMain", "spotbugsTest"), r"(id|plugin)\W{1,4}com\.github\.spotbugs|plugins\.spotbugs"),
    **dict.fromkeys(("pmdMain", "pmdTest"), LINTERS["checkstyleMain"].replace("checkstyle", "pmd")),
}
_COMMAND = regex(r"\bgradlew? (?:.*\\\n)*.*")
_LONGEST_BLOCK = 3000
_MOST_BLOCKS = 10
_MOST_SOURCES = 100


@lru_cache(maxsize=32)
def scripts_in(project: Project, path: str) -> str:
    """The text of the build's scripts, without their comments."""
    folder = project.folder(path)
    names = [name for name in project.files_in(folder) if name.endswith((".gradle", ".gradle.kts"))]
    return "\n".join(_COMMENT.sub("", folder.glance(name)) for name in sorted(names, key=len))


def is_for_a_device(words: Sequence[str]) -> bool:
    return any(map(_ON_A_DEVICE.fullmatch, split_goals(words[1:], GRADLE_VALUED)[0]))


def plain_form(project: Project, folder: str, words: Sequence[str]) -> list[str]:
    """The command with the tasks that check in the place of those that only lead to them."""
    groups = [group for group in grouped(words[1:], GRADLE_VALUED) if not _UNFIT.fullmatch(" ".join(group))]
    words = [words[0], *(word for group in groups for word in group)]
    given, options = split_goals(words[1:], GRADLE_VALUED)
    tasks = given
    excluded = _excluded(words)
    if "check" in excluded or ("test" in excluded and not _HAS_A_LINTER.search(scripts_in(project, folder))):
        tasks = [re.sub(r"\bbuild$", "assemble", task) for task in tasks]
    elif "test" in excluded:
        if any(task.endswith("build") for task in tasks):
            options = [word for word in options if not _only_packages(project, word)]
        tasks = [re.sub(r"\bbuild$", "check", task) for task in tasks]
        tasks = [task for task in tasks if _TESTS.fullmatch(task) or _LINTS.fullmatch(task) or _GATHERS.fullmatch(task)]
    if "test" in excluded and not any(task.endswith("check") or task == "test" for task in tasks):
        return plain_form(project, folder, _without_exclusion(words[0], tasks, options))
    tasks = [part for task in tasks for part in _parts_of(project, folder, task)]
    if not any(map(_TESTS.fullmatch, tasks)):
        tasks = [_tests_behind(project, folder, task) for task in tasks]
    if not any(map(_TESTS.fullmatch, tasks)):  # otherwise the runner knows the harmless form
        tasks = list(filter(_LINTS.fullmatch, tasks)) or tasks
    return words if tasks == given else [words[0], *dict.fromkeys(tasks), *options]


def _only_packages(project: Project, option: str) -> bool:
    """Whether it is a property that CI's other Gradle commands do without."""
    is_property = option.startswith("-P") and option != "-P"
    return is_property and any(option not in line for line in _COMMAND.findall(ci_text(project)))


def _without_exclusion(program: str, tasks: Sequence[str], options: Sequence[str]) -> list[str]:
    """Beside the task of another suite, `-x test` does not say that no test runs."""
    groups = [group for group in grouped(options, GRADLE_VALUED) if _excluded([program, *group]) != {"test"}]
    return [program, *tasks, *(word for group in groups for word in group)]


def _definition_of(project: Project, folder: str, name: str) -> str:
    """The start of the block with which a script makes or sets up the task."""
    head = (
        rf"""(?:\btask |\b(?:register|create|named|task)(?:<\w+>)?[( ]["']|\bval |^(?:tasks\.)?){re.escape(name)}\b"""
    )
    blocks = []
    for start in islice(re.finditer(head, scripts_in(project, folder), re.MULTILINE), _MOST_BLOCKS):
        text = start.string[start.end() : start.end() + _LONGEST_BLOCK]
        depths = accumulate({"{": 1, "}": -1}.get(letter, 0) for letter in text)
        ends = (index for index, depth in enumerate(depths) if depth <= 0 and text[index] in "}\n")
        blocks.append(text[: next(ends, None)])
    return "\n".join(blocks)


def _parts_of(project: Project, folder: str, task: str) -> list[str]:
    """For a task of the project's own that only gathers others, such as `ci`, those of them that check."""
    if _TESTS.fullmatch(task) or _LINTS.fullmatch(task) or not _GATHERS.fullmatch(task):
        return [task]
    named = re.findall(r"[\w:-]+", " ".join(_DEPENDENCIES.findall(_definition_of(project, folder, task))))
    return [name for name in named if _TESTS.fullmatch(name) or _LINTS.fullmatch(name)] or [task]


def _excluded(words: Sequence[str]) -> set[str]:
    matches = (_EXCLUSION.fullmatch(" ".join(group)) for group in grouped(words[1:], GRADLE_VALUED))
    return {match[1].removeprefix(":") for match in matches if match}


def _tests_behind(project: Project, folder: str, task: str) -> str:
    """For a task that reports coverage, the one that runs its tests. Any other task is left as it is."""
    report = _COVERAGE.fullmatch(task)
    if not report:
        return task
    module, name = report[1] or "", report[2]
    variant = "".join(_VARIANT.findall(name))
    if "AndroidTest" in name or (name.startswith("create") and "UnitTest" not in name):
        return f"{module}connected{variant}AndroidTest"
    if variant:
        return f"{module}test{variant}UnitTest"
    named = _DEPENDS_ON_TESTS.search(_definition_of(project, folder, name) + "\n")
    return module + named[1] if named else task


def lighter_forms(project: Project, folder: str, words: Sequence[str]) -> Iterator[LighterForm]:
    """The command without the suites that need a device, a browser or containers, and then its linters alone."""
    yield from _without_suites_apart(project, folder, words)
    tasks, options = split_goals(words[1:], GRADLE_VALUED)
    linters = list(filter(_LINTS.fullmatch, tasks))
    if "check" in tasks:
        scripts = scripts_in(project, folder)
        linters += [task for task, plugin in (LINTERS | _MORE_LINTERS).items() if re.search(plugin, scripts)]
    linters = [task for task in dict.fromkeys(linters) if task not in _excluded(words)]
    if linters and "--tests" not in options:
        yield LighterForm([words[0], *linters, *options], None, has_tests=False)


def _without_suites_apart(project: Project, folder: str, words: Sequence[str]) -> Iterator[LighterForm]:
    tasks, options = split_goals(words[1:], GRADLE_VALUED)
    apart = _suites_with_needs(project, folder)
    kept = [task for task in tasks if not _ON_A_DEVICE.fullmatch(task) and task.rpartition(":")[2] not in apart]
    if not any(map(_TESTS.fullmatch, kept)) or "--tests" in options:
        return
    options = [word for word in options if not _ASKS_FOR_MORE.fullmatch(word)]
    if any(task.rpartition(":")[2] in ("check", "build") for task in kept):
        scripts = scripts_in(project, folder)
        wired = [name for name in apart if re.search(rf"\bcheck\b[^}}]{{0,200}}dependsOn.{{0,200}}\b{name}\b", scripts)]
        options += [word for name in wired if name not in _excluded(words) for word in ("-x", name)]
    if (kept, options) != split_goals(words[1:], GRADLE_VALUED):
        yield LighterForm([words[0], *kept, *options], END_TO_END if is_for_a_device(words) else INTEGRATION_TESTS)


@lru_cache(maxsize=32)
def _suites_with_needs(project: Project, path: str) -> list[str]:
    """The tasks of the source sets whose tests seem to start containers or a browser, or to use a database server."""
    folder = project.folder(path)
    sources: dict[str, list[str]] = {}
    for name in project.files_in(folder):
        if source_set := _SOURCE_SET.search(name):
            sources.setdefault(_task_of(source_set[1]), []).append(name)
    composed = re.findall(r"isRequiredBy\W+(?:(?:project|tasks|named)\W+)*(\w+Test)", scripts_in(project, path))
    texts = {task: map(folder.glance, sorted(names, key=len)[:_MOST_SOURCES]) for task, names in sources.items()}
    return sorted({*composed, *(task for task, each in texts.items() if any(map(_NEEDS_MORE.search, each)))})


def _task_of(source_set: str) -> str:
    return re.sub(r"-(\w)", lambda letter: letter[1].upper(), source_set)


def leaves_out(project: Project, folder: str, words: Sequence[str], path: str) -> bool:
    """Whether the command runs no test in this file, by its module, its source set or the build's filters."""
    module, _, rest = f"/{relative_to(path, folder)}".partition("/src/")
    source_set, _, name = rest.partition("/")
    tasks = [task.rpartition(":") for task in split_goals(words[1:], GRADLE_VALUED)[0] if _TESTS.fullmatch(task)]
    # The settings may move a module, so only the end of its name is compared.
    own = {task for owner, _, task in tasks if not owner or not module or owner.endswith(posixpath.basename(module))}
    if source_set != "test":
        return _task_of(source_set) not in own
    if not own:
        return True
    if any(task.endswith("Test") and not task.endswith("UnitTest") for task in own):
        return False  # such a task often runs just what `test` leaves out
    patterns = _PATTERN.findall("\n".join(_EXCLUDED.findall(scripts_in(project, folder))))
    stem = f"/{posixpath.splitext(name)[0]}"
    patterns = [re.sub(r"\.(?:class|java|kt|\*)$", "", pattern).replace(".", "/") for pattern in patterns]
    return any(fnmatchcase(stem, f"*{pattern}") for pattern in patterns if pattern.strip("*/"))
