import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgebench_agent.timing.blocks import time_blocks
from edgebench_agent.timing.statistics import estimate, median_interval
from edgebench_agent.timing.stop_rule import stop_reason
from edgebench_agent.timing.warmup import warm_up


@pytest.mark.parametrize(("count", "ranks"), [(6, (1, 6)), (8, (1, 8)), (9, (2, 8)), (20, (6, 15)), (100, (40, 61))])
def test_the_interval_has_the_sign_tests_ranks(count, ranks):
    assert median_interval(range(1, count + 1)) == ranks


@pytest.mark.parametrize("rounds", [2, 3, 5, 6, 10, 25])
def test_the_interval_holds_the_truth_although_samples_share_their_rounds_noise(rounds):
    generator = random.Random(rounds)
    hits = 0
    for _ in range(1000):
        levels = [generator.lognormvariate(0, 0.1) for _ in range(rounds)]
        found = estimate([[level * generator.lognormvariate(0, 0.01) for _ in range(5)] for level in levels])
        hits += found.low <= 1 <= found.high
    assert 930 <= hits <= 992


@given(st.lists(st.lists(st.floats(1e-9, 1e4), min_size=1, max_size=5), min_size=2, max_size=12))
def test_the_median_is_inside_its_interval(rounds):
    found = estimate(rounds)
    assert found.low <= found.median <= found.high


def test_one_round_has_no_interval_and_a_long_round_no_extra_weight():
    assert estimate([[1, 2, 3]]).low is None
    assert estimate([[1], [2], [9] * 100]).median == 2


STEADY, NOISY = [[1.0]] * 6, [[1.0], [1.2]] * 3


@pytest.mark.parametrize(
    ("rounds", "budget_left", "rounds_until_timeout", "reason"),
    [
        (STEADY, 1, 99, "converged"),
        (STEADY[:5], 1, 99, None),
        (NOISY, 1, 99, None),
        (NOISY, 0, 99, "budget"),
        (NOISY[:2], -5, 99, None),
        (NOISY[:2], 1, 1.2, "timeout"),
    ],
)
def test_the_stop_rule(rounds, budget_left, rounds_until_timeout, reason):
    assert stop_reason(rounds, budget_left, rounds_until_timeout) == reason


def timer_of(seconds_per_iteration):
    """Each block is timed at the next of these speeds."""
    speeds = iter(seconds_per_iteration)
    return lambda iterations: iterations * next(speeds)


def test_warm_up_waits_for_clocks_to_climb_and_fills_a_block():
    climbing = [2e-6 * 0.95**block for block in range(20)]
    warmup = warm_up(timer_of(itertools.chain(climbing, itertools.repeat(climbing[-1]))), limit_seconds=10)
    assert warmup.settled
    assert len(warmup.samples) > 20
    assert warmup.block_iterations * climbing[-1] >= 0.01


def test_warm_up_gives_up_at_its_limit():
    warmup = warm_up(timer_of(0.02 * 1.1**block for block in itertools.count()), limit_seconds=0.5)
    assert not warmup.settled
    assert sum(warmup.samples[:-1]) < 0.5 <= sum(warmup.samples)
    assert warm_up(timer_of([60]), limit_seconds=0.5).samples == [60]


def test_a_round_shorter_than_a_block_keeps_its_short_blocks():
    blocks = time_blocks(timer_of(itertools.repeat(1e-4)), block_iterations=15, seconds=0.008)
    assert (blocks.block_iterations, len(blocks.samples)) == (15, 6)


def test_blocks_grow_when_the_work_speeds_up_and_the_short_ones_are_left_out():
    blocks = time_blocks(timer_of(itertools.repeat(1e-4)), block_iterations=1, seconds=0.1)
    assert blocks.block_iterations >= 100
    assert blocks.total_iterations == 1 + len(blocks.samples) * blocks.block_iterations
    assert blocks.samples == pytest.approx([1e-4] * len(blocks.samples))
