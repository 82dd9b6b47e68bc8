"""ONNX Runtime, with whichever providers its build has. This file must not import it."""

from __future__ import annotations

from edgebench_agent.base.text import first_match
from edgebench_agent.core.system import System
from edgebench_agent.devices.nvidia.cuda_support import nvidia_hardware
from edgebench_agent.runtimes.definition import Runtime


def _read_build(source: str) -> System:
    version = first_match(r'^__version__ = "(.+)"', source)
    return {"onnxruntime": version} if version else {}


def _device_fault(system: System, device: str) -> str | None:
    hardware = nvidia_hardware(system)
    if not hardware or not device.startswith("cuda"):
        return None
    if "CUDAExecutionProvider" in system.get("onnx_providers", []):
        sees_a_gpu = any(one["device"].startswith("cuda") for one in system.get("devices", []))
        return None if sees_a_gpu else f"CUDA does not see {hardware}. Check the driver, and CUDA_VISIBLE_DEVICES."
    return (
        f"onnxruntime {system.get('onnxruntime')} has no CUDA provider, although {hardware} is here. "
        "Install onnxruntime-gpu (on a Jetson, NVIDIA's build) in its place, or write 'runtime: tensorrt'."
    )


RUNTIME = Runtime(
    "onnxruntime",
    __name__,
    start_seconds=1.0,
    version_file="onnxruntime/__init__.py",
    read_build=_read_build,
    device_fault=_device_fault,
)
