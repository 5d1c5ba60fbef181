"""How long the gate may take in a hook: always less than the host allows, since a host's time-out is silent."""

import os

from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.model import Config
from oracle_hook.gate.run import time_limit_from
from oracle_hook.hook.call import Call

_VARIABLE = "SERVO_META_JUDGE_GATE_TIMEOUT"


def gate_time_limit(call: Call, config: Config) -> tuple[float, str]:
    """The seconds, and what the user can do to get more."""
    wanted = time_limit_from(_VARIABLE, config.hook.timeout)
    allowed = seconds_before_the_host_gives_up(call)
    if allowed is not None and allowed < wanted:
        limit = call.arguments.host_timeout
        return allowed, f"run `oracle-hook install` again to raise the host's own limit of {limit} s"
    if config.is_servo or os.environ.get(_VARIABLE):
        return wanted, f"raise {_VARIABLE}, and the host's limit with `oracle-hook install --timeout S`"
    return wanted, f"raise `timeout` under [hook] in {CONFIG_FILE}, then run `oracle-hook install` again"


def seconds_before_the_host_gives_up(call: Call) -> float | None:
    """Less the time that it takes to answer."""
    if (host_timeout := call.arguments.host_timeout) is None:
        return None
    return max(host_timeout - min(5, max(1.2, host_timeout / 5)) - call.seconds_spent, 0.1)
