"""The worker's side of torch: one class for each kind of device, with all that differs between them."""

from __future__ import annotations

import contextlib
import gc
import itertools
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Callable

import torch

from edgebench_agent.base.os.memory import available_bytes
from edgebench_agent.base.os.sysroot import sysroot
from edgebench_agent.base.units import format_bytes
from edgebench_agent.core.system import Device, System, known
from edgebench_agent.core.task import Facts, Skip, Task
from edgebench_agent.devices.nvidia import cuda_driver
from edgebench_agent.runtimes.backend import Backend
from edgebench_agent.runtimes.torch import tf32, trial
from edgebench_agent.runtimes.torch.profiling import profile_on_cpu, profile_on_cuda
from edgebench_agent.timing.blocks import clock_timer
from edgebench_agent.timing.statistics import median
from edgebench_agent.timing.warmup import TimeBlock

# The rest is for libraries' workspaces, the answer's check, and the system itself.
_USABLE_SHARE = 0.8


@dataclass(frozen=True)
class TorchBackend(Backend):
    device: torch.device
    # Whether the work may be on other streams than the current one.
    all_streams: bool
    reference_elements = 2**22

    @staticmethod
    @abstractmethod
    def devices() -> list[Device]:
        """Those of this kind that torch lists. One that it cannot compute on has a `fault`."""

    def select(self) -> None:
        """Makes this the current device of its kind."""

    def empty_cache(self) -> None:
        """Gives back what torch's allocator holds and does not use."""

    def free_bytes(self) -> float:
        available = available_bytes(sysroot())
        return math.inf if available is None else available

    def fp64_device(self) -> torch.device:
        """Where to compute an exact reference."""
        return self.device

    def timer(self, run: Callable[[], object]) -> TimeBlock:
        return clock_timer(run, self.synchronize)

    def reference_seconds(self) -> float:
        # Not a product, whose speed would hang on the case's TF32 setting.
        source = torch.linspace(0, 1, self.reference_elements, device=self.device, dtype=torch.float32)
        target = torch.empty_like(source)
        time_block = self.timer(lambda: torch.sigmoid(source, out=target))
        return median([time_block(4) for _ in range(5)]) / 4

    def release(self) -> None:
        gc.collect()
        # What survived is torch itself. Setting it aside keeps later collections, timed or not, short.
        gc.freeze()
        self.empty_cache()


class CpuBackend(TorchBackend):
    reference_elements = 2**18

    @staticmethod
    def devices() -> list[Device]:
        return [{"device": "cpu", "threads": torch.get_num_threads()}]

    def details(self) -> dict[str, object]:
        return {**super().details(), "threads": torch.get_num_threads()}

    def profile(self, build: Callable[[], Task]) -> Facts:
        return profile_on_cpu(build)


class MpsBackend(TorchBackend):
    """It has no fp64 and no peak memory counter, and the profiler sees nothing of it."""

    timer_name = "synchronised clock"

    @staticmethod
    def devices() -> list[Device]:
        if not (hasattr(torch.backends, "mps") and torch.backends.mps.is_available()):
            return []
        return [known(Device, device="mps", fault=trial.mps_fault())]

    def synchronize(self) -> None:
        torch.mps.synchronize()

    def empty_cache(self) -> None:
        torch.mps.empty_cache()

    def fp64_device(self) -> torch.device:
        return torch.device("cpu")


class CudaBackend(TorchBackend):
    timer_name = "cuda events"

    @staticmethod
    def devices() -> list[Device]:
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        devices = [_describe_cuda(index) for index in range(count)]
        # A trial leaves a context in the GPU's memory, so one GPU speaks for all of its architecture.
        proven = set()
        for device in devices:
            if device["compute_capability"] not in proven:
                if fault := trial.cuda_fault(device):
                    device["fault"] = fault
                else:
                    proven.add(device["compute_capability"])
        return devices

    def select(self) -> None:
        torch.cuda.set_device(self.device)

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def empty_cache(self) -> None:
        torch.cuda.empty_cache()

    def free_bytes(self) -> float:
        # A Jetson's GPU shares the host's memory, and CUDA's idea of what is free leaves out the page cache.
        if torch.cuda.get_device_properties(self.device).is_integrated:
            return super().free_bytes()
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device.index)[0] + cached

    def timer(self, run: Callable[[], object]) -> TimeBlock:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)

        def time_block(iterations: int) -> float:
            torch.cuda.synchronize()
            start.record()
            for _ in itertools.repeat(None, iterations):
                run()
            if self.all_streams:
                torch.cuda.synchronize()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 1000

        return time_block

    def profile(self, build: Callable[[], Task]) -> Facts:
        return profile_on_cuda(build)


def _describe_cuda(index: int) -> Device:
    properties = torch.cuda.get_device_properties(index)
    device: Device = {
        "device": f"cuda:{index}",
        "name": properties.name,
        "memory_bytes": properties.total_memory,
        "compute_capability": f"{properties.major}.{properties.minor}",
        "sm_count": properties.multi_processor_count,
    }
    # From the driver, because older torch does not give it.
    with contextlib.suppress(cuda_driver.CudaError):
        device["uuid"] = cuda_driver.device_uuid(index)
    return device


# Best first.
BACKENDS: dict[str, type[TorchBackend]] = {"cuda": CudaBackend, "mps": MpsBackend, "cpu": CpuBackend}


def describe() -> System:
    listed = [device for kind in BACKENDS.values() for device in kind.devices()]
    devices = [device for device in listed if "fault" not in device]
    system: System = {"torch": str(torch.__version__), "cuda": torch.version.cuda or None, "devices": devices}
    if unusable := [device for device in listed if "fault" in device]:
        system["unusable_devices"] = unusable
    return system


def open_backend(device: str, inherits_environment: bool, runs_users_code: bool) -> Backend:
    backend = backend_of(torch.device(device), all_streams=runs_users_code)
    backend.select()
    if inherits_environment:
        tf32.restore()
    else:
        tf32.allow(False)
    return backend


def backend_of(device: torch.device, all_streams: bool = False) -> TorchBackend:
    return BACKENDS[device.type](device, all_streams)


def usable_bytes(device: torch.device) -> float:
    return backend_of(device).free_bytes() * _USABLE_SHARE


def require_memory(device: torch.device, needed_bytes: float) -> None:
    usable = usable_bytes(device)
    if needed_bytes > usable:
        raise Skip(
            f"it needs about {format_bytes(needed_bytes)} of memory, and {device} can spare "
            f"{format_bytes(usable)}. Choose a smaller size."
        )
