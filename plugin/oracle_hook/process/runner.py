"""Runs a program under supervision: bounded in time and memory, and never outliving us."""

import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from oracle_hook.process import reaper
from oracle_hook.process.cancel import Cancel

Sink = Callable[[bytes], object]

_POLL_SECONDS = 0.02
_DRAIN_SECONDS = 0.1
_AGENT_SECONDS = 3
_CHUNK_BYTES = 1 << 16

# Nothing of ours runs after SIGKILL, so a shell in a session of its own waits on a pipe that only we hold.
# If the pipe closes without the word "done", we died, and the shell runs the reaper.
_WATCHDOG = """trap '' TERM INT HUP
group=0
while read -r word; do [ "$word" = done ] && exit; group=$word; done
"$@" "$group" || { [ "$group" = 0 ] || kill -s KILL -- "-$group"; }"""


@dataclass(frozen=True)
class Finished:
    exit_code: int  # negative for a signal
    timed_out: bool  # whatever the exit code: a program may trap SIGTERM and exit 0
    seconds: float
    killed_first: frozenset[str] = frozenset()  # the names of the reporter's children
    limit_met: str | None = None  # the limit of a sandbox at which it was stopped, in words
    limit_suspected: str | None = None  # one that may be why it failed


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    output: Sink,
    errors: Sink | None = None,
    cancel: Cancel | None = None,
    stdin: bytes = b"",
    is_agent: bool = False,
    reporter: str | None = None,
) -> Finished:
    """Streams stdout to `output`, and stderr to `errors` or, in order, to `output` too.

    Setting `cancel` ends it as a time-out would. Raises OSError when the program cannot be started.
    An agent is first interrupted, so that it records what it spent, and nothing that it started outlives it.
    `reporter` names a program that prints a child's output only once that ends, so a time-out ends its children first.
    """
    mark = os.urandom(8).hex()
    started = time.monotonic()
    killed_first: frozenset[str] = frozenset()
    with _watchdog(mark, _AGENT_SECONDS if is_agent else 0) as watchdog, _holding(stdin) as given:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**env, reaper.MARK_VARIABLE: f"{env.get(reaper.MARK_VARIABLE, '')} {mark}".strip()},
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if errors else subprocess.STDOUT,
            start_new_session=True,
        )
        with child, selectors.DefaultSelector() as pipes:
            try:
                with suppress(BrokenPipeError):
                    watchdog.write(b"%d\n" % child.pid)
                for pipe, sink in ((child.stdout, output), (child.stderr, errors)):
                    if pipe is not None:
                        pipes.register(pipe, selectors.EVENT_READ, sink)
                timed_out = not _pump_until_exit(child, pipes, started + timeout, cancel)
                if timed_out and is_agent:
                    child.send_signal(signal.SIGINT)
                    _pump_until_exit(child, pipes, time.monotonic() + _AGENT_SECONDS)
                elif timed_out and reporter:
                    killed_first = reaper.kill_below(reporter, child.pid)
                    _pump_until_exit(child, pipes, time.monotonic() + reaper.GRACE_SECONDS)
                if (timed_out or is_agent) and reaper.ask_to_stop(mark, child.pid):
                    _pump_until_exit(child, pipes, time.monotonic() + reaper.GRACE_SECONDS)
                    reaper.kill(mark, child.pid)
                else:
                    # Strays go. A real daemon, such as a build server, has left the group and stays.
                    reaper.kill_group(child.pid)
                _drain(pipes)
            except BaseException:
                reaper.kill(mark, child.pid)
                raise
    return Finished(child.returncode, timed_out, time.monotonic() - started, killed_first)


@contextmanager
def _holding(data: bytes) -> Iterator[IO[bytes] | int]:
    """A file, since a pipe would block us when the program does not read it."""
    if not data:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


@contextmanager
def _watchdog(mark: str, grace_seconds: int) -> Iterator[IO[bytes]]:
    reap = [sys.executable, "-I", "-S", reaper.__file__, mark, str(grace_seconds)]
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "oracle-hook-watchdog", *reap],
        bufsize=0,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        assert shell.stdin is not None
        try:
            yield shell.stdin
        finally:
            with suppress(BrokenPipeError):
                shell.stdin.write(b"done\n")


def _pump_until_exit(
    child: subprocess.Popen[bytes], pipes: selectors.BaseSelector, deadline: float, cancel: Cancel | None = None
) -> bool:
    """Waits for the process, not for the end of its output, which a daemon may hold open for ever."""
    while child.poll() is None:
        remaining = deadline - time.monotonic()
        if remaining <= 0 or (cancel and cancel.is_set()):
            return False
        if pipes.get_map():
            _pump(pipes, min(remaining, _POLL_SECONDS))
        else:
            with suppress(subprocess.TimeoutExpired):
                child.wait(min(remaining, _POLL_SECONDS))
    return True


def _drain(pipes: selectors.BaseSelector) -> None:
    deadline = time.monotonic() + _DRAIN_SECONDS
    while pipes.get_map() and _pump(pipes, 0) and time.monotonic() < deadline:
        pass


def _pump(pipes: selectors.BaseSelector, wait_seconds: float) -> bool:
    ready = pipes.select(wait_seconds)
    for key, _ in ready:
        if chunk := os.read(key.fd, _CHUNK_BYTES):
            key.data(chunk)
            if chunk.endswith(b".") and len(chunk) < 100:
                time.sleep(wait_seconds / 2)  # waking for each of a runner's dots would slow the runner down
        else:
            pipes.unregister(key.fileobj)
    return bool(ready)
