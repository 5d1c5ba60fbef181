"""Turns the checks' results into the gate's. No I/O."""

from collections.abc import Sequence
from fractions import Fraction

from oracle_hook.results import NOT_NEEDED, CheckResult, GateResult

_DIGITS = 3
_STEP = 10**-_DIGITS


def score_gate(checks: Sequence[CheckResult], threshold: float) -> GateResult:
    missing = [check for check in checks if check.status == "missing"]
    judged = [check for check in checks if check.status != "missing"]
    names = [check.name for check in missing if check.reason != NOT_NEEDED]
    result = GateResult("pass", None, threshold, names, list(checks))
    # Exact arithmetic on the numbers as written, so that weights of 0.1, 0.2 and 0.7 reach 1.
    earned = sum(_exact(check.weight) * _exact(check.score) for check in judged)
    total = sum(_exact(check.weight) for check in checks)
    undecided = sum(_exact(check.weight) for check in missing)
    if earned + undecided < _exact(threshold) * total:
        result.status = "below_threshold"
    elif missing:
        result.status, result.reason, result.message = "env_error", missing[0].reason, missing[0].message
    if judged:
        mean = Fraction(earned) / (total - undecided)
        result.composite = _rounded(mean, threshold)
    return result


def _rounded(mean: Fraction, threshold: float) -> float:
    """Rounds for show, but never across the threshold or up to 1."""
    shown = round(float(mean), _DIGITS)
    if mean < _exact(threshold) <= _exact(shown) or mean < 1 <= shown:
        shown = round(shown - _STEP, _DIGITS)
    return threshold if _exact(shown) < _exact(threshold) <= mean else shown


def _exact(number: float) -> Fraction:
    return Fraction(repr(number))
