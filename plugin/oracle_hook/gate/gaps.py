"""What a run did not judge, although its verdict seems to cover it. Each gap is a sentence for the user."""

from collections.abc import Collection, Mapping, Sequence

from oracle_hook.config.model import Config
from oracle_hook.gate.memory import touches_inputs
from oracle_hook.languages import language_of, paths
from oracle_hook.results import CheckResult, GateResult, TestId
from oracle_hook.text import counted, one_line

_NAMED = 3


def gaps_in(
    config: Config,
    result: GateResult,
    before: Mapping[str, CheckResult],
    changed: Sequence[str],
    by_others: Collection[str],
) -> list[str]:
    """`before` holds earlier results. `changed` is empty if it is not known. `by_others` has changed since too."""
    checks, gaps = {check.name: check for check in config.all_checks}, []
    code = [path for path in changed if paths.is_source(path) or paths.is_test_code(path)]
    for now in result.checks:
        if changed and not touches_inputs(checks[now.name], code):
            continue
        if now.status == "missing" or now.is_partial:
            continue
        gap = _nothing_ran(now) if now.status == "passed" else None
        if gap is None and now.name in before:
            gap = _fewer_ran(before[now.name], now, [*changed, *by_others])
        if gap:
            gaps.append(one_line(gap, 600))
    return gaps


def _nothing_ran(now: CheckResult) -> str | None:
    if not now.found_no_tests and (now.counts is None or _ran(now)):
        return None
    why = "it found none. Add a test, or correct its `run`"
    if now.counts and now.counts.skipped:
        why = f"it skipped {counted(now.counts.skipped, 'test')}. Provide what they need"
    elif now.chooses_tests:
        why = "its command chooses its own tests, and chose none. Run them all to be sure"
    return f"`{now.name}` ran no test, so the change went unchecked there: {why}."


def _fewer_ran(before: CheckResult, now: CheckResult, changed: Sequence[str]) -> str | None:
    if before.command != now.command:
        return None
    ran = [id for id, outcome in before.tests.items() if outcome != "skipped"]
    skipped = [id for id in ran if now.tests.get(id) == "skipped"]
    advice = (
        "The change went unchecked there; see whether something that the tests need, such as a service, is missing."
    )
    if skipped:
        more = f" and {len(skipped) - _NAMED:,} more" if skipped[_NAMED:] else ""
        return f"`{now.name}` skipped what ran before: {', '.join(skipped[:_NAMED])}{more}. {advice}"
    if now.chooses_tests or before.is_partial or not (now.status == "passed" or now.ran_to_end):
        return None
    if before.counts and now.counts and not (before.names_all_tests and now.names_all_tests):
        more_skipped = now.counts.skipped - before.counts.skipped
        if more_skipped > 0:
            return f"`{now.name}` skipped {counted(more_skipped, 'test')} more than before. {advice}"
    if now.status == "passed" and (fewer := _ran(before) - _ran(now)) > 0:
        if now.counts is None:
            return f"`{now.name}` passed, but no longer shows that any test ran. Look at its output."
        # Tests that the turn merged or rearranged are the guard's business, and others may remove theirs.
        edited = set(filter(_may_hold_tests, changed))
        places = {TestId.parse(id).place for id in ran if id not in now.tests} if now.names_all_tests else set()
        if not edited or any(map(language_of, places - edited)):
            return f"`{now.name}` ran {counted(fewer, 'test')} fewer than before, so the change went unchecked there."
    return None


def _may_hold_tests(path: str) -> bool:
    language = language_of(path)
    return paths.is_test_code(path) or bool(language and language.has_inline_tests)


def _ran(result: CheckResult) -> int:
    return result.counts.passed + result.counts.failed if result.counts else 0
