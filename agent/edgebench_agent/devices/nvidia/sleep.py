"""Whether a laptop's NVIDIA GPU is asleep. None of these files wakes it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import matching, text_or_none
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.host.laptop import power_supplies
from edgebench_agent.devices.jetson.identity import is_jetson
from edgebench_agent.devices.sensors.sensor import Sensor, required


@dataclass(frozen=True)
class GpuSleep:
    gpu: Path

    def read(self) -> Iterator[Reading]:
        yield reading(names.GPU_SUSPENDED, int(is_suspended(self.gpu)), pci=self.gpu.name)


def nvidia_pci_gpus(root: Path) -> list[Path]:
    return [
        folder
        for folder in matching(root, "sys/bus/pci/devices/*")
        if text_or_none(folder / "vendor") == "0x10de" and (text_or_none(folder / "class") or "").startswith("0x03")
    ]


def is_suspended(gpu: Path) -> bool:
    return text_or_none(gpu / "power/runtime_status") in ("suspended", "suspending")


def may_sleep(root: Path, gpu: Path) -> bool:
    # Thor's GPU is a PCI device that suspends too, but no battery pays for waking it.
    if is_jetson(root):
        return False
    has_battery = bool(power_supplies(root, "Battery"))
    return is_suspended(gpu) or (has_battery and text_or_none(gpu / "power/control") != "on")


def find(root: Path) -> list[Sensor]:
    gpus = [gpu for gpu in nvidia_pci_gpus(root) if may_sleep(root, gpu)]
    return required([GpuSleep(gpu) for gpu in gpus], "no NVIDIA GPU here powers off when idle")
