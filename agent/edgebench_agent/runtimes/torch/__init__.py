"""torch, and what its workloads share. This file must not import it."""

from edgebench_agent.devices.nvidia.cuda_support import cuda_doubt, cuda_obstacle, why_no_cuda
from edgebench_agent.devices.torch_build import torch_build
from edgebench_agent.runtimes.definition import Runtime

RUNTIME = Runtime(
    "torch",
    __name__,
    start_seconds=5.0,
    version_file="torch/version.py",
    read_build=torch_build,
    gpu_obstacle=cuda_obstacle,
    gpu_doubt=cuda_doubt,
    device_fault=lambda system, device: why_no_cuda(system) if device.startswith("cuda") else None,
)
