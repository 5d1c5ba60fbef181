"""Picks the scripts of one package.json that make good checks."""

import fnmatch
import re
from dataclasses import dataclass

from oracle_hook.detect.found import Kind
from oracle_hook.detect.hazards import hazard_of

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
_RUNS_SCRIPTS = re.compile(r"\b(npm|pnpm|yarn|bun|node --run|npm-run-all2?|run-s|run-p|concurrently)\b([^;&|\n]*)")
# Type checks go by too many names to list, and `types` may as well write declarations, so the command decides.
_ONLY_CHECKS_TYPES = re.compile(r"(vue-)?tsc\b[^;&|\n]{0,200} --noEmit(?! false)[^;&|\n]*")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_DOES_NOTHING = re.compile(r"echo\b[^|]*|exit \d+|true|:|")


@dataclass(frozen=True)
class Script:
    name: str
    reaches: frozenset[str]  # itself, and every script that it starts
    text: str  # the commands of all those
    obstacle: str | None


def choose_scripts(scripts: dict[str, str]) -> dict[Kind, Script]:
    chosen: dict[Kind, Script] = {}
    for kind, names in _CANDIDATES.items():
        real = [name for name in names if name in scripts and not _is_placeholder(scripts[name])]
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


def _is_placeholder(command: str) -> bool:
    return all(_DOES_NOTHING.fullmatch(step.strip()) for step in re.split("&&|;", _QUOTED.sub("", command)))


def _follow(name: str, scripts: dict[str, str]) -> Script:
    reached, waiting = {}, [name]
    while waiting:
        current = waiting.pop()
        if current in scripts and current not in reached:
            reached[current] = scripts[current]
            waiting += [f"pre{current}", f"post{current}", *_started_by(scripts[current], scripts)]
    text = "\n".join(reached.values())
    return Script(name, frozenset(reached), text, hazard_of(text))


def _started_by(command: str, scripts: dict[str, str]) -> list[str]:
    names = []
    for _, arguments in _RUNS_SCRIPTS.findall(command):
        for word in arguments.split():
            word = re.sub(r"^(npm|pnpm|yarn|bun):", "", word.strip("\"'"))
            if word.startswith("/") and word.endswith("/"):  # pnpm's regular expression, as a wildcard
                word = f"*{word[1:-1]}*".replace("*^", "").replace("$*", "").replace(".*", "*").replace(".+", "*")
            names += fnmatch.filter(scripts, word) if "*" in word else [word]
    return names
