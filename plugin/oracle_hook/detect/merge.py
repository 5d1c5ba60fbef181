"""Chooses the checks. What CI and the hooks run comes first, and the manifests fill in what those leave open."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from oracle_hook.commands.hazards import hazard_of
from oracle_hook.detect.calls import Call, CallReader
from oracle_hook.detect.candidates import Candidate, PassedOver, Run, Setting, Sifter, needs_rewording, runs_of
from oracle_hook.detect.cautions import SUITE_APART
from oracle_hook.detect.jobs import JobReader
from oracle_hook.detect.listings import lists_no_file
from oracle_hook.detect.needs import apart_from_online_tests
from oracle_hook.detect.sources import read_jobs
from oracle_hook.detect.sources.base import Job
from oracle_hook.detect.turns import in_turns
from oracle_hook.folder import join
from oracle_hook.languages.paths import is_test_file
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, FoundCheck, Project, is_within
from oracle_hook.runners import runner_named
from oracle_hook.text import regex

NOT_IN_CI = "CI does not seem to run it, so it may never have passed"
TOLERATED = "CI lets it fail"
RUN_APART = "CI keeps it apart from the other tests, so it may need more than the code"

_MOST_DOUBTFUL = 20
_GUIDES = ("AGENTS.md", "CLAUDE.md")
# A job that repeats the checks under special conditions, or on the way to something else.
_SPECIAL_JOB = regex(
    r"(?<![a-z])(?:nightly|beta|msrv|miri|wasm|cross|[atm]san|saniti[sz]|valgrind|bench|fuzz|release|publish|deploy"
    r"|cover|codecov|sonar|compat|minimal|lowest|oldest|downstream|perf|examples?|docs?(?![a-z]))",
    re.IGNORECASE,
)
_MAY_LINT = regex(r"lint|format(?![\w=])|fmt|style|type-?check")
# A suite whose name or options have such a word is more than another way to run the same tests.
_MAY_NEED_MORE = regex(
    r"(?<![a-z])(?:integ(?:ration)?|functional|acceptance|docker|containers?|g?ui|live|remote|online|network|smoke"
    r"|sim(?:ulation)?|privileged|root|system|server|storage|db|database)(?![a-z])",
    re.IGNORECASE,
)
_BESIDE_THE_CODE = regex(r"(?:\./)?(?:tools?|scripts?|tests?|docs?|examples?|bench\w*|ci|\.\w+)(?:/|$)")
_ON_A_DEVICE = regex(r"connected|emulator|e2e")
_IN_TESTS_FOLDER = regex(r"(?:\./)?tests?[/.]")
_COMMAND_IN_A_COMMENT = regex(r"\s*[#;](?:\s*-? ?run:|\s*\S+$)")


class Choice:
    def __init__(self, project: Project, found: Sequence[FoundCheck]) -> None:
        self._project, self._found = project, found
        self._reader, self._sifter = CallReader(project, found), Sifter(project)
        self._guides = {name: project.folder("").glance(name) for name in _GUIDES}
        self._jobs = JobReader(project, self._reader, self._sifter)
        self._taken: list[Candidate] = []
        all_jobs = read_jobs(project)
        jobs = [job for job in all_jobs if not job.is_occasional]
        self._files_of_ci = {job.file for job in jobs if job.runs_in == "ci"}
        offered = self._offered_by([job for job in jobs if job.is_on_linux])
        offered += self._offered_elsewhere([job for job in jobs if not job.is_on_linux], offered)
        offered = self._without_parts(offered)
        self._runs_of_ci = [run for candidate, job in offered if job.runs_in == "ci" for run in candidate.runs]
        ci_text = "\n".join(step.text for job in jobs if job.runs_in == "ci" for step in job.steps)
        self._ci_runs_hooks = bool(re.search(r"pre-commit|\bprek\b", ci_text + self._jobs.all_text))
        for candidate, job in sorted(offered, key=lambda offer: self._rank(*offer)):
            is_beside_ci = job.runs_in == "local hook" and self._runs_of_ci and "lefthook" not in ci_text
            if is_beside_ci or self._is_unenforced_formatter(candidate, job):
                candidate = self._unconfirmed(candidate)
            self._take(candidate, job)
        stated = [candidate for candidate in self._taken if candidate.check.obstacle != NOT_IN_CI]
        suites = list(filter(_is_suite, self._taken))
        self._has_suite = any(_is_on(each) or (each.has_caution and not _is_a_suite_apart(each)) for each in suites)
        for check in (each for each in found if not each.is_last_resort):
            for candidate in self._from_manifest(check):
                if not any(self._stands_for(other, candidate) for other in stated):
                    self._take_found(self._judged(candidate))
        for check in found:
            if check.is_last_resort and check.kind == "tests":
                self._add_unit_suite(check)
            elif check.is_last_resort and not any(_is_on(each) and _builds(each, check) for each in self._taken):
                self._taken.append(Candidate(check, []))
        elsewhere = [
            job
            for job in jobs
            if not job.is_on_linux and _ON_A_DEVICE.search(" ".join(step.text for step in job.steps))
        ]
        self._add_occasional([*elsewhere, *(job for job in all_jobs if job.is_occasional and job.is_on_linux)])
        for check in self._jobs.doubtful_suites[:_MOST_DOUBTFUL]:
            if not self._has(check):
                self._taken.append(Candidate(check, []))

    @property
    def checks(self) -> list[FoundCheck]:
        used = [candidate for candidate in self._taken if not candidate.check.obstacle]
        builds = {(build.folder, build.command): build for each in used for build in each.check.builds}
        # Two runs of one build would write the same files at once.
        steps = {*builds, *((each.check.folder, step) for each in used for step in each.check.before)}
        built = [run[:3] for each in used for run in each.runs_of_builds]
        checks = list(builds.values())
        for candidate in self._taken:
            is_in_a_build = candidate.is_incidental and all(run[:3] in built for run in candidate.runs)
            if not is_in_a_build and (candidate.check.folder, candidate.check.command) not in steps:
                checks.append(candidate.check)
        return [part for check in in_turns(checks) for part in apart_from_online_tests(self._project, check)]

    @property
    def passed_over(self) -> list[PassedOver]:
        chosen = {check.command for check in self.checks}
        by_command = {each.command: each for each in reversed(self._sifter.passed_over) if each.command not in chosen}
        return list(reversed(by_command.values()))

    # What CI and the hooks run

    def _offered_by(self, jobs: Sequence[Job]) -> list[tuple[Candidate, Job]]:
        return [(candidate, job) for job in jobs for candidate in self._jobs.candidates_of(job)]

    def _offered_elsewhere(
        self, jobs: Sequence[Job], on_linux: list[tuple[Candidate, Job]]
    ) -> list[tuple[Candidate, Job]]:
        """What passes there without the services of Linux's job does not need them. A linter needs no system."""
        if not any(_is_on(candidate) and _is_suite(candidate) for candidate, _ in on_linux):
            return self._offered_by(jobs)
        return [offer for offer in self._offered_by(list(filter(_may_lint, jobs))) if not _is_suite(offer[0])]

    def _add_occasional(self, jobs: Sequence[Job]) -> None:
        """A suite that CI runs only now and then is worth a comment, if it has a caution."""
        listed = len(self._sifter.passed_over)
        for candidate, job in self._offered_by(jobs):
            if candidate.has_caution:
                self._take(candidate, job)
        del self._sifter.passed_over[listed:]

    def _without_parts(self, offered: list[tuple[Candidate, Job]]) -> list[tuple[Candidate, Job]]:
        """Less the runs of a few tests, unless one is all that CI has. What a wider run leaves out gets a caution."""
        suites = [run for each, _ in offered for run in each.runs if run.kind == "tests" and not run.is_a_few_tests]
        tested = {
            each.check.folder for each, _ in offered if _is_suite(each) and _is_on(each) and not each.is_last_resort
        }
        kept = []
        for candidate, job in offered:
            if candidate.is_last_resort and candidate.check.folder in tested:
                continue
            runs, check = candidate.runs, candidate.check
            is_few = _is_a_few_tests(candidate)
            is_left_out = all(any(suite.leaves_out(run) for suite in suites) for run in runs)
            if _is_on(candidate) and is_left_out and (is_few or SUITE_APART.search(check.command)):
                candidate = replace(candidate, check=replace(check, obstacle=RUN_APART), has_caution=True)
            is_only_suite = not suites and all(_IN_TESTS_FOLDER.match(limit) for run in runs for limit in run.limits)
            if not is_few or is_only_suite or candidate.has_caution or candidate.is_script:
                kept.append((candidate, job))
            else:
                self._sifter.passed_over.append(
                    PassedOver(check.command, job.origin, "it runs only a few of the tests")
                )
        return kept

    def _is_unenforced_formatter(self, candidate: Candidate, job: Job) -> bool:
        """A hook sees only the files that change. Where CI lints by other means, the rest may not be formatted."""
        if (
            job.runs_in != "shared hook"
            or job.is_run_by_service
            or self._ci_runs_hooks
            or candidate.check.kind != "format"
        ):
            return False
        is_foreign = any(doubt.may_run(candidate) for doubt in self._jobs.doubts)
        has_badge = "pre-commit.ci" in "".join(map(self._project.folder("").glance, ("README.md", "README.rst")))
        return any(run.kind == "lint" for run in self._runs_of_ci) and not is_foreign and not has_badge

    def _rank(self, candidate: Candidate, job: Job) -> tuple[object, ...]:
        """The plainest and widest way to run a tool comes first."""
        return (
            job.runs_in != "ci",
            not job.is_on_linux,
            not _is_on(candidate),
            _sets_variables(candidate.check),
            _is_special(job) or candidate.is_incidental,
            -len(candidate.runs),
            any(run.limits for run in candidate.runs),
            sum(limit.startswith("-") for run in candidate.runs for limit in run.limits),
            -sum(len(run.paths) for run in candidate.runs),
            -sum(run.breadth for run in candidate.runs),
            not self._guide_of(candidate.check),
            "cov" in candidate.check.command,
        )

    def _take(self, candidate: Candidate, job: Job) -> None:
        candidate = self._as_manifest_has_it(candidate)
        check = candidate.check
        rivals = [each for each in self._taken if each.has_caution == candidate.has_caution]
        if any(_is_same(check, each.check) and (each in rivals or check.env == each.check.env) for each in self._taken):
            return
        rivals = [each for each in rivals if _is_end_to_end(each) == _is_end_to_end(candidate)]
        rivals = [each for each in rivals if _is_on(each) or not _is_on(candidate)]
        is_second_best = job.runs_in != "ci" or _is_special(job)
        is_enforced_hook = job.runs_in == "shared hook" and (job.is_run_by_service or self._ci_runs_hooks)

        def repeats(run: Run, rival: Candidate) -> bool:
            if is_enforced_hook and all(_is_for_chores(other) for other in rival.runs if _same_tool(run, other)):
                return False
            if is_second_best or (candidate.is_incidental and not rival.is_incidental):
                return any(_same_tool(run, other) for other in rival.runs)
            return any(other.covers(run) for other in rival.runs)

        if not all(any(repeats(run, rival) for rival in rivals) for run in candidate.runs):
            self._taken.append(replace(candidate, check=self._with_needs(check)))
        elif job.runs_in == "ci" and _is_apart(candidate, job, rivals):
            self._jobs.doubtful_suites.append(replace(check, obstacle=check.obstacle or RUN_APART))
        elif job.runs_in == "ci":
            self._sifter.passed_over.append(PassedOver(check.command, job.origin, "another check runs the same tool"))

    def _has(self, check: FoundCheck) -> bool:
        return any(_is_same(check, each.check) for each in self._taken)

    def _as_manifest_has_it(self, candidate: Candidate) -> Candidate:
        """A language may know that its runner needs a build first, or that it would use the developer's database."""
        check = candidate.check
        if check.obstacle == DATABASE_CAUTION:
            return replace(candidate, has_caution=True)
        if _is_on(candidate) and lists_no_file(self._project, check):
            return replace(candidate, check=replace(check, obstacle="its patterns match no file"))
        if check.tool == "dotnet":  # its `-c` names no settings, but a way to build the same tests
            candidate = replace(candidate, runs=[run._replace(settings=frozenset()) for run in candidate.runs])
        for found in self._found:
            if found.kind == "tests" and found.tool == check.tool and _is_on(candidate):
                if found.before:
                    runs = [Run(found.folder, found.tool, "tests")]
                    return Candidate(replace(found, origin=check.origin), runs)
                has_its_own = check.is_judged or any(":memory:" in value for value in check.env.values())
                if found.folder == check.folder and found.obstacle == DATABASE_CAUTION and not has_its_own:
                    return Candidate(replace(check, obstacle=found.obstacle), candidate.runs, has_caution=True)
                if posixpath.basename(check.words[0]) == posixpath.basename(found.words[0]):
                    check = replace(check, words=_with_options(check.words, found.needed))
        return replace(candidate, check=check)

    def _with_needs(self, check: FoundCheck) -> FoundCheck:
        """Adds what the languages know of the package: what it depends on, and the variables that its tool needs."""
        here = [other for other in self._found if other.folder == check.folder]
        env = {name: value for other in here if other.tool == check.tool for name, value in other.env.items()}
        depends_on = [path for each in (check, *here) for path in each.depends_on]
        return replace(check, env={**env, **check.env}, depends_on=depends_on)

    # What the manifests suggest

    def _from_manifest(self, check: FoundCheck) -> list[Candidate]:
        """The check as it is, with any caution; or, where it is unfit, its harmless steps."""
        calls = list(self._reader.read(check.command, check.folder, check.env))
        call = calls[0] if len(calls) == 1 else Call(check.words, check.folder, check.env, inner=calls)
        check = replace(check, origin=check.origin or call.file)
        setting = Setting(check.origin)
        runs = runs_of(call, check.kind) if call.inner or call.checks else [Run(check.folder, check.tool, check.kind)]
        caution = self._sifter.caution_of(call, setting) if any(run.kind == "tests" for run in runs) else None
        judged = (each for each in self._found if each.is_judged and each.obstacle == DATABASE_CAUTION)
        if call.inner and any((each.folder, each.tool) == run[:2] for each in judged for run in runs):
            caution = caution or DATABASE_CAUTION
        is_unfit = caution or needs_rewording(call, check.kind) or (check.obstacle and not _is_missing(check))
        if call.inner and len(calls) == 1 and is_unfit:
            parts = [part for part in self._sifter.sift(call, setting) if part.check.command != call.text]
            if any(map(_is_on, parts)):
                return [replace(part, check=replace(part.check, depends_on=check.depends_on)) for part in parts]
            if needs_rewording(call, check.kind):
                check = replace(check, obstacle=check.obstacle or "it rewrites files")
        if call.is_partial and not call.checks and check.kind != "tests":  # such a task often runs the formatters
            check = replace(check, obstacle=check.obstacle or "what it does is not known")
        obstacle = (caution or check.obstacle) if _is_missing(check) else (check.obstacle or caution)
        return [Candidate(replace(check, obstacle=obstacle), runs, bool(caution))]

    def _add_unit_suite(self, check: FoundCheck) -> None:
        """Where all of a package's other suites have a caution."""
        suites = [
            each for each in self._taken if any((run.folder, run.kind) == (check.folder, "tests") for run in each.runs)
        ]
        if suites and all(each.has_caution for each in suites):
            found = self._from_manifest(replace(check, obstacle=hazard_of(self._text_of(check))))
            self._taken += [each for each in found if _is_on(each) and _is_suite(each) and not self._has(each.check)]

    def _text_of(self, check: FoundCheck) -> str:
        return "\n".join(call.all_text for call in self._reader.read(check.command, check.folder, check.env))

    def _stands_for(self, stated: Candidate, found: Candidate) -> bool:
        """An end-to-end suite does not stand for the part of it that the project has set apart as its unit tests."""
        if _is_end_to_end(stated) and _is_on(found) and "unit" in found.check.words[-1]:
            return False
        if found.check.stands_apart and _is_on(stated):
            return False
        if not stated.has_caution and _is_a_few_tests(stated) and not _is_a_few_tests(found):
            return False
        if not _is_suite(found):
            return any(_same_tool(run, other) for run in found.runs for other in stated.runs)
        if not stated.has_caution and self._has_only_a_corner(found):
            return False
        suites = [[run for run in each.runs if run.kind == "tests"] for each in (found, stated)]
        # A build tool may be given a solution or a project in another folder.
        is_named = bool(found.check.folder) and any(
            is_within(word.removeprefix("./"), found.check.folder) for word in stated.check.words
        )
        # CI may enter the folder of the tests, which the package's own run would take in with more.
        is_entered = is_within(stated.check.folder, found.check.folder) and all(
            each.folder != stated.check.folder for each in self._found
        )
        return any(
            _same_tool(run, other) or ((is_named or is_entered) and _same_language(run, other))
            for run, other in product(*suites)
        )

    def _has_only_a_corner(self, found: Candidate) -> bool:
        """Whether the runs of CI that are known leave most of a module's tests to one that is not."""
        runs = [
            run for run in self._runs_of_ci if run.kind == "tests" and any(_same_tool(run, own) for own in found.runs)
        ]
        whole = found.check.command
        if (
            "./..." not in whole
            or not all(run.paths for run in runs)
            or not any(doubt.may_run(found) for doubt in self._jobs.doubts)
        ):
            return False
        paths = [join("", path.removesuffix("...")) for run in runs for path in run.paths]
        tests = list(filter(is_test_file, self._project.files_in(self._project.folder(found.check.folder))))
        return 2 * sum(any(is_within(name, path) for path in paths) for name in tests) < len(tests)

    def _judged(self, candidate: Candidate) -> Candidate:
        """Leaves out what CI has no sign of, unless that would leave the project without tests."""
        check = candidate.check
        if not _is_on(candidate):
            return candidate
        is_suite = check.kind == "tests"
        doubts = [doubt for doubt in self._jobs.doubts if doubt.may_run(candidate)]
        if is_suite and doubts and "unit" not in check.words[-1] and all(doubt.caution for doubt in doubts):
            return replace(candidate, check=replace(check, obstacle=doubts[0].caution), has_caution=True)
        has_surer_suite = any(each.kind == "tests" and not each.is_guess for each in self._found)
        if check.is_guess and (scripts := self._jobs.scripts_of_tests(check.folder)):
            return replace(candidate, check=self._with_needs(scripts[0]))
        if check.is_guess and self._files_of_ci and has_surer_suite:
            return self._unconfirmed(candidate)
        is_tolerated = any(_same_tool(*runs) for runs in product(candidate.runs, self._sifter.tolerated))
        if is_tolerated and not is_suite and not any(doubt.names_tool_of(candidate) for doubt in doubts):
            return replace(candidate, check=replace(check, obstacle=TOLERATED))
        if is_suite and self._is_commented_out(check):
            return self._unconfirmed(candidate)
        is_main = not check.folder or not any(each.kind == "tests" and not each.folder for each in self._found)
        if not self._runs_of_ci or ((is_suite or check.before) and is_main and not self._has_suite):
            return candidate
        if any(doubt.names_tool_of(candidate) for doubt in doubts):
            return candidate
        if is_suite and any(
            _is_on(each) and _is_suite(each) and each.check.folder == check.folder for each in self._taken
        ):
            doubts = doubts if check.tool == "node" or self._has_only_a_corner(candidate) else []
        if doubts and (
            is_suite or all((run.folder, run.kind) != (check.folder, check.kind) for run in self._runs_of_ci)
        ):
            return candidate
        return self._unconfirmed(candidate)

    def _is_commented_out(self, check: FoundCheck) -> bool:
        """Whether CI and tox have the suite only in lines that are switched off, as is done with one that is broken."""
        if not check.run_pattern or not self._files_of_ci or self._has_suite:
            return False
        texts = map(self._project.folder("").glance, [*self._files_of_ci, join(check.folder, "tox.ini")])
        matches = (re.search(check.run_pattern, line) for text in texts for line in text.splitlines())
        lines = [match.string for match in matches if match and not match.groupdict().get("wrapper")]
        is_command = any(map(_COMMAND_IN_A_COMMENT.match, lines))
        return is_command and all(line.lstrip().startswith(("#", ";")) for line in lines)

    def _unconfirmed(self, candidate: Candidate) -> Candidate:
        check = candidate.check
        is_the_roots = check.folder and any(not run.folder and run.tool == check.tool for run in self._runs_of_ci)
        if (guide := self._guide_of(check)) and not is_the_roots:
            origin = check.origin or f"the files in {check.folder or 'the project'}"
            return replace(candidate, check=replace(check, origin=f"{origin}, and {guide} names it"))
        return replace(candidate, check=replace(check, obstacle=NOT_IN_CI)) if _is_on(candidate) else candidate

    def _take_found(self, candidate: Candidate) -> None:
        check = candidate.check
        runs = [run for each in self._taken if _is_on(each) for run in each.runs if run.kind != "tests"]
        is_repeat = all(any(run[:3] == other[:3] for other in runs) for run in candidate.runs)
        if not is_repeat and not self._has(check):
            self._taken.append(candidate)

    def _guide_of(self, check: FoundCheck) -> str | None:
        """The file of instructions for agents that has this very command."""
        words = [re.escape(word) for word in check.words if word != "run"]
        pattern = rf"(?:^|`|\$ ){'(?: run)? '.join(words)}(?:`| *$| +#)"
        likely = (name for name, text in self._guides.items() if check.words[-1] in text)
        return next((name for name in likely if re.search(pattern, self._guides[name], re.MULTILINE)), None)


def _may_lint(job: Job) -> bool:
    return any(map(_MAY_LINT.search, [job.file, job.name, *(step.text for step in job.steps)]))


def _with_options(words: Sequence[str], options: Sequence[str]) -> list[str]:
    end = words.index("--") if "--" in words else len(words)
    return [*words[:end], *(option for option in options if option not in words), *words[end:]]


def _is_same(check: FoundCheck, other: FoundCheck) -> bool:
    return (check.folder, check.command) == (other.folder, other.command)


def _is_for_chores(run: Run) -> bool:
    """Whether it only looks at code beside the project's main one."""
    return bool(run.paths) and all(_BESIDE_THE_CODE.match(path) for path in run.paths)


def _is_apart(suite: Candidate, job: Job, rivals: Sequence[Candidate]) -> bool:
    words = _MAY_NEED_MORE.findall(f"{job.name} {suite.check.command}")
    others = " ".join(
        f"{rival.check.origin.rpartition(' ')[2]} {rival.check.command}" for rival in rivals if _is_suite(rival)
    )
    return suite.check.kind == "tests" and not suite.has_caution and any(word not in others for word in words)


def _sets_variables(check: FoundCheck) -> bool:
    return check.words[0] == "make" and any(re.match(r"[A-Z_]+=(?:true|1|yes)$", word) for word in check.words)


def _is_missing(check: FoundCheck) -> bool:
    return (check.obstacle or "").endswith(" is not installed")


def _is_on(candidate: Candidate) -> bool:
    """Or it would be, once its program is installed."""
    return not candidate.check.obstacle or _is_missing(candidate.check)


def _is_suite(candidate: Candidate) -> bool:
    return any(run.kind == "tests" for run in candidate.runs)


def _is_a_few_tests(candidate: Candidate) -> bool:
    return all(run.is_a_few_tests for run in candidate.runs)


def _is_end_to_end(candidate: Candidate) -> bool:
    return (candidate.check.obstacle or "").startswith(END_TO_END)


def _is_a_suite_apart(candidate: Candidate) -> bool:
    return _is_end_to_end(candidate) or bool(SUITE_APART.search(candidate.check.command))


def _builds(candidate: Candidate, build: FoundCheck) -> bool:
    return any(run.kind == "tests" and build.tool in (run.tool, candidate.check.tool) for run in candidate.runs)


def _is_special(job: Job) -> bool:
    return not job.is_on_linux or bool(_SPECIAL_JOB.search(f"{job.file.rpartition('/')[2]} {job.name}"))


def _same_language(run: Run, other: Run) -> bool:
    first, second = runner_named(run.tool), runner_named(other.tool)
    return run.tool == other.tool or bool(first and second and first.language == second.language)


def _same_tool(run: Run, other: Run) -> bool:
    return (run.folder, run.tool) == (other.folder, other.tool)
