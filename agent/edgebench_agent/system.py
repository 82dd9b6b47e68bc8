"""What this device is. Nothing here imports torch, which would take seconds."""

from __future__ import annotations

import importlib.util
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from edgebench_agent import __version__
from edgebench_agent.hardware import nvml
from edgebench_agent.hardware.memory import total_bytes
from edgebench_agent.hardware.sysroot import matching, sysroot, text_or_none
from edgebench_agent.run.environment import notable_variables
from edgebench_agent.sensors.sensor_set import SensorSet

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
    root = sysroot()
    sensors.read()
    return _known(
        {
            "hostname": platform.node(),
            "model": text_or_none(root / "proc/device-tree/model"),
            "os": _operating_system(root),
            "kernel": platform.release(),
            "architecture": platform.machine(),
            **_cpu(root),
            "memory_bytes": total_bytes(root),
            **_nvidia(),
            **_torch(),
            "python": platform.python_version(),
            "python_path": sys.executable,
            "agent": __version__,
            "environment": notable_variables(os.environ),
            "sensors": [
                _known({"name": name, "up": problem is None, "reason": problem})
                for name, problem in sensors.problems().items()
            ],
        }
    )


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
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string", "hw.physicalcpu"]
        name, _, count = subprocess.run(command, capture_output=True, text=True).stdout.strip().partition("\n")
        return {"cpu": name or None, "cores": int(count) if count else None, "threads": os.cpu_count()}
    cpuinfo = text_or_none(root / "proc/cpuinfo") or ""
    arm_core = _ARM_CORES.get(_first_match(r"^CPU part\s*: (\S+)", cpuinfo) or "")
    siblings = matching(root / "sys/devices/system/cpu", "cpu[0-9]*/topology/thread_siblings_list")
    return {
        "cpu": arm_core or _first_match(r"^model name\s*: (.+)", cpuinfo),
        "cores": len({text_or_none(file) for file in siblings} - {None}) or None,
        "threads": len(re.findall(r"^processor\s*:", cpuinfo, re.M)) or None,
    }


def _nvidia() -> dict[str, Any]:
    try:
        gpus = nvml.gpus()
    except nvml.NvmlUnavailable:
        return {"gpus": []}
    cuda = nvml.query("SystemGetCudaDriverVersion")
    return {
        "gpus": [_nvidia_gpu(gpu) for gpu in gpus],
        "driver": nvml.query("SystemGetDriverVersion"),
        "driver_cuda": cuda and f"{cuda // 1000}.{cuda % 1000 // 10}",
    }


def _nvidia_gpu(gpu: nvml.Gpu) -> dict[str, Any]:
    memory, capability = gpu.get("MemoryInfo"), gpu.get("CudaComputeCapability")
    # From Ampere on, the A100 excepted, the plain power query is an average over a second.
    averaged = capability is not None and tuple(capability) > (8, 0) and not gpu.instant_milliwatts()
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
    source = text_or_none(Path(spec.origin).with_name("version.py"))
    return {
        "torch": _first_match(r"^__version__\b[^=\n]*= *['\"]([^'\"]+)", source),
        "cuda": _first_match(r"^cuda\b[^=\n]*= *['\"]([^'\"]+)", source),
    }
