"""A turn: the record that the prompt handler makes of its start, and what a stop finds at its end."""

import os

from oracle_hook.config import SetUp, read_set_up
from oracle_hook.gate.pin import Change, Pin, change_since
from oracle_hook.hook.call import Call, Reply, Workspace, find_workspace
from oracle_hook.hook.policy import Policy, policy_for
from oracle_hook.hook.session import Session
from oracle_hook.hosts.base import Event
from oracle_hook.store.files import Busy, remove_if_present, write_atomically
from oracle_hook.store.records import Record, read_or_none, results_file, write_if_possible
from oracle_hook.workspace.snapshot import Copies, Snapshot, take_snapshot

MAX_PROMPT_CHARACTERS = 64_000
_UNRECORDED: Record = {"id": "", "serial": "", "is_open": False, "is_paused": False, "prompts": "", "set_up": {}}


def handle_turn_start(call: Call) -> Reply:
    workspace = find_workspace(call)
    if workspace is None:
        return Reply()
    try:
        with Session(workspace.root, call) as session:
            if not session.note_prompt():
                return Reply()
            policy_for(workspace.root, call.event.session).note_prompt(call.event)
            turn = Turn(session.folder, workspace)
            turn.begin(call.event)
            hint = session.take_pending_hint()
            return Reply(hint=None if turn.is_paused else hint)
    except Busy:
        return Reply()


class Turn:
    """A record stays open, whatever prompts arrive, until a Stop lets the turn end."""

    def __init__(self, session_folder: str, workspace: Workspace) -> None:
        self.baseline_file = os.path.join(session_folder, "baseline.json")
        self._workspace = workspace
        self._copies = Copies(os.path.join(session_folder, "copies"))
        self._path = os.path.join(session_folder, "turn.json")
        self._snapshot_path = os.path.join(session_folder, "tree.json")
        record = read_or_none(self._path) or {}
        is_whole = all(isinstance(record.get(name), type(empty)) for name, empty in _UNRECORDED.items())
        self._record: Record = record if is_whole else {}

    @property
    def serial(self) -> str:
        """Tells this record from the session's earlier ones. Empty when the project was not pinned."""
        return str(self._record.get("serial", ""))

    @property
    def is_open(self) -> bool:
        return bool(self._record.get("is_open"))

    @property
    def is_paused(self) -> bool:
        """As the turn began, so that an agent cannot pause its own check."""
        return bool(self._record["is_paused"]) if self._record else self._workspace.is_paused

    @property
    def prompts(self) -> str:
        return str(self._record.get("prompts", ""))

    @property
    def set_up(self) -> SetUp | None:
        return self._record["set_up"] if self.serial else None

    def read_pin(self) -> Pin:
        snapshot = Snapshot.from_record(read_or_none(self._snapshot_path)) if self.serial else None
        return Pin(self._workspace.root, self._workspace.config_root, snapshot, self.set_up, self._copies)

    def begin(self, event: Event) -> None:
        turn_id = event.turn or ""
        prompt = event.prompt[: MAX_PROMPT_CHARACTERS // 2]
        if self.is_open:
            if not turn_id or turn_id != self._record["id"]:
                self._record |= {"id": turn_id, "is_paused": self._workspace.is_paused}
            self._record["prompts"] = f"{self.prompts}\n{prompt}"[-MAX_PROMPT_CHARACTERS:]
        elif self._workspace.is_paused:
            self._record = _UNRECORDED | {"id": turn_id, "is_paused": True}
        else:
            self._pin_project()
            self._record = _UNRECORDED | {"id": turn_id, "serial": os.urandom(4).hex(), "is_open": True}
            self._record |= {"prompts": prompt, "set_up": read_set_up(self._workspace.config_root)}
        write_if_possible(self._path, self._record)

    def forget_unless_it_is(self, turn_id: str | None) -> None:
        """An ended record says nothing of a later turn whose start we missed."""
        if self._record and not self.is_open and self._record["id"] != (turn_id or ""):
            self._record = {}

    def set_open(self, is_open: bool) -> None:
        if self.serial and self.is_open != is_open:
            self._record["is_open"] = is_open
            write_if_possible(self._path, self._record)

    def _pin_project(self) -> None:
        known = self.read_pin().snapshot
        # From here the old record is half replaced, so a kill must leave none.
        remove_if_present(self._path)
        snapshot = take_snapshot(self._workspace.root, known, self._copies)
        if not (snapshot and known and vars(snapshot) == vars(known)):
            remove_if_present(self._snapshot_path)
            if snapshot:
                write_if_possible(self._snapshot_path, snapshot.to_record())
        self._copies.keep_only(set(snapshot.files.values()) if snapshot else set())
        self._pin_results(results_file(self._workspace.root))

    def _pin_results(self, results: str) -> None:
        """The results are only ever replaced whole, so a link keeps these, whatever runs during the turn."""
        remove_if_present(self.baseline_file)
        if os.path.exists(results):
            try:
                os.link(results, self.baseline_file)
            except OSError:
                with open(results, "rb") as file:
                    write_atomically(self.baseline_file, file.read(), mode=0o600)


class Stop:
    """What a stop finds before any check runs."""

    def __init__(self, call: Call, workspace: Workspace, session: Session, policy: Policy) -> None:
        self.call, self.workspace, self.session, self.policy = call, workspace, session, policy
        self.turn = Turn(session.folder, workspace)
        if not session.is_reentry:  # an ended record still serves when another hook blocked
            self.turn.forget_unless_it_is(call.event.turn)
        self._change: Change | None = None

    @property
    def change(self) -> Change:
        """Looked at once, when first needed."""
        if self._change is None:
            self._change = change_since(self.turn.read_pin())
        return self._change
