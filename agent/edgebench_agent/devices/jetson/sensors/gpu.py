"""The GPU's load and clock, and the memory's clock."""

from __future__ import annotations

import os
from pathlib import Path

from edgebench_agent.base.os.sysroot import existing
from edgebench_agent.core import names
from edgebench_agent.devices.jetson.identity import gpu_devfreq
from edgebench_agent.devices.sensors.scaled import Scaled
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable

_MEMORY_CLOCKS = (
    "sys/class/devfreq/bwmgr/cur_freq",
    "sys/kernel/debug/bpmp/debug/clk/emc/rate",
    "sys/kernel/debug/clk/override.emc/clk_rate",
)


def find_load(root: Path) -> list[Sensor]:
    devfreq = gpu_devfreq(root)
    beside_devfreq = [f"{devfreq.relative_to(root)}/device/load"] if devfreq else []
    files = existing(root, "sys/devices/platform/gpu.0/load", "sys/devices/gpu.0/load", *beside_devfreq)
    if not files:
        raise Unavailable("the GPU has no load file, as on Thor, where NVML gives its utilization")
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
    if not files:
        raise Unavailable("on this release it is in /sys/kernel/debug, which needs root")
    return [Scaled(files[0], names.GPU_CLOCK, gpu="0", domain="memory")]
