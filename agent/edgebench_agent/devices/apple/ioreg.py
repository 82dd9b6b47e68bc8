"""A helper that prints the GPU's utilization and memory from ioreg, and the power source from pmset."""

from __future__ import annotations

import itertools
import re
import time
from typing import Iterator

from edgebench_agent.base.os.programs import output_of
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.apple.helpers import print_readings
from edgebench_agent.devices.apple.identity import accelerator_listing, number_in

_INTERVAL_SECONDS = 0.25
_POWER_EVERY = 20


def gpu_readings(listing: str) -> Iterator[Reading]:
    """A virtual Mac has no statistics."""
    if (percent := number_in(listing, "Device Utilization %")) is not None:
        yield reading(names.GPU_UTILIZATION, percent / 100, gpu="0")
    if (used := number_in(listing, "In use system memory")) is not None:
        yield reading(names.GPU_MEMORY_USED, used, gpu="0")


def _power_readings() -> Iterator[Reading]:
    if source := re.search(r"'(AC|Battery|UPS) Power'", output_of("pmset", "-g", "batt")):
        yield reading(names.ON_BATTERY, int(source[1] != "AC"))
    if mode := re.search(r"^\s*(?:low)?powermode\s+([012])\b", output_of("pmset", "-g"), re.M):
        yield reading(names.PLATFORM_PROFILE, 1, profile=("balanced", "low-power", "performance")[int(mode[1])])


def main() -> None:
    for number in itertools.count():
        if number % _POWER_EVERY == 0:
            power = list(_power_readings())
        print_readings([*gpu_readings(accelerator_listing()), *power])
        time.sleep(_INTERVAL_SECONDS)
