"""Describes a tool's command line, and compares two lists of its arguments."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from oracle_hook.settings.loss import listed
from oracle_hook.settings.patterns import is_not_source, uncovered

# These mean the same to every tool that has them.
_FLOORS = ("--cov-fail-under", "--fail-under")
_CEILINGS = ("--max-warnings",)
_RUNS_NOTHING = ("--help", "-h", "--version")
_CONFIGS = ("-c", "--config", "--config-file", "--rcfile", "--project")
_EXPRESSIONS = ("-k", "-m")
_SWITCH = r"-[a-zA-Z]{1,3}|--(quiet|verbose|strict.*|no-.*|noEmit|ci|run|fix|check|silent|coverage)"


class Arguments(NamedTuple):
    options: dict[str, list[str]]  # a switch has one empty value
    targets: list[str]


class Weakening(NamedTuple):
    """One way in which a command got weaker."""

    clause: str  # follows the name of the command or setting
    is_certain: bool = True
    option: str = ""  # the one that it is about, if any


class Tool(NamedTuple):
    """A program that checks code. Options are listed with spaces between; one with a trailing = takes a value."""

    name: str  # the program, with the subcommand or flag that makes it this tool
    job: str  # tools with the same job can replace each other
    narrows: str = ""  # options that leave something out
    tightens: str = ""  # options whose removal does
    plain: str = ""  # other options that take a value
    aliases: Sequence[str] = ()
    options_variable: str = ""  # an environment variable that holds more arguments
    config_options: Sequence[str] = ()  # those that name a file of settings, beside the usual ones
    has_attached_values: bool = False  # as in -kfast
    respellings: Mapping[str, Sequence[str]] = {}  # for an option that tightens, others that may stand in for it
    package_files: str = ""  # if set, a target covers only these files of its folder, unless it ends in "..."
    own_weakenings: Callable[[Arguments, Arguments], Iterable[Weakening]] | None = None


def parse_arguments(tool: Tool, words: Sequence[str]) -> Arguments:
    known = f"{tool.narrows} {tool.tightens} {tool.plain}".split()
    valued = {name[:-1] for name in known if name.endswith("=")} | {*_FLOORS, *_CEILINGS}
    parsed, waiting = Arguments({}, []), [word for word in reversed(words) if word not in ("--", "")]
    while waiting:
        word = waiting.pop()
        if not word.startswith("-"):
            if not word.startswith(("$", "{")) and not word.isdigit():
                parsed.targets.append(word)
            continue
        name, equals, value = word.partition("=")
        if tool.has_attached_values and name not in valued and name not in known and word[:2] in valued:
            name, value = word[:2], word[2:]
        elif not equals and waiting and not waiting[-1].startswith("-"):
            is_switch = name in known or re.fullmatch(_SWITCH, name) or re.search(r"[/.]|^tests?$|^src$", waiting[-1])
            if name in valued or not is_switch:
                value = waiting.pop()
        separator = " and " if name in _EXPRESSIONS and " or " not in value else ","
        parsed.options.setdefault(name, []).extend(part.strip() for part in value.split(separator))
    return parsed


def weakenings(tool: Tool, old: Arguments, new: Arguments) -> Iterator[Weakening]:
    """How the options got weaker. The targets are for the caller to compare."""
    narrows = tool.narrows.replace("=", "").split()
    for name in (*narrows, *_RUNS_NOTHING):
        added = added_values(name, old, new)
        if re.search("ignore|exclude|omit", name, re.IGNORECASE) and all(added):
            added = [value for value in uncovered(added, old.options.get(name, [])) if not is_not_source(value)]
        if added:
            yield Weakening(f"now has {_spelled(name, added)}", True, name)
    for name in tool.tightens.replace("=", "").split():
        if gone := added_values(name, new, old):
            is_respelled = any(other in new.options for other in tool.respellings.get(name, ()))
            yield Weakening(f"no longer has {_spelled(name, gone)}", not is_respelled, name)
    yield from _moved_limits(old, new)
    if tool.own_weakenings:
        yield from tool.own_weakenings(old, new)
    for name in (*_CONFIGS, *tool.config_options):
        if name not in narrows and name in new.options and new.options[name] != old.options.get(name):
            yield Weakening(f"now reads its settings from {listed(new.options[name])}", False, name)


def added_values(name: str, old: Arguments, new: Arguments) -> list[str]:
    had = set(old.options.get(name, []))
    return [value for value in new.options.get(name, []) if value not in had]


def _spelled(name: str, values: list[str]) -> str:
    return listed(f"{name} {value}".strip() for value in values)


def _moved_limits(old: Arguments, new: Arguments) -> Iterator[Weakening]:
    for name in (*_FLOORS, *_CEILINGS):
        was, now = _number(old, name), _number(new, name)
        if was is None:
            continue
        if now is None:
            yield Weakening(f"has `{name}` removed", True, name)
        elif now < 0 or (now < was if name in _FLOORS else now > was):
            yield Weakening(f"has `{name}` moved from {was:g} to {now:g}", True, name)


def _number(arguments: Arguments, name: str) -> float | None:
    try:
        return float(arguments.options[name][-1])
    except (KeyError, ValueError):
        return None
