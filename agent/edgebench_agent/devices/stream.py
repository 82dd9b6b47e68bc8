"""Samples at a steady pace, for people and pipes."""

from __future__ import annotations

import itertools
import time
from typing import Generator

from edgebench_agent.core.reading import Reading
from edgebench_agent.devices.sensor_set import SensorSet

# CPU load is a difference, so even the first sample needs a little time behind it.
FIRST_SAMPLE_SECONDS = 0.1
# Polling the energy counter faster than this slows the GPU's other users.
_COSTLY_INTERVAL_SECONDS = 1.0


def stream_samples(interval_seconds: float, count: int | None) -> Generator[tuple[float, list[Reading]], None, None]:
    """Unix time and readings, for ever if count is None."""
    sensors = SensorSet()
    due = time.monotonic() + FIRST_SAMPLE_SECONDS
    costly_every = max(1, round(_COSTLY_INTERVAL_SECONDS / interval_seconds))
    try:
        for number in itertools.islice(itertools.count(), count):
            time.sleep(max(0.0, due - time.monotonic()))
            readings = sensors.read(at_edge=number % costly_every == 0, fresh=True)
            yield time.time(), readings
            due = max(due + interval_seconds, time.monotonic())
    finally:
        sensors.close()
