"""The record of a verdict that a session is owed, because its turn ended before the checks did.

It is made when a run in the background begins, and goes when there is nothing left to say:

    running       the run holds the lock beside the session's state
    failed        it left a hint, which the wake entry or the next prompt delivers
    interrupted   it was stopped or killed, or files changed under it; the turn stays open, so the next stop judges it

A run may also leave a notice for the user. Every prompt reads this, so it keeps to the silent path's rules.
"""

import os
import time

from oracle_hook.hook.call import Reply
from oracle_hook.hosts.base import Host
from oracle_hook.process.ancestry import ancestors, is_running
from oracle_hook.store.files import Busy, Lock, is_held, keep_newest, remove_if_present
from oracle_hook.store.records import Record, project_dir, read_or_none, write_if_possible
from oracle_hook.workspace.compare import changed_files
from oracle_hook.workspace.locate import in_every_worktree
from oracle_hook.workspace.snapshot import Snapshot, take_snapshot

_KEPT = 32
_SIGKILL, _SIGTERM = 9, 15
_SECONDS_TO_END = 3
_FAILED_LATE = "oracle-hook: the checks failed after the last turn had ended. The agent gets the details now."
_WOKEN = "oracle-hook: the agent was woken for this:"
_OUTDATED = "Files have changed since those checks ran, so this may be mended already."
_FRESH: Record = {
    "session": "",
    "host": "",
    "host_pid": 0,
    "roots": [],  # the workspaces that it is about
    "stop": "",  # the identity of the stop that began it
    "started": 0.0,
    "pid": 0,  # of the run; 0 once it has ended by itself
    "checks": [],  # those that were still running when the turn ended
    "is_owed": False,  # no verdict has been reached
    "hint": "",
    "trees": {},  # by workspace, the files that the hint is about
    "summary": "",  # what fails, for the user
    "notice": "",
}


class OwedVerdict:
    session: str
    host: str
    host_pid: int
    roots: list[str]
    stop: str
    started: float
    pid: int
    checks: list[str]
    is_owed: bool
    hint: str
    trees: Record
    summary: str
    notice: str

    def __init__(self, session_folder: str) -> None:
        sessions, name = os.path.split(session_folder)
        # Apart from the sessions, so that one look at a folder finds all of a project's.
        self._path = os.path.join(os.path.dirname(sessions), "owed", name)
        self.lock_file = os.path.join(session_folder, "background.lock")
        self.reread()

    def reread(self) -> "OwedVerdict":
        stored = read_or_none(self._path) or {}
        for name, fresh in _FRESH.items():
            value = stored.get(name)
            setattr(self, name, value if type(value) is type(fresh) else fresh)
        return self

    def save(self, **changes: object) -> None:
        vars(self).update(changes)
        if not (self.is_owed or self.hint or self.summary or self.notice):
            self.forget()
        elif write_if_possible(self._path, {name: getattr(self, name) for name in _FRESH}):
            keep_newest(os.path.dirname(self._path), _KEPT, slack=_KEPT)

    def forget(self) -> None:
        if os.path.exists(self._path):
            remove_if_present(self._path)

    @property
    def is_running(self) -> bool:
        return self.pid > 0 and is_held(self.lock_file)

    def note_trees(self) -> None:
        snapshots = {root: take_snapshot(root) for root in self.roots}
        self.trees = {root: snapshot.to_record() for root, snapshot in snapshots.items() if snapshot}

    def is_outdated(self) -> bool:
        """A hint may wait long for a prompt, and the user may mend or undo the change meanwhile."""
        snapshots = {root: Snapshot.from_record(tree) for root, tree in self.trees.items()}
        return any(
            changed_files(root, then, take_snapshot(root, then, runs_filters=False)) != {}
            for root, then in snapshots.items()
        )

    def has_lost_its_session(self, caller: Host) -> bool:
        """Its host has gone, or is the one that calls us now and has left that session."""
        if self.host_pid <= 0:
            return False
        if self.host_pid in ancestors(up_to_caller=True):
            return caller.has_left(self.session)
        return not is_running(self.host_pid)

    def end_run(self) -> None:
        """Returns when the run and its checks have ended. If it does not tidy up in time, it is killed."""
        for signal in (_SIGTERM, _SIGKILL):
            if not self.is_running:
                break
            try:  # noqa: SIM105 (contextlib is too slow to import on the silent path)
                os.kill(self.pid, signal)
            except OSError:
                pass  # it has died, and its checks' watchdogs hold the lock until they have done their work
            deadline = time.monotonic() + _SECONDS_TO_END
            while is_held(self.lock_file) and time.monotonic() < deadline:
                time.sleep(0.01)

    def take_hint(self) -> str:
        """What the user reads stays, for the prompt that the wake-up is. The host's own line is a fixed text."""
        return self._take(hint="").hint or ""

    def deliver(self) -> Reply:
        """For a prompt."""
        reply = self._take(hint="", summary="", notice="")
        if reply.hint:
            caveat = _OUTDATED if self.is_outdated() else ""
            reply.hint = "\n".join(filter(None, [reply.hint, caveat]))
            reply.notice = "\n".join(filter(None, [_FAILED_LATE, reply.summary, caveat, reply.notice]))
        elif reply.summary:
            reply.notice = "\n".join(filter(None, [_WOKEN, reply.summary, reply.notice]))
        return reply

    def _take(self, **emptied: str) -> Reply:
        """Several copies of the hook may ask, and only one gets it."""
        if not (self.reread().hint or self.summary or self.notice):
            return Reply()
        try:
            with Lock(self.lock_file, wait_seconds=_SECONDS_TO_END):
                reply = Reply(self.reread().hint or None, self.notice or None)
                reply.summary = self.summary
                self.save(**emptied)
                return reply
        except (Busy, OSError):
            return Reply()


def owed_verdicts(root: str) -> list[OwedVerdict]:
    """Of every session, oldest first. A session keeps its record in the worktree where it began."""
    found = []
    for project in map(project_dir, in_every_worktree(root)):
        folder = os.path.join(project, "owed")
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            found.append(OwedVerdict(os.path.join(project, "sessions", name)))
    return sorted((owed for owed in found if root in owed.roots), key=lambda owed: owed.started)


def end_background_runs(root: str, forget: bool = False) -> None:
    """In all the project's worktrees."""
    for each in in_every_worktree(os.path.realpath(root)):
        for owed in owed_verdicts(each):
            owed.end_run()
            if forget:
                owed.forget()
