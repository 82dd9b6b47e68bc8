"""What each way of writing the network offers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

import torch
from torch import Tensor


@dataclass(frozen=True)
class Forward:
    # Gives u on the points.
    run: Callable[[], Tensor]
    implementation: str


@dataclass(frozen=True)
class Trainer:
    """Parameters and gradients are flat, in the layout of `Weights`."""

    # One full-batch step of Adam.
    step: Callable[[], object]
    # The loss and its gradient at the present parameters, which stay as they are.
    evaluate: Callable[[], tuple[Tensor, Tensor]]
    parameters: Callable[[], Tensor]
    # Back to the initial parameters and a fresh optimizer.
    reset: Callable[[], None]
    implementation: str


@dataclass(frozen=True)
class Variant:
    forward: Callable[[int, torch.device], Forward]
    trainer: Callable[[int, torch.device], Trainer]
    # Upper bounds, so that a size that cannot fit is skipped.
    forward_bytes_per_point: int
    step_bytes_per_point: int
