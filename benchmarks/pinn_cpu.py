"""The optimized PINN step on the CPU, beside the standard one and beside DeepXDE's."""

from __future__ import annotations

import subprocess
import sys

from benchmarks.pairs import alternate
from benchmarks.rounds import rounds_of

ROUND_SECONDS = 0.2
PAIRS = 40


def step(variant: str, points: int):
    return rounds_of(ROUND_SECONDS, workload="pinn", phase="step", variant=variant, points=points, device="cpu")


def beside_deepxde(points: int) -> bool:
    command = [sys.executable, "-m", "benchmarks.deepxde_peer", str(points), str(ROUND_SECONDS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def deepxde() -> float:
            print(file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        deepxde()
        with step("optimized", points) as ours:
            timed = alternate(ours, deepxde, PAIRS)
    return timed.report(f"optimized step, {points} points", "DeepXDE", at_least=5)


def main() -> bool:
    with step("optimized", 200) as ours, step("standard", 200) as standard:
        met = [alternate(ours, standard, PAIRS).report("optimized step, 200 points", "standard", at_least=3)]
    met += [beside_deepxde(points) for points in (200, 1000, 10_000)]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
