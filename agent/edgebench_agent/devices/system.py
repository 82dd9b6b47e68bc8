"""What this device is. Nothing here imports torch, which would take seconds."""

from __future__ import annotations

import importlib.util
import os
import platform
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, Mapping

from edgebench_agent import __version__
from edgebench_agent.base.os.memory import total_bytes
from edgebench_agent.base.os.programs import output_of
from edgebench_agent.base.os.sysroot import matching, sysroot, text_or_none
from edgebench_agent.core.environment import notable_variables
from edgebench_agent.devices.apple.identity import accelerator_listing, apple_gpus, is_mac
from edgebench_agent.devices.jetson.identity import Jetson, device_tree, gpu_devfreq, identify_jetson, is_jetson
from edgebench_agent.devices.jetson.nvpmodel import current_mode, power_modes
from edgebench_agent.devices.nvidia import nvml
from edgebench_agent.devices.sensor_set import SensorSet
from edgebench_agent.devices.torch_build import torch_build

_ARM_CORES = {
    "0xd07": "Cortex-A57",
    "0xd0b": "Cortex-A76",
    "0xd0c": "Neoverse-N1",
    "0xd42": "Cortex-A78AE",
    "0xd4f": "Neoverse-V2",
    "0xd83": "Neoverse-V3AE",
    "0x003": "NVIDIA Denver 2",
    "0x004": "NVIDIA Carmel",
}


def describe_system(sensors: SensorSet) -> dict[str, Any]:
    hardware = describe_hardware()
    sensors.read()
    problems = sensors.problems().items()
    return {
        **hardware,
        **describe_software(),
        "sensors": [_known({"name": name, "up": problem is None, "reason": problem}) for name, problem in problems],
    }


def describe_hardware(may_wake_gpu: bool = True) -> dict[str, Any]:
    root = sysroot()
    facts: dict[str, Any] = {
        "hostname": platform.node(),
        "model": device_tree(root, "model"),
        "architecture": platform.machine(),
        **(_mac() if is_mac() else {**_cpu(root), **(nvidia_facts() if may_wake_gpu else {"gpus": []})}),
        "memory_bytes": total_bytes(root),
    }
    if jetson := identify_jetson(root):
        facts.update(_jetson(jetson, root, facts["gpus"]))
    return _known(facts)


def describe_software() -> dict[str, Any]:
    root = sysroot()
    return _known(
        {
            "os": _operating_system(root),
            "kernel": platform.release(),
            "wsl": "microsoft" in (text_or_none(root / "proc/version") or "").lower() or None,
            **_torch(),
            "python": platform.python_version(),
            "python_path": sys.executable,
            "agent": __version__,
            "environment": notable_variables(os.environ),
        }
    )


def short_description(hardware: dict[str, Any]) -> str:
    return " · ".join(filter(None, [hardware["hostname"], chip_name(hardware)]))


def chip_name(hardware: Mapping[str, Any]) -> str:
    module = hardware.get("jetson", {}).get("module")
    chips = [module] if module else [gpu.get("name") for gpu in hardware.get("gpus", [])] or [hardware.get("cpu")]
    return " · ".join(filter(None, chips))


def _jetson(jetson: Jetson, root: Path, nvml_gpus: list[dict[str, Any]]) -> dict[str, Any]:
    devfreq, modes = gpu_devfreq(root), power_modes(root)
    clocks = re.findall(r"\d+", (devfreq and text_or_none(devfreq / "available_frequencies")) or "")
    mode = current_mode(root, modes)
    gpu = _known({"index": 0, "name": jetson.gpu_name, "compute_capability": jetson.compute_capability})
    return {
        "jetson": _known({**asdict(jetson), "gpu_top_hertz": max(map(int, clocks), default=None)}),
        # Where NVML exists, it describes this same GPU.
        "gpus": [{**gpu, **nvml_gpus[0]}, *nvml_gpus[1:]] if nvml_gpus else [gpu],
        "power_mode": mode and mode.name,
        "power_modes": [_known(asdict(one)) for one in modes],
    }


def _mac() -> dict[str, Any]:
    name, _, cores = output_of("sysctl", "-n", "machdep.cpu.brand_string", "hw.physicalcpu").strip().partition("\n")
    return {
        "cpu": name or None,
        "cores": int(cores) if cores.isdigit() else None,
        "threads": os.cpu_count(),
        "gpus": apple_gpus(accelerator_listing()),
    }


def _known(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value is not None}


def _first_match(pattern: str, text: str | None) -> str | None:
    match = re.search(pattern, text or "", re.M)
    return match[1] if match else None


def _operating_system(root: Path) -> str:
    if sys.platform == "darwin":
        return f"macOS {platform.mac_ver()[0]}"
    return _first_match(r'^PRETTY_NAME="?([^"\n]+)', text_or_none(root / "etc/os-release")) or platform.system()


def _cpu(root: Path) -> dict[str, Any]:
    cpuinfo = text_or_none(root / "proc/cpuinfo") or ""
    arm_core = _ARM_CORES.get(_first_match(r"^CPU part\s*: (\S+)", cpuinfo) or "")
    siblings = matching(root / "sys/devices/system/cpu", "cpu[0-9]*/topology/thread_siblings_list")
    return {
        "cpu": arm_core or _first_match(r"^model name\s*: (.+)", cpuinfo),
        "cores": len({text_or_none(file) for file in siblings} - {None}) or None,
        "threads": len(re.findall(r"^processor\s*:", cpuinfo, re.M)) or None,
    }


def nvidia_facts() -> dict[str, Any]:
    try:
        gpus = nvml.gpus()
    except nvml.NvmlUnavailable:
        return {"gpus": []}
    cuda = nvml.query("SystemGetCudaDriverVersion")
    return _known(
        {
            "gpus": [_nvidia_gpu(gpu) for gpu in gpus],
            "driver": nvml.query("SystemGetDriverVersion"),
            "driver_cuda": cuda and f"{cuda // 1000}.{cuda % 1000 // 10}",
        }
    )


def _nvidia_gpu(gpu: nvml.Gpu) -> dict[str, Any]:
    memory, capability = gpu.get("MemoryInfo"), gpu.get("CudaComputeCapability")
    # From Ampere on, the A100 excepted, the plain power query is an average over a second.
    averaged = capability is not None and tuple(capability) > (8, 0) and not gpu.instant_milliwatts()
    averaged = averaged and gpu.get("PowerUsage") is not None and not is_jetson(sysroot())
    return _known(
        {
            "index": gpu.index,
            "name": gpu.get("Name"),
            "uuid": gpu.get("UUID"),
            "memory_bytes": memory and memory.total,
            "compute_capability": capability and "{}.{}".format(*capability),
            "power_is_averaged": averaged or None,
        }
    )


def _torch() -> dict[str, Any]:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return {}
    try:
        source = Path(spec.origin).with_name("version.py").read_text(errors="replace")
    except OSError:
        return {}
    return torch_build(source)
