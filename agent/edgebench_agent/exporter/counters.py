"""Counters that never fall: the device's own, carried across resets, and those integrated from power and flags."""

from __future__ import annotations

from typing import Sequence

from edgebench_agent.base import clock
from edgebench_agent.core import names
from edgebench_agent.core.reading import Reading, SeriesKey
from edgebench_agent.results.energy import Integrator, power_scope

# Who took a sample.
RUN, OWN = "run", "own"
_LONGEST_GAP_SECONDS = 60.0
_CPU_ENERGY = (names.ENERGY, (("scope", "cpu"),))


class Counters:
    def __init__(self) -> None:
        self._totals: dict[SeriesKey, float] = {}
        # The last value of each of the device's own counters, and who read it.
        self._raw: dict[SeriesKey, tuple[float, str]] = {}
        self._integrator = Integrator(_LONGEST_GAP_SECONDS)
        # What was integrated in place of a counter, which that counter will cover too when it is next read.
        self._advanced: dict[SeriesKey, float] = {}

    def update(self, readings: Sequence[Reading], source: str) -> list[Reading]:
        """The same readings, with every counter as it should be served."""
        gauges = []
        present: dict[SeriesKey, None] = {}
        for one in readings:
            if one.name.endswith("_total"):
                self._carry(one, source)
                present[one[:2]] = None
            else:
                gauges.append(one)
        present.update(dict.fromkeys(self.integrate(gauges, source)))
        return [*gauges, *(Reading(*key, self._totals[key]) for key in present)]

    def integrate(self, readings: Sequence[Reading], source: str) -> list[SeriesKey]:
        """A run seldom reads the GPU's energy counter, so there its power stands in."""
        now, fed = clock.now(), []
        for one in readings:
            if (key := _integral_of(one)) is None:
                continue
            fed.append(key)
            added = self._integrator.since_last(key, now, one.value)
            if key not in self._raw or source == RUN:
                self._totals[key] = self._totals.get(key, 0.0) + added
                self._advanced[key] = self._advanced.get(key, 0.0) + added * (key in self._raw)
        return fed

    def _carry(self, one: Reading, source: str) -> None:
        key = one[:2]
        if key not in self._raw:
            self._totals.setdefault(key, one.value)
        else:
            previous, read_by = self._raw[key]
            # These two are counted by the process that reads them, so another's count starts from elsewhere.
            is_anew = read_by != source and (key == _CPU_ENERGY or one.name == names.GPU_POWER_REJECTED)
            risen = 0 if is_anew else max(one.value - previous, 0)
            self._totals[key] += max(risen - self._advanced.pop(key, 0), 0)
        self._raw[key] = one.value, source


def _integral_of(one: Reading) -> SeriesKey | None:
    if one.name == names.THROTTLED:
        return names.THROTTLE_SECONDS, one.labels
    scope = power_scope(one.name, dict(one.labels))
    return (names.ENERGY, (*one.labels, ("scope", scope))) if scope and one.name != names.RAIL_POWER else None
