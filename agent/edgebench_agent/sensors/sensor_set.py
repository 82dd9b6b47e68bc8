"""Reads all of a device's sensors as one, so that one that fails or blocks costs only its own readings."""

from __future__ import annotations

import math
import threading
import time
from pathlib import Path
from typing import Sequence

from edgebench_agent.hardware.sysroot import sysroot
from edgebench_agent.sensors import names
from edgebench_agent.sensors.guarded_reader import GuardedReader, Slot, describe_problem
from edgebench_agent.sensors.reading import Labels, Reading, reading
from edgebench_agent.sensors.registry import SOURCES, Pace, Source

_SLOW_SECONDS = 1.0


class SensorSet:
    def __init__(self, root: Path | None = None, sources: Sequence[Source] = SOURCES) -> None:
        root = root or sysroot()
        self._sources = [source for source in sources if source.applies(root)]
        self._found: list[tuple[Source, list[Slot]]] = []
        self._absent: dict[str, str] = {}
        self._reader = GuardedReader()
        self._lock = threading.Lock()
        self._slow_due = 0.0
        for source in self._sources:
            try:
                self._found.append((source, [Slot(sensor) for sensor in source.find(root)]))
            except Exception as error:
                self._absent[source.name] = describe_problem(error)

    def read(self, at_edge: bool = True) -> list[Reading]:
        with self._lock:
            due = {Pace.ALWAYS, Pace.FALLBACK, *([Pace.EDGES] if at_edge else [])}
            if at_edge or time.monotonic() >= self._slow_due:
                due.add(Pace.SLOW)
                self._slow_due = time.monotonic() + _SLOW_SECONDS
            self._reader.read([slot for source, slots in self._found if source.pace in due for slot in slots])
            merged: dict[tuple[str, Labels], Reading] = {}
            health = []
            for source, slots in list(self._found):
                before = len(merged)
                if at_edge or source.pace is not Pace.EDGES:
                    for slot in slots:
                        for one in slot.readings:
                            if math.isfinite(one.value):
                                merged.setdefault(one[:2], one)
                is_up = _problem(slots) is None
                if source.pace is Pace.FALLBACK and is_up and len(merged) == before:
                    self._retire(source, slots)
                else:
                    health.append(reading(names.SENSOR_UP, int(is_up), sensor=source.name))
            return [*merged.values(), *health]

    def problems(self) -> dict[str, str | None]:
        """For each source, why it gave nothing at the last read, or None if it answered."""
        known = {**self._absent, **{source.name: _problem(slots) for source, slots in self._found}}
        return {source.name: known[source.name] for source in self._sources}

    def close(self) -> None:
        self._reader.close()
        for _, slots in self._found:
            _close(slots)

    def _retire(self, source: Source, slots: list[Slot]) -> None:
        _close(slots)
        self._found.remove((source, slots))
        self._absent[source.name] = "it is not needed: the other sources give all that it does"


def _problem(slots: list[Slot]) -> str | None:
    for slot in slots:
        if slot.problem is None:
            return None
    return slots[0].problem


def _close(slots: list[Slot]) -> None:
    for slot in slots:
        if hasattr(slot.sensor, "close"):
            slot.sensor.close()
