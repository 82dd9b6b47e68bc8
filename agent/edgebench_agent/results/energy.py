"""From power to energy, for a run's cases, for the tracker and for the exporter's counters."""

from __future__ import annotations

from typing import Hashable, Mapping, Sequence

from edgebench_agent.core import names
from edgebench_agent.core.result import Energy
from edgebench_agent.devices.power import SHARED_WITH_GPU
from edgebench_agent.journal.records import RoundRecord
from edgebench_agent.plan.pacing import MIN_POWER_WINDOW_SECONDS
from edgebench_agent.results.timeline import Series, Timeline, Window

# Power sensors and energy counters change about ten times a second.
MIN_TOTAL_SECONDS = 1.0
MIN_POWER_SAMPLES = 5
MIN_COUNTER_WINDOW_SECONDS = 1.0
# For a driver whose power is an average over a second.
MIN_AVERAGED_WINDOW_SECONDS = 2.0
# Rounds this close together follow each other with no other case in between.
_UNBROKEN_GAP_SECONDS = 0.05
_SCOPES = {names.GPU_POWER: "gpu", names.RAIL_POWER: "rail", names.MODULE_POWER: "module"}


def power_scope(name: str, labels: Mapping[str, str]) -> str | None:
    """Whose energy a reading counts towards, if any. Of the rails, only those that feed the GPU along with more."""
    if name == names.RAIL_POWER:
        return f"rail:{labels['rail']}" if labels["rail"] in SHARED_WITH_GPU else None
    return _SCOPES.get(name)


class Integrator:
    """Turns rates into amounts, such as watts into joules, along a straight line from each sample to the next."""

    def __init__(self, longest_gap_seconds: float) -> None:
        self._longest_gap_seconds = longest_gap_seconds
        self._last: dict[Hashable, tuple[float, float]] = {}

    def since_last(self, key: Hashable, now: float, rate: float) -> float:
        """Nothing at a key's first sample, or after a gap, of which nothing is known."""
        then, earlier = self._last.get(key, (now, rate))
        self._last[key] = now, rate
        return max((earlier + rate) / 2 * (now - then), 0) if now - then <= self._longest_gap_seconds else 0


def energy_of(
    rounds: Sequence[RoundRecord], timeline: Timeline, work: Mapping[str, float], gpu_power_is_averaged: bool
) -> list[Energy]:
    windows = [(one["start"], one["end"]) for one in rounds]
    seconds = sum(end - start for start, end in windows)
    if seconds < MIN_TOTAL_SECONDS:
        return []
    shortest_stretch = min(end - start for start, end in _unbroken(windows))
    measured: dict[str, tuple[float, str]] = {}
    for series in (one for name in _SCOPES for one in timeline.named(name)):
        scope = power_scope(series.name, series.labels)
        needed = MIN_AVERAGED_WINDOW_SECONDS if scope == "gpu" and gpu_power_is_averaged else MIN_POWER_WINDOW_SECONDS
        if scope and shortest_stretch >= needed and (watts := _mean_watts(series, windows)):
            measured[scope] = watts, "power samples"
    for series in timeline.named(names.ENERGY):
        scope = series.labels["scope"]
        # The CPU's counter changes every millisecond.
        if scope == "cpu" or min(end - start for start, end in windows) >= MIN_COUNTER_WINDOW_SECONDS:
            watts = _counter_watts(series, windows)
            # A counter that adds up a laptop's bogus readings runs far ahead of the power that was believed.
            if watts and (scope not in measured or watts < 2 * measured[scope][0]):
                measured[scope] = watts, "counter"
    seconds_per_iteration = seconds / sum(one["iterations"] for one in rounds)
    return [_energy(scope, *found, seconds_per_iteration, work) for scope, found in measured.items()]


def _unbroken(windows: Sequence[Window]) -> list[Window]:
    stretches = [windows[0]]
    for start, end in windows[1:]:
        follows = start - stretches[-1][1] <= _UNBROKEN_GAP_SECONDS
        stretches.append((stretches.pop()[0] if follows else start, end))
    return stretches


def _mean_watts(series: Series, windows: Sequence[Window]) -> float | None:
    """Not integrated: between a case's windows lie other cases, and within them the samples are evenly spaced."""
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
    return Energy(
        scope, joules, watts, method, flops and flops / joules, items and items / joules, items and joules / items
    )
