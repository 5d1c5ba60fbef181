"""What the hook remembers about one session of one host in one workspace."""

import os
import time
import zlib

from oracle_hook.hook.call import Call
from oracle_hook.hosts.base import STOP
from oracle_hook.store.files import make_private_dirs
from oracle_hook.store.locks import Lock
from oracle_hook.store.paths import session_dir
from oracle_hook.store.pruning import keep_newest
from oracle_hook.store.records import Damaged, Record, read_record, write_if_possible

KEPT_SESSIONS = 32
_SAME_STOP_SECONDS = 3
_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    "blocks": (int,),
    "pending_hint": (str, type(None)),  # for the next prompt
    "last_hint": (str,),  # the start of what we last sent the agent back with
    "last_stop": (str,),  # these three: the stop that we last judged, which copy of the hook did, and when
    "last_copy": (str,),
    "last_time": (float,),
    "awaits_reentry": (bool,),  # these two stand in for a host's `stop_hook_active` where that cannot be trusted
    "last_reentry": (str,),
}


def _fresh_state() -> Record:
    return {name: kinds[0]() for name, kinds in _FIELD_TYPES.items()} | {"pending_hint": None}


class Session:
    """Use it in a `with` block, which raises Busy while another copy of the hook has this session.

    Trouble with the disk never raises. It clears `counter_works`, and the decision table takes it from there.
    """

    def __init__(self, root: str, call: Call, purpose: str = "") -> None:
        self.folder = session_dir(root, call.host.name + purpose, call.event.session)
        self.state = _fresh_state()
        self.counter_works = True
        self._path = os.path.join(self.folder, "state.json")
        self._lock: Lock | None = None
        self._call = call

    def __enter__(self) -> "Session":
        try:
            if not os.path.isdir(self.folder):
                make_private_dirs(self.folder)
                keep_newest(os.path.dirname(self.folder), KEPT_SESSIONS, slack=KEPT_SESSIONS // 2)
            self._lock = Lock(self.folder).__enter__()
            stored = read_record(self._path) or self.state
            state = self.state | stored
            is_whole = "blocks" in stored and all(type(state[name]) in kinds for name, kinds in _FIELD_TYPES.items())
            if not is_whole or state["blocks"] < 0:
                raise Damaged(self._path)
            self.state = state
        except (OSError, Damaged):
            self.counter_works = False
        if not self._call.host.flags_every_reentry:
            self._follow_the_chain()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._has_lost_the_chain:
            write_if_possible(self._path, _fresh_state())  # this stop was allowed, so the next begins a new chain
        if self._lock is not None:
            self._lock.__exit__()

    def _follow_the_chain(self) -> None:
        """A stop is a re-entry if we blocked the one before, and the user has not spoken since."""
        call, state = self._call, self.state
        if call.handler != STOP:
            if state["awaits_reentry"] and not self.is_our_own_hint(call.event.prompt):
                state["awaits_reentry"] = False
                self.save()
        elif not self.was_judged_by_another_copy(call):
            call.event.is_reentry |= state["awaits_reentry"] or state["last_reentry"] == call.event.moment
            if state["awaits_reentry"]:
                state |= {"awaits_reentry": False, "last_reentry": call.event.moment or ""}
            self.save()

    @property
    def _has_lost_the_chain(self) -> bool:
        return self._call.handler == STOP and not (self._call.host.flags_every_reentry or self.counter_works)

    def start_chain(self) -> None:
        """A stop that no hook caused: the count begins again, whatever became of the old one."""
        if self.state["blocks"] or not self.counter_works:
            self.state |= {"blocks": 0, "last_hint": ""}
            self.counter_works = True
            self.save()

    def is_our_own_hint(self, prompt: str) -> bool:
        """Some hosts fire the prompt event again after a block, with our hint as the prompt."""
        return bool(self.state["last_hint"]) and self.state["last_hint"] in prompt

    def was_judged_by_another_copy(self, call: Call) -> bool:
        """The lock parts copies that overlap. This parts those that a host runs one after the other."""
        state = self.state
        if call.event.moment:
            return bool(state["last_stop"] == _identity(call))
        is_recent = abs(time.time() - state["last_time"]) < _SAME_STOP_SECONDS
        return bool(is_recent and state["last_copy"] != call.copy and state["last_stop"] == _identity(call))

    def note_judged(self, call: Call, hint: str | None) -> None:
        self.state |= {"last_stop": _identity(call), "last_copy": call.copy, "last_time": time.time()}
        self.state["last_hint"] = (hint or "")[:200]
        self.state["awaits_reentry"] = hint is not None and not call.host.flags_every_reentry
        self.save()

    def save(self) -> None:
        # A count that was lost stays lost for this chain: saving 0 over it would hand out a second budget.
        if self.counter_works:
            self.counter_works = write_if_possible(self._path, self.state)
        # With neither a count nor the host's flag, any stop may be a re-entry.
        self._call.event.is_reentry |= self._has_lost_the_chain


def _identity(call: Call) -> str:
    event = call.event
    return event.moment or f"{event.turn} {event.is_reentry} {zlib.crc32(event.last_message.encode(errors='replace'))}"
