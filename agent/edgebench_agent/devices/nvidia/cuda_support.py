"""Why torch cannot use a GPU that is there."""

from __future__ import annotations

import re

from edgebench_agent.core.system import System

# The first CUDA that compiles for each major compute capability.
_FIRST_CUDA = {8: (11, 0), 9: (11, 8), 10: (12, 8), 11: (13, 0), 12: (12, 8)}
_OLDEST_GPU_OF_CUDA_13 = (7, 5)


def why_no_cuda(system: System) -> str | None:
    """None if torch has CUDA, or if the system has no NVIDIA GPU to miss."""
    if any(device["device"].startswith("cuda") for device in system.get("devices", [])):
        return None
    for device in system.get("unusable_devices", []):
        if device["device"].startswith("cuda"):
            return device.get("fault")
    hardware = nvidia_hardware(system)
    if hardware is None:
        return None
    return cuda_obstacle(system) or (
        f"{_torch(system)} is built for CUDA {system['cuda']}, but cannot use {hardware}. "
        "Install a build that suits the driver, and check that this user may open the GPU."
    )


def cuda_obstacle(system: System) -> str | None:
    """What can be told from the versions alone, without importing torch."""
    hardware, torch = nvidia_hardware(system), _torch(system)
    if hardware is None:
        return None
    if not system.get("cuda"):
        return f"{torch} has no CUDA, although {hardware} is here. Install a CUDA build, or name a Python that has one."
    visible = system.get("environment", {}).get("CUDA_VISIBLE_DEVICES")
    # Any other value hides the GPU only if torch has been asked, and has not found it.
    if visible in ("", "-1") or (visible and "devices" in system):
        return f"{torch} does not see {hardware}, because CUDA_VISIBLE_DEVICES hides it. Unset that to measure it."
    built, driven = (str(system.get(name, "")).partition(".")[0] for name in ("cuda", "driver_cuda"))
    if built.isdecimal() and driven.isdecimal() and int(built) > int(driven):
        return (
            f"{torch} is built for CUDA {system['cuda']}, but the driver of {hardware} goes up to "
            f"{system['driver_cuda']}. Install a build that suits the driver, or upgrade the driver."
        )
    return None


def cuda_doubt(system: System) -> str | None:
    """Why the build has no kernels made for any GPU here. It may still run, if the driver can translate older ones."""
    cuda = _numbers(system.get("cuda") or "")
    capabilities = [gpu["compute_capability"] for gpu in system.get("gpus", []) if "compute_capability" in gpu]
    ways_out = [_cuda_needed(_numbers(capability), cuda) for capability in capabilities]
    if not (cuda and ways_out and all(ways_out)):
        return None
    return (
        f"{_torch(system)} is built for CUDA {system['cuda']}, which has no kernels for {nvidia_hardware(system)} "
        f"(sm_{capabilities[0].replace('.', '')}). Install a build for {ways_out[0]}, or name a Python that has one."
    )


def _cuda_needed(capability: tuple[int, ...], cuda: tuple[int, ...]) -> str | None:
    if cuda >= (13,) and capability < _OLDEST_GPU_OF_CUDA_13:
        return "CUDA 12.6 or earlier"
    first = _FIRST_CUDA.get(capability[0], ())
    return "CUDA {}.{} or later".format(*first) if cuda < first else None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def nvidia_hardware(system: System) -> str | None:
    gpus = [gpu.get("name", "an NVIDIA GPU") for gpu in system.get("gpus", []) if "compute_capability" in gpu]
    return system["jetson"].get("module", "a Jetson's GPU") if "jetson" in system else next(iter(gpus), None)


def _torch(system: System) -> str:
    return f"torch {system.get('torch')} in {system.get('python_path')}"
