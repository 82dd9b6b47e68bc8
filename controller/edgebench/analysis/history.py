"""A case over runs, and the steps in it that lasted."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from edgebench.analysis.change import chance_bytes
from edgebench.store.results import Point
from edgebench_agent.core.metric import TIME, Metric
from edgebench_agent.results.measures import work_done
from edgebench_agent.timing.change import THRESHOLD
from edgebench_agent.timing.statistics import median

# A level must hold for this many runs, on both sides of a step.
LASTING_RUNS = 3
_STANDARD_ERRORS = 5.0
# From the median difference between neighbours to the standard deviation of one value.
_DIFFERENCE_TO_SIGMA = 1.048


@dataclass(frozen=True)
class Series:
    metric: Metric
    # By position among the runs. A run may lack the metric.
    values: dict[int, float]
    # By position: the new level over the old. Time and energy are held against the work that was done.
    steps: dict[int, float]


@dataclass(frozen=True)
class History:
    # Oldest first.
    points: list[Point]
    # By name, with the time first.
    series: dict[str, Series]


def histories(points: Sequence[Point], threshold: float = THRESHOLD) -> list[History]:
    """One for each host, device and case."""
    grouped: dict[tuple[str, str, str], list[Point]] = {}
    for point in reversed(points):
        grouped.setdefault((point.case, point.host, point.device), []).append(point)
    return [_history(its, threshold) for _, its in sorted(grouped.items())]


def _history(points: list[Point], threshold: float) -> History:
    values = {TIME.name: {position: point.seconds for position, point in enumerate(points)}}
    for position, point in enumerate(points):
        for name, (value, *_) in point.more.values.items():
            values.setdefault(name, {})[position] = value
    _, work = work_done(*(point.more.work for point in points))
    series = {}
    for name, its in values.items():
        metric = TIME if name == TIME.name else points[max(its)].more.metric(name)
        judged = {at: value / work[at] for at, value in its.items()} if metric.grows_with_work else its
        series[name] = Series(metric, its, _steps(points, judged, metric, threshold))
    return History(points, series)


def _steps(points: list[Point], values: dict[int, float], metric: Metric, threshold: float) -> dict[int, float]:
    """None is looked for across a change of the workload's version, or among values that have no ratio."""
    steps = {}
    for _, stretch in itertools.groupby(values, key=lambda position: points[position].version):
        positions = list(stretch)
        its = [values[position] for position in positions]
        if min(its) > 0 and min(its) < max(its):
            smallest = max(threshold, chance_bytes(metric) / max(its))
            steps.update({positions[at]: ratio for at, ratio in find_steps(its, smallest).items()})
    return steps


def find_steps(values: Sequence[float], threshold: float = THRESHOLD) -> dict[int, float]:
    if len(values) < 2 * LASTING_RUNS:
        return {}
    logs = [math.log(value) for value in values]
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
