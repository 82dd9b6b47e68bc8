"""The simplest sensor: one file, one number."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile
from edgebench_agent.core.reading import Reading, labels_of


class Scaled:
    def __init__(self, path: Path, name: str, divisor: int = 1, /, **labels: str) -> None:
        self._file, self._name, self._divisor, self._labels = PolledFile(path), name, divisor, labels_of(labels)

    def read(self) -> Iterator[Reading]:
        raw = self._file.read_int()
        yield Reading(self._name, self._labels, raw if self._divisor == 1 else round(raw / self._divisor, 4))
