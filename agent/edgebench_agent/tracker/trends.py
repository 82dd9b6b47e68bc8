"""Trends by Mann and Kendall's test and the Theil-Sen slope, which a spike cannot fake or hide."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Sequence

from edgebench_agent.timing.statistics import median
from edgebench_agent.tracker.figures import Trend
from edgebench_agent.tracker.series import in_blocks

FEWEST_VALUES = 5
# Neighbouring values share their noise, so the medians of blocks are tested.
_BLOCKS = 12
_RISK = 0.02
_SMALLEST_CHANGE = 0.01


def find_trend(values: Sequence[float], higher_is_better: bool = False) -> Trend | None:
    if len(values) < FEWEST_VALUES:
        return None
    levels = [median(block) for block in in_blocks(values, _BLOCKS)]
    pairs = list(itertools.combinations(enumerate(levels), 2))
    rises, falls = (sum(sign * (later - earlier) > 0 for (_, earlier), (_, later) in pairs) for sign in (1, -1))
    per_block = median([(later - earlier) / (second - first) for (first, earlier), (second, later) in pairs])
    scale = abs(levels[0]) or max(map(abs, levels))
    change = max(-1e30, min(1e30, (levels[-1] - levels[0]) / scale)) if scale else 0.0
    confidence = 1 - _chance_of_order(len(levels), (len(pairs) - abs(rises - falls)) // 2)
    is_trend = confidence >= 1 - _RISK and abs(change) >= _SMALLEST_CHANGE and (change > 0) == (rises > falls)
    direction = "flat" if not is_trend else "improving" if (change > 0) == higher_is_better else "worsening"
    return Trend(direction, per_block * len(levels) / len(values), change, confidence, len(values))


@functools.lru_cache(maxsize=None)
def _chance_of_order(count: int, inversions: int) -> float:
    """That values in random order are this close to sorted, either way."""
    ways = [1]
    for size in range(2, count + 1):
        ways = [sum(ways[max(0, total - size + 1) : total + 1]) for total in range(len(ways) + size - 1)]
    return min(1.0, 2 * sum(ways[: inversions + 1]) / math.factorial(count))
