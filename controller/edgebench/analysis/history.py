"""A case over runs, and the steps in it that lasted."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from edgebench.store.results import Point
from edgebench_agent.timing.change import THRESHOLD
from edgebench_agent.timing.statistics import median

# A level must hold for this many runs, on both sides of a step.
LASTING_RUNS = 3
_STANDARD_ERRORS = 5.0
# From the median difference between neighbours to the standard deviation of one value.
_DIFFERENCE_TO_SIGMA = 1.048


@dataclass(frozen=True)
class History:
    # Oldest first.
    points: list[Point]
    # By position: the new level over the old.
    steps: dict[int, float]


def histories(points: Sequence[Point], threshold: float = THRESHOLD) -> list[History]:
    """One for each host, device and case. No step is looked for across a change of the workload's version."""
    series: dict[tuple[str, str, str], list[Point]] = {}
    for point in reversed(points):
        series.setdefault((point.case, point.host, point.device), []).append(point)
    found = []
    for _, its in sorted(series.items()):
        steps, offset = {}, 0
        for _, stretch in itertools.groupby(its, key=lambda point: point.version):
            seconds = [point.seconds for point in stretch]
            steps.update({offset + position: ratio for position, ratio in find_steps(seconds, threshold).items()})
            offset += len(seconds)
        found.append(History(its, steps))
    return found


def find_steps(seconds: Sequence[float], threshold: float = THRESHOLD) -> dict[int, float]:
    if len(seconds) < 2 * LASTING_RUNS:
        return {}
    logs = [math.log(value) for value in seconds]
    noise = _DIFFERENCE_TO_SIGMA * median([abs(later - earlier) for earlier, later in itertools.pairwise(logs)])
    # A median of five takes out what did not last, and leaves a step where it is.
    smooth = [median(logs[max(0, min(at - 2, len(logs) - 5)) :][:5]) for at in range(len(logs))]
    bar = math.log1p(threshold)
    edges, waiting = [0, len(logs)], [(0, len(logs))]
    while waiting:
        start, end = waiting.pop()
        if end - start >= 2 * LASTING_RUNS and max(smooth[start:end]) - min(smooth[start:end]) > bar:
            edges.append(split := start + _best_split(smooth[start:end]))
            waiting += [(start, split), (split, end)]
    edges.sort()
    # That cuts too finely, so the weakest cut is undone until all that are left are steps.
    while len(edges) > 2:
        levels = list(itertools.pairwise(logs[start:end] for start, end in itertools.pairwise(edges)))
        strengths = [_strength(before, after, noise, bar) for before, after in levels]
        if min(strengths) > 1:
            ratios = (math.exp(median(after) - median(before)) for before, after in levels)
            return dict(zip(edges[1:-1], ratios, strict=True))
        del edges[1 + strengths.index(min(strengths))]
    return {}


def _best_split(values: Sequence[float]) -> int:
    sums, count = [0.0, *itertools.accumulate(values)], len(values)

    def separation(at: int) -> float:
        return abs(sums[at] - sums[-1] * at / count) / math.sqrt(at * (count - at))

    return max(range(LASTING_RUNS, count - LASTING_RUNS + 1), key=separation)


def _strength(before: Sequence[float], after: Sequence[float], noise: float, bar: float) -> float:
    """Over 1 for a step that is large, significant and lasting."""
    old, new = median(before), median(after)
    error = noise * math.sqrt(1 / len(before) + 1 / len(after))
    strength = abs(new - old) / max(bar, _STANDARD_ERRORS * error, 1e-12)
    has_lasted = all(abs(value - new) < abs(value - old) for value in after[:LASTING_RUNS])
    return strength if has_lasted else min(strength, 1)
