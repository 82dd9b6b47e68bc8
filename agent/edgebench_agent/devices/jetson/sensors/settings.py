"""The power mode, and whether clocks are pinned."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.host.cpu import cpus
from edgebench_agent.devices.jetson.identity import gpu_devfreq
from edgebench_agent.devices.jetson.nvpmodel import current_mode, power_modes
from edgebench_agent.devices.sensors.sensor import Unavailable


class Mode:
    def __init__(self, root: Path) -> None:
        self._root, self._modes = root, power_modes(root)

    def read(self) -> Iterator[Reading]:
        mode = current_mode(self._root, self._modes)
        if mode is None:
            raise Unavailable("neither /var/lib/nvpmodel/status nor 'nvpmodel -q' names a mode")
        yield reading(names.POWER_MODE, 1, mode=mode.name)


class Pinning:
    """Pinned means min = max. The governor's name does not change, and a clock at its top proves nothing."""

    def __init__(self, root: Path) -> None:
        devfreq = gpu_devfreq(root)
        if devfreq is None:
            raise Unavailable("the GPU's clock limits are not visible")
        self._gpu = PolledFile(devfreq / "min_freq"), PolledFile(devfreq / "max_freq")
        self._cpus = [
            (
                cpu,
                PolledFile(cpu.folder / "cpufreq/scaling_min_freq"),
                PolledFile(cpu.folder / "cpufreq/scaling_max_freq"),
            )
            for cpu in cpus(root)
        ]

    def is_pinned(self) -> bool:
        return self._gpu[0].read_int() == self._gpu[1].read_int() and all(
            low.read_int() == high.read_int() for cpu, low, high in self._cpus if cpu.is_online()
        )

    def read(self) -> Iterator[Reading]:
        yield reading(names.CLOCKS_PINNED, int(self.is_pinned()))
