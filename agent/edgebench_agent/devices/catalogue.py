"""Known devices, found by the names that people call them."""

from __future__ import annotations

import contextlib
import difflib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping

from edgebench_agent.base.errors import InputError, quoted
from edgebench_agent.devices.peaks import Architecture, architectures

_FILLER = {"nvidia", "geforce", "tesla", "apple", "gpu", "developer", "devkit", "dev", "kit", "module", "gb"}
# These name another chip, so they cannot be left out.
_OTHER_CHIP = {"ti", "pro", "max"}
_SYNONYMS = {"mobile": "laptop", "notebook": "laptop"}


@dataclass(frozen=True)
class Mode:
    name: str
    sm_count: int
    clock_megahertz: float
    default: bool = False


@dataclass(frozen=True)
class Device:
    name: str
    architecture: Architecture
    sm_count: int
    clock_megahertz: float
    uncertain: list[str]
    boosts: bool = False
    dlas: int = 0
    datasheet_tops: float | None = None
    modes: list[Mode] = field(default_factory=list)

    @property
    def is_jetson(self) -> bool:
        return self.name.startswith("Jetson")

    def peaks(self, mode: Mode | None = None) -> dict[str, float]:
        setting = mode or self
        return self.architecture.peaks(setting.sm_count, setting.clock_megahertz * 1e6)


def devices() -> list[Device]:
    found = []
    for row in json.loads(Path(__file__).with_name("devices.json").read_bytes())["devices"]:
        row["architecture"] = architectures()[row["architecture"]]
        row["modes"] = [Mode(**mode) for mode in row.get("modes", [])]
        found.append(Device(**row))
    return found


def find_device(name: str) -> Device:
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


def own_device(system: Mapping[str, Any]) -> Device | None:
    """The row for the device that a system's description is of."""
    if "jetson" in system:
        is_super = any("SUPER" in mode["name"] for mode in system.get("power_modes", []))
        name = system["jetson"].get("module", "") + " Super" * is_super
        return next((device for device in devices() if device.name == name), None)
    names = {gpu.get("name", "") for gpu in system.get("gpus", [])}
    with contextlib.suppress(InputError):
        if len(names) == 1:
            return find_device(*names)
    return None


def _words(name: str) -> set[str]:
    # What nvidia-smi adds to a data-centre card's name does not change its rates.
    plain = re.sub(r"(?<=[ah]\d00)\b(.*?)\b(\d+ ?gb|hbm\w+)\b(\s+hbm\w+)?", r"\1", name.lower())
    # Short model names such as M1, T4 and TX2 stay whole; 'RTX3050Ti' and '64GB' come apart.
    found = re.findall(r"(?<![a-z])(?:tx|[ahmt])\d+|sxm(?=\d)|[a-z]+|(?<!sxm)\d+", plain)
    return {_SYNONYMS.get(word, word) for word in found} - _FILLER
