"""Make: the usual targets. It comes last, and settles each overlap with what the languages found."""

import os
import re
import shutil
from itertools import pairwise

from oracle_hook.commands import shell
from oracle_hook.commands.hazards import hazard_of
from oracle_hook.commands.makefile import NAMES, Makefile, make_call
from oracle_hook.commands.resolve import Resolver, StepContext, is_shell_script
from oracle_hook.folder import Folder, join
from oracle_hook.gate.environment import check_environment
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.project import CheckKind, FoundCheck, Project, is_within

_TARGETS: dict[CheckKind, tuple[str, ...]] = {
    "tests": ("test", "tests", "test-unit", "unit-test", "unittest"),
    "lint": ("lint", "lint-check"),
    "types": ("typecheck", "type-check", "check-types", "mypy"),
    "check": ("check",),
}
_LAUNCHER = re.compile("|".join([r"(\S*/)?", *filter(None, (language.launcher_pattern for language in LANGUAGES))]))
_EVERYDAY_ARGUMENT = re.compile(r"-[vqxs]+|--(verbose|quiet|all|workspace|cov\S*|colou?r\S*)|\.|\./\.\.\.|tests?/?")
_ENTERING = {"cd", "-C", "--prefix", "--directory", "--cwd"}
_SHELL_WORDS = {"if", "for", "while", "case", "cd", "set", "export", "source", "exit", "command", "exec", "trap"}


def with_make_targets(project: Project, found: list[FoundCheck]) -> list[FoundCheck]:
    for folder in project.packages(NAMES):
        # Under a folder that has checks, a lone Makefile is more likely a part of that build than a package.
        has_outer = any(check.folder != folder.path and is_within(folder.path, check.folder) for check in found)
        is_package = any(check.folder == folder.path for check in found) or not has_outer
        if is_package and folder.location.name not in (("doc", "docs") if folder.path else ()):
            with project.skipping_if_broken(folder):
                found = _add_targets(project, folder, found)
    return found


def _add_targets(project: Project, folder: Folder, found: list[FoundCheck]) -> list[FoundCheck]:
    makefile = Makefile(folder, "", folder.first_of(*NAMES) or NAMES[-1])
    if makefile.unread:
        raise makefile.unread[0]
    depends_on = [path for check in found if check.folder == folder.path for path in check.depends_on]
    handled: set[str] = set()
    added: list[tuple[FoundCheck, set[str]]] = []
    for kind, names in _TARGETS.items():
        options = [(name, commands) for name in names if (commands := _commands(makefile, name))]
        if not options:
            continue
        target, commands = next((o for o in options if not hazard_of(_in_full(project, folder, o[1]))), options[0])
        usable = [check for check in found if not check.obstacle]
        if all(c in handled or _is_found(project, c, kind, folder, usable, makefile.exports) for c in commands):
            continue
        text = _in_full(project, folder, commands)
        obstacle = hazard_of(text) or _missing_program(folder, commands)
        # Beside a folder of the same name, a target that is not phony is "up to date" and would always pass.
        force = ["-B"] if os.path.exists(folder.location / target) and not makefile.is_phony(target) else []
        check = FoundCheck(kind, "make", folder.path, ["make", *force, target], {}, depends_on, obstacle)
        if not obstacle:
            handled |= set(commands)
            repeated = [earlier for earlier, theirs in added if theirs <= set(commands)]
            repeated += [other for other in found if other.folder == folder.path and _suite_in(other, text)]
            found = [other for other in found if other not in repeated]
            added.append((check, set(commands)))
        elif any(other.folder == folder.path and other.kind == kind for other in usable):
            continue
        found = [*found, check]
    return found


def _commands(makefile: Makefile, target: str) -> list[str]:
    """What the target does besides talking, with the targets that it hands to another make in the same folder."""
    commands, targets = [], [target]
    for current in targets:
        for line in makefile.lines([current], with_replaced=True):
            call = make_call(shell.simple_words(line.text) or [])
            if call and call.targets and not call.directory and not call.file:
                targets += [other for other in call.targets if other not in targets]
            elif any(step.words[0] not in ("echo", "printf") for step in shell.parse(line.text)):
                commands.append(line.text)
    return commands


def _entered_folder(command: str) -> str | None:
    words = [part for word in shell.words_of(command) for part in word.split("=", 1)]
    return next((folder for word, folder in pairwise(words) if word in _ENTERING), None)


def _suite_in(check: FoundCheck, text: str) -> re.Match[str] | None:
    return re.search(check.run_pattern, text) if check.run_pattern else None


def _is_found(
    project: Project, command: str, kind: CheckKind, folder: Folder, found: list[FoundCheck], exports: bool
) -> bool:
    """Whether `command` only repeats a check. The direct one is then better: its output is not wrapped by make's."""
    if entered := _entered_folder(command):
        path = folder.resolve(entered)
        if path and path != folder.path:
            is_checked = any(is_within(check.folder, path) and kind in (check.kind, "check") for check in found)
            return is_checked or _hands_over(project, path, command, found)
    for check in found:
        if check.folder == folder.path and not exports and (suite := _suite_in(check, command)):
            before, after = command[: suite.start()], command[suite.end() :]
            is_everyday = _LAUNCHER.fullmatch(before) and all(map(_EVERYDAY_ARGUMENT.fullmatch, after.split()))
            if is_everyday or suite.groupdict().get("wrapper"):
                return True
    return False


def _hands_over(project: Project, path: str, command: str, found: list[FoundCheck]) -> bool:
    """True for a call of a usual target in a package's Makefile, which gets a check of its own."""
    is_usual = any(command.split()[-1] in names for names in _TARGETS.values())
    has_outer = any(is_within(path, check.folder) for check in found)
    return "make" in command and is_usual and not has_outer and project.folder(path) in project.packages(NAMES)


def _in_full(project: Project, folder: Folder, commands: list[str]) -> str:
    """The commands, with all the shell text that they lead to."""
    root = project.folder("")
    resolver = Resolver(root)
    for command in commands:
        resolver.follow(command, StepContext(cwd=folder.path))
    # A program that is not looked into, such as `uv run`, may still start a script that it is given.
    arguments = dict.fromkeys(join(step.context.cwd, word) for step in resolver.steps for word in step.words)
    scripts = [root.glance(path) for path in arguments if is_shell_script(root, path)]
    return "\n".join([*commands, *resolver.texts, *scripts])


def _missing_program(folder: Folder, commands: list[str]) -> str | None:
    path = check_environment(folder.root, folder.location, {})["PATH"]
    for command in commands:
        program = next((word for word in shell.words_of(command) if "=" not in word), "")
        is_name = re.fullmatch(r"\w[\w.+-]*", program) and program not in _SHELL_WORDS and "$" not in command
        if is_name and not shutil.which(program, path=path):
            return f"{program} is not installed"
    return None
