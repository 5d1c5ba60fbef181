"""Turns a command that the project runs into the checks that are safe to run at every stop.

A script or target stays whole if all of it is fit for that. If not, it is opened, and the same is asked of each step.
"""

import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple, cast

from oracle_hook.commands.ci_only import without_ci_variables
from oracle_hook.commands.hazards import CHANGES_A_DATABASE, hazard_of
from oracle_hook.commands.resolve import Resolver, StepContext
from oracle_hook.detect.calls import Call
from oracle_hook.detect.cautions import (
    CONTAINERS,
    caution_in_command,
    caution_in_dependencies,
    caution_in_files,
    language_run_by,
)
from oracle_hook.detect.needs import need_of_some_tests, without_marks_for_services, without_needs
from oracle_hook.detect.products import is_a_build_script, may_build, missing_file_of, product_named_by, product_read_by
from oracle_hook.detect.runs import Candidate, Run, runs_in, runs_of
from oracle_hook.detect.sources.base import arguments_for
from oracle_hook.detect.spellings import runner_of_words
from oracle_hook.detect.surroundings import Surroundings, without_services
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.project import (
    DATABASE_CAUTION,
    END_TO_END,
    CheckKind,
    FoundCheck,
    LighterForm,
    Project,
    Unquoted,
    is_within,
    shell_text,
)
from oracle_hook.settings import parse_arguments
from oracle_hook.text import regex

# The usual names of scripts and targets. One of these is taken at its word, whatever program it starts.
_NAMES: dict[CheckKind, str] = {
    "tests": r"(?:(?:unit|ci|run)[:_-]?)?(?:tests?|specs?)(?:[:_-](?:unit|ci|run|once|all|cov|coverage))*|unit",
    "types": r"(?:(?:check|test|lint)[:_-])?(?:type[:_-]?check|types[:_-]check)|(?:check|test|lint)[:_-]types|tsc",
    "format": r"(?:format|fmt)[:_-]?check|check[:_-](?:format|fmt)",
    "lint": r"(?:(?:ci|check|test)[:_-])?lint(?:[:_-](?:ci|check|all))?",
    "check": r"checks?",
}
_RUNS_A_TASK = regex(r"-.*|run|run-script|run-many|task|\w+=.*")
_CHOOSES_A_PART = regex(r"--[\w-]*(?:group|extra|filter|only|with|workspace|scope)|-[FC]")
# The tools of tox, nox and hatch run sooner in the project's own environment. The others expect a package manager.
_ONLY_STARTS_OTHERS = regex(r"(?:tox|nox|run-[ps]|npm-run-all2?|(?:ba)?sh -c)(?!\S)")
DOWNLOADS = "it downloads files, and what it does with them is not known"
_DOWNLOADS = regex(r"(?m)^[^#\n]{0,200}\b(?:wget|curl|git clone) [^\n]{0,200}https?://(?!localhost|127\.)")
_PART_OF_THE_TESTS = regex(r"test[:.](?!sh|py|js)")
_CANNOT_FAIL = regex(r" --(?:exit-zero|issues-exit-code[= ]0)\b")
_SHELL_LINTERS = ("shellcheck", "shfmt")  # a project picks its shell scripts in ways that cannot be guessed
_NEED_FILES = ("prettier", "black", "stylelint", "gofmt", "clang-format", *_SHELL_LINTERS)  # or they read stdin


class PassedOver(NamedTuple):
    """Something that the project runs, and that is no check for a stop."""

    command: str
    origin: str
    why: str


@dataclass(frozen=True)
class Setting:
    """Where a command was met."""

    origin: str
    caution: str | None = None  # for any suite that runs there
    around: Surroundings = field(default_factory=Surroundings)
    is_ci: bool = False
    files: Sequence[str] = ()  # what a hook gives its tool
    is_in_check: bool = False  # it is a step of a script that has a usual name


class Sifter:
    def __init__(self, project: Project) -> None:
        self.passed_over: list[PassedOver] = []
        self.tolerated: list[Run] = []  # those whose failure is ignored
        self._project = project

    def sift(self, call: Call, setting: Setting) -> Iterator[Candidate]:
        kind = _kind_by_name(call, setting)
        if not call.checks and not kind:
            if call.inner and any(_kind_by_name(each, setting) for each in call.inner):
                yield from self._opened(call, setting, None)
            return
        if is_tolerated(call):
            self.pass_over(call, setting, "its failure is ignored there")
            self.tolerated += runs_of(call, kind)
        elif not self._project.has_folder(call.folder):
            self.pass_over(call, setting, "its folder is not in the project")
        elif call.inner and not self._stays_whole(call, setting, kind):
            yield from self._opened(call, setting, kind)
        elif call.is_computed and call.checker and (known := _without_files(call)):
            guessed = self._checker(known, replace(setting, files=arguments_for(known.text)))
            yield from (replace(candidate, is_incidental=True) for candidate in guessed)
        elif call.is_computed:
            self.pass_over(call, setting, "a part of it is not known until it runs")
        elif call.checker:
            yield from self._checker(call, setting)
        else:
            yield from self._suite(call, setting, kind)

    def pass_over(self, call: Call, setting: Setting, why: str) -> None:
        self.passed_over.append(PassedOver(call.text, setting.origin, why))

    def caution_of(self, call: Call, setting: Setting) -> str | None:
        if caution := caution_in_command(call) or setting.caution or caution_in_dependencies(self._project, call):
            return caution
        if caution := setting.around.caution_for(self._project, call):
            return caution
        is_alone = setting.is_ci and not setting.around.service_caution
        for leaf in call.checks:
            if not (language := language_run_by(leaf)):
                continue
            caution = caution_in_files(self._project, leaf, language.suffixes, is_alone)
            caution = caution or need_of_some_tests(self._project, leaf, language.suffixes, is_alone)
            if caution and (not language.finds_needs or caution.startswith(DATABASE_CAUTION)):
                return caution
        return None

    def _suite(self, call: Call, setting: Setting, kind: CheckKind | None) -> Iterator[Candidate]:
        """Where integration tests follow the others in one command, the first part is offered alone too."""
        whole = self._whole(call, setting, kind)
        for words, why, has_tests in self._lighter_forms(call):
            roles = [role for role in call.roles if has_tests or role.kind != "tests"]
            first_part = self._whole(replace(call, words=words, roles=roles), setting, kind)
            if (why or whole.has_caution) and not first_part.has_caution:
                yield first_part
                yield self._whole(call, replace(setting, caution=setting.caution or why), kind)
                return
        if whole.has_caution:
            yield from islice((part for part in self._parts(call, setting, kind) if not part.check.obstacle), 1)
        yield whole

    def _lighter_forms(self, call: Call) -> list[LighterForm]:
        languages = LANGUAGES if call.runs_tests else ()
        return [form for each in languages for form in each.lighter_forms(self._project, call.folder, call.words)]

    def _parts(self, call: Call, setting: Setting, kind: CheckKind | None) -> Iterator[Candidate]:
        """Ways to run those tests of a suite that need only the code."""
        if setting.around.service_caution and (plain := without_services(self._project, call)):
            part = self._whole(plain, replace(setting, around=setting.around.without_services()), kind)
            yield replace(part, is_last_resort=True)
        suites = [leaf for leaf in call.checks if leaf.roles]
        language = language_run_by(call)
        if language and len(suites) == 1 and (words := without_needs(self._project, suites[0], language.suffixes)):
            around = replace(setting.around, is_explained=True)
            yield self._whole(replace(suites[0], words=words), replace(setting, around=around), kind)
        if (
            len(suites) == 1
            and setting.around.has_only_side_services
            and (words := without_marks_for_services(self._project, suites[0]))
        ):
            plain = replace(suites[0], words=words, env={})
            yield self._whole(plain, replace(setting, around=setting.around.without_services()), kind)

    def _stays_whole(self, call: Call, setting: Setting, kind: CheckKind | None) -> bool:
        if any(form.why for leaf in call.checks for form in self._lighter_forms(leaf)):
            return False
        kinds = {run.kind for run in runs_of(call, kind)}
        may_test = "tests" in kinds or any(_kind_by_name(each, setting) == "tests" for each in call.inner)
        if may_test and (caution := self.caution_of(call, setting)):
            # It will be a comment. Only what can be switched on apart from it is worth opening it for.
            named = {each: _kind_by_name(each, replace(setting, is_in_check=True)) for each in call.inner}
            cautions = {self.caution_of(each, setting) for each in call.inner if each.checks or named[each]}
            return kinds.union(filter(None, named.values())) == {"tests"} and (
                None not in cautions or not caution.startswith((END_TO_END, f"{CONTAINERS} ("))
            )
        if call.hazard or _ONLY_STARTS_OTHERS.match(" ".join(call.program[:2])) or "hatch" in call.launcher:
            return False
        if call.is_told_to_check or _chooses_its_files(call):
            return True
        if needs_rewording(call, kind) or hides_failures(self._project, call):
            return False
        # The other steps of a suite's script are there for the suite.
        if call.is_prepared and kinds == {"tests"} and call.inner[-1].runs_tests:
            return True
        return bool(kind) or _is_known(call) or (call.runs_tests and any(map(_PART_OF_THE_TESTS.match, call.words)))

    def _opened(self, call: Call, setting: Setting, kind: CheckKind | None) -> Iterator[Candidate]:
        if is_a_build_script(call) and any(product_read_by(self._project, leaf) for leaf in call.checks):
            # Each of its compilers reads what an earlier one has written.
            yield Candidate(self._as_build(call, setting), runs_of(call, None), is_incidental=True)
            return
        inner = replace(setting, files=(), is_in_check=bool(kind))
        if any(step.hazard == CHANGES_A_DATABASE and not step.checks for step in call.inner):
            inner = replace(inner, caution=inner.caution or DATABASE_CAUTION)
        builds: list[str] = []  # the harmless steps so far, which a suite may need
        candidates = []
        for step in call.inner:
            is_its_suite = kind == "tests" and step.runs_tests and hides_failures(self._project, call)
            found = list(self.sift(replace(step, may_fail=False) if is_its_suite else step, inner))
            for candidate in found:
                if any(word.startswith(("build", "compile")) for word in call.words):
                    candidate = replace(candidate, is_incidental=True)
                if builds and candidate.check.kind == "tests" and candidate.check.folder == call.folder:
                    before = [*builds, *candidate.check.before]
                    candidate = replace(candidate, check=replace(candidate.check, before=before))
                candidates.append(candidate)
            if kind and step.hazard and not found and not step.inner:
                self.pass_over(step, setting, step.hazard)
            elif kind == "tests" and may_build(step) and step.folder == call.folder:
                builds.append(step.text)
        # A suite that no step shows is still worth a comment.
        hides_a_suite = kind == "tests" and not any(each.check.kind in ("tests", "check") for each in candidates)
        if kind and (hides_a_suite or not candidates) and not call.is_computed:
            whole = self._whole(call, setting, kind)
            candidates += [whole] if call.hazard or whole.has_caution else []
        yield from candidates

    def _whole(self, call: Call, setting: Setting, kind: CheckKind | None) -> Candidate:
        runs = runs_of(call, kind)
        kinds = {run.kind for run in runs}
        if len(kinds) == 1 and kind in (None, "check"):
            kind = runs[0].kind
        elif kind is None:
            kind = runs[0].kind
            if call.inner:
                kind = "check" if "tests" in kinds else "lint"
        check = self.started_here(FoundCheck(kind, runs[0].tool, call.folder, call.words), call, setting)
        if check.is_judged and check.words[1:] != list(call.words[1:]):  # it has lost the tests that need a browser
            setting = replace(setting, around=replace(setting.around, is_explained=True))
        caution = self.caution_of(call, setting) if "tests" in kinds else None
        is_script = bool(call.inner) or setting.is_in_check
        has_caution = bool(caution) or check.obstacle == END_TO_END
        downloads = DOWNLOADS if not call.checks and _DOWNLOADS.search(call.all_text) else None
        obstacle = " and ".join(filter(None, [caution, call.hazard or downloads]))
        whole = Candidate(replace(check, obstacle=obstacle or check.obstacle), runs, has_caution, is_script=is_script)
        return self.after_builds(whole, call, setting)

    def after_builds(self, candidate: Candidate, call: Call, setting: Setting) -> Candidate:
        """A check that reads what its job has built needs those builds, or becomes a comment."""
        check = candidate.check
        earlier = [build for build in setting.around.builds if is_within(call.folder, build.folder)]
        own = [build for build in earlier if _prepares(build, call)]
        may_read = bool(earlier) and any(run.kind in ("tests", "types") for run in candidate.runs)
        product = product_read_by(self._project, call) if may_read else None
        scripts = list(filter(is_a_build_script, earlier if product else own))
        if product and not scripts:
            return candidate.left_out(check.obstacle or f"it needs {product}, which CI makes first")
        builds: list[FoundCheck] = []
        for build in (self._as_build(script, setting) for script in scripts):
            if all((each.folder, each.command) != (build.folder, build.command) for each in builds):
                builds.append(replace(build, builds=builds[-1:]))
        runs = [run for script in scripts for run in runs_of(script, None)]
        return replace(candidate, check=replace(check, builds=builds), runs_of_builds=runs)

    def _as_build(self, call: Call, setting: Setting) -> FoundCheck:
        return self.started_here(FoundCheck("build", call.words[-1], call.folder, call.words), call, setting)

    def _checker(self, call: Call, setting: Setting) -> Iterator[Candidate]:
        assert call.checker
        words = list(call.checker.read_only)
        if not _has_targets(call):
            words += setting.files
            if call.checker.tool.name in _NEED_FILES and not setting.files and not _has_listed_files(call):
                self.pass_over(call, setting, "it is given no files")
                return
        if file := missing_file_of(self._project, call):
            self.pass_over(call, setting, f"{file} is not in the project")
            return
        if product := product_named_by(self._project, call):
            self.pass_over(call, setting, f"it needs {product}, which CI makes first")
            return
        kind, tool = cast(CheckKind, call.checker.kind), call.checker.tool.name
        check = self.started_here(FoundCheck(kind, tool, call.folder, words), call, setting)
        runs = runs_in(replace(call, words=check.words))
        obstacle = hazard_of(shell_text(words)) or check.obstacle or self._missing(check)
        command = call.checker.failing(check.command)
        if command != check.command:
            check = replace(check, words=[Unquoted(command)])
        yield self.after_builds(Candidate(replace(check, obstacle=obstacle), runs), call, setting)

    def started_here(self, check: FoundCheck, call: Call, setting: Setting) -> FoundCheck:
        program, *arguments = check.words
        if program.startswith(("/", "~")):  # a place on CI's machine
            program = posixpath.basename(program)
        env = without_ci_variables(call.env, runs_tests=check.kind in ("tests", "check"))
        check = replace(check, words=[program, *arguments], env=env, origin=setting.origin)
        with self._project.skipping_if_broken(self._project.folder(check.folder)):
            adopted = (language.adopt(self._project, check, call.all_text) for language in LANGUAGES)
            return next(filter(None, adopted), check)
        return check

    def _missing(self, check: FoundCheck) -> str | None:
        """Left in, a missing linter would put a notice on every stop."""
        program, location = check.words[0], self._project.root / check.folder
        path = self._project.environment_in(location)["PATH"]
        if shutil.which(location / program if "/" in program else program, path=path):
            return None
        return f"{program} is not installed"


def is_tolerated(call: Call) -> bool:
    return call.may_fail or (not call.inner and bool(_CANNOT_FAIL.search(call.text)))


@lru_cache(maxsize=100)
def hides_failures(project: Project, call: Call) -> bool:
    """Whether it is a script that ends well although its tests fail."""
    if not call.inner or not call.runs_tests:
        return False
    resolver = Resolver(project.folder(""))
    resolver.follow(call.text, StepContext(cwd=call.folder))
    suites = [step for step in resolver.steps if runner_of_words(step.words)]
    return bool(suites) and all(step.context.is_ignored for step in suites)


def needs_rewording(call: Call, kind: CheckKind | None) -> bool:
    """Whether a tool in it rewrites files, or cannot fail. A compiler's output is a normal part of a named check."""
    return any(
        (leaf.checker.may_write and not (kind and leaf.checker.kind == "types"))
        or (leaf.checker.tool.read_only.exits_zero and not leaf.is_read)
        for leaf in call.checks
        if leaf.checker
    )


def _prepares(script: Call, call: Call) -> bool:
    """Yarn no longer runs `pretest` by itself, so CI does."""
    name = script.words[-1]
    return name.startswith("pre") and any(word.startswith(name.removeprefix("pre")) for word in call.words)


def _without_files(call: Call) -> Call | None:
    """A linter's command less the files that only CI knows, which are mostly those that changed."""
    known = call.tool_call()
    options = parse_arguments(known.tool, known.arguments)[0] if known.tool else {}
    values = {value for given in options.values() for value in given}
    rest = replace(call, words=[word for word in call.words if "$" not in word or word in values])
    if list(rest.program) == ["ruff"]:  # with no subcommand, it is more likely a stray word
        return None
    return rest if rest.checker and rest.checker.tool.name not in _SHELL_LINTERS and not rest.is_computed else None


def _has_targets(call: Call) -> bool:
    known = call.tool_call()
    return bool(known.tool and parse_arguments(known.tool, known.arguments).targets)


def _has_listed_files(call: Call) -> bool:
    return any(isinstance(word, Unquoted) for word in call.words)


def _kind_by_name(call: Call, setting: Setting) -> CheckKind | None:
    """What the name of a script or target says that it does."""
    if call.is_told_to_check:
        return "format"
    if not call.inner or not any(leaf.does_work for leaf in call.leaves):
        return None
    words = call.words[: call.words.index("--")] if "--" in call.words else call.words
    words = [word for before, word in pairwise(words) if not _CHOOSES_A_PART.fullmatch(before)]
    names = [word for word in words if not _RUNS_A_TASK.fullmatch(word)]
    for kind, pattern in _NAMES.items():
        if setting.is_in_check:
            pattern = rf"(?:{pattern})(?:[:_-].*)?"
        if names and re.fullmatch(pattern, names[-1]):
            return kind
    return None


def _chooses_its_files(call: Call) -> bool:
    """A shell script of linters. Taken apart, they would be given files that the script leaves out."""
    is_script = "/" in call.program[0] and posixpath.basename(call.program[0]) == posixpath.basename(call.file)
    only_reads = all(leaf.checker and not leaf.checker.may_write for leaf in call.checks)
    return is_script and only_reads and any(leaf.is_computed for leaf in call.checks)


def _is_known(call: Call) -> bool:
    if call.inner:
        return not call.is_partial and all(map(_is_known, call.inner))
    return bool(call.checks) or (not call.does_work and call.words[0] != "rm")
