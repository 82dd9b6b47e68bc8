"""What people write: a module, nested autograd and torch's Adam. `cached` only builds its constants once."""

from __future__ import annotations

import math
from functools import partial
from typing import Callable, TypeVar

import torch
from torch import Tensor, nn

from edgebench_agent.workloads.pinn import problem
from edgebench_agent.workloads.pinn.problem import DEPTH, FREQUENCIES, WIDTH, Weights
from edgebench_agent.workloads.pinn.variant import Forward, Trainer, Variant

Constant = TypeVar("Constant")


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.frequencies = nn.Parameter(torch.empty(FREQUENCIES))
        self.hidden = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(DEPTH))
        self.output = nn.Linear(WIDTH, 2)

    def forward(self, x: Tensor) -> Tensor:
        angles = 2 * math.pi * x * self.frequencies
        h = torch.cat([angles.sin(), angles.cos()], 1)
        for layer in self.hidden:
            h = torch.tanh(layer(h))
        u: Tensor = self.output(h)
        return u

    def ordered_parameters(self) -> list[Tensor]:
        """In the order of `Weights`, where each matrix is the transpose of torch's."""
        weights, biases = zip(*(layer.parameters() for layer in self.hidden))
        return [*weights, *biases, self.output.weight, self.output.bias, self.frequencies]

    def load(self, flat: Tensor) -> None:
        for parameter, values in zip(self.ordered_parameters(), Weights.of(flat).tensors()):
            parameter.detach().copy_(values.t())


def _network(device: torch.device) -> Network:
    network = Network().to(device)
    network.load(problem.initial_parameters(device))
    return network


def _flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().t().flatten() for tensor in tensors])


def _supplier(make: Callable[[], Constant], cached: bool) -> Callable[[], Constant]:
    if not cached:
        return make
    made = make()
    return lambda: made


def forward(points: int, device: torch.device, cached: bool) -> Forward:
    network, grid = _network(device), _supplier(partial(problem.grid, points, device), cached)

    def run() -> Tensor:
        with torch.no_grad():
            u: Tensor = network(grid())
        return u

    return Forward(run, "module")


def trainer(points: int, device: torch.device, cached: bool) -> Trainer:
    network = _network(device)
    optimizer = torch.optim.Adam(network.parameters(), problem.LEARNING_RATE)
    constants = _supplier(
        lambda: (problem.grid(points, device), problem.rotation(device), problem.end_values(device)), cached
    )

    def backward() -> Tensor:
        optimizer.zero_grad()
        grid, rotation, ends = constants()
        x = grid.detach().requires_grad_()
        u = network(x)
        residual = problem.second_derivative(u, x) @ rotation + u
        loss: Tensor = residual.square().mean() + (u[:: points - 1] - ends).square().mean()
        loss.backward()
        return loss.detach()

    def step() -> None:
        backward()
        optimizer.step()

    def evaluate() -> tuple[Tensor, Tensor]:
        loss = backward()
        return loss, _flat([one.grad for one in network.ordered_parameters() if one.grad is not None])

    def reset() -> None:
        network.load(problem.initial_parameters(device))
        optimizer.state.clear()

    return Trainer(step, evaluate, lambda: _flat(network.ordered_parameters()), reset, "module, nested autograd")


STANDARD = Variant(partial(forward, cached=False), partial(trainer, cached=False), 1500, 40_000)
CACHED = Variant(partial(forward, cached=True), partial(trainer, cached=True), 1500, 40_000)
