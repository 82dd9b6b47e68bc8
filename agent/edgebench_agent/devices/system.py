"""What this device is. Nothing here imports torch, which would take seconds."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import platform
import sys
from pathlib import Path

from edgebench_agent import __version__
from edgebench_agent.base.os.sysroot import sysroot, text_or_none
from edgebench_agent.base.text import first_match
from edgebench_agent.core.environment import notable_variables
from edgebench_agent.core.system import Gpu, PowerWindow, SensorStatus, System, known
from edgebench_agent.devices.registry import MAKERS
from edgebench_agent.devices.sensor_set import SensorSet, sources_of
from edgebench_agent.devices.torch_build import torch_build


def describe_system(sensors: SensorSet) -> System:
    hardware = describe_hardware()
    sensors.read()
    statuses = [known(SensorStatus, name=name, up=why is None, reason=why) for name, why in sensors.problems().items()]
    return {**hardware, **describe_software(), "sensors": statuses, "power_windows": sensors.power_windows()}


def own_power_windows() -> list[PowerWindow]:
    with contextlib.closing(SensorSet(sources=[one for one in sources_of(sysroot()) if one.is_integrated])) as sensors:
        sensors.read()
        return sensors.power_windows()


def describe_hardware(may_wake_gpu: bool = True) -> System:
    root = sysroot()
    system: System = {}
    # Two makers that give the same index describe the same GPU, as their readings do.
    gpus: dict[int, Gpu] = {}
    for maker in MAKERS:
        if maker.applies(root) and (may_wake_gpu or not any(source.wakes_gpu for source in maker.sources)):
            system.update(facts := maker.describe(root))
            for gpu in facts.get("gpus", []):
                gpus.setdefault(gpu["index"], {}).update(gpu)
    return {**system, "gpus": list(gpus.values())}


def describe_software() -> System:
    root = sysroot()
    return known(
        System,
        os=_operating_system(root),
        kernel=platform.release(),
        wsl="microsoft" in (text_or_none(root / "proc/version") or "").lower() or None,
        **_torch(),
        python=platform.python_version(),
        python_path=sys.executable,
        agent=__version__,
        environment=notable_variables(os.environ),
    )


def _operating_system(root: Path) -> str:
    if sys.platform == "darwin":
        return f"macOS {platform.mac_ver()[0]}"
    return first_match(r'^PRETTY_NAME="?([^"\n]+)', text_or_none(root / "etc/os-release")) or platform.system()


def _torch() -> System:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return {}
    try:
        source = Path(spec.origin).with_name("version.py").read_text(errors="replace")
    except OSError:
        return {}
    return torch_build(source)
