"""Comparing an answer with its fp64 reference."""

from __future__ import annotations

import torch

from edgebench_agent.core.task import Failure


def relative_error(got: torch.Tensor, wanted: torch.Tensor) -> float:
    difference = got.detach().to(wanted.device).double() - wanted
    return float(difference.norm()) / (float(wanted.norm()) or 1.0)


def require_close(what: str, error: float, tolerance: float) -> None:
    # Written so that NaN fails.
    if not error <= tolerance:
        raise Failure(
            f"wrong answer: {what} is off by {error:.2g} against fp64, and {tolerance:.2g} is allowed, "
            "so it was not timed. Check this torch build and the hardware."
        )
