"""The steps of a Stop that runs checks, in the order in which `stop.py` takes them."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.model import Config
from oracle_hook.errors import Refusal
from oracle_hook.gate.brief import concession_in
from oracle_hook.gate.environment import find_outage, secret_names
from oracle_hook.gate.flaky import known_flaky
from oracle_hook.gate.history import is_merged, last_changed
from oracle_hook.gate.judgement import Baseline, Edits, FailedRun, Judgement, findings_so_far, judge, unnamed_among
from oracle_hook.gate.memory import Memory, RecordedRun, digest
from oracle_hook.gate.run import RunOptions, time_limit_from
from oracle_hook.guard.model import Finding
from oracle_hook.hook import decision as table
from oracle_hook.hook.attribution import Attribution, History, SentBlock, Verdict, signature_of
from oracle_hook.hook.authorship import IMPORTED, Authorship, Blame, find_authorship
from oracle_hook.hook.call import Call, Reply
from oracle_hook.hook.messages import outlook
from oracle_hook.hook.observation import Stop
from oracle_hook.hook.own_runs import failed_own_runs
from oracle_hook.hook.prose import checks_for_prose
from oracle_hook.hook.turn import Turn
from oracle_hook.hook.waiting import Waiting
from oracle_hook.hosts.shell import using_variables
from oracle_hook.languages.paths import is_prose
from oracle_hook.likely.first import LikelyFirst
from oracle_hook.process.deadline import OutOfTime, in_time
from oracle_hook.results import GateResult
from oracle_hook.workspace.compare import changed_files
from oracle_hook.workspace.locate import real_path

_TIME_VARIABLE = "SERVO_META_JUDGE_GATE_TIMEOUT"
_SHELL_SECONDS = 15
_NO_TIME = "there was no time to find out who changed what"


@dataclass(frozen=True)
class Context:
    """All that is known before the checks run."""

    config: Config
    refusal: Refusal | None  # why the config cannot be used; `config` then holds the defaults
    edits: Edits
    history: History
    baseline: Baseline
    authorship: Authorship
    blame: Blame
    attribution: Attribution
    is_not_its_work: bool  # the session is elsewhere, and nothing here is its own and still unmerged
    blocks: int
    changed_since_block: bool
    concession: str | None
    is_wip: bool  # it may end red


def recall(stop: Stop) -> Context:
    turn, policy = stop.turn, stop.policy
    history = History.read(turn.folder, turn.serial, is_in_chain=stop.has_blocked)
    folders = (stop.call.session_folder(each.root) for each in stop.workspace.worktrees if each is not stop.workspace)
    history.has_nudged |= any(History.read(folder, "", is_in_chain=False).has_nudged for folder in folders)
    for root in set(stop.session.state["blocked_in"]) - {stop.workspace.root}:
        history.blocks_elsewhere += History.read(stop.call.session_folder(root), turn.serial, is_in_chain=True).blocks
    try:
        authorship = in_time(lambda: find_authorship(stop, history.own_paths, history.saved_at), share=0.5)
    except OutOfTime:
        authorship = Authorship(stop.change, doubts=dict.fromkeys(stop.change.paths or (), _NO_TIME))
    pin = authorship.change.pin
    blocks = policy.count_blocks(stop.session.blocks)
    try:
        config, refusal = policy.config(stop.workspace.config_root, pin.set_up), None
    except Refusal as error:
        config, refusal = Config(), error
    latest = Memory.read(turn.baseline_file) if turn.serial else Memory()
    memory, between_turns = latest.at_start(pin.root, pin.snapshot, pin.time)
    # Which tests ran is compared with the baseline only where nobody else has changed them since.
    by_others = None if between_turns is None else between_turns | authorship.others
    edits = Edits(authorship.change, authorship.imported_or_foreign, by_others or authorship.others)
    baseline = Baseline(
        results=memory.results_that_hold(config, by_others),
        failures=[failure for entry in memory.checks.values() for failure in entry.result.failures],
        failed_runs=_failed_runs(stop, edits, history, memory) if config.hook.guard != "off" else [],
    )
    blame = Blame(authorship, between_turns or {}, turn.is_owed)
    blame.doubt(memory.saved_meanwhile)
    is_wip = not policy.is_strict and _is_wip(stop, authorship)
    history.answers_for_wip = not is_wip and not all(map(is_prose, authorship.change.paths or [""]))
    return Context(
        config=config,
        refusal=refusal,
        edits=edits,
        history=history,
        baseline=baseline,
        authorship=authorship,
        blame=blame,
        attribution=Attribution(stop, config, edits, memory, history, blame),
        is_not_its_work=not (
            stop.is_current or stop.has_blocked or policy.is_strict or _has_own_work(stop, authorship)
        ),
        blocks=blocks,
        changed_since_block=_has_changed_since_block(stop, history),
        concession=concession_in(stop.call.event.last_message) if stop.session.blocks else None,
        is_wip=is_wip,
    )


def _failed_runs(stop: Stop, edits: Edits, history: History, memory: Memory) -> list[FailedRun]:
    """At this chain's stops, before the turn, and in the agent's own shell."""
    runs = [FailedRun(block.failures, block.snapshot, was_sent=True, unnamed=block.unnamed) for block in history.blocks]
    before = [entry.result for entry in memory.checks.values() if entry.is_current or entry.result.is_partial]
    if memory.snapshot and (failures := [failure for result in before for failure in result.failures]):
        steady = [failure for failure in failures if not find_outage(failure, edits.root)]
        runs.append(FailedRun(steady, memory.snapshot, unnamed=unnamed_among(before) if steady else ()))
    with suppress(OutOfTime):
        runs += in_time(lambda: failed_own_runs(stop, memory, edits.change.paths or (), edits.by_others), share=0.2)
    return runs


def _is_wip(stop: Stop, authorship: Authorship) -> bool:
    """A later prompt that joined the turn ends the allowance only once code has changed again."""
    until, root = stop.turn.wip_until, stop.workspace.root
    if stop.turn.is_wip or not until:
        return stop.turn.is_wip
    return all(is_prose(path) or last_changed(root, path) < until for path in authorship.change.paths or ())


def _has_own_work(stop: Stop, authorship: Authorship) -> bool:
    has_changed = authorship.change.paths != {} or IMPORTED in authorship.others.values()
    current = stop.observation.current
    start = Turn(stop.call.session_folder(current.root), current).read_pin().snapshot
    # What the current worktree already began with is no change there, and so would be checked nowhere.
    was_there = start and "" in start.heads and is_merged(stop.change.now, current.root, start.heads[""])
    return has_changed and bool(was_there or not is_merged(stop.change.now, current.root))


def _has_changed_since_block(stop: Stop, history: History) -> bool:
    if not history.blocks:
        return True
    last, change = history.blocks[-1], stop.change
    return changed_files(stop.workspace.root, last.snapshot, change.now) != {} or last.set_up != digest(change.set_up)


def note_own_work(context: Context) -> None:
    """A formatter among the checks is about to blur when these files were edited, and we may be killed after it."""
    if set(own := context.authorship.certainly_own).difference(context.history.own_paths):
        context.history.own_paths = own
        context.history.save()


def check(stop: Stop, context: Context) -> Judgement:
    refusal = context.refusal
    if refusal is None:
        try:
            with using_variables(_agents_variables(stop)):
                return _run_checks(stop, context)
        except Refusal as error:
            refusal = error
    result = GateResult("env_error", reason=refusal.reason, message=refusal.message)
    return Judgement(context.config, result, stop.change.now)


def _agents_variables(stop: Stop) -> dict[str, str]:
    """The secrets are left out first, so that a file cannot hand one on under another name."""
    call, secret = stop.call, secret_names()
    ours = {name: value for name, value in os.environ.items() if not secret.fullmatch(name)}
    folder = call.event.cwd if stop.is_current and call.event.cwd else stop.workspace.root
    seconds = min(call.seconds_left or _SHELL_SECONDS, _SHELL_SECONDS)
    return call.host.shell_environment(call.event, ours, folder, seconds)


def _run_checks(stop: Stop, context: Context) -> Judgement:
    config, policy, background = context.config, stop.policy, stop.call.background
    run = RecordedRun(Path(stop.workspace.root), config, is_one_off=policy.runs_other_checks(config))
    likely_first = LikelyFirst(
        config,
        run.memory,
        context.edits,
        context.attribution,
        may_end_early=_chain(stop, context).blocks_on_a_new_failure and context.history.repeats < 2,
        wait=config.hook.wait if background else None,
    )
    options = replace(
        _time_limit(stop.call, config),
        shortcut=likely_first,
        may_reuse=not policy.is_strict,
        asked_at=time.time() - stop.call.seconds_spent,
        ends_by=stop.call.before_the_limit(margins=1),
        flaky=known_flaky(stop.workspace.root),
        only=checks_for_prose(stop) or None,
    )
    if background:
        waiting = Waiting(
            config.hook.wait or 0,
            likely_first.usual_seconds,
            is_weakened=lambda: _is_weakened(stop, context),
            is_resumed=_is_unchanged_since(stop, background.earlier_start),
            outlook=outlook(context.concession, _chain(stop, context).is_idle, background.promise),
        )
        options = background.watch(waiting, options)
    return judge(context.edits, run, options, None if config.hook.guard == "off" else context.baseline)


def _is_unchanged_since(stop: Stop, moment: float) -> bool:
    times = [last_changed(stop.workspace.root, path) for path in stop.change.paths or () if not is_prose(path)]
    return bool(times) and max(times) < moment


def _is_weakened(stop: Stop, context: Context) -> bool:
    """Whether the edits alone are enough for a block."""
    if context.config.hook.guard != "block" or _defers(stop, context) or not _chain(stop, context).has_room:
        return False
    return bool(_unsent(context, findings_so_far(context.edits, context.baseline)))


def _unsent(context: Context, findings: Iterable[Finding]) -> list[Finding]:
    sent = context.history.sent_findings
    return [finding for finding in findings if finding.blocks and finding.key not in sent]


def _time_limit(call: Call, config: Config) -> RunOptions:
    """Always less than the host allows."""
    if call.background:
        return RunOptions(call.background.seconds, f"raise `background_timeout` under [hook] in {CONFIG_FILE}")
    wanted, allowed = time_limit_from(_TIME_VARIABLE, config.hook.timeout), call.seconds_left
    if allowed is not None and allowed < wanted:
        limit = call.arguments.host_timeout
        return RunOptions(allowed, f"run `oracle-hook install` again to raise the host's own limit of {limit} s")
    if config.is_servo or os.environ.get(_TIME_VARIABLE):
        return RunOptions(
            wanted, f"raise {_TIME_VARIABLE}, and the host's limit with `oracle-hook install --timeout S`"
        )
    return RunOptions(wanted, f"raise `timeout` under [hook] in {CONFIG_FILE}, then run `oracle-hook install` again")


def attribute(stop: Stop, context: Context, judgement: Judgement) -> Verdict:
    """Whose is each failure, and which of the guard's findings has the agent yet to hear?"""
    config, result = context.config, judgement.result
    context.blame.doubt(changed_files(stop.workspace.root, stop.change.now, judgement.snapshot) or ())
    failures = context.attribution.attribute(result.failed_checks) if result.status == "below_threshold" else []
    return Verdict(
        judgement=judgement,
        failures=failures,
        unsent_findings=_unsent(context, judgement.findings) if config.hook.guard == "block" else [],
        doubt_about_findings=context.authorship.doubt_about_checks,
        root=stop.workspace.root,
        cwd=real_path(stop.call.event.cwd or stop.workspace.root),
        blocks=context.blocks,
        concession=context.concession,
        progress_line=stop.policy.progress_line(config, context.blocks),
        is_late=stop.call.is_late,
    )


def decide(stop: Stop, context: Context, verdict: Verdict) -> table.Decision:
    return table.after_checks(
        _chain(stop, context),
        gate_status=verdict.result.status,
        has_findings=bool(verdict.judgement.findings),
        has_unsent_finding=bool(verdict.unsent_findings),
        blocks_with_these_failures=context.history.blocks_in_a_row_with(signature_of(verdict.failures)),
        all_excused=bool(verdict.failures) and all(each.excuse for each in verdict.failures),
        defers=_defers(stop, context),
        is_wip=context.is_wip,
    )


def _defers(stop: Stop, context: Context) -> bool:
    return context.config.hook.mode == "next-turn" or stop.call.event.is_planning


def _chain(stop: Stop, context: Context) -> table.Chain:
    return table.Chain(
        blocks=context.blocks,
        max_blocks=context.config.hook.max_blocks,
        is_reentry=stop.session.is_reentry,
        counter_works=stop.session.counter_works,
        has_conceded=context.concession is not None,
        changed_since_block=context.changed_since_block,
    )


def record(stop: Stop, context: Context, verdict: Verdict, reply: Reply) -> None:
    history = context.history
    history.note_failures(verdict, was_hinted=bool(reply.hint or reply.deferred_hint))
    history.note_wip(verdict, context.is_wip, is_over=reply.hint is None)
    history.own_paths = context.authorship.certainly_own
    if reply.hint:
        block = SentBlock(
            snapshot=verdict.judgement.snapshot,
            set_up=digest(stop.change.set_up),
            failures=[each.failure for each in verdict.failures],
            signature=signature_of(verdict.failures),
            findings=[finding.key for finding in verdict.unsent_findings],
            doubts=verdict.doubts,
            unnamed=unnamed_among(verdict.result.checks),
        )
        history.blocks.append(block)
    history.save()
