"""Appends records to a journal."""

from __future__ import annotations

import json
import os
import threading
import time
from typing import Callable, Sequence

from edgebench_agent.journal.records import Record
from edgebench_agent.sensors.reading import Labels, Reading

_DURABLE = ("done", "end")


class JournalWriter:
    def __init__(self, descriptor: int, listener: Callable[[Record], None] = lambda record: None) -> None:
        self._descriptor = descriptor
        self._listener = listener
        self._lock = threading.RLock()
        self._columns: dict[tuple[str, Labels], int] = {}

    def write(self, record: Record) -> None:
        line = json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"
        with self._lock:
            size = os.fstat(self._descriptor).st_size
            try:
                while line:
                    line = line[os.write(self._descriptor, line) :]
            except OSError:
                # A full disk must not leave half a line for the next record to run into.
                os.ftruncate(self._descriptor, size)
                raise
            if record["type"] in _DURABLE:
                os.fsync(self._descriptor)
            self._listener(record)

    def write_done(self, case: int, status: str, reason: str | None, stop: str | None = None) -> None:
        self.write(
            {
                "type": "done",
                "case": case,
                "status": status,
                "reason": reason,
                "stop": stop,
                "time": time.time(),
            }
        )

    def write_sample(self, t: float, readings: Sequence[Reading]) -> None:
        with self._lock:
            new = [(name, labels) for name, labels, _ in readings if (name, labels) not in self._columns]
            if new:
                self.write({"type": "series", "series": [(name, dict(labels)) for name, labels in new]})
                self._columns.update({key: column for column, key in enumerate(new, len(self._columns))})
            values: list[float | None] = [None] * len(self._columns)
            for name, labels, value in readings:
                values[self._columns[name, labels]] = value
            self.write({"type": "sample", "t": round(t, 6), "values": values})
