"""A run's telemetry over time, and summaries of windows of it."""

from __future__ import annotations

import bisect
import math
from array import array
from dataclasses import dataclass, field
from typing import Iterator, Sequence, Tuple

from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, labels_of
from edgebench_agent.core.result import Summary

Window = Tuple[float, float]

_NOT_SUMMARIZED = (names.ENERGY, names.SENSOR_UP)
# The supervisor samples just before and just after each timed window. Anything further off is not that.
_EDGE_SECONDS = 0.5


@dataclass(frozen=True)
class Series:
    name: str
    labels: dict[str, str]
    times: array[float] = field(default_factory=lambda: array("d"))
    values: array[float] = field(default_factory=lambda: array("d"))

    def within(self, windows: Sequence[Window]) -> Iterator[tuple[float, float]]:
        for start, end in windows:
            first, last = bisect.bisect_left(self.times, start), bisect.bisect_right(self.times, end)
            yield from zip(self.times[first:last], self.values[first:last])

    def increase(self, windows: Sequence[Window]) -> float:
        """Of a counter, leaving out what other cases caused between the windows."""
        total = 0.0
        for start, end in windows:
            samples = [
                one for one in (self.just_before(start), *self.within([(start, end)]), self.just_after(end)) if one
            ]
            total += max(0, samples[-1][1] - samples[0][1]) if samples else 0
        return total

    def just_before(self, t: float) -> tuple[float, float] | None:
        return self._near(bisect.bisect_right(self.times, t) - 1, t)

    def just_after(self, t: float) -> tuple[float, float] | None:
        return self._near(bisect.bisect_left(self.times, t), t)

    def _near(self, index: int, t: float) -> tuple[float, float] | None:
        if 0 <= index < len(self.times) and abs(self.times[index] - t) <= _EDGE_SECONDS:
            return self.times[index], self.values[index]
        return None


@dataclass(frozen=True)
class Timeline:
    series: list[Series] = field(default_factory=list)

    def add_sample(self, t: float, values: Sequence[float | None]) -> None:
        for series, value in zip(self.series, values):
            if value is not None:
                series.times.append(t)
                series.values.append(value)

    def readings(self, values: Sequence[float | None]) -> list[Reading]:
        """Of one sample."""
        pairs = zip(self.series, values)
        return [Reading(one.name, labels_of(one.labels), value) for one, value in pairs if value is not None]

    def named(self, name: str) -> list[Series]:
        return [series for series in self.series if series.name == name]

    def without_other_gpus(self, gpu: str | None) -> Timeline:
        return Timeline([series for series in self.series if series.labels.get("gpu", gpu) == gpu])

    def summarize(self, windows: Sequence[Window]) -> list[Summary]:
        summaries = []
        for series in self.series:
            if series.name in _NOT_SUMMARIZED:
                continue
            samples = list(series.within(windows))
            # Windows too short to hold a sample are described by those that closed them.
            samples = samples or [sample for _, end in windows if (sample := series.just_after(end))]
            if values := [value for _, value in samples]:
                low, high = min(values), max(values)
                mean = min(max(math.fsum(values) / len(values), low), high)
                increase = series.increase(windows) if series.name.endswith("_total") else None
                summaries.append(Summary(series.name, series.labels, mean, low, high, increase))
        return summaries
