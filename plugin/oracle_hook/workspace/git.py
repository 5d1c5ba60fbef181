"""Asks git a question, and never lets it write. The silent path uses this, so it does without `subprocess`."""

import os
import select
import time

MAX_SECONDS = 20
_SIGKILL = 9
# A host or a git hook may have pointed these at another repository, index or object store.
_KEPT_GIT_VARIABLES = (b"GIT_CONFIG", b"GIT_EXEC_PATH")


class GitFailed(Exception):
    pass


class Git:
    """Starts at once, so that the caller can do other work before it asks for the output."""

    def __init__(self, folder: str, *words: str, stdin: str = os.devnull) -> None:
        environment = {
            name: value
            for name, value in os.environb.items()
            if not name.startswith(b"GIT_") or name.startswith(_KEPT_GIT_VARIABLES)
        }
        environment[b"GIT_NO_LAZY_FETCH"] = b"1"
        self._reader, writer = os.pipe()
        streams = [
            (os.POSIX_SPAWN_DUP2, writer, 1),
            (os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        argv = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", folder, *words]
        try:
            self._pid = os.posix_spawnp("git", argv, environment, file_actions=streams)
        except OSError as error:
            os.close(self._reader)
            raise GitFailed(str(error)) from None
        finally:
            os.close(writer)

    def output(self) -> bytes:
        deadline = time.monotonic() + MAX_SECONDS
        chunks = []
        while select.select([self._reader], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (chunk := os.read(self._reader, 1 << 16)):
                break
            chunks.append(chunk)
        else:
            os.kill(self._pid, _SIGKILL)
        os.close(self._reader)
        if status := os.waitpid(self._pid, 0)[1]:
            raise GitFailed(f"git ended with status {status}")
        return b"".join(chunks)
