"""Adam on one flat vector. Its step count lives on the device, so that a CUDA graph can hold it."""

from __future__ import annotations

from typing import Callable

import torch
from torch import Tensor

from edgebench_agent.runtimes.torch.graphs import graphed, supports_graphs
from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.tape import Tape
from edgebench_agent.workloads.pinn.variant import Trainer

# torch's defaults.
BETAS = (0.9, 0.999)
EPSILON = 1e-8


def flat_trainer(flat: Tensor, evaluate: Callable[[], tuple[Tensor, Tensor]], implementation: str) -> Trainer:
    """Trains `flat`, in one graph per step where there are graphs. `evaluate` always fills the same gradient."""
    gradient = evaluate()[1]
    state = flat.new_zeros(2 * len(flat) + 2)
    mean, variance, corrections = state.split([len(flat), len(flat), 2])
    denominator = torch.empty_like(flat)
    update = Tape()
    update.add(mean.lerp_, gradient, 1 - BETAS[0])
    update.add(variance.mul_, flat.new_tensor(BETAS[1]))
    update.add(variance.addcmul_, gradient, gradient, value=1 - BETAS[1])
    # Each is 1 − β^t.
    update.add(corrections.lerp_, flat.new_ones(2), flat.new_tensor([1 - beta for beta in BETAS]))
    update.add(torch.div, variance, corrections[1], out=denominator)
    update.add(denominator.sqrt_)
    update.add(denominator.add_, flat.new_tensor(EPSILON))
    update.add(denominator.mul_, corrections[0])
    update.add(flat.addcdiv_, mean, denominator, value=-problem.LEARNING_RATE)
    initial = flat.clone()

    def step() -> None:
        evaluate()
        update.run()

    def reset() -> None:
        flat.copy_(initial)
        state.zero_()

    one_step = graphed(step, flat.device)
    reset()
    return Trainer(one_step, evaluate, lambda: flat, reset, with_graph(f"{implementation}, flat Adam", flat.device))


def with_graph(implementation: str, device: torch.device) -> str:
    return f"{implementation}, CUDA graph" if supports_graphs(device) else implementation
