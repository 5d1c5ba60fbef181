"""The life of a run: claimed, alive while its process holds a lock, and ended, also by a kill or by `cancel`."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from oracle_hook.errors import Refusal
from oracle_hook.process.cancel import Cancel
from oracle_hook.store.files import make_private_dirs, remove_if_present
from oracle_hook.store.locks import Lock, is_held
from oracle_hook.text import one_line
from oracle_hook.workflow.authority import Authority, authority_folder
from oracle_hook.workflow.model import Candidate, Run, now
from oracle_hook.workspace.repo import Repo

FINISHED = ("passed", "failed")


@contextmanager
def claim(
    authority: Authority, repo: Repo, candidate: Candidate, rerun: bool, cancel: Cancel
) -> Iterator[tuple[Run, bool]]:
    """A new run to fill in, and True; or the earlier one that stands for it. Waits for one that is under way."""
    new = Run(
        time.strftime("%Y%m%dT%H%M%S-", time.gmtime()) + os.urandom(4).hex(),
        candidate.subject,
        candidate.revision,
        repo.folder,
        os.getpid(),
    )
    make_private_dirs(os.path.dirname(lock := _lock_path(new)))
    try:
        with Lock(lock):
            while (run := _standing_run(authority, new, rerun)).status == "running" and run is not new:
                if cancel.wait(0.2):
                    break
            yield run, run is new
    finally:
        remove_if_present(lock)


def as_it_stands(run: Run) -> Run:
    """A run whose process has died still says `running`."""
    if run.status != "running" or is_held(_lock_path(run)):
        return run
    return replace(
        run, status="unknown" if run.holds_a_reservation else "interrupted", message="Its process ended early."
    )


def save_unless_cancelled(authority: Authority, run: Run) -> None:
    with authority.transaction():
        stored = authority.run(run.id)
        if stored and stored.status == "cancelled":
            run.status, run.message = stored.status, stored.message
            _release(run)
        authority.save_run(run)


def cancel_run(authority: Authority, repo: Repo, run_id: str | None) -> list[Run]:
    """With no id, every run that is under way or holds a reservation."""
    with authority.transaction():
        runs = authority.runs(repo.identity, 1000) if run_id is None else [authority.run(run_id)]
        known = [run for run in runs if run and run.subject.repository == repo.identity]
        if run_id is not None and not known:
            raise Refusal(
                "run_missing", f"There is no run {one_line(run_id, 60)!r} here; see `oracle-hook workflow runs`."
            )
        cancelled = [run for run in known if run.status in ("running", "unknown")]
        for run in cancelled:
            run.status, run.message, run.ended_at = "cancelled", "It was cancelled.", now()
            _release(run)
            authority.save_run(run)
    for run in cancelled:
        if is_held(_lock_path(run)):
            with suppress(OSError):
                os.kill(run.pid, signal.SIGTERM)
        else:
            remove_if_present(_lock_path(run))
    return cancelled


def _standing_run(authority: Authority, new: Run, rerun: bool) -> Run:
    with authority.transaction():
        earlier = authority.latest_run(new.subject)
        earlier = earlier and as_it_stands(earlier)
        if earlier and (earlier.status in ("running", "unknown") or (earlier.status in FINISHED and not rerun)):
            return earlier
        if earlier:
            remove_if_present(_lock_path(earlier))
        authority.save_run(new)
    return new


def _release(run: Run) -> None:
    for step in run.steps:
        for dispatch in step.get("dispatches", ()):
            dispatch["state"] = "released" if dispatch["state"] == "reserved" else dispatch["state"]


def _lock_path(run: Run) -> str:
    return os.path.join(authority_folder(), "running", run.id)
