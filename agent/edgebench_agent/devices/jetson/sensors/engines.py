"""Whether a Jetson's DLAs and PVAs are at work. Their clocks do not tell: they tick when idle too."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile, matching
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable

_ACTIVE = {"active": 1, "resuming": 1, "suspending": 0, "suspended": 0}


@dataclass(frozen=True)
class Engine:
    runtime_status: PolledFile
    name: str

    def read(self) -> Iterator[Reading]:
        status = self.runtime_status.read_text()
        if status in _ACTIVE:
            yield reading(names.ENGINE_ACTIVE, _ACTIVE[status], engine=self.name)


def find(root: Path) -> list[Sensor]:
    devices = root / "sys/bus/platform/devices"
    folders = matching(devices, "*.nvdla[0-9]") + matching(devices, "*.pva[0-9]")
    if not folders:
        raise Unavailable("this device has no DLA or PVA")
    return [Engine(PolledFile(folder / "power/runtime_status"), folder.name[-len("dla0") :]) for folder in folders]
