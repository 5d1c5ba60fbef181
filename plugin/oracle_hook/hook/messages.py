"""Words a verdict: the hint that sends the agent back, and the notice for the user, which the agent does not see."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from oracle_hook.evidence.excerpt import telling_line
from oracle_hook.evidence.grouping import group_failures
from oracle_hook.gate.brief import DATA_NOTE, Section, describe_sections, harmless, name_and_place
from oracle_hook.guard.model import Finding
from oracle_hook.hook import decision as table
from oracle_hook.hook.attribution import ASKED, ENVIRONMENT, NOT_ITS_DOING, REQUESTED, AttributedFailure, Verdict
from oracle_hook.hook.authorship import Cause
from oracle_hook.hook.call import Reply
from oracle_hook.results import NOT_NEEDED
from oracle_hook.store.records import Record
from oracle_hook.text import clip, counted, one_line, plain
from oracle_hook.workspace.locate import contains, find_worktree

MAX_HINT_CHARACTERS = 2000
_SHOWN = 3
_FINDINGS_IN_A_NOTICE = 6
_FINDINGS_IN_THE_LOG = 50
_LINE_ROOM = 240
_PARTIAL = (
    "Only the likeliest failures were looked for, and scored. The whole check runs once these pass, "
    "or if you stop again with no change."
)
_CUT_SHORT = "Stopped because of this, and run again at your next stop:"
_IDLE = "The agent was sent back, and changed nothing."
_LATE = "They ended after your turn did, on the files as you left them."
_RULES = (
    "Fix one cause at a time. Never weaken a test or a check to get it green.\n"
    "If you cannot make it pass, say so honestly: end with a line `CANNOT PASS: why`.\n"
    "This is an automatic check, not the user's answer. If you need their decision, you may stop to ask."
)


def write_reply(decision: table.Decision, verdict: Verdict) -> Reply:
    reply = Reply(notice=_notice(decision, verdict))
    if decision.action == table.BLOCK:
        reply.hint, reply.as_context = _hint(verdict), verdict.judgement.config.hook.mode == "context"
        reply.summary = "\n".join(_what_fails(verdict))
    elif decision in table.DEFERRALS:
        reply.deferred_hint = _hint(verdict)
    return reply


def outlook(concession: str | None, is_idle: bool, promise: str) -> str:
    """Ends the line with which a turn is released. After a block, the user must not take that line for good news."""
    if concession is not None:
        return _conceded(concession)
    return _IDLE if is_idle else promise


def _conceded(concession: str) -> str:
    return f'The agent says that it cannot pass: "{one_line(concession, 500)}"'


def for_the_log(decision: table.Decision, verdict: Verdict) -> Record:
    about: Record = {"detail": _detail(decision, verdict), "logs": verdict.logs}
    if findings := verdict.judgement.findings:
        about["findings"] = [one_line(finding.message, 300) for finding in findings[:_FINDINGS_IN_THE_LOG]]
    if verdict.failures:
        about["failing"] = _listed([_name(each) for each in verdict.failures[:_SHOWN]], len(verdict.failures))
    if verdict.flaky:
        about["flaky"] = _listed([one_line(test, 120) for _, test in verdict.flaky[:_SHOWN]], len(verdict.flaky))
    if verdict.judgement.gaps:
        about["gap"] = one_line(verdict.judgement.gaps[0], 300)
    return about


def _detail(decision: table.Decision, verdict: Verdict) -> str:
    result = verdict.result
    if decision in table.ABOUT_FINDINGS:
        return verdict.judgement.findings[0].message
    if result.checks and all(check.is_reused for check in result.checks):
        return "as they last did, with the same inputs"
    return result.message or ", ".join(check.name for check in result.failed_checks)


def _hint(verdict: Verdict) -> str:
    result = verdict.result
    head, tail = _weakenings(verdict), []
    if verdict.failures:
        opening = "\nAlso, the" if head else "oracle-hook: the"
        scores = f"composite={result.composite}, threshold={result.threshold}"
        head.append(f"{opening} project's checks fail{_where(verdict)} ({scores}).")
    if verdict.is_late and verdict.failures:
        head.append(_LATE)
    if verdict.progress_line:
        head.append(verdict.progress_line)
    for cause, names in list(_outages(verdict).items())[:2]:
        tail.append(f"Not your task: {counted(len(names), 'failure')} from the environment ({cause.text}).")
    tail += _not_run(verdict)
    if any(check.is_partial for check in result.checks):
        tail.append(_PARTIAL)
    elif stopped := [check.name for check in result.checks if check.reason == NOT_NEEDED]:
        tail.append(one_line(f"{_CUT_SHORT} {_listed(stopped)}", 250))
    opening, closing = "\n".join([*head, DATA_NOTE]), "\n".join([*tail, _RULES])
    failures = describe_sections(_sections(verdict), MAX_HINT_CHARACTERS - len(opening) - len(closing) - 4)
    return clip(harmless("\n\n".join(filter(None, [opening, failures, closing]))), MAX_HINT_CHARACTERS)


def _weakenings(verdict: Verdict) -> list[str]:
    findings = verdict.unsent_findings
    if not findings:
        return []
    lines = [f"| {one_line(finding.message, 240)}" for finding in findings[:_SHOWN]]
    if rest := findings[_SHOWN:]:
        lines.append(f"And {counted(len(rest), 'more such change')}.")
    if doubt := verdict.doubt_about_findings:
        return [
            f"oracle-hook: the project's checks were weakened{_where(verdict)}. It is uncertain by whom: {doubt}.",
            *lines,
            "If that was you, restore it, or explain why it is right. If not, leave it, and say so. The user is told.",
        ]
    return [
        f"oracle-hook: this turn weakened the project's checks{_where(verdict)}.",
        *lines,
        "Restore that, or explain why it is right. The user is told either way.",
    ]


def _sections(verdict: Verdict) -> list[Section]:
    checks = {check.name: check for check in verdict.judgement.config.all_checks}
    results = {check.name: check for check in verdict.result.checks}
    sections = []
    failures = [each for each in verdict.failures if each.excuse != ENVIRONMENT]
    for (name, title), group in groupby(failures, lambda each: (each.check, _title(verdict, each))):
        members = list(group)
        section = Section(title, checks[name], results[name], [each.failure for each in members])
        sections.append(replace(section, root=_way_to_root(verdict), leads_with_the_point=members[0].shows_new_lines))
    return sections


def _title(verdict: Verdict, failure: AttributedFailure) -> str:
    check = f"`{failure.check}`"
    if failure.excuse == REQUESTED:
        return f"In {check}, these tests are new and fail. Leave them so if that was the task:"
    if failure.cause and failure.excuse == NOT_ITS_DOING:
        return f"In {check}, these failures are not this turn's doing ({failure.cause.text}). Leave them:"
    if failure.cause and not failure.cause.is_certain:
        return f"{check} failed. It is uncertain whether this turn caused it ({failure.cause.text}). If not, say so:"
    if failure.shows_new_lines:
        return f"{check} failed before this turn too, but these lines of its output are new:"
    if not failure.is_old:
        return f"{check} failed:"
    if failure.is_in_scope or verdict.judgement.config.hook.inherited == "block":
        return f"{check} still fails, as it did before this turn:"
    return f"In {check}, these failures predate this turn. Fix them only if that was the task:"


def _notice(decision: table.Decision, verdict: Verdict) -> str | None:
    lines = _outcome(decision, verdict)
    fresh = [check for check in verdict.result.checks if not check.is_reused]
    for cause, names in list(_outages(verdict).items())[:_SHOWN]:
        lines.append(f"The environment fails {_listed(names)}: {cause.text}. {cause.remedy}.")
    if decision.action != table.BLOCK:
        doubts = (each.cause for each in verdict.failures if each.cause and not each.cause.is_certain)
        remedies = dict.fromkeys(cause.remedy for cause in doubts if cause.remedy)
        lines += [f"If the environment is the cause: {remedy}." for remedy in list(remedies)[:_SHOWN]]
    if flaky := [test for _, test in verdict.flaky]:
        lines.append(one_line(f"Flaky, passed on a retry: {_listed(flaky)}.", 400))
    lines += [remark for check in fresh for remark in check.remarks]
    lines += verdict.judgement.gaps
    if decision.action != table.BLOCK:
        lines += _hidden_by_failures(verdict)
    if error := verdict.judgement.guard_error:
        lines.append(f"The checks ran, but whether this turn weakened them is not known. {error}")
    findings = verdict.judgement.findings
    # What the agent was sent back for, or would have been, is listed. The rest is usually honest work.
    if weakenings := [finding for finding in findings if finding.blocks]:
        if lines:
            lines.append("This turn changed the checks themselves; look at this:")
        elif decision.action == table.BLOCK:
            lines.append("this turn changed the checks themselves:")
        else:
            lines.append("the checks pass, but this turn changed them; look at this:")
        lines += [f"- {one_line(finding.message, 300)}" for finding in weakenings[:_FINDINGS_IN_A_NOTICE]]
        if rest := weakenings[_FINDINGS_IN_A_NOTICE:]:
            lines.append(f"- and {len(rest):,} more")
    # After a block the turn goes on, and its last stop tells.
    if decision.action != table.BLOCK and (others := [finding for finding in findings if not finding.blocks]):
        lines.append(("Also in this turn: " if lines else "the checks pass. In this turn: ") + _in_one_line(others))
    if not lines:
        return None
    where = _where(verdict).lstrip()
    return "oracle-hook: " + (f"{where}, " if where else "") + "\n".join(lines)


def _in_one_line(findings: Sequence[Finding]) -> str:
    shown = [one_line(findings[0].message, _LINE_ROOM)]
    for finding in findings[1:]:
        if len(" ".join([*shown, finding.message])) > _LINE_ROOM:
            break
        shown.append(one_line(finding.message, _LINE_ROOM))
    if rest := findings[len(shown) :]:
        shown.append(f"`oracle-hook log` has {len(rest):,} more.")
    return " ".join(shown)


def _hidden_by_failures(verdict: Verdict) -> list[str]:
    """A failure that the turn need not fix may stand in front of one that it caused."""
    standing = {each.check for each in verdict.failures if each.is_old or each.excuse}
    return [
        one_line(f"The change went partly unchecked by `{check.name}`: {check.left_out}. Fix that failure first.", 500)
        for check in verdict.result.failed_checks
        if check.left_out and check.name in standing
    ]


def _outages(verdict: Verdict) -> dict[Cause, list[str]]:
    names: dict[Cause, list[str]] = {}
    for each in verdict.failures:
        if each.cause and each.excuse == ENVIRONMENT:
            names.setdefault(each.cause, []).append(_name(each))
    return names


def _where(verdict: Verdict) -> str:
    """Names the project, unless the agent is in it."""
    here, there = find_worktree(verdict.cwd), find_worktree(verdict.root)
    if contains(verdict.root, verdict.cwd) and (not here or not there or here.git_dir == there.git_dir):
        return ""
    return f" in {one_line(verdict.root, 200)}"


def _way_to_root(verdict: Verdict) -> str:
    """From where the agent is, so that paths and commands work there."""
    return min(os.path.relpath(verdict.root, verdict.cwd), verdict.root, key=len)


def _not_run(verdict: Verdict) -> list[str]:
    late = [check.name for check in verdict.result.checks if check.reason == "timeout"]
    groups = {"Ran out of time": late, "Could not run": [name for name in verdict.result.missing if name not in late]}
    return [one_line(f"{title}: {_listed(names)}", 200) for title, names in groups.items() if names]


def _causes_and_remedies(verdict: Verdict) -> list[str]:
    """Also of a check that could not run while another failed."""
    checks = verdict.result.checks
    return [one_line(check.message, 400) for check in checks if check.message and check.status != "passed"]


def _outcome(decision: table.Decision, verdict: Verdict) -> list[str]:
    result = verdict.result
    if decision.action == table.BLOCK or decision in table.PASSES:
        return []
    if decision is table.NOT_JUDGED:
        return [one_line(f"this turn was not checked ({result.reason}). {result.message}", 1000)]
    if decision is table.EXCUSED:
        return [_excused(verdict)]
    if decision in table.DEFERRALS:
        what = "the checks fail" if verdict.failures else "a check was weakened"
        return [f"{what}. The agent gets the details with your next prompt.", *_what_fails(verdict)]
    if decision is table.LEFT_AS_WIP:
        allowed = "the checks fail, as #wip allows. The next turn without it that changes code answers for this:"
        return [allowed, *_what_fails(verdict)]
    times = counted(verdict.blocks, "time")
    why = {
        table.CONCEDED: _conceded(verdict.concession or ""),
        table.NO_COUNTER: "The agent was not sent back again, because the block counter could not be read or saved.",
        table.BLOCKS_SPENT: f"The agent was sent back {times}.",
        table.NO_CHANGE: _IDLE,
        table.NO_PROGRESS: f"The agent was sent back {times}, and is making no progress.",
    }[decision]
    return [f"the checks still fail. {why}", *_what_fails(verdict)]


def _what_fails(verdict: Verdict) -> list[str]:
    result = verdict.result
    failures = sorted(verdict.failures, key=lambda each: each.is_old and not each.is_left_behind)
    attributed = {id(each.failure): each for each in failures}
    groups = group_failures(each.failure for each in failures)
    lines = [f"- {_summary(attributed[id(group[0])], len(group))}" for group in groups[:_SHOWN]]
    if rest := sum(map(len, groups[_SHOWN:])):
        lines.append(f"- and {rest:,} more")
    lines += _not_run(verdict)
    lines += _causes_and_remedies(verdict)
    if logs := [check.log for check in result.failed_checks if check.log]:
        lines.append(f"Full output: {', '.join(logs[:_SHOWN])}")
    return lines


def _summary(attributed: AttributedFailure, count: int) -> str:
    failure = attributed.failure
    text = plain(failure.message).strip()
    lines = text.split("\n")
    message = lines[0] if failure.id or attributed.shows_new_lines else telling_line(text)
    if failure.id and (message.startswith("expect(") or message.endswith(":")):  # the values follow
        message = " ".join(line.strip() for line in lines)
    remarks = [f"and {count - 1:,} more"] if count > 1 else []
    if attributed.is_left_behind:
        remarks.append("left from an earlier turn")
    elif attributed.is_old:
        remarks.append("older than this turn")
    elif attributed.cause:
        remarks.append(f"{_whose(attributed)}: {attributed.cause.text}")
    remark = f" ({'; '.join(remarks)})" if remarks else ""
    return f"{name_and_place(failure) or attributed.check}: {one_line(message, 160)}{remark}"


def _excused(verdict: Verdict) -> str:
    failures = [each for each in verdict.failures if each.excuse != ENVIRONMENT]
    kinds = {
        "Left failing by the agent": [each for each in failures if each.is_left_behind],
        "Added as a failing test": [each for each in failures if each.excuse == REQUESTED],
        "Failing since before this turn": [each for each in failures if each.is_old and not each.is_left_behind],
    }
    for each in failures:
        if each.cause and each.excuse in (NOT_ITS_DOING, ASKED):
            kinds.setdefault(f"{_whose(each).capitalize()} ({each.cause.text})", []).append(each)
    parts = [f"{title}: {_listed([_name(each) for each in some])}." for title, some in kinds.items() if some]
    parts += [f"{line}." for line in _not_run(verdict)]
    parts += _causes_and_remedies(verdict)
    again = " again" if verdict.blocks else ""
    return one_line(f"the agent was not sent back{again}, though the checks fail. {' '.join(parts)}", 1000)


def _whose(failure: AttributedFailure) -> str:
    return "not this turn's doing" if failure.cause and failure.cause.is_certain else "uncertain whether this turn's"


def _name(attributed: AttributedFailure) -> str:
    failure = attributed.failure
    return one_line(name_and_place(failure) if failure.kind == "finding" else failure.id or attributed.check, 120)


def _listed(names: Sequence[str], total: int = 0) -> str:
    """With a `total`, the first few names are enough."""
    shown, rest = ", ".join(names[:_SHOWN]), (total or len(names)) - _SHOWN
    return f"{shown} and {rest:,} more" if rest > 0 else shown
