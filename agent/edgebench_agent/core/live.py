"""What a device is doing now, as the live view shows it. A controller gets it as JSON from the agent that it sent."""

from __future__ import annotations

from dataclasses import dataclass

from edgebench_agent.core.reading import Reading

# Readings that only the live view takes. They are not in `names`, so no journal or scrape has them.
CORE_UTILIZATION = "core_utilization_ratio"
CORE_ONLINE = "core_online"
CORE_CLOCK_LIMIT = "core_clock_limit_hertz"
SWAP_TOTAL = "swap_total_bytes"
# With the labels gpu and pid. The first is 1 for a process that computes, and 0 for one that only draws.
PROCESS_COMPUTES = "process_computes"
PROCESS_GPU_MEMORY = "process_gpu_memory_bytes"
PROCESS_GPU_UTILIZATION = "process_gpu_utilization_ratio"
PROCESS_NAMES = (PROCESS_COMPUTES, PROCESS_GPU_MEMORY, PROCESS_GPU_UTILIZATION)


@dataclass(frozen=True)
class Process:
    pid: int
    user: str
    command: str
    # Of one core.
    cpu_ratio: float | None = None
    memory_bytes: float | None = None
    # The labels of the GPUs that it is known to use. The two figures are sums over them.
    gpus: tuple[str, ...] = ()
    gpu_ratio: float | None = None
    gpu_memory_bytes: float | None = None


@dataclass(frozen=True)
class Status:
    hostname: str
    chip: str
    readings: list[Reading]
    # The largest by each figure, out of `process_count`.
    processes: list[Process]
    process_count: int
    # Why a source gives nothing, by its name.
    missing: dict[str, str]
    # A laptop's GPU is awake, but is not being read, so that it can fall asleep.
    is_gpu_resting: bool = False
