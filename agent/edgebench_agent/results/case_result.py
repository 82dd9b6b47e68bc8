"""From the records of one case to its figures."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Mapping, Sequence

from edgebench_agent.core import names
from edgebench_agent.core.case import HOST_DEVICE, Details, is_gpu
from edgebench_agent.core.result import CaseResult, Summary, select, torch_device
from edgebench_agent.devices.catalogue import architecture_of
from edgebench_agent.journal.records import DoneRecord, FactsRecord, PlannedCase, RoundRecord
from edgebench_agent.results.energy import energy_of
from edgebench_agent.results.latency import with_latencies
from edgebench_agent.results.sustained import settled_rounds, sustained_facts
from edgebench_agent.results.timeline import Timeline, Window
from edgebench_agent.timing.statistics import estimate, median, median_interval
from edgebench_agent.workloads.registry import figure_metrics

_UNITS_OF_WORK = ("flops", "bytes", "items")


@dataclass
class CaseRecords:
    planned: PlannedCase
    metrics: dict[str, float] = field(default_factory=dict)
    details: Details = field(default_factory=dict)
    round_metrics: dict[str, list[float]] = field(default_factory=dict)
    figures: dict[str, list[float]] = field(default_factory=dict)
    rounds: list[RoundRecord] = field(default_factory=list)
    done: DoneRecord | None = None

    def add_facts(self, record: FactsRecord) -> None:
        self.metrics.update(record["metrics"])
        self.details.update(record["details"])
        for name, value in record.get("round_metrics", {}).items():
            self.round_metrics.setdefault(name, []).append(value)
        for name, value in record["figures"].items():
            self.figures.setdefault(name, []).append(value)


def case_result(records: CaseRecords, timeline: Timeline, system: Mapping[str, Any]) -> CaseResult:
    planned, done, rounds = records.planned, records.done, records.rounds
    device = torch_device(system, planned["device"])
    gpu = _gpu_label(planned["device"], system)
    own_timeline = timeline.without_other_gpus(gpu)
    shown_timeline = own_timeline if is_gpu(planned["device"]) else timeline
    result = CaseResult(
        id=planned["id"],
        workload=planned["workload"],
        version=planned["version"],
        params=planned["params"],
        device=planned["device"],
        status=done["status"] if done else "partial" if rounds else "pending",
        reason=done["reason"] if done else None,
        samples=[one["samples"] for one in rounds],
        reference_seconds=[one["reference"] for one in rounds if one["reference"] is not None],
        reference_before_seconds=[before for one in rounds if (before := one.get("reference_before"))],
        details={**records.details, **({"stop": done["stop"]} if done and done["stop"] else {})},
        telemetry=shown_timeline.summarize(_windows(rounds)),
    )
    if not rounds or result.status == "failed":
        return result

    sustained = "sustain" in planned["params"]
    counted = settled_rounds(rounds) if sustained else rounds
    seconds = estimate([one["samples"] for one in counted])
    own_names = figure_metrics(planned["workload"], planned["params"], records.figures)
    every_round = {**records.round_metrics, **{own_names[name].name: its for name, its in records.figures.items()}}
    by_round = {name: values[-len(counted) :] for name, values in every_round.items()}
    work = {unit: records.metrics[unit] for unit in _UNITS_OF_WORK if unit in records.metrics}
    metrics = {
        **records.metrics,
        **{name: median(values) for name, values in by_round.items()},
        **{f"{unit}_per_second": amount / seconds.median for unit, amount in work.items()},
    }
    details = dict(result.details)
    if sustained:
        more_metrics, more_details = sustained_facts(rounds, seconds.median, work, own_timeline)
        metrics.update(more_metrics)
        details.update(more_details)
    telemetry = own_timeline.summarize(_windows(counted)) if sustained else result.telemetry
    _add_peak(metrics, details, device, telemetry)
    averaged = any(one.get("power_is_averaged") for one in system.get("gpus", []) if str(one["index"]) == gpu)
    energy = energy_of(counted, own_timeline, work, averaged)
    figures = {name: metrics[own_names[name].name] for name in records.figures} or None
    intervals = {name: median_interval(values) for name, values in by_round.items() if len(values) > 1}
    result = replace(result, intervals=intervals or None, round_metrics=by_round or None)
    result = replace(result, seconds=seconds, metrics=metrics, details=details, figures=figures, energy=energy)
    return with_latencies(result, counted)


def _windows(rounds: Sequence[RoundRecord]) -> list[Window]:
    return [(one["start"], one["end"]) for one in rounds]


def _gpu_label(device: str, system: Mapping[str, Any]) -> str | None:
    gpus = system.get("gpus", [])
    if device == HOST_DEVICE:
        return str(gpus[0]["index"]) if len(gpus) == 1 else None
    return torch_device(system, device).get("gpu")


def _add_peak(metrics: dict[str, float], details: Details, device: Mapping[str, Any], telemetry: list[Summary]) -> None:
    """Adds the share of the dense peak, for the arithmetic that was measured and the clock that was seen."""
    architecture = architecture_of(device.get("name", ""), device.get("compute_capability"))
    clocks = select(telemetry, names.GPU_CLOCK, domain="sm")
    if not (architecture and clocks and device.get("sm_count") and "flops_per_second" in metrics):
        return
    arithmetic = details.get("arithmetic", "")
    if peak := architecture.peaks(device["sm_count"], clocks[0].mean).get(arithmetic):
        metrics.update(
            peak_flops_per_second=peak,
            peak_ratio=metrics["flops_per_second"] / peak,
            peak_clock_hertz=clocks[0].mean,
            sm_count=device["sm_count"],
        )
        details["peak_is_uncertain"] = arithmetic in architecture.uncertain
