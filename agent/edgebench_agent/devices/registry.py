"""Every source of readings. Where two give the same series, the earlier one is believed."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from edgebench_agent.devices.apple import helpers
from edgebench_agent.devices.apple.identity import is_mac
from edgebench_agent.devices.host import cpu, laptop, memory, rapl, thermal
from edgebench_agent.devices.jetson.identity import is_jetson
from edgebench_agent.devices.jetson.sensors import cooling, engines, fan, gpu, overcurrent, rails, settings, tegrastats
from edgebench_agent.devices.nvidia import sensors as nvidia
from edgebench_agent.devices.sensors.sensor import Sensor


class Pace(enum.Enum):
    ALWAYS = "every sample"
    SLOW = "once a second and at the edges of timed windows, because it changes slowly"
    EDGES = "only at the edges of timed windows, because polling it slows the workload"
    FALLBACK = "every sample, until one shows that it adds nothing to the sources before it"


@dataclass(frozen=True)
class Source:
    name: str
    # Gives a sensor for each thing that can fail or block by itself. Raises Unavailable if there is none.
    find: Callable[[Path], Sequence[Sensor]]
    pace: Pace = Pace.ALWAYS
    # On another kind of device it is not even listed as missing.
    applies: Callable[[Path], bool] = lambda root: True
    wakes_gpu: bool = False
    # It gives power or throttling, which the exporter adds up between scrapes.
    is_integrated: bool = False


def _is_pc(root: Path) -> bool:
    return not is_jetson(root) and not is_mac()


SOURCES = (
    Source("cpu_load", cpu.find_load),
    Source("cpu_clocks", cpu.find_clocks),
    Source("memory", memory.find, Pace.SLOW),
    Source("thermal", thermal.find, Pace.SLOW),
    Source("gpu_load", gpu.find_load, applies=is_jetson),
    Source("gpu_clock", gpu.find_clock, applies=is_jetson),
    Source("memory_clock", gpu.find_memory_clock, applies=is_jetson),
    Source("rails", rails.find, applies=is_jetson, is_integrated=True),
    Source("fan", fan.find, Pace.SLOW, is_jetson),
    Source("engines", engines.find, Pace.SLOW, is_jetson),
    Source("overcurrent", overcurrent.find, Pace.SLOW, is_jetson),
    Source("cooling", cooling.find, Pace.SLOW, is_jetson, is_integrated=True),
    Source("power_mode", settings.find_mode, Pace.SLOW, is_jetson),
    Source("clock_pinning", settings.find_pinning, Pace.SLOW, is_jetson),
    Source("cpu_energy", rapl.find, Pace.SLOW, _is_pc),
    Source("power_source", laptop.find_power_source, Pace.SLOW, _is_pc),
    Source("platform_profile", laptop.find_profile, Pace.SLOW, _is_pc),
    Source("gpu_sleep", laptop.find_gpu_sleep, Pace.SLOW, _is_pc),
    Source("nvml", nvidia.find, applies=lambda root: not is_mac(), wakes_gpu=True, is_integrated=True),
    Source("nvml_energy", nvidia.find_energy, Pace.EDGES, _is_pc, wakes_gpu=True),
    Source("ioreg", helpers.find_registry, applies=lambda root: is_mac()),
    Source("ioreport", helpers.find_ioreport, applies=lambda root: is_mac(), is_integrated=True),
    Source("tegrastats", tegrastats.find, Pace.FALLBACK, is_jetson),
)
