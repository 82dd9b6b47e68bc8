"""Why torch does not see a GPU that is there."""

from __future__ import annotations

from edgebench_agent.core.system import System


def why_no_cuda(system: System) -> str | None:
    """None if torch has CUDA, or if the system has no NVIDIA GPU to miss."""
    hardware = _nvidia_hardware(system)
    if hardware is None or any(device["device"].startswith("cuda") for device in system.get("devices", [])):
        return None
    return cuda_obstacle(system) or (
        f"{_torch(system)} is built for CUDA {system['cuda']}, but cannot use {hardware}. "
        "Install a build that suits the driver, and check that this user may open the GPU."
    )


def cuda_obstacle(system: System) -> str | None:
    """What can be told from the versions alone, without importing torch."""
    hardware, torch = _nvidia_hardware(system), _torch(system)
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


def _nvidia_hardware(system: System) -> str | None:
    gpus = [gpu.get("name", "an NVIDIA GPU") for gpu in system.get("gpus", []) if "compute_capability" in gpu]
    return system["jetson"].get("module", "a Jetson's GPU") if "jetson" in system else next(iter(gpus), None)


def _torch(system: System) -> str:
    return f"torch {system.get('torch')} in {system.get('python_path')}"
