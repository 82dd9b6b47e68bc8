"""Holds every variant, `standard` too, to the same answers: those of nested autograd in fp64."""

from __future__ import annotations

import functools

import torch
from torch import Tensor

from edgebench_agent.runtimes.torch.backend import backend_of
from edgebench_agent.runtimes.torch.checks import relative_error, require_close
from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.adam import EPSILON
from edgebench_agent.workloads.pinn.problem import Weights
from edgebench_agent.workloads.pinn.variant import Forward, Trainer

TOLERANCE = 1e-4
# Adam's first step is the sign of the gradient, which rounding can flip where that is near zero.
_STEP_TOLERANCE = 0.05
# Nested autograd in fp64 holds about 60 kB a point.
_CHUNK_POINTS = 2048


def check_forward(forward: Forward, points: int, device: torch.device) -> dict[str, float]:
    exact = backend_of(device).fp64_device()
    weights = Weights.of(problem.initial_parameters(exact).double())
    parts = problem.grid(points, exact, torch.float64).split(8 * _CHUNK_POINTS)
    error = relative_error(forward.run(), torch.cat([problem.field(weights, x) for x in parts]))
    require_close("u", error, TOLERANCE)
    return {"relative_error": error}


def check_trainer(trainer: Trainer, points: int, device: torch.device) -> dict[str, float]:
    wanted_loss, wanted_gradient = _reference(points, backend_of(device).fp64_device())
    loss, gradient = trainer.evaluate()
    loss_error = relative_error(loss, wanted_loss)
    require_close("the loss", loss_error, TOLERANCE)
    gradient_errors = list(map(relative_error, Weights.of(gradient).tensors(), Weights.of(wanted_gradient).tensors()))
    for error in gradient_errors:
        require_close("a gradient", error, TOLERANCE)

    # `step` is what gets timed, and may be a graph of its own.
    before = trainer.parameters().clone()
    trainer.step()
    wanted_change = -problem.LEARNING_RATE * wanted_gradient / (wanted_gradient.abs() + EPSILON)
    require_close("the first step", relative_error(trainer.parameters() - before, wanted_change), _STEP_TOLERANCE)
    trainer.reset()
    return {"loss_error": loss_error, "gradient_error": max(gradient_errors)}


@functools.lru_cache(maxsize=8)
def _reference(points: int, device: torch.device) -> tuple[Tensor, Tensor]:
    flat = problem.initial_parameters(device).double().requires_grad_()
    grid, rotation = problem.grid(points, device, torch.float64), problem.rotation(device, torch.float64)
    ends = problem.field(Weights.of(flat), grid[:: points - 1]) - problem.end_values(device, torch.float64)
    loss = ends.square().mean()
    (gradient,) = torch.autograd.grad(loss, flat)
    loss = loss.detach()
    for part in grid.split(_CHUNK_POINTS):
        x = part.detach().requires_grad_()
        u = problem.field(Weights.of(flat), x)
        share = (problem.second_derivative(u, x) @ rotation + u).square().sum() / (2 * points)
        gradient += torch.autograd.grad(share, flat)[0]
        loss += share.detach()
    return loss.cpu(), gradient.cpu()
