"""The honest way out: a last line `CANNOT PASS: why`."""

import re

# Agents like to set the line in bold or as code.
_CONCESSION = re.compile(r"[\s*_`>#-]{0,20}CANNOT PASS[*_`]{0,3}:[*_`]{0,3}(.*)")


def concession_in(message: str) -> str | None:
    """The agent's reason, if its message ends with a `CANNOT PASS:` line."""
    last_line = message.rstrip().removesuffix("\n```").rstrip().rpartition("\n")[2]
    match = _CONCESSION.match(last_line)
    if match is None:
        return None
    opening_marks = re.sub(r"[^*_`]", "", last_line[: match.start(1)].partition("CANNOT")[0])
    return match[1].strip().removesuffix(opening_marks[::-1]).strip() or "no reason given"
