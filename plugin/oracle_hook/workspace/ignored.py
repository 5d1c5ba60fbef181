"""The files that a turn wrote, and that git ignores only by a rule from the same turn. They are still its work."""

import os
from contextlib import suppress
from functools import cache

from oracle_hook.workspace import kinds
from oracle_hook.workspace.contents import ask_with_input
from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.snapshot import has_changed_since

_MOST_FILES = 50  # a folder with more is a build's output, or installed


def newly_ignored(folder: str, top: str, entries: list[str], since: float, old_head: str | None) -> list[str]:
    """`entries` are the files and folders under `folder` that a rule matches. The rules' files are named from `top`."""

    @cache
    def committed_rules(source: str) -> list[str]:
        with suppress(GitFailed):
            if old_head:
                rules = os.fsdecode(Git(top, "cat-file", "blob", f"{old_head}:{source}").output())
                return [line.strip() for line in rules.split("\n")]
        return []

    asked = [f"./{path}" for path in entries if not (kinds.is_in_tool_folder(path) or kinds.is_bookkeeping(path))]
    found = []
    with suppress(GitFailed):
        words = ("--no-literal-pathspecs", "check-ignore", "-v", "-z", "--stdin")
        fields = os.fsdecode(ask_with_input(folder, words, "".join(f"{path}\0" for path in asked))).split("\0")
        for source, rule, path in zip(fields[::4], fields[2::4], fields[3::4], strict=False):
            if has_changed_since(os.path.join(top, source), since) and rule not in committed_rules(source):
                found += _files_of(folder, path.removeprefix("./"))
    return [
        path for path in found if has_changed_since(os.path.join(folder, path), since) and not _is_a_tools(folder, path)
    ]


def _files_of(folder: str, entry: str) -> list[str]:
    if not entry.endswith("/"):
        return [entry]
    files: list[str] = []
    for parent, folders, names in os.walk(os.path.join(folder, entry)):
        if ".git" in (*folders, *names) or not set(names).isdisjoint(kinds.TOOL_FOLDER_MARKS):
            folders.clear()
            continue
        folders[:] = set(folders) - kinds.TOOL_FOLDERS
        files += [os.path.relpath(os.path.join(parent, name), folder) for name in names]
        if len(files) > _MOST_FILES:
            return []
    return files


def _is_a_tools(folder: str, path: str) -> bool:
    """A cache or a virtual environment may ignore itself, and git then names the entries inside it."""
    parts = path.split("/")
    parents = [os.path.join(folder, *parts[:depth]) for depth in range(1, len(parts))]
    return any(os.path.exists(f"{parent}/{mark}") for parent in parents for mark in kinds.TOOL_FOLDER_MARKS)
