"""The worker's actions. It holds one case at a time, so a run needs only the memory of its largest."""

from __future__ import annotations

import importlib
import os
import platform
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edgebench_agent.base import clock
from edgebench_agent.core.environment import notable_variables
from edgebench_agent.core.task import Context, Failure, Task, describe_error
from edgebench_agent.runtimes.backend import Backend, HostBackend
from edgebench_agent.timing.blocks import time_blocks
from edgebench_agent.timing.statistics import median
from edgebench_agent.timing.warmup import TimeBlock, warm_up
from edgebench_agent.workloads.registry import WORKLOADS

_LAUNCH_CALLS = 50


@dataclass
class _Built:
    index: int
    task: Task
    timer: TimeBlock
    worked_seconds: float = 0.0

    def time_block(self, iterations: int) -> float:
        seconds = self.timer(iterations)
        self.worked_seconds += seconds
        return seconds


class Session:
    def __init__(self, files: Path) -> None:
        self.files = files
        self._backend: Backend = HostBackend()
        self._built: _Built | None = None

    def start(self, uses_torch: bool) -> dict[str, Any]:
        if uses_torch:
            try:
                importlib.import_module("edgebench_agent.runtimes.torch.backend")
            except Exception as error:
                raise Failure(
                    f"torch does not import in {sys.executable} ({describe_error(error)}). "
                    "Install it there, or name a Python that has it."
                ) from None
        return {}

    def now(self) -> dict[str, Any]:
        return {"t": clock.now()}

    def describe_python(self) -> dict[str, Any]:
        variables = notable_variables(os.environ)
        return {"python": platform.python_version(), "python_path": sys.executable, "environment": variables}

    def describe_torch(self) -> dict[str, Any]:
        from edgebench_agent.runtimes.torch.discovery import describe_torch

        return describe_torch()

    def set_up(self, case: dict[str, Any], warmup_seconds: float) -> dict[str, Any]:
        """Builds a case for the first time, checks its answer and warms it up."""
        built = self._hold(case)
        task = built.task
        facts = task.check()
        work = {"flops": task.flops, "bytes": task.bytes, "items": task.items}
        metrics = {**{unit: amount for unit, amount in work.items() if amount}, **facts.metrics}
        if task.launch_only:
            time_launches = self._backend.timer(task.launch_only)
            metrics["launch_seconds"] = median([time_launches(_LAUNCH_CALLS) for _ in range(5)]) / _LAUNCH_CALLS
        warmup = warm_up(built.time_block, warmup_seconds)
        return {
            "metrics": metrics,
            "details": {**self._backend.details(), **facts.details},
            "memo": case["memo"],
            "wants_profile": task.profile is not None,
            "block_iterations": warmup.block_iterations,
            "warmup": warmup.samples,
            "settled": warmup.settled,
        }

    def resume(self, case: dict[str, Any], block_iterations: int, lead_in_seconds: float) -> dict[str, Any]:
        """Gets a case ready for a round. One that kept the device since its last round needs nothing."""
        if self._built and self._built.index != case["index"]:
            self.forget()
        built = self._built or self._hold(case)
        if built.worked_seconds < lead_in_seconds:
            time_blocks(built.time_block, block_iterations, lead_in_seconds - built.worked_seconds)
        return {}

    def measure(self, block_iterations: int, seconds: float) -> dict[str, Any]:
        assert self._built
        start = clock.now()
        blocks = time_blocks(self._built.time_block, block_iterations, seconds)
        return {
            "start": start,
            "end": clock.now(),
            # Seven digits are past any timer's resolution.
            "samples": [float(f"{sample:.7g}") for sample in blocks.samples],
            "iterations": blocks.total_iterations,
            "block_iterations": blocks.block_iterations,
        }

    def reference(self) -> dict[str, Any]:
        return {"seconds": self._backend.reference_seconds()}

    def observe(self) -> dict[str, Any]:
        assert self._built
        return asdict(self._built.task.observe())

    def profile(self, case: dict[str, Any]) -> dict[str, Any]:
        self._switch_to(case)
        return asdict(self._backend.profile(lambda: self._build(case)))

    def forget(self) -> None:
        self._built = None

    def _hold(self, case: dict[str, Any]) -> _Built:
        self._switch_to(case)
        task = self._build(case)
        self._built = _Built(case["index"], task, self._backend.timer(task.run))
        return self._built

    def _switch_to(self, case: dict[str, Any]) -> None:
        self.forget()
        self._backend.release()
        workload = WORKLOADS[case["workload"]]
        if workload.runtime(case["params"]).has_devices:
            from edgebench_agent.runtimes.torch.backend import open_backend

            inherits = workload.inherits_environment(case["params"])
            self._backend = open_backend(case["device"], inherits, workload.runs_users_code)

    def _build(self, case: dict[str, Any]) -> Task:
        module = importlib.import_module(f"edgebench_agent.workloads.{case['workload']}.task")
        task: Task = module.build(
            case["params"], Context(case["device"], case["timeout_seconds"], self.files, case["memo"])
        )
        return task
