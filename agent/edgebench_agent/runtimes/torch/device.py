"""What differs between cuda, mps and cpu: waiting, timing and memory."""

from __future__ import annotations

import itertools
from typing import Callable

import torch

from edgebench_agent.base.os.memory import available_bytes
from edgebench_agent.base.os.sysroot import sysroot
from edgebench_agent.base.units import format_bytes
from edgebench_agent.core.task import Skip
from edgebench_agent.timing.blocks import clock_timer
from edgebench_agent.timing.warmup import TimeBlock

# The rest is for libraries' workspaces, the answer's check, and the system itself.
_USABLE_SHARE = 0.8


def device_timer(device: torch.device, run: Callable[[], object], all_streams: bool = False) -> TimeBlock:
    if device.type == "cpu":
        return clock_timer(run)
    if device.type == "mps":
        return clock_timer(run, torch.mps.synchronize)
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)

    def time_block(iterations: int) -> float:
        torch.cuda.synchronize()
        start.record()
        for _ in itertools.repeat(None, iterations):
            run()
        if all_streams:
            torch.cuda.synchronize()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000

    return time_block


def release_memory(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.empty_cache()
    elif device.type == "mps":
        torch.mps.empty_cache()


def usable_bytes(device: torch.device) -> float:
    if device.type == "cuda" and not torch.cuda.get_device_properties(device).is_integrated:
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return (torch.cuda.mem_get_info(device.index)[0] + cached) * _USABLE_SHARE
    # A Jetson's GPU shares the host's memory, and CUDA's idea of what is free leaves out the page cache.
    available = available_bytes(sysroot())
    return float("inf") if available is None else available * _USABLE_SHARE


def require_memory(device: torch.device, needed_bytes: float) -> None:
    usable = usable_bytes(device)
    if needed_bytes > usable:
        raise Skip(
            f"it needs about {format_bytes(needed_bytes)} of memory, and {device} can spare "
            f"{format_bytes(usable)}. Choose a smaller size."
        )


def exact_device(device: torch.device) -> torch.device:
    """Where to compute an fp64 reference. MPS has no fp64."""
    return device if device.type == "cuda" else torch.device("cpu")
