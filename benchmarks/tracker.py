"""What PerformanceTracker costs: a loss beside prometheus-client, a step beside an untracked one, and memory."""

from __future__ import annotations

import functools
import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable

import torch
from prometheus_client import CollectorRegistry, Histogram

from benchmarks.pairs import alternate
from edgebench_agent import PerformanceConfig, PerformanceTracker
from edgebench_agent.tracker.memory import read_memory

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STEP_SECONDS = 0.005
# At most 1% slower.
AT_LEAST = round(1 / 1.01, 4)
PAIRS = 1500
RECORDS = 10_000_000


def one_loss() -> bool:
    losses = [random.lognormvariate(-2, 1) for _ in range(100_000)]

    def timed(record: Callable[[float], None]) -> Callable[[], float]:
        def measure() -> float:
            start = time.perf_counter()
            for loss in losses:
                record(loss)
            return (time.perf_counter() - start) / len(losses)

        return measure

    with PerformanceTracker() as tracker:
        histogram = Histogram("loss", "", registry=CollectorRegistry())
        return alternate(timed(tracker.record_loss), timed(histogram.observe), 30).report(
            "record_loss", "Histogram.observe", 1
        )


def one_step() -> bool:
    """The tracker's thread runs through both sides, so its CPU time is added to the tracked one."""
    layers = [
        torch.nn.Linear(256, 256),
        torch.nn.Tanh(),
        torch.nn.Linear(256, 256),
        torch.nn.Tanh(),
        torch.nn.Linear(256, 1),
    ]
    model = torch.nn.Sequential(*layers).to(DEVICE)
    optimizer, batch = torch.optim.SGD(model.parameters(), lr=1e-4), torch.randn(64, 256, device=DEVICE)

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    def timed(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    for _ in range(6):
        seconds = sorted(timed(step) for _ in range(21))[10]
        batch = torch.randn(round(len(batch) * STEP_SECONDS / seconds), 256, device=DEVICE)

    def tracked(tracker: PerformanceTracker) -> None:
        began = time.perf_counter()
        tracker.record_loss(step())
        tracker.record_optimization_step(time.perf_counter() - began)

    def profiled(tracker: PerformanceTracker) -> None:
        began = time.perf_counter()
        tracker.record_loss(tracker.profile_operation("step", step))
        tracker.record_optimization_step(time.perf_counter() - began, layers[0].weight.grad)

    def by_hand(tracker: PerformanceTracker) -> None:
        step().item()
        torch.linalg.vector_norm(layers[0].weight.grad).item()

    met = True
    for work, norm_every, what, target in (
        (tracked, 1, "its loss and time", AT_LEAST),
        (profiled, 1, "also profiled, with an update's norm", AT_LEAST),
        (profiled, 10, "the same, with norm_every=10", None),
        (by_hand, 1, "only torch's own calls for that loss and norm", None),
    ):
        with PerformanceTracker(PerformanceConfig(norm_every=norm_every)) as tracker:
            # Its thread finds the sensors first.
            time.sleep(1)
            ours = functools.partial(timed, functools.partial(work, tracker))
            before, began = _thread_seconds(), time.perf_counter()
            pairs = alternate(ours, lambda: timed(step), PAIRS)
            share = 0 if work is by_hand else (_thread_seconds() - before) / (time.perf_counter() - began)
        pairs.ours[:] = [seconds * (1 + share) for seconds in pairs.ours]
        met &= pairs.report(f"a step on {DEVICE}, {what} (thread {share:.2%})", "untracked", target)
    return met


def _thread_seconds() -> float:
    ours = (thread for thread in threading.enumerate() if thread is not threading.main_thread())
    return sum(time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) for thread in ours)


def memory() -> bool:
    resident = []
    with PerformanceTracker() as tracker:
        for number in range(RECORDS // 4):
            tracker.record_loss(random.random())
            tracker.record_optimization_step(random.expovariate(100), [0.1])
            tracker.record_inference(1 + number % 5000, random.expovariate(100), 0.5)
            tracker.profile_operation(f"operation {number % 5000}", int)
            if number + 1 in (RECORDS // 40, RECORDS // 4):
                tracker.get_metrics()
                resident.append(read_memory().host_bytes / 1e6)
    growth = resident[1] - resident[0]
    print(
        f"memory from 1 to 10 million records: {growth:+.1f} MB; target under 5 MB: {'met' if growth < 5 else 'MISSED'}"
    )
    return growth < 5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["EDGEBENCH_HOME"]:
        sys.exit(not all([one_loss(), one_step(), memory()]))
