"""Tells a person, through apprise. A failure is written down, and never fails the run."""

import os
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from oracle_hook.text import one_line

_SLACK_CHANNEL = "ORACLE_HOOK_NOTIFY_SLACK_CHANNEL"


def notify(channels: Iterable[str], title: str, body: str) -> Iterator[tuple[str, str | None]]:
    """Each channel that is set up, and its problem if it failed. No problem holds a URL, since those are secrets."""
    for channel in dict.fromkeys(channels):
        variable = f"ORACLE_HOOK_NOTIFY_{channel.upper()}"
        if urls := os.environ.get(variable, "").split():
            yield channel, _send([_with_slack_channel(url) for url in urls], title, one_line(body, 1500), variable)


def _send(urls: list[str], title: str, body: str, variable: str) -> str | None:
    try:
        import apprise
    except ImportError:
        return "apprise is missing; install oracle-hook with its `server` extra"
    try:
        services = apprise.Apprise()
        if not services.add(urls):
            return f"{variable} is not an apprise URL"
        # Slack reads <!channel> as a call to everyone.
        is_sent = services.notify(title=title, body=body.replace("<", "\u2039"), body_format=apprise.NotifyFormat.TEXT)
    except Exception as error:
        return type(error).__name__
    return None if is_sent else "the service did not take it"


def _with_slack_channel(url: str) -> str:
    channel = os.environ.get(_SLACK_CHANNEL, "").lstrip("#")
    if not (channel and url.startswith("slack://")):
        return url
    address, mark, options = url.partition("?")
    return f"{address.rstrip('/')}/{quote(f'#{channel}')}{mark}{options}"
