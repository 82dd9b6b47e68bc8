"""Finds how many iterations make a block, and runs blocks until their times settle."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable

from edgebench_agent.timing.statistics import median

# Runs that many iterations and gives the seconds that they took together.
TimeBlock = Callable[[int], float]

MIN_BLOCK_SECONDS = 0.01
WINDOW_BLOCKS = 3
SETTLED_WITHIN = 0.03


@dataclass(frozen=True)
class Warmup:
    block_iterations: int
    # Seconds per iteration, of every block in order.
    samples: list[float]
    settled: bool


def warm_up(time_block: TimeBlock, limit_seconds: float) -> Warmup:
    """Stops when adjacent windows agree, or at the first full block past the limit."""
    iterations, spent = 1, 0.0
    samples: list[float] = []
    full_blocks: list[float] = []
    while True:
        seconds = time_block(iterations)
        spent += seconds
        samples.append(seconds / iterations)
        if seconds < MIN_BLOCK_SECONDS:
            iterations, full_blocks = fill_block(iterations, seconds), []
            continue
        full_blocks.append(seconds)
        settled = windows_agree(full_blocks)
        if settled or spent >= limit_seconds:
            return Warmup(iterations, samples, settled)


def fill_block(iterations: int, seconds: float) -> int:
    """The iterations for the next block, given one that was too short."""
    growth = min(1.2 * MIN_BLOCK_SECONDS / max(seconds, 1e-9), 100)
    return math.ceil(iterations * growth)


def windows_agree(blocks: list[float]) -> bool:
    if len(blocks) < 2 * WINDOW_BLOCKS:
        return False
    earlier, later = median(blocks[-2 * WINDOW_BLOCKS : -WINDOW_BLOCKS]), median(blocks[-WINDOW_BLOCKS:])
    return abs(later / earlier - 1) <= SETTLED_WITHIN
