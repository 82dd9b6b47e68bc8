"""Over-current alarms. The spikes are too short for the rail monitor, so these counters are the only evidence."""

from __future__ import annotations

from pathlib import Path

from edgebench_agent.base.os.sysroot import hwmons_named, matching
from edgebench_agent.core import names
from edgebench_agent.devices.sensors.scaled import Scaled
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable


def find(root: Path) -> list[Sensor]:
    counters = [file for folder in hwmons_named(root, "soctherm_oc") for file in matching(folder, "oc*_event_cnt")]
    if not counters:
        raise Unavailable("there is no soctherm_oc monitor, which Orin has from R36 on")
    return [Scaled(file, names.OVERCURRENT_EVENTS, alarm=file.name.partition("_")[0]) for file in counters]
