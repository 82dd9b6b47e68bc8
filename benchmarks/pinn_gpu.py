"""The optimized PINN step on CUDA, beside the standard one. The limits are for an H100 or H200."""

from __future__ import annotations

import sys

import torch

from benchmarks.pairs import alternate, report_limit
from benchmarks.rounds import rounds_of
from edgebench_agent.timing.statistics import median

LIMIT_SECONDS = {200: 35e-6, 100_000: 900e-6}


def main() -> bool:
    if not torch.cuda.is_available():
        print("PINN on CUDA: not run, because torch sees no GPU")
        return True
    name, met = torch.cuda.get_device_name(), []
    for points, limit in LIMIT_SECONDS.items():
        step = {"workload": "pinn", "phase": "step", "points": points, "device": "cuda"}
        with (
            rounds_of(0.2, variant="optimized", **step) as ours,
            rounds_of(0.2, variant="standard", **step) as standard,
        ):
            timed = alternate(ours, standard, 12)
        what = f"optimized step, {points} points, {name}"
        timed.report(what, "standard")
        if "H100" in name or "H200" in name:
            met.append(report_limit(what, median(timed.ours), limit))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
