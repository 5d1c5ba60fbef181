"""The Stop handler's slow half: run the gate, read the table, and word the reply."""

from pathlib import Path

from oracle_hook.config.load import load_config
from oracle_hook.config.model import Config
from oracle_hook.errors import Refusal
from oracle_hook.gate.run import run_gate
from oracle_hook.hook import decision as table
from oracle_hook.hook import notices
from oracle_hook.hook.call import Call, Place, Reply
from oracle_hook.hook.hint import write_hint
from oracle_hook.hook.history import log_decision
from oracle_hook.hook.session import Session
from oracle_hook.hook.time_limit import gate_time_limit
from oracle_hook.hosts.base import InvalidPayload
from oracle_hook.results import GateResult
from oracle_hook.validation import schema_problem


def judge(call: Call, place: Place, session: Session) -> Reply:
    if problem := schema_problem(f"{call.host.name}-stop", call.payload):
        raise InvalidPayload(problem)
    config = Config()
    try:
        config = load_config(Path(place.config_root))
        seconds, advice = gate_time_limit(call, config)
        result = run_gate(Path(place.root), config, seconds, time_advice=advice)
    except Refusal as refusal:
        result = GateResult("env_error", reason=refusal.reason, message=refusal.message)

    def decide(blocks: int) -> table.Decision:
        return table.after_checks(
            gate_status=result.status,
            blocks=blocks,
            max_blocks=config.hook.max_blocks,
            is_reentry=call.event.is_reentry,
            counter_works=session.counter_works,
        )

    blocks = session.state["blocks"]
    decision = decide(blocks)
    reply = Reply()
    if decision.action == table.BLOCK and config.hook.mode == "next-turn":
        session.state["pending_hint"] = write_hint(result, config)
        session.save()
        reply.notice = notices.deferred(result)
    elif decision.action == table.BLOCK:
        # A block is given only once it is counted, so ask the table again after the write.
        session.state["blocks"] += 1
        session.save()
        decision = decide(blocks)
        if decision.action == table.BLOCK:
            reply = Reply(hint=write_hint(result, config), as_context=config.hook.mode == "context")
    if decision.action == table.NOTICE:
        reply.notice = notices.for_decision(decision, result, blocks)
    detail = result.message or ", ".join(check.name for check in result.failed_checks)
    log_decision(call, place, decision, detail, [c.log for c in result.checks if c.log and c.status != "passed"])
    return reply
