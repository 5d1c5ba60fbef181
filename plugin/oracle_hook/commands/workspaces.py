"""Commands that start a script in each package of a JavaScript workspace, such as `pnpm -r test`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from itertools import pairwise
from typing import NamedTuple

from oracle_hook.commands.scripts import MANIFEST
from oracle_hook.folder import ProjectFiles, join, section
from oracle_hook.text import regex

_ALL_PACKAGES = {
    "pnpm": ("-r", "--recursive", "recursive"),
    "npm": ("--workspaces", "-ws", "--ws"),
    "yarn": ("workspaces",),
}
_SOME_PACKAGES = {
    "pnpm": ("--filter", "-F"),
    "bun": ("--filter", "-F"),
    "turbo": ("--filter", "-F"),
    "npm": ("--workspace", "-w"),
    "yarn": ("workspace",),
    "lerna": ("--scope",),
}
_TASK_RUNNERS = ("turbo", "lerna")  # these go to every package unless told otherwise
_PNPM_PACKAGES = regex(r"^packages:(.*(?:\n(?:[ \t#-].*)?)*)", re.MULTILINE)
_YAML_ITEM = regex(r"""(?:^\s*-|[\[,])\s*["']?([^\s"',\]]+)""", re.MULTILINE)
_DEEPEST = 3  # how many folders `**` may stand for
_TURBO = regex(r"((npx|bunx|(pnpm|yarn)( exec)?) )?(\S*/)?turbo(?= )")
# The options that neither choose packages in ways that we cannot follow, nor change what their scripts do.
_PLAIN_OPTION = regex(
    r"-[rsApt]|-ws|--(recursive|workspaces|ws|all|if-present|parallel|stream|silent|no-bail|force|no-daemon|no-cache)"
    r"|--(continue|(workspace-)?concurrency|output-logs|log-order|ui|cache-dir)(=.*)?|(--filter|-F|--workspace"
    r"|-w)(=.*)?"
)
_NOT_PLAIN_WORD = regex(r".*(\.\.\.|[\[{#]).*|exec|dlx|watch")


class FanOut(NamedTuple):
    scripts: list[tuple[str, str]]  # each package's folder, and a script of it
    turbo: list[str]  # the words that start turbo, if it is the one that runs them


def fan_out(files: ProjectFiles, cwd: str, words: Sequence[str]) -> FanOut | None:
    """The scripts that the words are sure to start. None unless they are a command of this kind."""
    launch = _TURBO.match(" ".join(words))
    turbo = launch[0].split() if launch else []
    if turbo:
        words = ["turbo", *words[len(turbo) :]]
    found = [(folder, command[-1]) for folder, command in package_commands(files, cwd, words)]
    if not found:
        return None
    options = [word for word in words if word.startswith("-")]
    is_plain = all(map(_PLAIN_OPTION.fullmatch, options)) and not any(map(_NOT_PLAIN_WORD.fullmatch, words))
    if not is_plain or words[0] == "lerna":  # lerna may run other tasks first
        return FanOut([], turbo)
    if not turbo:
        found = [(folder, name) for folder, name in found if not _has_arguments(words, name)]
    return FanOut(found, turbo)


def _has_arguments(words: Sequence[str], script: str) -> bool:
    rest = words[words.index(script) :]
    selecting = _SOME_PACKAGES.get(words[0], ())
    return any(not word.startswith("-") and previous not in selecting for previous, word in pairwise(rest))


def package_commands(files: ProjectFiles, cwd: str, words: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each package's folder, and a command for each of its scripts that the words start there."""
    program, rest = words[0], iter(words[1:])
    selectors, names = [], []
    for word in rest:
        option, _, value = word.partition("=")
        if option in _SOME_PACKAGES.get(program, ()):
            selectors.append(value or next(rest, ""))
        elif word == "--":
            break
        else:
            names.append(word)
    if not (selectors or program in _TASK_RUNNERS or set(names) & set(_ALL_PACKAGES.get(program, ()))):
        return
    for folder in package_folders(files, cwd):
        manifest = files.json(join(folder, MANIFEST))
        if is_selected(selectors, str(manifest.get("name")), posixpath.relpath(folder, cwd or ".")):
            yield from ((folder, ["npm", "run", name]) for name in names if name in section(manifest, "scripts"))


def package_folders(files: ProjectFiles, root: str) -> list[str]:
    listed = files.json(join(root, MANIFEST)).get("workspaces")
    if isinstance(listed, dict):
        listed = listed.get("packages")
    if block := _PNPM_PACKAGES.search(files.text(join(root, "pnpm-workspace.yaml"))):
        listed = _YAML_ITEM.findall(block[1])
    patterns = [str(each) for each in listed] if isinstance(listed, list) else []
    excluded = [join(root, each[1:].removesuffix("/**")) for each in patterns if each.startswith("!")]
    globs = {each.replace("**", "*" + "/*" * depth) for each in patterns for depth in range(_DEEPEST)}
    folders = {posixpath.dirname(path) for each in globs for path in files.glob(join(root, f"{each}/{MANIFEST}"))}
    return sorted(folder for folder in folders - {root} if not any(fnmatch(folder, each) for each in excluded))


def is_selected(selectors: Sequence[str], name: str, folder: str) -> bool:
    def matches(selector: str) -> bool:
        pattern = selector.strip("!.^{}/")
        return any(fnmatch(text, pattern) for text in (name, name.rpartition("/")[2], folder))

    if any(matches(each) for each in selectors if each.startswith("!")):
        return False
    wanted = [each for each in selectors if not each.startswith("!")]
    # One that goes by dependencies or by git's history may choose any package.
    return not wanted or any("..." in each or "[" in each or matches(each) for each in wanted)
