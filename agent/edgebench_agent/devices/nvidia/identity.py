"""Which row of the peak table one of NVIDIA's GPUs is."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from edgebench_agent.core.system import Gpu, System
from edgebench_agent.devices.naming import rows_named
from edgebench_agent.devices.peaks import KnownDevice, load_table

PEAKS = Path(__file__).with_name("peaks.json")


def own_devices(system: System, gpu: Gpu) -> list[KnownDevice]:
    # A little of the memory is kept back, so the size that is reported lies just under the one that is sold.
    name = f"{gpu.get('name', '')} {-(-gpu.get('memory_bytes', 0) // 2**30)}GB"
    listed = load_table(PEAKS).devices
    rows = rows_named(name, listed)
    if all(row.architecture.compute_capability != "7.5" for row in rows):
        # After Turing, the driver always names a laptop's GPU as one.
        rows = rows_named(f"{name} desktop", listed) or rows
    if rows and (sm_count := rows[0].architecture.sm_count_of(gpu.get("cores", 0))):
        rows = [row.with_sm_count(sm_count) for row in [row for row in rows if row.sm_count == sm_count] or rows]
    return [_with_top_clock(row, gpu.get("top_clock_hertz", 0) / 1e6) for row in rows]


def _with_top_clock(row: KnownDevice, megahertz: float) -> KnownDevice:
    if not megahertz:
        return row
    if row.boosts:
        return replace(row, architecture=replace(row.architecture, top_megahertz=megahertz))
    return row.with_clock(megahertz)
