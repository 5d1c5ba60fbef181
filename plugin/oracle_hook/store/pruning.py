"""Keeps a folder of runs or sessions from growing without end."""

import os

from oracle_hook.store.files import remove_if_present


def keep_newest(folder: str, count: int, but: str | None = None, slack: int = 0) -> None:
    """Removes the older entries once there are `slack` too many, so that few callers pay for it."""
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name != but]
        if len(entries) > count + slack:
            import shutil

            for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime_ns)[:-count]:
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path, ignore_errors=True)
                else:
                    remove_if_present(entry.path)
    except OSError:
        pass  # it is not there yet, or another process is doing the same
