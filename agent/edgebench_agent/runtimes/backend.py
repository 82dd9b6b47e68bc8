"""What the worker needs of the device that a case runs on."""

from __future__ import annotations

import time
from typing import Any, Callable, Protocol

from edgebench_agent.core.task import Facts, Task
from edgebench_agent.timing.blocks import clock_timer
from edgebench_agent.timing.statistics import median
from edgebench_agent.timing.warmup import TimeBlock


class Backend(Protocol):
    def details(self) -> dict[str, Any]: ...

    def timer(self, run: Callable[[], object]) -> TimeBlock: ...

    def reference_seconds(self) -> float:
        """The time of a short piece of work that never changes."""

    def profile(self, build: Callable[[], Task]) -> Facts: ...

    def release(self) -> None:
        """Gives back the memory of a case that was dropped."""


class HostBackend:
    """For cases that need no torch."""

    def details(self) -> dict[str, Any]:
        return {"timer": "clock"}

    def timer(self, run: Callable[[], object]) -> TimeBlock:
        return clock_timer(run)

    def reference_seconds(self) -> float:
        times = []
        for _ in range(5):
            start = time.perf_counter()
            sum(number * number for number in range(10_000))
            times.append(time.perf_counter() - start)
        return median(times)

    def profile(self, build: Callable[[], Task]) -> Facts:
        return Facts()

    def release(self) -> None:
        pass
