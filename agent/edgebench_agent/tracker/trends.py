"""Trends by Mann and Kendall's test and the Theil-Sen slope, which a spike cannot fake or hide."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Sequence

from edgebench_agent.timing.statistics import median
from edgebench_agent.tracker.figures import Trend, Trends
from edgebench_agent.tracker.inputs import PerformanceConfig
from edgebench_agent.tracker.recorded import Recorded
from edgebench_agent.tracker.series import Values, in_blocks

FEWEST_VALUES = 5
# Neighbouring values share their noise, so the medians of blocks are tested.
_BLOCKS = 12
_RISK = 0.02
_SMALLEST_CHANGE = 0.01
_FEWEST_FOR_PLATEAU = 20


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


def trends_of(recorded: Recorded, config: PerformanceConfig) -> Trends:
    window = config.trend_window
    losses = recorded.loss.last(window)
    loss = find_trend(losses)
    memories = [
        (find_trend(values), values)
        for name in ("gpu_bytes", "host_bytes")
        if (values := recorded.values[name].last(window))
    ]
    known = [trend for trend, _ in memories if trend]
    divergence = recorded.lost_at == recorded.loss.count or _diverges(
        recorded.loss, losses, loss, config.divergence_threshold
    )
    return Trends(
        loss=loss,
        step_time=find_trend(recorded.values["step_time"].last(window)),
        throughput=find_trend(recorded.throughput, higher_is_better=True),
        memory=max(known, key=lambda trend: (trend.direction == "worsening", trend.direction != "flat"), default=None),
        plateau=bool(
            loss and loss.direction == "flat" and loss.count >= min(window, _FEWEST_FOR_PLATEAU) and not divergence
        ),
        divergence=divergence,
        leak=any(_leaks(values, trend, config.leak_threshold) for trend, values in memories),
    )


def _diverges(series: Values, losses: Sequence[float], trend: Trend | None, threshold: float) -> bool:
    """Well above its best, by more than its noise, and still rising or else far above."""
    if trend is None:
        return False
    levels = [median(block) for block in in_blocks(losses, 12)]
    best = min(series.best_recent, *levels)
    noise = median([abs(later - earlier) for earlier, later in zip(losses, losses[1:])])
    rise = median(losses[-max(3, len(losses) // 24) :]) - best
    is_rising = trend.direction == "worsening" and rise > max(threshold * abs(best), 2 * noise)
    return is_rising or rise > max(10 * threshold * abs(best), 10 * noise, 0)


def _leaks(values: Sequence[float], trend: Trend | None, threshold: float) -> bool:
    """Memory that grew while caches filled, and has stopped, is no leak."""
    if not trend or trend.direction != "worsening" or trend.change < threshold:
        return False
    sixths = [median(block) for block in in_blocks(values, 6)]
    return sixths[-1] - sixths[-2] > (sixths[-1] - sixths[0]) / 20
