"""Reads a laptop's GPU without waking it or keeping it awake.

Any NVML query wakes the GPU, and merely holding NVML open keeps it so, at a cost of 5 to 25 W.
"""

from __future__ import annotations

import time
from pathlib import Path
from typing import Sequence

from edgebench_agent.base.os.sysroot import sysroot
from edgebench_agent.core import live, names
from edgebench_agent.core.reading import Reading
from edgebench_agent.core.system import System
from edgebench_agent.devices.nvidia import nvml
from edgebench_agent.devices.nvidia.maker import NVIDIA
from edgebench_agent.devices.nvidia.sleep import is_suspended
from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.devices.sensors.sensor import Source

# Well past the 6 to 10 s that it takes to fall asleep once it is left alone.
REST_SECONDS = 30.0


class SleepingGpu:
    """With `linger_seconds`, NVML stays open between reads until the GPU has been idle for that long."""

    def __init__(self, pci_devices: Sequence[Path], sources: Sequence[Source], linger_seconds: float = 0.0) -> None:
        # Its name and driver, once it has been awake.
        self.facts: System = {}
        self.problems: dict[str, str | None] = {}
        self._pci_devices = pci_devices
        self._sources = sources
        self._linger_seconds = linger_seconds
        self._sensors: SensorSet | None = None
        self._busy_at = self._resting_until = 0.0

    @property
    def is_resting(self) -> bool:
        return self._sensors is None and time.monotonic() < self._resting_until

    def read(self, run_is_active: bool) -> list[Reading]:
        if not run_is_active and any(map(is_suspended, self._pci_devices)):
            self.let_go()
            # If it is found awake after this, something else woke it.
            self._resting_until = 0.0
            return []
        if not run_is_active and self.is_resting:
            return []
        stays_open = False
        try:
            self.facts = self.facts or NVIDIA.describe(sysroot())
            self._sensors = self._sensors or SensorSet(sources=self._sources)
            readings, self.problems = self._sensors.read(at_edge=not run_is_active), self._sensors.problems()
            # A process that computes holds the GPU awake by itself.
            is_busy = any(one.value for one in readings if one.name in (names.GPU_UTILIZATION, live.PROCESS_COMPUTES))
            now = time.monotonic()
            self._busy_at = now if is_busy else self._busy_at
            stays_open = bool(self._busy_at) and now - self._busy_at < self._linger_seconds
            self._resting_until = 0.0 if is_busy or stays_open else now + REST_SECONDS
        finally:
            if not stays_open:
                self.let_go()
        return readings

    def let_go(self) -> None:
        if self._sensors:
            self._sensors.close()
        self._sensors = None
        nvml.release()
