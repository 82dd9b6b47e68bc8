"""What the planner and the supervisor know of a runtime, without importing it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    name: str
    # Without them, its cases run on the device `host`.
    has_devices: bool = True
