"""Java and Kotlin, as Maven and Gradle build them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from oracle_hook.commands.jvm import GRADLE_DEVICE_TASK, GRADLE_LINT_TASK, GRADLE_TEST_TASK, MAVEN_CHECKING_GOAL
from oracle_hook.languages.base import Language

if TYPE_CHECKING:
    from oracle_hook.folder import Folder
    from oracle_hook.languages.project import LighterForm, Project

_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "gradle/libs.versions.toml")
_PROGRAMS = ("mvn", "mvnw", "mvnd", "gradle", "gradlew")
_BEFORE_A_GOAL = r"mvn[wd]? (.* )?(?<!-P )(?<!-pl )"
_BEFORE_A_TASK = r"gradlew? (.* )?(?<!-[xp] )(?<!--exclude-task )(?<!--tests )([\w:.-]*:)?"
_ON_A_DEVICE = rf"{GRADLE_DEVICE_TASK}(?!\S)"


def _is_a_build(words: Sequence[str]) -> bool:
    return words[0].rpartition("/")[2] in _PROGRAMS


class Jvm(Language):
    name = "jvm"
    suffixes = (".java", ".kt")
    checks_module = f"{__name__}.checks"
    check_commands = (
        ("tests", "maven", rf"{_BEFORE_A_GOAL}(test|verify|package|(failsafe:)?integration-test|surefire:test)(?!\S)"),
        ("lint", "maven-lint", rf"{_BEFORE_A_GOAL}(verify|{MAVEN_CHECKING_GOAL})(?!\S)"),
        ("tests", "gradle", rf"{_BEFORE_A_TASK}(?!{_ON_A_DEVICE})(build|check|{GRADLE_TEST_TASK})(?!\S)"),
        ("tests", "gradle-device", f"{_BEFORE_A_TASK}{_ON_A_DEVICE}"),
        ("lint", "gradle-lint", rf"{_BEFORE_A_TASK}(build|check|{GRADLE_LINT_TASK})(?!\S)"),
    )
    shared_inputs = r"pom\.xml|\.mvn|mvnw|gradlew?|gradle\.properties"
    referring_manifests = r"pom\.xml|(settings|build)\.gradle(\.kts)?"
    test_switch_pattern = r"@(?:Disabled|Enabled|Ignore|Tag|Category)|\b[Aa]ssum(?:e|ptions)"
    runner_pattern = r"""["'](?:org\.junit|surefire\.|org\.gradle\.test)"""
    caller_pattern = r"\b(?:getStackTrace\(\)|stackTrace\b|StackWalker\b)"
    unwritten_pattern = r"cannot find symbol|package \S+ does not exist|Unresolved reference"
    missing_module_messages = (
        r"Could not (?:resolve|find|download) [\w.-]+:(?P<name>[\w.-]+):\d",
        r"(?:the artifact|Could not (?:transfer|find) artifact) [\w.-]+:(?P<name>[\w.-]+):(?:jar|pom):",
    )

    def plain_form(self, project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
        if words[0] in ("sh", "bash") and words[1:] and _is_a_build(words[1:]):
            words = [words[1] if "/" in words[1] else f"./{words[1]}", *words[2:]]
        if not _is_a_build(words):
            return folder, words
        from oracle_hook.languages.jvm import builds

        return builds.plain_form(project, folder, words)

    def lighter_forms(self, project: Project, folder: str, words: Sequence[str]) -> Iterable[LighterForm]:
        from oracle_hook.languages.jvm import builds

        return builds.lighter_forms(project, folder, words) if _is_a_build(words) else ()

    def leaves_out(self, project: Project, folder: str, words: Sequence[str], path: str) -> bool:
        from oracle_hook.languages.jvm import builds

        return _is_a_build(words) and builds.leaves_out(project, folder, words, path)

    def uninstalled_dependency(self, folders: Sequence[Folder], module: str) -> tuple[str, str] | None:
        declaration = re.compile(rf"""[>:"']{re.escape(module)}[<:"']""")
        for folder in folders:
            if any(declaration.search(folder.glance(name)) for name in _BUILD_FILES):
                return module, "mvn dependency:go-offline" if folder.has("pom.xml") else "gradle testClasses"
        return None

    def is_test_file(self, path: str) -> bool:
        return bool(re.search(r"(?:^|/)Test\w*\.\w+$|(?:Tests?|TestCase|Spec|IT)\.\w+$", path))
