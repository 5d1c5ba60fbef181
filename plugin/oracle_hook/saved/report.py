"""The one report on a run, which the terminal, the notification and the commit message all show."""

import shlex
from typing import Literal, NamedTuple

from oracle_hook.saved.store import BUDGET_KEYS, SavedRun
from oracle_hook.text import counted, one_line

_FINDINGS_SHOWN = 5
_PLACES = {"worktree": "in the worktree", "branch": "on the branch", "checkout": "in"}


class Work(NamedTuple):
    place: Literal["worktree", "branch", "checkout"]
    name: str  # of the folder or the branch
    review_command: str


def report(run: SavedRun, is_being_committed: bool = False) -> str:
    lines = [
        f"Outcome: {run.reason}. {one_line(run.message or '', 1000)}",
        f"Cost: {_cost(run)}",
        f"Changes: {_changes(run)}",
        *(f"Guard: {one_line(finding, 400)}" for finding in run.guard_findings[:_FINDINGS_SHOWN]),
    ]
    if len(run.guard_findings) > _FINDINGS_SHOWN:
        lines.append(f"Guard: and {len(run.guard_findings) - _FINDINGS_SHOWN} more")
    if work := work_of(run, is_being_committed):
        lines += [f"Work: {_PLACES[work.place]} {work.name}", f"Review: {work.review_command}"]
    if run.skipped_ticks:
        lines.append(f"Schedule: {counted(run.skipped_ticks, 'tick')} skipped while this run was paused")
    if run.resume_command:
        lines.append(f"To go on: {run.resume_command}")
    elif step := next_step(run):
        lines.append(f"Next: {step}")
    return "\n".join(lines)


def next_step(run: SavedRun) -> str | None:
    """For a saved loop's run that ended short of its goal, and has no command to go on with."""
    if run.reason is None or run.goal_met or run.resume_command or run.driver:
        return None
    if run.reason == "paused":
        return "Resume the run, or stop it."
    if run.reason == "check_weakened":
        return "Restore the check, or if the change is right, run `oracle-hook loops accept` in the project."
    if run.reason in BUDGET_KEYS and not run.consecutive_errors:
        step = f"Raise `{run.reason}` if it was getting closer, or else sharpen the prompt, and run the loop again."
    elif run.reason in ("stopped", "interrupted", "process_died"):
        step = "Run the loop again if you want it to go on."
    else:
        step = "Mend the cause, and run the loop again."
    return f"{step} A new run starts from HEAD, so first merge any work that you want to keep." if run.branch else step


def _cost(run: SavedRun) -> str:
    parts = [f"${run.cost_usd:.2f}"] if run.cost_usd else []  # Codex reports none
    parts += [counted(run.tokens_used, "token"), counted(run.iteration_count, "iteration")]
    unknown = "; a call was cut short, and some of what it spent is unknown" if run.has_uncounted_spend else ""
    return f"{', '.join(parts)}, {run.elapsed_seconds / 60:.1f} min{unknown}"


def _changes(run: SavedRun) -> str:
    if (size := run.diff_size) is None:
        return "not measured" if run.started_at else "none"
    return f"{counted(size['files'], 'file')}, +{size['added']:,} -{size['removed']:,}" if size["files"] else "none"


def work_of(run: SavedRun, is_being_committed: bool = False) -> Work | None:
    """Where its edits are, if it made any."""
    target, base = run.definition["target"], (run.base_commit or "HEAD")[:12]
    if run.worktree.is_dir() and not is_being_committed:
        return Work("worktree", str(run.worktree), _show_files(str(run.worktree), base))
    if run.branch:  # the commit may be pushed, so it names no folder of this machine
        place = [] if is_being_committed else ["-C", target]
        return Work("branch", run.branch, shlex.join(["git", *place, "diff", f"{base}..{run.branch}"]))
    if run.in_worktree or not (run.diff_size["files"] if run.diff_size else run.iteration_count):
        return None
    return Work("checkout", target, _show_files(target, base))


def _show_files(folder: str, base: str) -> str:
    """A diff leaves out new files."""
    return f"git -C {shlex.quote(folder)} status --short && git -C {shlex.quote(folder)} diff {base}"
