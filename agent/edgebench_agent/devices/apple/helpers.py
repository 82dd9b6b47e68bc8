"""Each source is a helper process of its own, so that one that crashes or hangs costs nothing else."""

from __future__ import annotations

import json
from typing import Iterable

from edgebench_agent.base.os.launch import agent_command
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.devices.sensors.helper_process import Feed
from edgebench_agent.devices.sensors.sensor import Sensor

# Each power that the IOReport helper prints is the mean since the one before.
IOREPORT_SECONDS = 0.1


def print_readings(readings: Iterable[Reading]) -> None:
    """For the helpers."""
    print(json.dumps([(name, dict(labels), value) for name, labels, value in readings]), flush=True)


def _parse(line: str) -> list[Reading]:
    return [reading(name, value, **labels) for name, labels, value in json.loads(line)]


def helper(name: str, module: str, power_window_seconds: float | None = None) -> Sensor:
    return Feed(name, agent_command(f"edgebench_agent.devices.apple.{module}"), _parse, power_window_seconds)
