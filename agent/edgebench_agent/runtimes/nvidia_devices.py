"""NVIDIA's devices, for the runtimes that cannot list them themselves."""

from __future__ import annotations

from typing import Callable

from edgebench_agent.base.os.memory import available_bytes
from edgebench_agent.base.os.sysroot import matching, sysroot
from edgebench_agent.core.system import Device
from edgebench_agent.devices.nvidia import cuda_driver


def cuda_devices() -> list[Device]:
    """Empty without a working driver."""
    try:
        return [cuda_driver.describe_device(index) for index in range(cuda_driver.device_count())]
    except cuda_driver.CudaError:
        return []


def dla_devices() -> list[Device]:
    cores = matching(sysroot() / "sys/bus/platform/devices", "*.nvdla[0-9]")
    return [{"device": f"dla:{index}", "name": "DLA"} for index in range(len(cores))]


def index_of(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def watch_gpu_memory(index: int) -> Callable[[], int | None]:
    """Gives a function that says by how much the device's free memory has fallen, from now on."""

    def free_bytes() -> int | None:
        try:
            free = cuda_driver.free_bytes(index)
            # On a Jetson, CUDA counts the page cache as used.
            return available_bytes(sysroot()) if cuda_driver.is_integrated(index) else free
        except cuda_driver.CudaError:
            return None

    before = free_bytes()
    return lambda: before - after if before and (after := free_bytes()) and after < before else None
