"""The worker's side of TensorRT. trtexec times the calls itself."""

from __future__ import annotations

from edgebench_agent.core.system import System
from edgebench_agent.runtimes.backend import Backend
from edgebench_agent.runtimes.nvidia_devices import cuda_devices, dla_devices
from edgebench_agent.runtimes.process.backend import ProcessBackend
from edgebench_agent.runtimes.tensorrt.trtexec import find_trtexec


class TensorRtBackend(ProcessBackend):
    timer_name = "trtexec's cuda events"


def describe() -> System:
    # Where the driver lists none, trtexec will say why.
    gpus = cuda_devices() or [{"device": "cuda:0"}]
    return {"tensorrt": find_trtexec().version_text, "devices": [*gpus, *dla_devices()]}


def open_backend(device: str, inherits_environment: bool, runs_users_code: bool) -> Backend:
    return TensorRtBackend()
