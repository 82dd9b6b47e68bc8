"""Summaries of a stream of readings that is too long to keep."""

from __future__ import annotations

from typing import Iterable

from edgebench_agent.core.reading import Reading, SeriesKey
from edgebench_agent.core.result import Summary

# No board has a tenth as many. Only a damaged log would add series without end.
_MOST_SERIES = 2000


class Totals:
    """One thread may add while another summarizes."""

    def __init__(self) -> None:
        # The count, sum, least and greatest of each series.
        self._series: dict[SeriesKey, tuple[int, float, float, float]] = {}

    def add(self, readings: Iterable[Reading]) -> None:
        for name, labels, value in readings:
            if known := self._series.get((name, labels)):
                count, total, low, high = known
                self._series[name, labels] = count + 1, total + value, min(low, value), max(high, value)
            elif len(self._series) < _MOST_SERIES:
                self._series[name, labels] = 1, value, value, value

    def summaries(self) -> list[Summary]:
        return [
            Summary(name, dict(labels), total / count, low, high)
            for (name, labels), (count, total, low, high) in self._series.copy().items()
        ]
