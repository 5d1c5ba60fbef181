"""Takes a command apart into the words that only start a program, and that program with its arguments."""

from collections.abc import Sequence

from oracle_hook.commands.resolve import is_launcher
from oracle_hook.text import regex

_FILLER = regex(r"run|exec|tool|dlx|x|workspace|-.*|\d\w*|\+?\w+=.*")
_VALUED = {
    *("--with", "--with-editable", "--with-requirements", "--from", "--group", "--only-group", "--no-group", "--extra"),
    *("--python", "-p", "--package", "--project", "--resolution", "--env-file", "--spec", "--source", "--rcfile"),
    *("--omit", "--include", "--data-file", "-X", "-W", "-d", "-e", "--server-args", "--filter", "-F", "--workspace"),
    "workspace",
}
# By program, the options that only make it work in another folder.
_ENTERING = {
    "uv": ("--directory",),
    "poetry": ("--directory", "-C"),
    "go": ("-C",),
    "npm": ("--prefix",),
    "pnpm": ("--dir", "-C", "--prefix"),
    "yarn": ("--cwd",),
    "bun": ("--cwd",),
    "composer": ("--working-dir", "-d"),
}


def split_launcher(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """`uv run --group test` and `pytest -q`. The first part is empty where nothing else is started."""
    if is_launcher(words[0]):
        start = words.index("--") if words[0] == "dotenv" and "--" in words else 1
        for index, word in enumerate(words[start:], start):
            if not (is_launcher(word) or _FILLER.fullmatch(word) or words[index - 1] in _VALUED):
                return words[:index], words[index:]
    return [], words


def entered_folder(words: Sequence[str]) -> tuple[str, list[str]]:
    """The folder that a package manager is told to work in, and the command as it would be typed there."""
    for index, word in enumerate(words[:6]):
        option, equals, value = word.partition("=")
        if option in _ENTERING.get(words[0], ()) and (equals or words[index + 1 :]):
            return value or words[index + 1], [*words[:index], *words[index + (1 if equals else 2) :]]
    return "", list(words)
