"""Reads sensors on a thread that can be left behind, because a read that blocks cannot be interrupted."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from edgebench_agent.core.reading import Reading, SeriesKey
from edgebench_agent.devices.sensors.helper_process import FIRST_LINE_SECONDS, Feed
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable

PATIENCE_SECONDS = 0.05
# A first read may load a library or wake a chip.
FIRST_PATIENCE_SECONDS = 0.5


@dataclass(eq=False)
class Slot:
    """A sensor, and the outcome of its last read."""

    sensor: Sensor
    readings: dict[SeriesKey, Reading] = field(default_factory=dict)
    problem: str | None = None
    # When the read in progress must be over.
    deadline: float | None = None
    has_answered: bool = False

    def refresh(self) -> None:
        if self.has_answered:
            patience = PATIENCE_SECONDS
        else:
            patience = FIRST_PATIENCE_SECONDS + (FIRST_LINE_SECONDS if isinstance(self.sensor, Feed) else 0)
        self.deadline = time.monotonic() + patience
        try:
            self.readings, self.problem = {one[:2]: one for one in self.sensor.read() if math.isfinite(one.value)}, None
        except Exception as error:
            self.readings, self.problem = {}, describe_problem(error)
        self.deadline, self.has_answered = None, True


@dataclass
class _Request:
    due: deque[Slot]
    done: SimpleQueue[bool] = field(default_factory=SimpleQueue)
    current: Slot | None = None


class GuardedReader:
    def __init__(self) -> None:
        self._requests: SimpleQueue[_Request | None] | None = None

    def read(self, slots: list[Slot]) -> None:
        """Refreshes each slot but those that are still stuck in an earlier read."""
        due = deque(slot for slot in slots if slot.deadline is None)
        while due:
            self._read_until_blocked(due)

    def close(self) -> None:
        if self._requests:
            self._requests.put(None)
            self._requests = None

    def _read_until_blocked(self, due: deque[Slot]) -> None:
        if self._requests is None:
            self._requests = SimpleQueue()
            threading.Thread(target=_serve, args=(self._requests,), name="sensors", daemon=True).start()
        request = _Request(due)
        self._requests.put(request)
        while True:
            try:
                request.done.get(timeout=PATIENCE_SECONDS / 2)
                return
            except Empty:
                slot = request.current
                deadline = slot and slot.deadline
            if slot and deadline and time.monotonic() > deadline:
                # The thread is left to its read, and a new one does the rest.
                request.due = deque()
                slot.readings, slot.problem = {}, "it does not answer"
                self.close()
                return


def _serve(requests: SimpleQueue[_Request | None]) -> None:
    while request := requests.get():
        with contextlib.suppress(IndexError):
            while True:
                slot = request.current = request.due.popleft()
                slot.refresh()
        request.done.put(True)


def describe_problem(error: Exception) -> str:
    if isinstance(error, PermissionError) and error.filename:
        return f"{error.filename} needs root"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be read: {error.strerror}"
    return str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
