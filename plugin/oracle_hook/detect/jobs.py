"""Goes through a job of CI or a hook, step by step. Besides its checks, it keeps what could not be looked into."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from oracle_hook.commands.ci_only import without_ci_variables
from oracle_hook.commands.hazards import INSTALLS, REWRITES
from oracle_hook.commands.wrappers import in_a_container
from oracle_hook.detect.calls import PLACEHOLDER, Call, CallReader
from oracle_hook.detect.candidates import PassedOver, Setting, Sifter, is_tolerated
from oracle_hook.detect.cautions import CONTAINERS, caution_in_command
from oracle_hook.detect.doubts import Doubt, doubt_of
from oracle_hook.detect.products import MAKES_FILES
from oracle_hook.detect.runs import Candidate, Run, runs_of
from oracle_hook.detect.sources.base import UNKNOWN, Job, Step
from oracle_hook.detect.surroundings import Surroundings, caution_in_job
from oracle_hook.folder import folders_up, is_inside, join
from oracle_hook.languages.project import END_TO_END, FoundCheck, Project, shell_text
from oracle_hook.text import regex

NEEDS_UNKNOWN = "it seems to be a suite, but what it does and needs is not known"

_LOOKS_LIKE_A_CHECK = regex(
    r"(?<!la)test|lint|check(?!out|sum)|spell|typos|audit|analy[sz]|(?<!-)format|fmt|verify|\bvet\b|tox|nox|commit$",
    re.IGNORECASE,
)
_SETS_UP = regex(r"set-?up|install|cache|upload|download|report|comment|publish|^actions/|codeql", re.I)
_PLUMBING = regex(
    r"git|gh|cp|mv|ls|ln|chmod|touch|curl|wget|tar|unzip|sed|awk|grep|jq|find|diff|sort|head|tail|wc|which|read|for"
    r"|unset|useradd|chown|su|dnf|apk|psql|mysql|sha\w*sum|cosign|pip3?|nix profile .*|venv"
    r"|(?:docker|podman)(?:-compose)? (?!.*\b(?:run|exec|exit-code-from)\b).*|.* --version|rustup|source|\.|shopt"
    r"|[^\w.].*|df|du|cmake (?!.*--(?:build|workflow)).*"
)
_NAMES_A_SUITE = regex(
    r"(?<![a-z])(?:(?:py)?tests?|r?specs?|phpunit|e2e|integration|acceptance|connected"
    r"|cypress|wdio|nightwatch|testcafe|dusk|behat|codecept|cucumber|newman|qunit|teaspoon|end-to-end|regtest"
    r"|selftest|harness|features)(?![a-z])"
)
_STARTS_AS_A_SUITE = regex(rf"{_NAMES_A_SUITE.pattern}(?!\.db)|test\w+\.(?:go|py|js)$")
_CHECKS_SOMETHING_ELSE = regex(
    r"(?<![a-z])(?:markdown|spell\w*|lint|format|types?|size|licen[sc]es?|focused|(?<!end-)to)(?![a-z])"
)
_NAMES_A_SUITE_OF_THE_UI = regex(r"tests?[:_-]?g?ui|g?ui[:_-]?tests?", re.IGNORECASE)
_PREPARES_A_SUITE = regex(r" (?:start|serve|build)[:_-](?:e2e|tests?)(?!\S)")
_JOINS_OTHERS = regex(r"compose|\bexec\b|--(?:net|link|privileged|device|env-file)|docker\.sock| -[ep] ")
_MOST_TEXT = 100_000
_RUNS_HOOKS = regex(r"\b(?:pre-commit|prek|lefthook)\b")
_ONLY_LOOKS_AROUND = regex(
    r" (?:--help|--version|version|--notest|--no-run|update|--list|export|-d|--detach|template|generate)(?!\S)"
    r"|[ :_-](?:prepare|dep(?:s|endencies)|tools)\b| package:|\btest -[a-z] "
)
_MEASURES = regex(r"(?<![a-z])(?:perf(?:ormance)?|bench\w*|hyperfine)(?![a-z])")
_RUNS_IN_A_BROWSER = regex(r"cypress run|wdio|nightwatch|testcafe|vscode-test|jasmine-browser-runner|wtr|testem")
_SCANS_FOR_SECURITY = regex(r"(?:secur|codeql|sast|scorecard)[\w-]*\.ya?ml")
_STARTS_PROGRAMS = regex(r"subprocess|os\.system|docker")
_SCRIPT_OF_TESTS = regex(r"(?:\S*/)?(?:run_?|quick)?tests?(?:_?runner)?\.py")


class JobReader:
    def __init__(self, project: Project, reader: CallReader, sifter: Sifter) -> None:
        self._project, self._reader, self._sifter = project, reader, sifter
        self.doubts: list[Doubt] = []
        self.doubtful_suites: list[FoundCheck] = []  # they become comments, and stand for no other suite
        self.all_text = ""  # of CI's scripts and tasks
        self._scripts: list[FoundCheck] = []

    def scripts_of_tests(self, folder: str) -> list[FoundCheck]:
        """The project's own programs for starting its tests, where CI runs one with nothing but the code."""
        return [script for script in self._scripts if script.folder == folder]

    def candidates_of(self, job: Job) -> Iterator[Candidate]:
        steps = [(step, [] if step.is_foreign else self._calls_of(step)) for step in job.steps]
        all_calls = [call for _, calls in steps for call in calls]
        around = Surroundings.of(job, all_calls)
        generators = {call for call, following in pairwise(all_calls) if _is_a_generator(call, following)}
        for step, calls in steps:
            setting = Setting(job.origin, around=around, is_ci=job.runs_in == "ci", files=step.files)
            if step.is_foreign:
                self._note_foreign(job, step, setting)
                around = around.after(f"uses {step.text}")
            # What a step leaves running shows only in its whole text.
            around = around.with_servers_of(step.text)
            for call in (replace(each, rewrites=True) if each in generators else each for each in calls):
                may_be_suite = call.inner or call.roles or _NAMES_A_SUITE.search(call.text)
                caution = caution_in_job(self._project, job, step, call) if may_be_suite else None
                caution = END_TO_END if step.needs_device else caution
                yield from self._sifted(call, job, step, replace(setting, caution=caution, around=around))
                around = around.after(call.all_text)
                if MAKES_FILES.search(call.text) and not call.runs_tests:
                    around = replace(around, builds=[*around.builds[-5:], call])

    def _calls_of(self, step: Step) -> list[Call]:
        calls = self._reader.read(step.text, step.folder, step.env)
        return [replace(call, may_fail=True) if step.may_fail else call for call in calls]

    def _sifted(self, call: Call, job: Job, step: Step, setting: Setting) -> list[Candidate]:
        names = [job.file.rpartition("/")[2], job.name, call.folder, call.words[-1] if call.inner else ""]
        if any(_MEASURES.search(name) and "test" not in name.replace("tests/", "") for name in names):
            return []
        if setting.is_ci:
            self._note_inner(call)
        listed = len(self._sifter.passed_over)
        if candidates := list(self._sifter.sift(call, setting)):
            # Its compiler may be known where its runner is not.
            hides_a_suite = call.inner and not call.runs_tests and all(each.is_incidental for each in candidates)
            return [*candidates, *(self._unknown(call, step, setting, is_listed=True) if hides_a_suite else ())]
        is_listed = len(self._sifter.passed_over) > listed
        return [*self._in_container(call, setting), *self._unknown(call, step, setting, is_listed)]

    def _note_inner(self, call: Call) -> None:
        """A task may hand a linter to a program that is not known."""
        if call.inner and "pre" in call.all_text and len(self.all_text) < _MOST_TEXT:
            self.all_text += call.all_text
        unknown = (leaf for leaf in call.leaves if call.inner and leaf.does_work and not leaf.checks and leaf.words[1:])
        for leaf in unknown:
            if not leaf.hazard and not _PLUMBING.fullmatch(leaf.program[0]) and not _SETS_UP.search(leaf.words[1]):
                self.doubts.append(Doubt(leaf.folder, words="-", text=leaf.text))

    def _in_container(self, call: Call, setting: Setting) -> Iterator[Candidate]:
        """A container only gives a linter its program. So it does for a suite, unless others run beside it."""
        if not (words := in_a_container(call.words)):
            return
        is_alone = (
            not _JOINS_OTHERS.search(shell_text(call.words[: -len(words)])) and not setting.around.service_caution
        )
        setting = replace(setting, caution=setting.caution or (None if is_alone else CONTAINERS))
        for inner in self._reader.read(shell_text(words), call.folder, {}):
            for candidate in self._sifter.sift(inner, setting):
                if all(run.kind != "tests" for run in candidate.runs):
                    yield candidate
                elif not candidate.check.obstacle:
                    yield replace(candidate, is_last_resort=True)

    def _note_foreign(self, job: Job, step: Step, setting: Setting) -> None:
        is_a_scan = _SCANS_FOR_SECURITY.search(f"{job.file} {step.text}")
        is_workflow = step.text.endswith((".yml", ".yaml")) or job.name == "include"
        if is_workflow and not is_a_scan:
            self.doubts.append(Doubt("", words=f"{job.file} {step.text} {step.name}"))
        elif setting.is_ci and not _SETS_UP.search(step.text):
            self.doubts.append(Doubt(step.folder, text=step.text))
        is_check = _LOOKS_LIKE_A_CHECK.search(step.text) and not _SETS_UP.search(step.text)
        if (is_check or is_workflow) and job.runs_in == "ci":
            self._sifter.passed_over.append(PassedOver(step.text, job.origin, "it is defined outside the project"))

    def _unknown(self, call: Call, step: Step, setting: Setting, is_listed: bool) -> list[Candidate]:
        """Notes a command that gave no check. One that is plainly a suite becomes a comment."""
        is_own_file = self._project.folder("").has(join(call.folder, _program_of(call)))
        if not call.does_work or is_tolerated(call) or (_is_plumbing(call) and not is_own_file):
            return []
        # CI may work in a folder that it has made, such as that of a build.
        folders = folders_up(call.folder) if is_inside(call.folder) else [""]
        call = replace(call, folder=next(filter(self._project.has_folder, folders), ""))
        caution = caution_in_command(call) or setting.caution or setting.around.caution_for(self._project, call)
        is_of_the_ui = any(map(_NAMES_A_SUITE_OF_THE_UI.fullmatch, _names_in(call)))
        caution = caution or (END_TO_END if is_of_the_ui else None)
        doubt = doubt_of(self._project, call, caution)
        if doubt and setting.is_ci:
            self.doubts.append(doubt)
        if is_of_the_ui or _is_a_suite(call, doubt, is_own_file):
            if caution:
                return [_with_caution(call, setting, caution)]
            leading = replace(call, words=[*call.launcher, *takewhile(lambda word: word[:1] != "-", call.program)])
            if setting.is_ci and not call.checks and _is_a_suite(leading, doubt, is_own_file):
                self.doubtful_suites.append(_as_comment(call, setting, NEEDS_UNKNOWN))
            if is_own_file and _SCRIPT_OF_TESTS.fullmatch(call.program[0]) and not call.is_computed:
                self._note_script(call, setting)
        label = call.text if "\n" in step.text.strip() else f"{call.text} {step.name}"
        if not is_listed and _LOOKS_LIKE_A_CHECK.search(label) and not _SETS_UP.search(step.name):
            self._sifter.pass_over(call, setting, call.hazard or "what it does is not known")
        return []

    def _note_script(self, call: Call, setting: Setting) -> None:
        if not _STARTS_PROGRAMS.search(self._project.folder(call.folder).glance(call.program[0])):
            check = FoundCheck("tests", "script", call.folder, call.words)
            self._scripts.append(self._sifter.started_here(check, call, setting))


def _is_a_generator(call: Call, following: Call) -> bool:
    """CI looks for changes after it, and it is no tool that is known to read."""
    looks_for_changes = following.words[0] == "git" and following.hazard == REWRITES and "diff" in following.words
    return looks_for_changes and not call.checks and not _NAMES_A_SUITE.search(call.text)


def _is_plumbing(call: Call) -> bool:
    if (call.hazard == INSTALLS and not call.inner) or _RUNS_HOOKS.search(call.text):
        return True
    return bool(_PLUMBING.fullmatch(call.program[0]) or _PLUMBING.fullmatch(" ".join(call.program)))


def _as_comment(call: Call, setting: Setting, why: str) -> FoundCheck:
    words = [word for word in call.words if not PLACEHOLDER.search(word)] or call.words
    env = without_ci_variables(call.env, runs_tests=True)
    obstacle = " and ".join(filter(None, [why, call.hazard]))
    return FoundCheck("tests", "script", call.folder, words, env, obstacle=obstacle, origin=setting.origin)


def _with_caution(call: Call, setting: Setting, caution: str) -> Candidate:
    runs = [Run(call.folder, call.text, "tests")]
    if call.inner or "/" in call.program[0]:  # a manifest may start the same program
        runs.append(runs_of(call, "tests")[0])
    return Candidate(_as_comment(call, setting, caution), runs, has_caution=True)


def _is_a_suite(call: Call, doubt: Doubt | None, is_own_file: bool) -> bool:
    if _CHECKS_SOMETHING_ELSE.search(" ".join(_names_in(call)[:3])) or call.words[1:] == [UNKNOWN]:
        return False
    if _SETS_UP.search(call.text) or _PREPARES_A_SUITE.search(call.text) or _ONLY_LOOKS_AROUND.search(call.text):
        return False
    if any(_RUNS_IN_A_BROWSER.match(" ".join(leaf.program)) for leaf in call.leaves):
        return True
    path = join(call.folder, _program_of(call))
    if is_own_file and (_NAMES_A_SUITE.search(path) or _SCRIPT_OF_TESTS.fullmatch(path)):
        return True
    # Where the program runs nothing of the project's choosing, a word such as `shop_test` is only an argument.
    names = [name for name in _names_in(call) if " " not in name]
    if doubt:
        return any(map(_NAMES_A_SUITE.search, names))
    return any(map(_NAMES_A_SUITE.search, names[:1])) or any(map(_STARTS_AS_A_SUITE.match, names))


def _program_of(call: Call) -> str:
    """Or the script that a shell is given."""
    return call.program[-1 if call.program[0] in ("sh", "bash") and not call.program[2:] else 0]


def _names_in(call: Call) -> list[str]:
    return [posixpath.basename(word) for word in call.program if not word.startswith("-")]
