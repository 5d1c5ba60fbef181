"""Finds and ends everything that one run started.

The watchdog also runs this file as a script, after the hook itself has died, so it imports nothing of ours.
"""

import os
import re
import resource
import signal
import subprocess
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

# Inherited by every descendant, so it finds those that left the process group and lost their parent.
MARK_VARIABLE = "ORACLE_HOOK_RUN"
# A daemon that sets its own title overwrites its variables. On Linux the mark is therefore also the value of
# RLIMIT_LOCKS, which is inherited as well, and which the kernel no longer enforces.
_MARK_LIMIT = 10
GRACE_SECONDS = 0.5
_KILL_ROUNDS = 5


class _Process(NamedTuple):
    pid: int
    parent: int
    group: int
    environment: bytes
    name: bytes


@contextmanager
def marking_children(mark: str) -> Iterator[None]:
    """A limit belongs to the whole process, so no other thread may start a program meanwhile."""
    before = _limit_of(os.getpid())
    is_possible = before is not None and before[1] == resource.RLIM_INFINITY
    if is_possible:
        resource.setrlimit(_MARK_LIMIT, (_as_limit(mark), resource.RLIM_INFINITY))
    try:
        yield
    finally:
        if is_possible and before:
            resource.setrlimit(_MARK_LIMIT, before)


def _as_limit(mark: str) -> int:
    return int(mark, 16) % sys.maxsize


def _limit_of(pid: int) -> tuple[int, int] | None:
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            return resource.prlimit(pid, _MARK_LIMIT)
    return None


def ask_to_stop(mark: str, group: int) -> bool:
    """False when nothing is left to ask."""
    family = _family(mark, group)
    _send(family, signal.SIGTERM)
    return bool(family)


def kill(mark: str, group: int) -> None:
    # A process may fork between the look and the signal, hence the rounds.
    for _ in range(_KILL_ROUNDS):
        family = _family(mark, group)
        kill_group(group)
        if not family:
            return
        _send(family, signal.SIGKILL)


def kill_below(name: str, group: int) -> frozenset[str]:
    """Kills all that the group's program of that name has started, and leaves it running. Names its children."""
    processes = _processes()
    named = {process.pid for process in processes if (process.group, process.name) == (group, name.encode())}
    children = {process.pid: process.name for process in processes if process.parent in named}
    _send(_with_descendants(list(children), processes), signal.SIGKILL)
    return frozenset(map(os.fsdecode, children.values()))


def kill_group(group: int) -> None:
    if group > 0:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _family(mark: str, group: int) -> list[int]:
    # `ps` lists the arguments with the variables, and the mark is among the watchdog's arguments.
    marked = re.compile(f"{MARK_VARIABLE}=[0-9a-f ]*{mark}".encode())

    def is_ours(process: _Process) -> bool:
        if marked.search(process.environment) or (group > 0 and process.group == group):
            return True
        return _limit_of(process.pid) == (_as_limit(mark), resource.RLIM_INFINITY)

    processes = _processes()
    parents = {each.pid: each.parent for each in processes if each.pid != os.getpid() and is_ours(each)}
    # From the top down: the order of process ids says nothing once they have wrapped.
    return _with_descendants([pid for pid, parent in parents.items() if parent not in parents], processes)


def _with_descendants(pids: list[int], processes: list[_Process]) -> list[int]:
    """Those given come first, so that a test is gone before it can fail for the loss of its child."""
    children = defaultdict(list)
    for process in processes:
        children[process.parent].append(process.pid)
    found: dict[int, None] = {}
    pending = deque(pids)
    while pending:
        pid = pending.popleft()
        if pid not in found and pid != os.getpid():
            found[pid] = None
            pending += children[pid]
    return list(found)


def _processes() -> list[_Process]:
    return list(_from_proc() if os.path.exists("/proc/self/stat") else _from_ps())


def _from_proc() -> Iterator[_Process]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        # The name of the program, in brackets, may hold anything; the fields follow the last bracket.
        start, _, rest = _read(f"/proc/{pid}/stat").rpartition(b")")
        fields, name = rest.split(), start.partition(b"(")[2]
        if fields and fields[0] != b"Z":
            yield _Process(int(pid), int(fields[1]), int(fields[2]), _read(f"/proc/{pid}/environ"), name)


def _from_ps() -> Iterator[_Process]:
    with_environment = "-E" if sys.platform == "darwin" else "e"
    commands = {row[0]: row[1] for row in ask_ps(["pid", "command"], "-A", with_environment)}
    for pid, parent, group, state, name in ask_ps(["pid", "ppid", "pgid", "stat", "ucomm"], "-A"):
        if not state.startswith(b"Z"):
            yield _Process(int(pid), int(parent), int(group), commands.get(pid, b""), name)


def ask_ps(columns: list[str], *options: str) -> list[list[bytes]]:
    """The first column is a number, and only the last may hold spaces. Empty where `ps` cannot run, as in a sandbox."""
    # One -o for each, since POSIX takes all that follows `=` for the heading.
    argv = ["ps", "-ww", *options, *(word for column in columns for word in ("-o", f"{column}="))]
    try:
        listing = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return []
    rows = (line.strip().split(None, len(columns) - 1) for line in listing.splitlines())
    return [row for row in rows if len(row) == len(columns) and row[0].isdigit()]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _end_orphans(mark: str, grace_seconds: int, group: int) -> None:
    deadline = time.monotonic() + grace_seconds
    if grace_seconds:
        ask_to_stop(mark, group)
    while time.monotonic() < deadline and _family(mark, group):
        time.sleep(0.05)
    kill(mark, group)


if __name__ == "__main__":
    _end_orphans(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
