"""What a case's one row of figures would hide: a clock that fell, and a dip that passed."""

from __future__ import annotations

import itertools
from typing import Sequence

from edgebench_agent.core import names
from edgebench_agent.core.case import Details, is_gpu
from edgebench_agent.core.evidence import HOT_CELSIUS
from edgebench_agent.core.result import Summary, highest_mean, hottest_celsius, select
from edgebench_agent.journal.records import RoundRecord
from edgebench_agent.results.timeline import Span, Timeline
from edgebench_agent.timing.statistics import median

_DIP_TIME_RATIO = 1.2
_SHORTEST_DIP_SECONDS = 1.0


def best_clocks(spans: Sequence[Span], timeline: Timeline, telemetry: list[Summary]) -> Details:
    """Of a case that ran hot, each chip's clock in the round where it was highest."""
    if (hottest_celsius(telemetry) or 0) < HOT_CELSIUS:
        return {}
    clocks = Timeline([*timeline.named(names.GPU_CLOCK), *timeline.named(names.CPU_CLOCK)])
    by_round = [summary for span in spans for summary in clocks.summarize([span])]
    best = {
        "best_gpu_clock_hertz": highest_mean(by_round, names.GPU_CLOCK, domain="sm"),
        "best_cpu_clock_hertz": highest_mean(by_round, names.CPU_CLOCK),
    }
    return {name: hertz for name, hertz in best.items() if hertz}


def worst_dip(rounds: Sequence[RoundRecord], spans: Sequence[Span], timeline: Timeline, device: str) -> Details:
    """Of unbroken load, the costliest stretch that was slower than both what came before and what came after."""
    times = [median(one["samples"]) for one in rounds]
    before, after = itertools.accumulate(times, min), reversed(list(itertools.accumulate(reversed(times), min)))
    speeds = [max(earlier, later) / time for earlier, later, time in zip(before, after, times)]
    stretches = itertools.groupby(range(len(times)), lambda index: speeds[index] * _DIP_TIME_RATIO < 1)
    dips = [list(indices) for is_slow, indices in stretches if is_slow]
    dips = [dip for dip in dips if spans[dip[-1]].end - spans[dip[0]].start >= _SHORTEST_DIP_SECONDS]
    if not dips:
        return {}
    dip = max(dips, key=lambda dip: sum(1 - speeds[index] for index in dip))
    during = timeline.summarize([spans[index] for index in dip])
    reasons = {one.labels["reason"] for one in select(during, names.THROTTLED) if one.max}
    clock = (names.GPU_CLOCK, {"domain": "sm"}) if is_gpu(device) else (names.CPU_CLOCK, {})
    facts = {
        "dip_start_seconds": spans[dip[0]].start - spans[0].start,
        "dip_seconds": spans[dip[-1]].end - spans[dip[0]].start,
        "dip_ratio": median([speeds[index] for index in dip]),
        "dip_clock_hertz": highest_mean(during, clock[0], **clock[1]),
        "dip_celsius": hottest_celsius(during),
        "dip_throttle_reason": "+".join(sorted(reasons.difference(names.CLOCK_SETTINGS))) or None,
    }
    return {name: fact for name, fact in facts.items() if fact is not None}
