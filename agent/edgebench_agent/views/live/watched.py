"""What the live view remembers of one host."""

from __future__ import annotations

import threading
import time
from collections import deque

from edgebench_agent.base.units import format_seconds
from edgebench_agent.core import names
from edgebench_agent.core.live import Status
from edgebench_agent.core.reading import Reading, SeriesKey
from edgebench_agent.results.totals import Totals

_HISTORY = 200
_WITH_HISTORY = (
    *(names.GPU_UTILIZATION, names.GPU_CLOCK, names.GPU_MEMORY_USED, names.GPU_POWER),
    *(names.MODULE_POWER, names.CPU_UTILIZATION, names.MEMORY_USED, names.SWAP_USED),
)
_MOST_SERIES = 256
_LATE_SECONDS = 4.0
_REASONS = {
    "thermal": "heat",
    "software_thermal": "heat (driver)",
    "hardware_thermal": "heat (hardware)",
    "hardware_slowdown": "heat or power (hardware)",
}


class WatchedHost:
    """One thread may update it while another draws it. The one that draws holds `lock`."""

    def __init__(self, name: str | None, interval_seconds: float) -> None:
        self.name = name
        self.lock = threading.Lock()
        self.status: Status | None = None
        self._late_seconds = interval_seconds + _LATE_SECONDS
        self._problem: str | None = "connecting"
        self._heard_at = 0.0
        self._by_name: dict[str, list[Reading]] = {}
        self.history: dict[SeriesKey, deque[float | None]] = {}
        self.powers = Totals()
        self.throttle_reasons: list[str] = []
        # The reasons of the last throttling, and when it was seen.
        self.last_throttled: tuple[list[str], float] | None = None

    def update(self, status: Status) -> None:
        with self.lock:
            alarms_before = self.total(names.OVERCURRENT_EVENTS)
            self.status, self._problem, self._heard_at, self._by_name = status, None, time.monotonic(), {}
            for one in status.readings:
                self._by_name.setdefault(one.name, []).append(one)
            self._remember()
            self.throttle_reasons = [*dict.fromkeys(self._reasons())]
            if alarms_before is not None and (self.total(names.OVERCURRENT_EVENTS) or 0) > alarms_before:
                self.throttle_reasons.append("over-current")
            if self.throttle_reasons:
                self.last_throttled = self.throttle_reasons, self._heard_at

    def lose(self, problem: str) -> None:
        with self.lock:
            self._problem, self._by_name = problem, {}

    def reset(self) -> None:
        with self.lock:
            self.powers, self.last_throttled = Totals(), None
            self.powers.add(one for name in names.POWERS for one in self.named(name))

    @property
    def problem(self) -> str | None:
        """Why there are no current figures. Old ones are never shown in their place."""
        if self.status is None:
            return self._problem
        silence = time.monotonic() - self._heard_at
        if self._problem is None and silence < self._late_seconds:
            return None
        return f"away for {whole_seconds(silence)}: {self._problem or 'no answer'}"

    def named(self, name: str, **labels: str) -> list[Reading]:
        found = self._by_name.get(name, [])
        return [one for one in found if all(pair in one.labels for pair in labels.items())] if labels else found

    def total(self, name: str, **labels: str) -> float | None:
        found = self.named(name, **labels)
        return sum(one.value for one in found) if found else None

    def highest(self, name: str, **labels: str) -> float | None:
        return max((one.value for one in self.named(name, **labels)), default=None)

    def _remember(self) -> None:
        now = {one[:2]: one.value for name in _WITH_HISTORY for one in self.named(name)}
        for key in now:
            if key not in self.history and len(self.history) < _MOST_SERIES:
                self.history[key] = deque(maxlen=_HISTORY)
        for key, past in self.history.items():
            past.append(now.get(key))
        self.powers.add(one for name in names.POWERS for one in self.named(name))

    def _reasons(self) -> list[str]:
        has_many_gpus = len(self.named(names.GPU_UTILIZATION)) > 1
        reasons = []
        for one in self.named(names.THROTTLED):
            if one.value and (reason := label(one, "reason")) not in names.CLOCK_SETTINGS:
                where = f" on GPU {label(one, 'gpu')}" if has_many_gpus and label(one, "gpu") else ""
                reasons.append(_REASONS.get(reason, reason.replace("_", " ")) + where)
        return reasons


def label(one: Reading, name: str) -> str:
    return next((value for key, value in one.labels if key == name), "")


def whole_seconds(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else format_seconds(seconds)
