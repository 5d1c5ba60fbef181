"""The prompt handler."""

from oracle_hook.hook.call import Call, Reply
from oracle_hook.hook.session import Session
from oracle_hook.hook.turn import Turn
from oracle_hook.store.locks import Busy


def handle_turn_start(call: Call) -> Reply:
    place = call.find_place()
    if place is None:
        return Reply()
    try:
        with Session(place.root, call) as session:
            if session.is_our_own_hint(call.event.prompt):
                return Reply()
            turn = Turn(session.folder)
            turn.begin(call.event, place)
            hint, session.state["pending_hint"] = session.state["pending_hint"], None
            if hint:
                session.save()
            return Reply(hint=None if turn.was_paused(place) else hint)
    except Busy:
        return Reply()
