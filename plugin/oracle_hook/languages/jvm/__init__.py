"""Java and Kotlin, as Maven and Gradle build them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language

if TYPE_CHECKING:
    from oracle_hook.folder import Folder

_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "gradle/libs.versions.toml")


class Jvm(Language):
    name = "jvm"
    suffixes = (".java", ".kt")
    checks_module = f"{__name__}.checks"
    check_commands = (
        ("tests", "maven", r"mvnw? (.* )?(test|verify|package|integration-test)(?!\S)"),
        ("lint", "maven-lint", r"mvnw? (.* )?(verify|(?!\S*dependency-check)[\w.:-]+:(check|validate))(?!\S)"),
        (
            "tests",
            "gradle",
            r"gradlew? (.*[ :])?(?<!-x )(build|check"
            r"|(?!assemble|compile)(test|\w+Test)(?!\w*(Report|Coverage|Classes))\w*)(?!\S)",
        ),
        (
            "lint",
            "gradle-lint",
            r"gradlew? (.*[ :])?(?<!-x )(build|check"
            r"|(lint|detekt|checkstyle|pmd|spotbugs)(?!\w*(Fix|Baseline|Format))\w*"
            r"|(spotless|ktlint|ktfmt|api)\w*Check|(check|verify)\w*Format\w*|(\w+F|f)ormatCheck)(?!\S)",
        ),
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

    def uninstalled_dependency(self, folders: Sequence[Folder], module: str) -> tuple[str, str] | None:
        declaration = re.compile(rf"""[>:"']{re.escape(module)}[<:"']""")
        for folder in folders:
            if any(declaration.search(folder.glance(name)) for name in _BUILD_FILES):
                return module, "mvn dependency:go-offline" if folder.has("pom.xml") else "gradle testClasses"
        return None

    def is_test_file(self, path: str) -> bool:
        return bool(re.search(r"(?:^|/)Test\w*\.\w+$|(?:Tests?|TestCase|Spec|IT)\.\w+$", path))
