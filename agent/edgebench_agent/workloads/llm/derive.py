"""Adds the figures that follow from the device, and takes away those that are not the model's."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, TypeVar

from edgebench_agent.core.result import CaseResult
from edgebench_agent.core.system import System
from edgebench_agent.workloads.llm.ceiling import add_ceiling, runs_on_gpu
from edgebench_agent.workloads.llm.energy import split_energy

_Value = TypeVar("_Value")


def derive(case: CaseResult, system: System) -> CaseResult:
    if case.details.get("server") == "remote":
        # This device's sensors saw only the client.
        details = {name: value for name, value in case.details.items() if not name.startswith("no_energy")}
        return replace(case, energy=[], telemetry=[], details=details)
    if "gpu_layers_ratio" not in case.metrics and runs_on_gpu(case, system):
        # Its resident memory would leave out whatever it has on the GPU.
        case = _without(case, "peak_memory_bytes")
    return split_energy(add_ceiling(case, system))


def _without(case: CaseResult, name: str) -> CaseResult:
    def others(values: Mapping[str, _Value] | None) -> dict[str, _Value]:
        return {key: value for key, value in (values or {}).items() if key != name}

    by_round, intervals = others(case.round_metrics) or None, others(case.intervals) or None
    return replace(case, metrics=others(case.metrics), round_metrics=by_round, intervals=intervals)
