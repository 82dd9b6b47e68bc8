"""Why torch does not see a GPU that is there."""

from __future__ import annotations

from typing import Any, Mapping


def why_no_cuda(system: Mapping[str, Any]) -> str | None:
    """None if torch has CUDA, or if the system has no NVIDIA GPU to miss."""
    if any(device["device"].startswith("cuda") for device in system.get("devices", [])):
        return None
    gpus = [gpu.get("name", "an NVIDIA GPU") for gpu in system.get("gpus", []) if "compute_capability" in gpu]
    hardware = system["jetson"].get("module", "a Jetson's GPU") if "jetson" in system else next(iter(gpus), None)
    if hardware is None:
        return None
    torch = f"torch {system.get('torch')} in {system.get('python_path')}"
    if not system.get("cuda"):
        return f"{torch} has no CUDA, although {hardware} is here. Install a CUDA build, or name a Python that has one."
    if "CUDA_VISIBLE_DEVICES" in system.get("environment", {}):
        return f"{torch} does not see {hardware}, because CUDA_VISIBLE_DEVICES hides it. Unset that to measure it."
    return (
        f"{torch} is built for CUDA {system['cuda']}, but cannot use {hardware}. "
        "Install a build that suits the driver, and check that this user may open the GPU."
    )
