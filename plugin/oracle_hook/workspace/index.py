"""What `git status` passes over: submodules, and files that git was told not to look at. Only the index lists them."""

import os

from oracle_hook.store.paths import project_dir
from oracle_hook.store.records import Record, read_or_none, write_if_possible
from oracle_hook.workspace.git import Git
from oracle_hook.workspace.repository import Repository
from oracle_hook.workspace.tree import committed_id


def read_index(root: str, prefix: str, repository: Repository) -> Record:
    """`submodules`, `hidden` (path -> id) and `is_empty`, for one folder. Listing is slow, so the answer is kept."""
    cache_path = os.path.join(project_dir(root), "index.json")
    cache = read_or_none(cache_path) or {}
    try:
        status = os.stat(os.path.join(repository.git_dir, "index"))
    except FileNotFoundError:
        return _summary(b"", ())
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ino}"
    answer = cache.get(f"/{prefix}")
    if isinstance(answer, dict) and answer.get("stamp") == stamp:
        return answer
    listing = Git(os.path.join(root, prefix), "ls-files", "-z", "--stage", "-v").output()
    # A sparse checkout marks each file that it leaves out with S, and git clears the mark of one that appears.
    is_sparse = os.path.exists(os.path.join(repository.git_dir, "info/sparse-checkout"))
    answer = _summary(listing, (b"h", b"s") if is_sparse else (b"h", b"s", b"S")) | {"stamp": stamp}
    write_if_possible(cache_path, cache | {f"/{prefix}": answer})
    return answer


def _summary(listing: bytes, hidden_tags: tuple[bytes, ...]) -> Record:
    entries = b"\0" + listing
    hidden = [entry for tag in hidden_tags for entry in _starting_with(entries, tag + b" ")]
    return {
        "is_empty": not listing,
        "hidden": {path: committed_id(mode, object_id) for mode, object_id, path in hidden if mode != "160000"},
        "submodules": [path for mode, _, path in hidden + _starting_with(entries, b"H 160000") if mode == "160000"],
    }


def _starting_with(entries: bytes, opening: bytes) -> list[tuple[str, str, str]]:
    """Mode, id and path. Searches instead of splitting, since few of 100,000 entries match."""
    found = []
    end = 0
    while (start := entries.find(b"\0" + opening, end)) >= 0:
        end = entries.index(b"\0", start + 1)
        fields, _, path = os.fsdecode(entries[start + 1 : end]).partition("\t")
        _, mode, object_id, _ = fields.split(" ")
        found.append((mode, object_id, path))
    return found
