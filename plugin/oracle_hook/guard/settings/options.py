"""Compares two argument lists of one tool."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from oracle_hook.guard.settings.loss import listed
from oracle_hook.guard.settings.patterns import is_not_source, uncovered
from oracle_hook.guard.settings.tools import TOOLS

_FLOORS = ("--cov-fail-under", "--fail-under")
_CEILINGS = ("--max-warnings",)
_RUNS_NOTHING = ("--help", "-h", "--version")
_CONFIGS = ("-c", "--config", "--config-file", "--rcfile", "--project")
_EXPRESSIONS = ("-k", "-m")
_OVERRIDES = re.compile(r"(addopts|testpaths|python_(files|classes|functions)|norecursedirs|xfail_strict)=")
_SWITCHES = re.compile(r"-[a-zA-Z]{1,3}|--(quiet|verbose|strict.*|no-.*|noEmit|ci|run|fix|check|silent|coverage)")


@dataclass
class Arguments:
    options: dict[str, list[str]] = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)


def parse_arguments(tool: str, words: list[str]) -> Arguments:
    known = " ".join(TOOLS[tool][1:]).split()
    valued = {name[:-1] for name in known if name.endswith("=")} | {*_FLOORS, *_CEILINGS}
    parsed, waiting = Arguments(), [word for word in reversed(words) if word not in ("--", "")]
    while waiting:
        word = waiting.pop()
        if not word.startswith("-"):
            parsed.targets += [] if word.startswith(("$", "{")) or word.isdigit() else [word]
            continue
        name, equals, value = word.partition("=")
        if name not in valued and name not in known and word[:2] in valued and tool == "pytest":
            name, value = word[:2], word[2:]
        elif not equals and waiting and not waiting[-1].startswith("-"):
            is_switch = name in known or _SWITCHES.fullmatch(name) or re.search(r"[/.]|^tests?$|^src$", waiting[-1])
            value = waiting.pop() if name in valued or not is_switch else ""
        parts = value.split(" and " if name in _EXPRESSIONS and " or " not in value else ",")
        parsed.options.setdefault(name, []).extend(part.strip() for part in parts)
    return parsed


def narrowed(tool: str, old: Arguments, new: Arguments) -> Iterator[tuple[str, bool]]:
    """Each clause says how the options got weaker, with whether that is certain. Targets are for the caller."""
    narrows, tightens = (names.replace("=", "").split() for names in TOOLS[tool][1:3])
    for name in (*narrows, *_RUNS_NOTHING):
        had = set(old.options.get(name, []))
        added = [value for value in new.options.get(name, []) if value not in had]
        if re.search("ignore|exclude|omit", name, re.IGNORECASE) and all(added):
            added = [value for value in uncovered(added, list(had)) if not is_not_source(value)]
        if added:
            yield f"now has {listed(f'{name} {value}'.strip() for value in added)}", True
    for name in tightens:
        has = set(new.options.get(name, []))
        if gone := [value for value in old.options.get(name, []) if value not in has]:
            is_respelled = name in ("--all", "--features") and {"--workspace", "--all-features"} & set(new.options)
            yield f"no longer has {listed(f'{name} {value}'.strip() for value in gone)}", not is_respelled
    for name in (*_FLOORS, *_CEILINGS):
        sign = 1 if name in _FLOORS else -1
        was, now = _number(old, name), _number(new, name)
        if was is not None and (now is None or now < 0 or sign * now < sign * was):
            yield f"has `{name}` " + ("removed" if now is None else f"moved from {was:g} to {now:g}"), True
    if tool == "pytest":
        had = set(old.options.get("-o", []))
        if overrides := [value for value in new.options.get("-o", []) if value not in had and _OVERRIDES.match(value)]:
            yield f"now overrides {listed(overrides)}", True
        if "error" in old.options.get("-W", []) and "error" not in new.options.get("-W", []):
            yield "no longer has `-W error`", True
    for name in (*_CONFIGS, "-p") if tool == "tsc" else _CONFIGS:
        if name not in narrows and name in new.options and new.options[name] != old.options.get(name):
            yield f"now reads its settings from {listed(new.options[name])}", False


def _number(arguments: Arguments, name: str) -> float | None:
    try:
        return float(arguments.options[name][-1])
    except (KeyError, ValueError):
        return None
