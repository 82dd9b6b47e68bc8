"""Thermal throttling, from the cooling devices that cut clocks. The fan and the hot-surface alert cut none."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from edgebench_agent.base.os.sysroot import PolledFile, matching, text_or_none
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.sensors.sensor import Sensor, Unavailable, read_each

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
    if not states:
        raise Unavailable("no cooling device cuts clocks")
    return [Cooling(states)]
