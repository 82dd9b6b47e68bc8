"""Timing on cuda, mps and cpu."""

from __future__ import annotations

import gc
from dataclasses import dataclass
from typing import Any, Callable

import torch

from edgebench_agent.core.task import Facts, Task
from edgebench_agent.runtimes.torch import tf32
from edgebench_agent.runtimes.torch.device import device_timer, release_memory
from edgebench_agent.runtimes.torch.profiling import profile_task
from edgebench_agent.timing.statistics import median
from edgebench_agent.timing.warmup import TimeBlock

_REFERENCE_ELEMENTS = {"cpu": 2**18, "gpu": 2**22}


@dataclass(frozen=True)
class TorchBackend:
    device: torch.device
    all_streams: bool

    def details(self) -> dict[str, Any]:
        if self.device.type == "cpu":
            return {"timer": "clock", "threads": torch.get_num_threads()}
        return {"timer": "cuda events" if self.device.type == "cuda" else "synchronised clock"}

    def timer(self, run: Callable[[], object]) -> TimeBlock:
        return device_timer(self.device, run, self.all_streams)

    def reference_seconds(self) -> float:
        # Not a product, whose speed would hang on the case's TF32 setting.
        count = _REFERENCE_ELEMENTS["cpu" if self.device.type == "cpu" else "gpu"]
        source = torch.linspace(0, 1, count, device=self.device, dtype=torch.float32)
        target = torch.empty_like(source)
        time_block = self.timer(lambda: torch.sigmoid(source, out=target))
        return median([time_block(4) for _ in range(5)]) / 4

    def profile(self, build: Callable[[], Task]) -> Facts:
        return profile_task(build, self.device)

    def release(self) -> None:
        gc.collect()
        # What survived is torch itself. Setting it aside keeps later collections, timed or not, short.
        gc.freeze()
        release_memory(self.device)


def open_backend(name: str, inherits_environment: bool, all_streams: bool) -> TorchBackend:
    device = torch.device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if inherits_environment:
        tf32.restore()
    else:
        tf32.allow(False)
    return TorchBackend(device, all_streams)
