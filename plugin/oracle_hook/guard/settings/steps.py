"""Follows a check's command through make targets, package scripts and shell scripts, to the programs that it starts."""

import contextlib
import fnmatch
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from oracle_hook.guard.settings import recipes, shell
from oracle_hook.guard.settings.tools import is_launcher, program_of, recognise
from oracle_hook.guard.settings.tree import Tree, Unreadable, join, section

MAX_STEPS = 2000
_MAX_TEXTS = 600
_MAX_WORD = 4000
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]{0,200}))?\})")
_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".")
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p")
_OPTION_VARIABLES = {"pytest": "PYTEST_ADDOPTS", "go test": "GOFLAGS", "cargo clippy": "RUSTFLAGS"}
_BUILTINS = (
    "echo printf true false : exit return set cd export local readonly [ [[ test mkdir rm cat tee sleep trap shift"
)


@dataclass(frozen=True)
class Place:
    files: tuple[str, ...]  # those that lead to the command, outermost first
    cwd: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    is_ignored: bool = False  # its failure does not fail the check
    is_in_branch: bool = False


@dataclass(frozen=True)
class Step:
    words: tuple[str, ...]
    place: Place
    tool: str | None = None  # a key of TOOLS
    arguments: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.tool or program_of(self.words[0])

    @property
    def does_work(self) -> bool:
        return self.name not in _BUILTINS.split()


class Follower:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._texts = 0
        self.steps: list[Step] = []
        self.unread: set[str] = set()
        self.is_cut_short = False

    def follow(self, text: str, place: Place) -> None:
        self._texts += 1
        if self._texts > _MAX_TEXTS or len(place.files) > 10:
            self.is_cut_short = True
            return
        cwd, env = place.cwd, dict(place.env)
        commands = shell.parse(text)
        self.is_cut_short |= len(commands) + len(self.steps) > MAX_STEPS
        for command in commands[: max(MAX_STEPS - len(self.steps), 0)]:
            words = [part for word in command.words for part in _expand(word, env)]
            words = words[1:] if words[:1] in (["export"], ["env"], ["cross-env"], ["exec"]) else words
            count = next((index for index, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
            own = {name: value for name, _, value in (word.partition("=") for word in words[:count])}
            if not (words := words[count:]):
                env |= own
            elif words[0] == "cd" and len(words) == 2 and not re.search("[$`]", words[1]):
                cwd = join(cwd, words[1])
            else:
                is_ignored, is_in_branch = (
                    place.is_ignored or command.is_ignored,
                    place.is_in_branch or command.is_in_branch,
                )
                self._start(words, Place(place.files, cwd, env | own, is_ignored, is_in_branch))

    def _start(self, words: list[str], place: Place) -> None:
        try:
            if self._make(words, place) or self._package_script(words, place) or self._shell_script(words, place):
                return
            if "tox" in words[:3] and (is_launcher(words[0]) or words[0] == "tox"):
                self._tox(place)
        except Unreadable as error:
            self.unread.add(error.path)
        tool, arguments = recognise(words) or (None, words[1:])
        extra = shell.words_of(place.env.get(_OPTION_VARIABLES.get(tool or "", ""), ""))
        self.steps.append(Step(tuple(words), place, tool, (*arguments, *extra)))

    def _make(self, words: list[str], place: Place) -> bool:
        if program_of(words[0]) not in ("make", "gmake"):
            return False
        options = dict(pairwise(words))
        cwd = join(place.cwd, options.get("-C", ""))
        names = [options["-f"]] if "-f" in options else recipes.NAMES
        path = next((join(cwd, name) for name in names if self._tree.has(join(cwd, name))), None)
        if path is None:
            return False
        named = {options.get("-C"), options.get("-f")}
        targets = [word for word in words[1:] if word not in named and not re.search(r"^-|=|^\d+$", word)]
        assignments = [word for word in words[1:] if _ASSIGNMENT.match(word)]
        makefile = recipes.Recipes("\n".join([self._tree.text(path), *assignments]))
        env = {**place.env, **makefile.environment}
        overlooks = place.is_ignored or bool({"-i", "--ignore-errors", "-n", "--dry-run"} & set(words))
        lines = makefile.lines(targets)
        for line, is_overlooked in lines:
            self.follow(line, Place((*place.files, path), cwd, env, overlooks or is_overlooked))
        return bool(lines)

    def _package_script(self, words: list[str], place: Place) -> bool:
        if words[0] not in _SCRIPT_RUNNERS:
            return False
        path = join(place.cwd, "package.json")
        scripts = section(self._tree.json(path), "scripts")
        wanted = [word for word in words[1:] if word[:1] != "-" and word not in ("run", "run-script")]
        if words[0] in _SCRIPT_RUNNERS[4:]:
            names, extra = [name for word in wanted[:20] for name in fnmatch.filter(scripts, word)], []
        else:
            names = wanted[:1]
            extra = words[words.index(names[0]) + 1 :] if names else []
            if words[0] == "npm":
                extra = extra[extra.index("--") + 1 :] if "--" in extra else []
        if {"-r", "--recursive", "--workspaces", "-ws", "--filter", "--prefix", "-w"} & set(words):
            return False
        names = [name for name in names if name in scripts]
        inside = replace(place, files=(*place.files, path))
        for name in names:
            for script, more in ((f"pre{name}", []), (name, extra), (f"post{name}", [])):
                if isinstance(scripts.get(script), str):
                    self.follow(f"{scripts[script]} {shlex.join(more)}", inside)
        return bool(names)

    def _shell_script(self, words: list[str], place: Place) -> bool:
        has_shell = program_of(words[0]) in _SHELLS
        rest = [word for word in words[1:] if not word.startswith("-")] if has_shell else words
        prelude = "set -e\n" if has_shell and "-e" in words else ""
        if has_shell and "-c" in words and rest:
            self.follow(prelude + rest[0], place)
            return True
        if not rest or not (has_shell or "/" in rest[0]) or not self._tree.has(path := join(place.cwd, rest[0])):
            return False
        if not (has_shell or path.endswith(".sh") or re.match(rb"#!.{0,80}sh\b", self._tree.data(path) or b"")):
            return False
        passed = shlex.join(words[words.index(rest[0]) + 1 :])[:_MAX_WORD]
        text = self._tree.text(path).replace('"$@"', passed, 20)
        self.follow(prelude + text, replace(place, files=(*place.files, path)))
        return True

    def _tox(self, place: Place) -> None:
        path = join(place.cwd, "tox.ini")
        with contextlib.suppress(Unreadable):
            for line in str(section(self._tree.ini(path), "testenv").get("commands") or "").split("\n"):
                inside = Place((*place.files, path), place.cwd, place.env, place.is_ignored or line.startswith("-"))
                self.follow(re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line.lstrip("- ")), inside)


def _expand(word: str, env: Mapping[str, str]) -> list[str]:
    text = _VARIABLE.sub(lambda match: env.get(match[1] or match[2], match[3] or match[0]), word[:_MAX_WORD])
    return text[:_MAX_WORD].split() if text != word and word.startswith("$") else [text[:_MAX_WORD]]
