"""Real GPU traces, against figures that were recomputed from them by other means."""

import json
import os
from pathlib import Path

import pytest

from tests.support.programs import CONTROLLER, call


@pytest.mark.parametrize(
    ("name", "steps", "kernels", "microseconds", "idle_ratio", "verdicts"),
    [
        ("v100-input-bound", 6, 8772, (591532, 996477, 603558, 1065553, 2, 9762.5), 0.3943, ["input-bound"]),
        (
            "v100-gpu-bound",
            5,
            4350,
            (468153.602, 480029.179, 472454.441, 483517.602, 28.03, 76468.6),
            0.0158,
            ["compute-bound"],
        ),
        ("a100-syncs", 1, 4, (49, 263, 51, 3154, 6, 13), 0.8061, []),
    ],
)
def test_a_trace_gives_its_figures_and_verdict(name, steps, kernels, microseconds, idle_ratio, verdicts):
    printed = call(CONTROLLER, "import", Path(os.environ["EDGEBENCH_CAPTURES"], "traces", f"{name}.json.gz")).stdout
    (case,) = json.loads(call(CONTROLLER, "show", "--format", "json").stdout)["hosts"][0]["cases"]
    gpu = case["profile"]["gpu"]
    figures = ("kernel", "span", "busy", "window", "median_kernel", "median_launch_delay")
    assert [gpu[f"{one}_seconds"] * 1e6 for one in figures] == pytest.approx(microseconds, abs=0.05)
    assert (case["profile"]["steps"]["count"], gpu["kernel_count"]) == (steps, kernels)
    assert gpu["idle_ratio"] == pytest.approx(idle_ratio, abs=1e-4)
    assert [finding["code"] for finding in case["findings"]] == verdicts
    assert all(printed.startswith(f"! {verdict}") for verdict in verdicts)
    if verdicts == ["input-bound"]:
        assert case["findings"][0]["saving_ratio"] == 0.3337
        assert case["profile"]["copies"][0]["bytes"] == 115_607_040
