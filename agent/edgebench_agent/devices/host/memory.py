"""Host memory."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.memory import parse_meminfo
from edgebench_agent.base.os.sysroot import PolledFile
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.sensors.sensor import Sensor


@dataclass(frozen=True)
class Memory:
    meminfo: PolledFile

    def read(self) -> Iterator[Reading]:
        total, available = parse_meminfo(self.meminfo.read_text())
        yield reading(names.MEMORY_USED, total - available)
        yield reading(names.MEMORY_TOTAL, total)


def find(root: Path) -> list[Sensor]:
    return [Memory(PolledFile(root / "proc/meminfo"))]
