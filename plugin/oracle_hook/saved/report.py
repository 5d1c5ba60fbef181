"""The one report on a run, which the terminal, the notification and the commit message all show."""

import shlex

from oracle_hook.saved.store import SavedRun
from oracle_hook.text import counted, one_line

_FINDINGS_SHOWN = 5


def report(run: SavedRun, is_being_committed: bool = False) -> str:
    lines = [
        f"Outcome: {run.reason}. {one_line(run.message or '', 1000)}",
        f"Cost: {_cost(run)}",
        f"Changes: {_changes(run)}",
        *(f"Guard: {one_line(finding, 400)}" for finding in run.guard_findings[:_FINDINGS_SHOWN]),
    ]
    if len(run.guard_findings) > _FINDINGS_SHOWN:
        lines.append(f"Guard: and {len(run.guard_findings) - _FINDINGS_SHOWN} more")
    if work := _work(run, is_being_committed):
        lines += [f"Work: {work[0]}", f"Review: {work[1]}"]
    if run.skipped_ticks:
        lines.append(f"Schedule: {counted(run.skipped_ticks, 'tick')} skipped while this run was paused")
    if run.resume_command:
        lines.append(f"To go on: {run.resume_command}")
    return "\n".join(lines)


def _cost(run: SavedRun) -> str:
    parts = [f"${run.cost_usd:.2f}"] if run.cost_usd else []  # Codex reports none
    parts += [counted(run.tokens_used, "token"), counted(run.iteration_count, "iteration")]
    unknown = "; a call was cut short, and some of what it spent is unknown" if run.has_uncounted_spend else ""
    return f"{', '.join(parts)}, {run.elapsed_seconds / 60:.1f} min{unknown}"


def _changes(run: SavedRun) -> str:
    if (size := run.diff_size) is None:
        return "not measured"
    return f"{counted(size['files'], 'file')}, +{size['added']:,} -{size['removed']:,}" if size["files"] else "none"


def _work(run: SavedRun, is_being_committed: bool) -> tuple[str, str] | None:
    """Where it is, and the command that shows it."""
    target, base = run.definition["target"], (run.base_commit or "HEAD")[:12]
    if run.worktree.is_dir() and not is_being_committed:
        return f"in the worktree {run.worktree}", _show_files(str(run.worktree), base)
    if run.branch:  # the commit may be pushed, so it names no folder of this machine
        place = [] if is_being_committed else ["-C", target]
        return f"on the branch {run.branch}", shlex.join(["git", *place, "diff", f"{base}..{run.branch}"])
    if run.in_worktree or not (run.diff_size["files"] if run.diff_size else run.iteration_count):
        return None
    return f"in {target}", _show_files(target, base)


def _show_files(folder: str, base: str) -> str:
    """A diff leaves out new files."""
    return f"git -C {shlex.quote(folder)} status --short && git -C {shlex.quote(folder)} diff {base}"
