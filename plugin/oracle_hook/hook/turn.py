"""The record of a turn's start: the tree, the config, the latest results, and what the user asked."""

import os

from oracle_hook.config.set_up import SetUp, read_set_up
from oracle_hook.hook.call import Place
from oracle_hook.hosts.base import Event
from oracle_hook.store.files import remove_if_present, write_atomically
from oracle_hook.store.paths import results_file
from oracle_hook.store.records import Record, read_or_none, write_if_possible
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.snapshot import take_snapshot
from oracle_hook.workspace.tree import Tree

MAX_PROMPT_CHARACTERS = 64_000
_FIELD_TYPES = {"id": str, "serial": str, "is_open": bool, "is_paused": bool, "prompts": str, "set_up": dict}


class Turn:
    """A record stays open, whatever prompts arrive, until a Stop lets the turn end."""

    def __init__(self, session_folder: str) -> None:
        self.copies = Copies(os.path.join(session_folder, "copies"))
        self.baseline_file = os.path.join(session_folder, "baseline.json")
        self._path = os.path.join(session_folder, "turn.json")
        self._tree_path = os.path.join(session_folder, "tree.json")
        record = read_or_none(self._path) or {}
        is_whole = all(isinstance(record.get(name), kind) for name, kind in _FIELD_TYPES.items())
        self._record: Record = record if is_whole else {}

    @property
    def is_recorded(self) -> bool:
        return bool(self.serial)

    @property
    def is_open(self) -> bool:
        return bool(self._record.get("is_open"))

    @property
    def serial(self) -> str:
        """Tells this record from the session's earlier ones."""
        return str(self._record.get("serial", ""))

    @property
    def prompts(self) -> str:
        return str(self._record.get("prompts", ""))

    @property
    def set_up(self) -> SetUp | None:
        return self._record["set_up"] if self.is_recorded else None

    def was_paused(self, place: Place) -> bool:
        return bool(self._record["is_paused"]) if self._record else place.is_paused

    def read_tree(self) -> Tree | None:
        return Tree.from_record(read_or_none(self._tree_path)) if self.is_recorded else None

    def begin(self, event: Event, place: Place) -> None:
        turn_id = event.turn or ""
        prompt = event.prompt[: MAX_PROMPT_CHARACTERS // 2]
        record = self._record
        if record.get("is_open"):
            if not turn_id or turn_id != record["id"]:
                record |= {"id": turn_id, "is_paused": place.is_paused}
            record["prompts"] = f"{record['prompts']}\n{prompt}"[-MAX_PROMPT_CHARACTERS:]
        elif place.is_paused:
            record = {"id": turn_id, "serial": "", "is_open": False, "is_paused": True, "prompts": "", "set_up": {}}
        else:
            self._record_project(place)
            record = {"id": turn_id, "serial": os.urandom(4).hex(), "is_open": True, "is_paused": False}
            record |= {"prompts": prompt, "set_up": read_set_up(place.config_root)}
        self._record = record
        write_if_possible(self._path, record)

    def meet_stop(self, event: Event) -> None:
        """An ended record still serves when another hook blocked, but not for a turn whose start we missed."""
        record = self._record
        if record and not (record["is_open"] or event.is_reentry or record["id"] == (event.turn or "")):
            self._record = {}

    def set_open(self, is_open: bool) -> None:
        if self.is_recorded and self._record["is_open"] != is_open:
            self._record["is_open"] = is_open
            write_if_possible(self._path, self._record)

    def _record_project(self, place: Place) -> None:
        known = self.read_tree()
        # From here the old record is half replaced, so a kill must leave none.
        remove_if_present(self._path)
        tree = take_snapshot(place.root, known, self.copies)
        if not (tree and known and vars(tree) == vars(known)):
            remove_if_present(self._tree_path)
            if tree:
                write_if_possible(self._tree_path, tree.to_record())
        self.copies.keep_only(set(tree.files.values()) if tree else set())
        self._pin_baseline(results_file(place.root))

    def _pin_baseline(self, results: str) -> None:
        """The results are only ever replaced whole, so a link keeps these, whatever runs during the turn."""
        remove_if_present(self.baseline_file)
        if os.path.exists(results):
            try:
                os.link(results, self.baseline_file)
            except OSError:
                with open(results, "rb") as file:
                    write_atomically(self.baseline_file, file.read(), mode=0o600)
