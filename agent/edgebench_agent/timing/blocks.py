"""Times a round, block by block."""

from __future__ import annotations

import itertools
import time
from dataclasses import dataclass
from typing import Callable

from edgebench_agent.timing.warmup import MIN_BLOCK_SECONDS, TimeBlock, fill_block


@dataclass(frozen=True)
class Blocks:
    # Seconds per iteration, of each block.
    samples: list[float]
    # Everything that ran, for energy per iteration.
    total_iterations: int
    block_iterations: int


def time_blocks(time_block: TimeBlock, block_iterations: int, seconds: float) -> Blocks:
    samples: list[float] = []
    spent, total = 0.0, 0
    # A round that is shorter than a usual block, as a turn in an A/B run is, has shorter blocks too.
    shortest_seconds = MIN_BLOCK_SECONDS / 2 if seconds >= MIN_BLOCK_SECONDS else seconds / 20
    while not samples or spent < seconds:
        elapsed = time_block(block_iterations)
        spent += elapsed
        total += block_iterations
        if elapsed <= shortest_seconds:
            # The work sped up after the warm-up. A block this short would measure the timer as well.
            block_iterations = fill_block(block_iterations, elapsed)
        else:
            samples.append(elapsed / block_iterations)
    return Blocks(samples, total, block_iterations)


def clock_timer(run: Callable[[], object], synchronize: Callable[[], None] = lambda: None) -> TimeBlock:
    def time_block(iterations: int) -> float:
        synchronize()
        start = time.perf_counter()
        for _ in itertools.repeat(None, iterations):
            run()
        synchronize()
        return time.perf_counter() - start

    return time_block
