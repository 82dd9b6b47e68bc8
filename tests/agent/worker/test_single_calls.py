"""Single calls of `python` cases. Every bound here holds however slow the machine is."""

import pytest

from edgebench_agent.core.task import SingleCalls
from edgebench_agent.timing.calls import count_of
from edgebench_agent.worker.calls import CallTimer
from tests.support.programs import only, private_home, run_plan

WORK = """
import itertools, time

def stalls(device):
    time.sleep(0.05)
    held = bytes([1]) * 2**26
    calls = itertools.count()
    return lambda: (held, next(calls) % 50 or time.sleep(0.04))

def slow(device):
    run = lambda: time.sleep(0.025)
    run.items = 4
    return run
"""


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    (folder / "work.py").write_text(WORK)
    plan = """
        defaults: {device: cpu, file: work.py}
        benchmarks:
          - {workload: python, function: stalls}
          - {workload: python, function: slow, rate: 100 fps, budget: 50ms}
    """
    return run_plan(folder, plan, env=private_home(folder))["cases"]


def test_a_stall_in_one_call_of_fifty_shows_in_p99_and_not_in_p90(cases):
    metrics = only(cases, function="stalls")["metrics"]
    assert metrics["latency_p50_seconds"] <= metrics["latency_p90_seconds"] < 0.004
    assert 0.039 < metrics["latency_p99_seconds"] <= metrics["latency_max_seconds"]


def test_loading_the_first_call_and_memory_are_apart(cases):
    metrics = only(cases, function="stalls")["metrics"]
    assert metrics["load_seconds"] >= 0.05
    assert metrics["first_call_seconds"] >= 0.04
    assert metrics["peak_memory_bytes"] == pytest.approx(2**26, rel=0.2)


def test_work_that_is_too_slow_for_its_rate_misses_frames(cases):
    case = only(cases, function="slow")
    metrics = case["metrics"]
    assert metrics["missed_ratio"] > 0.55
    assert metrics["items_per_second"] == pytest.approx(400 * (1 - metrics["missed_ratio"]), rel=0.3)
    assert metrics["latency_max_seconds"] > case["seconds"]["median"] >= 0.025
    assert "latency_p99_seconds" not in metrics
    assert case["id"] == "python[file=work.py,function=slow,rate=100]"


def test_queued_work_keeps_its_blocks_and_is_waited_for_only_in_calls_of_their_own():
    events = []
    timer = CallTimer(
        SingleCalls(), lambda: events.append("run"), lambda count: count / 1000, lambda: events.append("wait")
    )
    blocks = timer.time_round(timer.time_block, 10, 0.02)
    assert (blocks.samples, events) == ([0.001, 0.001], [])
    assert count_of(timer.calls_of(blocks, 0.02)["latencies"]) == 20
    assert events == ["run", "wait"] * 20
