"""All that one stop found out, from which the hint and the notice are worded."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from oracle_hook.config.model import Config
from oracle_hook.guard.model import Finding
from oracle_hook.hook.standing import Standing
from oracle_hook.results import GateResult


@dataclass(frozen=True)
class Verdict:
    config: Config
    result: GateResult
    standings: Sequence[Standing] = ()
    findings: Sequence[Finding] = ()
    unsent_findings: Sequence[Finding] = ()  # those that block, and that the agent has not heard in this chain
    outdated: Collection[str] = ()  # checks that last ran on another tree than the turn's first

    @property
    def all_excused(self) -> bool:
        return bool(self.standings) and all(standing.excuse for standing in self.standings)
