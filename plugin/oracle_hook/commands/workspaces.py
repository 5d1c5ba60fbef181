"""Commands that start a script in each package of a JavaScript workspace, such as `pnpm -r test`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch

from oracle_hook.commands.scripts import MANIFEST
from oracle_hook.folder import ProjectFiles, join, section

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
_PNPM_PACKAGES = re.compile(r"^packages:(.*(?:\n(?:[ \t#-].*)?)*)", re.MULTILINE)
_YAML_ITEM = re.compile(r"""(?:^\s*-|[\[,])\s*["']?([^\s"',\]]+)""", re.MULTILINE)
_DEEPEST = 3  # how many folders `**` may stand for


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
    for folder in _packages(files, cwd):
        manifest = files.json(join(folder, MANIFEST))
        if _is_selected(selectors, str(manifest.get("name")), posixpath.relpath(folder, cwd or ".")):
            yield from ((folder, ["npm", "run", name]) for name in names if name in section(manifest, "scripts"))


def _packages(files: ProjectFiles, root: str) -> list[str]:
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


def _is_selected(selectors: Sequence[str], name: str, folder: str) -> bool:
    def matches(selector: str) -> bool:
        pattern = selector.strip("!.^{}/")
        return any(fnmatch(text, pattern) for text in (name, name.rpartition("/")[2], folder))

    if any(matches(each) for each in selectors if each.startswith("!")):
        return False
    wanted = [each for each in selectors if not each.startswith("!")]
    # One that goes by dependencies or by git's history may choose any package.
    return not wanted or any("..." in each or "[" in each or matches(each) for each in wanted)
