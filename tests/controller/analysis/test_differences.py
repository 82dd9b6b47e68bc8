from edgebench.analysis.differences import case_differences, clock_explains
from tests.support.slowing import halving, sustained


def test_a_sustained_case_is_explained_by_its_settled_part():
    old, new = (run.host().cases[0] for run in (sustained([1] * 20), halving()))
    assert case_differences(old, new) == ["clock 1344 → 672 MHz", "power 20.0 → 12.5 W"]
    assert clock_explains(old, new, new.seconds.median / old.seconds.median)
