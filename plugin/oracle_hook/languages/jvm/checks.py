"""One test check for each Maven or Gradle build, however many modules it has, and the linters that it applies."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from oracle_hook.commands.hazards import GRADLE_REWRITERS
from oracle_hook.commands.jvm import GRADLE_VALUED, split_goals
from oracle_hook.folder import Folder
from oracle_hook.languages.ci_text import ci_text
from oracle_hook.languages.jvm.gradle import LINTERS, is_for_a_device, scripts_in
from oracle_hook.languages.jvm.pom import MODULE, POM, Pom
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, FoundCheck, Project, may_be_package
from oracle_hook.text import regex

_GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_GRADLE_BUILDS = ("build.gradle", "build.gradle.kts")
_RUNS_MAVEN = r"\bmvnw?( -\S+| clean)* test(?![\w-])"
_RUNS_GRADLE = r"\bgradlew?( -\S+| clean)* (test|allTests)\b"
_TEST_SOURCE = regex(r"(?:^|/)(?:tests?|src/\w+Test)/.*\.(?:java|kt|groovy|scala)$")
_COMMENT = regex(r"<!--(?:.*?-->|.*)|^[ \t]*(?://|#)[^\n]*", re.DOTALL | re.MULTILINE)
_PHASE = regex(r"clean|validate|(?:test-)?compile|test|package|verify|install|(?:generate|process)-[\w-]+")
_MAVEN_BUILD = regex(rf"\bmvnw? (?:[^\n;&|]{{0,300}} )?(?:{_PHASE.pattern})(?!\S)[^\n;&|]*")
_MAVEN_TESTS = regex(r"\bmvnw? (?:[^\n;&|]{0,300} )?(?:test|package|verify)(?![\w:-])[^\n;&|]*")
_GOAL = regex(r"\w[\w.-]*(?::[\w.-]+)+")
_CHECKS_FORMAT = regex(
    r"(?:spotless|spring-javaformat|fmt|formatter|impsort|prettier|ktlint|license):(?:check|validate)"
)
# A plugin that formats the source on the way to the tests, its goal that does, and the property that stops it.
_REWRITING_PLUGINS = (
    ("spotless-maven-plugin", "apply", "spotless.apply.skip"),
    ("spring-javaformat-maven-plugin", "apply", "spring-javaformat.skip"),
    ("fmt-maven-plugin", "format", "fmt.skip"),
    ("formatter-maven-plugin", "format", "formatter.skip"),
    ("impsort-maven-plugin", "sort", "impsort.skip"),
    ("sortpom-maven-plugin", "sort", "sort.skip"),
    ("tidy-maven-plugin", "pom", "tidy.skip"),
    ("prettier-maven-plugin", "write", "prettier.skip"),
    ("ktlint-maven-plugin", "format", "ktlint.skip"),
    ("license-maven-plugin", "format", "license.skip"),
    ("license-maven-plugin", "update-file-header", "license.skipUpdateLicense"),
    ("rewrite-maven-plugin", "run", "rewrite.skip"),
)
_REWRITING_TASKS = rf"{GRADLE_REWRITERS}|googleJavaFormat|licenseFormat\w*|(?:apply|update)Licenses"
_WIRED_IN = regex(rf"\b(?:dependsOn|finalizedBy)\b[^\n]{{0,200}}?\b({_REWRITING_TASKS})\b")
# A build that is given one of these is fit for a stop only without it, and a script cannot be reworded.
_CHANGES_SOMETHING = regex(
    r"\b(?:mvn[wd]?|gradlew?) [^\n;&|]{0,300}?(--auto-correct|\brecord(?:Paparazzi|Roborazzi)\w*"
    r"|roborazzi\.test\.record|container-image\.push|\bupdate\w*(?:ScreenshotTest|Baseline)\b"
    r"|--write-(?:locks|verification-metadata))"
)
_SKIPS_TESTS = regex(r"<(skipTests|maven\.test\.skip)>true<")
# With the rules of a plugin, detekt mends what it finds. A task that is made for that is no concern.
_DETEKT_CORRECTS = regex(
    r"(?m)(?:^[ \t]*detekt|(?:withType|configure)\W+[\w.]*Detekt[^{\n]{0,60}) *\{"
    r"(?:[^{}]|\{[^{}]*\}){0,1000}?\bautoCorrect\W+(?:set\W)?true"
)
_CORRECTS = "it rewrites files, since autoCorrect is on"
_ANDROID_LINT = regex(r"(?:\S*:)?lint(?!Kotlin)\w*")
_SPRING_SETTINGS = regex(r"(.*?)src/main/resources/application\.(?:properties|ya?ml)")
_DATABASE_SERVER = regex(r"(?m)^[^#\n]*jdbc:(?:mysql|mariadb|postgresql|oracle|sqlserver):")
_OWN_DATABASE = regex(r"@ActiveProfiles|@AutoConfigureTestDatabase|[pP]roperties *=|PropertySource|^@Disabled", re.M)
_MOST_TESTS_READ = 200
_PARENT_BESIDE_IT = regex(r"<relativePath>([\w.-]+\.xml)<")


def find_checks(project: Project) -> list[FoundCheck]:
    found: list[FoundCheck] = []
    for folder in map(project.folder, _builds(project)):
        with project.skipping_if_broken(folder):
            if folder.has(POM) and (folder.has("mvnw") or not folder.has("gradlew")):
                found += _maven_checks(project, folder)
            else:
                found += _gradle_checks(project, folder)
    return [_with_database(project, check) for check in found]


def _with_database(project: Project, check: FoundCheck) -> FoundCheck:
    """A test that starts a Spring application gets that application's database, unless it has settings of its own."""
    folder = project.folder(check.folder)
    names = project.files_in(folder) if check.kind == "tests" and check.obstacle != END_TO_END else []
    for settings in filter(None, map(_SPRING_SETTINGS.fullmatch, names)):
        tests = [name for name in names if name.startswith(f"{settings[1]}src/test/")]
        if not _DATABASE_SERVER.search(folder.glance(settings[0])) or any("/application." in name for name in tests):
            continue
        texts = map(folder.glance, [*filter(_TEST_SOURCE.search, tests)][:_MOST_TESTS_READ])
        if any("@SpringBootTest" in text and not _OWN_DATABASE.search(text) for text in texts):
            return replace(check, obstacle=f"{DATABASE_CAUTION} ({settings[0]})")
    return check


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    program = posixpath.basename(check.words[0]).rstrip("wd")
    if program not in ("mvn", "gradle"):
        if unfit := _CHANGES_SOMETHING.search(text):
            return replace(check, obstacle=f"it rewrites files or publishes, through {unfit[1]}")
        builds = _MAVEN_BUILD.findall(text)
        may_rewrite = any(skip.partition("=")[0] not in build for build in builds for skip in _skips(project, text))
        return replace(check, obstacle="it rewrites files, through a Maven plugin") if may_rewrite else None
    if program == "mvn":
        check = _with_skipped_tests(project, replace(check, words=_without_rewriting(project, check)))
    else:
        check = _fit_for_gradle(project, check)
    if check.obstacle == END_TO_END:
        return check
    if check.kind == "tests" and check.folder and not _has_tests(project, project.folder(check.folder)):
        return replace(check, obstacle="it has no tests, and seems only to package other code")
    if "../" in check.words[0]:
        return check
    start, obstacle = _program(project, project.folder(check.folder), f"{program}w", program)
    return replace(check, words=[*start, *check.words[1:]], obstacle=check.obstacle or obstacle)


def _fit_for_gradle(project: Project, check: FoundCheck) -> FoundCheck:
    """Gradle's command with the tasks that rewrite left out, or with the reason why it is no check."""
    folder, scripts = project.folder(check.folder), scripts_in(project, check.folder)
    tasks = split_goals(check.words[1:], GRADLE_VALUED)[0]
    names = [task.rpartition(":")[2] for task in tasks]
    check = replace(check, words=[*check.words, *_task_exclusions(project, folder)])
    if is_for_a_device(check.words):
        return replace(check, obstacle=END_TO_END)
    if _detekt_corrects(scripts):
        if all(name.startswith("detekt") for name in names):
            return replace(check, obstacle=_CORRECTS)
        named = [task for task, name in zip(tasks, names, strict=True) if name.startswith("detekt")]
        words = [word for word in check.words if word not in named]
        check = replace(check, words=[*words, "-x", "detekt"] if "check" in names else words)
    modules = len(re.findall(r"(?m)^android *\{", scripts))
    if all(map(_ANDROID_LINT.fullmatch, tasks)) and 0 < modules <= len(re.findall(r"bortOnError\W+false", scripts)):
        return replace(check, obstacle="its findings cannot fail it, since abortOnError is off")
    if check.kind == "tests" and set(tasks) <= {"test", "check"} and _is_tested_by_maven(project, folder):
        return replace(check, obstacle="Maven runs the same tests")
    return check


def _detekt_corrects(scripts: str) -> bool:
    return "detektPlugins" in scripts and bool(_DETEKT_CORRECTS.search(scripts))


def _is_tested_by_maven(project: Project, folder: Folder) -> bool:
    if folder.path or not folder.has(POM) or not project.has_folder("src/test"):
        return False
    return any("skip" not in build for build in _MAVEN_TESTS.findall(ci_text(project)))


def _with_skipped_tests(project: Project, check: FoundCheck) -> FoundCheck:
    """Tests that the POM skips, and that neither `test` nor an option asks for, may never have passed."""
    options = _to_run_tests(project, check)
    asks = ci_text(project) + project.folder(check.folder).glance(POM)
    if options and "test" not in check.words and not re.search(r"(?:skipTests|maven\.test\.skip)[=>]false", asks):
        return replace(check, kind="types")
    return replace(check, words=[*check.words, *options])


def _without_rewriting(project: Project, check: FoundCheck) -> Sequence[str]:
    """The switch that stops a plugin also stops its checking goal, so a check of the format goes without a build."""
    skips = _skips(project, check.command)
    if not skips:
        return check.words
    if check.kind == "tests" or not any(map(_CHECKS_FORMAT.fullmatch, check.words)):
        return [*check.words, *(skip for skip in skips if skip not in check.words)]
    words = [word for word in check.words if not _PHASE.fullmatch(word)]
    return [word for word in words if not _GOAL.fullmatch(word) or word.endswith((":check", ":validate"))]


def _to_run_tests(project: Project, check: FoundCheck) -> list[str]:
    """A POM may skip its tests unless they are asked for. A profile that skips them is no default."""
    folder = project.folder(check.folder)
    own = folder.glance(POM)
    parents = (folder.glance(name) for name in _PARENT_BESIDE_IT.findall(own))
    defaults = (_COMMENT.sub("", pom).partition("<profiles>")[0] for pom in (own, *parents))
    properties = "".join(pom.partition("<properties>")[2].partition("</properties>")[0] for pom in defaults)
    names = dict.fromkeys(_SKIPS_TESTS.findall(properties) if check.kind == "tests" else ())
    return [f"-D{name}=false" for name in names if f"-D{name}" not in check.command]


@lru_cache(maxsize=32)
def _task_exclusions(project: Project, folder: Folder) -> list[str]:
    """The options that leave out the formatting tasks which the build has tied to others, such as compiling."""
    tasks = sorted(set(_WIRED_IN.findall(scripts_in(project, folder.path))))
    return [word for task in tasks for word in ("-x", task)]


@lru_cache(maxsize=32)
def _skips(project: Project, command: str) -> list[str]:
    """The options that stop the plugins which would format the source. A module inherits them from other folders."""
    plugins = [plugin for pom in _poms(project) for plugin in pom.at_most(command).split("<plugin>")]
    return [
        f"-D{switch}=true"
        for name, goal, switch in _REWRITING_PLUGINS
        if any(f">{name}<" in plugin and f"<goal>{goal}<" in plugin for plugin in plugins)
    ]


@lru_cache(maxsize=1)
def _poms(project: Project) -> list[Pom]:
    """Those that name a plugin which can format."""
    texts = (project.folder("").glance(name) for name in project.all_files if f"/{name}".endswith(f"/{POM}"))
    return [Pom(text) for text in texts if any(name in text for name, _, _ in _REWRITING_PLUGINS)]


def _builds(project: Project) -> list[str]:
    """The folders with a build that no other includes. Its modules may be many more than `packages` allows."""
    names = (POM, *_GRADLE_SETTINGS, *_GRADLE_BUILDS)
    paths = sorted(project.folders_with(names))
    modules = {module for path in paths for module in _modules_of(project.folder(path))}
    builds = []
    for folder in (project.folder(path) for path in paths if may_be_package(path) and path not in modules):
        is_in_gradle_build = any(outer.first_of(*_GRADLE_SETTINGS) for outer in project.at_and_above(folder)[1:])
        if not folder.first_of(*names) or (is_in_gradle_build and not folder.first_of(*_GRADLE_SETTINGS)):
            continue
        # An inner build without tests is mostly a shell for other code, as a mobile app's `android` is.
        if not folder.path or _has_tests(project, folder):
            builds.append(folder.path)
    return builds


def _has_tests(project: Project, folder: Folder) -> bool:
    return any(map(_TEST_SOURCE.search, project.files_in(folder)))


def _modules_of(folder: Folder) -> list[str | None]:
    modules = MODULE.findall(_COMMENT.sub("", folder.glance(POM)))
    return [folder.resolve(module.strip().removesuffix(POM)) for module in modules]


def _maven_checks(project: Project, folder: Folder) -> list[FoundCheck]:
    start, obstacle = _program(project, folder, "mvnw", "mvn")
    own = _COMMENT.sub("", folder.text(POM))
    words = [*start, "test", "-B"]
    if MODULE.search(own):
        words.append("--fail-at-end")
    words += _skips(project, "")
    tests = FoundCheck("tests", "maven", folder.path, words, obstacle=obstacle, run_pattern=_RUNS_MAVEN)
    found = [replace(tests, words=[*words, *_to_run_tests(project, tests)])]
    if ">spotless-maven-plugin<" in own:
        words = [*start, "spotless:check", "-B"]
        found.append(FoundCheck("lint", "spotless", folder.path, words, obstacle=obstacle, run_pattern=words[-2]))
    return found


def _gradle_checks(project: Project, folder: Folder) -> list[FoundCheck]:
    start, obstacle = _program(project, folder, "gradlew", "gradle")
    builds = [name for name in project.files_in(folder) if posixpath.basename(name) in _GRADLE_BUILDS]
    text = "\n".join(_COMMENT.sub("", folder.glance(name)) for name in builds)
    tasks = []
    sources = [name for name in project.files_in(folder) if _TEST_SOURCE.search(name)]
    is_multiplatform = any("src/commonTest/" in name or "src/jvmTest/" in name for name in sources)
    if not is_multiplatform or any("src/test/" in name for name in sources):
        tasks.append("test")
    if is_multiplatform:  # such a module has no task named `test`
        tasks.append("allTests")
    options = ["--continue", *_task_exclusions(project, folder)]
    words = [*start, *tasks, *options]
    found = [FoundCheck("tests", "gradle", folder.path, words, obstacle=obstacle, run_pattern=_RUNS_GRADLE)]
    for task, plugin in LINTERS.items():
        if re.search(plugin, text):
            words = [*start, task, *options]
            why = _CORRECTS if task == "detekt" and _detekt_corrects(scripts_in(project, folder.path)) else obstacle
            found.append(FoundCheck("lint", task, folder.path, words, obstacle=why, run_pattern=task))
    if any("src/androidTest/" in name for name in sources):
        words = [*start, "connectedCheck"]
        found.append(FoundCheck("tests", "gradle", folder.path, words, obstacle=END_TO_END, stands_apart=True))
    return found


def _program(project: Project, folder: Folder, wrapper: str, program: str) -> tuple[list[str], str | None]:
    """The words that start the build, and why they cannot."""
    if not folder.has(wrapper):
        return [program], project.missing_program(folder, program)
    words = [f"./{wrapper}"]
    if not os.access(folder.location / wrapper, os.X_OK):  # as in a repository that was made on Windows
        words.insert(0, "bash" if "bash" in folder.glance(wrapper).partition("\n")[0] else "sh")
    if project.environment_in(folder.location).get("JAVA_HOME"):
        return words, None
    return words, project.missing_program(folder, "java")
