"""Percentiles of single calls, each only where there are enough calls to support it."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from edgebench_agent.core.result import CaseResult
from edgebench_agent.journal.records import RoundRecord
from edgebench_agent.timing.calls import CALLS_NEEDED, count_of, percentile
from edgebench_agent.timing.statistics import median_interval


def with_latencies(case: CaseResult, rounds: Sequence[RoundRecord]) -> CaseResult:
    timed = [one for one in rounds if "calls" in one]
    if not timed:
        return case
    by_round = [one["calls"]["latencies"] for one in timed]
    pooled = [entry for calls in by_round for entry in calls]
    counts = [count_of(calls) for calls in by_round]
    metrics = {"latency_max_seconds": percentile(pooled, 100)}
    each: dict[str, list[float]] = {}
    for percent, needed in CALLS_NEEDED.items():
        name = f"latency_p{percent}_seconds"
        if sum(counts) >= needed:
            metrics[name] = percentile(pooled, percent)
            # A round's median is a fair estimate however few its calls. Its tail is not.
            if percent == 50 or min(counts) >= needed:
                each[name] = [percentile(calls, percent) for calls in by_round]
    if "missed_frames" in timed[0]["calls"]:
        missed = [one["calls"].get("missed_frames", 0) for one in timed]
        metrics["missed_ratio"] = sum(missed) / (sum(missed) + sum(counts))
        each["missed_ratio"] = [lost / (lost + count) for lost, count in zip(missed, counts)]
        if items := case.metrics.get("items"):
            # On a schedule, what was delivered, and not what the calls' own time would allow.
            spans = [one["end"] - one["start"] for one in timed]
            metrics["items_per_second"] = items * sum(counts) / sum(spans)
            each["items_per_second"] = [items * count / span for count, span in zip(counts, spans)]
    intervals = {name: _interval(values, metrics[name]) for name, values in each.items() if len(values) > 1}
    return replace(
        case,
        metrics={**case.metrics, **metrics},
        intervals={**(case.intervals or {}), **intervals} or None,
        round_metrics={**(case.round_metrics or {}), **each} or None,
        details={**case.details, "calls": sum(counts)},
    )


def _interval(by_round: Sequence[float], pooled: float) -> tuple[float, float]:
    low, high = median_interval(by_round)
    return min(low, pooled), max(high, pooled)
