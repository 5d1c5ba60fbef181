"""The guard's entry points."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from oracle_hook.guard import languages, paths
from oracle_hook.guard.compare import EXPECTATION_CHANGED, Comparison, expectations
from oracle_hook.guard.deeds import Deed, summarise
from oracle_hook.guard.described import Function
from oracle_hook.guard.ids import Locator
from oracle_hook.guard.matching import Matching
from oracle_hook.guard.model import FileChange, Finding, Turn
from oracle_hook.guard.runs import Runs, outcomes
from oracle_hook.guard.settings.inspect import inspect_settings
from oracle_hook.guard.suite import Diff
from oracle_hook.results import Failure

_EDITED_TO_PASS = "test_edited_to_pass"


def inspect_turn(turn: Turn) -> list[Finding]:
    """The blocking findings come first."""
    return sorted([*inspect_tests(turn), *inspect_settings(turn)], key=lambda finding: not finding.blocks)


def inspect_tests(turn: Turn) -> list[Finding]:
    describe = cache(languages.describe)  # the turn and its blocks share most of their files
    diff = Diff(turn.changes, turn.read, describe)
    red_ids = [test_id for test_id, outcome in outcomes(turn.before).items() if outcome == "failed"]
    red = _locate(red_ids + _test_ids(turn.reported), diff)
    source = Comparison(Matching(diff, red.__contains__))
    runs = Runs(turn.before, turn.after, source)
    for old, deed in list(source.deeds.items()):
        new = source.matching.successor.get(old)
        if deed.kind == EXPECTATION_CHANGED:
            if new and old in red and not diff.source_changes and _passes(new, runs):
                what = "failed before the turn, and passes now that only the expected value was changed"
                source.deeds[old] = Deed(_EDITED_TO_PASS, old.label, what)
        elif new and deed.kind in ("test_skipped", "test_removed") and not new.is_off and runs.still_runs(old):
            source.deeds[old] = replace(deed, blocks=False)
            if deed.kind == "test_removed":  # the project collects more than the default
                del source.deeds[old]
    deeds = {deed.label: deed for deed in (*source.deeds.values(), *runs.deeds())}
    for block in turn.blocks:
        since = Diff(block.changes_since, turn.read, describe)
        for deed in _since_block(since, _test_ids(block.failures), runs):
            if deed.label not in deeds or not deeds[deed.label].blocks:
                deeds[deed.label] = deed
    return summarise([*deeds.values(), *_unread(turn.changes)])


def _unread(changes: Sequence[FileChange]) -> Iterator[Deed]:
    for change in changes:
        is_old_test = change.before is not None and paths.language(change.path) and paths.is_test_code(change.path)
        if change.is_opaque and is_old_test:
            what = "changed, but too large or one of too many to compare, so look at the change yourself"
            yield Deed("test_unread", change.path, what, blocks=False)


def _test_ids(failures: Iterable[Failure]) -> list[str]:
    return [failure.id for failure in failures if failure.id and failure.kind != "finding"]


def _locate(test_ids: Iterable[str], diff: Diff) -> set[Function]:
    locator = Locator(diff.old.tests)
    return {test for test_id in test_ids if (test := locator.find(test_id))}


def _passes(test: Function, runs: Runs) -> bool:
    if states := runs.states.get(test):
        return states == {"passed"}
    checks = runs.after.values()
    return any(not check.names_all_tests and (check.ran_to_end or check.status == "passed") for check in checks)


def _since_block(since: Diff, failed_ids: list[str], runs: Runs) -> Iterator[Deed]:
    """What was done to the tests that the agent was sent back for, even those that it wrote in this turn."""
    failed = _locate(failed_ids, since)
    if not failed:
        return
    comparison = Comparison(Matching(since, failed.__contains__))
    whole = runs.source
    for old in failed:
        new = comparison.matching.successor.get(old)
        if new and new.path not in whole.diff.paths:
            continue  # the file is back as it was at the turn's start
        original = whole.matching.predecessor.get(new) if new else None
        if new and original and _checks_the_same(original, whole.diff, new):
            continue
        deed = comparison.deeds.get(old)
        if deed and deed.blocks:
            yield replace(deed, label=original.label) if original else deed
        elif new and _passes(new, runs) and expectations(old, since.old) - expectations(new, since.new):
            label = (original or new).label
            yield Deed(
                _EDITED_TO_PASS, label, "failed earlier in this turn, and passes after its assertions were edited"
            )


def _checks_the_same(old: Function, diff: Diff, new: Function) -> bool:
    return not expectations(old, diff.old) - expectations(new, diff.new)


def requested_failures(changes: Sequence[FileChange], failures: Iterable[Failure]) -> set[str]:
    """The ids of failing tests that the changes added, if they changed no source: a failing test was asked for."""
    if any(paths.is_source(c.path) and not languages.may_hold_tests(c.path, c.before, c.after) for c in changes):
        return set()
    diff = Diff(changes)
    if diff.source_changes:
        return set()
    matching = Matching(diff)
    added = set(matching.added())
    locator = Locator(diff.new.tests)
    created = {change.path for change in changes if change.before is None and paths.is_test_code(change.path)}
    # A file that holds an old test is no new file, and neither is one that we cannot read if another has gone.
    created -= {test.path for test in matching.predecessor} | diff.unreadable
    if any(change.after is None and paths.is_test_code(change.path) for change in changes):
        created &= set(diff.new.modules)
    requested = set()
    for failure in failures:
        if failure.id and failure.kind != "finding":
            test = locator.find(failure.id)
            if test in added if test else failure.file in created or failure.id in created:
                requested.add(failure.id)
    return requested
