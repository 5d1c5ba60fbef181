"""Python trusts a `.pyc` whose source has the same size and second. An agent can edit faster than that."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def drop_stale_bytecode(root: Path, changed: Iterable[str]) -> None:
    for source in (root / path for path in changed if path.endswith(".py")):
        with suppress(OSError):
            for compiled in (source.parent / "__pycache__").glob(f"{glob.escape(source.stem)}.*.pyc"):
                if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
                    compiled.unlink()
