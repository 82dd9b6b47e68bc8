"""Every source of readings. Where two give the same series, the earlier one is believed."""

from __future__ import annotations

import enum
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from edgebench_agent.devices.apple.identity import is_mac
from edgebench_agent.devices.jetson.identity import is_jetson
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


def _finder(module: str, function: str = "find") -> Callable[[Path], Sequence[Sensor]]:
    """Imported only on a device that it applies to."""
    return lambda root: getattr(importlib.import_module(f"edgebench_agent.sensors.{module}"), function)(root)


def _is_pc(root: Path) -> bool:
    return not is_jetson(root) and not is_mac()


SOURCES = (
    Source("cpu_load", _finder("cpu", "find_load")),
    Source("cpu_clocks", _finder("cpu", "find_clocks")),
    Source("memory", _finder("memory"), Pace.SLOW),
    Source("thermal", _finder("thermal"), Pace.SLOW),
    Source("gpu_load", _finder("jetson.gpu", "find_load"), applies=is_jetson),
    Source("gpu_clock", _finder("jetson.gpu", "find_clock"), applies=is_jetson),
    Source("memory_clock", _finder("jetson.gpu", "find_memory_clock"), applies=is_jetson),
    Source("rails", _finder("jetson.rails"), applies=is_jetson, is_integrated=True),
    Source("fan", _finder("jetson.fan"), Pace.SLOW, is_jetson),
    Source("engines", _finder("jetson.engines"), Pace.SLOW, is_jetson),
    Source("overcurrent", _finder("jetson.overcurrent"), Pace.SLOW, is_jetson),
    Source("cooling", _finder("jetson.cooling"), Pace.SLOW, is_jetson, is_integrated=True),
    Source("power_mode", _finder("jetson.settings", "find_mode"), Pace.SLOW, is_jetson),
    Source("clock_pinning", _finder("jetson.settings", "find_pinning"), Pace.SLOW, is_jetson),
    Source("cpu_energy", _finder("rapl"), Pace.SLOW, _is_pc),
    Source("power_source", _finder("laptop", "find_power_source"), Pace.SLOW, _is_pc),
    Source("platform_profile", _finder("laptop", "find_profile"), Pace.SLOW, _is_pc),
    Source("gpu_sleep", _finder("laptop", "find_gpu_sleep"), Pace.SLOW, _is_pc),
    Source("nvml", _finder("nvml"), applies=lambda root: not is_mac(), wakes_gpu=True, is_integrated=True),
    Source("nvml_energy", _finder("nvml", "find_energy"), Pace.EDGES, _is_pc, wakes_gpu=True),
    Source("ioreg", _finder("apple.feeds", "find_registry"), applies=lambda root: is_mac()),
    Source("ioreport", _finder("apple.feeds", "find_ioreport"), applies=lambda root: is_mac(), is_integrated=True),
    Source("tegrastats", _finder("jetson.tegrastats"), Pace.FALLBACK, is_jetson),
)
