"""From a ratio and its interval to a verdict. Every verdict comes from here, so none can disagree with its interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# The smallest change that counts, unless the user sets another.
THRESHOLD = 0.05
Direction = Literal["up", "down", "same", "inconclusive"]


@dataclass(frozen=True)
class Ratio:
    """New over old, and the interval in which it lies."""

    value: float
    low: float
    high: float
    # Why the interval is as wide as it is, and what to do about it. It is shown if the verdict is inconclusive.
    doubt: str | None = None

    def times(self, factor: float) -> Ratio:
        return Ratio(self.value * factor, self.low * factor, self.high * factor, self.doubt)

    def direction(self, threshold: float) -> Direction:
        """A change is over the threshold, with an interval that leaves out 1. `same` is wholly within the threshold."""
        most = 1 + threshold
        if self.low > 1 and self.value > most:
            return "up"
        if self.high < 1 and self.value < 1 / most:
            return "down"
        return "same" if 1 / most <= self.low and self.high <= most else "inconclusive"
