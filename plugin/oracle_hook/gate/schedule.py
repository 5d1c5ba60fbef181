"""Runs checks side by side, each after those that it needs."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Thread

from oracle_hook.config.model import Check, Config
from oracle_hook.gate.check_run import run_check
from oracle_hook.gate.context import RunContext
from oracle_hook.gate.shortcut import Shortcut, run_with_shortcut
from oracle_hook.process.cancel import Cancel
from oracle_hook.results import NOT_NEEDED, CheckResult

_WAKE_SECONDS = 0.2


class Progress:
    """Told about each check as it runs, always on the caller's thread. This one says nothing."""

    def started(self, check: Check) -> None:
        pass

    def waiting(self) -> None:
        """Every check that can run is running."""

    def finished(self, result: CheckResult) -> None:
        pass


class Schedule:
    def __init__(self, context: RunContext, config: Config, progress: Progress, shortcut: Shortcut | None) -> None:
        self._config, self._progress, self._shortcut = config, progress, shortcut
        self._contexts = {check.name: replace(context, cancel=Cancel(context.cancel)) for check in config.checks}
        self._ended: SimpleQueue[CheckResult | BaseException] = SimpleQueue()

    def run(self, known: Mapping[str, CheckResult]) -> list[CheckResult]:
        """In the config's order."""
        results = dict(known)
        waiting = [check for check in self._config.checks if check.name not in results]
        running: dict[str, Thread] = {}
        jobs = self._config.jobs or _cores()
        try:
            while waiting or running:
                ready = [check for check in waiting if all(name in results for name in check.needs)]
                for check in ready[: jobs - len(running)]:
                    waiting.remove(check)
                    self._progress.started(check)
                    thread = Thread(target=self._work, args=(check, [results[name] for name in check.needs]))
                    thread.start()
                    running[check.name] = thread
                self._progress.waiting()
                result = self._next_result()
                results[result.name] = result
                del running[result.name]
                self._progress.finished(result)
        finally:
            for context in self._contexts.values():  # an interrupt may come before a thread is listed as running
                context.cancel.set()
            for thread in running.values():
                thread.join()
        return [results[check.name] for check in self._config.checks]

    def _next_result(self) -> CheckResult:
        """A signal that comes just before a wait is handled only after it, so no wait is long."""
        while True:
            with suppress(Empty):
                if isinstance(result := self._ended.get(timeout=_WAKE_SECONDS), BaseException):
                    raise result
                return result

    def _work(self, check: Check, needs: list[CheckResult]) -> None:
        try:
            self._ended.put(self._result(check, needs))
        except BaseException as error:
            self._ended.put(error)

    def _result(self, check: Check, needs: list[CheckResult]) -> CheckResult:
        context = self._contexts[check.name]
        not_run = CheckResult(check.name, check.command, "missing", weight=check.weight, reason=NOT_NEEDED)
        unmet = next((need for need in needs if need.status != "passed"), None)
        if context.cancel.is_set() or (unmet and (unmet.is_partial or unmet.reason == NOT_NEEDED)):
            return not_run
        if unmet:
            message = f"`{check.name}` did not run, because it needs `{unmet.name}`; make that pass first."
            return replace(not_run, reason=unmet.reason or "check_missing", message=message)
        if self._shortcut and self._shortcut.is_slow(check):
            result = run_with_shortcut(context, check, self._shortcut, lambda: self._cancel_slow_checks(check))
        else:
            result = run_check(context, check)
        is_unfinished = result.failed_then_timed_out or result.status == "missing"
        return not_run if context.cancel.is_set() and is_unfinished else result

    def _cancel_slow_checks(self, but: Check) -> None:
        """The short ones finish, so that the agent hears of their failures in the same block."""
        for check in self._config.checks:
            if check is not but and self._shortcut and self._shortcut.is_slow(check):
                self._contexts[check.name].cancel.set()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
