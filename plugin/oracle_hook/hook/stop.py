"""The Stop handler, as far as it goes without running a check. Most stops end here, so it imports little."""

import os

from oracle_hook import libraries
from oracle_hook.config import CONFIG_FILE, SERVO_MANIFEST
from oracle_hook.hook import decision as table
from oracle_hook.hook.call import Call, Place, Reply
from oracle_hook.hook.history import log_decision
from oracle_hook.hook.session import Session
from oracle_hook.store.locks import Busy


def handle_stop(call: Call) -> Reply:
    place = call.find_place()
    if place is None:
        return Reply()
    try:
        with Session(place.root, call) as session:
            return _handle(call, place, session)
    except Busy:
        log_decision(call, place, table.OTHER_COPY)
        return Reply()


def _handle(call: Call, place: Place, session: Session) -> Reply:
    event = call.event
    if not event.is_reentry:
        session.start_chain()
    decision = table.before_checks(
        is_planning=event.is_planning,
        has_background_agent=event.has_background_agent,
        is_servo=_is_servo(place.config_root),
        is_reentry=event.is_reentry,
    )
    if decision is not None:
        log_decision(call, place, decision)
        return Reply()
    libraries.enable()
    from oracle_hook.hook.judge import judge

    return judge(call, place, session)


def _is_servo(root: str) -> bool:
    return not os.path.exists(os.path.join(root, CONFIG_FILE)) and os.path.exists(os.path.join(root, SERVO_MANIFEST))
