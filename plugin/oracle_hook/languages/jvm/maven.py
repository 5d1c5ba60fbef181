"""What a Maven command does in this project, which depends on its profiles and on what the POMs bind to each phase."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from oracle_hook.commands.jvm import ASKS_FOR_MORE, MAVEN_CHECKING_GOAL, MAVEN_VALUED, grouped, split_goals
from oracle_hook.folder import Folder, folders_up, is_inside, join
from oracle_hook.languages.jvm.pom import (
    BEFORE_THE_TESTS,
    POM,
    Pom,
    elements,
    modules_in,
    plugins_named,
    pom_in,
    reactor,
    value_of,
)
from oracle_hook.languages.project import INTEGRATION_TESTS, LighterForm, Project, is_within, relative_to
from oracle_hook.text import regex

_PROFILES = regex(r"(?:-P ?|--activate-profiles[= ])(.*)")
_PROJECTS = regex(r"(?:-pl|--projects)[= ](.*)")
_CHOOSES_MODULES = regex(r"(?:-pl|--projects)[= ][^!-].*|-am|--also-make")
_OTHER_POM = regex(r"(?:-f|--file)[= ](.*)")
_OWN_SETTINGS = regex(r"(?:-g?s|-t|--(?:global-)?settings|--toolchains)[= ](.*)")
_SKIPS = regex(r"(?:-D ?|--define )(?:skipTests|maven\.test\.skip(?:\.exec)?)(?:=true)?")
_SKIPPED = regex(r"<(?:skipTests|maven\.test\.skip(?:\.exec)?)>\s*true")
_SERVES_CI = regex(
    r"-D ?(?:maven\.repo\.local=.*|(?:maven\.test\.failure\.ignore|testFailureIgnore)(?:=true)?)"
    r"|-[qVXe]|--(?:quiet|show-version|debug|errors)|-fn|--fail-never|(?:-l|--log-file)[= ].*"
    r"|-D ?quarkus\.(?:container-image\..*|kubernetes\.deploy.*|native\.enabled.*|package\.type=native)"
)
_PROFILE_OF_CI = regex(
    r".*(?:jacoco|sonar|coveralls|codecov).*|prod(?:uction)?|native(?:Test|-image)?|sign(?:-artifacts)?|gpg"
)
_ASKS_FOR_MORE = regex(rf"-D ?{ASKS_FOR_MORE}")
_MODULE_APART = regex(r"(?:^|[/-])(?:integration|e2e|its?|acceptance|system-?tests?|docker|testcontainers)(?:$|[/-])")
_MOST_NAMED = 8
_SKIPS_FAILSAFE = regex(r"-DskipITs(?:=true)?")
_FAILSAFE_TEST = regex(r"(?:/IT[A-Z]\w*|IT|ITCase)\.(?:java|kt|groovy)$")
_SUREFIRE_TEST = regex(r"/src/test/.*(?:/Test\w*|Tests?|TestCase|Spec)\.(?:java|kt|groovy|scala)$")
_IMAGE_PLUGINS = r"(?:docker|dockerfile|docker-compose|jib)-maven-plugin"
_MAKES_AN_IMAGE = regex(rf">{_IMAGE_PLUGINS}<|<goal>build-image|<executable>docker")
# Without one of these, the `verify` of Sonar's usual command checks no more than `package`.
_USES_VERIFY = regex(r"<parent>|failsafe|<goal>(?:check|modernizer)|<phase>(?:verify|[\w-]*integration-test)")
_SERVES_LATE_PHASES = regex(rf"{_IMAGE_PLUGINS}|build-image|failsafe|integration-test|skipITs|maven-gpg-plugin")
_IMAGE_PROPERTY = regex(r"<quarkus\.container-image\.(?:build|push)>\s*true")
_LATE_PHASES = ("verify", "integration-test", "failsafe:integration-test", "failsafe:verify")
_PACKAGING_PHASES = ("package", "verify", "install")
_IMAGE = "it builds a container image"


class Command:
    def __init__(self, folder: str, words: Sequence[str]) -> None:
        self.program = words[0]
        self.groups = grouped(words[1:], MAVEN_VALUED)
        self.goals, self.options = split_goals(words[1:], MAVEN_VALUED)
        self.profiles = self.listed(_PROFILES)
        other = "".join(self.listed(_OTHER_POM)[:1])
        self.folder = join(folder, posixpath.dirname(other) if other.endswith(".xml") else other)

    def listed(self, option: re.Pattern[str]) -> list[str]:
        matches = (option.fullmatch(" ".join(group)) for group in self.groups)
        return [value.strip() for match in matches if match for value in match[1].split(",")]

    def has(self, option: re.Pattern[str]) -> bool:
        return any(option.fullmatch(" ".join(group)) for group in self.groups)


def plain_form(root: Folder, folder: str, words: Sequence[str]) -> list[str]:
    """The command with what the POM adds to it spelt out, and without what only fits CI's machine."""
    groups = [group for group in grouped(words[1:], MAVEN_VALUED) if not _serves_ci(root, folder, " ".join(group))]
    words = [words[0], *(word for group in groups for word in group)]
    words = _without_profiles(words, list(filter(_PROFILE_OF_CI.fullmatch, Command(folder, words).profiles)))
    command = Command(folder, words)
    pom = pom_in(root, command.folder)
    if not command.goals and {"-v", "-version", "--version"}.isdisjoint(words):
        words += "".join(elements(pom.with_profiles(command.profiles), "defaultGoal")[-1:]).split()
        command = Command(folder, words)
    if "integration-test" in command.goals:  # only `verify` fails on what that phase finds
        goals = ("verify" if goal == "integration-test" else goal for goal in command.goals)
        return plain_form(root, folder, [command.program, *dict.fromkeys(goals), *command.options])
    if "verify" in command.goals and any(goal.endswith(":sonar") for goal in command.goals):
        poms = reactor(root, command.folder, command.profiles).values()
        if not any(_USES_VERIFY.search(each.with_profiles(command.profiles)) for each in poms):
            return plain_form(root, folder, ["package" if word == "verify" else word for word in words])
    if command.goals == ["validate"] and (early := pom.linters(command.profiles, ["validate"])):
        return [command.program, *early, *command.options]
    checks = [goal for goal in command.goals if re.fullmatch(MAVEN_CHECKING_GOAL, goal)]
    linters = pom.linters(command.profiles) if "verify" in command.goals else []
    always = pom.linters([], BEFORE_THE_TESTS)  # the check of the tests runs these
    linters += [goal for goal in pom.linters(command.profiles, BEFORE_THE_TESTS) if goal not in always]
    if not command.has(_SKIPS) and _is_skipped(pom, command):
        words.append("-DskipTests")
    elif command.has(_SKIPS) and (linters or checks) and not set(command.goals).isdisjoint(_PACKAGING_PHASES):
        return [command.program, "test-compile", *dict.fromkeys(linters + checks), *command.options]
    elif command.has(_SKIPS) and not any(word.startswith(("-DskipTests", "-Dmaven.test.skip=")) for word in words):
        words.append("-DskipTests")  # its usual spelling
    # It would delete the files of a build that runs beside it.
    return [word for word in words if word != "clean"] if checks else words


def _is_skipped(pom: Pom, command: Command) -> bool:
    """Whether one of its profiles skips the tests."""
    settings = (value_of(pom.profiles.get(name, ""), "properties") for name in command.profiles)
    return any(map(_SKIPPED.search, settings))


def _serves_ci(root: Folder, folder: str, option: str) -> bool:
    if settings := _OWN_SETTINGS.fullmatch(option):
        path = join(folder, settings[1])
        return not is_inside(path) or not root.has(path)
    return bool(_SERVES_CI.fullmatch(option))


def _without_profiles(words: Sequence[str], names: Collection[str]) -> list[str]:
    kept = [words[0]]
    for group in grouped(words[1:], MAVEN_VALUED):
        match = _PROFILES.fullmatch(" ".join(group))
        listed = [name.strip() for name in match[1].split(",")] if match else []
        others = [name for name in listed if name not in names]
        if others == listed:
            kept += group
        elif others:
            kept.append(f"-P{','.join(others)}")
    return kept


def lighter_forms(project: Project, folder: str, words: Sequence[str]) -> Iterator[LighterForm]:
    """The command as far as the phase `test`, then that without its profiles or some modules, and last its linters."""
    root, command = project.folder(""), Command(folder, words)
    poms = reactor(root, command.folder, command.profiles)
    why = _late_need(project, command, {path: pom.with_profiles(command.profiles) for path, pom in poms.items()})
    linters = poms[command.folder].linters(command.profiles) if "verify" in command.goals else []
    goals = ["test" if goal in (*_LATE_PHASES, "package") else goal for goal in command.goals]
    options = [word for word in command.options if not _ASKS_FOR_MORE.fullmatch(word)]
    why = why or (INTEGRATION_TESTS if options != command.options else None)
    words = [command.program, *dict.fromkeys(goals + linters), *options]
    bodies = [(path, name, body) for path, pom in poms.items() for name, body in pom.profiles.items()]
    late = [name for path, name, body in bodies if name in command.profiles and _is_late(project, path, body)]
    yield LighterForm(_without_profiles(words, late), why)
    if command.profiles:  # the modules were chosen for the sake of the profile
        groups = (group for group in grouped(words, MAVEN_VALUED) if not _CHOOSES_MODULES.fullmatch(" ".join(group)))
        yield LighterForm(_without_profiles([word for group in groups for word in group], command.profiles), why)
    if not command.listed(_PROJECTS) and (modules := _with_unit_tests(project, command.folder, poms)):
        yield LighterForm([*_without_profiles(words, late), "-pl", ",".join(modules), "-am"], why)
    if linters := [*linters, *(goal for goal in command.goals if re.fullmatch(MAVEN_CHECKING_GOAL, goal))]:
        words = [command.program, "test-compile", *dict.fromkeys(linters), *command.options]
        yield LighterForm(_without_profiles(words, late), None, has_tests=False)


def _with_unit_tests(project: Project, folder: str, modules: Collection[str]) -> list[str]:
    """The modules with tests, less those whose names set them apart. Empty if there are none of those."""
    inner = (path for path in modules if path != folder and project.has_folder(join(path, "src/test")))
    tested = sorted(relative_to(path, folder) for path in inner)
    plain = [path for path in tested if not _MODULE_APART.search(path)]
    return plain if len(plain) < len(tested) and len(plain) <= _MOST_NAMED else []


def _late_need(project: Project, command: Command, poms: dict[str, str]) -> str | None:
    """What the command does after the unit tests that is unfit for a stop."""
    text = "\n".join(poms.values())
    is_late = any(goal in _LATE_PHASES for goal in command.goals)
    is_off = elements(poms[command.folder], "skipITs")[-1:] == ["true"] and "-DskipITs=false" not in command.options
    is_skipped = is_off or command.has(_SKIPS_FAILSAFE)
    if is_late and not is_skipped and ("maven-failsafe-plugin" in text or "failsafe:integration-test" in command.goals):
        has_its_own = any("<include" in plugin for plugin in plugins_named(text, "maven-failsafe-plugin"))
        names = (f"/{name}" for name in project.files_in(project.folder(command.folder)))
        if has_its_own or any("/src/" in name and _FAILSAFE_TEST.search(name) for name in names):
            return INTEGRATION_TESTS
    if is_late and not is_skipped and "<phase>pre-integration-test<" in text and "<goal>start<" in text:
        return INTEGRATION_TESTS
    is_switched_off = any(re.search("(?i)docker|jib|image", option) and "skip" in option for option in command.options)
    bound = (plugin for plugin in elements(text, "plugin") if "<execution>" in plugin)
    makes_an_image = any(map(_MAKES_AN_IMAGE.search, bound)) or _IMAGE_PROPERTY.search(text)
    return _IMAGE if (is_late or "package" in command.goals) and makes_an_image and not is_switched_off else None


def _is_late(project: Project, path: str, profile: str) -> bool:
    """Whether the profile is there for the phases after `test`, or for modules that have no unit tests."""
    if modules := [module for module in modules_in(profile, path) if is_inside(module)]:
        names = (f"/{name}" for module in modules for name in project.files_in(project.folder(module)))
        return not any(map(_SUREFIRE_TEST.search, names))
    return bool(_SERVES_LATE_PHASES.search(profile)) and "surefire" not in profile


def leaves_out(project: Project, folder: str, words: Sequence[str], path: str) -> bool:
    """Whether the command runs no test in this file, by its module, its name or Surefire's settings."""
    root, command = project.folder(""), Command(folder, words)
    module, is_test, name = f"/{path}".partition("/src/test/")
    module = module[1:]
    if not is_test or not _is_chosen(root, command, module):
        return True
    if _FAILSAFE_TEST.search(f"/{name}"):
        return not any(goal in _LATE_PHASES for goal in command.goals) or command.has(_SKIPS_FAILSAFE)
    poms = [pom_in(root, each) for each in folders_up(module) if root.has(join(each, POM))]
    if any("surefire" in pom.profiles.get(profile, "") for pom in poms for profile in command.profiles):
        return False  # it may well undo what the others say
    plugins = [plugins_named(pom.with_profiles(command.profiles), "maven-surefire-plugin") for pom in poms]
    nearest = next(filter(None, (elements("".join(each), "exclude") for each in plugins)), [])
    patterns = (pattern.strip().removesuffix(".java").removesuffix(".class") for pattern in nearest)
    return any(fnmatchcase(f"/{posixpath.splitext(name)[0]}", f"*{pattern}") for pattern in patterns)


def _is_chosen(root: Folder, command: Command, module: str) -> bool:
    listed = command.listed(_PROJECTS)
    if not listed:
        return True
    poms = reactor(root, command.folder, command.profiles)

    def path_of(name: str) -> str:
        by_artifact = (path for path, pom in poms.items() if name.endswith(f":{pom.artifact}"))
        return next(by_artifact, join(command.folder, name))

    if any(is_within(module, path_of(name[1:])) for name in listed if name.startswith(("!", "-"))):
        return False
    chosen = [path_of(name) for name in listed if not name.startswith(("!", "-"))]
    if not {"-am", "--also-make"}.isdisjoint(command.options):
        for path in chosen:  # which grows by what each one needs
            needed = pom_in(root, path).needs
            chosen += [other for other, pom in poms.items() if pom.artifact in needed and other not in chosen]
    return not chosen or module in chosen
