"""The kernels that autograd runs, which torch's public functions do not reach."""

from typing import Any

import torch


def backward_kernel(name: str) -> Any:
    """It writes to its argument `grad_input`. Older torch has no overloads, and picks by the arguments."""
    overloads = getattr(torch.ops.aten, name)
    return getattr(overloads, "grad_input", overloads)
