"""Tells what an agent CLI's error means."""

import re

from oracle_hook.agents.base import Trouble

_USAGE_LIMIT = re.compile(
    r"(?:claude (?:ai )?)?(?:usage|session|weekly|opus|\d+-hour) limit (?:reached|exceeded)"
    r"|you(?:'ve|\u2019ve| have) (?:hit|reached|exceeded) your [\w -]{0,30}(?:limit|quota)"
    r"|you(?:'re|\u2019re| are) out of (?:extra )?usage|credit balance is too low",
    re.IGNORECASE,
)
_NOT_SIGNED_IN = re.compile(r"not logged in|invalid api key|unauthorized|missing environment variable", re.IGNORECASE)
_STATUS = re.compile(r"(?:status:?|API Error:|\() ?([45]\d\d)\b")
_LONGEST_LIMIT_MESSAGE = 400


def is_usage_limit_message(reply: str) -> bool:
    """For a reply that is not marked as an error. A longer one is the agent talking about limits."""
    return len(reply) < _LONGEST_LIMIT_MESSAGE and "```" not in reply and bool(_USAGE_LIMIT.match(reply.strip()))


def trouble_of(message: str, status: int | None = None) -> Trouble:
    if status is None and (named := _STATUS.search(message)):
        status = int(named[1])
    if _USAGE_LIMIT.search(message):
        return "usage_limit"
    if status in (401, 403) or _NOT_SIGNED_IN.search(message):
        return "authentication_failed"
    return "overloaded" if status and (status == 429 or status >= 500) else "failed"
