"""Asks running work to end."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, sleep

_POLL_SECONDS = 0.05


class Cancel:
    """Set when it, or the one above it, is. It takes no lock, so a signal handler may set it."""

    def __init__(self, above: "Cancel | None" = None, after_seconds: float | None = None) -> None:
        self._deadline = None if after_seconds is None else monotonic() + after_seconds
        self._above, self._is_set = above, False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        is_late = self._deadline is not None and monotonic() >= self._deadline
        return self._is_set or is_late or (self._above is not None and self._above.is_set())

    def wait(self, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not self.is_set() and (left := deadline - monotonic()) > 0:
            sleep(min(left, _POLL_SECONDS))
        return self.is_set()


@contextmanager
def cancel_on_signals() -> Iterator[Cancel]:
    cancel = Cancel()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup a hang-up is ignored, and stays so
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: cancel.set()) for number in numbers}
    try:
        yield cancel
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
