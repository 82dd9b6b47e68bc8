"""Host memory."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.hardware.memory import total_and_available
from edgebench_agent.sensors import names
from edgebench_agent.sensors.reading import Reading, Sensor, reading


@dataclass(frozen=True)
class Memory:
    root: Path

    def read(self) -> Iterator[Reading]:
        total, available = total_and_available(self.root)
        yield reading(names.MEMORY_USED, total - available)
        yield reading(names.MEMORY_TOTAL, total)


def find(root: Path) -> list[Sensor]:
    return [Memory(root)]
