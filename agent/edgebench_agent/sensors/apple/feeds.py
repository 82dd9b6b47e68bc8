"""Each source is a helper process of its own, so that one that crashes or hangs costs nothing else."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Iterable

from edgebench_agent.run.launch import agent_command
from edgebench_agent.sensors.feed import Feed
from edgebench_agent.sensors.reading import Reading, Sensor, reading


def print_readings(readings: Iterable[Reading]) -> None:
    """For the helpers."""
    print(json.dumps([(name, dict(labels), value) for name, labels, value in readings]), flush=True)


def _parse(line: str) -> list[Reading]:
    return [reading(name, value, **labels) for name, labels, value in json.loads(line)]


def find_registry(root: Path) -> list[Sensor]:
    return [Feed("the ioreg helper", agent_command("edgebench_agent.sensors.apple.registry"), _parse)]


def find_ioreport(root: Path) -> list[Sensor]:
    return [Feed("the IOReport helper", agent_command("edgebench_agent.sensors.apple.ioreport"), _parse)]
