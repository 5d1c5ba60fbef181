"""Steps of CI that cannot be looked into. One gives no check, but it may confirm one that a manifest suggests."""

import posixpath
import re
from typing import NamedTuple

from oracle_hook.commands import tasks
from oracle_hook.detect.calls import Call
from oracle_hook.detect.cautions import CONTAINERS
from oracle_hook.detect.runs import Candidate
from oracle_hook.folder import is_inside, join
from oracle_hook.languages.project import Project
from oracle_hook.linters import checker_of
from oracle_hook.text import regex

_WORDS_OF_KINDS = {
    "tests": r"(?<!la)test|spec(?![a-z])|tox|nox|cover",
    "lint": r"lint|\bstatic|analy[sz]|style|quality|tox",
    "types": r"typ(?:e|ing)|\bstatic|analy[sz]|lint|quality|tox",
    "format": r"format|fmt|style|lint|standards|quality|tox",
    "check": r"check",
}
# Programs that run whatever the project has told them to.
_RUNS_TASKS = regex(
    r"inv(?:oke)?|rake|grunt|gulp|overcommit|grumphp|npm|pnpm|yarn|bun|nr|lerna|rush|moon|mage|nix|nix-shell|devbox"
    r"|pixi"
    r"|docker(?:-compose)?|earthly|dagger|bazel|cargo (?:xtask|make)\b.*"
)
_NAMES_TESTS = regex(r"^\S*(?:[_-]tests?|spec|unit)(?!\S)|^\S+ (?:test|\w+Test(?:Report)?)(?!\S)")
_BUILD_SCRIPT = regex(r"(?:build|make|run|ci|dev|do|x|tasks?)(?:\.\w+)?")
_BUILD_PROGRAM = regex(r"(?:go run \S+|cargo xtask|mage) tests?|\S+ test .*\./\.\.\.")
_SETTINGS = {"rake": "Rakefile", "overcommit": ".overcommit.yml", "grumphp": "grumphp.yml", "mage": "magefile.go"}


class Doubt(NamedTuple):
    folder: str
    words: str = ""  # the names of its task, which may tell a kind of check
    text: str = ""  # what it may run, in which a tool may be named
    caution: str | None = None

    def may_run(self, candidate: Candidate) -> bool:
        check = candidate.check
        if check.folder != self.folder and check.folder not in self.words.replace("/", " ").split():
            return False
        return self.names_tool_of(candidate) or bool(re.search(_WORDS_OF_KINDS[check.kind], self.words, re.IGNORECASE))

    def names_tool_of(self, candidate: Candidate) -> bool:
        names = (re.escape(run.tool) for run in candidate.runs if checker_of(run.tool.split()))
        if any(re.search(rf"\b{name}\b", self.text, re.IGNORECASE) for name in names):
            return True
        # A script may mention a runner for many reasons, so a suite needs the step to speak of tests too.
        may_test = not self.words or re.search(_WORDS_OF_KINDS["tests"], self.words, re.IGNORECASE)
        pattern = candidate.check.run_pattern
        return bool(may_test and pattern and re.search(pattern, self.text))


def doubt_of(project: Project, call: Call, caution: str | None) -> Doubt | None:
    """None for a program that seems to run neither tests nor anything of the project's choosing."""
    root, program = project.folder(""), posixpath.basename(call.program[0])
    script = join(call.folder, call.program[0])
    words = " ".join(word for word in call.program if not word.startswith("-"))
    if program == "docker" and "compose" not in call.words and caution == CONTAINERS:
        caution = None  # a lone container only gives the suite its tools
    if call.checks and not call.inner:
        return Doubt(call.folder, text=call.text, caution=caution)
    if call.text.startswith("hatch fmt"):  # it runs both ruff and its formatter
        return Doubt(call.folder, text="ruff format")
    if _BUILD_PROGRAM.fullmatch(words):
        return Doubt(call.folder, words, caution=caution)
    if call.inner:
        return Doubt(call.folder, words, call.all_text, caution)
    if is_inside(script) and root.has(script) and program not in ("gradlew", "mvnw"):
        # Its arguments name tasks only where it is a build script.
        words = words if _BUILD_SCRIPT.fullmatch(program) else program
        return Doubt(call.folder, words, root.glance(script), caution)
    if any(name in tasks.MODULES or _RUNS_TASKS.fullmatch(name) for name in (program, call.words[0], words)):
        settings = root.glance(join(call.folder, _SETTINGS[program])) if program in _SETTINGS else ""
        names = " ".join(word for word in words.split() if word.count("/") < 2)  # a path of data names no task
        return Doubt(call.folder, names, f"{call.text}\n{settings}", caution)
    if caution and _NAMES_TESTS.search(words):  # a runner or a wrapper that we have not met
        return Doubt(call.folder, "tests", caution=caution)
    return None
