"""The hook's own flags, read by hand: argparse is slow to import, and exits 2."""

from oracle_hook.hosts import DEFAULT_HOST, HOST_NAMES

USAGE = """usage: oracle-hook stop|turn-start [--host HOST] [--workspace DIR | --scope plugin] [--host-timeout S]
                                   [--workflow check|verify [--claude PROGRAM]]

The handlers that an agent host calls, with its payload on stdin. `oracle-hook install` sets them up."""


class BadArguments(Exception):
    pass


class Arguments:
    def __init__(self, words: list[str]) -> None:
        values = _read_flags(words, ("--host", "--workspace", "--host-timeout", "--scope", "--workflow", "--claude"))
        self.host = values.get("--host", DEFAULT_HOST)
        self.workspace = values.get("--workspace")
        self.is_plugin = values.get("--scope") == "plugin"
        self.workflow, self.claude = values.get("--workflow"), values.get("--claude")
        timeout = values.get("--host-timeout")
        if self.host not in HOST_NAMES:
            raise BadArguments(f"--host must be one of {', '.join(HOST_NAMES)}")
        if self.workflow not in (None, "check", "verify") or (self.workflow and not self.workspace):
            raise BadArguments("--workflow must be check or verify, and needs --workspace")
        if "--scope" in values and not self.is_plugin:
            raise BadArguments("--scope can only be plugin")
        if timeout is not None and not (timeout.isdecimal() and len(timeout) < 10 and int(timeout) > 0):
            raise BadArguments("--host-timeout must be a whole number of seconds")
        self.host_timeout = None if timeout is None else int(timeout)


def _read_flags(words: list[str], known: tuple[str, ...]) -> dict[str, str]:
    values = {}
    remaining = iter(words)
    for word in remaining:
        flag, equals, value = word.partition("=")
        if flag not in known:
            raise BadArguments(f"unknown argument {word!r}")
        values[flag] = value if equals else next(remaining, "")
        if not values[flag]:
            raise BadArguments(f"{flag} needs a value")
    return values
