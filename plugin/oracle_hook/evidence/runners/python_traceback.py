"""Reads a traceback as Python prints it."""

import re

from oracle_hook.evidence.runners.tally import Details

FRAME = re.compile(r' +File "([^"]+)", line (\d{1,9})')


def read_traceback_line(details: Details, line: str) -> None:
    """Leaves the last exception of a chain as the message, and the frames outermost first."""
    if line.startswith("Traceback (most recent call last)"):
        details.lines.clear()
    elif frame := FRAME.match(line):
        details.at(frame[1], frame[2])
    elif details.lines or not line.startswith(" "):
        details.say(line)
