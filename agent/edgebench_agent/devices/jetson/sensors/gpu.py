"""The GPU's load and clock, the memory's clock, and whether the other engines are at work."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile, existing, matching
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.jetson.identity import gpu_devfreq
from edgebench_agent.devices.sensors.sensor import Scaled, Sensor, Unavailable, required

_MEMORY_CLOCKS = (
    "sys/class/devfreq/bwmgr/cur_freq",
    "sys/kernel/debug/bpmp/debug/clk/emc/rate",
    "sys/kernel/debug/clk/override.emc/clk_rate",
)
_ACTIVE = {"active": 1, "resuming": 1, "suspending": 0, "suspended": 0}


@dataclass(frozen=True)
class Engine:
    """A DLA or PVA. Its clock would not tell, because it ticks when idle too."""

    runtime_status: PolledFile
    name: str

    def read(self) -> Iterator[Reading]:
        status = self.runtime_status.read_text()
        if status in _ACTIVE:
            yield reading(names.ENGINE_ACTIVE, _ACTIVE[status], engine=self.name)


def find_load(root: Path) -> list[Sensor]:
    devfreq = gpu_devfreq(root)
    beside_devfreq = [f"{devfreq.relative_to(root)}/device/load"] if devfreq else []
    files = existing(root, "sys/devices/platform/gpu.0/load", "sys/devices/gpu.0/load", *beside_devfreq)
    required(files, "the GPU has no load file, as on Thor, where NVML gives its utilization")
    return [Scaled(files[0], names.GPU_UTILIZATION, 1000, gpu="0")]


def find_clock(root: Path) -> list[Sensor]:
    devfreq = gpu_devfreq(root)
    if devfreq is None:
        raise Unavailable("no entry of /sys/class/devfreq is a known GPU")
    return [
        Scaled(devfreq / "cur_freq", names.GPU_CLOCK, gpu="0", domain="sm"),
        Scaled(devfreq / "max_freq", names.GPU_CLOCK_LIMIT, gpu="0"),
    ]


def find_memory_clock(root: Path) -> list[Sensor]:
    # Unlike Path.exists, this does not raise where debugfs is closed to us.
    files = [root / name for name in _MEMORY_CLOCKS if os.path.exists(root / name)]
    required(files, "on this release it is in /sys/kernel/debug, which needs root")
    return [Scaled(files[0], names.GPU_CLOCK, gpu="0", domain="memory")]


def find_engines(root: Path) -> list[Sensor]:
    devices = root / "sys/bus/platform/devices"
    folders = matching(devices, "*.nvdla[0-9]") + matching(devices, "*.pva[0-9]")
    required(folders, "this device has no DLA or PVA")
    return [Engine(PolledFile(folder / "power/runtime_status"), folder.name[-len("dla0") :]) for folder in folders]
