"""Thermal zones."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile, matching, text_or_none
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading
from edgebench_agent.devices.sensors.sensor import Sensor, required


def sensor_name(zone_type: str) -> str:
    return re.sub(r"[-_](therm|thermal|tegra)$", "", zone_type.lower())


def is_temperature(sensor: str, celsius: float) -> bool:
    """A power-gated Jetson zone reads -256, and the PMIC's zone is a constant."""
    return -60 < celsius < 200 and not sensor.startswith("pmic")


@dataclass(frozen=True)
class Zone:
    temp: PolledFile
    sensor: str

    def read(self) -> Iterator[Reading]:
        celsius = self.temp.read_int() / 1000
        if is_temperature(self.sensor, celsius):
            yield Reading(names.TEMPERATURE, (("sensor", self.sensor),), celsius)


def find(root: Path) -> list[Sensor]:
    zones: list[Sensor] = []
    seen: Counter[str] = Counter()
    for folder in matching(root / "sys/class/thermal", "thermal_zone*"):
        name = sensor_name(text_or_none(folder / "type") or folder.name)
        seen[name] += 1
        zones.append(Zone(PolledFile(folder / "temp"), name if seen[name] == 1 else f"{name}_{seen[name]}"))
    return required(zones, "there are no zones in /sys/class/thermal")
