"""Maven, with the reports of Surefire and Failsafe. Its output is read for the rest, and where they are elsewhere."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from oracle_hook.commands.jvm import MAVEN_CHECKING_GOAL, MAVEN_VALUED
from oracle_hook.evidence.model import Details, Evidence, Places, Tally, Where
from oracle_hook.runners._jvm import (
    CLASS_FAILURE,
    BuildEvidence,
    BuildReader,
    BuildReports,
    BuildRunner,
    ignored_failures,
)
from oracle_hook.runners.base import Launch, Selection
from oracle_hook.settings import Loss, Tool
from oracle_hook.text import regex

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

_TOTALS = regex(r"(?:\[\w+\] )?Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9}), Skipped: (\d{1,9})(.*)")
_FAILED = regex(r"\[ERROR\] (\S.*?) (?:--)? Time elapsed: [\d.,]+ s(?:ec)? +<<< (?:FAILURE|ERROR)!")
_FAILED_GOAL = regex(r"\[ERROR\] (Failed to execute goal .*?)(?: -> \[Help \d+\])?")
_ALREADY_TOLD = regex(r"There are test failures|Compilation failure|-(?:surefire|failsafe)-plugin:.*: $")
_MODULE_SKIPPED = regex(r"\[INFO\] .* SKIPPED")
_INTEGRATION_TEST = regex(r"(?:^|\.)IT[A-Z]\w*$|IT(?:Case)?$")
_SKIPS = r"-D(?:skipTests|maven\.test\.skip(?:\.exec)?)(?:=true)?"
_SPELLINGS = ("mvnw test", "mvn verify", "mvnw verify")
_NARROWING_OPTIONS = (
    "-Dtest= -Dgroups= -DexcludedGroups= -DskipTests -DskipITs -Dmaven.test.skip -Dmaven.test.failure.ignore "
    "-pl= --projects= -rf= -fn --fail-never"
)


def _test_id(class_name: str, name: str) -> str:
    """Each version of Surefire has its own way to write parameters, and a class that could not be set up."""
    name = name.removesuffix(f"({class_name})").removeprefix(f"{class_name}.")
    if name in ("", class_name):
        name = CLASS_FAILURE
    return f"{class_name}." + re.sub(r"^(\w+){(.*?)}", r"\1(\2)", name)


class MavenReader(BuildReader):
    def __init__(self, where: Where) -> None:
        super().__init__("maven", where)
        self._class = ""
        self._open: tuple[str, Details] | None = None

    def read_line(self, line: str) -> None:
        if self._open and line and not line.startswith(("[INFO]", "[WARNING]", "[ERROR]")):
            self._open[1].add_line(line)
            return
        self._close()
        self.read_compiler_line(line)
        if totals := _TOTALS.fullmatch(line):
            _, is_of_a_class, self._class = totals[5].partition(" in ")
            run, failures, errors, skipped = map(int, totals.groups()[:4])
            if not is_of_a_class:
                self.add_summary(max(run - failures - errors - skipped, 0), failures + errors, skipped)
        elif self._class and (failed := _FAILED.fullmatch(line)):
            self._open = _test_id(self._class, failed[1]), Details()
        elif (goal := _FAILED_GOAL.fullmatch(line)) and not _ALREADY_TOLD.search(line):
            self.problems.append(goal[1])
        elif _MODULE_SKIPPED.fullmatch(line):
            self.bailed = True

    def _close(self) -> None:
        if self._open:
            id, details = self._open
            message = details.message.partition("\n    at ")[0]
            self.add(id, "failed", self.places.failure_from_trace(message or "failed", details.message))
        self._open = None

    def finish(self) -> Evidence | None:
        self._close()
        evidence = self.build_evidence()
        return evidence if evidence.runner else None


class SurefireReports(BuildReports):
    pattern = "target/*-reports/TEST-*.xml"

    def read_reports(self, said: BuildEvidence, tally: Tally) -> bool:
        from oracle_hook.evidence.reports import read_junit_file

        for path in self.fresh(path for module in self.modules for path in module.glob(self.pattern)):
            read_junit_file(path, self.where, tally, _id_of)
        return bool(tally.tests) or said.counts is None


def _id_of(case: Mapping[str, str], suites: Sequence[Mapping[str, str]], places: Places) -> str | None:
    return _test_id(case["classname"], case.get("name", "")) if case.get("classname") else None


class Maven(BuildRunner):
    name = "maven"
    reader = MavenReader
    wake_words = ("Tests run: ", "COMPILATION ERROR", "Failed to execute goal", "kotlin-maven-plugin")
    notation = "."
    program = r"mvn[wd]?"
    test_goal = r"test|package|integration-test|verify|install|deploy|surefire:test"
    valued_options = MAVEN_VALUED
    filter_options = ("-Dtest=", "-Dit.test=")
    go_on = "--fail-at-end"
    dropped_options = "-q|--quiet"
    bail_options = r"-ff|--fail-fast|-Dsurefire\.skipAfterFailureCount=\d+"
    tools = (Tool("mvn test", "tests", _NARROWING_OPTIONS, plain="-P= -T= -f= -s=", aliases=_SPELLINGS),)

    def preparation(self, launch: Launch) -> BuildReports:
        return SurefireReports(self, launch)

    def harmless_form(self, words: Sequence[str]) -> list[str] | None:
        """`verify` is all of `install` but its last step. What deploys is a release, and no suite."""
        program, goals, options = self.parse(words)
        if "deploy" in goals or any(re.fullmatch(_SKIPS, option) for option in options):
            return None
        phases = [goal.replace("install", "verify") for goal in goals if self.runs_tests(goal)]
        checks = [goal for goal in goals if re.fullmatch(MAVEN_CHECKING_GOAL, goal)]
        return [*program, *dict.fromkeys(phases + checks), *options]

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        if selection.files or self.has_own_filter(words):
            return None
        filters = []
        for test in selection.tests:
            if _INTEGRATION_TEST.search(test.place.partition("$")[0]):
                return None  # Surefire would run it, without what Failsafe sets up
            is_method = test.name.isidentifier() and test.name != CLASS_FAILURE
            filters.append(f"{test.place}#{test.name}" if is_method else test.place)
        program, goals, options = self.parse(words)
        if goals != ["test"]:  # later phases have their own tests, and thresholds that a few tests cannot reach
            words = [*program, "test", *options]
        # The other modules have no such test.
        allowed = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]
        return [*words, f"-Dtest={','.join(dict.fromkeys(filters))}", *allowed]

    def losses(self, edit: "Edit") -> Iterator[Loss]:
        names = ("testFailureIgnore", "maven.test.failure.ignore")
        return ignored_failures(
            edit, r"pom\.xml|maven\.config", {name: rf"{name}(?:[>=]\s*true|(?!\S))" for name in names}
        )
