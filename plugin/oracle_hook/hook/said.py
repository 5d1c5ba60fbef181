"""What the hook has already told the agent and the user in one session."""

import hashlib
import os
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from oracle_hook.gate.memory import failure_from
from oracle_hook.hook.standing import Reported, Standing, key_of
from oracle_hook.results import Failure, GateResult
from oracle_hook.store.records import Record, read_or_none, write_if_possible
from oracle_hook.workspace.tree import Tree


@dataclass(frozen=True)
class SentBlock:
    tree: Tree | None  # as the checks left it
    set_up: str  # a digest
    failures: Sequence[Failure]
    signature: str  # equal for equal failures
    findings: Sequence[str]  # their keys


@dataclass
class Said:
    path: str
    blocks: list[SentBlock] = field(default_factory=list)  # of this chain
    reported: dict[str, Reported] = field(default_factory=dict)
    has_nudged: bool = False  # about failures older than the turn

    @staticmethod
    def read(session_folder: str, blocks_in_chain: int) -> "Said":
        path = os.path.join(session_folder, "said.json")
        record = read_or_none(path) or {}
        try:
            blocks = [_block_from(block) for block in record["blocks"]] if blocks_in_chain else []
            reported = {key: Reported(**entry) for key, entry in record["reported"].items()}
            return Said(path, blocks, reported, record["has_nudged"])
        except (KeyError, TypeError, AttributeError):
            return Said(path)

    def save(self) -> None:
        blocks = [
            vars(block) | {"tree": block.tree and block.tree.to_record(), "failures": [*map(vars, block.failures)]}
            for block in self.blocks
        ]
        reported = {key: vars(entry) for key, entry in self.reported.items()}
        write_if_possible(self.path, {"blocks": blocks, "reported": reported, "has_nudged": self.has_nudged})

    @property
    def sent_findings(self) -> set[str]:
        return {key for block in self.blocks for key in block.findings}

    def blocks_in_a_row_with(self, signature: str) -> int:
        same = [block.signature == signature for block in reversed(self.blocks)]
        return [*same, False].index(False)

    def forget_what_is_fixed(self, result: GateResult) -> None:
        failing = {key_of(check.name, failure) for check in result.checks for failure in check.failures}
        judged = {check.name for check in result.checks if check.status != "missing" and not check.is_partial}
        self.reported = {
            key: entry for key, entry in self.reported.items() if key in failing or entry.check not in judged
        }

    def note_reported(self, standings: Iterable[Standing], turn: str, outdated: Collection[str]) -> None:
        """A new failure of an `outdated` check may have come with a pull, so it is not put down to the agent."""
        for standing in standings:
            if standing.failure.id is not None:
                earlier = self.reported.get(key := key_of(standing.check, standing.failure))
                is_same = earlier is not None and earlier.message == standing.stable_message and standing.is_old
                first_turn = earlier.turn if earlier and is_same else turn
                is_the_turns = not (standing.is_old or standing.excuse or standing.check in outdated)
                is_agents = standing.is_left_behind or is_the_turns
                self.reported[key] = Reported(
                    standing.check, standing.stable_message, first_turn, time.time(), is_agents
                )


def signature_of(standings: Iterable[Standing]) -> str:
    return digest(sorted((each.check, each.failure.id or "", each.stable_message) for each in standings))


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _block_from(record: Record) -> SentBlock:
    failures = [failure_from(failure) for failure in record["failures"]]
    return replace(SentBlock(**record), tree=Tree.from_record(record["tree"]), failures=failures)
