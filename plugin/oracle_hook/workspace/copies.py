"""Copies of uncommitted files, by content id, so that the guard can later see what they were. git is not written to."""

import os

from oracle_hook.store.files import make_private_dirs, remove_if_present, write_atomically

MAX_FILE_BYTES = 1 << 20
MAX_FILES = 5000
MAX_TOTAL_BYTES = 32 << 20


class Copies:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._files = self._bytes = 0

    def keep(self, content_id: str, data: bytes) -> None:
        """Past a limit, or on a full disk, the file is still compared; only its old content is unknown."""
        if len(data) > MAX_FILE_BYTES or self._files >= MAX_FILES or self._bytes >= MAX_TOTAL_BYTES:
            return
        self._files += 1
        self._bytes += len(data)
        path = os.path.join(self._folder, content_id)
        try:
            if not os.path.exists(path):
                make_private_dirs(self._folder)
                write_atomically(path, data, mode=0o600)
        except OSError:
            pass

    def read(self, content_id: str) -> bytes | None:
        try:
            with open(os.path.join(self._folder, content_id), "rb") as file:
                return file.read()
        except OSError:
            return None

    def keep_only(self, content_ids: set[str]) -> None:
        if os.path.isdir(self._folder):
            for name in set(os.listdir(self._folder)) - content_ids:
                remove_if_present(os.path.join(self._folder, name))
