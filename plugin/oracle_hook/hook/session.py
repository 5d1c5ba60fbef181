"""One session of one host in one workspace: its lock, and its count of blocks."""

import os
import time
import zlib

from oracle_hook.hook.call import Call
from oracle_hook.hosts.base import STOP
from oracle_hook.store.files import Lock, keep_newest, make_private_dirs
from oracle_hook.store.records import Damaged, Record, read_record, session_dir, write_if_possible

KEPT_SESSIONS = 32
_SAME_STOP_SECONDS = 3
_FRESH: Record = {
    "blocks": 0,
    "pending_hint": None,  # for the next prompt
    "last_hint": "",  # the start of what we last sent the agent back with
    "last_stop": "",  # these three: the stop that we last judged, which copy of the hook did, and when
    "last_copy": "",
    "last_time": 0.0,
    "awaits_reentry": False,  # these two stand in for a host's `stop_hook_active` where that cannot be trusted
    "last_reentry": "",
}


class Session:
    """Use it in a `with` block, which raises Busy while another copy of the hook has this session.

    Trouble with the disk never raises. It clears `counter_works`, and the decision table takes it from there.
    """

    def __init__(self, root: str, call: Call, purpose: str = "") -> None:
        self.folder = session_dir(root, call.host.name + purpose, call.event.session)
        self.state = dict(_FRESH)
        self.counter_works = True
        self._path = os.path.join(self.folder, "state.json")
        self._lock: Lock | None = None
        self._call = call
        self._follows_our_block = False

    def __enter__(self) -> "Session":
        try:
            if not os.path.isdir(self.folder):
                make_private_dirs(self.folder)
                keep_newest(os.path.dirname(self.folder), KEPT_SESSIONS, slack=KEPT_SESSIONS // 2)
            self._lock = Lock(self.folder).__enter__()
            self.state = _read_state(self._path)
        except (OSError, Damaged):
            self.counter_works = False
        return self

    def __exit__(self, *exception: object) -> None:
        if self._has_lost_the_chain:
            write_if_possible(self._path, _FRESH)  # this stop was allowed, so the next begins a new chain
        if self._lock is not None:
            self._lock.__exit__()

    @property
    def blocks(self) -> int:
        return int(self.state["blocks"])

    @property
    def is_reentry(self) -> bool:
        """Whether this stop follows a block, ours or another hook's."""
        return self._call.event.is_reentry or self._follows_our_block or self._has_lost_the_chain

    @property
    def _has_lost_the_chain(self) -> bool:
        """With neither a count nor the host's flag, any stop may be a re-entry."""
        return self._call.handler == STOP and not (self._call.host.flags_every_reentry or self.counter_works)

    @property
    def was_judged_by_another_copy(self) -> bool:
        """The lock parts copies that overlap. This parts those that a host runs one after the other."""
        call, state = self._call, self.state
        if state["last_stop"] != _identity(call):
            return False
        is_recent = abs(time.time() - state["last_time"]) < _SAME_STOP_SECONDS
        return bool(call.event.moment) or (is_recent and state["last_copy"] != call.registration)

    def note_prompt(self) -> bool:
        """False when it is not the user's: after a block, some hosts send our hint as a prompt."""
        if self.state["last_hint"] and self.state["last_hint"] in self._call.event.prompt:
            return False
        if self.state["awaits_reentry"]:
            self.save(awaits_reentry=False)
        return True

    def take_pending_hint(self) -> str | None:
        hint: str | None = self.state["pending_hint"]
        if hint:
            self.save(pending_hint=None)
        return hint

    def note_stop(self) -> None:
        """A stop that no hook caused begins a new chain, whatever became of the old count."""
        if not self._call.host.flags_every_reentry:
            self._follow_the_chain()
        if not self.is_reentry and (self.blocks or not self.counter_works):
            self.counter_works = True
            self.save(blocks=0, last_hint="")

    def _follow_the_chain(self) -> None:
        """A stop is a re-entry if we blocked the one before, and the user has not spoken since."""
        moment = self._call.event.moment
        self._follows_our_block = self.state["awaits_reentry"] or self.state["last_reentry"] == moment
        if self.state["awaits_reentry"]:
            self.state |= {"awaits_reentry": False, "last_reentry": moment or ""}
        self.save()

    def reserve_block(self) -> None:
        """A block must be on disk before it is given, so one is counted ahead. `note_judged` writes the true count."""
        if self.counter_works:
            self.counter_works = write_if_possible(self._path, self.state | {"blocks": self.blocks + 1})

    def note_judged(self, hint: str | None, deferred_hint: str | None = None) -> None:
        """`hint` is what the agent is sent back with, if it is."""
        call = self._call
        self.save(
            blocks=self.blocks + (hint is not None),
            pending_hint=deferred_hint,
            last_stop=_identity(call),
            last_copy=call.registration,
            last_time=time.time(),
            last_hint=(hint or "")[:200],
            awaits_reentry=hint is not None and not call.host.flags_every_reentry,
        )

    def save(self, **changes: object) -> None:
        self.state |= changes
        # A count that was lost stays lost for this chain: saving 0 over it would hand out a second budget.
        if self.counter_works:
            self.counter_works = write_if_possible(self._path, self.state)


def _read_state(path: str) -> Record:
    stored = read_record(path) or _FRESH
    state = _FRESH | stored
    is_typed = all(type(state[name]) is type(fresh) for name, fresh in _FRESH.items() if fresh is not None)
    if not is_typed or not isinstance(state["pending_hint"], str | None) or stored.get("blocks", -1) < 0:
        raise Damaged(path)
    return state


def _identity(call: Call) -> str:
    event = call.event
    return event.moment or f"{event.turn} {event.is_reentry} {zlib.crc32(event.last_message.encode(errors='replace'))}"
