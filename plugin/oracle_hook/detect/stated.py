"""Chooses among the commands that CI and the hooks run. Of several ways to run a tool, the plainest and widest wins."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oracle_hook.detect.candidates import PassedOver, Sifter
from oracle_hook.detect.cautions import SUITE_APART
from oracle_hook.detect.guides import Guides
from oracle_hook.detect.jobs import JobReader
from oracle_hook.detect.products import lists_no_file
from oracle_hook.detect.runs import Candidate, Run
from oracle_hook.detect.sources import read_jobs
from oracle_hook.detect.sources.base import Job
from oracle_hook.detect.surroundings import skips_by_system
from oracle_hook.languages.project import DATABASE_CAUTION, FoundCheck, Project
from oracle_hook.text import regex

RUN_APART = "CI keeps it apart from the other tests, so it may need more than the code"

_MOST_DOUBTFUL = 20
# A job that repeats the checks under special conditions, or on the way to something else.
_SPECIAL_JOB = regex(
    r"(?<![a-z])(?:nightly|beta|msrv|miri|wasm|cross|[atm]san|saniti[sz]|valgrind|bench|fuzz|release|publish|deploy"
    r"|cover|codecov|sonar|compat|minimal|lowest|oldest|downstream|perf|pitest|mutat|examples?|docs?(?![a-z]))",
    re.IGNORECASE,
)
_MAY_LINT = regex(r"lint|format(?![\w=])|fmt|style|type-?check")
_MAY_USE_A_DEVICE = regex(r"connected|emulator|e2e")
# A suite whose name or options have such a word is more than another way to run the same tests.
_MAY_NEED_MORE = regex(
    r"(?<![a-z])(?:integ(?:ration)?|functional|acceptance|docker|containers?|g?ui|live|remote|online|network|smoke"
    r"|sim(?:ulation)?|privileged|root|system|server|storage|db|database)(?![a-z])",
    re.IGNORECASE,
)
_BESIDE_THE_CODE = regex(r"(?:\./)?(?:tools?|scripts?|tests?|docs?|examples?|bench\w*|ci|\.\w+)(?:/|$)")
_IN_TESTS_FOLDER = regex(r"(?:\./)?tests?[/.]")
_FOR_ANOTHER_MACHINE = regex(r"^make .*(?:32-?bit|386|wasm)\b")
_IS_A_VARIANT = regex(r"^make .*[A-Z_]+=(?:true|1|yes)\b|--no-default-features(?!.* (?:--features|-F))")


class Offer(NamedTuple):
    candidate: Candidate
    job: Job


class Stated:
    """`found` has the manifests' checks, which may know more about a tool than CI's command shows."""

    def __init__(self, project: Project, found: Sequence[FoundCheck], jobs: JobReader, sifter: Sifter) -> None:
        self._project, self._found, self._reader, self._sifter = project, found, jobs, sifter
        self.guides = Guides(project, found)
        self.taken: list[Candidate] = []
        all_jobs = read_jobs(project)
        self._occasional = [job for job in all_jobs if job.is_occasional]
        self._jobs = [job for job in all_jobs if not job.is_occasional]
        self.files_of_ci = {job.file for job in self._jobs if job.runs_in == "ci"}
        offers = self._without_parts(self._offers())
        known = (candidate for candidate, job in offers if job.runs_in == "ci" and candidate.check.tool != "script")
        self.runs_of_ci = [run for candidate in known for run in candidate.runs]
        steps = (step.text for job in self._jobs if job.runs_in == "ci" for step in job.steps)
        self._text_of_ci = "\n".join([*steps, jobs.all_text])
        for candidate, job in sorted(offers, key=self._rank):
            if self._is_passed_by_ci(candidate, job):
                candidate = self.guides.unless_named(candidate, self.runs_of_ci)
            self._take(candidate, job)

    def has(self, check: FoundCheck) -> bool:
        return any(each.is_same_as(check) for each in self.taken)

    def add_comments(self) -> None:
        """Suites that CI runs only now and then or on a device, and those that are not understood."""
        elsewhere = [job for job in self._jobs if not job.is_on_linux and _mentions(job, _MAY_USE_A_DEVICE)]
        listed = len(self._sifter.passed_over)
        for candidate, job in self._offers_of([*elsewhere, *(job for job in self._occasional if job.is_on_linux)]):
            if candidate.has_caution:
                self._take(candidate, job)
        del self._sifter.passed_over[listed:]
        for check in self._reader.doubtful_suites[:_MOST_DOUBTFUL]:
            if not self.has(check):
                self.taken.append(Candidate(check, []))

    def with_needs(self, check: FoundCheck) -> FoundCheck:
        """Adds what the languages know of the package: what it depends on, and the variables that its tool needs."""
        here = [other for other in self._found if other.folder == check.folder]
        env = {name: value for other in here if other.tool == check.tool for name, value in other.env.items()}
        depends_on = [path for each in (check, *here) for path in each.depends_on]
        return replace(check, env={**env, **check.env}, depends_on=depends_on)

    def _offers(self) -> list[Offer]:
        offers = self._offers_of([job for job in self._jobs if job.is_on_linux])
        elsewhere = [job for job in self._jobs if not job.is_on_linux]
        suites = [candidate for candidate, _ in offers if candidate.is_suite]
        # What passes on another system without the services of Linux's job does not need them.
        if elsewhere and not any(suite.is_on for suite in suites) and not (suites and skips_by_system(self._project)):
            return offers + self._offers_of(elsewhere)
        linters = self._offers_of([job for job in elsewhere if _mentions(job, _MAY_LINT)])
        return offers + [offer for offer in linters if not offer.candidate.is_suite]

    def _offers_of(self, jobs: Sequence[Job]) -> list[Offer]:
        return [Offer(candidate, job) for job in jobs for candidate in self._reader.candidates_of(job)]

    def _without_parts(self, offers: list[Offer]) -> list[Offer]:
        """Less the runs of a few tests, unless one is all that CI has. What a wider run leaves out gets a caution."""
        suites = [run for each, _ in offers for run in each.runs if run.kind == "tests" and not run.is_a_few_tests]
        tested = {each.check.folder for each, _ in offers if each.is_suite and each.is_on and not each.is_last_resort}
        kept = []
        for candidate, job in offers:
            runs, check, is_few = candidate.runs, candidate.check, candidate.is_a_few_tests
            if candidate.is_last_resort and check.folder in tested:
                continue
            is_left_out = all(any(suite.leaves_out(run) for suite in suites) for run in runs)
            if candidate.is_on and is_left_out and (is_few or SUITE_APART.search(check.command)):
                candidate = candidate.left_out(RUN_APART, has_caution=True)
            is_only_suite = not suites and all(_IN_TESTS_FOLDER.match(limit) for run in runs for limit in run.limits)
            if not is_few or is_only_suite or candidate.has_caution or candidate.is_script:
                kept.append(Offer(candidate, job))
            else:
                self._pass_over(check, job, "it runs only a few of the tests")
        return kept

    def _rank(self, offer: Offer) -> tuple[object, ...]:
        candidate, job = offer
        return (
            job.runs_in != "ci",
            not job.is_on_linux,
            not candidate.is_on,
            bool(_IS_A_VARIANT.search(candidate.check.command)) or "RUSTFLAGS" in candidate.check.env,
            _is_special(job) or candidate.is_incidental or bool(_FOR_ANOTHER_MACHINE.search(candidate.check.command)),
            -len(candidate.runs),
            any(run.limits for run in candidate.runs),
            sum(limit.startswith("-") for run in candidate.runs for limit in run.limits),
            -sum(len(run.paths) for run in candidate.runs),
            -sum(run.breadth for run in candidate.runs),
            not self.guides.naming(candidate.check),
            "cov" in candidate.check.command,
        )

    def _is_enforced(self, hook: Job) -> bool:
        if hook.runs_in == "local hook":
            return "lefthook" in self._text_of_ci
        return hook.is_run_by_service or bool(re.search(r"pre-commit|\bprek\b", self._text_of_ci))

    def _is_passed_by_ci(self, candidate: Candidate, job: Job) -> bool:
        """A hook sees only the files that change. Where CI checks by other means, the others may never have passed."""
        if job.runs_in == "ci" or not self.runs_of_ci or self._is_enforced(job):
            return False
        if job.runs_in == "local hook":
            return True
        if candidate.check.kind != "format" or any(doubt.may_run(candidate) for doubt in self._reader.doubts):
            return False
        has_badge = any("pre-commit.ci" in self._project.folder("").glance(f"README.{end}") for end in ("md", "rst"))
        return not has_badge and any(run.kind == "lint" for run in self.runs_of_ci)

    def _take(self, candidate: Candidate, job: Job) -> None:
        candidate = self._as_manifest_has_it(candidate)
        check = candidate.check
        rivals = [each for each in self.taken if each.has_caution == candidate.has_caution]
        if any(each.is_same_as(check) and (each in rivals or check.env == each.check.env) for each in self.taken):
            return
        rivals = [each for each in rivals if each.is_end_to_end == candidate.is_end_to_end]
        rivals = [each for each in rivals if each.is_on or not candidate.is_on]
        is_second_best = job.runs_in != "ci" or _is_special(job) or _FOR_ANOTHER_MACHINE.search(check.command)
        is_enforced_hook = job.runs_in == "shared hook" and self._is_enforced(job)

        def repeats(run: Run, rival: Candidate) -> bool:
            others = [other for other in rival.runs if other.has_tool_of(run)]
            if is_enforced_hook and all(map(_is_for_chores, others)):
                return False
            if job.runs_in == "shared hook" and run.paths and rival.check.origin.startswith(job.file):
                return any(other.covers(run) for other in others)  # one hook for each folder
            if is_second_best or (candidate.is_incidental and not rival.is_incidental):
                return bool(others)
            return any(other.covers(run) for other in others)

        if not all(any(repeats(run, rival) for rival in rivals) for run in candidate.runs):
            self.taken.append(replace(candidate, check=self.with_needs(check)))
        elif job.runs_in == "ci" and _is_apart(candidate, job, rivals):
            self._reader.doubtful_suites.append(replace(check, obstacle=check.obstacle or RUN_APART))
        elif job.runs_in == "ci":
            self._pass_over(check, job, "another check runs the same tool")

    def _as_manifest_has_it(self, candidate: Candidate) -> Candidate:
        """A language may know that its runner needs a build first, or that it would use the developer's database."""
        check = candidate.check
        if check.obstacle == DATABASE_CAUTION:
            return replace(candidate, has_caution=True)
        if candidate.is_on and lists_no_file(self._project, check):
            return candidate.left_out("its patterns match no file")
        if check.tool == "dotnet":  # its `-c` names no settings, but a way to build the same tests
            candidate = replace(candidate, runs=[run._replace(settings=frozenset()) for run in candidate.runs])
        for found in self._found:
            if found.kind == "tests" and found.tool == check.tool and candidate.is_on:
                if found.before:
                    return Candidate(replace(found, origin=check.origin), [Run(found.folder, found.tool, "tests")])
                has_its_own = check.is_judged or any(":memory:" in value for value in check.env.values())
                if found.folder == check.folder and found.obstacle == DATABASE_CAUTION and not has_its_own:
                    return Candidate(replace(check, obstacle=found.obstacle), candidate.runs, has_caution=True)
                if posixpath.basename(check.words[0]) == posixpath.basename(found.words[0]):
                    check = replace(check, words=_with_options(check.words, found.needed))
        return replace(candidate, check=check)

    def _pass_over(self, check: FoundCheck, job: Job, why: str) -> None:
        self._sifter.passed_over.append(PassedOver(check.command, job.origin, why))


def _mentions(job: Job, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.search, [job.file, job.name, *(step.text for step in job.steps)]))


def _is_special(job: Job) -> bool:
    return not job.is_on_linux or bool(_SPECIAL_JOB.search(f"{job.file.rpartition('/')[2]} {job.name}"))


def _is_for_chores(run: Run) -> bool:
    """Whether it only looks at code beside the project's main one."""
    return bool(run.paths) and all(_BESIDE_THE_CODE.match(path) for path in run.paths)


def _is_apart(suite: Candidate, job: Job, rivals: Sequence[Candidate]) -> bool:
    words = _MAY_NEED_MORE.findall(f"{job.name} {suite.check.command}")
    others = " ".join(
        f"{each.check.origin.rpartition(' ')[2]} {each.check.command}" for each in rivals if each.is_suite
    )
    return suite.check.kind == "tests" and any(word not in others for word in words)


def _with_options(words: Sequence[str], options: Sequence[str]) -> list[str]:
    end = words.index("--") if "--" in words else len(words)
    return [*words[:end], *(option for option in options if option not in words), *words[end:]]
