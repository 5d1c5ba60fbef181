"""Keeps what a stop that ran checks has decided: its details, its part of the totals, and its line in the log."""

from contextlib import suppress

from oracle_hook.hook import decision as table
from oracle_hook.hook.call import Call, Reply
from oracle_hook.hook.totals import facts_for_advice, updating_totals
from oracle_hook.store.crashes import record_crash
from oracle_hook.store.details import save_details
from oracle_hook.store.files import Busy
from oracle_hook.store.journal import new_id
from oracle_hook.store.projects import note_project
from oracle_hook.store.records import Record, project_dir
from oracle_hook.workspace.locate import in_every_worktree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle_hook.hook.attribution import Verdict
    from oracle_hook.hook.steps import Context


def keep_decision(
    call: Call,
    root: str,
    decision: table.Decision,
    reply: Reply,
    judged: "tuple[Context, Verdict] | None" = None,
    detail: str = "",
) -> None:
    """A decision stands whether or not it can be kept, so a fault here only costs its details or its count."""
    decision_id, waited = new_id(project_dir(root)), call.take_wait()
    facts: Record = {"detail": detail, "id": decision_id, "waited_seconds": waited}
    details: Record = {"hint": reply.hint or reply.deferred_hint, "notice": reply.notice}
    try:
        if judged:
            # Late, since these bring in the gate, which a release or a time-out must not wait for.
            from oracle_hook.hook.details import verdict_details
            from oracle_hook.hook.messages import for_the_log

            context, verdict = judged
            facts |= for_the_log(decision, verdict)
            details |= verdict_details(verdict, context.edits, context.baseline.failed_runs)
        facts["has_details"] = save_details(project_dir(root), decision_id, details)
        with suppress(Busy, OSError):
            _count(call, root, decision, judged[1] if judged else None, decision_id, waited)
    except Exception as error:
        record_crash(error)
    if decision is table.PASSED and reply.notice:
        decision = table.PASSED_WITH_REMARK
    call.log(root, decision, **facts)


def _count(
    call: Call, root: str, decision: table.Decision, verdict: "Verdict | None", decision_id: str, waited: float
) -> None:
    main = in_every_worktree(root)[0]
    note_project(root, main)
    with updating_totals(main) as totals:
        if waited:
            totals.add_wait(waited, decision_id)
        if verdict:
            totals.add_verdict(verdict, decision, f"{call.host.name} {call.event.session[:100]}", call.turn)
            facts = facts_for_advice(verdict, decision)
            totals.add_recent(call.seconds_spent, waited, call.background is not None, facts)
        elif decision is table.NOT_JUDGED:
            totals.add("not_judged")
