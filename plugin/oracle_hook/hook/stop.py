"""The Stop handler."""

import time

from oracle_hook import libraries
from oracle_hook.config import SERVO_MANIFEST, may_set_wait, read_set_up
from oracle_hook.hook import decision as table
from oracle_hook.hook.call import Call, Reply, Workspace, find_workspace
from oracle_hook.hook.observation import Observation, Stop
from oracle_hook.hook.owed import OwedVerdict
from oracle_hook.hook.policy import Policy, policy_for
from oracle_hook.hook.session import Session
from oracle_hook.hook.turn import Turn
from oracle_hook.hook.wake import Stopping
from oracle_hook.store.files import Busy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle_hook.config.model import HookSettings
    from oracle_hook.hook.attribution import Verdict
    from oracle_hook.hook.steps import Context

PAUSED_DURING_TURN = "oracle-hook: paused during this turn, so off from the next. `oracle-hook resume` undoes that."
SUBAGENT_GOES_ON = "oracle-hook: a subagent is still working. What it changes from now on is checked at the next stop."


def handle_stop(call: Call) -> Reply:
    """Finds what this stop is about, and makes sure that only one copy of the hook answers it."""
    workspace = find_workspace(call)
    if workspace is None:
        return Reply()
    if workspace.is_for_cycle_only and not (policy := policy_for(workspace.root, call.event.session)).is_strict:
        return _close_ended_cycle(call, workspace, policy)
    session = Session(workspace, call)
    call.root = workspace.root
    try:
        with Stopping(call, session.folder):
            return _answer_once(call, workspace, session)
    except Busy:
        call.log(workspace.root, table.OTHER_COPY)
        return Reply()


def _answer_once(call: Call, workspace: Workspace, session: Session) -> Reply:
    """Raises Busy if another copy of the hook is answering this stop, or has."""
    owed = OwedVerdict(session.folder)
    if owed.stop != call.identity:
        owed.end_run()  # another hook has kept the agent at work
    with session:
        if session.was_judged_by_another_copy:
            raise Busy
        session.note_stop()
        if session.is_reentry and owed.reread().hint:
            return owed.deliver()
        stops = Observation(call, workspace, session).find_stops()
        call.turn = stops[0].turn.serial
        if call.background:
            call.background.begin(session.folder, stops)
            return _answer_each(stops)
        if (settings := _settings_for_waiting(stops)) is None:
            reply = _answer_each(stops)
            if reply.hint or stops[0].is_over:
                owed.forget()
            return reply
    from oracle_hook.hook.background import hand_over

    return hand_over(call, settings)


def _settings_for_waiting(stops: list[Stop]) -> "HookSettings | None":
    """None unless there are checks to run, and the turn may end before they do."""
    for stop in stops:
        if stop.policy.is_strict or stop.workspace.is_paused or not stop.session.counter_works:
            return None
        if not _decide_without_checks(stop):
            is_possible = may_set_wait(stop.turn.set_up or read_set_up(stop.workspace.config_root))
            config = stop.read_config() if is_possible and stop.call.host.is_attended(stop.call.event) else None
            return config.hook if config and config.hook.wait is not None else None
    return None


def _answer_each(stops: list[Stop]) -> Reply:
    """The first workspace that blocks ends this stop. The others' turns stay open for the next."""
    reply = Reply()
    for stop in stops:
        reply.add(answer(stop))
        if reply.hint:
            break
    if stop.session.is_judging:
        stop.session.note_judged(reply.hint, reply.deferred_hint, stop.workspace.root)
    if stop.is_over and stop.call.event.leaves_subagent_working:
        reply.add_notice(SUBAGENT_GOES_ON)
    _add_switch_notices(stops[0], reply)
    return reply


def answer(stop: Stop) -> Reply:
    """One Stop in one workspace, from top to bottom."""
    if decision := _decide_without_checks(stop):
        return _finish_quietly(stop, decision)

    stop.turn.note_unfinished()
    stop.session.note_judging()
    libraries.enable()
    from oracle_hook.hook import messages, steps

    context = steps.recall(stop)
    if context.is_not_its_work:
        return _finish_quietly(stop, table.UNCHANGED)
    steps.note_own_work(context)
    judgement = steps.check(stop, context)
    if stop.call.background and (unanswered := stop.call.background.without_verdict(judgement)):
        return _finish(stop, *unanswered)
    verdict = steps.attribute(stop, context, judgement)
    stop.session.reserve_block()
    decision = steps.decide(stop, context, verdict)
    reply = messages.write_reply(decision, verdict)
    steps.record(stop, context, verdict, reply)
    return _finish(stop, decision, reply, (context, verdict))


def _decide_without_checks(stop: Stop) -> table.Decision | None:
    return table.before_checks(
        stop.call.event,
        is_paused=stop.turn.is_paused,
        is_strict=stop.policy.is_strict,
        is_servo=SERVO_MANIFEST in (stop.turn.set_up or read_set_up(stop.workspace.config_root)),
        is_reentry=stop.session.is_reentry,
        is_recorded=bool(stop.turn.serial),
        has_blocked=stop.has_blocked,
        has_changed=lambda: stop.turn.must_be_checked or not stop.change.is_empty,
        is_only_prose=lambda: _is_only_prose(stop),
    )


def _is_only_prose(stop: Stop) -> bool:
    from oracle_hook.hook.prose import checks_for_prose

    return checks_for_prose(stop) == []


def _finish_quietly(stop: Stop, decision: table.Decision) -> Reply:
    """No check has run, so there is nothing to keep but a line in the log."""
    if stop.is_current:
        stop.call.log(stop.workspace.root, decision)
    return _conclude(stop, decision, Reply())


def _finish(
    stop: Stop, decision: table.Decision, reply: Reply, judged: "tuple[Context, Verdict] | None" = None
) -> Reply:
    from oracle_hook.hook.keeping import keep_decision

    _conclude(stop, decision, reply)
    keep_decision(stop.call, stop.workspace.root, decision, reply, judged)
    return reply


def _conclude(stop: Stop, decision: table.Decision, reply: Reply) -> Reply:
    if decision not in table.EXEMPTIONS:
        stop.is_over = reply.hint is None
        if stop.is_over:
            stop.turn.close(time.time() - stop.call.seconds_spent)
        stop.policy.conclude(stop.call.event, decision, reply)
    return reply


def _add_switch_notices(stop: Stop, reply: Reply) -> None:
    """The agent can run `pause` and `uninstall` too, so the user always hears of them."""
    is_over = stop.is_over and reply.hint is None
    if is_over and stop.workspace.is_paused:
        reply.add_notice(PAUSED_DURING_TURN)
    if stop.call.arguments.is_plugin and (is_over or reply.hint):
        from oracle_hook.hook.plugin import opt_out_notice, update_notice

        if is_over and not stop.workspace.is_for_cycle_only:
            reply.add_notice(opt_out_notice(stop.workspace.root))
        reply.add_notice(update_notice(stop.session.folder))


def _close_ended_cycle(call: Call, workspace: Workspace, policy: Policy) -> Reply:
    """Without the session's lock, which would silence a copy of the hook that does have something to judge."""
    Turn(call.session_folder(workspace.root), workspace).close()
    reply = Reply()
    policy.conclude(call.event, table.UNCHANGED, reply)
    return reply
