"""What a run of any loop may spend, and how much of that is left. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Measure = Literal["iterations", "tokens", "cost_usd", "minutes"]

DIGITS = 9  # hides the error of adding up floats


@dataclass(frozen=True)
class Limits:
    used: Mapping[Measure, float]
    allowed: Mapping[Measure, float | None]  # a measure that is None, or left out, has no limit

    def left(self, measure: Measure) -> float | None:
        allowed = self.allowed.get(measure)
        if allowed is None:
            return None
        return round(allowed - self.used[measure], DIGITS)

    def is_reached(self, measure: Measure) -> bool:
        left = self.left(measure)
        return left is not None and left <= 0

    def share_used(self, measure: Measure) -> float:
        allowed = self.allowed.get(measure)
        return self.used[measure] / allowed if allowed else 0.0


def add_cost(total: float, cost: float) -> float:
    return round(total + cost, DIGITS)
