"""When to try a host again."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from edgebench.transport.base import Down, Refused, Unreachable

Outcome = TypeVar("Outcome")

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 15.0
_FIRST_CONTACT_SECONDS = 10.0
_TRIES_WHEN_DOWN = 2


class Backoff:
    def __init__(self) -> None:
        self._failures = 0
        self._since = time.monotonic()

    def pause_seconds(self) -> float:
        """With jitter, so that hosts that failed together do not come back together."""
        self._failures += 1
        steady = min(_FIRST_PAUSE_SECONDS * 2 ** min(self._failures - 1, 10), _LONGEST_PAUSE_SECONDS)
        return steady * random.uniform(0.5, 1.5)

    def is_worth_retrying(self, error: Exception, patience_seconds: float | None = None) -> bool:
        """Without a patience, the host has not been reached yet, and someone is waiting to hear so."""
        if isinstance(error, Refused):
            return False
        if not self._failures:
            self._since = time.monotonic()
        if patience_seconds is None and isinstance(error, Down) and self._failures + 1 >= _TRIES_WHEN_DOWN:
            return False
        return time.monotonic() - self._since < (patience_seconds or _FIRST_CONTACT_SECONDS)


def with_retries(attempt: Callable[[], Outcome]) -> Outcome:
    backoff = Backoff()
    while True:
        try:
            return attempt()
        except (Unreachable, OSError) as error:
            if not backoff.is_worth_retrying(error):
                raise
        time.sleep(backoff.pause_seconds())
