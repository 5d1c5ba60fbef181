"""Asks git a question, and never lets it write. The silent path uses this, so it does without `subprocess`."""

import os
import select
import time

from oracle_hook.process.deadline import seconds_left
from oracle_hook.workspace.locate import Worktree

MAX_SECONDS = 20
_SIGKILL = 9
# A host or a git hook may have pointed these at another repository, index or object store.
_KEPT_GIT_VARIABLES = (b"GIT_CONFIG", b"GIT_EXEC_PATH")
# A repository's config may name a program to run, or tell git to overlook changes. These stand above it.
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.trustctime": "true",
    "core.checkStat": "default",
    "sparse.expectFilesOutsideOfPatterns": "false",
}


class GitFailed(Exception):
    pass


class Git:
    """Starts at once, so that the caller can do other work before it asks for the output."""

    def __init__(
        self, folder: str, *words: str, stdin: str = os.devnull, settings: dict[str, str] | None = None
    ) -> None:
        environment = {
            name: value
            for name, value in os.environb.items()
            if not name.startswith(b"GIT_") or name.startswith(_KEPT_GIT_VARIABLES)
        }
        # A partial clone would fetch what it lacks, with a program of its own choice.
        environment |= {b"GIT_NO_LAZY_FETCH": b"1", b"GIT_ALLOW_PROTOCOL": b"none"}
        argv = ["git", "--no-pager", "--no-optional-locks", "--literal-pathspecs", "-C", folder]
        for number, (key, value) in enumerate((_SETTINGS | (settings or {})).items()):
            if "=" in key:  # `-c` would cut it there
                environment[b"ORACLE_HOOK_SETTING_%d" % number] = value.encode()
                argv.append(f"--config-env={key}=ORACLE_HOOK_SETTING_{number}")
            else:
                argv += ["-c", f"{key}={value}"]
        self._reader, writer = os.pipe()
        streams = [
            (os.POSIX_SPAWN_DUP2, writer, 1),
            (os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        try:
            self._pid = os.posix_spawnp("git", [*argv, *words], environment, file_actions=streams)
        except OSError as error:
            os.close(self._reader)
            raise GitFailed(str(error)) from None
        finally:
            os.close(writer)

    def output(self, may_find_nothing: bool = False) -> bytes:
        """`may_find_nothing` is for a command that says so by exit 1."""
        deadline = time.monotonic() + min(MAX_SECONDS, seconds_left())
        chunks = []
        while select.select([self._reader], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (chunk := os.read(self._reader, 1 << 16)):
                break
            chunks.append(chunk)
        else:
            os.kill(self._pid, _SIGKILL)
        os.close(self._reader)
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        if status and not (may_find_nothing and status == 1):
            raise GitFailed(f"git ended with status {status}")
        return b"".join(chunks)


def without_filters(worktree: Worktree) -> dict[str, str]:
    """The settings under which no filter runs that this repository's own config defines or steers."""
    config = b""
    for path in (f"{worktree.common_dir}/config", f"{worktree.git_dir}/config.worktree"):
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                config += file.read().lower()
    if not any(word in config for word in (b"filter", b"include", b"lfs")):
        return {}
    keys = Git(worktree.top, "config", "-z", "--name-only", "--get-regexp", r"^filter\.").output(may_find_nothing=True)
    return dict.fromkeys(os.fsdecode(keys).split("\0")[:-1], "")
