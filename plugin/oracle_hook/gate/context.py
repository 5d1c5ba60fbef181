"""What a check needs to know of the run that it is part of."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.gate.logs import RunLogs
from oracle_hook.process.cancel import Cancel


@dataclass(frozen=True)
class RunContext:
    root: Path
    deadline: float  # on the monotonic clock
    time_advice: str  # tells the user how to allow more time
    logs: RunLogs | None  # None keeps no log
    cancel: Cancel = field(default_factory=Cancel)

    @property
    def seconds_left(self) -> float:
        return 0.0 if self.cancel.is_set() else self.deadline - time.monotonic()
