"""The Stop handler's slow half: run the gate, read the table, and word the reply."""

from pathlib import Path

from oracle_hook.config.load import load_pinned_config
from oracle_hook.config.model import Config
from oracle_hook.errors import Refusal
from oracle_hook.gate.change import Change
from oracle_hook.gate.concession import concession_in
from oracle_hook.gate.guarding import Guarding
from oracle_hook.gate.recorded_run import RecordedRun
from oracle_hook.hook import decision as table
from oracle_hook.hook.baseline import Baseline
from oracle_hook.hook.call import Call, Place, Reply
from oracle_hook.hook.hint import write_hint
from oracle_hook.hook.history import log_decision
from oracle_hook.hook.likely_first import LikelyFirst
from oracle_hook.hook.meanwhile import LoadMeanwhile, validate_payload
from oracle_hook.hook.notices import write_notice
from oracle_hook.hook.said import Said, SentBlock, digest, signature_of
from oracle_hook.hook.session import Session
from oracle_hook.hook.standing import Past, Standing
from oracle_hook.hook.time_limit import gate_time_limit
from oracle_hook.hook.turn import Turn
from oracle_hook.hook.until_green import strict_config, write_report
from oracle_hook.hook.verdict import Verdict
from oracle_hook.likely.leads import Leads
from oracle_hook.results import CheckResult, GateResult
from oracle_hook.store.until_green import Cycle
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.litter import Litter


class Judge:
    def __init__(
        self, call: Call, place: Place, session: Session, turn: Turn, change: Change, cycle: Cycle | None
    ) -> None:
        self._call, self._place, self._session, self._turn, self._change = call, place, session, turn, change
        self._blocks: int = session.state["blocks"]
        self._said = Said.read(session.folder, self._blocks)
        self._concession = concession_in(call.event.last_message) if self._blocks else None
        self._changed_since_block = self._has_changed_since_block()
        self._tree_after = change.now
        self._cycle, self._config = cycle, Config()
        if cycle:  # neither a new chain nor a new cycle begins the count again
            cycle.owes_the_gate |= self._blocks > cycle.iterations
            self._blocks = cycle.iterations = max(self._blocks, cycle.iterations)

    def answer(self) -> Reply:
        try:
            verdict = self._find_verdict()
        except Refusal as refusal:
            verdict = Verdict(self._config, GateResult("env_error", reason=refusal.reason, message=refusal.message))
        validate_payload(self._call)
        decision, mode = self._decide(verdict), verdict.config.hook.mode
        hint = (
            write_hint(verdict, self._cycle.iterations + 1 if self._cycle else None)
            if decision.action == table.BLOCK
            else None
        )
        self._session.state["pending_hint"] = hint if mode == "next-turn" else None
        if hint and mode == "next-turn":
            decision = decision.deferred()
        elif hint:
            # A block is given only once it is counted, so ask the table again after the write.
            self._session.state["blocks"] += 1
            self._session.save()
            decision = self._decide(verdict)
        reply = Reply(notice=write_notice(decision, verdict, self._blocks, self._concession))
        if decision.action == table.BLOCK:
            reply.hint, reply.as_context = hint, mode == "context"
        if self._cycle:
            self._follow_cycle(self._cycle, decision, reply)
        self._remember(verdict, reply, was_hinted=hint is not None)
        self._log(decision, verdict)
        return reply

    def _find_verdict(self) -> Verdict:
        root, turn, change = self._place.root, self._turn, self._change
        config_root, cycle = Path(self._place.config_root), self._cycle
        config = (
            strict_config(config_root, turn.set_up, cycle) if cycle else load_pinned_config(config_root, turn.set_up)
        )
        self._config = config
        baseline = Baseline(root, config, turn, change)
        said = self._said
        past = Past(
            baseline.latest,
            said.reported,
            turn.serial,
            change.paths,
            turn.prompts,
            config.hook.inherited,
            said.has_nudged,
        )
        guarding = Guarding(change)
        run = RecordedRun(
            Path(root), config, change.now, turn.copies, is_one_off=bool(cycle and config.loop.verify_command)
        )
        seconds, advice = gate_time_limit(self._call, config)

        def judge(result: GateResult) -> list[Standing]:
            return past.judge(result, () if cycle else guarding.requested(result))

        def blocks(partial: CheckResult) -> bool:
            result = GateResult("below_threshold", checks=[partial])
            standings = judge(result)
            is_new = any(not each.is_old and not each.excuse for each in standings)
            return is_new and self._decide(Verdict(config, result, standings)).action == table.BLOCK

        leads = Leads(Path(root), change.start, change.now, change.paths, turn.copies)
        shortcut = LikelyFirst(config, run.memory, leads, baseline.latest, blocks)
        result = run.run(seconds, LoadMeanwhile(), advice, reuse=cycle is None, shortcut=shortcut)
        self._tree_after = run.tree

        standings = judge(result) if result.status == "below_threshold" else []
        reds = [(block.failures, block.tree) for block in said.blocks]
        is_off = config.hook.guard == "off"
        findings = [] if is_off else guarding.findings(result, baseline.of_the_start, baseline.failures, reds)
        may_send = config.hook.guard == "block"
        unsent = [each for each in findings if may_send and each.blocks and each.key not in said.sent_findings]
        return Verdict(config, result, standings, findings, unsent, baseline.outdated)

    def _decide(self, verdict: Verdict) -> table.Decision:
        return table.after_checks(
            gate_status=verdict.result.status,
            blocks=self._blocks,
            max_blocks=verdict.config.hook.max_blocks,
            is_reentry=self._call.event.is_reentry,
            counter_works=self._session.counter_works,
            has_findings=bool(verdict.findings),
            has_unsent_finding=bool(verdict.unsent_findings),
            has_conceded=self._concession is not None,
            changed_since_block=self._changed_since_block,
            blocks_with_these_failures=self._said.blocks_in_a_row_with(signature_of(verdict.standings)),
            all_excused=verdict.all_excused,
        )

    def _follow_cycle(self, cycle: Cycle, decision: table.Decision, reply: Reply) -> None:
        if reply.hint:
            event = self._call.event
            cycle.iterations, cycle.sessions, cycle.turn = cycle.iterations + 1, [event.session], event.turn
            cycle.save()
        else:
            reply.notice = write_report(self._config, cycle, decision, reply.notice)
            cycle.end()

    def _has_changed_since_block(self) -> bool:
        if not self._said.blocks:
            return True
        root, last = self._place.root, self._said.blocks[-1]
        paths = Litter(root).leave_out(differences(root, last.tree, self._change.now))
        return paths != {} or last.set_up != digest(self._change.set_up_now)

    def _remember(self, verdict: Verdict, reply: Reply, was_hinted: bool) -> None:
        said, standings = self._said, verdict.standings
        said.forget_what_is_fixed(verdict.result)
        said.note_reported(standings, self._turn.serial, verdict.outdated)
        said.has_nudged |= was_hinted and any(not each.is_in_scope and not each.excuse for each in standings)
        if reply.hint:
            failures, keys = [each.failure for each in standings], [each.key for each in verdict.unsent_findings]
            set_up = digest(self._change.set_up_now)
            said.blocks.append(SentBlock(self._tree_after, set_up, failures, signature_of(standings), keys))
        said.save()
        self._session.note_judged(self._call, reply.hint)

    def _log(self, decision: table.Decision, verdict: Verdict) -> None:
        result = verdict.result
        detail = result.message or ", ".join(check.name for check in result.failed_checks)
        if verdict.findings and decision.row in (5, 6):
            detail = verdict.findings[0].message
        elif result.checks and all(check.is_reused for check in result.checks):
            detail = "as they last did, with the same inputs"
        logs = [check.log for check in result.checks if check.log and check.status != "passed"]
        log_decision(self._call, self._place, decision, detail, logs)
