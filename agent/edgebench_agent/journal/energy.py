"""Energy per iteration, for each scope that the device can measure."""

from __future__ import annotations

from typing import Iterator, Mapping, Sequence

from edgebench_agent.journal.records import RoundRecord
from edgebench_agent.journal.result import Energy
from edgebench_agent.journal.timeline import Series, Timeline, Window
from edgebench_agent.sensors import names

# Power sensors and energy counters change about ten times a second.
MIN_TOTAL_SECONDS = 1.0
MIN_POWER_SAMPLES = 5
MIN_POWER_WINDOW_SECONDS = 0.15
MIN_COUNTER_WINDOW_SECONDS = 1.0
# No Orin has a rail for its GPU alone. These feed it together with the SoC or the CPU.
_SHARED_GPU_RAILS = ("VDD_GPU_SOC", "VDD_CPU_GPU_CV")


def energy_of(
    rounds: Sequence[RoundRecord], timeline: Timeline, work: Mapping[str, float], gpu_power_is_averaged: bool
) -> list[Energy]:
    windows = [(one["start"], one["end"]) for one in rounds]
    seconds = sum(end - start for start, end in windows)
    if seconds < MIN_TOTAL_SECONDS:
        return []
    shortest = min(end - start for start, end in windows)
    measured: dict[str, tuple[float, str]] = {}
    if shortest >= MIN_POWER_WINDOW_SECONDS:
        for scope, series in _power_series(timeline, gpu_power_is_averaged):
            if watts := _mean_watts(series, windows):
                measured[scope] = watts, "power samples"
    if shortest >= MIN_COUNTER_WINDOW_SECONDS:
        for series in timeline.named(names.ENERGY):
            scope, watts = series.labels["scope"], _counter_watts(series, windows)
            # A counter that adds up a laptop's bogus readings runs far ahead of the power that was believed.
            if watts and (scope not in measured or watts < 2 * measured[scope][0]):
                measured[scope] = watts, "counter"
    seconds_per_iteration = seconds / sum(one["iterations"] for one in rounds)
    return [_energy(scope, *found, seconds_per_iteration, work) for scope, found in measured.items()]


def _power_series(timeline: Timeline, gpu_power_is_averaged: bool) -> Iterator[tuple[str, Series]]:
    if not gpu_power_is_averaged:
        yield from (("gpu", series) for series in timeline.named(names.GPU_POWER))
    for series in timeline.named(names.RAIL_POWER):
        if series.labels["rail"] in _SHARED_GPU_RAILS:
            yield f"rail:{series.labels['rail']}", series
    yield from (("module", series) for series in timeline.named(names.MODULE_POWER))


def _mean_watts(series: Series, windows: Sequence[Window]) -> float | None:
    watts = [value for _, value in series.within(windows)]
    return sum(watts) / len(watts) if len(watts) >= MIN_POWER_SAMPLES else None


def _counter_watts(series: Series, windows: Sequence[Window]) -> float | None:
    joules = seconds = 0.0
    for start, end in windows:
        before, after = series.just_before(start), series.just_after(end)
        if not before or not after or after[1] < before[1]:
            return None
        seconds += after[0] - before[0]
        joules += after[1] - before[1]
    return joules / seconds


def _energy(scope: str, watts: float, method: str, seconds: float, work: Mapping[str, float]) -> Energy:
    joules = watts * seconds
    flops, items = work.get("flops"), work.get("items")
    return Energy(scope, joules, watts, method, flops and flops / joules, items and items / joules)
