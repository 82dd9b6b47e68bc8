"""How long each part of a case's turn lasts."""

from __future__ import annotations

from edgebench_agent.core.case import HOST_DEVICE, Case, is_gpu

ROUNDS_IN_BUDGET = 10
MIN_POWER_WINDOW_SECONDS = 0.15
_WARMUP_SHARE = 0.25
_CPU_LEAD_IN_SHARE = 0.2

_ROUNDS_IN_SUSTAIN = 20
_LONGEST_SUSTAINED_ROUND_SECONDS = 2.0

# NVML's clock and power change every 0.1 s, and its utilization every 0.2 s. A throttle, with its lower clock,
# outlasts its cause by up to 0.5 s. With shorter lead-ins, a round would carry the case before it.
_SHORTEST_GPU_ROUND_SECONDS = 0.1
_GPU_LEAD_IN_SECONDS = 0.25
_THROTTLED_LEAD_IN_SECONDS = 0.6
_SLOW_PROGRAM_SECONDS = 1.0


def warmup_seconds(case: Case) -> float:
    """The most. A sustained case gets next to none, which would use up the burst that it is there to see."""
    return 0.0 if case.sustain_seconds else _allowed_seconds(case) * _WARMUP_SHARE


def round_seconds(case: Case) -> float:
    if case.sustain_seconds:
        return min(case.sustain_seconds / _ROUNDS_IN_SUSTAIN, _LONGEST_SUSTAINED_ROUND_SECONDS)
    share = _allowed_seconds(case) / ROUNDS_IN_BUDGET
    return max(share, _SHORTEST_GPU_ROUND_SECONDS) if is_gpu(case.device) else share


def lead_in_seconds(case: Case, is_throttled: bool = False, iteration_seconds: float = 0.0) -> float:
    """How long a case that has just been built must have run before a round of it counts."""
    if case.sustain_seconds:
        return 0.0
    if case.device == HOST_DEVICE:
        # A program may use the GPU. But a slow one dwarfs the lag, and very short rounds give no energy anyway.
        if iteration_seconds >= _SLOW_PROGRAM_SECONDS or round_seconds(case) < MIN_POWER_WINDOW_SECONDS:
            return 0.0
    elif not is_gpu(case.device):
        return round_seconds(case) * _CPU_LEAD_IN_SHARE
    return _THROTTLED_LEAD_IN_SECONDS if is_throttled else _GPU_LEAD_IN_SECONDS


def _allowed_seconds(case: Case) -> float:
    return min(case.budget_seconds, case.timeout_seconds)
