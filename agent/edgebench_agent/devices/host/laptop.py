"""Mains or battery, and the platform profile."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import matching, read_text, text_or_none
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable, required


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


def power_supplies(root: Path, *kinds: str) -> list[Path]:
    """Not those of mice and the like, whose scope is Device."""
    return [
        folder
        for folder in matching(root, "sys/class/power_supply/*")
        if text_or_none(folder / "type") in kinds and text_or_none(folder / "scope") != "Device"
    ]


def find_power_source(root: Path) -> list[Sensor]:
    if not power_supplies(root, "Battery"):
        raise Unavailable("there is no battery")
    return [PowerSource(root)]


def find_profile(root: Path) -> list[Sensor]:
    files = matching(root, "sys/firmware/acpi/platform_profile")
    return required([PlatformProfile(file) for file in files], "the firmware has no platform profile")
