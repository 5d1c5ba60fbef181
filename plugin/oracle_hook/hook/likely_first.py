"""The hook's shortcut through a slow check: how long to spend on likely failures, and when one is enough to block."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from oracle_hook.config.model import Check, Config
from oracle_hook.evidence.narrowing import Haste
from oracle_hook.gate.memory import Memory, Pace, Remembered
from oracle_hook.gate.outcome import failing_score
from oracle_hook.gate.scoring import score_gate
from oracle_hook.gate.shortcut import Stage
from oracle_hook.likely.leads import Leads
from oracle_hook.results import CheckResult, Counts

SLOW_SECONDS = 5
_SHARE_OF_THE_CHECK = 0.25
_LEAST_SECONDS = 3
_WORTH_STARTING_SECONDS = 0.5
_COMPILERS = ("go", "cargo")  # what they build for a few tests serves the whole run too


class LikelyFirst:
    def __init__(
        self,
        config: Config,
        memory: Memory,
        leads: Leads,
        baseline: Mapping[str, Remembered],
        blocks: Callable[[CheckResult], bool],
    ) -> None:
        """`blocks` says whether a check's failures alone would send the agent back."""
        self._config, self._memory, self._leads, self._baseline = config, memory, leads, baseline
        self._blocks = blocks

    def is_slow(self, check: Check) -> bool:
        pace = self._memory.pace_of(check)
        return pace is None or pace.seconds > SLOW_SECONDS

    def stages(self, check: Check, seconds_left: float) -> Iterator[Stage]:
        if check.quick is False:
            return
        from oracle_hook.likely.stages import guessed_stages, quick_stage

        pace = self._memory.pace_of(check)
        if check.quick is not True:
            if narrowing := quick_stage(check, self._leads):
                yield Stage(narrowing, seconds_left / 2)
            return
        runner = pace.runner if pace else None
        ends = time.time() + _budget(pace, seconds_left)
        last, before = self._memory.checks.get(check.name), self._baseline.get(check.name)
        old = [failure.id for failure in before.result.failures if failure.id] if before else []
        old += pace.failed_only_alone if pace else ()
        if ends - time.time() < _WORTH_STARTING_SECONDS:
            return
        for narrowing in guessed_stages(check, self._leads, runner, last.result if last else None, Haste(ends, old)):
            if (seconds := ends - time.time()) > 0:
                # pytest stops by itself between two tests, which lets their fixtures clean up.
                yield Stage(narrowing, seconds + (_LEAST_SECONDS if narrowing.env else 0))

    def settles(self, partial: CheckResult) -> bool:
        pace = self._memory.paces.get(partial.name)
        believed = [each for each in partial.failures if not (pace and each.id in pace.failed_only_alone)]
        partial = replace(partial, failures=believed)
        return self._puts_threshold_out_of_reach(partial) and self._blocks(partial)

    def _puts_threshold_out_of_reach(self, partial: CheckResult) -> bool:
        """Even if every test that did not run were to pass."""
        pace, counts = self._memory.paces.get(partial.name), partial.counts or Counts()
        total = pace.tests if pace and pace.tests else 10**9
        at_best = replace(partial, score=failing_score(Counts(total + counts.passed, counts.failed)))
        others = [check for check in self._config.checks if check.name != partial.name]
        undecided = [CheckResult(check.name, "", "missing", weight=check.weight) for check in others]
        return score_gate([at_best, *undecided], self._config.threshold).status == "below_threshold"


def _budget(pace: Pace | None, seconds_left: float) -> float:
    if pace is None or pace.seconds >= 0.95 * seconds_left:
        return seconds_left / 3
    wanted = seconds_left / 3 if pace.runner in _COMPILERS else max(pace.seconds * _SHARE_OF_THE_CHECK, _LEAST_SECONDS)
    # A check that fits its time limit must still fit after this, and after the test that is running when it ends.
    return min(wanted, seconds_left - 1.1 * pace.seconds - 1)
