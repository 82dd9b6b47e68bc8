"""Reads all of a device's sensors as one, so that one that fails or blocks costs only its own readings."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Sequence

from edgebench_agent.hardware.sysroot import sysroot
from edgebench_agent.sensors import names
from edgebench_agent.sensors.reading import Labels, Reading, Sensor, Unavailable, reading
from edgebench_agent.sensors.registry import SOURCES, Source

PATIENCE_SECONDS = 0.05
# A first read may load a library or wake a chip.
FIRST_PATIENCE_SECONDS = 0.5


@dataclass
class _Slot:
    source: Source
    sensor: Sensor
    problem: str | None = None
    # When the read in progress began.
    reading_since: float | None = None
    patience_seconds: float = FIRST_PATIENCE_SECONDS


@dataclass
class _Pass:
    due: deque[_Slot]
    readings: list[Reading] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)
    current: _Slot | None = None


class SensorSet:
    def __init__(self, root: Path | None = None, sources: Sequence[Source] = SOURCES) -> None:
        self._sources = sources
        self._slots: list[_Slot] = []
        self._missing: dict[str, str] = {}
        self._passes: SimpleQueue[_Pass | None] | None = None
        self._lock = threading.Lock()
        for source in sources:
            try:
                self._slots += [_Slot(source, sensor) for sensor in source.find(root or sysroot())]
            except Exception as error:
                self._missing[source.name] = _describe(error)

    def read(self, at_edge: bool = True) -> list[Reading]:
        with self._lock:
            due = deque(
                slot for slot in self._slots if slot.reading_since is None and (at_edge or not slot.source.edges_only)
            )
            found: list[Reading] = []
            while due:
                found += self._read_until_blocked(due)
            merged: dict[tuple[str, Labels], Reading] = {}
            for one in found:
                if math.isfinite(one.value):
                    merged.setdefault((one.name, one.labels), one)
            problems = self.problems()
            health = (reading(names.SENSOR_UP, int(not problems[name]), sensor=name) for name in self._present())
            return [*merged.values(), *health]

    def problems(self) -> dict[str, str | None]:
        """For each source, why it gave nothing at the last read, or None if it answered."""
        problems: dict[str, str | None] = {source.name: self._missing.get(source.name) for source in self._sources}
        answered = {slot.source.name for slot in self._slots if slot.problem is None}
        problems.update({slot.source.name: slot.problem for slot in self._slots if slot.source.name not in answered})
        return problems

    def close(self) -> None:
        if self._passes:
            self._passes.put(None)
            self._passes = None

    def _present(self) -> list[str]:
        return [source.name for source in self._sources if source.name not in self._missing]

    def _read_until_blocked(self, due: deque[_Slot]) -> list[Reading]:
        if self._passes is None:
            self._passes = SimpleQueue()
            threading.Thread(target=_serve, args=(self._passes,), name="sensors", daemon=True).start()
        one_pass = _Pass(due)
        self._passes.put(one_pass)
        while not one_pass.done.wait(PATIENCE_SECONDS / 2):
            slot = one_pass.current
            since = slot.reading_since if slot else None
            if slot and since is not None and time.monotonic() - since > slot.patience_seconds:
                # A read cannot be interrupted. Its thread is left to it, and a new one does the rest.
                one_pass.due = deque()
                slot.problem = "it does not answer"
                self.close()
                break
        return list(one_pass.readings)


def _serve(passes: SimpleQueue[_Pass | None]) -> None:
    while one_pass := passes.get():
        while True:
            try:
                slot = one_pass.current = one_pass.due.popleft()
            except IndexError:
                break
            slot.reading_since = time.monotonic()
            try:
                one_pass.readings.extend(slot.sensor.read())
                slot.problem = None
            except Exception as error:
                slot.problem = _describe(error)
            slot.reading_since, slot.patience_seconds = None, PATIENCE_SECONDS
        one_pass.done.set()


def _describe(error: Exception) -> str:
    if isinstance(error, PermissionError):
        return f"{error.filename} needs root"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be read: {error.strerror}"
    return str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
