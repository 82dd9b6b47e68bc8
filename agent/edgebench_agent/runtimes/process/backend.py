"""Timing by the clock alone."""

from __future__ import annotations

import os
import platform
import sys
from typing import Callable

from edgebench_agent.core.environment import notable_variables
from edgebench_agent.core.system import System
from edgebench_agent.runtimes.backend import Backend
from edgebench_agent.timing.blocks import clock_timer
from edgebench_agent.timing.statistics import median
from edgebench_agent.timing.warmup import TimeBlock


class ProcessBackend(Backend):
    def timer(self, run: Callable[[], object]) -> TimeBlock:
        return clock_timer(run)

    def reference_seconds(self) -> float:
        time_block = self.timer(lambda: sum(number * number for number in range(10_000)))
        return median([time_block(1) for _ in range(5)])


def describe() -> System:
    variables = notable_variables(os.environ)
    return {"python": platform.python_version(), "python_path": sys.executable, "environment": variables}


def open_backend(device: str, inherits_environment: bool, runs_users_code: bool) -> Backend:
    return ProcessBackend()
