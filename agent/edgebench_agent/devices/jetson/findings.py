"""What holds a Jetson back: its power mode, over-current alarms, and clocks that follow the load."""

from __future__ import annotations

import math

from edgebench_agent.base.text import counted
from edgebench_agent.base.units import with_prefix
from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select
from edgebench_agent.devices.jetson.identity import own_module
from edgebench_agent.devices.jetson.nvpmodel import PowerMode

_SMS_PER_TPC = 2
_THOR = "tegra264"
_ALARMS = {"oc1": "under-voltage", "oc2": "average power", "oc3": "instantaneous power"}


def power_mode_below_best(evidence: Evidence) -> Finding | None:
    modes = {row["name"]: PowerMode(**row) for row in evidence.system.get("power_modes", [])}
    seen = [one.labels["mode"] for one in select(evidence.case.telemetry, names.POWER_MODE)]
    # A plan that names its mode has chosen it.
    if len(seen) != 1 or seen[0] not in modes or "power_mode" in evidence.case.params:
        return None
    # A faster mode would only be hotter.
    if evidence.is_held_back_by_heat():
        return None
    mode = modes[seen[0]]
    if evidence.case.device == "cpu":
        better = [one for one in modes.values() if mode.gives_the_cpu_less_than(one)]
        if not better:
            return None
        best = max(better, key=lambda one: (one.cpu_cap_hertz or math.inf, one.cpus_online or 0))
        cost = f"which allows {_cpus(mode)}, where {best.name} allows {_cpus(best)}"
    else:
        best = max(modes.values(), key=lambda one: one.gpu_rank)
        if mode.gpu_rank >= best.gpu_rank:
            return None
        cost = _gpu_cost(evidence, mode, best)
    reboot = ", and reboot" if mode.tpc_mask != best.tpc_mask else ""
    return Finding(
        "power-mode-below-best",
        f"The power mode is {mode.name}, {cost}. For full speed, run 'sudo nvpmodel -m {best.id}'{reboot}.",
    )


def _cpus(mode: PowerMode) -> str:
    clock = f"{mode.cpu_cap_hertz / 1e6:.0f} MHz" if mode.cpu_cap_hertz else "their top clock"
    return f"{counted(mode.cpus_online, 'CPU core') if mode.cpus_online else 'the CPU cores'} at {clock}"


def _sm_counts(evidence: Evidence, mode: PowerMode, best: PowerMode, rated: int) -> tuple[int, int] | None:
    """In this mode and in the best. CUDA's count is the surer, since Thor's mask has more than a bit for each pair."""
    counts = [count for device in evidence.system.get("devices", []) if (count := device.get("sm_count"))]
    gated = mode.gated_tpcs - best.gated_tpcs
    if counts:
        return counts[0], rated if gated else counts[0]
    is_countable = not gated or evidence.system["jetson"].get("soc") != _THOR
    return (rated - _SMS_PER_TPC * gated, rated) if is_countable else None


def _gpu_cost(evidence: Evidence, mode: PowerMode, best: PowerMode) -> str:
    limits = select(evidence.case.telemetry, names.GPU_CLOCK_LIMIT)
    hertz = limits[0].max if limits else mode.gpu_cap_hertz
    module = own_module(evidence.system)
    rated_hertz = module.clock_megahertz * 1e6 if module else None
    best_hertz = best.gpu_cap_hertz or evidence.system["jetson"].get("gpu_top_hertz") or rated_hertz
    if not hertz or not best_hertz:
        return f"which allows the GPU less than {best.name} does"
    counts = _sm_counts(evidence, mode, best, module.sm_count) if module else None
    if module is None or counts is None:
        fewer = " and switches off SMs" if mode.gated_tpcs > best.gated_tpcs else ""
        return f"which holds the GPU to {hertz / best_hertz:.0%} of its clock in {best.name}{fewer}"
    sm_count, best_sm_count = counts
    peak = module.architecture.peaks(sm_count, hertz)["fp32"]
    best_peak = module.architecture.peaks(best_sm_count, best_hertz)["fp32"]
    return (
        f"whose fp32 peak is {with_prefix(peak, 'FLOP/s')} ({counted(sm_count, 'SM')} at {hertz / 1e6:.0f} MHz): "
        f"{peak / best_peak:.0%} of the {with_prefix(best_peak, 'FLOP/s')} of {best.name}"
    )


def overcurrent(evidence: Evidence) -> Finding | None:
    counts = [
        f"{one.increase:.0f} of {one.labels['alarm']} ({_ALARMS.get(one.labels['alarm'], 'unknown cause')})"
        for one in select(evidence.case.telemetry, names.OVERCURRENT_EVENTS)
        if one.increase
    ]
    if not counts:
        return None
    return Finding(
        "over-current",
        f"Over-current alarms cut the clocks, which the clock readings do not show: {' and '.join(counts)}. "
        "Check the power supply, or choose a lower power mode.",
    )


def unpinned(evidence: Evidence) -> Finding | None:
    if all(one.min for one in select(evidence.case.telemetry, names.CLOCKS_PINNED)):
        return None
    return Finding(
        "clocks-unpinned",
        "The clocks were not pinned: their minimum was below their maximum, so short or light work may run slower. "
        "Add 'pin_clocks: true' to the plan, or run 'sudo jetson_clocks'.",
    )
