"""The optimized PINN step on the CPU, beside the standard one and beside DeepXDE's."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterator

from benchmarks.pairs import alternate
from benchmarks.rounds import rounds_of

ROUND_SECONDS = 0.2
PAIRS = 40
SIZES = (200, 1000, 10_000)


def step(variant: str, points: int):
    return rounds_of(ROUND_SECONDS, workload="pinn", phase="step", variant=variant, points=points, device="cpu")


@contextlib.contextmanager
def deepxde_steps(points: int) -> Iterator[Callable[[], float]]:
    command = [sys.executable, "-m", "benchmarks.deepxde_peer", str(points), str(ROUND_SECONDS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def deepxde() -> float:
            print(file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        deepxde()
        yield deepxde


def beside_deepxde(points: int) -> bool:
    with deepxde_steps(points) as deepxde, step("optimized", points) as ours:
        timed = alternate(ours, deepxde, PAIRS)
    return timed.report(f"optimized step, {points} points", "DeepXDE", at_least=7)


def main() -> bool:
    with step("optimized", 200) as ours, step("standard", 200) as standard:
        met = [alternate(ours, standard, PAIRS).report("optimized step, 200 points", "standard", at_least=3)]
    met += [beside_deepxde(points) for points in SIZES]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
