"""Keeps recording cheap: entries wait here, in order, until their numbers exist and someone needs them."""

from __future__ import annotations

import threading
from collections import deque
from typing import Callable, Sequence, Tuple

from edgebench_agent.tracker.tensors import Later, is_capturing

# A GPU is never this far behind. A device that cannot say when it is done is waited for once in so many entries.
_MOST_AWAITED = 1000
Entry = Tuple[Callable[..., None], Sequence[object]]


class PendingRecords:
    def __init__(self) -> None:
        # Each is a function and its arguments. Appending to a deque needs no lock.
        self.ready: deque[Entry] = deque()
        self.awaited: deque[Entry] = deque()
        self._lock = threading.RLock()

    def put(self, enter: Callable[..., None], *values: object) -> None:
        if self.awaited or any(hasattr(value, "is_ready") for value in values):
            self.awaited.append((enter, values))
            self.collect(may_wait=len(self.awaited) > _MOST_AWAITED)
        else:
            self.ready.append((enter, values))

    def collect(self, may_wait: bool) -> None:
        """Only from the user's threads: from another, a call to CUDA would spoil the capture of a graph."""
        if not self.awaited or is_capturing():
            return
        with self._lock:
            while self.awaited:
                enter, values = self.awaited[0]
                later: dict[int, Later] = {at: one for at, one in enumerate(values) if hasattr(one, "is_ready")}  # type: ignore[misc]
                try:
                    if not may_wait and not all(one.is_ready() for one in later.values()):
                        return
                    self.ready.append(
                        (enter, [later[at].get() if at in later else one for at, one in enumerate(values)])
                    )
                except RuntimeError:
                    # The GPU has failed, which the user's own next call will say.
                    pass
                self.awaited.popleft()

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self.awaited = deque()
