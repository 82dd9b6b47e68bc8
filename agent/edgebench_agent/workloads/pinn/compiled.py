"""torch.compile on the forward-carried derivatives, with the flat Adam and the graph of `optimized`."""

from __future__ import annotations

import contextlib
import math
import os
from typing import Any, Callable, Iterator

import torch
from torch import Tensor

from edgebench_agent.core.task import Skip, describe_error, is_out_of_memory
from edgebench_agent.runtimes.torch.graphs import graphed
from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.adam import flat_trainer, with_graph
from edgebench_agent.workloads.pinn.problem import DEPTH, Weights
from edgebench_agent.workloads.pinn.variant import Forward, Trainer, Variant

_IMPLEMENTATION = "torch.compile"


def _field(flat: Tensor, x: Tensor) -> Tensor:
    return problem.field(Weights.of(flat), x)


def _loss(flat: Tensor, x: Tensor, rotation: Tensor, ends: Tensor) -> Tensor:
    weights = Weights.of(flat)
    omega = 2 * math.pi * weights.frequencies
    sines, cosines = (x * omega).sin(), (x * omega).cos()
    value = torch.cat([sines, cosines], 1)
    h = torch.stack([value, torch.cat([cosines * omega, -sines * omega], 1), -value * omega.square().repeat(2)])
    for layer in range(DEPTH):
        z0, z1, z2 = (h @ weights.hidden[layer]).unbind()
        t = (z0 + weights.hidden_biases[layer]).tanh()
        slope = 1 - t * t
        h = torch.stack([t, slope * z1, slope * (z2 - 2 * t * z1 * z1)])
    out = h @ weights.output
    u = out[0] + weights.output_bias
    return (out[2] @ rotation + u).square().mean() + (torch.stack([u[0], u[-1]]) - ends).square().mean()


@contextlib.contextmanager
def _compiling(function: Callable[..., Tensor]) -> Iterator[Any]:
    """Compilation happens at the first call, so that belongs inside the block."""
    if not hasattr(torch, "compile"):
        raise Skip(f"torch {torch.__version__} has no torch.compile. It came with 2.0.")
    # A pool of compiler processes would still be starting up while the case is timed.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    try:
        # After a few shapes, dynamo would stop compiling this function.
        torch._dynamo.reset()
        yield torch.compile(function, fullgraph=True, dynamic=False)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise Skip(
            f"torch.compile does not work here ({describe_error(error)}). "
            "It needs triton for a GPU, and a C++ compiler for the CPU."
        ) from None


def forward(points: int, device: torch.device) -> Forward:
    flat, x = problem.initial_parameters(device), problem.grid(points, device)
    with _compiling(_field) as field:
        field(flat, x)
    return Forward(graphed(lambda: field(flat, x), device), with_graph(_IMPLEMENTATION, device))


def trainer(points: int, device: torch.device) -> Trainer:
    flat = problem.initial_parameters(device)
    gradient = torch.empty_like(flat)
    constants = problem.grid(points, device), problem.rotation(device), problem.end_values(device)

    def evaluate() -> tuple[Tensor, Tensor]:
        # A new leaf each time: an old one would tie the backward pass to the stream of its first use.
        leaf = flat.detach().requires_grad_()
        loss = compiled_loss(leaf, *constants)
        gradient.copy_(torch.autograd.grad(loss, leaf)[0])
        return loss.detach(), gradient

    with _compiling(_loss) as compiled_loss:
        evaluate()
    return flat_trainer(flat, evaluate, _IMPLEMENTATION)


COMPILED = Variant(forward, trainer, 1500, 20_000)
