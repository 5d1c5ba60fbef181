"""Keeps the traceback of our own failure in a file, so that the user needs to read only a sentence."""

import os
import traceback

from oracle_hook.store.files import make_private_dirs, write_atomically
from oracle_hook.store.records import data_dir
from oracle_hook.text import one_line


def record_crash(error: BaseException) -> str:
    """Returns the sentence for the user."""
    cause = one_line(f"{type(error).__name__}: {error}", 300)
    try:
        path = os.path.join(data_dir(), "last-error.log")
        make_private_dirs(data_dir())
        write_atomically(path, "".join(traceback.format_exception(error)).encode(errors="backslashreplace"))
    except Exception:
        return f"Unexpected failure ({cause}); fix that cause, or report it."
    return f"Unexpected failure ({cause}); fix that cause, or report it with {path}."
