"""Picks the scripts of one package.json that make good checks."""

import re
from dataclasses import dataclass

from oracle_hook.commands.hazards import hazard_of
from oracle_hook.commands.scripts import is_placeholder, reached_scripts
from oracle_hook.detect.found import Kind

# Best first: a project that has a script for CI made it to run once and change nothing.
_CANDIDATES: dict[Kind, tuple[str, ...]] = {
    "tests": ("test:ci", "test-ci", "test:run", "test:once", "test", "test:unit", "tests"),
    "lint": ("lint:ci", "lint:check", "lint", "check:lint", "test:lint", "lint:js", "eslint"),
    "types": (
        *("typecheck", "type-check", "check-types", "check:types", "types:check", "test:types", "test:typecheck"),
        *("lint:types", "tsc"),
    ),
    "check": ("check",),
}
# Type checks go by too many names to list, and `types` may as well write declarations, so the command decides.
_ONLY_CHECKS_TYPES = re.compile(r"(vue-)?tsc\b[^;&|\n]{0,200} --noEmit(?! false)[^;&|\n]*")


@dataclass(frozen=True)
class Script:
    name: str
    reaches: frozenset[str]  # itself, and every script that it starts
    text: str  # the commands of all those
    obstacle: str | None


def choose_scripts(scripts: dict[str, str]) -> dict[Kind, Script]:
    chosen: dict[Kind, Script] = {}
    for kind, names in _CANDIDATES.items():
        real = [name for name in names if name in scripts and not is_placeholder(scripts[name])]
        if kind == "types":
            real += [name for name, command in scripts.items() if _ONLY_CHECKS_TYPES.fullmatch(command)]
        if options := [_follow(name, scripts) for name in real]:
            chosen[kind] = next((script for script in options if not script.obstacle), options[0])
    usable = {kind: script for kind, script in chosen.items() if not script.obstacle}
    if "check" in chosen and any(script.name in chosen["check"].reaches for script in usable.values()):
        del chosen["check"]  # a bundle of the others, which say more apart
    for kind, script in list(chosen.items()):
        others = (other for key, other in chosen.items() if key != kind and not other.obstacle)
        if any(script.name in other.reaches or script.text == other.text for other in others):
            del chosen[kind]
    return chosen


def _follow(name: str, scripts: dict[str, str]) -> Script:
    reached = reached_scripts(name, scripts)
    text = "\n".join(reached.values())
    return Script(name, frozenset(reached), text, hazard_of(text))
