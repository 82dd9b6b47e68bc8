"""Mains or battery, the platform profile, and whether an NVIDIA GPU sleeps."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import read_text, text_or_none
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.host.power_supplies import is_suspended, may_sleep, nvidia_pci_gpus, power_supplies
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable


@dataclass(frozen=True)
class PowerSource:
    root: Path

    def read(self) -> Iterator[Reading]:
        # Looked up each time: a USB-C charger's supply may exist only while it is plugged in.
        online = [text_or_none(folder / "online") for folder in power_supplies(self.root, "Mains", "USB")]
        if any(online):
            yield reading(names.ON_BATTERY, int(all(state in ("0", None) for state in online)))
        else:
            states = [read_text(folder / "status") for folder in power_supplies(self.root, "Battery")]
            yield reading(names.ON_BATTERY, int("Discharging" in states))


@dataclass(frozen=True)
class PlatformProfile:
    file: Path

    def read(self) -> Iterator[Reading]:
        yield reading(names.PLATFORM_PROFILE, 1, profile=read_text(self.file))


@dataclass(frozen=True)
class GpuSleep:
    gpu: Path

    def read(self) -> Iterator[Reading]:
        yield reading(names.GPU_SUSPENDED, int(is_suspended(self.gpu)), pci=self.gpu.name)


def find_power_source(root: Path) -> list[Sensor]:
    if not power_supplies(root, "Battery"):
        raise Unavailable("there is no battery")
    return [PowerSource(root)]


def find_profile(root: Path) -> list[Sensor]:
    file = root / "sys/firmware/acpi/platform_profile"
    if not file.exists():
        raise Unavailable("the firmware has no platform profile")
    return [PlatformProfile(file)]


def find_gpu_sleep(root: Path) -> list[Sensor]:
    gpus = [gpu for gpu in nvidia_pci_gpus(root) if may_sleep(root, gpu)]
    if not gpus:
        raise Unavailable("no NVIDIA GPU here powers off when idle")
    return [GpuSleep(gpu) for gpu in gpus]
