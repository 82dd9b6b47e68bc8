"""Seeded synthetic samples, whose truth is known."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from edgebench.analysis.change import Timing, judge
from edgebench.analysis.history import find_steps
from edgebench_agent.timing.statistics import median
from edgebench_agent.timing.student import critical_t


def timing(rng, work=1.0, device=1.0, rounds=10, noise=0.01, drift=0.0, slow_share=0.0, was_busy=False):
    """`device` slows the reference too, and so does the slow mode, which is 1.5 times the other."""
    samples, references = [], []
    for number in range(rounds):
        level = device * (1.5 if rng.random() < slow_share else 1) * (1 + drift * number / rounds)
        own = rng.gauss(1, noise)
        samples.append([work * level * own * rng.gauss(1, noise) for _ in range(8)])
        references.append(level * rng.gauss(1, 0.005))
    unrest = max(references) / min(references) - 1
    return Timing(median(list(map(median, samples))), samples, references, unrest, was_busy)


def verdicts(old, new, comparisons=10):
    rng = random.Random(1)
    return Counter(judge([timing(rng, **old)], [timing(rng, **new)], 0.05, comparisons).verdict for _ in range(200))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {}),
        ({"noise": 0.15}, {"noise": 0.15}),
        ({"drift": 0.3}, {"drift": -0.1}),
        ({"slow_share": 0.3}, {"slow_share": 0.7}),
        ({"rounds": 3, "noise": 0.1}, {"rounds": 40, "noise": 0.02}),
    ],
    ids=["quiet", "noisy", "drift", "two modes", "unequal counts"],
)
def test_no_change_is_seldom_called_one_and_more_work_is_never_the_same(old, new):
    unchanged = verdicts(old, new)
    assert unchanged["slower"] + unchanged["faster"] <= 4
    more = verdicts(old, {**new, "work": 1.25})
    assert more["same"] == more["faster"] == 0


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ({}, {}, "same"),
        ({}, {"work": 1.02}, "same"),
        ({}, {"work": 1.1}, "slower"),
        ({}, {"work": 0.9}, "faster"),
        ({"rounds": 4}, {"rounds": 30, "work": 1.25}, "slower"),
        ({"slow_share": 0.5}, {"slow_share": 0.5, "work": 1.25}, "slower"),
        ({}, {"device": 1.2}, "slower"),
        ({}, {"device": 3, "slow_share": 0.3}, "slower"),
        ({}, {"device": 1.2, "was_busy": True}, "inconclusive"),
        ({"rounds": 1}, {"work": 2}, "inconclusive"),
    ],
)
def test_what_is_plain_is_called(old, new, verdict):
    assert verdicts(old, new)[verdict] >= 180


def test_the_reason_tells_a_slower_device_from_a_disturbed_one():
    rng = random.Random(2)
    slower, disturbed = (judge([timing(rng)], [timing(rng, **new)]) for new in ({"device": 1.2}, {"slow_share": 0.8}))
    assert (slower.verdict, slower.ratio) == ("slower", pytest.approx(1.2, rel=0.02))
    assert slower.low < 1.2 < slower.high
    assert "the device itself changed" in slower.reason
    assert (disturbed.verdict, disturbed.ratio > 1.4) == ("inconclusive", True)
    assert "the new run was disturbed" in disturbed.reason


def test_a_case_that_a_disturbance_does_not_touch_is_judged_as_measured():
    def waiting(seconds, slow_rounds):
        references = [1.5] * slow_rounds + [1.0] * (10 - slow_rounds)
        return replace(timing(rng, seconds, noise=0.005), references=references, unrest=0.5)

    rng = random.Random(5)
    assert judge([waiting(1, 8)], [waiting(1, 3)]).verdict == "same"
    # A reference that was slow throughout cannot show that the case does not follow it.
    assert judge([waiting(1, 10)], [waiting(1, 3)]).verdict == "inconclusive"
    change = judge([waiting(1, 8)], [waiting(1.2, 3)])
    assert (change.verdict, change.ratio) == ("slower", pytest.approx(1.2, rel=0.02))
    # Nor is the device blamed because its reference happened to swing the same way.
    change = judge([waiting(1, 3)], [waiting(1.2, 8)])
    assert (change.verdict, change.reason) == ("slower", None)


def test_the_reference_never_carries_a_ratio_past_what_was_timed():
    rng = random.Random(6)
    old = replace(timing(rng, noise=0.03), references=[1.8] * 10, unrest=0.5)
    change = judge([old], [timing(rng, 1.2, noise=0.03)])
    assert (change.verdict, change.ratio) == ("slower", pytest.approx(1.2, rel=0.1))


def test_a_reference_at_both_ends_of_a_round_catches_more_and_calls_no_more_falsely():
    def flickering(work):
        """The disturbance comes and goes within a round, and now and then between a block and its reference."""
        ends = [[rng.choice((1, 1.5)) for _ in range(10)] for _ in range(2)]
        rounds = [[work * level * rng.gauss(1, 0.04) for level in levels] for levels in zip(*ends)]
        before, after = ([level if rng.random() < 0.8 else 2.5 - level for level in end] for end in ends)
        return Timing(median(list(map(median, rounds))), rounds, after, 0.4, references_before=before)

    def changed(work, **without):
        pairs = ([[replace(flickering(its), **without)] for its in (1, work)] for _ in range(300))
        return sum(judge(*pair, comparisons=5).verdict in ("slower", "faster") for pair in pairs)

    rng = random.Random(7)
    assert changed(1) <= 3
    assert changed(1.25) > max(240, changed(1.25, references_before=()) + 30)


def test_more_cases_widen_the_interval_and_several_runs_teach_their_noise():
    rng = random.Random(3)
    old, new = timing(rng), timing(rng, work=1.1)
    assert judge([old], [new], comparisons=1000).high > judge([old], [new]).high
    assert judge([timing(rng, work) for work in (0.92, 1, 1.08, 0.97)], [new]).verdict == "inconclusive"
    assert judge([timing(rng) for _ in range(4)], [new]).verdict == "slower"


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
