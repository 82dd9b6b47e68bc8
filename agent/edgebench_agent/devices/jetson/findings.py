"""What holds a Jetson back: its power mode, over-current alarms, and clocks that follow the load."""

from __future__ import annotations

from edgebench_agent.base.text import counted
from edgebench_agent.base.units import with_prefix
from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select
from edgebench_agent.devices.jetson.identity import own_module
from edgebench_agent.devices.jetson.nvpmodel import PowerMode

_SMS_PER_TPC = 2
_ALARMS = {"oc1": "under-voltage", "oc2": "average power", "oc3": "instantaneous power"}


def power_mode_below_best(evidence: Evidence) -> Finding | None:
    modes = {row["name"]: PowerMode(**row) for row in evidence.system.get("power_modes", [])}
    seen = [one.labels["mode"] for one in select(evidence.case.telemetry, names.POWER_MODE)]
    # A plan that names its mode has chosen it.
    if len(seen) != 1 or seen[0] not in modes or "power_mode" in evidence.case.params:
        return None
    mode, best = modes[seen[0]], max(modes.values(), key=lambda mode: mode.gpu_rank)
    if mode.gpu_rank >= best.gpu_rank:
        return None
    reboot = ", and reboot" if mode.tpc_mask != best.tpc_mask else ""
    return Finding(
        "power-mode-below-best",
        f"The power mode is {mode.name}, {_cost(evidence, mode, best)}. "
        f"For full speed, run 'sudo nvpmodel -m {best.id}'{reboot}.",
    )


def _cost(evidence: Evidence, mode: PowerMode, best: PowerMode) -> str:
    # A case on the CPU has no GPU telemetry of its own.
    limits = select([*evidence.case.telemetry, *evidence.idle], names.GPU_CLOCK_LIMIT)
    hertz = limits[0].max if limits else mode.gpu_cap_hertz
    module = own_module(evidence.system)
    rated_hertz = module.clock_megahertz * 1e6 if module else None
    best_hertz = best.gpu_cap_hertz or evidence.system["jetson"].get("gpu_top_hertz") or rated_hertz
    if not hertz or not best_hertz:
        return f"which allows the GPU less than {best.name} does"
    if module is None:
        fewer = " and switches off SMs" if mode.gated_tpcs > best.gated_tpcs else ""
        return f"which holds the GPU to {hertz / best_hertz:.0%} of its clock in {best.name}{fewer}"
    sm_count = module.sm_count - _SMS_PER_TPC * (mode.gated_tpcs - best.gated_tpcs)
    peak = module.architecture.peaks(sm_count, hertz)["fp32"]
    best_peak = module.architecture.peaks(module.sm_count, best_hertz)["fp32"]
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
