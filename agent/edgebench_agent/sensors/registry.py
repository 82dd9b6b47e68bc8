"""Every source of readings. Where two give the same series, the earlier one is believed."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from edgebench_agent.sensors import cpu, engines, memory, nvml, thermal
from edgebench_agent.sensors.reading import Sensor


@dataclass(frozen=True)
class Source:
    name: str
    # Gives a sensor for each thing that can fail or block by itself. Raises Unavailable if there is none.
    find: Callable[[Path], Sequence[Sensor]]
    # Too costly to poll beside a workload, so read only at the edges of timed windows.
    edges_only: bool = False


SOURCES = (
    Source("cpu_load", cpu.find_load),
    Source("cpu_clocks", cpu.find_clocks),
    Source("memory", memory.find),
    Source("thermal", thermal.find),
    Source("engines", engines.find),
    Source("nvml", nvml.find),
    Source("nvml_energy", nvml.find_energy, edges_only=True),
)
