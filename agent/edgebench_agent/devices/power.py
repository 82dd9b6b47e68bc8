"""Power rails and settings, of whichever maker. Change a setting only while holding the device lock."""

from __future__ import annotations

from edgebench_agent.base.os.sysroot import sysroot
from edgebench_agent.core.case import PowerSetting
from edgebench_agent.devices.maker import PowerRefused
from edgebench_agent.devices.registry import MAKERS

SHARED_WITH_GPU = frozenset(rail for maker in MAKERS for rail in maker.shared_gpu_rails)


def apply_setting(setting: PowerSetting) -> None:
    """Whether or not this raises PowerError, `put_back` then undoes all that was changed."""
    root = sysroot()
    for maker in MAKERS:
        if maker.power and maker.applies(root):
            return maker.power.apply(setting, root)
    raise PowerRefused("power_mode and pin_clocks are for Jetsons, and this is not one.")


def put_back() -> None:
    for maker in MAKERS:
        if maker.power:
            maker.power.put_back(sysroot())
