"""Python trusts a `.pyc` whose source has the same size and second. An agent can edit faster than that."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path


def drop_stale_bytecode(root: Path, changed: Iterable[str]) -> None:
    modules: dict[str, set[str]] = defaultdict(set)
    for path in changed:
        if path.endswith(".py"):
            folder, _, name = path.rpartition("/")
            modules[folder].add(name.removesuffix(".py"))
    for folder, names in modules.items():
        with suppress(OSError):
            for compiled in list(os.scandir(root / folder / "__pycache__")):
                # Both the module's name and the tag after it may have dots.
                starts = accumulate(compiled.name.split("."), "{}.{}".format)
                for name in names.intersection(starts) if compiled.name.endswith(".pyc") else ():
                    _drop_if_stale(compiled, root / folder / f"{name}.py")


def _drop_if_stale(compiled: os.DirEntry[str], source: Path) -> None:
    with suppress(OSError):
        if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
            os.unlink(compiled)
