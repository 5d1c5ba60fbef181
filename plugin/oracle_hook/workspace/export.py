"""Reads a git tree's exact bytes. `git archive` and a checkout would obey the tree's own attributes and filters."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from oracle_hook.errors import Refusal
from oracle_hook.workspace.repo import Repo

MAX_FILES = 200_000
MAX_BYTES = 2 << 30
_LINK, _SUBMODULE = "120000", "160000"


class Entry(NamedTuple):
    mode: str
    object_id: str
    size: int
    path: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


def list_tree(repo: Repo, tree: str, *paths: str) -> dict[str, Entry]:
    entries = {}
    for line in repo.git("ls-tree", "-r", "-l", "-z", "--full-tree", tree, "--", *paths).text.split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        mode, _, object_id, size = facts.split()
        entries[path] = Entry(mode, object_id, int(size) if size.isdecimal() else 0, path)
    return entries


def read_entry(repo: Repo, entry: Entry) -> bytes:
    return repo.git("cat-file", "blob", entry.object_id).output


@contextmanager
def exported(repo: Repo, tree: str) -> Iterator[Path]:
    """A scratch copy. A submodule is an empty folder in it."""
    # Links last, so that nothing is ever written through one.
    entries = sorted(list_tree(repo, tree).values(), key=lambda entry: entry.mode == _LINK)
    if len(entries) > MAX_FILES or sum(entry.size for entry in entries) > MAX_BYTES:
        raise Refusal(
            "tree_too_large", f"The tree is over the limit of {MAX_FILES:,} files or 2 GiB; ignore what is generated."
        )
    folder = Path(tempfile.mkdtemp(prefix="oracle-hook-")).resolve()
    try:
        try:
            _fill(repo, entries, folder / "work")
        except OSError as error:
            message = f"The tree cannot be copied ({error}); rename that path, or set TMPDIR to a folder with room."
            raise Refusal("tree_invalid", message) from None
        yield folder / "work"
    finally:
        _remove(folder)


def _fill(repo: Repo, entries: list[Entry], folder: Path) -> None:
    folder.mkdir()
    for entry in entries:
        if not {"", ".", "..", ".git"}.isdisjoint(entry.path.lower().split("/")):
            raise Refusal(
                "tree_invalid", f"The tree has the path {entry.path!r}, which git itself would refuse; remove it."
            )
        (folder / entry.path if entry.mode == _SUBMODULE else (folder / entry.path).parent).mkdir(
            parents=True, exist_ok=True
        )
    blobs = [entry for entry in entries if entry.mode != _SUBMODULE]
    with tempfile.TemporaryFile() as batch:
        repo.git(
            "cat-file", "--batch", stdin="".join(f"{entry.object_id}\n" for entry in blobs).encode(), output=batch.write
        )
        batch.seek(0)
        for entry in blobs:
            if batch.readline().split()[1] != b"blob":
                raise Refusal("git_failed", f"git lacks the content of {entry.path}; fetch it, and try again.")
            if entry.mode == _LINK:
                os.symlink(batch.read(entry.size), os.fsencode(folder / entry.path))
            else:
                with open(folder / entry.path, "xb") as file:
                    for start in range(0, entry.size, 1 << 20):
                        file.write(batch.read(min(1 << 20, entry.size - start)))
                    os.fchmod(file.fileno(), 0o755 if entry.mode == "100755" else 0o644)
            batch.read(1)


def _remove(folder: Path) -> None:
    """Also what the command made read-only, as Go does with its module cache."""
    for parent, names, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
