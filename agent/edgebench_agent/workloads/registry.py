"""Every workload, by the name that plans use."""

from __future__ import annotations

from edgebench_agent.core.case import case_id
from edgebench_agent.core.metric import COMMON_METRICS, Metric
from edgebench_agent.core.result import CaseResult
from edgebench_agent.workloads import command, llm, matmul, memory, ops, pinn, python
from edgebench_agent.workloads.definition import Workload

WORKLOADS: dict[str, Workload] = {
    folder.WORKLOAD.name: folder.WORKLOAD for folder in (matmul, pinn, ops, memory, llm, python, command)
}


def workload_named(name: str) -> Workload:
    """A later release's result may hold a workload that this one lacks."""
    return WORKLOADS.get(name) or Workload(name, 0, {}, label=lambda params: case_id(name, params))


def metrics_of(case: CaseResult) -> list[Metric]:
    """Those that are declared for it, whether or not it has them."""
    return [*workload_named(case.workload).metrics(case.params), *COMMON_METRICS]
