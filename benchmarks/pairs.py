"""Ratios from alternating pairs, which a noisy machine disturbs alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from edgebench_agent.base.units import format_seconds
from edgebench_agent.timing.statistics import median, median_interval


@dataclass(frozen=True)
class Pairs:
    ours: list[float]
    peer: list[float]

    def report(self, what: str, peer_name: str, at_least: float | None = None) -> bool:
        """Prints how many times as fast as the peer we are. False for a target that was missed."""
        ratios = [peer / ours for ours, peer in zip(self.ours, self.peer, strict=True)]
        low, high = median_interval(ratios)
        verdict = (
            "" if at_least is None else "met" if low >= at_least else "MISSED" if high < at_least else "unresolved"
        )
        print(
            f"{what}: {format_seconds(median(self.ours))}, {peer_name} {format_seconds(median(self.peer))}: "
            f"{median(ratios):.3f}× ({low:.3f} to {high:.3f}, {len(ratios)} pairs)"
            + (f"; target {at_least}×: {verdict}" if verdict else ""),
            flush=True,
        )
        return verdict != "MISSED"


def alternate(ours: Callable[[], float], peer: Callable[[], float], count: int) -> Pairs:
    """Each gives seconds. Who goes first alternates too."""
    pairs = Pairs([], [])
    for number in range(count):
        turns = [(ours, pairs.ours), (peer, pairs.peer)]
        for measure, times in turns if number % 2 else reversed(turns):
            times.append(measure())
    return pairs


def report_limit(what: str, seconds: float, at_most: float) -> bool:
    met = seconds <= at_most
    print(
        f"{what}: {format_seconds(seconds)}; target {format_seconds(at_most)}: {'met' if met else 'MISSED'}", flush=True
    )
    return met
