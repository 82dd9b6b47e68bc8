"""The ratio between two runs that were made apart, and how far their own swings let it be trusted."""

from collections.abc import Sequence

from edgebench_agent.results.measures import Measure
from edgebench_agent.timing.change import Ratio
from edgebench_agent.timing.statistics import median, quantile

# No swing counts for more than this, so that a change of several times is never lost. One round is given all of it.
LARGEST_SWING = 3.5
# The share of the rounds at each end that a swing leaves out.
_TAIL = 0.1
# Sizes and plain numbers, such as bits of precision, do not depend on the moment at which they were measured.
_EXACT_UNITS = ("B", "")
_WAY_OUT = "'edgebench ab' measures both versions together"


def typical(runs: Sequence[Measure]) -> float:
    return median([one.value for one in runs])


def rounds_of(runs: Sequence[Measure]) -> list[float]:
    return [value for one in runs for value in one.rounds or [one.value]]


def unpaired_ratio(old: Sequence[Measure], new: Sequence[Measure], slowdown: float = 1.0) -> Ratio | None:
    """One measure in each side's runs. `slowdown` is how much slower the machine itself was for the new side.

    None if a value is zero or less, which leaves no ratio to take.
    """
    sides = rounds_of(old), rounds_of(new)
    if min(map(min, sides)) <= 0:
        return None
    metric, ratio = new[-1].metric, typical(new) / typical(old)
    swing = max(map(_swing, sides))
    doubt = "the swings within the runs are too large to tell"
    if max(map(len, sides)) == 1 and (metric.is_figure or metric.unit not in _EXACT_UNITS):
        swing, doubt = LARGEST_SWING, "it was measured only once"
    low, high = ratio / swing, ratio * swing
    if metric.unit != "B" and not (metric.is_figure and swing == 1):
        # The machine may account for a change, as far as down to none, but is never made to show one.
        shifts = {"lower": [slowdown], "higher": [1 / slowdown], None: [slowdown, 1 / slowdown]}[metric.better]
        if 1 < low <= max(shifts) or min(shifts) <= high < 1:
            doubt = f"the machine's own speed changed: a fixed task took {slowdown:.2f}× as long"
        low = min(low, max(1, low / max(shifts)))
        high = max(high, min(1, high / min(shifts)))
    return Ratio(ratio, max(low, ratio / LARGEST_SWING), min(high, ratio * LARGEST_SWING), f"{doubt}; {_WAY_OUT}")


def _swing(values: Sequence[float]) -> float:
    return quantile(values, 1 - _TAIL) / quantile(values, _TAIL)
