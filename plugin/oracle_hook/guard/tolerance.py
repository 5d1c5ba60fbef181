"""Assertions that accept a range of values."""

import re

from oracle_hook.guard.described import Step, literals_of

_APPROXIMATE = re.compile(
    r"approx(?:imately)?|[aA]bs|(?:is|all|assert_all|assert_)close|assert\w*(?:AlmostEquals?|almost_equal)"
    r"|toBeCloseTo|closeTo|within|In(?:Delta|Epsilon)\w*|(?:assert_)?(?:approx|relative|abs_diff|ulps)_eq"
)


def has_other_tolerance(lost: list[Step], gained: list[Step]) -> bool:
    """Whether an exact assertion became approximate, or an approximate one got other arguments."""
    before, after = (sorted(_shape(step) for step in steps if _is_approximate(step)) for steps in (lost, gained))
    exact_before, exact_after = len(lost) - len(before), len(gained) - len(after)
    return bool(after) and (exact_after < exact_before or not set(before) <= set(after))


def _is_approximate(step: Step) -> bool:
    return any(map(_APPROXIMATE.fullmatch, step.tokens))


def _shape(step: Step) -> tuple[int, tuple[str, ...]]:
    """What a renaming leaves alone."""
    return len(step.tokens), tuple(literals_of(step.tokens))
