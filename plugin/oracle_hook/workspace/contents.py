"""Lists a project's files, and reads them as they are now or as they were in a snapshot."""

import os
import stat
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from os import fsdecode

from oracle_hook.workspace.compare import Differences
from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.locate import find_worktree
from oracle_hook.workspace.snapshot import MAX_FILE_BYTES, Copies, Snapshot

MAX_TOTAL_BYTES = 128 << 20
_MOST_FILES_TO_CONVERT = 200


def list_files(root: str, tree: Snapshot | None) -> set[str]:
    """Those that git tracks, and the others that `tree` holds. Some may have been deleted."""
    files = set(tree.files if tree else ())
    with suppress(GitFailed):
        files.update(fsdecode(Git(root, "ls-files", "-z").output()).split("\0")[:-1])
    return files


def read_now(root: str, path: str) -> bytes | None:
    """None for what is absent, unreadable, not a plain file, or over the limit."""
    with suppress(OSError, ValueError):
        status = os.stat(full := os.path.join(root, path))
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES:
            with open(full, "rb") as file:
                return file.read()
    return None


def read_earlier(root: str, tree: Snapshot, wanted: Differences, copies: Copies) -> dict[str, bytes]:
    """By path, from our copies or from git. What neither has is left out."""
    found = {}
    ask_git: dict[str, dict[str, str]] = defaultdict(dict)
    innermost_first = sorted(tree.heads, key=len, reverse=True)
    for path, content_id in wanted.items():
        if (data := copies.read(content_id)) is not None:
            found[path] = data
        else:
            ask_git[next(filter(path.startswith, innermost_first), "")][path] = content_id.removesuffix("x")
    for prefix, object_ids in ask_git.items():
        with suppress(GitFailed):
            blobs = _read_blobs(os.path.join(root, prefix), object_ids.values())
            found |= {path: blobs[object_id] for path, object_id in object_ids.items() if object_id in blobs}
            if not prefix:  # a nested repository's filters never run
                for path in _converted(root, found.keys() & object_ids.keys())[:_MOST_FILES_TO_CONVERT]:
                    del found[path]  # if the filter fails, the content is unknown
                    found[path] = Git(
                        root, "cat-file", "--filters", f"--path={_from_top(root, path)}", object_ids[path]
                    ).output()
    return found


def _converted(root: str, paths: Iterable[str]) -> list[str]:
    """Those that git stores in another form than the work tree has."""
    words = ("check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding")
    fields = fsdecode(ask_with_input(root, words, "".join(f"{path}\0" for path in paths))).split("\0")
    values = zip(fields[::3], fields[2::3], strict=False)
    return sorted({path for path, value in values if value not in ("unspecified", "unset", "lfs")})


def _from_top(root: str, path: str) -> str:
    worktree = find_worktree(root)
    return os.path.relpath(os.path.join(root, path), worktree.top if worktree else root)


def _read_blobs(folder: str, object_ids: Iterable[str]) -> dict[str, bytes]:
    sizes, room = {}, MAX_TOTAL_BYTES
    for line in _cat_file(folder, "--batch-check", dict.fromkeys(object_ids)).decode().splitlines():
        object_id, *facts = line.split()
        if facts[0] == "blob" and int(facts[1]) <= min(MAX_FILE_BYTES, room):
            sizes[object_id] = int(facts[1])
            room -= sizes[object_id]
    output, position, blobs = _cat_file(folder, "--batch", sizes), 0, {}
    for object_id, size in sizes.items():
        start = output.index(b"\n", position) + 1
        blobs[object_id], position = output[start : start + size], start + size + 1
    return blobs


def _cat_file(folder: str, mode: str, object_ids: Iterable[str]) -> bytes:
    return ask_with_input(folder, ("cat-file", mode), "".join(f"{object_id}\n" for object_id in object_ids))


def ask_with_input(folder: str, words: Sequence[str], text: str) -> bytes:
    if not text:
        return b""
    with tempfile.NamedTemporaryFile() as questions:
        questions.write(os.fsencode(text))
        questions.flush()
        return Git(folder, *words, stdin=questions.name).output()
