"""Runs the kernels of fused.cu on torch's tensors."""

from __future__ import annotations

import cmath
import ctypes
import functools
import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from edgebench_agent.devices.nvidia.cuda_driver import Kernel, find_kernel, load_module
from edgebench_agent.runtimes.torch.graphs import graphed
from edgebench_agent.runtimes.torch.nvrtc import compile_cuda
from edgebench_agent.workloads.pinn import adam, problem
from edgebench_agent.workloads.pinn.problem import DEPTH, KAPPA, PARAMETER_COUNT, WIDTH, Weights
from edgebench_agent.workloads.pinn.variant import Forward, Trainer

_TILE = 16
_THREADS = 256
# Room for the gradient and the loss, rounded up so that every block's share is aligned.
_SHARE_STRIDE = math.ceil((PARAMETER_COUNT + 1) / 32) * 32
_IMPLEMENTATION = "fused kernels through NVRTC"


@dataclass(frozen=True)
class Kernels:
    forward: Kernel
    shares: Kernel
    update: Kernel


def compile_kernels(capability: tuple[int, int]) -> bytes:
    q, far = 1 / KAPPA**2, cmath.exp(-1j * KAPPA)
    reals = {
        "Q_REAL": q.real,
        "Q_IMAG": q.imag,
        "FAR_REAL": far.real,
        "FAR_IMAG": far.imag,
        "BETA1": adam.BETAS[0],
        "BETA2": adam.BETAS[1],
        "EPSILON": adam.EPSILON,
        "LEARNING_RATE": problem.LEARNING_RATE,
    }
    constants = {
        "TILE": _TILE,
        "THREADS": _THREADS,
        "SHARE_STRIDE": _SHARE_STRIDE,
        **{name: f"({value:.9e}f)" for name, value in reals.items()},
    }
    return compile_cuda(Path(__file__).with_suffix(".cu").read_text(), capability, constants)


@functools.lru_cache(maxsize=None)
def kernels(device: torch.device) -> Kernels:
    """Raises CudaError where NVRTC is missing, or the GPU has too little shared memory."""
    image = compile_kernels(torch.cuda.get_device_capability(device))
    torch.cuda.synchronize(device)  # makes torch's context current, for the module to load into
    module = load_module(image)
    return Kernels(
        find_kernel(module, "forward", _THREADS),
        find_kernel(module, "shares", _THREADS, shared_bytes=(DEPTH + 1) * 3 * _TILE * WIDTH * 4),
        find_kernel(module, "update", _THREADS),
    )


def _launch(kernel: Kernel, blocks: int, *arguments: Tensor | int) -> None:
    values = [ctypes.c_int(one) if isinstance(one, int) else ctypes.c_void_p(one.data_ptr()) for one in arguments]
    kernel.launch(blocks, torch.cuda.current_stream().cuda_stream, values)


def forward(points: int, device: torch.device) -> Forward:
    flat, x = problem.initial_parameters(device), problem.grid(points, device)
    u = flat.new_full((points, 2), math.nan)

    def run() -> Tensor:
        _launch(kernels(device).forward, math.ceil(points / (3 * _TILE)), flat, x, u, points)
        return u

    return Forward(graphed(run, device), adam.with_graph(_IMPLEMENTATION, device))


def trainer(points: int, device: torch.device) -> Trainer:
    compiled = kernels(device)
    initial, x = problem.initial_parameters(device), problem.grid(points, device)
    resident = compiled.shares.resident_blocks() * torch.cuda.get_device_properties(device).multi_processor_count
    blocks = min(math.ceil(points / _TILE), resident)
    flat, transposed = torch.empty_like(initial), initial.new_empty(DEPTH, WIDTH, WIDTH)
    shares, gradient = initial.new_empty(blocks, _SHARE_STRIDE), initial.new_empty(PARAMETER_COUNT + 1)
    state = initial.new_empty(2 * PARAMETER_COUNT + 1)
    moments, steps = state[:-1], state[-1:]

    def run(takes_step: int) -> tuple[Tensor, Tensor]:
        _launch(compiled.shares, blocks, flat, transposed, x, shares, steps, points, takes_step)
        update_blocks = math.ceil(len(gradient) / _THREADS)
        _launch(compiled.update, update_blocks, flat, transposed, shares, gradient, moments, steps, blocks, takes_step)
        return gradient[-1], gradient[:-1]

    def reset() -> None:
        flat.copy_(initial)
        transposed.copy_(Weights.of(initial).hidden.transpose(1, 2))
        state.zero_()

    reset()
    step = graphed(lambda: run(takes_step=1), device)
    reset()
    return Trainer(step, lambda: run(takes_step=0), lambda: flat, reset, adam.with_graph(_IMPLEMENTATION, device))
