"""Seeded noisy series."""

import math
import random

import pytest

from edgebench_agent import MemoryUsage, PerformanceConfig, PerformanceTracker, TrainingMetrics
from edgebench_agent.tracker.trends import find_trend


def trends_of(record, shape, noise, seed):
    rng = random.Random(seed)
    with PerformanceTracker(PerformanceConfig(telemetry=False, export=False)) as tracker:
        for step in range(500):
            record(tracker, shape(step) * rng.lognormvariate(0, noise))
        return tracker.get_trends()


def mostly(outcomes):
    """What 19 of 20 seeds give."""
    found = list(outcomes)
    return next((one for one in found if found.count(one) >= 19), found)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (lambda step: 0.1 + math.exp(-step / 200), ("improving", False, False)),
        (lambda step: 0.5, ("flat", True, False)),
        (lambda step: math.exp(step / 150), ("worsening", False, True)),
        (lambda step: -1 - step / 100, ("improving", False, False)),
    ],
    ids=["falling", "flat", "diverging", "negative"],
)
def test_the_loss(shape, expected):
    found = (trends_of(PerformanceTracker.record_loss, shape, 0.2, seed) for seed in range(20))
    assert mostly((one.loss.direction, one.plateau, one.divergence) for one in found) == expected


def test_a_loss_that_falls_and_then_explodes_diverges():
    found = trends_of(
        PerformanceTracker.record_loss, lambda step: math.exp(-step / 200 + max(0, step - 460) / 5), 0.2, 0
    )
    assert (found.divergence, found.plateau) == (True, False)


@pytest.mark.parametrize(
    ("shape", "leak"),
    [
        (lambda step: 1e9 + 2e5 * step, True),
        (lambda step: 1e9, False),
        (lambda step: 1e9 + 1e6 * min(step, 200), False),
    ],
    ids=["leaking", "flat", "filling a cache"],
)
def test_memory(shape, leak):
    def record(tracker, value):
        tracker.record_memory_usage(MemoryUsage(host_bytes=2e9, gpu_bytes=value))

    assert mostly(trends_of(record, shape, 0.005, seed).leak for seed in range(20)) is leak


def test_step_time_and_throughput_with_their_slopes():
    def record(tracker, seconds):
        tracker.record_optimization_step(seconds)
        tracker.record_training_epoch(TrainingMetrics(1, seconds, samples=10))

    found = trends_of(record, lambda step: 0.1 + step * 1e-4, 0.05, 0)
    assert (found.step_time.direction, found.throughput.direction, found.memory) == ("worsening", "worsening", None)
    assert (found.step_time.slope, found.step_time.confidence) == (
        pytest.approx(1e-4, rel=0.1),
        pytest.approx(1, abs=0.01),
    )


@pytest.mark.parametrize(("count", "memory"), [(5, 0), (8, 0), (30, 0), (500, 0), (500, 0.8)])
def test_pure_noise_has_a_trend_at_most_one_time_in_twenty(count, memory):
    rng, called = random.Random(count), 0
    for _ in range(400):
        level = 0
        noise = [(level := memory * level + rng.gauss(0, 1)) for _ in range(count)]
        called += find_trend([math.exp(value) for value in noise]).direction != "flat"
    assert called <= 20
