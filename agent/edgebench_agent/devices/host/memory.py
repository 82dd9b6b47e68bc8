"""Host memory."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.memory import parse_meminfo
from edgebench_agent.base.os.sysroot import PolledFile
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading


class Memory:
    def __init__(self, root: Path) -> None:
        self._meminfo = PolledFile(root / "proc/meminfo")

    def read(self) -> Iterator[Reading]:
        total, available = parse_meminfo(self._meminfo.read_text())
        yield reading(names.MEMORY_USED, total - available)
        yield reading(names.MEMORY_TOTAL, total)
