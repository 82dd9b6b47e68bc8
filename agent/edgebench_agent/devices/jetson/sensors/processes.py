"""Each process's GPU memory, from nvmap, which allocates it up to Orin. Nothing there gives a process's GPU load."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from edgebench_agent.base.os.sysroot import read_text
from edgebench_agent.core import live
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.jetson.identity import gpu_devfreq
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable

# The columns are CLIENT, PROCESS, PID and SIZE. A process's name may hold spaces, and the last row is a total.
_CLIENT = re.compile(r"^\S+ .* (\d+) +(\d+)K$", re.M)


@dataclass(frozen=True)
class NvmapClients:
    file: Path

    def read(self) -> list[Reading]:
        sizes: Counter[str] = Counter()
        for pid, kibibytes in _CLIENT.findall(read_text(self.file)):
            sizes[pid] += int(kibibytes) * 1024
        return [reading(live.PROCESS_GPU_MEMORY, size, gpu="0", pid=pid) for pid, size in sizes.items() if size]


def has_nvml_processes(root: Path) -> bool:
    """Thor's GPU has the driver of the discrete ones."""
    devfreq = gpu_devfreq(root)
    return devfreq is not None and devfreq.name.startswith("gpu-gpc")


def find(root: Path) -> list[Sensor]:
    if has_nvml_processes(root):
        return []
    file = root / "sys/kernel/debug/nvmap/iovmm/clients"
    # Unlike Path.exists, this does not raise where debugfs is closed to us.
    if not os.path.exists(file):
        raise Unavailable("it is in /sys/kernel/debug, which must be mounted and needs root")
    return [NvmapClients(file)]
