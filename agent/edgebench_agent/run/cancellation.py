"""Stopping a run: by a signal to its supervisor, or by a file in its folder."""

from __future__ import annotations

import contextlib
import signal
import time
from pathlib import Path
from typing import Callable, ContextManager, Iterator

POLL_SECONDS = 0.1


class Cancelled(Exception):
    pass


class Cancellation:
    """Checked wherever the supervisor waits, so that a run never stops halfway through a record."""

    def __init__(self, request_file: Path) -> None:
        self._request_file = request_file
        self._signalled = False

    def check(self) -> None:
        if self._signalled or self._request_file.exists():
            raise Cancelled

    def pause(self) -> None:
        time.sleep(POLL_SECONDS)
        self.check()

    def on_signals(self) -> ContextManager[None]:
        def note(number: int) -> None:
            self._signalled = True

        # One that is ignored, as under nohup, stays ignored.
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        return handling(note, *(number for number in numbers if signal.getsignal(number) != signal.SIG_IGN))


@contextlib.contextmanager
def handling(handler: Callable[[int], None], *signals: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for number in signals:
            stack.callback(signal.signal, number, signal.signal(number, lambda caught, frame: handler(caught)))
        yield
