"""Decisions as a person looks them up: the latest of all projects, a project's by session and turn, and one in full."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import merge
from itertools import chain, dropwhile, islice

from oracle_hook.errors import Refusal
from oracle_hook.history.logs import log_state, read_log_file
from oracle_hook.history.projects import KnownProject, Place, all_places, is_whole
from oracle_hook.store.details import KEPT_DETAILS, read_details
from oracle_hook.store.journal import HOOK, SOURCES, id_prefix, moment_of, newest_first, read_log
from oracle_hook.store.records import Record

Found = tuple[Record, Place]

ID = re.compile(r"[0-9a-f]{12}")
_LONGEST_TURN = 20  # in decisions


def page_of_decisions(source: str | None, limit: int, before: str | None, known_paths: Iterable[str]) -> Record:
    """Of all projects, newest first."""
    page, next_page = _page(_merged(all_places(known_paths), source), limit, before, most_over=0)
    about = {place: place.to_json() for place in {place for _, place in page}}
    return {"entries": [entry | about[place] for entry, place in page], "next": next_page}


def page_of_sessions(project: KnownProject, limit: int, before: str | None) -> Record:
    """Sessions and turns are newest first, and a turn's decisions are in their order."""
    page, next_page = _page(_merged(project.places, HOOK), limit, before, most_over=_LONGEST_TURN)
    return {"sessions": _by_session([entry for entry, _ in page]), "next": next_page}


def _page(found: Iterator[Found], limit: int, before: str | None, most_over: int) -> tuple[list[Found], str | None]:
    """With the `before` of the next page. It may run over its limit, to finish a turn."""
    if before:
        # If that decision has left the log, so have all before it.
        found = dropwhile(lambda each: each[0]["id"] != before, found)
        # An earlier version's entries share an id if they are equal. None of them may come again.
        found = dropwhile(lambda each: each[0]["id"] == before, found)
    page = list(islice(found, limit))
    for following in found:
        last = page[-1][0]
        if len(page) >= limit + most_over or not _is_same_turn(last, following[0]):
            return page, last["id"]
        page.append(following)
    return page, None


def _merged(places: Sequence[Place], source: str | None) -> Iterator[Found]:
    def read(place: Place) -> Iterator[Found]:
        return ((entry, place) for entry in newest_first([place.folder], source) if is_whole(entry))

    return iter(merge(*map(read, places), key=lambda pair: moment_of(pair[0]), reverse=True))


def _by_session(entries: list[Record]) -> list[Record]:
    sessions: dict[str, Record] = {}
    for entry in entries:
        host, name = entry.get("host"), entry.get("session")
        turns = sessions.setdefault(f"{host} {name}", {"host": host, "session": name, "turns": []})["turns"]
        if not turns or not _is_same_turn(turns[-1]["decisions"][0], entry):
            turns.append({"turn": entry.get("turn"), "decisions": []})
        turns[-1]["decisions"].insert(0, entry)
    return list(sessions.values())


def _is_same_turn(one: Record, other: Record) -> bool:
    """A decision whose turn is not known stands alone."""
    return "turn" in one and all(one.get(name) == other.get(name) for name in ("host", "session", "turn"))


@dataclass
class StoredDecision:
    entry: Record
    place: Place

    @cached_property
    def details(self) -> Record | None:
        return read_details(self.place.folder, self.entry["id"]) if self.entry.get("has_details") else None

    @property
    def logs(self) -> list[str]:
        """Those of the entry come first, so they keep their numbers when the details go."""
        of_checks = [check["log"] for check in self.details["checks"]] if self.details else []
        return list(dict.fromkeys(log for log in (*self.entry["logs"], *of_checks) if isinstance(log, str)))

    def read_log(self, index: str) -> str:
        if not re.fullmatch(r"[0-9]{1,4}", index) or int(index) >= len(self.logs):
            raise Refusal("log_missing", "This decision has no log of that number; see its `log_files`.")
        return read_log_file(self.place.path, self.logs[int(index)])

    def to_json(self) -> Record:
        about = {"details": self.details, "no_details": self._why_no_details()}
        logs = [{"path": log, "problem": log_state(self.place.path, log)} for log in self.logs]
        return self.entry | self.place.to_json() | about | {"log_files": logs}

    def _why_no_details(self) -> str | None:
        entry = self.entry
        if self.details:
            return None
        if "run_id" in entry and entry["run_id"] is None:
            return "The check ended before any step began, so there are no details."
        if entry["source"] != HOOK:
            return f"Only the hook keeps details; the {entry['source']}'s own run has the rest."
        if "at" not in entry:
            return "An earlier version logged this, and kept no details."
        if entry.get("has_details"):
            return f"Its details have since been deleted or damaged. A project keeps the latest {KEPT_DETAILS}."
        if "waited_seconds" in entry:
            return "Its details could not be saved."
        return "No check ran, so there are no details."


def find_decision(decision_id: str, known_paths: Iterable[str] = ()) -> StoredDecision:
    if ID.fullmatch(decision_id):
        for place in all_places(known_paths):
            if decision_id.startswith(id_prefix(place.folder)) and (entry := _entry_in(place, decision_id)):
                return StoredDecision(entry, place)
    message = "No decision has that id, or it has left the log; `oracle-hook log` lists the latest with their ids."
    raise Refusal("decision_missing", message)


def _entry_in(place: Place, decision_id: str) -> Record | None:
    by_text = (entry for source in SOURCES for entry in read_log(place.folder, source, containing=decision_id))
    # An earlier version's entry does not hold its id, so it takes the slow way.
    entries = chain(by_text, read_log(place.folder, HOOK))
    return next((entry for entry in entries if entry["id"] == decision_id and is_whole(entry)), None)
