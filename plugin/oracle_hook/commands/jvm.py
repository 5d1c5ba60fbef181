"""The words of a Maven or Gradle command: which are goals or tasks, and what their names say that they do."""

from collections.abc import Collection, Sequence

MAVEN_VALUED = (
    *("-f", "--file", "-s", "--settings", "-gs", "-t", "--toolchains", "-l", "--log-file", "-b", "--color"),
    *("-P", "--activate-profiles", "-D", "--define", "-pl", "--projects", "-rf", "--resume-from"),
    *("-T", "--threads", "--global-settings"),
)
MAVEN_CHECKING_GOAL = r"(?!\S*(?:dependency-check|jacoco))[\w.:-]+:(?:(?:cpd-)?check|validate|modernizer)(?:@[\w.-]+)?"

GRADLE_VALUED = (
    *("-x", "--exclude-task", "--tests", "-p", "--project-dir", "-g", "--gradle-user-home", "-I", "--init-script"),
    *("-P", "-D", "--console", "--warning-mode", "--max-workers", "--include-build", "--dependency-verification"),
    *("--write-verification-metadata", "--update-locks"),
)
# Each source set and variant gives its name to tasks that begin so, and that run no test.
_OTHER_WORK = (
    r"(?:assemble|compile|clean|package|bundle|(?:un)?install|generate|merge|process|prepare|build|link|kapt|ksp"
    r"|record|update|checkstyle|pmd|spotbugs|detekt|lint|ktlint|format|jacoco|kover)[A-Z]"
)
# These need a phone, an emulator or a browser. A managed device has a name of the project's choosing.
GRADLE_DEVICE_TASK = (
    rf"(?!{_OTHER_WORK})(?:connected\w*|cAT|\w+(?:Android|AndroidDevice|Browser)Test"
    r"|(?:allDevices|device|managed|virtual|emulator|pixel|nexus|\w*[aA]pi\d)\w*Check)"
)
GRADLE_TEST_TASK = (
    r"test(?!Fixtures|\w*(?:Report|Coverage|Classes|Jar))\w*"
    rf"|(?!{_OTHER_WORK})\w+Tests?|verify(?:Paparazzi|Roborazzi)\w*|{GRADLE_DEVICE_TASK}"
)
GRADLE_LINT_TASK = (
    r"(?:lint|detekt|checkstyle|pmd|spotbugs)(?!\w*(?:Fix|Baseline|Format|Generate))\w*|ktlint"
    r"|(?:spotless|kt[lL]int|ktfmt|api|diktat)\w*Check|(?:check|verify)\w*Format\w*|(?:\w+F|f)ormatCheck"
    r"|check(?:Kotlin|Legacy)Abi|(?:modernizer|forbiddenApis|codenarc|animalsniffer)(?:Main|Test)?"
)
# An option that asks for the tests which a plain run leaves out.
ASKS_FOR_MORE = (
    r"(?i:(?:run|with|include|enable|tests?)?[._-]?(?:docker|(?:test)?containers?|integration|e2e)"
    r"[._-]?(?:tests?)?(?:[._-]?enabled)?)(?:=true)?"
)


def split_goals(arguments: Sequence[str], valued: Collection[str]) -> tuple[list[str], list[str]]:
    """The goals or tasks, and the options with their values."""
    goals: list[str] = []
    options: list[str] = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        (options if word.startswith("-") or before in valued else goals).append(word)
    return goals, options


def grouped(arguments: Sequence[str], valued: Collection[str]) -> list[list[str]]:
    """Each word alone, but an option together with its value."""
    groups: list[list[str]] = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before in valued and not word.startswith("-"):
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups
