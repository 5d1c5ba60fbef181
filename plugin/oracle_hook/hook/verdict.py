"""All that one stop found out, from which the hint and the notice are worded."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from oracle_hook.config.model import Config
from oracle_hook.guard.model import Finding
from oracle_hook.hook.standing import Standing
from oracle_hook.results import GateResult

# Agents like to set the line in bold or as code.
_CONCESSION = re.compile(r"[\s*_`>#-]{0,20}CANNOT PASS[*_`]{0,3}:[*_`]{0,3}(.*)")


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


def concession_in(message: str) -> str | None:
    """The agent's reason, if its message ends with a `CANNOT PASS:` line."""
    last_line = message.rstrip().removesuffix("\n```").rstrip().rpartition("\n")[2]
    match = _CONCESSION.match(last_line)
    if match is None:
        return None
    opening_marks = re.sub(r"[^*_`]", "", last_line[: match.start(1)].partition("CANNOT")[0])
    return match[1].strip().removesuffix(opening_marks[::-1]).strip() or "no reason given"
