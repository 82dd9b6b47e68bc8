"""Host memory."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, NamedTuple

from edgebench_agent.hardware.memory import parse_meminfo
from edgebench_agent.hardware.sysroot import PolledFile
from edgebench_agent.sensors import names
from edgebench_agent.sensors.reading import Reading, Sensor, reading


class Memory(NamedTuple):
    meminfo: PolledFile

    def read(self) -> Iterator[Reading]:
        total, available = parse_meminfo(self.meminfo.read_text())
        yield reading(names.MEMORY_USED, total - available)
        yield reading(names.MEMORY_TOTAL, total)


def find(root: Path) -> list[Sensor]:
    return [Memory(PolledFile(root / "proc/meminfo"))]
