"""A module's row, corrected by the clock table and the power modes that the board itself has."""

from __future__ import annotations

from dataclasses import replace

from edgebench_agent.core.system import System
from edgebench_agent.devices.jetson.identity import own_modules
from edgebench_agent.devices.jetson.nvpmodel import PowerMode
from edgebench_agent.devices.peaks import KnownDevice, Mode

_SMS_PER_TPC = 2
# Ratings are rounded, and a clock table's steps are not.
_SAME_CLOCK = 0.02


def own_devices(system: System) -> list[KnownDevice]:
    rows, top_hertz = own_modules(system), system.get("jetson", {}).get("gpu_top_hertz")
    if top_hertz:
        rows = [row for row in rows if _is_rated_at(row, top_hertz)] or rows
        rows = [_with_top_clock(row, top_hertz) for row in rows]
    return [_with_modes(row, system) for row in rows]


def _is_rated_at(row: KnownDevice, hertz: float) -> bool:
    return abs(hertz / 1e6 / row.clock_megahertz - 1) <= _SAME_CLOCK


def _with_top_clock(row: KnownDevice, hertz: float) -> KnownDevice:
    corrected = row.with_clock(hertz / 1e6)
    if _is_rated_at(row, hertz):
        return corrected
    remark = (
        f"This board's clock table ends at {hertz / 1e6:g} MHz, and the {row.name} is rated at "
        f"{row.clock_megahertz:g}. No power mode changes that table: it comes with the board's flashed configuration."
    )
    # That configuration sets the memory's clocks too.
    return replace(corrected, remark=remark, uncertain=[*dict.fromkeys([*corrected.uncertain, "bandwidth"])])


def _with_modes(row: KnownDevice, system: System) -> KnownDevice:
    reported = [PowerMode(**mode) for mode in system.get("power_modes", [])]
    if not reported:
        return row
    listed, fewest_gated = {mode.name: mode for mode in row.modes}, min(mode.gated_tpcs for mode in reported)
    modes = []
    for mode in reported:
        sm_count = max(1, row.sm_count - _SMS_PER_TPC * (mode.gated_tpcs - fewest_gated))
        megahertz = min(row.clock_megahertz, (mode.gpu_cap_hertz or float("inf")) / 1e6)
        if (sm_count, megahertz) != (row.sm_count, row.clock_megahertz):
            modes.append(Mode(mode.name, sm_count, megahertz, mode.name in listed and listed[mode.name].default))
    return replace(row, modes=modes, current_mode=system.get("power_mode"))
