"""Brings the device into the state that a plan asks for."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path

from edgebench_agent.base.errors import quoted
from edgebench_agent.core.case import PowerSetting
from edgebench_agent.devices.jetson.nvpmodel import PowerMode, current_mode, power_modes
from edgebench_agent.devices.jetson.power import tools
from edgebench_agent.devices.jetson.power.undo import UndoLog
from edgebench_agent.devices.jetson.sensors.settings import Pinning
from edgebench_agent.devices.maker import PowerError, PowerRefused
from edgebench_agent.devices.sensors.sensor import Unavailable

# The kernel applies a CPU's new limits a moment after they are written.
_SETTLE_SECONDS = 0.5


def apply_setting(setting: PowerSetting, root: Path) -> None:
    undo = UndoLog(root)
    if setting.mode:
        _change_mode(setting.mode, root, undo)
    # After the mode, because pinning takes that mode's top clocks.
    if setting.pin_clocks and not _is_pinned(root):
        undo.remember_clocks()
        _pin_clocks(root)


def _pin_clocks(root: Path) -> None:
    said = tools.jetson_clocks()
    deadline = time.monotonic() + _SETTLE_SECONDS
    while (pinned := _is_pinned(root)) is False and time.monotonic() < deadline:
        time.sleep(0.05)
    if pinned is False or (pinned is None and "error" in said.lower()):
        raise PowerError(f"jetson_clocks did not pin the clocks ({said}). Check 'sudo jetson_clocks --show'.")


def _change_mode(name: str, root: Path, undo: UndoLog) -> None:
    modes = power_modes(root)
    wanted, now = _named(name, modes), current_mode(root, modes)
    if now is None:
        raise PowerError("the present power mode is not known, so it could not be put back. Check 'nvpmodel -q'.")
    if wanted.id == now.id:
        return
    if None not in (wanted.tpc_mask, now.tpc_mask) and wanted.tpc_mask != now.tpc_mask:
        raise tools.needs_reboot(wanted.name, wanted.id)
    # A change of mode undoes the user's own pinning.
    if _is_pinned(root):
        undo.remember_clocks()
    undo.remember_mode(now)
    tools.set_mode(root, wanted.id, wanted.name)


def _named(name: str, modes: list[PowerMode]) -> PowerMode:
    for spelling in (name, f"MODE_{name}"):
        for mode in modes:
            if mode.name.upper() == spelling:
                return mode
    listed = ", ".join(mode.name for mode in modes) or "none in /etc/nvpmodel.conf"
    raise PowerRefused(f"this board has no power mode {quoted(name)}. It has: {listed}.")


def _is_pinned(root: Path) -> bool | None:
    """None where the limits cannot be read."""
    with contextlib.suppress(Unavailable, OSError, ValueError):
        return Pinning(root).is_pinned()
    return None
