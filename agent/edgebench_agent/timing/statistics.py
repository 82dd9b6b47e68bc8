"""A median and its 95% interval. Samples of one round share heat and noise, so rounds are the unit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Sequence

from edgebench_agent.timing.student import critical_t

# From this many values on, order statistics need no assumption. Below it, Student's t is used.
_ENOUGH_FOR_ORDER = 6


@dataclass(frozen=True)
class Estimate:
    median: float
    low: float | None
    high: float | None
    p10: float

    @property
    def relative_half_width(self) -> float | None:
        if self.low is None or self.high is None:
            return None
        return (self.high - self.low) / 2 / self.median


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    position = share * (len(ordered) - 1)
    below = ordered[math.floor(position)]
    return below + (ordered[math.ceil(position)] - below) * (position % 1)


def median(values: Sequence[float]) -> float:
    return quantile(values, 0.5)


def estimate(rounds: Sequence[Sequence[float]]) -> Estimate:
    medians = [median(samples) for samples in rounds]
    low, high = median_interval(medians) if len(medians) > 1 else (None, None)
    return Estimate(median(medians), low, high, quantile([s for samples in rounds for s in samples], 0.1))


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """For two or more independent values."""
    count = len(values)
    if count < _ENOUGH_FOR_ORDER:
        # Noise multiplies a time or a rate. It cannot do that to a figure that may be zero or less.
        forth, back = (math.log, math.exp) if min(values) > 0 else (float, float)
        scaled = [forth(value) for value in values]
        mean = sum(scaled) / count
        margin = critical_t(0.95, count - 1) * math.sqrt(sum((one - mean) ** 2 for one in scaled) / (count - 1) / count)
        middle = median(values)
        return min(middle, back(mean - margin)), max(middle, back(mean + margin))
    ordered = sorted(values)
    dropped = _droppable(count)
    return ordered[dropped], ordered[-1 - dropped]


def _droppable(count: int) -> int:
    """How many values can go from each end while the rest still span the median 95% of the time."""
    outcomes = 2**count
    dropped, ways, tail = -1, 1, 1
    while 40 * tail <= outcomes:
        dropped += 1
        ways = ways * (count - dropped) // (dropped + 1)
        tail += ways
    return dropped
