"""Where a setting would help. The latest stops are held against today's config, so advice goes once it is taken."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.load import load_config
from oracle_hook.config.model import Check, Config
from oracle_hook.errors import Refusal
from oracle_hook.store.records import Record
from oracle_hook.text import counted

_LONG_SECONDS = 10
_NEAR_THE_LIMIT = 0.8
_REPEATED = 2
_UNDER_HOOK = f"under [hook] in {CONFIG_FILE}"

Advice = tuple[str, str]  # the setting, and what to do about it


def advice_for(root: str, recent: Sequence[Record]) -> list[Record]:
    if not recent:
        return []
    try:
        config = load_config(Path(root))
    except Refusal:
        return []  # the hook says so at every stop
    if config.is_servo:
        return []  # it has none of these settings
    found = [*_on_waiting(config, recent), *_on_time_limits(config, recent), *_on_old_failures(config, recent)]
    for check in config.checks:
        found += _on_check(check, recent)
    return [{"setting": setting, "message": message} for setting, message in found]


def _on_waiting(config: Config, recent: Sequence[Record]) -> Iterator[Advice]:
    long = [stop["waited"] for stop in recent if stop["waited"] > _LONG_SECONDS]
    if config.hook.wait is None and (len(long) >= _REPEATED or len(long) == len(recent)):
        seen = f"{len(long)} of the last {counted(len(recent), 'stop')} took over {_LONG_SECONDS} s."
        yield "wait", f"{seen} Add `wait = {_LONG_SECONDS}` {_UNDER_HOOK}, and slow checks finish in the background."


def _on_time_limits(config: Config, recent: Sequence[Record]) -> Iterator[Advice]:
    limits = {"timeout": config.hook.timeout, "background_timeout": config.hook.background_timeout}
    for setting, limit in limits.items():
        is_in_background = setting == "background_timeout"
        longest = max((stop["seconds"] for stop in recent if stop["is_in_background"] == is_in_background), default=0)
        if longest >= limit * _NEAR_THE_LIMIT:
            then = "" if is_in_background else ", then run `oracle-hook install` again"
            remedy = f"Set `{setting} = {math.ceil(longest * 2)}` {_UNDER_HOOK}{then}."
            yield setting, f"A stop took {longest:g} s, and the checks get {limit:g} s. {remedy}"


def _on_old_failures(config: Config, recent: Sequence[Record]) -> Iterator[Advice]:
    nudges = sum(stop["is_nudge"] for stop in recent)
    if nudges >= _REPEATED and config.hook.inherited != "ignore":
        seen = f"The agent was sent back {nudges} times lately only for failures that were older than its turn."
        yield "inherited", f'{seen} Mend those, or set `inherited = "ignore"` {_UNDER_HOOK}.'


def _on_check(check: Check, recent: Sequence[Record]) -> Iterator[Advice]:
    name, there = f"`{check.name}`", f"for that check in {CONFIG_FILE}"
    if not check.retries and any(check.name in stop["flaky_in"] for stop in recent):
        effect = "and a test that passes on its second try no longer sends the agent back"
        yield "retries", f"{name} has flaky tests. Set `retries = 1` {there}, {effect}."
    longest = max(stop["checks"].get(check.name, 0) for stop in recent)
    if check.timeout and longest >= check.timeout * _NEAR_THE_LIMIT:
        remedy = f"Set `timeout = {math.ceil(longest * 2)}` {there}."
        yield "timeout", f"{name} took {longest:g} s, and its own time-out is {check.timeout:g} s. {remedy}"
    in_full = [stop["checks"][check.name] for stop in recent if check.name in stop["broken_in_full"]]
    slow = sum(seconds > _LONG_SECONDS for seconds in in_full)
    if slow >= _REPEATED and isinstance(check.quick, bool):
        seen = f"{slow} times lately, a break showed only after all of {name} had run for over {_LONG_SECONDS} s."
        remedy = "Set `quick` to a command that tests just `{files}`" if check.quick else "Remove `quick = false`"
        yield "quick", f"{seen} {remedy} {there}."
