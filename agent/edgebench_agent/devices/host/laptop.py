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
        yield reading(names.ON_BATTERY, int(self._is_on_battery()))

    def _is_on_battery(self) -> bool:
        mains, batteries = self._states("Mains", "online"), self._states("Battery", "status")
        # Under load a battery may help the mains out, and so discharge.
        if mains - {"0"} or "Charging" in batteries:
            return False
        # A USB-C port may stay online after it was unplugged, and a charger may have no driver. The battery knows.
        if batteries & {"Discharging", "Full", "Not charging"}:
            return "Discharging" in batteries
        if chargers := mains | self._states("USB", "online"):
            return chargers == {"0"}
        raise Unavailable("neither the battery nor a charger gives its state")

    def _states(self, kind: str, file: str) -> set[str]:
        # Looked up each time: a USB-C charger's supply may exist only while it is plugged in.
        return {state for folder in power_supplies(self.root, kind) if (state := text_or_none(folder / file))}


@dataclass(frozen=True)
class PlatformProfile:
    file: Path

    def read(self) -> Iterator[Reading]:
        yield reading(names.PLATFORM_PROFILE, 1, profile=read_text(self.file))


def power_supplies(root: Path, kind: str) -> list[Path]:
    """Not those of mice and the like, whose scope is Device."""
    return [
        folder
        for folder in matching(root, "sys/class/power_supply/*")
        if text_or_none(folder / "type") == kind and text_or_none(folder / "scope") != "Device"
    ]


def find_power_source(root: Path) -> list[Sensor]:
    if not power_supplies(root, "Battery"):
        raise Unavailable("there is no battery")
    return [PowerSource(root)]


def find_profile(root: Path) -> list[Sensor]:
    files = matching(root, "sys/firmware/acpi/platform_profile")
    return required([PlatformProfile(file) for file in files], "the firmware has no platform profile")
