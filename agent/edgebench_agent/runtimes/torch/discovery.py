"""The devices that this torch can use, best first."""

from __future__ import annotations

from typing import Any

import torch

from edgebench_agent.devices.nvidia import cuda_driver


def describe_torch() -> dict[str, Any]:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    devices = [_cuda_device(index) for index in range(count)]
    # Before torch 2.0, MPS has no way to wait for its work, so it cannot be timed.
    if hasattr(torch, "mps") and torch.backends.mps.is_available():
        devices.append({"device": "mps"})
    devices.append({"device": "cpu", "threads": torch.get_num_threads()})
    cuda = {"cuda": torch.version.cuda} if torch.version.cuda else {}
    return {"torch": str(torch.__version__), **cuda, "devices": devices}


def _cuda_device(index: int) -> dict[str, Any]:
    properties = torch.cuda.get_device_properties(index)
    device = {
        "device": f"cuda:{index}",
        "name": properties.name,
        "memory_bytes": properties.total_memory,
        "compute_capability": f"{properties.major}.{properties.minor}",
        "sm_count": properties.multi_processor_count,
    }
    try:
        # From the driver, because older torch does not give it.
        return {**device, "uuid": cuda_driver.device_uuid(index)}
    except cuda_driver.CudaError:
        return device
