"""edgebench's matmul rate beside torch.utils.benchmark's, for the same shape and threads."""

from __future__ import annotations

import sys

import torch
from torch.utils import benchmark

from benchmarks.pairs import alternate
from benchmarks.rounds import rounds_of

ROUND_SECONDS = 0.15
CPU_CASES = [("fp32", torch.float32, 256), ("fp32", torch.float32, 1024)]
CUDA_CASES = [("fp32", torch.float32, 4096), ("fp16", torch.float16, 1024), ("fp16", torch.float16, 4096)]


def compare(device: str, name: str, dtype: torch.dtype, side: int, pairs: int) -> bool:
    a, b, c = (torch.randn(side, side, device=device).to(dtype) for _ in range(3))
    timer = benchmark.Timer(
        "torch.mm(a, b, out=c)", globals={"torch": torch, "a": a, "b": b, "c": c}, num_threads=torch.get_num_threads()
    )
    with rounds_of(ROUND_SECONDS, workload="matmul", dtype=name, size=side, device=device) as ours:
        timed = alternate(ours, lambda: timer.blocked_autorange(min_run_time=ROUND_SECONDS).median, pairs)
    return timed.report(f"matmul {name} {side} on {device}", "torch.utils.benchmark", at_least=0.98)


def main() -> bool:
    torch.backends.cuda.matmul.allow_tf32 = False
    if torch.cuda.is_available():
        return all([compare("cuda", *case, pairs=30) for case in CUDA_CASES])  # noqa: C419
    return all([compare("cpu", *case, pairs=200) for case in CPU_CASES])  # noqa: C419


if __name__ == "__main__":
    sys.exit(not main())
