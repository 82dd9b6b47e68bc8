"""Seeded synthetic samples, whose truth is known."""

import random

import pytest

from edgebench.analysis.history import find_steps
from edgebench_agent.timing.student import critical_t


@pytest.mark.parametrize(("degrees", "t"), [(1, 12.706), (2, 4.303), (5, 2.571), (30, 2.042)])
def test_students_t(degrees, t):
    assert critical_t(0.95, degrees) == pytest.approx(t, abs=1e-3)


@pytest.mark.parametrize(
    ("levels", "steps"),
    [
        ([1] * 30, {}),
        ([1] * 10 + [1.2] * 10, {10: 1.2}),
        ([1] * 10 + [2, 2] + [1] * 10 + [3], {}),
        ([1] * 8 + [1.3] * 7 + [1] * 9, {8: 1.3, 15: 1 / 1.3}),
        ([1] * 20 + [1.03] * 20, {}),
    ],
)
def test_only_steps_that_last_are_marked(levels, steps):
    for seed in range(20):
        rng = random.Random(seed)
        assert find_steps([level * rng.gauss(1, 0.01) for level in levels]) == pytest.approx(steps, rel=0.03)


def test_pure_noise_seldom_has_a_step():
    rng = random.Random(4)
    assert sum(bool(find_steps([rng.lognormvariate(0, 0.1) for _ in range(50)])) for _ in range(200)) <= 4
