"""Joins the evidence of the several tools that one command may run."""

from collections.abc import Sequence
from dataclasses import replace

from oracle_hook.evidence.model import Evidence
from oracle_hook.results import Counts


def merge(parts: Sequence[Evidence]) -> Evidence:
    """The runner is that of the first part with failures."""
    if len(parts) == 1:
        return parts[0]
    merged = Evidence()
    for part in parts:
        renamed = {id: _next_free(id, merged) for id in part.tests if id in merged.tests}
        merged.tests.update((renamed.get(id, id), outcome) for id, outcome in part.tests.items())
        merged.failures += [replace(f, id=renamed[f.id]) if f.id in renamed else f for f in part.failures]
        merged.cut_off = merged.cut_off or part.cut_off
        merged.bad_exits |= part.bad_exits
    if counts := [part.counts for part in parts if part.counts]:
        merged.counts = Counts(*(sum(getattr(c, name) for c in counts) for name in ("passed", "failed", "skipped")))
    if runs := [part for part in parts if part.runner or part.counts]:
        merged.names_all_tests = all(run.names_all_tests for run in runs)
        merged.ran_to_end = all(run.ran_to_end for run in runs)
        merged.runner = next((run for run in runs if run.failures), runs[0]).runner
    return merged


def _next_free(id: str, evidence: Evidence) -> str:
    number = 2
    while f"{id} #{number}" in evidence.tests:
        number += 1
    return f"{id} #{number}"
