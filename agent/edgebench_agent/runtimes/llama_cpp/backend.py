"""The server does the work, so the worker needs only a clock."""

from __future__ import annotations

import contextlib
import re
from typing import cast

from edgebench_agent.core.system import Device, System
from edgebench_agent.devices.nvidia import cuda_driver
from edgebench_agent.runtimes.llama_cpp.devices import Gpu, answer_to, list_gpus
from edgebench_agent.runtimes.process.backend import open_backend

__all__ = ["describe", "open_backend"]


def describe() -> System:
    version = re.search(r"^version: (.+)", answer_to("--version"), re.MULTILINE)
    devices: list[Device] = [*map(_describe, list_gpus()), {"device": "cpu"}]
    return cast(System, {"llama.cpp": version[1].strip() if version else "unknown", "devices": devices})


def _describe(gpu: Gpu) -> Device:
    device: Device = {"device": gpu.device, "name": gpu.name, "memory_bytes": gpu.total_bytes}
    if gpu.own_name.startswith("CUDA"):
        with contextlib.suppress(cuda_driver.CudaError):
            device["uuid"] = cuda_driver.device_uuid(int(gpu.device.partition(":")[2]))
    return device
