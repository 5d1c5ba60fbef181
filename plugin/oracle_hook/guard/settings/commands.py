"""Compares the programs that the gate's commands start, wherever those are written down."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from oracle_hook.config import CONFIG_FILE, SERVO_ORACLE
from oracle_hook.guard.settings.edit import Edit, config_of, follow_checks
from oracle_hook.guard.settings.loss import Loss, listed
from oracle_hook.guard.settings.options import narrowed, parse_arguments
from oracle_hook.guard.settings.patterns import uncovered
from oracle_hook.guard.settings.steps import Step
from oracle_hook.guard.settings.tools import TOOLS, is_launcher
from oracle_hook.guard.settings.tree import join

_MAX_CANDIDATES = 20
_TASK_FILES = {"nox": "noxfile.py", "just": "justfile", "task": "Taskfile.yml", "pre-commit": ".pre-commit-config.yaml"}
_TEST_FILE = re.compile(r"(^|/)(tests?\.|test_|tests?/|t/|spec/)|[._](test|spec)\.")
_QUIET_OPTION = re.compile(r"-[qv]+|--(verbose|quiet|silent|(no-)?colou?r(=\w+)?)")
_LEAVES_OUT = re.compile(r"skip|ignore|exclude|filter|only|dry-run|grep|deselect|^-x$|^-Dtest=", re.IGNORECASE)


def command_losses(edit: Edit) -> Iterator[Loss]:
    old = edit.old_run
    yield from _edited_programs(edit)
    new_config = config_of(edit.new) if edit.old_config else None
    new = follow_checks(edit.new, new_config.checks if new_config else edit.old_checks)
    if old.steps == new.steps:
        return
    if old.is_cut_short or new.is_cut_short or new.unread:
        files = {path for step in (*old.steps, *new.steps) for path in step.place.files} | new.unread
        for path in sorted(files & edit.changes.keys()):
            yield Loss(path, "commands", "the gate runs it, and what it does now could not be read", False)
        return
    by_name: dict[str, list[Step]] = {}
    for step in new.steps:
        by_name.setdefault(step.name, []).append(step)
    unchanged = {_identity(step) for step in new.steps}
    old_names = {step.name for step in old.steps}
    arrivals = [steps[0] for name, steps in by_name.items() if name not in old_names and steps[0].does_work]
    for step in old.steps:
        if not step.does_work or step.place.is_ignored or _identity(step) in unchanged:
            continue
        candidates = by_name.get(step.name, [])[:_MAX_CANDIDATES]
        verdicts = [(list(_weakened(edit, step, other, candidates)), other) for other in candidates]
        if verdicts:
            clauses, other = min(verdicts, key=lambda pair: (sum(sure for _, sure in pair[0]), len(pair[0])))
        else:
            clauses, other = [_dropped(edit, step, arrivals, new.steps)], step
        path = _blamed_file(edit, step, other)
        for clause, is_certain in sorted(clauses, key=lambda clause: not clause[1])[:1]:
            shown = step.tool or " ".join(step.words[:3])
            yield Loss(path, shown, f"`{shown}` {clause}", is_certain)


def _identity(step: Step) -> tuple[object, ...]:
    return step.tool or step.words, step.arguments, step.place.cwd, step.place.is_ignored, step.place.is_in_branch


def _is_the_gates_own(edit: Edit, step: Step) -> bool:
    """In these files every command is a check, whether or not we know the program."""
    return _blamed_file(edit, step, step) in (CONFIG_FILE, SERVO_ORACLE)


def _blamed_file(edit: Edit, old: Step, new: Step) -> str:
    files = (*reversed(new.place.files), *reversed(old.place.files))
    shadowing = (path for path in edit.changes if posixpath.basename(path) in ("GNUmakefile", "makefile"))
    return next((path for path in files if path in edit.changes), None) or next(shadowing, files[0])


def _dropped(edit: Edit, step: Step, arrivals: Sequence[Step], remaining: Sequence[Step]) -> tuple[str, bool]:
    job = TOOLS[step.tool].job if step.tool else None
    for other in arrivals[:_MAX_CANDIDATES]:
        if other.place.is_ignored:
            continue
        other_job = TOOLS[other.tool].job if other.tool else None
        if (other_job and job in (None, other_job)) or not (other_job or _is_the_gates_own(edit, step)):
            return f"was replaced by `{other.tool or ' '.join(other.words[:3])}`", False
    is_all_gone = not any(other.does_work for other in remaining)
    return "is no longer run", bool(job) or is_all_gone or _is_the_gates_own(edit, step)


def _weakened(edit: Edit, old: Step, new: Step, siblings: Sequence[Step]) -> Iterator[tuple[str, bool]]:
    if new.place.is_ignored:
        yield "can now fail without failing the check", bool(old.tool) or _is_the_gates_own(edit, old)
    if old.tool and new.place.is_in_branch and not old.place.is_in_branch:
        yield "now runs only on a condition", _is_the_gates_own(edit, old)
    if not old.tool:
        yield from _unknown_program_changed(edit, old, new)
        return
    before, after = (parse_arguments(old.tool, list(step.arguments)) for step in (old, new))
    yield from narrowed(old.tool, before, after)
    covered = [target for step in siblings if not step.place.is_ignored for target in _targets(step)]
    if lost := [target for target in uncovered(_targets(old), covered) if not edit.is_gone("", target)]:
        if before.targets and all(target not in (".", "") for target in lost):
            yield f"no longer covers {listed(lost)}", True
        else:
            yield f"is now limited to {listed(_targets(new))}", True


def _targets(step: Step) -> list[str]:
    targets = parse_arguments(step.tool or "", list(step.arguments)).targets
    if step.tool in ("go test", "go vet"):  # without the dots, go takes one package, and not those below it
        targets = [target if target.endswith("...") else f"{target}/*.go" for target in targets or ["."]]
    return [join(step.place.cwd, target) for target in targets or ["."]]


def _unknown_program_changed(edit: Edit, old: Step, new: Step) -> Iterator[tuple[str, bool]]:
    had, has = ({word for word in step.arguments if not _QUIET_OPTION.fullmatch(word)} for step in (old, new))
    added = sorted(has - had)
    if narrowing := [word for word in added if word.startswith("-") and _LEAVES_OUT.search(word)]:
        yield f"now has {listed(narrowing)}", _is_the_gates_own(edit, old)
    if had - has or old.place.cwd != new.place.cwd:
        yield f"was changed to `{' '.join(new.words)}`", _is_the_gates_own(edit, old)
    elif added:
        yield f"now has {listed(added)}", False


def _edited_programs(edit: Edit) -> Iterator[Loss]:
    """The gate runs these files, but their language is not one that is read here."""
    paths = {name for program, name in _TASK_FILES.items() if program in edit.programs}
    for step in edit.old_run.steps:
        if step.does_work and not step.tool:
            words = step.words[:3] if is_launcher(step.words[0]) else step.words[:1]
            paths |= {join(step.place.cwd, word) for word in words if not _TEST_FILE.search(word)}
    for path in sorted(paths & edit.changes.keys()):
        change = edit.changes[path]
        if change.before is not None and _code(change.before) != _code(change.after or b""):
            yield Loss(path, "program", "the gate runs this file, and the turn changed it", False)


def _code(data: bytes) -> list[bytes]:
    lines = (line.strip() for line in data.splitlines())
    return [word for line in lines if not line.startswith((b"#", b"//", b"rev:")) for word in line.split()]
