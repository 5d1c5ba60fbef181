"""Collects test outcomes, from one report or several."""

from collections import Counter
from dataclasses import replace

from oracle_hook.evidence.model import Evidence
from oracle_hook.results import Counts, Failure, Outcome
from oracle_hook.text import clip, plain

MESSAGE_LIMIT = 1000
_ID_LIMIT = 1000


def tidy(message: str) -> str:
    lines = (line.rstrip() for line in plain(message).strip().splitlines())
    return clip("\n".join(line for line in lines if line), MESSAGE_LIMIT)


class Tally:
    def __init__(self) -> None:
        self.tests: dict[str, Outcome] = {}
        self.failures: list[Failure] = []
        self._repeats: dict[str, int] = {}

    def add(self, name: str, outcome: Outcome) -> str:
        """Returns the test's id: its name, with a number if that is taken."""
        identity = name = clip(plain(name).replace("\n", " "), _ID_LIMIT)
        while identity in self.tests:
            self._repeats[name] = self._repeats.get(name, 1) + 1
            identity = f"{name} #{self._repeats[name]}"
        self.tests[identity] = outcome
        return identity

    def absorb(self, evidence: Evidence) -> None:
        ids = {name: self.add(name, outcome) for name, outcome in evidence.tests.items()}
        self.failures += [replace(each, id=ids.get(each.id or "", each.id)) for each in evidence.failures]

    def evidence(self, *, ran_to_end: bool, names_all_tests: bool) -> Evidence:
        seen = Counter(self.tests.values())
        counts = Counts(seen["passed"], seen["failed"], seen["skipped"])
        return Evidence(self.failures, self.tests, counts, names_all_tests, ran_to_end)
