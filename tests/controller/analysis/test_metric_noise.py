import pytest

from edgebench.analysis.change import unpaired_ratio
from edgebench.analysis.metrics import metric_row
from edgebench_agent.results.measures import Measure
from edgebench_agent.workloads.registry import metric_named


@pytest.mark.parametrize(
    ("name", "old", "new", "thresholds", "verdict"),
    [
        ("peak_memory_bytes", 1e7, 3e7, {}, "inconclusive"),
        ("peak_memory_bytes", 1e7, 3e7, {"peak_memory_bytes": 0.1}, "worse"),
        ("peak_memory_bytes", 1e9, 1.2e9, {}, "worse"),
        ("relative_error", 2e-7, 9e-7, {}, "inconclusive"),
        ("relative_error", 0, 0.02, {}, "worse"),
        ("load_seconds", 0.01, 0.9, {}, "inconclusive"),
    ],
)
def test_a_change_within_a_metrics_own_noise_is_no_regression(name, old, new, thresholds, verdict):
    before, after = ([Measure(metric_named(name, "model", {}, ()), value)] for value in (old, new))
    assert metric_row(before, after, unpaired_ratio(before, after), thresholds, 0.05).verdict == verdict
