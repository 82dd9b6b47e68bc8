"""Stretches of time, merged so that nothing is counted twice."""

from __future__ import annotations

import bisect
from array import array
from typing import Iterable, Iterator


class Intervals:
    def __init__(self, ordered: Iterable[tuple[int, int]] = (), bridging: int = 0) -> None:
        """The stretches come by their starts. Gaps no longer than `bridging` are closed."""
        self._starts, self._ends, self._before = array("q"), array("q"), array("q", [0])
        for start, end in ordered:
            if self._ends and start <= self._ends[-1] + bridging:
                self._ends[-1] = max(self._ends[-1], end)
            else:
                self._starts.append(start)
                self._ends.append(end)
        for start, end in self:
            self._before.append(self._before[-1] + end - start)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self._starts, self._ends)

    def __len__(self) -> int:
        return len(self._starts)

    @property
    def total(self) -> int:
        return self._before[-1]

    @property
    def bounds(self) -> tuple[int, int]:
        return self._starts[0], self._ends[-1]

    def within(self, start: int, end: int) -> int:
        return self._until(end) - self._until(start)

    def length_at(self, t: int) -> int:
        """Of the stretch that holds this instant, or 0."""
        at = bisect.bisect_right(self._starts, t) - 1
        return self._ends[at] - self._starts[at] if at >= 0 and t <= self._ends[at] else 0

    def gaps(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        for at in range(bisect.bisect_right(self._ends, start), bisect.bisect_left(self._starts, end)):
            if self._starts[at] > start:
                yield start, self._starts[at]
            start = self._ends[at]
        if start < end:
            yield start, end

    def _until(self, t: int) -> int:
        count = bisect.bisect_right(self._starts, t)
        return self._before[count] - max(0, self._ends[count - 1] - t) if count else 0
