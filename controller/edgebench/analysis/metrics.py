"""The verdict on one metric of one case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgebench.analysis.change import rounds_of, typical
from edgebench_agent.core.metric import Metric
from edgebench_agent.results.measures import Measure, threshold_of
from edgebench_agent.timing.change import Direction, Ratio


@dataclass(frozen=True)
class MetricRow:
    name: str
    # None on the side that lacks it.
    old: float | None
    new: float | None
    # New over old, and its interval. Energy's is for each unit of work.
    ratio: float | None
    low: float | None
    high: float | None
    # better, worse, changed (for one with no direction), same, inconclusive or missing.
    verdict: str
    threshold: float
    unit: str = ""
    better: str | None = None
    is_figure: bool = False
    has_own_threshold: bool = False

    @property
    def is_undecided(self) -> bool:
        """Of those that the user asked about. Others, such as the slowest call, are seldom steady enough."""
        return self.verdict in ("inconclusive", "missing") and (self.is_figure or self.has_own_threshold)

    @property
    def worsening(self) -> float | None:
        """The ratio, turned so that over 1 is worse."""
        if not self.ratio or not self.better:
            return None
        return self.ratio if self.better == "lower" else 1 / self.ratio

    def format(self, value: float | None) -> str:
        return "" if value is None else Metric(self.name, self.unit, is_figure=self.is_figure).format(value)


def metric_row(
    old: Sequence[Measure], new: Sequence[Measure], ratio: Ratio | None, thresholds: Mapping[str, float], default: float
) -> MetricRow:
    """Without a ratio, as for a figure that may be zero or less, the difference is judged."""
    metric, before = (new or old)[-1].metric, typical(old)
    threshold = threshold_of(thresholds, metric.name, default)
    facts = threshold, metric.unit, metric.better, metric.is_figure, metric.name in thresholds
    if not new:
        return MetricRow(metric.name, before, None, None, None, None, "missing", *facts)
    after = typical(new)
    direction = _by_difference(old, new, threshold) if ratio is None else ratio.direction(threshold)
    if direction in ("up", "down") and abs(after - before) < metric.noise and metric.name not in thresholds:
        direction = "inconclusive"
    verdict = verdict_on(direction, metric)
    if ratio is None:
        plain = after / before if before > 0 <= after else None
        return MetricRow(metric.name, before, after, plain, None, None, verdict, *facts)
    return MetricRow(metric.name, before, after, ratio.value, ratio.low, ratio.high, verdict, *facts)


def verdict_on(direction: Direction, metric: Metric) -> str:
    if direction not in ("up", "down"):
        return direction
    if metric.better is None:
        return "changed"
    return "better" if (direction == "up") == (metric.better == "higher") else "worse"


def _by_difference(old: Sequence[Measure], new: Sequence[Measure], threshold: float) -> Direction:
    swing = max(max(values) - min(values) for values in map(rounds_of, (old, new)))
    difference, bar = typical(new) - typical(old), threshold * abs(typical(old))
    if abs(difference) > max(swing, bar):
        return "up" if difference > 0 else "down"
    return "same" if abs(difference) + swing <= bar else "inconclusive"
