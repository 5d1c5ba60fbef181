"""Rewords one command of CI as the plain commands that it stands for, less what cannot be known before it runs."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import dropwhile, pairwise, product, takewhile

from oracle_hook.commands import shell
from oracle_hook.commands.launchers import split_launcher
from oracle_hook.languages.project import Unquoted
from oracle_hook.linters import checker_of
from oracle_hook.runners import runner_started_by
from oracle_hook.text import regex

NOT_KNOWN = regex(r"\$(?![/|)]|$)")  # a pattern may end in one
_SEVERAL_TASKS = regex(
    r"(?:bundle exec )?(?:\S*/)?(?:rails|rake)(?: [a-z][\w:]*){2,}|make(?: [a-z][\w-]*){3,}"
    r"|make (?!build|all|clean|compile)[a-z][\w-]* [a-z][\w-]*"
)
_AS_ROOT = regex(r"sudo|-E|--preserve-env\S*|env|\w+=.*")
_NAMES_OUTPUT = regex(r"-[ncpsm]|--(?:names|prefix(?:-colors)?|success|max-processes)")
_SCRIPT_SHORTHAND = regex(r"^(npm|pnpm|yarn|bun):")
# Other spellings of commands that are known.
_SPELLINGS = (
    (re.compile(r"go (?:tool|run) \S*gotestsum\S*"), ["gotestsum"]),
    (re.compile(r"npm t"), ["npm", "test"]),
    (re.compile(r"gnpm"), ["pnpm"]),
    (re.compile(r"php[\d.]+"), ["php"]),
    (re.compile(r"(?:\S*/)?(?:richgo test|gotest)"), ["go", "test"]),
)
_CHOSEN_BY_VARIABLES = (("tox", "TOXENV", ("-e",)), ("nox", "NOXSESSION", ("-s", "--session")))
_TASK_NAME = regex(r"[a-z][\w:#-]*")
_MORE_ARGUMENTS = regex(r"(?:\w+=)?\$\{?(?:[@*]|\w*(?:ARGS|FLAGS|OPTS|OPTIONS))\}?", re.IGNORECASE)
_TAKES_OPTIONS = regex(r"--?(?:(?:ld|gc|asm)flags|tags|timeout|count|parallel|shuffle|o)")
runner_of_words = lru_cache(maxsize=1000)(runner_started_by)  # jobs repeat each other


def as_usually_spelled(words: Sequence[str]) -> Sequence[str]:
    if words[0] == "sudo":  # a suite may need it on CI's machine, but is never given it here
        plain = tuple(dropwhile(_AS_ROOT.fullmatch, words))
        return plain if plain and runner_of_words(plain) else words
    if list(words[:2]) == ["go", "fmt"] and set(words[2:]) <= {".", "./...", "$(go list ./...)"}:
        return ["gofmt", "-w", "."]
    if words[0] == "pnpm" and words[1:2] in (["-w"], ["--workspace-root"]):  # CI starts there anyway
        words = ["pnpm", *words[2:]]
    for (pattern, usual), length in product(_SPELLINGS, (1, 2, 3)):
        if pattern.fullmatch(" ".join(words[:length])):
            words = [*usual, *words[length:]]
    return _as_go_test(words) if posixpath.basename(words[0]) == "gotestsum" else words


def with_chosen_tasks(words: Sequence[str], env: Mapping[str, str]) -> Sequence[str]:
    """A variable may stand in for the option that chooses a task runner's tasks."""
    for runner, variable, options in _CHOSEN_BY_VARIABLES:
        is_chosen = any(word.startswith(options) for word in words)
        is_known = bool(env.get(variable)) and "$" not in env[variable]
        if is_known and not is_chosen and split_launcher(words)[1][0] == runner:
            end = words.index("--") if "--" in words else len(words)
            return [*words[:end], options[0], env[variable], *words[end:]]
    return words


def _as_go_test(words: Sequence[str]) -> Sequence[str]:
    """gotestsum only prints the results of `go test` in another way."""
    own = [part for word in takewhile("--".__ne__, words) for part in word.split("=", 1)]
    arguments = [word for word in dropwhile("--".__ne__, words) if word != "-json"][1:]
    if "--raw-command" in own:  # it is then given the whole command
        return arguments if arguments[1:] else words
    if not {"tool", "--version", "--help", "--watch"}.isdisjoint(own):
        return words
    packages = [package for option, value in pairwise(own) if option == "--packages" for package in value.split()]
    if not packages and not any(word.startswith((".", "$")) for word in arguments):
        packages = ["./..."]
    return ["go", "test", *arguments, *packages]


def one_for_each_task(words: list[str]) -> list[list[str]]:
    """`rails db:test:prepare test test:system` is three commands. `concurrently` and turbo are given several too."""
    if words[0] == "concurrently":
        given = [word for before, word in pairwise(words) if not (word[:1] == "-" or _NAMES_OUTPUT.fullmatch(before))]
        texts = [_SCRIPT_SHORTHAND.sub("run-s " if "*" in word else r"\1 run ", word) for word in given]
        return [shell.simple_words(text) or ["sh", "-c", text] for text in texts]
    if "turbo" in words[:3] and split_launcher(words)[1][0] == "turbo":
        start = words.index("turbo") + 1
        start += words[start : start + 1] == ["run"]
        names = list(takewhile(_TASK_NAME.fullmatch, words[start:]))
        if names[1:] and names[0] not in ("watch", "prune", "gen"):
            return [[*words[:start], name, *words[start + len(names) :]] for name in names]
    if not _SEVERAL_TASKS.fullmatch(" ".join(words)):
        return [words]
    start = len(words) - len(split_launcher(words)[1]) + 1
    return [[*words[:start], task] for task in words[start:]]


def without_unknown(words: Sequence[str]) -> list[str]:
    """Less the options whose values are not known, and what only passes more of them on."""
    program = words[0]
    kept = [posixpath.basename(program) if "$" in program and not isinstance(program, Unquoted) else program]
    kept[0] = kept[0] or program
    for word in words[1:]:
        if isinstance(word, Unquoted) or not NOT_KNOWN.search(word):
            kept.append(word)
        elif _TAKES_OPTIONS.fullmatch(kept[-1]):
            kept.pop()
        elif word.startswith(("-", "+")) or _MORE_ARGUMENTS.fullmatch(word):
            continue
        elif re.fullmatch(r"--[\w-]+|-[jnp]", kept[-1]) and kept[1:] and not checker_of(kept):
            kept.pop()
        else:
            kept.append(word)
    return kept
