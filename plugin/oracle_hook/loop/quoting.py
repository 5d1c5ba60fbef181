"""Keeps what checks and models wrote from acting as part of a prompt."""

import re

from oracle_hook.gate.brief import harmless

# Claude Code attaches any file that a prompt names as ` @path`, whatever the permissions say.
_MENTION = re.compile(r"(?<![!-~])@(?=\S)")


def as_data(text: str) -> str:
    return _MENTION.sub(r"\\@", harmless(text))
