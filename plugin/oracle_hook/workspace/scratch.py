"""A temporary folder for a command that is not trusted to leave it tidy."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oracle_hook.process.capture import capture

_REMOVAL_SECONDS = 600


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="oracle-hook-")).resolve()
    try:
        yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    """The command may have left folders that are read-only, as Go's module cache is, or too deep for `shutil`."""
    remove = ["rm", "-rf", str(folder)]
    if capture(remove, timeout=_REMOVAL_SECONDS).exit_code:
        capture(["chmod", "-R", "u+rwX", str(folder)], timeout=_REMOVAL_SECONDS)
        capture(remove, timeout=_REMOVAL_SECONDS)
