"""Random inputs. Zeros or ones would draw less power, and so run faster than real data."""

from __future__ import annotations

import torch

# A prime, so that the repeats never line up with a kernel's tiles.
_BLOCK = 1_000_003


def uniform(count: int, low: float, high: float, device: torch.device, seed: int = 0) -> torch.Tensor:
    """Made by repeating one block, because cases are built anew each round and drawing is slow on a CPU."""
    generator = torch.Generator().manual_seed(seed)
    block = torch.empty(min(count, _BLOCK)).uniform_(low, high, generator=generator).to(device)
    values = torch.empty(count, device=device)
    for part in values.split(_BLOCK):
        part.copy_(block[: len(part)])
    return values
