"""u'' + κ²u = 0 on [0, 1] for complex u, whose solution is exp(−iκx), and the network that learns it."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass

import torch
from torch import Tensor

# A 60 Hz shear wave over 0.1 m of tissue, with a density of 1000 kg/m³ and a modulus of 3000 + 600i Pa.
KAPPA = 2 * math.pi * 60 * 0.1 * cmath.sqrt(1000 / (3000 + 600j))
FREQUENCIES = 32
FREQUENCY_SPREAD = 2.0
WIDTH = 64
DEPTH = 4
LEARNING_RATE = 1e-3

_SIZES = (DEPTH * WIDTH * WIDTH, DEPTH * WIDTH, WIDTH * 2, 2, FREQUENCIES)
PARAMETER_COUNT = sum(_SIZES)


@dataclass(frozen=True)
class Weights:
    """Views of one flat vector. Every variant reports its parameters and gradients in this layout."""

    # [layer, input, output]
    hidden: Tensor
    hidden_biases: Tensor
    output: Tensor
    output_bias: Tensor
    frequencies: Tensor

    @classmethod
    def of(cls, flat: Tensor) -> Weights:
        hidden, biases, output, output_bias, frequencies = flat.split(_SIZES)
        return cls(
            hidden.view(DEPTH, WIDTH, WIDTH), biases.view(DEPTH, WIDTH), output.view(WIDTH, 2), output_bias, frequencies
        )

    def tensors(self) -> list[Tensor]:
        """One per parameter of the network, in the flat vector's order."""
        return [*self.hidden, *self.hidden_biases, self.output, self.output_bias, self.frequencies]


def initial_parameters(device: torch.device) -> Tensor:
    """Glorot normal weights and zero biases, drawn on the CPU so that all devices start alike."""
    generator = torch.Generator().manual_seed(0)
    flat = torch.zeros(PARAMETER_COUNT)
    weights = Weights.of(flat)
    weights.frequencies.normal_(0, FREQUENCY_SPREAD, generator=generator)
    for matrix in (*weights.hidden, weights.output):
        matrix.normal_(0, math.sqrt(2 / sum(matrix.shape)), generator=generator)
    return flat.to(device)


def grid(points: int, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.linspace(0, 1, points, device=device, dtype=dtype)[:, None]


def rotation(device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    """Multiplying (Re, Im) by this divides by κ²."""
    q = 1 / KAPPA**2
    return torch.tensor([[q.real, q.imag], [-q.imag, q.real]], device=device, dtype=dtype)


def end_values(device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    far = cmath.exp(-1j * KAPPA)
    return torch.tensor([[1, 0], [far.real, far.imag]], device=device, dtype=dtype)


def exact_solution(points: int) -> Tensor:
    x = grid(points, torch.device("cpu"), torch.float64)
    return (KAPPA.imag * x).exp() * torch.cat([(KAPPA.real * x).cos(), -(KAPPA.real * x).sin()], 1)


def field(weights: Weights, x: Tensor) -> Tensor:
    """The network's (Re u, Im u) at a column of points."""
    angles = 2 * math.pi * x * weights.frequencies
    h = torch.cat([angles.sin(), angles.cos()], 1)
    for layer in range(DEPTH):
        h = torch.addmm(weights.hidden_biases[layer], h, weights.hidden[layer]).tanh()
    return torch.addmm(weights.output_bias, h, weights.output)


def second_derivative(u: Tensor, x: Tensor) -> Tensor:
    """By nested autograd, a component at a time."""
    columns = []
    for component in range(2):
        (first,) = torch.autograd.grad(u[:, component].sum(), x, create_graph=True)
        (second,) = torch.autograd.grad(first.sum(), x, create_graph=True)
        columns.append(second)
    return torch.cat(columns, 1)
