"""What this device has, and what stands between it and a good run. Nothing here imports torch."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Iterator

from edgebench_agent.base.os.launch import container_command
from edgebench_agent.devices.nvidia.cuda_support import cuda_obstacle
from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.devices.system import describe_system
from edgebench_agent.run.detach import logout_kills_runs
from edgebench_agent.run.interpreters import Interpreter, probe, rank_interpreters


def answer(worker: str | None, find_python: bool) -> dict[str, Any]:
    with contextlib.closing(SensorSet()) as sensors:
        system = describe_system(sensors)
    if worker:
        found = [probe(container_command(worker))]
    else:
        found = rank_interpreters(system) if find_python else [probe([sys.executable])]
    if found[0].problem is None:
        system = {name: value for name, value in {**system, **found[0].facts()}.items() if value is not None}
    return {
        "system": system,
        "pythons": [one.facts() for one in found if one.problem is None],
        "fixes": list(_fixes(system, found[0], worker)),
    }


def _fixes(system: dict[str, Any], chosen: Interpreter, worker: str | None) -> Iterator[str]:
    if chosen.problem:
        yield f"the worker command {chosen.problem}. It must start Python 3.8 or later, without a terminal."
    elif not chosen.torch:
        way_out = "Use an image that has it" if worker else "Install it, or set 'python:' or 'worker:' for this host"
        yield f"{chosen.path} has no torch, so only command cases can run. {way_out}."
    elif obstacle := cuda_obstacle(system):
        yield obstacle
    if logout_kills_runs():
        yield (
            "logging out ends this user's processes, so a run turns on lingering. "
            "If that is denied, run there: sudo loginctl enable-linger $USER"
        )
    if locked := [one["name"] for one in system["sensors"] if one.get("reason", "").endswith("needs root")]:
        yield f"only root can read {', '.join(locked)}. Runs work without them; 'edgebench-agent info' names the files."
