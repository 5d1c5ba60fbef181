"""Records where this tool is installed, for `meta-judge.sh`, whose PATH may not hold it.

The file has three lines, so that a shell reads it without starting a program: the format version, the interpreter,
and `launch.py`.
"""

import os
import sys

from oracle_hook.assets import PACKAGE
from oracle_hook.store.files import make_private_dirs, write_atomically
from oracle_hook.store.records import data_dir


def record_location() -> None:
    """Writes nothing when the record is already right."""
    path = os.path.join(data_dir(), "location")
    record = os.fsencode(f"1\n{sys.executable}\n{PACKAGE / 'launch.py'}\n")
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read() == record:
                return
    make_private_dirs(data_dir())
    write_atomically(path, record, mode=0o600)


def recorded_location() -> str | None:
    """The recorded `launch.py`, while it and its interpreter exist."""
    try:
        with open(os.path.join(data_dir(), "location"), "rb") as file:
            version, python, launcher = os.fsdecode(file.read()).split("\n")[:3]
    except (OSError, ValueError):
        return None
    return launcher if version == "1" and os.access(python, os.X_OK) and os.path.isfile(launcher) else None
