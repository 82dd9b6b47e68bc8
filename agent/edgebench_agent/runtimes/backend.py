"""What the worker needs of a runtime."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Callable, Protocol

from edgebench_agent.core.system import System
from edgebench_agent.core.task import Facts, Task
from edgebench_agent.timing.warmup import TimeBlock


class Backend(ABC):
    """A runtime on one of its devices."""

    timer_name = "clock"

    @abstractmethod
    def timer(self, run: Callable[[], object]) -> TimeBlock:
        """It waits for the device, so that work that was only queued is counted."""

    @abstractmethod
    def reference_seconds(self) -> float:
        """The time of a short piece of work that never changes."""

    def synchronize(self) -> None:  # noqa: B027
        """Waits for all queued work."""

    def details(self) -> dict[str, object]:
        return {"timer": self.timer_name}

    def profile(self, build: Callable[[], Task]) -> Facts:
        return Facts()

    def release(self) -> None:  # noqa: B027
        """Gives back the memory of a case that was dropped."""


class BackendModule(Protocol):
    """A runtime is present where this module of it imports."""

    def describe(self) -> System:
        """Its version and, best first, its `devices`."""

    def open_backend(self, device: str, inherits_environment: bool, runs_users_code: bool) -> Backend: ...
