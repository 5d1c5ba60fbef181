"""What must hold before a run may start."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.loop.state import RUNS_FOLDER, RunState, hide_runs, unwritable
from oracle_hook.store.locks import Busy, Lock
from oracle_hook.text import one_line
from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.kinds import is_bookkeeping
from oracle_hook.workspace.repository import find_repository

_PATHS_SHOWN = 10


@contextmanager
def only_run(root: Path) -> Iterator[Lock]:
    """In the project, so that it holds between users too."""
    with ExitStack() as stack:
        try:
            hide_runs(root)
            lock = stack.enter_context(Lock(root / RUNS_FOLDER))
        except Busy:
            message = f"Another loop is at work in {root}; wait for it, or stop the `pid` in its state.json."
            raise Refusal("run_in_progress", message) from None
        except OSError as error:
            raise unwritable(root / RUNS_FOLDER, error) from None
        yield lock


def refuse_dirty_tree(root: Path) -> None:
    """Left-over edits could pass for the run's own success."""
    if find_repository(str(root)) is None:
        return
    try:
        status = Git(str(root), "status", "--porcelain", "-z", "-uno", "--no-renames", "--", ".").output()
    except GitFailed as error:
        message = f"git cannot say whether {root} is clean ({error}); see `git status`, or add --allow-dirty."
        raise Refusal("dirty_tree", message) from None
    if dirty := [line[3:] for line in os.fsdecode(status).split("\0") if line and not is_bookkeeping(line[3:])]:
        more = f" and {len(dirty) - _PATHS_SHOWN:,} more" if len(dirty) > _PATHS_SHOWN else ""
        names = one_line(", ".join(dirty[:_PATHS_SHOWN]), 700) + more
        raise Refusal(
            "dirty_tree", f"There are uncommitted changes in {names}; commit or stash them, or add --allow-dirty."
        )


def refuse_to_resume(state: RunState, version: str | None, anyway: bool) -> None:
    if state.driver == "goal":
        raise goal_cannot_resume()
    if version and state.claude_version != version and not anyway:
        raise Refusal(
            "claude_version_mismatch",
            f"The run began with {state.host} {one_line(str(state.claude_version), 60)}, and now it is {version}; "
            "add --resume-anyway to go on all the same.",
        )


def goal_cannot_resume() -> Refusal:
    return Refusal(
        "goal_resume_unsupported", "A goal run cannot be resumed; start a new one, with --driver loop to be able to."
    )
