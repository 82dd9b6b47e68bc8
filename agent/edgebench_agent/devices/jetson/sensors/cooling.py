"""The fan, and thermal throttling from the cooling devices that cut clocks. The hot-surface alert cuts none."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile, existing, hwmons_named, matching, text_or_none
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.sensors.sensor import Scaled, Sensor, read_each, required

_FULL_DUTY = 255
_CUTS_CLOCKS = re.compile(r"cpufreq-cpu\d+|devfreq-.*(gpu|gp10b|gv11b|ga10b).*|.*-throttle-alert|.*-balanced")


@dataclass(frozen=True)
class Cooling:
    states: list[PolledFile]

    def read(self) -> Iterator[Reading]:
        yield reading(names.THROTTLED, int(any(read_each(PolledFile.read_int, self.states))), reason="thermal")


def find(root: Path) -> list[Sensor]:
    folders = matching(root, "sys/class/thermal/cooling_device*")
    states = [
        PolledFile(one / "cur_state") for one in folders if _CUTS_CLOCKS.fullmatch(text_or_none(one / "type") or "")
    ]
    return [Cooling(required(states, "no cooling device cuts clocks"))]


def find_fan(root: Path) -> list[Sensor]:
    duties = [folder / "pwm1" for folder in hwmons_named(root, "pwmfan")] or existing(
        root, "sys/devices/platform/pwm-fan*/hwmon/hwmon*/pwm1", "sys/devices/pwm-fan/target_pwm"
    )
    sensors: list[Sensor] = [Scaled(file, names.FAN_SPEED, _FULL_DUTY) for file in duties[:1]]
    sensors += [Scaled(folder / "rpm", names.FAN_TURNS, 60) for folder in hwmons_named(root, "pwm_tach")[:1]]
    return required(sensors, "no fan is visible")
