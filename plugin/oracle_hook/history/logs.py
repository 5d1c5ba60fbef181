"""Reads a check's log. The logs lie in the project, where an agent can put a link, a pipe or a huge file instead."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from oracle_hook.errors import Refusal
from oracle_hook.gate.logs import KEPT_RUNS, LOGS_FOLDER
from oracle_hook.text import plain

HEAD_BYTES = 256 << 10
TAIL_BYTES = 768 << 10
_OUR_LOG = re.compile(rf"{re.escape(LOGS_FOLDER)}/[\w-]+/[\w-]+\.log", re.ASCII)
_DELETED = f"This log has since been deleted; a project keeps those of its latest {KEPT_RUNS} runs."
_NOT_OURS = "This log is not shown, since it is no longer a plain, readable file in the project's own log folder."
_NO_PATH = "This log cannot be found, since an earlier version did not keep the project's path."


def log_state(root: str | None, log: str) -> str | None:
    """Why it cannot be read, if it cannot."""
    try:
        with _opened(root, log):
            return None
    except Refusal as refusal:
        return refusal.message


def read_log_file(root: str | None, log: str) -> str:
    """Without control codes. Of a long one, the start and the end."""
    with _opened(root, log) as file:
        left_out = os.fstat(file.fileno()).st_size - HEAD_BYTES - TAIL_BYTES
        data = file.read(HEAD_BYTES)
        if left_out > 0:
            data += f"\n[{left_out:,} bytes are left out here; the file has them]\n".encode()
            file.seek(left_out, os.SEEK_CUR)
        data += file.read(TAIL_BYTES)
    return plain(data.decode(errors="replace"))


@contextmanager
def _opened(root: str | None, log: str) -> Iterator[BinaryIO]:
    """Each step is opened from the one before and follows no link, so nothing can be swapped in on the way."""
    if root is None:
        raise Refusal("log_missing", _NO_PATH)
    if not _OUR_LOG.fullmatch(log):
        raise Refusal("log_missing", _NOT_OURS)
    *folders, name = log.split("/")
    with ExitStack() as stack:
        descriptor = None
        for step, flag in (*((folder, os.O_DIRECTORY) for folder in (root, *folders)), (name, os.O_NONBLOCK)):
            try:
                descriptor = os.open(step, os.O_RDONLY | os.O_NOFOLLOW | os.O_NOCTTY | flag, dir_fd=descriptor)
            except OSError as error:
                raise Refusal("log_missing", _DELETED if isinstance(error, FileNotFoundError) else _NOT_OURS) from None
            stack.callback(os.close, descriptor)
        assert descriptor is not None
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode) or found.st_nlink != 1:  # a hard link could be to any file
            raise Refusal("log_missing", _NOT_OURS)
        yield stack.enter_context(open(descriptor, "rb", closefd=False))
