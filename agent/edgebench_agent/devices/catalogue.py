"""Finds a chip or a device in the makers' peak tables, by the name that its driver or people call it."""

from __future__ import annotations

import difflib
import re

from edgebench_agent.base.errors import InputError, quoted
from edgebench_agent.core.system import Gpu, System
from edgebench_agent.devices.naming import plain_name, rows_named
from edgebench_agent.devices.peaks import Architecture, KnownDevice, PeakTable, load_table
from edgebench_agent.devices.registry import MAKERS

_LONGEST_NAME = 500


def architecture_of(name: str, compute_capability: str | None) -> Architecture | None:
    """The first row that fits, among those of the chip's own maker."""
    for row in (row for table in _tables() if re.search(table.chip_names, name) for row in table.architectures):
        if row.compute_capability == compute_capability and re.search(row.name_pattern, name):
            return row if row.flop_per_sm_per_clock else None
    return None


def architectures() -> list[Architecture]:
    return [row for table in _tables() for row in table.architectures]


def devices() -> list[KnownDevice]:
    return [device for table in _tables() for device in table.devices]


def devices_named(name: str) -> list[KnownDevice]:
    """Every row that the name may mean. `info` and `hosts` put a dot between facts, and between GPUs."""
    if len(name) > _LONGEST_NAME:
        raise InputError(f"{quoted(name)} is over {_LONGEST_NAME} characters long. Give the device's name alone.")
    rows = devices()
    return list({row.name: row for part in name.split("·") for row in rows_named(part, rows)}.values())


def find_devices(name: str) -> list[KnownDevice]:
    if fitting := devices_named(name):
        return fitting
    by_spelling = {plain_name(device.name): device.name for device in reversed(devices())}
    nearest = difflib.get_close_matches(plain_name(name), by_spelling, n=4)
    listed = f"The nearest are: {', '.join(by_spelling[spelling] for spelling in nearest)}. " * bool(nearest)
    raise InputError(
        f"--device {quoted(name)} is not in the peak table. {listed}"
        "Describe it with --sms and --clock, or run 'explain' on the device itself, without --device."
    )


def own_devices(system: System, gpu: Gpu | None = None) -> list[KnownDevice]:
    """The rows that this system's GPUs, or that one, may be. Each has the cores and clocks that the device reports."""
    for maker in MAKERS:
        if maker.own_devices and maker.name in system:
            return maker.own_devices(system, {})
    found = [
        row
        for one in ([gpu] if gpu else system.get("gpus", []))
        for maker in MAKERS
        if maker.own_devices and maker.peaks and re.search(load_table(maker.peaks).chip_names, one.get("name", ""))
        for row in maker.own_devices(system, one)
    ]
    return list({row.name: row for row in found}.values())


def _tables() -> list[PeakTable]:
    return [load_table(maker.peaks) for maker in MAKERS if maker.peaks]
