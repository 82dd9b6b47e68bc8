"""The fan."""

from __future__ import annotations

from pathlib import Path

from edgebench_agent.base.os.sysroot import existing, hwmons_named
from edgebench_agent.core import names
from edgebench_agent.devices.sensors.scaled import Scaled
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable

_FULL_DUTY = 255


def find(root: Path) -> list[Sensor]:
    duties = [folder / "pwm1" for folder in hwmons_named(root, "pwmfan")] or existing(
        root, "sys/devices/platform/pwm-fan*/hwmon/hwmon*/pwm1", "sys/devices/pwm-fan/target_pwm"
    )
    sensors: list[Sensor] = [Scaled(file, names.FAN_SPEED, _FULL_DUTY) for file in duties[:1]]
    sensors += [Scaled(folder / "rpm", names.FAN_TURNS, 60) for folder in hwmons_named(root, "pwm_tach")[:1]]
    if not sensors:
        raise Unavailable("no fan is visible")
    return sensors
