"""The CPU packages' energy."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile, matching, read_text, text_or_none
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.sensors.sensor import Sensor, required


class Packages:
    def __init__(self, folders: list[Path]) -> None:
        self._counters = [PolledFile(folder / "energy_uj") for folder in folders]
        self._ranges = [int(read_text(folder / "max_energy_range_uj")) for folder in folders]
        self._previous = [0] * len(folders)
        self._microjoules = 0

    def read(self) -> Iterator[Reading]:
        counts = [counter.read_int() for counter in self._counters]
        for count, previous, wraps_at in zip(counts, self._previous, self._ranges):
            self._microjoules += count - previous + (wraps_at if count < previous else 0)
        self._previous = counts
        yield reading(names.ENERGY, self._microjoules / 10**6, scope="cpu")


def find(root: Path) -> list[Sensor]:
    # Cores, the built-in GPU and the whole platform have zones too, which overlap the packages'.
    zones = matching(root, "sys/class/powercap/intel-rapl:*")
    packages = [zone for zone in zones if (text_or_none(zone / "name") or "").startswith("package")]
    return [Packages(required(packages, "there is no package zone in /sys/class/powercap"))]
