"""Adds the checks that manifests and task files suggest, where CI leaves room and does not speak against them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from oracle_hook.commands.hazards import REWRITES
from oracle_hook.commands.scripts import MANIFEST
from oracle_hook.detect.calls import Call, CallReader
from oracle_hook.detect.candidates import Setting, Sifter, hides_failures, needs_rewording
from oracle_hook.detect.cautions import FOLDER_APART, LEFT_OUT, SUITE_APART, settings_in
from oracle_hook.detect.doubts import Doubt
from oracle_hook.detect.guides import NOT_IN_CI
from oracle_hook.detect.jobs import JobReader
from oracle_hook.detect.products import is_a_build_script
from oracle_hook.detect.runs import Candidate, Run, runs_of
from oracle_hook.detect.stated import Stated
from oracle_hook.detect.surroundings import Surroundings
from oracle_hook.folder import join
from oracle_hook.languages.paths import is_test_file
from oracle_hook.languages.project import DATABASE_CAUTION, FoundCheck, Project, is_within
from oracle_hook.runners import runner_named
from oracle_hook.text import regex

TOLERATED = "CI lets it fail"

_COMMAND_IN_A_COMMENT = regex(r"\s*[#;](?:\s*-? ?run:|\s*\S+$)")


class Suggested:
    def __init__(
        self,
        project: Project,
        found: Sequence[FoundCheck],
        reader: CallReader,
        jobs: JobReader,
        sifter: Sifter,
        ci: Stated,
    ) -> None:
        self._project, self._found, self._reader, self._jobs, self._sifter = project, found, reader, jobs, sifter
        self._ci, self._taken = ci, ci.taken
        self._stated = [candidate for candidate in ci.taken if candidate.check.obstacle != NOT_IN_CI]
        self._ci_has_suite = any(map(_is_a_main_suite, ci.taken))

    def add(self) -> None:
        for check in (each for each in self._found if not each.is_last_resort):
            for candidate in self._candidates_of(check):
                if not any(self._stands_for(other, candidate) for other in self._stated):
                    self._take(self._judged(candidate))
        for check in (each for each in self._found if each.is_last_resort):
            if check.kind == "tests":
                self._add_unit_suite(check)
            elif not any(each.is_on and _builds(each, check) for each in self._taken):
                self._taken.append(Candidate(check, []))

    def _candidates_of(self, check: FoundCheck) -> list[Candidate]:
        """The check as it is, with any caution; or, where it is unfit, its harmless steps."""
        calls = list(self._reader.read(check.command, check.folder, check.env))
        call = calls[0] if len(calls) == 1 else Call(check.words, check.folder, check.env, inner=calls)
        check = replace(check, origin=check.origin or call.file)
        if check.is_last_resort or (not check.obstacle and any(leaf.rewrites or leaf.texts for leaf in call.leaves)):
            check = replace(check, obstacle=call.hazard)
        setting = Setting(check.origin)
        runs = runs_of(call, check.kind) if call.inner or call.checks else [Run(check.folder, check.tool, check.kind)]
        caution = self._sifter.caution_of(call, setting) if any(run.kind == "tests" for run in runs) else None
        judged = (each for each in self._found if each.is_judged and each.obstacle == DATABASE_CAUTION)
        if call.inner and any((each.folder, each.tool) == run[:2] for each in judged for run in runs):
            caution = caution or DATABASE_CAUTION
        is_unfit = caution or needs_rewording(call, check.kind) or not check.is_on
        if call.inner and len(calls) == 1 and (is_unfit or hides_failures(self._project, call)):
            parts = [part for part in self._sifter.sift(call, setting) if part.check.command != call.text]
            if any(part.is_on for part in parts):
                return [replace(part, check=replace(part.check, depends_on=check.depends_on)) for part in parts]
            if needs_rewording(call, check.kind):
                check = replace(check, obstacle=check.obstacle or REWRITES)
        if call.is_partial and not call.checks and check.kind != "tests":  # such a task often runs the formatters
            check = replace(check, obstacle=check.obstacle or "what it does is not known")
        obstacle = (caution or check.obstacle) if check.lacks_its_program else (check.obstacle or caution)
        candidate = Candidate(replace(check, obstacle=obstacle), runs, bool(caution))
        return [self._after_own_build(candidate, call) if check.tool in ("node", "unit") else candidate]

    def _after_own_build(self, candidate: Candidate, call: Call) -> Candidate:
        """Where CI does not show how a package's built files are made, the root's script is taken."""
        builds = [each for each in self._reader.read(f"{call.words[0]} run build", "", {}) if is_a_build_script(each)]
        return self._sifter.after_builds(candidate, call, Setting(MANIFEST, around=Surroundings(builds=builds)))

    def _take(self, candidate: Candidate) -> None:
        runs = [run for each in self._taken if each.is_on for run in each.runs if run.kind != "tests"]
        is_repeat = all(any(run[:3] == other[:3] for other in runs) for run in candidate.runs)
        if not is_repeat and not self._ci.has(candidate.check):
            self._taken.append(candidate)

    def _add_unit_suite(self, check: FoundCheck) -> None:
        """Where all the suites that reach the package have a caution."""
        suites = [each for each in self._taken if each.is_suite and is_within(check.folder, each.check.folder)]
        if suites and all(each.has_caution for each in suites):
            for candidate in self._candidates_of(check):
                if candidate.is_on and candidate.is_suite:
                    self._take(candidate)

    # Whether CI has the same check already

    def _stands_for(self, stated: Candidate, found: Candidate) -> bool:
        # An end-to-end suite does not stand for the part of it that the project has set apart as its unit tests.
        if stated.is_end_to_end and found.is_on and _is_named_unit(found):
            return False
        if found.check.stands_apart and stated.is_on:
            return False
        if not stated.has_caution and stated.is_a_few_tests and not found.is_a_few_tests:
            return False
        if not found.is_suite:
            return found.shares_a_tool_with(stated.runs)
        if not stated.has_caution and self._ci_has_only_a_corner(found):
            return False
        suites = [[run for run in each.runs if run.kind == "tests"] for each in (found, stated)]
        if self._is_aimed_at(stated.check, found.check.folder):
            return any(_have_one_language(run, other) for run, other in product(*suites))
        return any(run.has_tool_of(other) for run, other in product(*suites))

    def _is_aimed_at(self, check: FoundCheck, package: str) -> bool:
        """Whether it is given the package from outside, or started in a folder of it, such as that of its tests."""
        if package and any(is_within(word.removeprefix("./"), package) for word in check.words):
            return True
        return is_within(check.folder, package) and all(each.folder != check.folder for each in self._found)

    def _ci_has_only_a_corner(self, found: Candidate) -> bool:
        """Whether the known runs of CI leave most of a module's tests to one that is not known."""
        runs = [run for run in self._ci.runs_of_ci if run.kind == "tests" and found.shares_a_tool_with([run])]
        if "./..." not in found.check.words or not all(run.paths for run in runs) or not self._doubts_about(found):
            return False
        paths = [join("", path.removesuffix("...")) for run in runs for path in run.paths]
        tests = list(filter(is_test_file, self._project.files_in(self._project.folder(found.check.folder))))
        return 2 * sum(any(is_within(name, path) for path in paths) for name in tests) < len(tests)

    # Whether CI speaks for it or against it

    def _judged(self, candidate: Candidate) -> Candidate:
        """Leaves out what CI has no sign of, unless that would leave the project without tests."""
        if not candidate.is_on:
            return candidate
        check, doubts = candidate.check, self._doubts_about(candidate)
        is_named = any(doubt.names_tool_of(candidate) for doubt in doubts)
        if check.kind == "tests":
            if doubts and all(doubt.caution for doubt in doubts) and not self._keeps_to_unit_tests(candidate):
                return candidate.left_out(str(doubts[0].caution), has_caution=True)
            if check.is_guess and (scripts := self._jobs.scripts_of_tests(check.folder)):
                return replace(candidate, check=self._ci.with_needs(scripts[0]))
            if self._is_a_needless_guess(check) or self._is_commented_out(check):
                return self._ci.guides.unless_named(candidate, self._ci.runs_of_ci)
        elif candidate.shares_a_tool_with(self._sifter.tolerated) and not is_named:
            return candidate.left_out(TOLERATED)
        if not self._ci.runs_of_ci or is_named or self._is_only_suite(check):
            return candidate
        if doubts and self._ci_leaves_room_for(candidate):
            return candidate
        return self._ci.guides.unless_named(candidate, self._ci.runs_of_ci)

    def _doubts_about(self, candidate: Candidate) -> list[Doubt]:
        return [doubt for doubt in self._jobs.doubts if doubt.may_run(candidate)]

    def _keeps_to_unit_tests(self, candidate: Candidate) -> bool:
        left_out = LEFT_OUT.findall(settings_in(self._project, candidate.check.folder))
        return _is_named_unit(candidate) or any(map(FOLDER_APART.search, left_out))

    def _is_a_needless_guess(self, check: FoundCheck) -> bool:
        has_surer_suite = any(each.kind == "tests" and not each.is_guess for each in self._found)
        return check.is_guess and bool(self._ci.files_of_ci) and has_surer_suite

    def _is_only_suite(self, check: FoundCheck) -> bool:
        is_main = not check.folder or not any(each.kind == "tests" and not each.folder for each in self._found)
        return (check.kind == "tests" or bool(check.before)) and is_main and not self._ci_has_suite

    def _ci_leaves_room_for(self, candidate: Candidate) -> bool:
        """A step that only speaks of such a check is likely to be this one, unless another is known to be there."""
        check = candidate.check
        if check.kind != "tests":
            return all((run.folder, run.kind) != (check.folder, check.kind) for run in self._ci.runs_of_ci)
        has_other = any(each.is_on and each.is_suite and each.check.folder == check.folder for each in self._taken)
        return not has_other or check.tool == "node" or self._ci_has_only_a_corner(candidate)

    def _is_commented_out(self, check: FoundCheck) -> bool:
        """Whether CI and tox have the suite only in lines that are switched off, as is done with one that is broken."""
        if not check.run_pattern or not self._ci.files_of_ci or self._ci_has_suite:
            return False
        texts = map(self._project.folder("").glance, [*self._ci.files_of_ci, join(check.folder, "tox.ini")])
        matches = (re.search(check.run_pattern, line) for text in texts for line in text.splitlines())
        lines = [match.string for match in matches if match and not match.groupdict().get("wrapper")]
        is_command = any(map(_COMMAND_IN_A_COMMENT.match, lines))
        return is_command and all(line.lstrip().startswith(("#", ";")) for line in lines)


def _is_a_main_suite(candidate: Candidate) -> bool:
    is_apart = candidate.is_end_to_end or SUITE_APART.search(candidate.check.command)
    return candidate.is_suite and (candidate.is_on or (candidate.has_caution and not is_apart))


def _is_named_unit(candidate: Candidate) -> bool:
    last = candidate.check.words[-1]  # the name of a task, or else of the runner
    return "unit" in last and candidate.check.tool not in last


def _builds(candidate: Candidate, build: FoundCheck) -> bool:
    return any(run.kind == "tests" and build.tool in (run.tool, candidate.check.tool) for run in candidate.runs)


def _have_one_language(run: Run, other: Run) -> bool:
    first, second = runner_named(run.tool), runner_named(other.tool)
    return run.tool == other.tool or bool(first and second and first.language == second.language)
