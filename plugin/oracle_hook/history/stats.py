"""The figures of `stats`, from a project's totals."""

from bisect import bisect
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import accumulate

from oracle_hook.hook.totals import Totals
from oracle_hook.store.records import Record

_FLAKY_LISTED = 10
_DAILY = ("turns", "breaks", "breaks_fixed", "weakenings", "waited_seconds")


def figures(totals: Totals) -> Record:
    def count(name: str) -> float:
        return totals.counts.get(name, 0)

    caught, fixed, hidden = count("breaks"), count("breaks_fixed"), count("breaks_hidden")
    flaky = sorted(totals.flaky.values(), key=lambda test: test["turns"], reverse=True)
    worst = totals.worst_wait
    return {
        "since": totals.since or None,
        "until": totals.until or None,
        "turns_judged": count("turns"),
        "stops_not_judged": count("not_judged"),
        "blocks": count("blocks"),
        "nudges": count("nudges"),
        "uncertain_turns": count("uncertain"),
        "breaks": {"caught": caught, "fixed": fixed, "hidden": hidden, "open": caught - fixed - hidden},
        "weakenings": {"found": count("weakenings"), "undone": count("weakenings_undone")},
        "flaky": {"count": count("flaky_tests"), "tests": flaky[:_FLAKY_LISTED]},
        "wait": {
            "stops": sum(totals.waits.values()),
            "total_seconds": count("waited_seconds"),
            "median_seconds": _median(totals.waits),
            "worst_seconds": worst.get("seconds"),
            "worst_decision": worst.get("decision"),
            "worst_day": worst.get("day"),
        },
    }


def by_day(projects: Sequence[Totals], count: int) -> list[Record]:
    """The last `count` days up to today, with the projects added together."""
    days = []
    for back in reversed(range(count)):
        day = (date.today() - timedelta(days=back)).isoformat()
        sums: Record = dict.fromkeys(_DAILY, 0)
        for counts in (totals.days[day] for totals in projects if day in totals.days):
            sums = {name: round(sums[name] + counts.get(name, 0), 3) for name in _DAILY}
        days.append({"day": day, **sums})
    return days


def _median(waits: dict[str, int]) -> float | None:
    if not waits:
        return None
    lengths = sorted(waits, key=float)
    so_far = list(accumulate(waits[length] for length in lengths))
    low, high = (float(lengths[bisect(so_far, middle // 2)]) for middle in (so_far[-1] - 1, so_far[-1]))
    return round((low + high) / 2, 2)
