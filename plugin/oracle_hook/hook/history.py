"""Writes the hook's decisions to the journal that `oracle-hook log` shows."""

from oracle_hook.hook.call import Call, Place
from oracle_hook.hook.decision import Decision
from oracle_hook.store.journal import append_entry


def log_decision(
    call: Call, place: Place, decision: Decision, detail: str | None = None, logs: list[str] | None = None
) -> None:
    entry = {
        "source": "hook",
        "host": call.host.name,
        "session": call.event.session[:100],
        "row": decision.row,
        "action": decision.action,
        "why": decision.why,
        "summary": f"{decision.summary}: {detail}" if detail else decision.summary,
        "duration_seconds": round(call.seconds_spent, 3),
        "logs": logs or [],
    }
    append_entry(place.root, entry)
