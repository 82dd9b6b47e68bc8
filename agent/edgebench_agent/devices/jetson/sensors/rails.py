"""Power rails, from the INA monitors."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping

from edgebench_agent.base.os.sysroot import PolledFile, existing, hwmons_named, matching, read_text
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.jetson.rail_names import NOT_CONNECTED, gpu_watts, module_watts
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable, read_each


@dataclass(frozen=True)
class Rail:
    name: str
    # Their product, over the divisor, is watts.
    factors: tuple[PolledFile, ...]
    divisor: int

    def name_and_watts(self) -> tuple[str, float]:
        return self.name, math.prod(map(PolledFile.read_int, self.factors)) / self.divisor


@dataclass(frozen=True)
class Rails:
    """One sensor for all, because the module's total needs them from the same moment."""

    rails: list[Rail]

    def read(self) -> Iterator[Reading]:
        return power_readings(dict(read_each(Rail.name_and_watts, self.rails)))


def power_readings(watts: Mapping[str, float]) -> Iterator[Reading]:
    for rail, value in watts.items():
        yield Reading(names.RAIL_POWER, (("rail", rail),), value)
    if (module := module_watts(watts)) is not None:
        yield reading(names.MODULE_POWER, module)
    if (gpu := gpu_watts(watts)) is not None:
        yield reading(names.GPU_POWER, gpu, gpu="0")


def find(root: Path) -> list[Sensor]:
    rails = [rail for rail in _rails(root) if rail.name != NOT_CONNECTED]
    if not rails:
        raise Unavailable("no power monitor is visible: the board has none, or it needs root")
    return [Rails(rails)]


def _rails(root: Path) -> Iterator[Rail]:
    # Channels 4 to 7 are shunt voltages and their sum.
    for folder in existing(root, "sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*") or hwmons_named(root, "ina3221"):
        for label in matching(folder, "in[123]_label"):
            channel = re.sub(r"\D", "", label.name)
            millivolts, milliamps = (PolledFile(folder / f"{kind}{channel}_input") for kind in ("in", "curr"))
            yield Rail(read_text(label), (millivolts, milliamps), 10**6)
    for label in matching(root, "sys/bus/i2c/drivers/ina3221x/*/iio:device*/rail_name_[0-9]"):
        yield Rail(read_text(label), (PolledFile(label.with_name(f"in_power{label.name[-1]}_input")),), 1000)
    for folder in existing(root, "sys/bus/i2c/drivers/ina238/*/hwmon/hwmon*") or hwmons_named(root, "ina238"):
        for label in matching(folder, "label"):
            yield Rail(read_text(label), (PolledFile(folder / "power1_input"),), 10**6)
