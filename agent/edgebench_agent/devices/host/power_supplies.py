"""A laptop's power supplies, and whether its NVIDIA GPU is asleep. None of these files wakes the GPU."""

from __future__ import annotations

from pathlib import Path

from edgebench_agent.base.os.sysroot import matching, text_or_none


def power_supplies(root: Path, *kinds: str) -> list[Path]:
    """Not those of mice and the like, whose scope is Device."""
    return [
        folder
        for folder in matching(root, "sys/class/power_supply/*")
        if text_or_none(folder / "type") in kinds and text_or_none(folder / "scope") != "Device"
    ]


def nvidia_pci_gpus(root: Path) -> list[Path]:
    return [
        folder
        for folder in matching(root, "sys/bus/pci/devices/*")
        if text_or_none(folder / "vendor") == "0x10de" and (text_or_none(folder / "class") or "").startswith("0x03")
    ]


def is_suspended(gpu: Path) -> bool:
    return text_or_none(gpu / "power/runtime_status") in ("suspended", "suspending")


def may_sleep(root: Path, gpu: Path) -> bool:
    has_battery = bool(power_supplies(root, "Battery"))
    return is_suspended(gpu) or (has_battery and text_or_none(gpu / "power/control") != "on")
