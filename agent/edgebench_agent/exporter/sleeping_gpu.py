"""Reads a laptop's GPU without waking it or keeping it awake.

Any NVML query wakes the GPU, and merely holding NVML open keeps it so, at a cost of 5 to 25 W.
"""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import Sequence

from edgebench_agent.base.os.sysroot import sysroot
from edgebench_agent.core import names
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
    def __init__(self, pci_devices: Sequence[Path], sources: Sequence[Source]) -> None:
        # Its name and driver, once it has been awake.
        self.facts: System = {}
        self._pci_devices = pci_devices
        self._sources = sources
        self._resting_until = 0.0

    def read(self, run_is_active: bool) -> list[Reading]:
        if not run_is_active and (time.monotonic() < self._resting_until or any(map(is_suspended, self._pci_devices))):
            return []
        try:
            self.facts = self.facts or NVIDIA.describe(sysroot())
            with contextlib.closing(SensorSet(sources=self._sources)) as sensors:
                readings = sensors.read(at_edge=not run_is_active)
        finally:
            nvml.release()
        is_busy = any(one.value for one in readings if one.name == names.GPU_UTILIZATION)
        self._resting_until = 0.0 if is_busy else time.monotonic() + REST_SECONDS
        return readings
