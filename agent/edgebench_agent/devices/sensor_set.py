"""Reads all of a device's sensors as one, so that one that fails or blocks costs only its own readings."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from edgebench_agent.base.os.sysroot import PolledFile, sysroot
from edgebench_agent.base.verbose import say
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, SeriesKey, reading
from edgebench_agent.devices.registry import SOURCES, Pace, Source
from edgebench_agent.devices.sensors.guarded_reader import GuardedReader, Slot, describe_problem

SLOW_SECONDS = 1.0
_NOT_NEEDED = "it is not needed: the other sources give all that it does"


@dataclass(frozen=True)
class _Found:
    source: Source
    slots: list[Slot]
    up: Reading
    down: Reading

    def problem(self) -> str | None:
        for slot in self.slots:
            if slot.problem is None:
                return None
        return self.slots[0].problem

    def close(self) -> None:
        for slot in self.slots:
            if hasattr(slot.sensor, "close"):
                slot.sensor.close()


class SensorSet:
    def __init__(self, root: Path | None = None, sources: Sequence[Source] = SOURCES) -> None:
        root = root or sysroot()
        self._sources = [source for source in sources if source.applies(root)]
        self._found: list[_Found] = []
        self._absent: dict[str, str] = {}
        self._reader = GuardedReader()
        self._lock = threading.Lock()
        self._slow_due = 0.0
        self._root = root
        self.find_absent()

    def find_absent(self) -> None:
        found = {one.source.name: one for one in self._found}
        for source in self._sources:
            if source.name in found or self._absent.get(source.name) == _NOT_NEEDED:
                continue
            try:
                slots = [Slot(sensor) for sensor in source.find(self._root)]
            except Exception as error:
                self._absent[source.name] = describe_problem(error)
                say(f"no sensor {source.name}: {self._absent[source.name]}")
            else:
                up, down = (reading(names.SENSOR_UP, value, sensor=source.name) for value in (1, 0))
                found[source.name] = _Found(source, slots, up, down)
        self._found = [found[source.name] for source in self._sources if source.name in found]

    def read_integrated(self) -> list[Reading]:
        with self._lock:
            slots = [slot for one in self._found if one.source.is_integrated for slot in one.slots]
            self._reader.read(slots)
            return list({key: one for slot in reversed(slots) for key, one in slot.readings.items()}.values())

    def read(self, at_edge: bool = True, fresh: bool = False) -> list[Reading]:
        """Between edges, costly sources are left out, and unless `fresh`, slow ones may repeat their last value."""
        with self._lock:
            fresh = fresh or at_edge or time.monotonic() >= self._slow_due
            if fresh:
                self._slow_due = time.monotonic() + SLOW_SECONDS
                PolledFile.look_again()
            left_out = None if at_edge else Pace.EDGES
            resting = (left_out, None if fresh else Pace.SLOW)
            self._reader.read([slot for one in self._found if one.source.pace not in resting for slot in one.slots])
            return self._merge(left_out)

    def problems(self) -> dict[str, str | None]:
        """For each source, why it gave nothing at the last read, or None if it answered."""
        known = {**self._absent, **{one.source.name: one.problem() for one in self._found}}
        return {source.name: known[source.name] for source in self._sources}

    def close(self) -> None:
        self._reader.close()
        for one in self._found:
            one.close()

    def _merge(self, left_out: Pace | None) -> list[Reading]:
        merged: dict[SeriesKey, Reading] = {}
        health = []
        for one in list(self._found):
            pace, before = one.source.pace, len(merged)
            if pace is not left_out:
                for slot in one.slots:
                    if merged.keys().isdisjoint(slot.readings):
                        merged.update(slot.readings)
                    else:
                        merged.update({key: found for key, found in slot.readings.items() if key not in merged})
            if one.problem():
                health.append(one.down)
            elif len(merged) == before and pace is Pace.FALLBACK:
                one.close()
                self._found.remove(one)
                self._absent[one.source.name] = _NOT_NEEDED
            else:
                health.append(one.up)
        return [*merged.values(), *health]
