"""The text that sends the agent back."""

from itertools import groupby

from oracle_hook.gate.brief import DATA_NOTE, Section, describe_sections, harmless
from oracle_hook.gate.recorded_run import checks_of
from oracle_hook.hook.standing import REQUESTED, Standing
from oracle_hook.hook.verdict import Verdict
from oracle_hook.text import clip, counted, one_line

MAX_HINT_CHARACTERS = 2000
_FINDINGS_SHOWN = 3
_PARTIAL = (
    "Only the likeliest failures were looked for, and scored. The whole check runs once these pass, "
    "or if you stop again with no change."
)
_RULES = (
    "Fix one cause at a time. Never weaken a test or a check to get it green.\n"
    "If you cannot make it pass, say so honestly: end with a line `CANNOT PASS: why`."
)


def write_hint(verdict: Verdict, iteration: int | None = None) -> str:
    """`iteration` is that of an until-green cycle."""
    result = verdict.result
    head = _findings(verdict)
    if verdict.standings:
        opening = "\nAlso, the" if head else "oracle-hook: the"
        head.append(f"{opening} project's checks fail (composite={result.composite}, threshold={result.threshold}).")
    if iteration:
        cap = verdict.config.loop.max_iterations
        head.append(f"until-green, iteration {iteration} of {cap}: make the smallest change for the first failure.")
    head.append(DATA_NOTE)
    tail = [one_line(f"Could not run: {', '.join(result.missing)}", 120)] if result.missing else []
    if any(check.is_partial for check in result.checks):
        tail.append(_PARTIAL)
    opening, closing = "\n".join(head), "\n".join([*tail, _RULES])
    failures = describe_sections(_sections(verdict), MAX_HINT_CHARACTERS - len(opening) - len(closing) - 4)
    return clip(harmless("\n\n".join(filter(None, [opening, failures, closing]))), MAX_HINT_CHARACTERS)


def _findings(verdict: Verdict) -> list[str]:
    findings = verdict.unsent_findings
    if not findings:
        return []
    lines = [f"| {one_line(finding.message, 240)}" for finding in findings[:_FINDINGS_SHOWN]]
    if rest := findings[_FINDINGS_SHOWN:]:
        lines.append(f"And {counted(len(rest), 'more such change')}.")
    return [
        "oracle-hook: this turn weakened the project's checks.",
        *lines,
        "Restore that, or explain why it is right. The user is told either way.",
    ]


def _sections(verdict: Verdict) -> list[Section]:
    checks = {check.name: check for check in checks_of(verdict.config)}
    results = {check.name: check for check in verdict.result.checks}
    sections = []
    for (name, title), standings in groupby(verdict.standings, lambda each: (each.check, _title(verdict, each))):
        sections.append(Section(title, checks[name], results[name], [each.failure for each in standings]))
    return sections


def _title(verdict: Verdict, standing: Standing) -> str:
    check = f"`{standing.check}`"
    if standing.excuse == REQUESTED:
        return f"In {check}, these tests are new and fail. Leave them so if that was the task:"
    if not standing.is_old:
        may_predate = " (these may predate this turn: the project changed after the checks last ran)"
        return f"{check} failed{may_predate if standing.check in verdict.outdated else ''}:"
    if standing.is_in_scope or verdict.config.hook.inherited == "block":
        return f"{check} still fails, as it did before this turn:"
    return f"In {check}, these failures predate this turn. Fix them only if that was the task:"
