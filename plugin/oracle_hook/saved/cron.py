"""When a schedule fires. No I/O but for the machine's time zone."""

import os
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

# A tick that was missed by less than this still fires, once. An older one is dropped.
CATCH_UP_SECONDS = 3600


def local_zone() -> str:
    named = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
    return named if _zone(named) else "UTC"


def check_cron(cron: str, zone: str) -> tuple[str, str] | None:
    """The field and its problem."""
    if _zone(zone) is None:
        return "trigger.timezone", "is no time zone that this machine knows; give one such as Europe/Paris or UTC"
    try:
        if len(cron.split()) == 5 and next_tick(cron, zone, datetime.now().timestamp()):
            return None
        why = "it needs five fields that can all match"
    except (CronSimError, ValueError, ZeroDivisionError, IndexError) as error:
        why = str(error).lower()
    return "trigger.cron", f'is not a schedule ({why}); write minute, hour, day, month and weekday, as in "0 2 * * *"'


def next_tick(cron: str, zone: str, after: float) -> float | None:
    # In the hour that the clocks repeat, the library may offer the first 02:30 again, which has passed.
    ticks = (tick.timestamp() for tick in CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(zone))))
    return next((tick for tick in ticks if tick > after), None)


def is_due(cron: str, zone: str, planned: float, now: float) -> bool:
    tick = next_tick(cron, zone, max(planned - 1, now - CATCH_UP_SECONDS))
    return tick is not None and tick <= now


def _zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None
