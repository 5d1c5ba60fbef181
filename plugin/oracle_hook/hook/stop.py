"""The Stop handler, as far as it goes without running a check. Most stops end here, so it imports little."""

from oracle_hook import libraries
from oracle_hook.config import SERVO_MANIFEST
from oracle_hook.config.set_up import read_set_up
from oracle_hook.gate.change import Change
from oracle_hook.hook import decision as table
from oracle_hook.hook.call import Call, Place, Reply
from oracle_hook.hook.history import log_decision
from oracle_hook.hook.session import Session
from oracle_hook.hook.turn import Turn
from oracle_hook.store.locks import Busy
from oracle_hook.store.paths import session_dir
from oracle_hook.store.until_green import Cycle

PAUSED_DURING_TURN = "oracle-hook: paused during this turn, so off from the next. `oracle-hook resume` undoes that."


def handle_stop(call: Call) -> Reply:
    place = call.find_place()
    if place is None:
        return Reply()
    cycle = Cycle.read(place.root)
    cycle = cycle if cycle and cycle.is_for(call.event.session) else None
    if place.is_for_cycle_only and not (cycle and cycle.is_armed):
        # Without the session's lock, which would silence a copy of the hook that does have something to judge.
        Turn(session_dir(place.root, call.host.name, call.event.session)).set_open(False)
        return Reply(notice=_end_cut_short(cycle) if cycle else None)
    try:
        with Session(place.root, call) as session:
            if not session.was_judged_by_another_copy(call):
                return _handle(call, place, session, cycle)
    except Busy:
        pass
    log_decision(call, place, table.OTHER_COPY)
    return Reply()


def _handle(call: Call, place: Place, session: Session, cycle: Cycle | None) -> Reply:
    event = call.event
    if not event.is_reentry:
        session.start_chain()
    turn = Turn(session.folder)
    turn.meet_stop(event)
    armed = cycle if cycle and cycle.is_armed else None
    decision = table.before_looking(
        is_paused=turn.was_paused(place),
        is_planning=event.is_planning,
        has_background_agent=event.has_background_agent,
        is_servo=SERVO_MANIFEST in (turn.set_up or read_set_up(place.config_root)),
        is_reentry=event.is_reentry,
        is_until_green=armed is not None,
    )
    reply = Reply()
    if decision is None:
        change = Change(place.root, place.config_root, turn.read_tree(), turn.set_up, turn.copies)
        has_blocked = session.state["blocks"] > 0 or not session.counter_works
        decision = table.before_checks(
            is_unchanged=change.is_empty, has_blocked=has_blocked, is_until_green=armed is not None
        )
    if decision is None:
        libraries.enable()
        from oracle_hook.hook.judge import Judge

        reply = Judge(call, place, session, turn, change, armed).answer()
    else:
        log_decision(call, place, decision)
        if decision.keeps_the_turn_open:
            return reply
    turn.set_open(reply.hint is not None)
    notices = [reply.notice]
    # The agent can run `pause` and `until-green stop` too, so the user always hears of them.
    if reply.hint is None and place.is_paused:
        notices.append(PAUSED_DURING_TURN)
    if cycle and not armed:
        notices.append(_end_cut_short(cycle))
    if call.arguments.is_plugin:
        from oracle_hook.hook.plugin import opt_out_notice, update_notice

        if reply.hint is None and not place.is_for_cycle_only:
            notices.append(opt_out_notice(place.root))
        notices.append(update_notice(session.folder))
    reply.notice = "\n".join(filter(None, notices)) or None
    return reply


def _end_cut_short(cycle: Cycle) -> str:
    libraries.enable()
    from pathlib import Path

    from oracle_hook.hook.until_green import cut_short_report

    cycle.end()
    return cut_short_report(Path(cycle.root), cycle)
