"""What a Maven build's POMs say, read as text, with the profiles that a command switches on."""

import posixpath
import re
from collections.abc import Collection
from functools import lru_cache

from oracle_hook.folder import Folder, is_inside, join
from oracle_hook.text import regex

POM = "pom.xml"
MODULE = regex(r"<(?:module|subproject)>([^<]+)<")
_COMMENT = regex(r"<!--(?:.*?-->|.*)", re.DOTALL)
_IS_DEFAULT = regex(r"<activeByDefault>\s*true|<name>\s*!")
_MOST_MODULES = 500
# A linter's plugin, and the goal with which it checks. Unless told otherwise, each waits for the phase `verify`.
_LINTERS = {
    "spotless-maven-plugin": "spotless:check",
    "maven-checkstyle-plugin": "checkstyle:check",
    "maven-pmd-plugin": "pmd:check",
    "spotbugs-maven-plugin": "spotbugs:check",
    "fmt-maven-plugin": "fmt:check",
    "ktlint-maven-plugin": "ktlint:check",
    "detekt-maven-plugin": "detekt:check",
    "modernizer-maven-plugin": "modernizer:modernizer",
}
BEFORE_THE_TESTS = ("validate", "process-sources", "compile", "process-classes", "test-compile", "process-test-classes")
_AFTER_THE_TESTS = ("", "prepare-package", "package", "integration-test", "verify")


def elements(text: str, tag: str) -> list[str]:
    """The content of each element of that name."""
    return [part.partition(f"</{tag}>")[0] for part in text.split(f"<{tag}>")[1:]]


def value_of(text: str, tag: str) -> str:
    return "".join(elements(text, tag)[:1]).strip()


def plugins_named(text: str, name: str) -> list[str]:
    return [plugin for plugin in elements(text, "plugin") if f">{name}<" in plugin]


def _outside(text: str, tag: str) -> str:
    before, _, rest = text.partition(f"<{tag}>")
    return before + rest.rpartition(f"</{tag}>")[2]


class Pom:
    def __init__(self, text: str) -> None:
        text = _COMMENT.sub("", text)
        self.base = _outside(text, "profiles")
        self.artifact = value_of(_outside(self.base, "parent"), "artifactId")
        self.profiles = {value_of(profile, "id"): profile for profile in elements(text, "profile")}

    @property
    def needs(self) -> list[str]:
        """The artifacts of its parent, its dependencies and its plugins."""
        return elements(_outside(self.base, "dependencyManagement"), "artifactId")

    def with_profiles(self, chosen: Collection[str]) -> str:
        """The POM less the profiles that are off. A later setting overrides an earlier one."""
        defaults = [
            body
            for name, body in self.profiles.items()
            if _IS_DEFAULT.search(value_of(body, "activation")) and {name, f"!{name}", f"-{name}"}.isdisjoint(chosen)
        ]
        return "\n".join([self.base, *defaults, *(self.profiles.get(name, "") for name in chosen)])

    def at_most(self, command: str) -> str:
        """The POM less the profiles that only `-P` switches on, and that the command does not name."""
        bodies = (body for name, body in self.profiles.items() if "<activation>" in body or name in command)
        return "\n".join([self.base, *bodies])

    def linters(self, chosen: Collection[str], phases: Collection[str] = _AFTER_THE_TESTS) -> list[str]:
        """The goals of the linters in those phases. By default, of those that `verify` runs and `test` does not."""
        text = self.with_profiles(chosen)
        applied = _outside(text, "pluginManagement")
        goals = []
        for name, goal in ((name, goal) for name, goal in _LINTERS.items() if f">{name}<" in applied):
            for execution in elements("".join(plugins_named(text, name)), "execution"):
                if f"<goal>{goal.partition(':')[2]}<" in execution and value_of(execution, "phase") in phases:
                    # A goal on the command line gets an execution's settings only by its id.
                    has_settings = "<configuration" in execution
                    goals.append(f"{goal}@{value_of(execution, 'id') or 'default'}" if has_settings else goal)
        return list(dict.fromkeys(goals))


@lru_cache(maxsize=_MOST_MODULES)
def _parsed(text: str) -> Pom:
    return Pom(text)


def pom_in(root: Folder, path: str) -> Pom:
    return _parsed(root.glance(join(path, POM)) if is_inside(path) else "")


def modules_in(text: str, path: str) -> list[str]:
    return [join(path, posixpath.normpath(name.strip().removesuffix(POM))) for name in MODULE.findall(text)]


def reactor(root: Folder, path: str, chosen: Collection[str]) -> dict[str, Pom]:
    """The POMs of the build in that folder and of its modules, by folder."""
    poms: dict[str, Pom] = {}
    waiting = [path]
    while waiting and len(poms) < _MOST_MODULES:
        if (module := waiting.pop()) not in poms:
            poms[module] = pom_in(root, module)
            waiting += modules_in(poms[module].with_profiles(chosen), module)
    return poms
