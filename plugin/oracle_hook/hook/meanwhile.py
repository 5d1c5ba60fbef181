"""What the hook needs only once the checks have run. It is half of what we import, so it loads while they do."""

import time
from importlib import import_module

from oracle_hook.gate.schedule import Progress
from oracle_hook.hook.call import Call
from oracle_hook.hosts.base import InvalidPayload


class LoadMeanwhile(Progress):
    def waiting(self) -> None:
        time.sleep(0.01)  # lets the check's thread start its process first
        import_module("oracle_hook.guard.inspect")
        import_module("oracle_hook.validation")


def validate_payload(call: Call) -> None:
    """A second opinion: the host's own reader has let it in, and a test holds the two to the same answers."""
    from oracle_hook.validation import schema_problem

    if problem := schema_problem(f"{call.host.name}-stop", call.payload):
        raise InvalidPayload(problem)
