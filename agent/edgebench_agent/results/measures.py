"""Everything that was measured of a case, in one shape: its time, metrics, the user's figures and its energy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Mapping, Sequence

from edgebench_agent.core.metric import (
    ENERGY_PER_ITEM,
    EVERY_METRIC,
    TIME,
    UNITS_OF_WORK,
    WORK_RATES,
    Metric,
    undeclared_metric,
)
from edgebench_agent.core.result import CaseResult, hottest_celsius, own_view, power_watts
from edgebench_agent.results.sustained import settled_rounds
from edgebench_agent.timing.statistics import median
from edgebench_agent.workloads.registry import figure_metrics, metric_named, metrics_of

_WIDEST_SCOPE_FIRST = ("module", "gpu", "cpu")
_CONDITIONS: dict[str, Callable[[CaseResult], float | None]] = {
    "power_watts": power_watts,
    "temperature_celsius": lambda case: hottest_celsius(case.telemetry),
}


@dataclass(frozen=True)
class Measure:
    metric: Metric
    value: float
    # Its 95% interval, where there were several rounds.
    interval: tuple[float, float] | None = None
    # Its value in each round that counts. Empty for one that was measured once.
    rounds: Sequence[float] = ()

    @property
    def grows_with_work(self) -> bool:
        return self.metric.grows_with_work

    def times(self, factor: float) -> Measure:
        interval = self.interval and (self.interval[0] * factor, self.interval[1] * factor)
        return Measure(self.metric, self.value * factor, interval, [value * factor for value in self.rounds])


def measures_of(case: CaseResult) -> dict[str, Measure]:
    """By name: `seconds`, the user's figures, the declared metrics and `joules.SCOPE`. None for a case with no time."""
    if case.seconds is None:
        return {}
    seconds = case.seconds
    counted = settled_rounds(case.samples) if "sustain" in case.params else case.samples
    interval = (seconds.low, seconds.high) if seconds.low and seconds.high else None
    time = Measure(TIME, seconds.median, interval, [median(samples) for samples in counted])
    values = _values(case)
    found = [time]
    found += [_measure(case, metric, values[metric.name], time) for metric in metrics_of(case) if metric.name in values]
    found += [_scaled(time, undeclared_metric(f"joules.{one.scope}"), one.joules) for one in case.energy]
    return {one.metric.name: one for one in found}


def measure_named(case: CaseResult, name: str, scope: str | None = None) -> Measure | None:
    """One of `measures_of`, any other of the case's `metrics`, its power or heat, or its energy per item in a scope."""
    measures, metric = measures_of(case), metric_named(name, case.workload, case.params, case.figures or ())
    if metric.name in measures or not measures:
        return measures.get(metric.name)
    if name in case.metrics:
        return _measure(case, metric, case.metrics[name], measures[TIME.name])
    if name == ENERGY_PER_ITEM:
        energy, items = measures.get(f"joules.{scope or widest_scope([case])}"), case.metrics.get("items")
        return replace(energy.times(1 / items), metric=metric) if energy and items else None
    value = _CONDITIONS[name](own_view(case)) if name in _CONDITIONS else None
    return None if value is None else Measure(metric, value)


def widest_scope(cases: Sequence[CaseResult]) -> str:
    scopes = sorted({energy.scope for case in cases for energy in case.energy})
    return next((scope for scope in (*_WIDEST_SCOPE_FIRST, *scopes) if scope in scopes), "")


def memory_bound(case: CaseResult) -> Measure | None:
    """For a program that was too small for its peak memory to be seen: the most that it can have been."""
    if "peak_memory_bytes" in case.metrics or "memory_below_bytes" not in case.details or not case.seconds:
        return None
    return Measure(metric_named("peak_memory_bytes", case.workload, case.params), case.details["memory_below_bytes"])


def metric_names(case: CaseResult) -> list[str]:
    """All that `measure_named` finds."""
    more = [name for name in (ENERGY_PER_ITEM, *_CONDITIONS) if measure_named(case, name)]
    return list(dict.fromkeys([*measures_of(case), *case.metrics, *more]))


def work_done(*cases: Mapping[str, float]) -> tuple[str, list[float]]:
    """Given some cases' `metrics`: a unit of work that all declare, and how much of it one iteration of each does."""
    for unit in UNITS_OF_WORK:
        if all(metrics.get(unit, 0) > 0 for metrics in cases):
            return unit, [metrics[unit] for metrics in cases]
    return "iterations", [1.0] * len(cases)


def threshold_of(thresholds: Mapping[str, float], name: str, default: float) -> float:
    """Given a case's `threshold` setting: the smallest change of this metric that counts."""
    keys = (name, f"figures.{name}", TIME.name if name in WORK_RATES else name, EVERY_METRIC)
    return next((thresholds[key] for key in keys if key in thresholds), default)


def _values(case: CaseResult) -> dict[str, float]:
    """An older result file has its figures apart from its metrics."""
    figures = case.figures or {}
    metrics = figure_metrics(case.workload, case.params, figures)
    return {**case.metrics, **{metrics[name].name: value for name, value in figures.items()}}


def _measure(case: CaseResult, metric: Metric, value: float, time: Measure) -> Measure:
    rounds = (case.round_metrics or {}).get(metric.name, ())
    if metric.name in WORK_RATES and not rounds:
        work = value * time.value
        interval = time.interval and (work / time.interval[1], work / time.interval[0])
        return Measure(metric, value, interval, [work / seconds for seconds in time.rounds])
    return Measure(metric, value, (case.intervals or {}).get(metric.name), rounds)


def _scaled(time: Measure, metric: Metric, value: float) -> Measure:
    """Power sensors are too slow to give each round its own energy, so a round is charged by its time."""
    return replace(time.times(value / time.value), metric=metric, value=value)
