"""How CI configures, builds and tests a CMake project, read from its own commands."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from oracle_hook.folder import join
from oracle_hook.languages.project import CiCommand, CiJob, Project, is_within, relative_to
from oracle_hook.text import regex

SPECIAL_TESTS = regex(
    r"(?i)fuzz|bench|perf|(?<!dis)cov|saniti|valgrind|memcheck|integ|e2e|gui|network|online|live|slow|long|stress|cuda"
    r"|gpu|system|extern|install|disable|skip|no_|only|latest|doctest"
)
# These serve packaging, a compiler, a measurement or CI's machine, or run another tool along with the build.
_NOT_FOR_A_STOP = regex(
    r"(?i)^CMAKE_|san(?![a-z])|saniti|cov|fuzz|bench|valgrind|memcheck|profil|pack|install|deploy|bundle|appimage|sign"
    r"|release|static|lto|ipo|cache|unity|pch|clang|gcc|msvc|libc(?:xx|pp)|mold|lld|32|cross|tidy|format|iwyu|cppcheck"
    r"|analy[sz]|doc|vcpkg|conan|cuda|gpu|update|upload|regen"
)
_SPECIAL_JOB = regex(r"(?i)san\b|saniti|cov|fuzz|bench|valgrind|tidy|codeql|sonar|cross|mingw|android|wasm|emscripten")
_DEFINITION = regex(r" -D ?(\w+)(?::BOOL)?=(?i:(on|1|true|yes)|off|0|false|no)(?!\S)")
_DOES_NOT_CONFIGURE = ("-E", "-P", "--install", "--version", "--workflow")
_VALUED = ("-S", "-B", "-G", "-D", "-C", "-A", "-T", "-U", "-f", "--preset", "--toolchain", "--install-prefix")
_EXCLUDES = ("-E", "-LE", "--exclude-regex", "--label-exclude")
_CHOOSES = ("-R", "-L", "--tests-regex", "--label-regex")
_NAMED_FOR_TESTS = regex(r"(?i)test|^check(?:[_-]all)?$")
_OTHER_WORK = regex(r"(?i)format|tidy|lint|update|gen|clean|record|accept|bless|upload|pack|doc")
_MOST_OPTIONS = 6  # with more, CI tries every feature
_VARIABLE = regex(r"\$[\w{(]")
_NAME = regex(r"[A-Za-z][\w.-]*")


@dataclass
class Recipe:
    """One configuring, and what its job then does with that build."""

    folder: str = ""  # CI's build folder, if it is known
    preset: str = ""
    options: dict[str, bool] = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)  # those for the tests
    ctests: dict[str, list[str]] = field(default_factory=dict)  # the filters, by the folder inside the build
    programs: list[CiCommand] = field(default_factory=list)  # which may be tests
    is_special: bool = False
    is_everyday: bool = True

    @property
    def may_test(self) -> bool:
        return bool(self.ctests or self.programs or self.targets)

    def inside(self, path: str) -> str | None:
        """The path from the top of the build, if it is in there."""
        if self.folder and is_within(path, self.folder):
            return "" if path == self.folder else relative_to(path, self.folder)
        return None


def recipe_of(project: Project, source: str) -> Recipe:
    """The plainest with tests, less the options on which CI's builds disagree. Empty where CI says nothing."""
    recipes = [recipe for job in project.ci_jobs() for recipe in _recipes_in(job, source)]
    best = min(recipes, key=_rank, default=Recipe())
    peers = [each for each in recipes if _rank(each)[:3] == _rank(best)[:3]]
    plain = [each for each in recipes if each.is_everyday and not each.is_special]
    takes_features = best in plain and len(best.options) <= _MOST_OPTIONS

    def is_kept(name: str, value: bool) -> bool:
        if "TEST" in name.upper():
            return value and not SPECIAL_TESTS.search(name)
        is_agreed = all(each.options.get(name, value) == value for each in plain)
        return takes_features and is_agreed and all(name in each.options for each in peers)

    return replace(best, options={name: value for name, value in best.options.items() if is_kept(name, value)})


def _rank(recipe: Recipe) -> tuple[object, ...]:
    is_filtered = any(recipe.ctests.values())
    plainness = (not recipe.ctests, is_filtered, len(recipe.options))
    return not recipe.may_test, not recipe.is_everyday, recipe.is_special, *plainness


def _recipes_in(job: CiJob, source: str) -> Iterator[Recipe]:
    # An action may have configured the project, so the job's first commands count as well.
    unseen = Recipe(folder="build")
    recipes = [] if source else [unseen]
    recipe = unseen
    for command in job.commands:
        program, words = posixpath.basename(command.words[0]), command.words[1:]
        if program == "cmake" and {"--build", "--target", "-t"}.isdisjoint(words):
            if set(words).isdisjoint(_DOES_NOT_CONFIGURE):
                recipe = _configured(command)
                recipes += [recipe] if _is_of(command, source) else []
        elif program == "cmake":
            for index in (index for index, word in enumerate(words) if word in ("--target", "-t")):
                recipe.targets += filter(_is_for_tests, takewhile(_NAME.fullmatch, words[index + 1 :]))
        elif program in ("make", "gmake", "ninja") and recipe is not unseen:
            recipe.targets += filter(_is_for_tests, filter(_NAME.fullmatch, _operands(words)))
        elif program == "ctest" and "--version" not in words:
            folder = recipe.inside(join(command.folder, _value(words, "--test-dir"))) or ""
            if not _VARIABLE.search(folder) and not SPECIAL_TESTS.search(folder):
                filters = _filters(words)
                recipe.ctests[folder] = min(recipe.ctests.get(folder, filters), filters, key=len)
        elif "/" in command.words[0] and re.fullmatch(r"[\w-]+", program) and _is_for_tests(program):
            recipe.programs.append(command)
    for recipe in (each for each in recipes if each is not unseen or each.may_test):
        recipe.is_everyday = job.is_everyday
        recipe.is_special = recipe.is_special or bool(_SPECIAL_JOB.search(job.name))
        yield recipe


def _is_for_tests(name: str) -> bool:
    return bool(_NAMED_FOR_TESTS.search(name)) and not SPECIAL_TESTS.search(name) and not _OTHER_WORK.search(name)


def _configured(command: CiCommand) -> Recipe:
    words = command.words[1:]
    given = {name: bool(is_on) for name, is_on in _DEFINITION.findall(f" {' '.join(words)}")}
    options = {name: value for name, value in given.items() if not _NOT_FOR_A_STOP.search(name)}
    preset = _value(words, "--preset")
    is_special = any(_SPECIAL_JOB.search(name) for name in [preset, *filter(given.get, given)])
    return Recipe(join(command.folder, _value(words, "-B")), preset, options, is_special=is_special)


def _is_of(configure: CiCommand, source: str) -> bool:
    """A job may also build its dependencies or an example. A source that only CI knows is taken for the top."""
    words = configure.words[1:]
    given = _value(words, "-S") or "".join(_operands(words)[-1:])
    path = join(configure.folder, given)
    return not source if _VARIABLE.search(path) else path == source


def _operands(words: Sequence[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if word[:1] != "-" and before not in _VALUED and "=" not in word]


def _value(words: Sequence[str], option: str) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word == option:
            return following
        if word.startswith(option if len(option) == len("-B") else f"{option}="):
            return word.removeprefix(option).removeprefix("=")
    return ""


def _filters(words: Sequence[str]) -> list[str]:
    """What a ctest leaves out, and its choice of the unit tests. Any other choice is most often a shard."""
    filters = []
    for option in (*_EXCLUDES, *_CHOOSES):
        value = _value(words, option) if option in words or option.startswith("--") else ""
        if value and not _VARIABLE.search(value) and (option in _EXCLUDES or "unit" in value.lower()):
            filters += [option, value]
    return filters
