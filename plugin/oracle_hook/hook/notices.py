"""What the user is told. The agent does not see it."""

from collections.abc import Collection, Sequence

from oracle_hook.evidence.grouping import group_failures
from oracle_hook.gate.brief import name_and_place
from oracle_hook.hook import decision as table
from oracle_hook.hook.standing import REQUESTED, Standing
from oracle_hook.hook.verdict import Verdict
from oracle_hook.results import Failure
from oracle_hook.text import counted, one_line, plain

_SHOWN = 3
_FINDINGS_SHOWN = 6


def write_notice(decision: table.Decision, verdict: Verdict, blocks: int, concession: str | None) -> str | None:
    lines = _outcome(decision, verdict, blocks, concession)
    if flaky := [test for check in verdict.result.checks if not check.is_reused for test in check.flaky]:
        lines.append(one_line(f"Flaky, passed on a retry: {_listed(flaky)}.", 400))
    lines += [remark for check in verdict.result.checks if not check.is_reused for remark in check.remarks]
    if verdict.findings:
        lines.append("This turn changed the checks themselves; look at this:" if lines else _findings_title(decision))
        lines += [f"- {one_line(finding.message, 300)}" for finding in verdict.findings[:_FINDINGS_SHOWN]]
        if rest := verdict.findings[_FINDINGS_SHOWN:]:
            lines.append(f"- and {len(rest):,} more")
    return "oracle-hook: " + "\n".join(lines) if lines else None


def _findings_title(decision: table.Decision) -> str:
    if decision.action == table.BLOCK:
        return "this turn changed the checks themselves:"
    return "the checks pass, but this turn changed them; look at this:"


def _outcome(decision: table.Decision, verdict: Verdict, blocks: int, concession: str | None) -> list[str]:
    result = verdict.result
    if decision.action == table.BLOCK or decision.row == 6:
        return []
    if decision is table.NOT_JUDGED:
        return [one_line(f"this turn was not checked ({result.reason}). {result.message}", 1000)]
    if decision is table.EXCUSED:
        return [_excused(verdict, blocks)]
    if decision.row != 8:
        what = "the checks fail" if verdict.standings else "a check was weakened"
        return [f"{what}. The agent gets the details with your next prompt.", *_what_fails(verdict)]
    why = {
        table.CONCEDED: f'The agent says that it cannot pass: "{one_line(concession or "", 500)}"',
        table.NO_COUNTER: "The agent was not sent back again, because the block counter could not be read or saved.",
        table.BLOCKS_SPENT: f"The agent was sent back {counted(blocks, 'time')}.",
        table.NO_CHANGE: "The agent was sent back, and changed nothing.",
        table.NO_PROGRESS: f"The agent was sent back {counted(blocks, 'time')}, and is making no progress.",
    }[decision]
    return [f"the checks still fail. {why}", *_what_fails(verdict)]


def _what_fails(verdict: Verdict) -> list[str]:
    standings = sorted(verdict.standings, key=lambda each: each.is_old and not each.is_left_behind)
    by_failure = {id(standing.failure): standing for standing in standings}
    groups = group_failures([standing.failure for standing in standings])
    lines = [f"- {_summary(by_failure[id(group[0])], len(group), verdict.outdated)}" for group in groups[:_SHOWN]]
    if rest := sum(map(len, groups[_SHOWN:])):
        lines.append(f"- and {rest:,} more")
    if verdict.result.missing:
        lines.append(one_line(f"Could not run: {_listed(verdict.result.missing)}", 200))
    lines += [one_line(check.message, 400) for check in verdict.result.failed_checks if check.message]
    logs = [check.log for check in verdict.result.failed_checks if check.log]
    return lines + ([f"Full output: {', '.join(logs[:_SHOWN])}"] if logs else [])


def _summary(standing: Standing, count: int, outdated: Collection[str]) -> str:
    failure = standing.failure
    lines = plain(failure.message).strip().split("\n")
    message = lines[0 if failure.id else -1]
    if failure.id and (message.startswith("expect(") or message.endswith(":")):  # the values follow
        message = " ".join(line.strip() for line in lines)
    remarks = [f"and {count - 1:,} more"] if count > 1 else []
    if standing.is_old:
        remarks.append("left from an earlier turn" if standing.is_left_behind else "older than this turn")
    elif standing.check in outdated and not standing.excuse:
        remarks.append("may predate this turn")
    remark = f" ({'; '.join(remarks)})" if remarks else ""
    return f"{name_and_place(failure) or standing.check}: {one_line(message, 160)}{remark}"


def _excused(verdict: Verdict, blocks: int) -> str:
    standings = verdict.standings
    kinds = {
        "Left failing by the agent": [each for each in standings if each.is_left_behind],
        "Added as a failing test": [each for each in standings if each.excuse == REQUESTED],
        "Failing since before this turn": [each for each in standings if each.is_old and not each.is_left_behind],
    }
    parts = [f"{title}: {_listed([_name(each.failure) for each in some])}." for title, some in kinds.items() if some]
    if verdict.result.missing:
        parts.append(f"Could not run: {_listed(verdict.result.missing)}.")
    failed = verdict.result.failed_checks
    parts += [check.message for check in failed if check.message]
    if cut := [check.name for check in failed if check.runner and not check.ran_to_end and not check.message]:
        parts.append(f"Some tests may not have run in: {_listed(cut)}.")
    again = " again" if blocks else ""
    return one_line(f"the agent was not sent back{again}, though the checks fail. {' '.join(parts)}", 1000)


def _name(failure: Failure) -> str:
    return one_line(name_and_place(failure) if failure.kind == "finding" else failure.id or "", 120)


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _SHOWN
    return ", ".join(names[:_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
