"""CPU load and clocks."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.hardware.sysroot import matching, read_int, read_text
from edgebench_agent.sensors import names
from edgebench_agent.sensors.reading import Reading, Sensor, Unavailable, reading

# The kernel counts in ticks of 10 ms per CPU. Fewer than this cannot give a share.
_MIN_TICKS = 4


class CpuLoad:
    def __init__(self, stat: Path) -> None:
        self._stat = stat
        self._previous = self._ticks()

    def read(self) -> Iterator[Reading]:
        ticks = self._ticks()
        total, idle = ticks[0] - self._previous[0], ticks[1] - self._previous[1]
        if 0 <= total < _MIN_TICKS:
            return
        self._previous = ticks
        # Counters step back when a CPU goes offline.
        if total > 0 and 0 <= idle <= total:
            yield reading(names.CPU_UTILIZATION, round(1 - idle / total, 4))

    def _ticks(self) -> tuple[int, int]:
        # Guest time, after the eighth field, is already inside user time.
        fields = [int(field) for field in read_text(self._stat).partition("\n")[0].split()[1:9]]
        return sum(fields), sum(fields[3:5])


@dataclass(frozen=True)
class CpuClock:
    folder: Path

    def read(self) -> Iterator[Reading]:
        online = self.folder / "online"
        # An offline CPU keeps its last clock.
        if not online.exists() or read_int(online):
            kilohertz = read_int(self.folder / "cpufreq/scaling_cur_freq")
            yield reading(names.CPU_CLOCK, kilohertz * 1000, cpu=self.folder.name[len("cpu") :])


def find_load(root: Path) -> list[Sensor]:
    return [CpuLoad(root / "proc/stat")]


def find_clocks(root: Path) -> list[Sensor]:
    files = matching(root / "sys/devices/system/cpu", "cpu[0-9]*/cpufreq/scaling_cur_freq")
    if not files:
        raise Unavailable("the kernel offers no cpufreq, as is usual in a virtual machine")
    return [CpuClock(file.parent.parent) for file in files]
