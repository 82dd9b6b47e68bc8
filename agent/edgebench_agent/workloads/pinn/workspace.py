"""Derivatives carried forward, the backward pass written out, buffers allocated once; torch's own Adam."""

from __future__ import annotations

from typing import Callable

import torch
from torch import Tensor

from edgebench_agent.runtimes.torch.trial import require_strided_outputs
from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.layout import Layout
from edgebench_agent.workloads.pinn.passes import TrainingPass, record_forward
from edgebench_agent.workloads.pinn.problem import Weights
from edgebench_agent.workloads.pinn.variant import Forward, Trainer, Variant

IMPLEMENTATION = "written-out passes"


def forward_call(device: torch.device, layout: Layout) -> Callable[[], Tensor]:
    tape, u = record_forward(problem.initial_parameters(device), layout)

    def run() -> Tensor:
        tape.run()
        return u

    return run


def evaluation(flat: Tensor, layout: Layout) -> Callable[[], tuple[Tensor, Tensor]]:
    require_strided_outputs(flat.device)
    passes = TrainingPass(flat, layout)

    def evaluate() -> tuple[Tensor, Tensor]:
        passes.tape.run()
        return passes.loss, passes.gradient

    return evaluate


def forward(points: int, device: torch.device) -> Forward:
    return Forward(forward_call(device, Layout(points)), IMPLEMENTATION)


def trainer(points: int, device: torch.device) -> Trainer:
    flat = problem.initial_parameters(device)
    evaluate = evaluation(flat, Layout(points))
    parameters = [tensor.detach() for tensor in Weights.of(flat).tensors()]
    for parameter, gradient in zip(parameters, Weights.of(evaluate()[1]).tensors()):
        parameter.grad = gradient
    optimizer = torch.optim.Adam(parameters, problem.LEARNING_RATE)

    def step() -> None:
        evaluate()
        optimizer.step()

    def reset() -> None:
        flat.copy_(problem.initial_parameters(device))
        optimizer.state.clear()

    return Trainer(step, evaluate, lambda: flat, reset, IMPLEMENTATION)


WORKSPACE = Variant(forward, trainer, 1000, 6000)
