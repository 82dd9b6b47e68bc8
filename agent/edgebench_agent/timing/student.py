"""Student's t for whole degrees of freedom. SciPy would take longer to import than a comparison may."""

from __future__ import annotations

import functools
import math

_MOST_DEGREES = 200


def probability_within(t: float, degrees: int) -> float:
    """That a variate lies between -t and t. Past 200 degrees, it is that of 200, which errs towards doubt."""
    degrees = min(degrees, _MOST_DEGREES)
    angle = math.atan(abs(t) / math.sqrt(degrees))
    is_odd = degrees % 2
    term, total = math.cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total


@functools.lru_cache(maxsize=1024)
def critical_t(confidence: float, degrees: int) -> float:
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if probability_within(math.tan(middle), degrees) < confidence else (low, middle)
    return math.tan(high)
