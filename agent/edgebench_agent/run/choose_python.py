"""Chooses the worker's Python, and adds what only it and its torch know to the system."""

from __future__ import annotations

from typing import Any

from edgebench_agent.base import clock
from edgebench_agent.base.errors import EdgebenchError
from edgebench_agent.core.case import Case
from edgebench_agent.devices.nvidia.cuda_support import cuda_obstacle
from edgebench_agent.plan.schedule import WorkerKind, worker_kind
from edgebench_agent.run.interpreters import rank_interpreters
from edgebench_agent.run.placement import link_telemetry
from edgebench_agent.run.stage import Stage
from edgebench_agent.run.worker_client import START_SECONDS, RequestFailed, RequestTimedOut, WorkerClient
from edgebench_agent.workloads.registry import WORKLOADS

# Each costs an import of torch.
_MOST_TRIED = 4


def choose_python(stage: Stage, worker: WorkerClient) -> str | None:
    """Why there is no torch, if the plan needs one and there is none."""
    if stage.job.worker:
        _add(stage, _ask_container(worker))
    first = next(
        (case for case in stage.job.plan.cases if WORKLOADS[case.workload].runtime(case.params).has_devices), None
    )
    if first is None:
        return None
    problems: list[str] = []
    chosen: dict[str, Any] = {}
    for facts in _pythons(stage):
        if chosen and cuda_obstacle({**stage.system, **facts}):
            break
        _switch(worker, facts)
        try:
            found = {**facts, **_ask_torch(first, stage, worker)}
        except RequestFailed as error:
            problems.append(str(error))
            continue
        sees_a_gpu = len(found["devices"]) > 1
        chosen = found if sees_a_gpu else chosen or found
        if sees_a_gpu or not stage.system["gpus"]:
            break
    if not chosen:
        return problems[0]
    _switch(worker, chosen)
    _add(stage, chosen)
    return None


def _switch(worker: WorkerClient, facts: dict[str, Any]) -> None:
    if facts.get("python_path", worker.python) != worker.python:
        worker.stop()
        worker.python = facts["python_path"]


def _pythons(stage: Stage) -> list[dict[str, Any]]:
    """What is known of each Python that is worth trying. Empty facts stand for the worker's present one."""
    if stage.job.worker or not stage.job.find_python:
        return [{}]
    found = [one.facts() for one in rank_interpreters(stage.system) if one.torch and not one.problem]
    return found[:_MOST_TRIED] or [{}]


def _ask_container(worker: WorkerClient) -> dict[str, Any]:
    """An image brings its own variables, and NVIDIA's turn float32 into TF32."""
    try:
        worker.ensure(WorkerKind(uses_torch=False, removed_variables=frozenset()))
        return worker.request("describe_python", clock.now() + START_SECONDS)
    except (RequestFailed, RequestTimedOut) as error:
        raise EdgebenchError(
            f"{error} The command must start Python 3.8 or later with its input open (docker run -i), and no terminal."
        ) from None


def _ask_torch(case: Case, stage: Stage, worker: WorkerClient) -> dict[str, Any]:
    worker.ensure(worker_kind(case, stage.system["environment"]))
    try:
        found = worker.request("describe_torch", clock.now() + START_SECONDS)
    except RequestTimedOut:
        raise RequestFailed(
            f"torch did not list its devices within {START_SECONDS:.0f} s. Check the GPU's driver."
        ) from None
    return {"cuda": None, **found, "devices": link_telemetry(found["devices"], stage.system["gpus"])}


def _add(stage: Stage, facts: dict[str, Any]) -> None:
    stage.system.update(facts)
    stage.journal.write({"type": "system", "system": facts})
