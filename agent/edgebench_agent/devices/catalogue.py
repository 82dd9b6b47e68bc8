"""Finds a chip or a device in the makers' peak tables, by the name that its driver or people call it."""

from __future__ import annotations

import contextlib
import difflib
import re

from edgebench_agent.base.errors import InputError, quoted
from edgebench_agent.core.system import System
from edgebench_agent.devices.peaks import Architecture, KnownDevice, PeakTable, load_table
from edgebench_agent.devices.registry import MAKERS

_FILLER = {"nvidia", "geforce", "tesla", "apple", "gpu", "developer", "devkit", "dev", "kit", "module", "gb"}
# These name another chip, so they cannot be left out.
_OTHER_CHIP = {"ti", "pro", "max"}
_SYNONYMS = {"mobile": "laptop", "notebook": "laptop"}


def architecture_of(name: str, compute_capability: str | None) -> Architecture | None:
    """The first row that fits, among those of the chip's own maker."""
    for row in (row for table in _tables() if re.search(table.chip_names, name) for row in table.architectures):
        if row.compute_capability == compute_capability and re.search(row.name_pattern, name):
            return row
    return None


def devices() -> list[KnownDevice]:
    return [device for table in _tables() for device in table.devices]


def find_device(name: str) -> KnownDevice:
    """A whole name wins; otherwise the words given must fit exactly one device."""
    known, words = devices(), _words(name)
    fitting = [
        device for device in known if words and _words(device.name) & _OTHER_CHIP <= words <= _words(device.name)
    ]
    exact = [device for device in fitting if _words(device.name) - {"jetson"} <= words]
    if len(exact or fitting) == 1:
        return (exact or fitting)[0]
    if fitting:
        choices = ", ".join(device.name for device in fitting)
        raise InputError(f"--device {quoted(name)} could be several devices. Choose from: {choices}.")
    by_spelling = {device.name.lower(): device.name for device in known}
    nearest = difflib.get_close_matches(name.lower()[:100], by_spelling, n=4, cutoff=0.5) or by_spelling
    raise InputError(
        f"--device {quoted(name)} is not in the peak table. Choose from: "
        f"{', '.join(by_spelling[spelling] for spelling in nearest)}. "
        "Or run 'explain' on the device itself, without --device."
    )


def own_device(system: System) -> KnownDevice | None:
    """The row for the device that a system's description is of."""
    for maker in MAKERS:
        if maker.own_device and maker.name in system:
            return maker.own_device(system)
    names = {gpu.get("name", "") for gpu in system.get("gpus", [])}
    with contextlib.suppress(InputError):
        if len(names) == 1:
            return find_device(*names)
    return None


def _tables() -> list[PeakTable]:
    return [load_table(maker.peaks) for maker in MAKERS if maker.peaks]


def _words(name: str) -> set[str]:
    # What nvidia-smi adds to a data-centre card's name does not change its rates.
    plain = re.sub(r"(?<=[ah]\d00)\b(.*?)\b(\d+ ?gb|hbm\w+)\b(\s+hbm\w+)?", r"\1", name.lower())
    # Short model names such as M1, T4 and TX2 stay whole; 'RTX3050Ti' and '64GB' come apart.
    found = re.findall(r"(?<![a-z])(?:tx|[ahmt])\d+|sxm(?=\d)|[a-z]+|(?<!sxm)\d+", plain)
    return {_SYNONYMS.get(word, word) for word in found} - _FILLER
