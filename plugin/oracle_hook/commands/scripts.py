"""The one reader of package scripts: those in a package.json, and the commands that start them."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from oracle_hook.commands import shell
from oracle_hook.folder import Folder, ProjectFiles, UnreadableFile, join, section

MANIFEST = "package.json"
_MANAGERS = ("npm", "pnpm", "yarn", "bun", "jlpm")
_BUNDLERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p")  # each of their words names scripts
SCRIPT_RUNNERS = (*_MANAGERS, *_BUNDLERS, "nr")
_NODE_RUN = ["node", "--run"]
_OTHER_PACKAGES = {"-r", "--recursive", "--workspaces", "-ws", "--filter", "--prefix", "-w"}
_CHOOSES_PACKAGES = {"--workspace", "--filter", "-F"}  # unless the script is given them
_BUNS_OWN = ("test", "build")  # a script of such a name needs `bun run`

# A script's name, and the arguments that it is given.
ScriptCall = tuple[str, Sequence[str]]


def read_scripts(files: ProjectFiles, folder: str = "") -> dict[str, str]:
    written = section(files.json(join(folder, MANIFEST)), "scripts")
    return {name: text for name, text in written.items() if isinstance(text, str)}


def may_start_script(words: Sequence[str]) -> bool:
    return words[0] in SCRIPT_RUNNERS or list(words[:2]) == _NODE_RUN


def script_calls(words: Sequence[str], scripts: Mapping[str, str]) -> list[ScriptCall]:
    """The scripts of this package that a script runner's command starts, in order, with their `pre` and `post`."""
    wanted = [word for word in words[1:] if not word.startswith("-") and word not in ("run", "run-script")]
    if not wanted or not _OTHER_PACKAGES.isdisjoint(words):
        return []
    own = takewhile("--".__ne__, words) if words[0] == "npm" else words[: words.index(wanted[0])]
    if any(word.partition("=")[0] in _CHOOSES_PACKAGES for word in own):
        return []
    if words[0] == "bun" and wanted[0] in _BUNS_OWN and "run" not in words:
        return []
    arguments = words[words.index(wanted[0]) + 1 :]
    if words[0] in _BUNDLERS:
        arguments = []
    else:
        wanted = wanted[:1]
    if words[0] in ("npm", "node"):  # they keep the options before `--` for themselves
        arguments = arguments[arguments.index("--") + 1 :] if "--" in arguments else []
    calls: list[ScriptCall] = []
    for word in wanted[:20]:
        for name in _named_by(word, scripts):
            calls += [(f"pre{name}", []), (name, arguments), (f"post{name}", [])]
    if words[0] == "node":  # it runs no `pre` or `post` script
        calls = calls[1:2]
    return [(name, given) for name, given in calls if name in scripts]


def script_words(words: Sequence[str], cwd: Path) -> list[str] | None:
    """What a command such as `npm test` runs, when that is one program and the package manager is given no option."""
    if len(words) == 3 and list(words[:2]) == ["deno", "task"]:
        return _deno_task_words(words[2], cwd)
    rest = [word for word in words[1:] if word not in ("run", "--run", "--silent", "-s")]
    if not rest or words[0] in _BUNDLERS or not may_start_script(words) or rest[1:2] not in ([], ["--"]):
        return None
    try:
        scripts = read_scripts(Folder(cwd))
    except UnreadableFile:
        return None
    if script_calls(words[: words.index(rest[0]) + 1], scripts) != [(rest[0], [])]:
        return None
    script = shell.simple_words(scripts[rest[0]])
    if script and "--" in words:
        return [*script, *words[words.index("--") + 1 :]]
    return script


def _deno_task_words(name: str, cwd: Path) -> list[str] | None:
    folder = Folder(cwd)
    try:
        task = section(folder.jsonc(folder.first_of("deno.json") or "deno.jsonc"), "tasks").get(name)
    except UnreadableFile:
        return None
    command = section(task).get("command", task)
    if not isinstance(command, str) or section(task).get("dependencies"):
        return None
    return shell.simple_words(command)


def reached_scripts(name: str, scripts: Mapping[str, str]) -> dict[str, str]:
    """The script, and every other that it may start. In doubt, a script counts as reached."""
    reached, waiting = {}, [name]
    while waiting:
        current = waiting.pop()
        if current in scripts and current not in reached:
            reached[current] = scripts[current]
            waiting += [f"pre{current}", f"post{current}"]
            for command in shell.parse(scripts[current]):
                waiting += _mentioned_scripts(command.words, scripts)
    return reached


def is_placeholder(script: str) -> bool:
    """Whether the script only talks, as the one that `npm init` writes does."""
    return all(command.words[0] in ("echo", "exit", "true", ":") for command in shell.parse(script))


def _mentioned_scripts(words: Sequence[str], scripts: Mapping[str, str]) -> list[str]:
    """Those named anywhere after a script runner, also inside quotes, as `concurrently` takes them."""
    names, is_after_runner = [], False
    for word in " ".join(words).split():
        if is_after_runner:
            names += _named_by(re.sub(r"^(npm|pnpm|yarn|bun):", "", word), scripts)
        is_after_runner |= word.rpartition("/")[2] in (*SCRIPT_RUNNERS, "concurrently", "--run")
    return names


def _named_by(word: str, scripts: Mapping[str, str]) -> list[str]:
    if word in scripts:
        return [word]
    if word.startswith("/") and word.endswith("/"):  # pnpm's regular expression, as wildcards
        if group := re.fullmatch(r"([^()]*)\((?:\?:)?([^()]{1,200})\)([^()]*)", word):
            return [name for each in group[2].split("|") for name in _named_by(group[1] + each + group[3], scripts)]
        word = f"*{word[1:-1]}*".replace("*^", "").replace("$*", "").replace(".*", "*").replace(".+", "*")
    return fnmatch.filter(scripts, word) if "*" in word or word in scripts else []
