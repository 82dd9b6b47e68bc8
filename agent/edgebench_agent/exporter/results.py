"""Progress and results as readings."""

from __future__ import annotations

from typing import Iterator

from edgebench_agent.base.credentials import mask_credentials
from edgebench_agent.core import names
from edgebench_agent.core.case import normal_form
from edgebench_agent.core.reading import Reading, reading
from edgebench_agent.core.result import CaseResult
from edgebench_agent.core.system import System
from edgebench_agent.results.fold import Progress
from edgebench_agent.workloads.registry import WORKLOADS, metrics_of

_RATES = {
    "flops_per_second": names.BENCHMARK_FLOPS,
    "items_per_second": names.BENCHMARK_ITEMS,
    "bytes_per_second": names.BENCHMARK_BYTES,
    "peak_ratio": names.BENCHMARK_PEAK,
}
_SETTINGS = ("sustain", "power_mode", "pin_clocks")
_DEVICE_LABELS = ("model", "os", "kernel", "cpu", "driver", "cuda", "torch", "python", "agent")


def device_reading(system: System) -> Reading:
    labels = {name: str(value) for name, value in system.items() if name in _DEVICE_LABELS}
    labels.update({name: str(one) for name, one in system.get("jetson", {}).items() if name in ("module", "l4t")})
    if gpus := sorted({gpu["name"] for gpu in system["gpus"] if "name" in gpu}):
        labels["gpu_name"] = ", ".join(gpus)
    return reading(names.DEVICE_INFO, 1, **labels)


def progress_readings(progress: Progress | None) -> Iterator[Reading]:
    yield reading(names.RUN_ACTIVE, int(progress is not None))
    if progress:
        yield reading(names.RUN_PROGRESS, progress.ratio)
        if progress.current_case:
            yield reading(names.CASE_RUNNING, 1, case=mask_credentials(progress.current_case))


def result_key(case: CaseResult) -> dict[str, str]:
    return {"case": mask_credentials(case.id), "workload": case.workload, "device": case.device}


def result_readings(case: CaseResult, measured_at: float) -> Iterator[Reading]:
    assert case.seconds
    key = result_key(case)
    yield reading(names.BENCHMARK_DURATION, case.seconds.median, **key)
    yield reading(names.BENCHMARK_TIME, measured_at, **key)
    for metric, name in _RATES.items():
        if metric in case.metrics:
            yield reading(name, case.metrics[metric], **key)
    for metric in (one.name for one in metrics_of(case)):
        if metric in case.metrics and metric not in _RATES:
            yield reading(names.BENCHMARK_METRIC, case.metrics[metric], metric=metric, **key)
    for energy in case.energy:
        yield reading(names.BENCHMARK_ENERGY, energy.joules, scope=energy.scope, **key)
    # Mappings and lists hold the user's own names, which would make labels without bound.
    known = (*WORKLOADS[case.workload].parameters, *_SETTINGS) if case.workload in WORKLOADS else ()
    built_in = {name: one for name, one in case.params.items() if name in known and not isinstance(one, (dict, list))}
    labels = {
        name: mask_credentials(value) if isinstance(value, str) else normal_form(value)
        for name, value in built_in.items()
    }
    yield reading(names.BENCHMARK_INFO, 1, **labels, **key)
