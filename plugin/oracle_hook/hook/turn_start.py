"""The prompt handler."""

from oracle_hook.hook.call import Call, Place, Reply
from oracle_hook.hook.session import Session
from oracle_hook.hook.turn import Turn
from oracle_hook.store.locks import Busy
from oracle_hook.store.until_green import Cycle


def handle_turn_start(call: Call) -> Reply:
    place = call.find_place()
    if place is None:
        return Reply()
    try:
        with Session(place.root, call) as session:
            if session.is_our_own_hint(call.event.prompt):
                return Reply()
            _interrupt_until_green(call, place)
            turn = Turn(session.folder)
            turn.begin(call.event, place)
            hint, session.state["pending_hint"] = session.state["pending_hint"], None
            if hint:
                session.save()
            return Reply(hint=None if turn.was_paused(place) else hint)
    except Busy:
        return Reply()


def _interrupt_until_green(call: Call, place: Place) -> None:
    """A new prompt in mid-cycle is a new task, unless the host wrote it, or merged it into the running turn."""
    cycle, event = Cycle.read(place.root), call.event
    is_new_task = not event.prompt.startswith("<task-notification>") and not (
        cycle and event.turn and event.turn == cycle.turn
    )
    if cycle and (cycle.iterations or cycle.is_stopped) and cycle.is_for(event.session) and is_new_task:
        cycle.is_interrupted = True
        cycle.save()
