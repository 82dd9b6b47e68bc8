"""Each operation twice: the call that is timed, and its definition, for checking in fp64."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Callable

import torch
from torch import Tensor

from edgebench_agent.runtimes.torch.aten import backward_kernel

_FREQUENCIES = 8
_SIGNED, _POSITIVE = (-3.0, 3.0), (0.5, 1.5)


@dataclass(frozen=True)
class Operation:
    # Takes the output and the inputs, and gives the call. Writing to `out` keeps the allocator untimed.
    bind: Callable[..., Callable[[], object]]
    define: Callable[..., Tensor]
    # The range of each input.
    inputs: tuple[tuple[float, float], ...] = (_SIGNED,)
    # Outputs per element. A reduction has none: it gives one number in all.
    width: int = 1


def _with_out(function: Callable[..., Any]) -> Callable[..., Callable[[], object]]:
    return lambda out, *inputs: partial(function, *inputs, out=out)


def _backward(name: str, *constants: float) -> Callable[..., Callable[[], object]]:
    """The kernel that autograd runs, given the incoming gradient and what the forward pass saved."""

    def bind(out: Tensor, gradient: Tensor, saved: Tensor) -> Callable[[], object]:
        return partial(backward_kernel(name), gradient, saved, *constants, grad_input=out)

    return bind


def _reduction(function: Callable[..., Tensor], inputs: tuple[float, float]) -> Operation:
    return Operation(lambda out, x: partial(function, x, 0, out=out), function, (inputs,), width=0)


def _encoding(angular_frequencies: Callable[[], Tensor]) -> Operation:
    """The sines, then the cosines, of each element at several frequencies."""

    def bind(out: Tensor, x: Tensor) -> Callable[[], object]:
        frequencies = angular_frequencies().to(x.device)[:, None]
        sines, cosines = out.view(2, _FREQUENCIES, -1)

        def run() -> None:
            torch.mul(frequencies, x, out=cosines)
            torch.sin(cosines, out=sines)
            cosines.cos_()

        return run

    def define(x: Tensor) -> Tensor:
        angles = angular_frequencies().to(x)[:, None] * x
        return torch.cat([angles.sin(), angles.cos()])

    return Operation(bind, define, ((0.0, 1.0),), width=2 * _FREQUENCIES)


def _gaussian_frequencies() -> Tensor:
    return 2 * math.pi * 2 * torch.randn(_FREQUENCIES, generator=torch.Generator().manual_seed(0))


def _logistic(x: Tensor) -> Tensor:
    return (1 + (-x).exp()).reciprocal()


def _normal_cdf(x: Tensor) -> Tensor:
    return (1 + (x / math.sqrt(2)).erf()) / 2


_TWO = (_SIGNED, _SIGNED)
OPERATIONS = {
    "add": Operation(_with_out(torch.add), lambda x, y: x + y, _TWO),
    "sub": Operation(_with_out(torch.sub), lambda x, y: x - y, _TWO),
    "mul": Operation(_with_out(torch.mul), lambda x, y: x * y, _TWO),
    "div": Operation(_with_out(torch.div), lambda x, y: x / y, (_SIGNED, _POSITIVE)),
    "neg": Operation(_with_out(torch.neg), lambda x: -x),
    "abs": Operation(_with_out(torch.abs), lambda x: x * x.sign()),
    "sqrt": Operation(_with_out(torch.sqrt), Tensor.sqrt, (_POSITIVE,)),
    "exp": Operation(_with_out(torch.exp), Tensor.exp),
    "log": Operation(_with_out(torch.log), Tensor.log, (_POSITIVE,)),
    "fma": Operation(_with_out(torch.addcmul), lambda x, y, z: x + y * z, (_SIGNED,) * 3),
    # clamp_min is the kernel behind relu, which has no `out` of its own.
    "relu": Operation(lambda out, x: partial(torch.clamp_min, x, 0, out=out), lambda x: x * (x > 0)),
    "sigmoid": Operation(_with_out(torch.sigmoid), _logistic),
    "tanh": Operation(_with_out(torch.tanh), lambda x: 2 * _logistic(2 * x) - 1),
    "gelu": Operation(_with_out(torch._C._nn.gelu), lambda x: x * _normal_cdf(x)),
    "silu": Operation(_with_out(torch._C._nn.silu), lambda x: x * _logistic(x)),
    "relu_backward": Operation(_backward("threshold_backward", 0), lambda g, x: g * (x > 0), _TWO),
    "sigmoid_backward": Operation(_backward("sigmoid_backward"), lambda g, y: g * y * (1 - y), (_SIGNED, (0.0, 1.0))),
    "tanh_backward": Operation(_backward("tanh_backward"), lambda g, y: g * (1 - y * y), (_SIGNED, (-1.0, 1.0))),
    "gelu_backward": Operation(
        _backward("gelu_backward"),
        lambda g, x: g * (_normal_cdf(x) + x * (-x * x / 2).exp() / math.sqrt(2 * math.pi)),
        _TWO,
    ),
    "silu_backward": Operation(
        _backward("silu_backward"), lambda g, x: g * _logistic(x) * (1 + x * (1 - _logistic(x))), _TWO
    ),
    "sin": Operation(_with_out(torch.sin), Tensor.sin),
    "cos": Operation(_with_out(torch.cos), Tensor.cos),
    "fourier_features": _encoding(_gaussian_frequencies),
    "positional_encoding": _encoding(lambda: math.pi * 2.0 ** torch.arange(_FREQUENCIES)),
    "sum": _reduction(torch.sum, _POSITIVE),
    "mean": _reduction(torch.mean, _POSITIVE),
    "max": _reduction(torch.amax, _SIGNED),
    "min": _reduction(torch.amin, _SIGNED),
}
