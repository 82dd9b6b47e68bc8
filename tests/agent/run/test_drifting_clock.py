import json

import pytest

from tests.support.programs import AGENT, call, findings_of, run_plan
from tests.support.shims import compile_shim
from tests.support.trees import HOST, write_tree

PLAN = "benchmarks: [{workload: command, run: sleep 0.05, budget: 100ms}]"


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    return str(compile_shim("clock", tmp_path_factory.mktemp("shim")))


def test_a_clock_that_runs_fast_under_wsl_is_a_finding(shim, tmp_path):
    root = write_tree(tmp_path / "root", {**HOST, "proc/version": "Linux version 6.6.0-microsoft-standard-WSL2"})
    env = {"LD_PRELOAD": shim, "SYNTHETIC_DRIFT": "0.07", "EDGEBENCH_SYSROOT": str(root)}
    (case,) = run_plan(tmp_path, PLAN, env=env)["cases"]
    assert case["details"]["clock_drift_ratio"] == pytest.approx(0.07, abs=0.03)
    assert "faster than the hardware's counter" in findings_of(case)["clock-drift"]
    assert "wsl --shutdown" in findings_of(case)["clock-drift"]


@pytest.mark.parametrize(("drift", "said"), [("-0.05", "slower than"), ("0.0005", None)])
def test_a_profile_tells_a_slow_clock_from_ordinary_adjustment(shim, drift, said):
    env = {"LD_PRELOAD": shim, "SYNTHETIC_DRIFT": drift}
    done = call(AGENT, "profile", "--format", "json", "--", "sleep", "0.5", env=env)
    found = findings_of(json.loads(done.stdout)["hosts"][0]["cases"][0])
    assert said in found["clock-drift"] if said else "clock-drift" not in found
