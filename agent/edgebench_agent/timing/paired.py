"""The interval of a ratio that was measured in pairs, and the counts of pairs at which it is looked at."""

from __future__ import annotations

import math
from typing import Sequence, Tuple

from edgebench_agent.timing.change import Ratio
from edgebench_agent.timing.statistics import median
from edgebench_agent.timing.student import critical_t

# The old value and the new.
Values = Tuple[float, float]

# Each look is a chance to be wrong, so there are few, and each gets an equal share of the risk.
LOOKS = (5, 7, 10, 14, 20, 28, 40)
_RISK_OF_A_CASE, _RISK_OF_A_RUN = 0.01, 0.05
_FEWEST_KEPT_TURNS = 3
# Of the pairs at each end. One that a burst of other work spoiled would otherwise keep the interval wide for good.
_TRIMMED_SHARE, _ENOUGH_TO_TRIM = 0.2, 14
# Wider than any two figures can be apart, and narrow enough for a float.
_WIDEST_MARGIN = 300.0


def case_risk(cases: int) -> float:
    """The chance of a false verdict that each of a run's cases is allowed."""
    return min(_RISK_OF_A_CASE, _RISK_OF_A_RUN / max(cases, 1))


def pair_values(old: Sequence[float], new: Sequence[float], are_times: bool = False) -> Values:
    """From one pair's turns. Neighbouring turns share their disturbances, so the ratio is the median of theirs."""
    if len(old) != len(new) or min(*old, *new) <= 0:
        return median(old), median(new)
    turns = list(zip(old, new))
    if are_times:
        # Other work only ever adds time. Choosing by the product favours neither side.
        turns = sorted(turns, key=math.prod)[: max(_FEWEST_KEPT_TURNS, len(turns) // 2)]
    level = median([math.sqrt(one * other) for one, other in turns])
    half = math.exp(median([math.log(other / one) for one, other in turns]) / 2)
    return level / half, level * half


def typical_values(pairs: Sequence[Values]) -> Values:
    """Of values above zero. Their ratio is that of `paired_ratio`."""
    cut = _count_trimmed(len(pairs))
    kept = sorted(pairs, key=lambda pair: pair[1] / pair[0])[cut : len(pairs) - cut]
    old, new = (math.exp(sum(map(math.log, side)) / len(side)) for side in zip(*kept))
    return old, new


def paired_ratio(pairs: Sequence[Values], risk: float) -> Ratio:
    """Student's interval on a log scale, for values above zero. Of many pairs it is Tukey's, for the trimmed mean."""
    logs = sorted(math.log(new / old) for old, new in pairs)
    cut = _count_trimmed(len(logs))
    kept = logs[cut : len(logs) - cut]
    pulled_in = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean, centre = sum(kept) / len(kept), sum(pulled_in) / len(pulled_in)
    error = math.sqrt(sum((one - centre) ** 2 for one in pulled_in) / (len(kept) - 1) / len(kept))
    margin = min(critical_t(1 - risk, len(kept) - 1) * error, _WIDEST_MARGIN)
    return Ratio(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))


def _count_trimmed(count: int) -> int:
    return int(count * _TRIMMED_SHARE) if count >= _ENOUGH_TO_TRIM else 0
