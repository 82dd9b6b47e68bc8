"""Limits logins at once: sshd drops connections while too many have not yet logged in."""

import contextlib
import threading
import time
from collections.abc import Iterator

# A login that takes longer is waiting for a dead host or for the user, and should not hold up the rest.
_TURN_SECONDS = 3.0


class LoginGate:
    def __init__(self, width: int) -> None:
        self._width = width
        self._turns: dict[object, float] = {}
        self._changed = threading.Condition()
        # Only the first in line watches the clock.
        self._line = threading.Lock()

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        ticket = object()
        with self._line, self._changed:
            while len(ends := [end for end in self._turns.values() if end > time.monotonic()]) >= self._width:
                self._changed.wait(min(ends) - time.monotonic())
            self._turns[ticket] = time.monotonic() + _TURN_SECONDS
        try:
            yield
        finally:
            with self._changed:
                del self._turns[ticket]
                self._changed.notify()
