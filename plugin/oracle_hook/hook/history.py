"""Writes the hook's decisions to the journal that `oracle-hook log` shows."""

from oracle_hook.hook.call import Call, Place
from oracle_hook.hook.decision import Decision
from oracle_hook.store.journal import note_decision


def log_decision(
    call: Call, place: Place, decision: Decision, detail: str | None = None, logs: list[str] | None = None
) -> None:
    summary = f"{decision.summary}: {detail}" if detail else decision.summary
    about = {"host": call.host.name, "session": call.event.session[:100], "row": decision.row, "logs": logs or []}
    note_decision(place.root, "hook", decision.action, decision.why, summary, call.seconds_spent, **about)
