import pytest

from edgebench_agent.core.condition import Condition, parse_condition, split_condition
from edgebench_agent.core.metric import TIME, Metric, undeclared_metric

MEMORY, SHARE = undeclared_metric("peak_memory_bytes"), undeclared_metric("missed_ratio")


def figure(unit):
    return Metric("own", unit, is_figure=True)


@pytest.mark.parametrize(
    ("written", "metric", "sign", "bound"),
    [
        ("< 2s", TIME, "<", 2),
        ("<33 ms", TIME, "<", 0.033),
        ("≤ 1e-3", TIME, "<=", 0.001),
        ("< 50µs", TIME, "<", 50e-6),
        ("< 2GiB", MEMORY, "<", 2**31),
        ("< 500 MB", MEMORY, "<", 5e8),
        ("<= 1%", SHARE, "<=", 0.01),
        ("= 0", SHARE, "==", 0),
        ("> 3.5 TFLOP/s", undeclared_metric("flops_per_second"), ">", 3.5e12),
        ("> 10k/s", undeclared_metric("items_per_second"), ">", 1e4),
        ("< 20mJ", undeclared_metric("joules.module"), "<", 0.02),
        (">= 200", figure("qps"), ">=", 200),
        (">= 1.5k qps", figure("qps"), ">=", 1500),
        ("< 0.5s", figure("ms"), "<", 500),
        ("< 33", figure("ms"), "<", 33),
        ("> 90%", figure("%"), ">", 90),
        ("> -1_000", figure(""), ">", -1000),
    ],
)
def test_a_bound_is_brought_to_the_metrics_unit(written, metric, sign, bound):
    assert parse_condition(written, metric) == Condition(sign, bound)


@pytest.mark.parametrize(
    ("written", "metric", "said"),
    [
        ("200", TIME, "is not a condition"),
        ("=> 2", TIME, "is not a condition"),
        ("< nan", TIME, "is not a condition"),
        ("< 1,5s", TIME, "has a comma"),
        ("< 2GiB", TIME, "does not fit seconds, which is in s"),
        ("< 2m", TIME, "like 33ms or 2s"),
        ("< 33ms", figure(""), "has no unit"),
    ],
)
def test_what_is_unclear_is_refused(written, metric, said):
    with pytest.raises(ValueError, match=said):
        parse_condition(written, metric)


def test_a_bound_itself_passes_only_with_an_equals_sign():
    assert [parse_condition(f"{sign} 33ms", TIME).holds(0.033) for sign in ("<", "<=", ">", ">=")] == [False, True] * 2
    assert split_condition("joules.rail:VDD_IN<2J") == ("joules.rail:VDD_IN", "<2J")
