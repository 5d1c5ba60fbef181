"""A Stop that may outlive its turn.

A host waits for the process that it started. So where a person is waiting, that process starts a detached copy of the
hook, and only passes on the copy's answer. The copy is an ordinary Stop, with a longer time limit. It holds the
session's lock to its end, decides by the same table, and counts its block in the same chain.

It answers once. If the verdict comes first, that is the answer. Otherwise `waiting.py` says when to *release* the turn,
the answer is one line about what still runs, and the verdict goes into the record in `owed.py`. A prompt, a later stop,
`pause` and `uninstall` end the copy with SIGTERM. Until the release, it also ends with the process that waits for it.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from threading import Lock, Thread
from typing import TYPE_CHECKING

from oracle_hook.config.model import HookSettings
from oracle_hook.errors import Refusal
from oracle_hook.hook import decision as table
from oracle_hook.hook.call import Arguments, Call, Reply
from oracle_hook.hook.keeping import keep_decision
from oracle_hook.hook.observation import Stop
from oracle_hook.hook.owed import OwedVerdict
from oracle_hook.hosts.base import STOP
from oracle_hook.process.ancestry import ancestors
from oracle_hook.process.deadline import has_lost_its_reader, set_deadline
from oracle_hook.process.detach import own_command
from oracle_hook.process.runner import Cancel, cancel_on_signals, kept_until_reaped
from oracle_hook.store import files

if TYPE_CHECKING:
    from oracle_hook.gate.judgement import Judgement
    from oracle_hook.gate.run import RunOptions
    from oracle_hook.hook.waiting import Waiting

_LOOK_SECONDS = 0.02
_SECONDS_FOR_THE_REST = 30  # for all that a Stop does beside the checks
_STILL_OWED = "so they run again at the next stop."
_STOPPED = f"oracle-hook: this turn was not checked. The checks were stopped, {_STILL_OWED}"
_DISTURBED = f"oracle-hook: the last turn is not checked yet. Files changed while the checks ran, {_STILL_OWED}"
_OUT_OF_TIME = "oracle-hook: the last turn was not checked (timeout). Run `oracle-hook check`."
_NOT_STARTED = "oracle-hook: the checks go on in the background."
_NOT_STARTED_AGAIN = (
    "oracle-hook: the agent was sent back, and the checks have yet to pass. They run again in the background."
)
_HEARD_AT_ONCE = "You will hear if anything fails."
_HEARD_LATER = "You will hear if anything fails, but only with your next prompt."


def hand_over(call: Call, settings: HookSettings) -> Reply:
    """Starts the copy, and returns its answer."""
    order = {
        "words": call.arguments.words,
        "payload": call.payload,
        "started": call.started,
        "release_at": min(call.started + (settings.wait or 0), call.before_the_limit(margins=1) or float("inf")),
        "seconds": settings.background_timeout,
        "host_pid": (ancestors(up_to_caller=True) or [0])[-1],
    }
    copy = subprocess.Popen(
        own_command(["stop-in-background"]),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert copy.stdin and copy.stdout
    with suppress(BrokenPipeError), copy.stdin:
        copy.stdin.write(json.dumps(order).encode())
    with copy.stdout:
        answer = copy.stdout.read()
    if not answer:
        raise Refusal("invocation_failed", f"The process that ran the checks died, {_STILL_OWED}")
    return Reply(*json.loads(answer))


class Background:
    """The copy's side."""

    def __init__(self, call: Call, release_at: float, seconds: float, host_pid: int, stack: ExitStack) -> None:
        self.call, self.seconds = call, seconds
        self.released_at = 0.0  # by `time.time`
        self._release_at, self._host_pid, self._stack = release_at, host_pid, stack
        self._interrupted = stack.enter_context(cancel_on_signals())
        self._cancel = Cancel(self._interrupted)
        self._owed: OwedVerdict | None = None
        self._waiting: Waiting | None = None
        self.earlier_start = 0.0  # of a run for the same turn, which was interrupted
        self.promise = _HEARD_LATER  # when the user will hear of a late failure
        self._before_the_checks = _NOT_STARTED  # how the turn ends, should `wait` be over that soon
        self._is_owed = False
        self._is_over = False
        self._answering = Lock()

    @staticmethod
    @contextmanager
    def from_stdin() -> Iterator["Background"]:
        order = json.load(sys.stdin.buffer)
        call = Call(STOP, Arguments(order["words"]), order["payload"], order["started"])
        call.limit = order["seconds"] + _SECONDS_FOR_THE_REST
        set_deadline(call.before_the_limit(margins=0.45))
        with ExitStack() as stack:
            call.background = Background(call, order["release_at"], order["seconds"], order["host_pid"], stack)
            Thread(target=call.background._keep_time, daemon=True).start()
            yield call.background

    def begin(self, session_folder: str, stops: list[Stop]) -> None:
        """Call it with the session's lock held."""
        owed, call = OwedVerdict(session_folder), self.call
        lock = self._stack.enter_context(files.Lock(owed.lock_file, wait_seconds=5))
        self._stack.enter_context(kept_until_reaped(lock.descriptor))
        self.earlier_start = owed.started if owed.is_owed else 0
        owed.save(
            session=call.event.session,
            host=call.host.name,
            host_pid=self._host_pid,
            roots=[stop.workspace.root for stop in stops],
            stop=call.identity,
            started=time.time(),
            pid=os.getpid(),
            checks=[],
            is_owed=True,
            hint="",
            trees={},
            summary="",
        )
        if stops[0].session.blocks:
            self._before_the_checks = _NOT_STARTED_AGAIN
        if _would_wake(stops[0]):
            self.promise = _HEARD_AT_ONCE
        self._owed = owed

    def watch(self, waiting: "Waiting", options: "RunOptions") -> "RunOptions":
        """The options for a run whose progress says when to release the turn."""
        self._waiting, self._cancel = waiting, Cancel(self._interrupted)
        return replace(options, progress=waiting, cancel=self._cancel, released_at=lambda: self.released_at)

    def without_verdict(self, judgement: "Judgement") -> tuple[table.Decision, Reply] | None:
        if self._interrupted.is_set():
            self._is_owed = True
            return table.INTERRUPTED, Reply(notice=None if self.released_at else _STOPPED)
        if judgement.is_void:
            self._is_owed = True
            return table.DISTURBED, Reply(notice=_DISTURBED)
        return None

    def conclude(self, reply: Reply) -> None:
        with self._answering:
            self._is_over = True
            if self._owed and self.released_at:
                if reply.hint:
                    self._owed.note_trees()
                late = {"hint": reply.hint or "", "summary": reply.summary or "", "notice": reply.notice or ""}
                self._owed.save(pid=0, is_owed=self._is_owed, **late)
            elif self._owed:
                self._owed.save(pid=0, is_owed=self._is_owed, notice="")
            if not self.released_at:
                self._stack.close()  # the next prompt may follow at once
                _answer(reply)

    def _keep_time(self) -> None:
        """On a thread of its own, so that nothing which the Stop does can keep the user waiting."""
        while not self.released_at and not self._is_over:
            if has_lost_its_reader():
                self._interrupted.set()
                break
            waiting = self._waiting
            if time.monotonic() >= self._release_at or (waiting and waiting.is_only_slow_work_left):
                if waiting and waiting.must_block:
                    self._cancel.set()  # what would have gone on in the background is not needed
                elif self._owed:
                    self._release(self._owed)
            time.sleep(_LOOK_SECONDS)
        time.sleep(max((self.call.before_the_limit(margins=0.25) or 0) - time.monotonic(), 0))
        self._is_owed = True
        if self._owed:
            self._owed.save(pid=0, notice=_OUT_OF_TIME)
            keep_decision(
                self.call, self._owed.roots[0], table.NOT_JUDGED, Reply(notice=_OUT_OF_TIME), detail="timeout"
            )
        os._exit(0)  # the checks' watchdogs end the checks

    def _release(self, owed: OwedVerdict) -> None:
        with self._answering:
            if self._is_over:
                return
            waiting = self._waiting
            owed.save(checks=waiting.unfinished if waiting else [])
            reply = Reply(notice=waiting.describe() if waiting else f"{self._before_the_checks} {self.promise}")
            keep_decision(self.call, owed.roots[0], table.RELEASED, reply, detail=", ".join(owed.checks))
            self.released_at = time.time()
            _answer(reply)


def _would_wake(stop: Stop) -> bool:
    """Whether a new failure would wake the agent. Only a wake-up reaches the user before their next prompt."""
    config = stop.read_config()
    if config is None or not stop.call.host.can_wake or stop.call.event.is_planning or stop.turn.is_wip:
        return False
    return config.hook.mode != "next-turn" and stop.session.blocks < config.hook.max_blocks


def _answer(reply: Reply) -> None:
    """The end of the output is what lets the waiting process go."""
    with suppress(OSError), open(os.dup(1), "w") as output:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        json.dump([reply.hint, reply.notice, reply.as_context], output)
