"""Reads sensors on a thread that can be left behind, because a read that blocks cannot be interrupted."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from edgebench_agent.sensors.feed import FIRST_LINE_SECONDS, Feed
from edgebench_agent.sensors.reading import Reading, Sensor, SeriesKey, Unavailable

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
class _Errand:
    due: deque[Slot]
    done: SimpleQueue[bool] = field(default_factory=SimpleQueue)
    current: Slot | None = None


class GuardedReader:
    def __init__(self) -> None:
        self._errands: SimpleQueue[_Errand | None] | None = None

    def read(self, slots: list[Slot]) -> None:
        """Refreshes each slot but those that are still stuck in an earlier read."""
        due = deque(slot for slot in slots if slot.deadline is None)
        while due:
            self._read_until_blocked(due)

    def close(self) -> None:
        if self._errands:
            self._errands.put(None)
            self._errands = None

    def _read_until_blocked(self, due: deque[Slot]) -> None:
        if self._errands is None:
            self._errands = SimpleQueue()
            threading.Thread(target=_run_errands, args=(self._errands,), name="sensors", daemon=True).start()
        errand = _Errand(due)
        self._errands.put(errand)
        while True:
            try:
                errand.done.get(timeout=PATIENCE_SECONDS / 2)
                return
            except Empty:
                slot = errand.current
                deadline = slot and slot.deadline
            if slot and deadline and time.monotonic() > deadline:
                # The thread is left to its read, and a new one does the rest.
                errand.due = deque()
                slot.readings, slot.problem = {}, "it does not answer"
                self.close()
                return


def _run_errands(errands: SimpleQueue[_Errand | None]) -> None:
    while errand := errands.get():
        while True:
            try:
                slot = errand.current = errand.due.popleft()
            except IndexError:
                break
            slot.refresh()
        errand.done.put(True)


def describe_problem(error: Exception) -> str:
    if isinstance(error, PermissionError) and error.filename:
        return f"{error.filename} needs root"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be read: {error.strerror}"
    return str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
