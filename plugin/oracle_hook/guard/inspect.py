"""The guard's entry points."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from oracle_hook.guard.compare import Comparison, expectations
from oracle_hook.guard.diff import Diff, describe
from oracle_hook.guard.expectations import Expectations
from oracle_hook.guard.fakes import runner_tampered_with, subjects_replaced
from oracle_hook.guard.matching import Matching
from oracle_hook.guard.model import FileChange, Finding, GuardedTurn, RedRun, TestFinding
from oracle_hook.guard.new_tests import new_tests_that_prove_nothing
from oracle_hook.guard.project import Project
from oracle_hook.guard.red_to_green import turned_green_by_tests
from oracle_hook.guard.runs import Locator, RunComparison, outcomes
from oracle_hook.guard.settings.inspect import inspect_settings
from oracle_hook.guard.sides import Sides
from oracle_hook.guard.special_cases import source_that_knows_tests
from oracle_hook.languages import language_of, paths
from oracle_hook.languages.model import Function, Module
from oracle_hook.results import Failure, TestId
from oracle_hook.text import one_line

_UNREAD = "changed, but too large or one of too many to compare, so look at the change yourself"
_MESSAGE_ROOM = 220  # a hint clips a finding that is much longer, and its end says what happened
_NAMED = 3
_LABEL_LIMIT = 120


def inspect_turn(turn: GuardedTurn) -> list[Finding]:
    """The blocking findings come first."""
    return sorted([*inspect_tests(turn), *inspect_settings(turn)], key=lambda finding: not finding.blocks)


def inspect_tests(turn: GuardedTurn) -> list[Finding]:
    describe_once = cache(describe)  # the turn and its blocks share most of their files
    diff = Diff(turn.changes, turn.read, describe_once)
    red_ids = [test_id for test_id, outcome in outcomes(turn.before).items() if outcome == "failed"]
    seen_red = [failure for run in turn.red_runs if not run.was_sent for failure in run.failures]
    red = _locate(red_ids + _test_ids([*turn.reported, *seen_red]), diff)
    source = Comparison(Matching(diff, was_red=red.__contains__))
    runs = RunComparison(turn.before, turn.after, source)
    _correct_by_results(source, runs, turn.is_provisional)
    sides = Sides(
        [change for change in turn.changes if change.path not in diff.mechanical], Project(turn.files, turn.read)
    )
    opaque = [change.path for change in turn.changes if change.is_opaque and change.before is not None]
    found = [
        *{finding.label: finding for finding in (*source.findings.values(), *runs.findings())}.values(),
        *(each for block in turn.blocks for each in _lost_since(block, source, turn, describe_once)),
        *runner_tampered_with(sides),
        *subjects_replaced(sides),
        *source_that_knows_tests(sides),
        *turned_green_by_tests(turn, sides),
        *new_tests_that_prove_nothing(source.matching, sides, outcomes(turn.after)),
        *Expectations(sides, source.values_in_helpers).findings(diff.unreadable),
        *(TestFinding("test_unread", path, _UNREAD, blocks=False) for path in opaque if paths.may_hold_tests(path)),
    ]
    return _summarise(_one_for_each_test(found))


def _one_for_each_test(found: Iterable[TestFinding]) -> Iterator[TestFinding]:
    """Several rules may see one edit, and each names a test in its own way. The first that blocks speaks for them."""
    speakers: dict[tuple[str, str], str] = {}
    for finding in sorted(found, key=lambda finding: not finding.blocks):
        test = TestId.parse(finding.label)
        place = test.place.rpartition("/")[2].partition(".")[0]
        key = (place, test.name) if test.name and not language_of(finding.label) else (finding.label, finding.what)
        if speakers.setdefault(key, finding.kind) == finding.kind:
            yield finding


def _correct_by_results(source: Comparison, runs: RunComparison, is_provisional: bool) -> None:
    """The results can show that a test still runs."""
    for old, finding in list(source.findings.items()):
        new = source.matching.successor.get(old)
        if new is None:
            continue
        if not new.is_off and runs.still_runs(new):
            if finding.kind == "test_skipped":
                source.findings[old] = replace(finding, blocks=False)
            elif finding.kind == "test_removed":  # the project collects more than the default
                del source.findings[old]
        elif not new.is_off and is_provisional and finding.kind in ("test_skipped", "test_removed"):
            del source.findings[old]  # only a run can tell


def _test_ids(failures: Iterable[Failure]) -> list[str]:
    return [failure.id for failure in failures if failure.id and failure.kind != "finding"]


def _locate(test_ids: Iterable[str], diff: Diff) -> set[Function]:
    locator = Locator(diff.old.tests)
    return {test for test_id in test_ids if (test := locator.find(test_id))}


def _lost_since(
    block: RedRun, whole: Comparison, turn: GuardedTurn, describe: Callable[[str, bytes | None], Module | None]
) -> Iterator[TestFinding]:
    """What was done to the tests that the agent was sent back for, even those that it wrote in this turn."""
    since = Diff(block.changes_since, turn.read, describe)
    failed = _locate(_test_ids(block.failures), since)
    if not failed:
        return
    comparison = Comparison(Matching(since, was_red=failed.__contains__))
    for old in failed:
        new = comparison.matching.successor.get(old)
        if new and new.path not in whole.diff.paths:
            continue  # the file is back as it was at the turn's start
        original = whole.matching.predecessor.get(new) if new else None
        if new and original and not expectations(original, whole.diff.old) - expectations(new, whole.diff.new):
            continue  # it checks all that it did at the turn's start
        finding = comparison.findings.get(old)
        if finding and finding.blocks:
            yield replace(finding, label=original.label) if original else finding


def _summarise(found: Iterable[TestFinding]) -> list[Finding]:
    """One finding for each cause, the blocking ones first."""
    groups: dict[tuple[bool, str, str], set[str]] = defaultdict(set)
    for finding in found:
        groups[not finding.blocks, finding.kind, finding.what].add(finding.label)
    findings = []
    for (is_notice, kind, what), tests in sorted(groups.items()):
        labels = sorted(tests)
        shown = [one_line(label, _LABEL_LIMIT) for label in labels[:_NAMED]]
        subject = shown[0]
        if labels != [subject]:
            # With one more test it is another finding, which must not pass for one that was already sent.
            subject += " #" + hashlib.sha256("\n".join(labels).encode(errors="replace")).hexdigest()[:8]
        while shown[1:] and len(", ".join(shown)) + len(what) > _MESSAGE_ROOM:
            shown.pop()
        more = f" and {len(labels) - len(shown):,} more" if len(labels) > len(shown) else ""
        message = f"{', '.join(shown)}{more}: {what}."
        findings.append(Finding(kind, subject, message, blocks=not is_notice, labels=labels))
    return findings


def requested_failures(changes: Sequence[FileChange], failures: Iterable[Failure]) -> set[str]:
    """The ids of failing tests that the changes added, if they changed no source: a failing test was asked for."""
    for change in changes:  # most turns end here, with nothing parsed
        file = (change.path, change.before, change.after)
        if paths.is_source(*file) and not paths.may_hold_tests(*file):
            return set()
    diff = Diff(changes)
    if diff.source_changes:
        return set()
    matching = Matching(diff)
    added, new_files = set(matching.added()), _new_test_files(changes, matching)
    locator = Locator(diff.new.tests)
    grown = [change for change in changes if _only_grew_unparsed(change)]
    extended = {test.path for test in added} | {change.path for change in grown}
    if _changes_a_subject(diff, extended or new_files):
        return set()
    requested = set()
    for failure in failures:
        if failure.id and failure.kind != "test" and failure.file in extended and _lacks_unwritten_code(failure):
            requested.add(failure.id)
        if not failure.id or failure.kind == "finding":
            continue
        test = locator.find(failure.id)
        is_in_new_file = failure.file in new_files or failure.id in new_files
        if test in added or (test is None and (is_in_new_file or _is_newly_named(failure, grown))):
            requested.add(failure.id)
    return requested


def _only_grew_unparsed(change: FileChange) -> bool:
    """A test file that no parser reads, and that kept all its lines."""
    language = language_of(change.path)
    if not (language and change.before and change.after) or language.source_module:
        return False
    lines = iter(change.after.splitlines())
    return paths.is_test_file(change.path) and all(line in lines for line in change.before.splitlines())


def _is_newly_named(failure: Failure, grown: Sequence[FileChange]) -> bool:
    """Whether its name came into one of those files. Runners respell a title, so only letters and digits count."""

    def letters(text: bytes | None) -> bytes:
        return re.sub(rb"[^a-z0-9\x80-\xff]", b"", (text or b"").lower())

    name = letters(TestId.parse(failure.id or "").name.encode(errors="replace"))
    own = (change for change in grown if change.path in (failure.file, *failure.trace))
    return failure.kind == "test" and any(
        name in letters(each.after) and name not in letters(each.before) for each in own
    )


def _changes_a_subject(diff: Diff, test_files: set[str]) -> bool:
    """Source may lie where tests or documents usually do, as `shop/specs/laptop.py` does."""
    texts = {change.path: change.after for change in diff.changes if change.after}
    tests = sorted(test_files & texts.keys())
    others = [path for path in texts if paths.is_plain_code(path, texts[path])]
    return any(
        paths.is_subject_of(path, texts[path], test, texts[test]) for path in others for test in tests if test != path
    )


def _lacks_unwritten_code(failure: Failure) -> bool:
    """Whether a test file does not load, compile or type-check because it names what is not there yet."""
    language = language_of(failure.file or "")
    return bool(language and language.unwritten_pattern and re.search(language.unwritten_pattern, failure.message))


def _new_test_files(changes: Sequence[FileChange], matching: Matching) -> set[str]:
    """A file that holds an old test is not new, and neither is one that we cannot read if another has gone."""
    test_code = [change for change in changes if paths.is_test_code(change.path, change.before, change.after)]
    created = {change.path for change in test_code if change.before is None}
    created -= {test.path for test in matching.predecessor} | matching.diff.unreadable
    if any(change.after is None for change in test_code):
        created &= set(matching.diff.new.modules)
    return created
