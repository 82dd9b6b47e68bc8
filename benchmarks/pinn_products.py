"""The matrix products of the optimized PINN step alone: how far the BLAS library lets the step go on this CPU."""

from __future__ import annotations

import sys
from unittest import mock

import torch

from benchmarks.pairs import alternate
from benchmarks.pinn_cpu import ROUND_SECONDS, SIZES, deepxde_steps
from edgebench_agent.timing.blocks import clock_timer, time_blocks
from edgebench_agent.timing.statistics import median
from edgebench_agent.workloads.pinn import optimized
from edgebench_agent.workloads.pinn.tape import Tape

PAIRS = 10


def step_and_products(points: int):
    """The products work on the buffers that the step has filled."""
    products, record = Tape(), Tape.product

    def record_twice(tape, *operands, **options):
        record(tape, *operands, **options)
        record(products, *operands, **options)

    with mock.patch.object(Tape, "product", record_twice):
        return optimized.trainer(points, torch.device("cpu")).step, products.run


def rounds(run):
    return lambda: median(time_blocks(clock_timer(run), 1, ROUND_SECONDS).samples)


def main() -> bool:
    for points in SIZES:
        step, products = map(rounds, step_and_products(points))
        what = f"the products alone, {points} points"
        alternate(products, step, PAIRS).report(what, "the whole step")
        with deepxde_steps(points) as deepxde:
            alternate(products, deepxde, PAIRS).report(what, "DeepXDE")
    return True


if __name__ == "__main__":
    sys.exit(not main())
