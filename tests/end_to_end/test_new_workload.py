"""A workload is one folder and one name in the registry."""

import csv
import json
import shutil

import pytest

from tests.support.programs import CONTROLLER, ROOT, call, write_plan

DECLARATION = """
from edgebench_agent.core.metric import Metric
from edgebench_agent.core.result import Finding
from edgebench_agent.runtimes.registry import PROCESS
from edgebench_agent.workloads.definition import Workload
from edgebench_agent.workloads.parameters import Parameter


def too_deep(evidence):
    depth = evidence.case.metrics["queue_bytes"]
    return Finding("deep-queue", f"The queue holds {depth:.0f} bytes. Drain it.") if depth > 2048 else None


WORKLOAD = Workload(
    name="queue",
    version=1,
    # matmul has a dtype too, of another kind, and pinn has a metric called steps.
    parameters={"dtype": Parameter(int, default=1)},
    label=lambda params: f"queue of {params['dtype']}",
    runtime=lambda params: PROCESS,
    metrics=lambda params: [Metric("queue_bytes", "B", "lower"), Metric("steps")],
    findings=[too_deep],
)
"""
TASK = """
import itertools

from edgebench_agent.core.task import Facts, Task

ROUNDS = itertools.count()


def build(params, context):
    def observe():
        return Facts({"steps": 7}, round_metrics={"queue_bytes": 1024 * params["dtype"] + next(ROUNDS) % 3 / 100})

    return Task(lambda: sum(range(1000)), observe=observe)
"""


@pytest.fixture
def agent_with_queue(tmp_path, monkeypatch):
    agent = shutil.copytree(ROOT / "agent/edgebench_agent", tmp_path / "source/edgebench_agent")
    (agent / "workloads/queue").mkdir()
    (agent / "workloads/queue/__init__.py").write_text(DECLARATION)
    (agent / "workloads/queue/task.py").write_text(TASK)
    with (agent / "workloads/registry.py").open("a") as registry:
        registry.write("NAMES.append('queue')\n")
    monkeypatch.setenv("PYTHONPATH", str(agent.parent))


def test_its_metric_and_finding_reach_every_view(agent_with_queue, tmp_path):
    plan = write_plan(tmp_path, "{defaults: {dtype: 3, budget: 100ms}, benchmarks: [{workload: queue}]}")
    table = call(CONTROLLER, "run", plan, "--report", tmp_path / "report.html").stdout
    heading = next(line for line in table.splitlines() if line.split()[:1] == ["case"])
    assert {"queue_bytes", "steps"} <= set(heading.split())
    assert "3.00 KiB" in table
    assert "! queue of 3: The queue holds 3072 bytes" in table

    (row,) = csv.DictReader(call(CONTROLLER, "show", "--format", "csv").stdout.splitlines())
    assert (round(float(row["queue_bytes"])), row["findings"].split()[0]) == (3072, "deep-queue")

    (case,) = json.loads(call(CONTROLLER, "show", "--format", "json").stdout)["hosts"][0]["cases"]
    low, high = case["intervals"]["queue_bytes"]
    assert 3071.9 < low <= case["metrics"]["queue_bytes"] <= high < 3072.1
    assert low < high
    assert len(case["round_metrics"]["queue_bytes"]) == len(case["samples"])

    report = (tmp_path / "report.html").read_text()
    assert all(text in report for text in (">queue_bytes<", ">3.00 KiB<", "The queue holds 3072 bytes"))
