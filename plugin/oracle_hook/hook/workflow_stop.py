"""The handlers of a workflow entry. They only prompt the agent: admission holds without them."""

from oracle_hook import libraries
from oracle_hook.hook import decision as table
from oracle_hook.hook.call import Call, Reply
from oracle_hook.hook.session import Session
from oracle_hook.hosts.base import STOP
from oracle_hook.store.locks import Busy

MAX_BLOCKS = 8
PURPOSE = "-workflow"  # keeps its counter apart from the gate's
_NO_COUNTER = "The block counter could not be read or saved."


def handle_workflow(call: Call) -> Reply:
    place, event = call.find_place(), call.event
    if place is None:
        return Reply()
    try:
        with Session(place.root, call, purpose=PURPOSE) as session:
            if call.handler != STOP:
                if not session.is_our_own_hint(event.prompt):
                    session.state["was_paused"] = place.is_paused
                    session.save()
                return Reply()
            is_left_alone = table.before_looking(
                is_paused=bool(session.state.get("was_paused", place.is_paused)),
                is_planning=event.is_planning,
                has_background_agent=event.has_background_agent,
                is_servo=False,
                is_reentry=event.is_reentry,
            )
            return (
                Reply()
                if is_left_alone or session.was_judged_by_another_copy(call)
                else _stop(call, place.root, session)
            )
    except Busy:
        return Reply()


def _stop(call: Call, root: str, session: Session) -> Reply:
    if not call.event.is_reentry:
        session.start_chain()
    if not session.counter_works:
        return _halt(_NO_COUNTER)
    if session.state["blocks"] >= MAX_BLOCKS:
        return _halt(f"The agent was sent back {MAX_BLOCKS} times.")
    libraries.enable()
    from oracle_hook.hook.workflow_feedback import feedback_for

    feedback = feedback_for(call, root)
    session.state["blocks"] += feedback is not None
    session.note_judged(call, feedback)
    if feedback is None:
        return Reply()
    return Reply(hint=feedback) if session.counter_works else _halt(_NO_COUNTER, feedback)


def _halt(why: str, feedback: str = "") -> Reply:
    advice = "Run `oracle-hook workflow check` to see where the change stands."
    return Reply(halt=f"oracle-hook: nothing was qualified. {why} {advice}\n{feedback}".rstrip())
